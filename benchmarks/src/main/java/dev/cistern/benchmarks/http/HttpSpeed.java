package dev.cistern.benchmarks.http;

import static dev.cistern.benchmarks.http.Clients.APACHE;
import static dev.cistern.benchmarks.http.Clients.JDK;
import static dev.cistern.benchmarks.http.Clients.OKHTTP;
import static dev.cistern.benchmarks.http.Clients.RAW;
import static dev.cistern.benchmarks.http.Clients.SEND;
import static dev.cistern.benchmarks.http.Clients.VIEW;
import static dev.cistern.benchmarks.http.Clients.VIEW_OPEN;

import dev.cistern.benchmarks.Figure;
import dev.cistern.testbed.http.Nginx;
import java.io.IOException;
import java.net.URI;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Races the HTTP clients against one nginx, and prints the table of docs/http.md.
 *
 * <p>The speed of loopback swings severalfold within seconds, with where the scheduler puts client
 * and server. So instead of JMH's forks, which run one after another, all contenders' JVMs are
 * alive together and take short turns.
 */
public final class HttpSpeed {
  private static final List<String> ALL = List.of(SEND, JDK, OKHTTP, VIEW, VIEW_OPEN, APACHE, RAW);
  private static final int ROUNDS = Integer.parseInt(System.getenv().getOrDefault("ROUNDS", "3"));
  private static final int WARM_UP_TURNS = 8;
  private static final int TURNS = 8;
  private static final int TURN_MILLIS = 300;

  private record Cell(String contender, int threads) {}

  private final List<Integer> threadCounts;
  private final Map<Cell, List<Double>> rates = new HashMap<>();

  HttpSpeed(List<Integer> threadCounts) {
    this.threadCounts = threadCounts;
  }

  /** The arguments are thread counts; without any, 1 and 16. */
  public static void main(String[] args) throws IOException {
    if (!Stream.of(args).allMatch(count -> count.matches("[1-9]|1\\d|20"))) {
      System.err.println("Give thread counts from 1 to 20, the size of each client's pool.");
      System.exit(2);
    }
    HttpSpeed race =
        new HttpSpeed(
            args.length == 0 ? List.of(1, 16) : Stream.of(args).map(Integer::valueOf).toList());
    try (Nginx nginx = Nginx.start()) {
      for (int round = 0; round < ROUNDS; round++) {
        race.round(nginx.http("/1k"), WARM_UP_TURNS, TURNS);
      }
    }
    System.out.printf(
        "%nGETs a second. JDK %s, %d cores; median (range) of %d forks, each the mean of %d interleaved turns.%n%n",
        System.getProperty("java.version"),
        Runtime.getRuntime().availableProcessors(),
        ROUNDS,
        TURNS);
    race.print();
  }

  /** Adds a figure from a new JVM to each cell. */
  void round(URI uri, int warmUpTurns, int turns) throws IOException {
    Map<String, Fork> forks = new LinkedHashMap<>();
    Map<Cell, Double> means = new HashMap<>();
    try {
      for (String contender : ALL) {
        forks.put(contender, new Fork(contender, uri));
      }
      for (int turn = -warmUpTurns; turn < turns; turn++) {
        for (int threads : threadCounts) {
          for (Map.Entry<String, Fork> fork : forks.entrySet()) {
            double rate = fork.getValue().run(threads, TURN_MILLIS);
            if (turn >= 0) {
              means.merge(new Cell(fork.getKey(), threads), rate / turns, Double::sum);
            }
          }
        }
        System.err.print('.');
      }
    } finally {
      forks.values().forEach(Fork::close);
    }
    means.forEach((cell, mean) -> rates.computeIfAbsent(cell, key -> new ArrayList<>()).add(mean));
  }

  void print() {
    row("Client", threads -> threads + (threads == 1 ? " thread" : " threads"));
    System.out.println("|---".repeat(threadCounts.size() + 1) + "|");
    for (String contender : ALL) {
      row(contender, threads -> format(figure(contender, threads)));
    }
    row(
        "`send` to the JDK; to OkHttp",
        threads -> ratio(SEND, JDK, threads) + "; " + ratio(SEND, OKHTTP, threads));
    row(
        "`execute`; `executeOpen` to Apache",
        threads -> ratio(VIEW, APACHE, threads) + "; " + ratio(VIEW_OPEN, APACHE, threads));
  }

  private void row(String label, IntFunction<String> cell) {
    System.out.println(
        threadCounts.stream()
            .map(cell::apply)
            .collect(Collectors.joining(" | ", "| " + label + " | ", " |")));
  }

  private Figure figure(String contender, int threads) {
    return Figure.of(Objects.requireNonNull(rates.get(new Cell(contender, threads))));
  }

  private String ratio(String contender, String peer, int threads) {
    return figure(contender, threads).ratioTo(figure(peer, threads));
  }

  private static String format(Figure figure) {
    return "%s (%s-%s)"
        .formatted(grouped(figure.median()), grouped(figure.low()), grouped(figure.high()));
  }

  private static String grouped(double rate) {
    return String.format(Locale.ROOT, "%,.0f", Double.parseDouble(Figure.round(rate)));
  }
}
