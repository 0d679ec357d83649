package dev.cistern.benchmarks.fleet;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.cistern.Scope;
import dev.cistern.benchmarks.fleet.Instance.Order;
import dev.cistern.benchmarks.fleet.Instance.Tally;
import dev.cistern.testbed.Database;
import dev.cistern.testbed.Postgres;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Scales a fleet out and in on a server that cannot hold all of its pools, and prints what the
 * callers, an operator and the server saw. Every query takes 100 ms.
 */
public final class FleetScenario {
  private static final long SETTLE_MILLIS = 1500;

  private final Scale scale;
  private final Observer observer;
  private final List<Jvm> steady = new ArrayList<>();
  private final List<Jvm> newcomers = new ArrayList<>();

  private FleetScenario(Scale scale, Observer observer) {
    this.scale = scale;
    this.observer = observer;
  }

  /** Runs the contenders that are named, or else all. */
  public static void main(String[] arguments) throws Exception {
    Scale scale = Scale.FULL;
    Map<String, List<String>> table = new LinkedHashMap<>();
    for (Contender contender :
        arguments.length == 0
            ? List.of(Contender.values())
            : Stream.of(arguments).map(Contender::valueOf).toList()) {
      System.err.println("Running " + contender.title(scale));
      table.computeIfAbsent("", title -> new ArrayList<>()).add(contender.title(scale));
      run(contender, scale)
          .column(scale)
          .forEach((row, cell) -> table.computeIfAbsent(row, title -> new ArrayList<>()).add(cell));
    }
    System.out.printf(
        "max_connections %d, budget %d, %d JVMs, %d cores. \"no\": not within %d s.%n",
        scale.maxConnections,
        scale.budget(),
        scale.steadyPools + scale.newcomerJvms,
        Runtime.getRuntime().availableProcessors(),
        scale.patience.toSeconds());
    table.forEach(
        (row, cells) -> {
          System.out.printf("%-44s", row);
          cells.forEach(cell -> System.out.printf("%20s", cell));
          System.out.println();
        });
  }

  static Figures run(Contender contender, Scale scale) throws Exception {
    try (Scope scope = new Scope()) {
      Postgres server = scope.own(Postgres.start("max_connections=" + scale.maxConnections));
      Database database = server.newDatabase();
      Observer observer = scope.own(new Observer(server.admin(), database, server.newDatabase()));
      FleetScenario scenario = new FleetScenario(scale, observer);
      for (int i = 0; i < scale.steadyPools; i++) {
        scenario.steady.add(scope.own(new Jvm(contender, scale, database, List.of("steady" + i))));
      }
      for (int i = 0; i < scale.newcomerJvms; i++) {
        String prefix = "new" + i + "-";
        List<String> names =
            IntStream.range(0, scale.newcomersPerJvm).mapToObj(n -> prefix + n).toList();
        scenario.newcomers.add(scope.own(new Jvm(contender, scale, database, names)));
      }
      return scenario.play();
    }
  }

  private Figures play() throws InterruptedException {
    List<Jvm> all = Stream.concat(steady.stream(), newcomers.stream()).toList();
    List<Jvm> first = steady.subList(0, 1);
    List<Jvm> others = steady.subList(1, steady.size());
    order(all, Order.REPORT);
    step(steady, Order.TOUCH, () -> order(steady, Order.REPORT).poolsServed() == steady.size());
    // Time for the idle pools to take what they can.
    Thread.sleep(2 * SETTLE_MILLIS);

    var lone = step(first, Order.LOAD, () -> total(first) >= scale.poolSize());
    long loneRate = rate(first);
    var share = step(others, Order.LOAD, this::steadyPoolsHaveHalfAShare);
    Thread.sleep(SETTLE_MILLIS);

    var served =
        step(
            newcomers,
            Order.LOAD,
            () -> order(newcomers, Order.REPORT).poolsServed() == scale.newcomers());
    long crowdRate = rate(all);
    Thread.sleep(SETTLE_MILLIS);
    long evenRate = rate(all);
    long servedCount = order(newcomers, Order.REPORT).poolsServed();

    var scaledIn = step(newcomers, Order.STOP, this::steadyPoolsHaveHalfAShare);
    Thread.sleep(SETTLE_MILLIS);

    int before = Math.min(total(steady), others.size() * scale.poolSize());
    order(first, Order.REPORT);
    first.get(0).close();
    var reused = step(others, Order.REPORT, () -> total(others) >= before);

    return new Figures(
        lone,
        loneRate,
        share,
        served,
        servedCount,
        crowdRate,
        evenRate,
        scaledIn,
        reused,
        observer.peak.get(),
        order(all, Order.REPORT),
        observer.logins.get(),
        observer.refusedLogins.get());
  }

  /** Gives an order, and returns how long it took to reach the goal. */
  @CanIgnoreReturnValue
  private Optional<Duration> step(List<Jvm> jvms, Order order, BooleanSupplier goal)
      throws InterruptedException {
    long start = System.nanoTime();
    order(jvms, order);
    while (!goal.getAsBoolean()) {
      if (System.nanoTime() - start > scale.patience.toNanos()) {
        return Optional.empty();
      }
      Thread.sleep(20);
    }
    return Optional.of(Duration.ofNanos(System.nanoTime() - start));
  }

  private static long rate(List<Jvm> jvms) throws InterruptedException {
    long before = order(jvms, Order.REPORT).queries();
    long start = System.nanoTime();
    Thread.sleep(SETTLE_MILLIS);
    long done = order(jvms, Order.REPORT).queries() - before;
    return Math.round(done * 1e9 / (double) (System.nanoTime() - start));
  }

  private boolean steadyPoolsHaveHalfAShare() {
    return held(steady).stream().allMatch(held -> 2 * held * steady.size() >= scale.budget());
  }

  private int total(List<Jvm> jvms) {
    return held(jvms).stream().reduce(0, Integer::sum);
  }

  private List<Integer> held(List<Jvm> jvms) {
    return observer.held(jvms.stream().flatMap(jvm -> jvm.pools.stream()).toList());
  }

  @CanIgnoreReturnValue
  private static Tally order(List<Jvm> jvms, Order order) {
    return jvms.stream().map(jvm -> jvm.order(order)).reduce(Tally.NONE, Tally::plus);
  }
}
