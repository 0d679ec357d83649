package dev.cistern.benchmarks.overload;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.cistern.Action;
import dev.cistern.Scope;
import dev.cistern.benchmarks.Figure;
import dev.cistern.benchmarks.overload.Service.Route;
import dev.cistern.testbed.Database;
import dev.cistern.testbed.Postgres;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;

/**
 * Offers pools more than PostgreSQL can serve, prints what they answer in time as a Markdown table,
 * and draws it. The work is sleep on the server, so the contenders run at once, each with its own
 * connections, and all meet the same machine.
 */
public final class Overload {
  private static final List<Contender> ALL =
      List.of(Contender.CISTERN, Contender.HIKARI_WHOLE, Contender.HIKARI, Contender.AGROAL);
  private static final List<Double> LOADS = List.of(0.8, 1.2, 2.0, 5.0);
  private static final int SECONDS = 6;
  private static final Route EVEN = new Route("even", 500, random -> 50);
  private static final Route UNEVEN =
      new Route("uneven", 500, random -> 10 + 80 * random.nextDouble());
  private static final Route SLOW = new Route("slow", 2000, random -> 1000);
  private static final Route FAST = new Route("fast", 2000, random -> 5);
  private static final Path CHART = Path.of("benchmarks", "target", "overload.svg");

  private interface Play {
    void on(Service service) throws Exception;
  }

  private final Database database;
  private final ExecutorService drivers = Executors.newCachedThreadPool();
  private final Chart chart = new Chart();
  private double capacity;

  private Overload(Database database) {
    this.database = database;
  }

  /** The arguments name the parts to run; without any, all run. */
  public static void main(String[] args) throws Exception {
    try (Postgres server = Postgres.start()) {
      Overload overload = new Overload(server.newDatabase());
      try {
        overload.run(List.of(args));
      } finally {
        overload.drivers.shutdownNow();
      }
    }
  }

  private void run(List<String> chosen) throws Exception {
    Map<String, Action<Exception>> parts = new LinkedHashMap<>();
    parts.put("threads", () -> curve("A thread for each request", 0));
    parts.put("fixed", () -> curve("100 threads", 100));
    parts.put("uneven", () -> loads("Uneven work", UNEVEN, 0, LOADS.subList(1, 4)));
    parts.put("busy", this::busy);
    parts.put("burst", this::burst);
    parts.put("stall", this::stall);
    parts.put("fair", this::fair);
    if (!parts.keySet().containsAll(chosen)) {
      throw new IllegalArgumentException(
          "Unknown part in " + chosen + ". Choose among " + parts.keySet() + ".");
    }
    System.out.printf(
        "JDK %s, %d cores. Answers in time a second, and new sockets in brackets.%n%n",
        System.getProperty("java.version"), Runtime.getRuntime().availableProcessors());
    head(ALL);
    closedLoop();
    for (String part : chosen.isEmpty() ? parts.keySet() : chosen) {
      Objects.requireNonNull(parts.get(part)).run();
    }
    chart.write(CHART);
    System.out.printf("%nCapacity: %.0f a second. The chart is in %s.%n", capacity, CHART);
  }

  /** Also warms the code up, and finds the capacity. */
  private void closedLoop() throws Exception {
    List<Service> services =
        play(
            ALL,
            5,
            0,
            EVEN,
            service -> {
              service.closedLoop(EVEN, 25, SECONDS);
              TimeUnit.SECONDS.sleep(SECONDS);
            });
    capacity =
        services.stream()
            .mapToDouble(service -> service.answersPerSecond(EVEN, 2, SECONDS))
            .max()
            .orElseThrow();
    row("25 closed-loop clients: requests that failed", services, service -> failed(service, EVEN));
  }

  private void curve(String title, int threads) throws Exception {
    chart.addPanel(title, LOADS, loads(title, EVEN, threads, LOADS));
  }

  @CanIgnoreReturnValue
  private Map<String, List<Double>> loads(
      String title, Route route, int threads, List<Double> loads) throws Exception {
    Map<String, List<Double>> lines = new LinkedHashMap<>();
    for (double load : loads) {
      List<Service> services =
          play(
              ALL, 5, threads, route, service -> service.openLoop(route, load * capacity, SECONDS));
      // In the first second every pool serves those who came before the queue had formed.
      ToDoubleFunction<Service> rate = service -> service.answersPerSecond(route, 1, SECONDS);
      row(
          title + ", " + Figure.round(load) + "x",
          services,
          service -> "%.0f (%d)".formatted(rate.applyAsDouble(service), service.newSockets()));
      for (int i = 0; i < ALL.size(); i++) {
        lines
            .computeIfAbsent(ALL.get(i).label, label -> new ArrayList<>())
            .add(rate.applyAsDouble(services.get(i)));
      }
    }
    return lines;
  }

  private void busy() throws Exception {
    AtomicBoolean done = new AtomicBoolean();
    for (int i = 0; i < 2 * Runtime.getRuntime().availableProcessors(); i++) {
      drivers.execute(
          () -> {
            while (!done.get()) {
              Thread.onSpinWait();
            }
          });
    }
    try {
      loads("Two busy threads on each core", EVEN, 0, LOADS.subList(1, 4));
    } finally {
      done.set(true);
    }
  }

  private void burst() throws Exception {
    List<Service> services =
        play(
            ALL,
            5,
            0,
            EVEN,
            service -> {
              service.closedLoop(EVEN, 5, 1);
              Thread.sleep(1100);
              service.burst(EVEN, 40);
            });
    row(
        "A burst of 40, which fits: requests that failed",
        services,
        service -> failed(service, EVEN));
  }

  private void stall() throws Exception {
    List<Service> services =
        play(
            ALL,
            5,
            100,
            EVEN,
            service -> {
              Future<?> load = drivers.submit(() -> service.openLoop(EVEN, 0.75 * capacity, 7));
              Thread.sleep(1000);
              service.relay.freeze();
              Thread.sleep(2000);
              service.relay.thaw();
              load.get();
            });
    row(
        "100 threads, 0.75x, from 2 s after a stall of 2 s",
        services,
        service -> "%.0f".formatted(service.answersPerSecond(EVEN, 5, 7)));
  }

  private void fair() throws Exception {
    List<Contender> all =
        List.of(Contender.CISTERN_FAIR, Contender.CISTERN, Contender.HIKARI, Contender.AGROAL);
    int seconds = 15;
    List<Service> services =
        play(
            all,
            10,
            0,
            SLOW,
            service -> {
              Future<?> slow = drivers.submit(() -> service.openLoop(SLOW, 15, seconds));
              service.openLoop(FAST, 52, seconds);
              slow.get();
            });
    System.out.println("\n15 queries of 1 s and 52 of 5 ms each second, on ten connections:\n");
    head(all);
    row(
        "Fast ones answered",
        services,
        service ->
            "%.0f%%".formatted(100.0 * (double) service.answered(FAST) / service.sent(FAST)));
    row("Their p99, ms", services, service -> "%.0f".formatted(service.p99Millis(FAST)));
    row(
        "Slow ones answered a second",
        services,
        service -> "%.1f".formatted(service.answersPerSecond(SLOW, 3, seconds)));
  }

  /** Plays the same on a new service for each contender, and returns them closed. */
  private List<Service> play(
      List<Contender> contenders, int size, int threads, Route slowest, Play play)
      throws Exception {
    List<Service> services = new ArrayList<>();
    try (Scope scope = new Scope()) {
      List<Callable<Service>> runs = new ArrayList<>();
      for (Contender contender : contenders) {
        Service service = scope.own(new Service(contender, database, size, threads));
        runs.add(
            () -> {
              service.begin();
              play.on(service);
              service.finish(slowest);
              return service;
            });
      }
      for (Future<Service> run : drivers.invokeAll(runs)) {
        services.add(run.get());
      }
    }
    return services;
  }

  private static String failed(Service service, Route route) {
    return String.valueOf(service.sent(route) - service.answered(route));
  }

  private static void head(List<Contender> contenders) {
    row("Load", contenders, contender -> contender.label);
    System.out.println("|---".repeat(contenders.size() + 1) + "|");
  }

  private static <T> void row(String title, List<T> columns, Function<T, String> cell) {
    System.out.println(
        columns.stream().map(cell).collect(Collectors.joining(" | ", "| " + title + " | ", " |")));
  }
}
