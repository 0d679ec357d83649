package dev.cistern.benchmarks.http;

import static dev.cistern.benchmarks.http.Clients.APACHE;
import static dev.cistern.benchmarks.http.Clients.JDK;
import static dev.cistern.benchmarks.http.Clients.OKHTTP;
import static dev.cistern.benchmarks.http.Clients.RAW;
import static dev.cistern.benchmarks.http.Clients.SEND;
import static dev.cistern.benchmarks.http.Clients.VIEW;
import static dev.cistern.benchmarks.http.Clients.VIEW_OPEN;

import dev.cistern.benchmarks.Figure;
import dev.cistern.testbed.Authority;
import dev.cistern.testbed.http.Nginx;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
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
 * Races the HTTP clients against one nginx, and prints the tables of docs/http.md.
 *
 * <p>The speed of loopback swings severalfold within seconds, with where the scheduler puts client
 * and server. So instead of JMH's forks, which run one after another, all contenders' JVMs are
 * alive together and take short turns.
 */
public final class HttpSpeed {
  private static final List<String> ALL = List.of(SEND, JDK, OKHTTP, VIEW, VIEW_OPEN, APACHE, RAW);
  private static final List<String> ON_HTTP_2 = List.of(SEND, JDK, OKHTTP);
  private static final int ROUNDS = Integer.parseInt(System.getenv().getOrDefault("ROUNDS", "3"));
  private static final int WARM_UP_TURNS = 8;
  private static final int TURNS = 8;
  private static final int TURN_MILLIS = 300;

  private record Cell(String contender, int threads) {}

  private final List<String> contenders;
  private final List<Integer> threadCounts;
  private final Map<Cell, List<Double>> rates = new HashMap<>();

  HttpSpeed(List<String> contenders, List<Integer> threadCounts) {
    this.contenders = contenders;
    this.threadCounts = threadCounts;
  }

  /** The arguments are "1.1" or "h2", and thread counts. Without any, both protocols are raced. */
  public static void main(String[] args) throws IOException {
    String protocol = args.length > 0 && args[0].matches("1\\.1|h2") ? args[0] : "";
    List<String> counts = Stream.of(args).skip(protocol.isEmpty() ? 0 : 1).toList();
    boolean http2 = protocol.equals("h2");
    if (!counts.stream()
        .allMatch(
            count ->
                count.matches("[1-9]\\d{0,2}") && Integer.parseInt(count) <= (http2 ? 256 : 20))) {
      System.err.println(
          "Usage: http [1.1|h2] [THREADS...], with up to 20 threads, or 256 for h2.");
      System.exit(2);
    }
    List<Integer> threads = counts.stream().map(Integer::valueOf).toList();
    Path root = Files.createTempFile("cistern-root-", ".pem");
    try (Nginx nginx = Nginx.start()) {
      Files.writeString(root, Authority.shared().certificatePem());
      if (!http2) {
        new HttpSpeed(ALL, threads.isEmpty() ? List.of(1, 16) : threads)
            .run(nginx.http("/1k"), root, "HTTP/1.1");
      }
      if (!protocol.equals("1.1")) {
        new HttpSpeed(ON_HTTP_2, threads.isEmpty() ? List.of(1, 16, 200) : threads)
            .run(nginx.http2("/1k"), root, "HTTP/2 over TLS");
      }
    } finally {
      Files.delete(root);
    }
  }

  private void run(URI uri, Path root, String protocol) throws IOException {
    for (int round = 0; round < ROUNDS; round++) {
      round(uri, root, WARM_UP_TURNS, TURNS);
    }
    System.out.printf(
        "%n%s, GETs a second. JDK %s, %d cores; median (range) of %d forks, each the mean of %d interleaved turns.%n%n",
        protocol,
        System.getProperty("java.version"),
        Runtime.getRuntime().availableProcessors(),
        ROUNDS,
        TURNS);
    print();
  }

  /** Adds a figure from a new JVM to each cell. */
  void round(URI uri, Path root, int warmUpTurns, int turns) throws IOException {
    Map<String, Fork> forks = new LinkedHashMap<>();
    Map<Cell, Double> means = new HashMap<>();
    try {
      for (String contender : contenders) {
        forks.put(contender, new Fork(contender, uri, root));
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
    for (String contender : contenders) {
      row(contender, threads -> format(figure(contender, threads)));
    }
    row(
        "`send` to the JDK; to OkHttp",
        threads -> ratio(SEND, JDK, threads) + "; " + ratio(SEND, OKHTTP, threads));
    if (contenders.contains(APACHE)) {
      row(
          "`execute`; `executeOpen` to Apache",
          threads -> ratio(VIEW, APACHE, threads) + "; " + ratio(VIEW_OPEN, APACHE, threads));
    }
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
