package dev.cistern.benchmarks.http;

import static dev.cistern.benchmarks.http.Clients.APACHE;
import static dev.cistern.benchmarks.http.Clients.JDK;
import static dev.cistern.benchmarks.http.Clients.OKHTTP;
import static dev.cistern.benchmarks.http.Clients.RAW;
import static dev.cistern.benchmarks.http.Clients.SEND;
import static dev.cistern.benchmarks.http.Clients.VIEW;
import static dev.cistern.benchmarks.http.Clients.VIEW_OPEN;

import dev.cistern.benchmarks.Figure;
import dev.cistern.benchmarks.Race;
import dev.cistern.testbed.http.Nginx;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.openjdk.jmh.runner.RunnerException;

/** Races the HTTP clients against one nginx, and prints a Markdown table for each thread count. */
public final class HttpSpeed {
  private static final List<String> ALL = List.of(SEND, JDK, OKHTTP, VIEW, VIEW_OPEN, APACHE, RAW);
  private static final Map<String, List<String>> YARDSTICKS =
      Map.of(SEND, List.of(JDK, OKHTTP), VIEW, List.of(APACHE), VIEW_OPEN, List.of(APACHE));

  private HttpSpeed() {}

  /** The arguments are thread counts; without any, 1 and 16. */
  public static void main(String[] args) throws RunnerException {
    if (!Stream.of(args).allMatch(count -> count.matches("[1-9]|1\\d|20"))) {
      System.err.println("Give thread counts from 1 to 20, the size of each client's pool.");
      System.exit(2);
    }
    System.out.println(Race.conditions());
    try (Nginx nginx = Nginx.start()) {
      for (String threads : args.length == 0 ? List.of("1", "16") : List.of(args)) {
        Race race =
            Race.run(
                Race.of(KeepAliveGet.class, "get")
                    .threads(Integer.parseInt(threads))
                    .param("url", nginx.http("/1k").toString()),
                ALL);
        System.out.printf(
            "%n| Client | GETs/s, %s at a time | Of raw | Ratio |%n|---|---|---|---|%n", threads);
        for (String who : ALL) {
          Figure score = race.score(who);
          String ratios =
              YARDSTICKS.getOrDefault(who, List.of()).stream()
                  .map(peer -> score.ratioTo(race.score(peer)) + " " + peer)
                  .collect(Collectors.joining(", "));
          System.out.printf(
              "| %s | %s | %s | %s |%n", who, score, score.ratioTo(race.score(RAW)), ratios);
        }
      }
    }
  }
}
