package dev.cistern.benchmarks.pool;

import static dev.cistern.benchmarks.pool.Crowd.SEMAPHORE;
import static dev.cistern.benchmarks.pool.DataSources.AGROAL;
import static dev.cistern.benchmarks.pool.DataSources.CISTERN;
import static dev.cistern.benchmarks.pool.DataSources.CISTERN_METERS;
import static dev.cistern.benchmarks.pool.DataSources.HIKARI;
import static dev.cistern.benchmarks.pool.DataSources.HIKARI_LEAKS;
import static dev.cistern.benchmarks.pool.DataSources.HIKARI_METERS;
import static dev.cistern.benchmarks.pool.DataSources.PEERS;
import static dev.cistern.benchmarks.pool.GenericCycle.BARE;
import static dev.cistern.benchmarks.pool.GenericCycle.COMMONS_POOL;
import static dev.cistern.benchmarks.pool.GenericCycle.STORMPOT;
import static dev.cistern.benchmarks.pool.GenericCycle.STORMPOT_NO_EXPIRY;
import static dev.cistern.benchmarks.pool.RealQuery.DEDICATED;

import dev.cistern.Action;
import dev.cistern.benchmarks.Figure;
import dev.cistern.benchmarks.Race;
import dev.cistern.testbed.Database;
import dev.cistern.testbed.Postgres;
import dev.cistern.testbed.Relay;
import java.sql.Connection;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.ChainedOptionsBuilder;

/** Measures the engine's and the JDBC pool's speed, and prints it as a Markdown table. */
public final class Speed {
  private static final List<String> JDBC =
      Stream.concat(Stream.of(CISTERN), PEERS.stream()).toList();

  private Speed() {}

  /** The arguments name the parts to run; without any, all run. */
  public static void main(String[] args) throws Exception {
    Map<String, Action<Exception>> parts = new LinkedHashMap<>();
    parts.put("pool", Speed::pool);
    parts.put("connection", () -> cycles("connection", "`getConnection` and `close`"));
    parts.put("statement", () -> cycles("statement", "Borrow, prepare, execute, read, close"));
    parts.put("deadline", Speed::deadline);
    parts.put("rows", Speed::rows);
    parts.put("crowded", Speed::crowded);
    parts.put("contended", Speed::contended);
    parts.put("meters", Speed::meters);
    parts.put("fairness", Speed::fairness);
    parts.put("virtual", () -> virtual(10_000, 10, List.of(CISTERN, SEMAPHORE, HIKARI, AGROAL)));
    parts.put("large", Speed::large);
    parts.put("postgres", Speed::postgres);
    parts.put("pace", Speed::pace);
    Collection<String> chosen = args.length == 0 ? parts.keySet() : List.of(args);
    if (!parts.keySet().containsAll(chosen)) {
      System.err.println("Unknown part in " + chosen + ". Choose among " + parts.keySet() + ".");
      System.exit(2);
    }
    System.out.println(Race.conditions() + "\n");
    System.out.println("| Work | Cistern | Others | Ratio |\n|---|---|---|---|");
    for (String part : chosen) {
      Objects.requireNonNull(parts.get(part)).run();
    }
  }

  private static void pool() throws RunnerException {
    List<String> all = List.of(CISTERN, STORMPOT, STORMPOT_NO_EXPIRY, COMMONS_POOL, BARE);
    for (int threads = 1; threads <= 2; threads++) {
      Race race =
          Race.run(Race.of(GenericCycle.class, "cycle").threads(threads).addProfiler("gc"), all);
      String work =
          "`Pool` borrow and return, %s, ops/us (Cistern allocates %.0f B)"
              .formatted(count(threads), race.figure(CISTERN, "gc.alloc.rate.norm").median());
      row(work, all, race::score, List.of(STORMPOT, STORMPOT_NO_EXPIRY, BARE));
    }
  }

  private static void cycles(String method, String work) throws RunnerException {
    for (int threads = 1; threads <= 2; threads++) {
      Race race = Race.run(Race.of(JdbcCycle.class, method).threads(threads), JDBC);
      row(work + ", " + count(threads) + ", ops/us", JDBC, race::score, fastest(race));
    }
  }

  private static void deadline() throws RunnerException {
    List<String> all = List.of(CISTERN, HIKARI, AGROAL);
    Race race = Race.run(Race.of(JdbcCycle.class, "transaction"), all);
    row(
        "Borrow, begin, query, ten rows, commit, close; only Cistern has a deadline, ops/us",
        all,
        race::score,
        List.of(HIKARI, AGROAL));
  }

  private static void rows() throws Exception {
    try (Postgres server = Postgres.start()) {
      rows("PostgreSQL", Race.of(ManyRows.class, "read").param("url", urlOf(server.newDatabase())));
    }
    rows("embedded H2", Race.of(ManyRows.class, "read"));
  }

  private static void rows(String database, ChainedOptionsBuilder benchmark)
      throws RunnerException {
    List<String> all = List.of(CISTERN, HIKARI);
    Race race = Race.run(benchmark, all);
    row(
        "20,000 rows from " + database + "; only Cistern has a deadline, CPU ms",
        all,
        who -> race.figure(who, "cpuMillis"),
        List.of(HIKARI));
  }

  private static void crowded() throws Exception {
    List<String> all = List.of(CISTERN, HIKARI);
    try (Postgres server = Postgres.start()) {
      Race race =
          Race.run(
              Race.of(RealQuery.class, "queryUnderDeadline")
                  .threads(32)
                  .param("size", "4")
                  .param("url", urlOf(server.newDatabase())),
              all);
      row(
          "`SELECT 1` on PostgreSQL, 32 threads on 4 connections; only Cistern has a deadline, ops/ms",
          all,
          race::score,
          List.of(HIKARI));
    }
  }

  private static String urlOf(Database database) {
    return database.url("user=" + database.user(), "password=" + database.password());
  }

  private static void contended() throws RunnerException {
    Race race =
        Race.run(Race.of(JdbcCycle.class, "statement").threads(16).param("size", "4"), JDBC);
    row(
        "The statement cycle, 16 threads on 4 connections, ops/us",
        JDBC,
        race::score,
        fastest(race));
  }

  private static void meters() throws RunnerException {
    List<String> all = List.of(CISTERN_METERS, HIKARI_METERS);
    Race race = Race.run(Race.of(JdbcCycle.class, "connection"), all);
    row(
        "`getConnection` and `close` with meters, ops/us",
        all,
        race::score,
        List.of(HIKARI_METERS));
  }

  private static void fairness() throws RunnerException {
    Race race = Race.run(Race.of(Crowd.class, "platform"), JDBC);
    String work = "32 threads, 4 connections, 1 ms hold: ";
    row(work + "p99 wait, ms", JDBC, who -> race.figure(who, "p99Millis"), List.of(HIKARI));
    row(work + "longest wait, ms", JDBC, who -> race.figure(who, "maxMillis"), List.of(HIKARI));
    row(work + "borrows/s", JDBC, who -> race.figure(who, "perSecond"), List.of(HIKARI));
  }

  private static void virtual(int threads, int size, List<String> all) throws RunnerException {
    if (Runtime.version().feature() < 21) {
      System.err.println("Leaving out virtual threads: set JAVA_HOME to JDK 21 or later for them.");
      return;
    }
    Race race =
        Race.run(
            Race.of(Crowd.class, "virtual")
                .param("size", "" + size)
                .param("virtualThreads", "" + threads),
            all);
    String work =
        String.format(
            Locale.ROOT,
            "%,d virtual threads, %,d connections, 1 ms hold: CPU us a borrow",
            threads,
            size);
    row(work, all, who -> race.figure(who, "cpuMicrosEach"), List.of(SEMAPHORE));
  }

  private static void large() throws RunnerException {
    List<String> all = List.of(CISTERN, HIKARI, AGROAL);
    Race race = Race.run(Race.of(JdbcCycle.class, "connection").param("size", "1000"), all);
    row(
        "`getConnection` and `close`, 1,000 connections, ops/us",
        all,
        race::score,
        List.of(AGROAL));
    virtual(10_000, 1000, List.of(CISTERN, SEMAPHORE));
    virtual(100_000, 1000, List.of(CISTERN, SEMAPHORE));
    virtual(100_000, 100, List.of(CISTERN, SEMAPHORE));
  }

  private static void postgres() throws Exception {
    List<String> all = List.of(CISTERN, DEDICATED, HIKARI);
    try (Postgres server = Postgres.start();
        Relay relay = Relay.to(server.port())) {
      Database database = server.newDatabase();

      Race race =
          Race.run(Race.of(RealQuery.class, "query").threads(2).param("url", urlOf(database)), all);
      DataSource pool = DataSources.open(CISTERN, urlOf(database.at(relay.port())), 1);
      long before = relay.roundTrips();
      for (int i = 0; i < 200; i++) {
        try (Connection connection = pool.getConnection()) {
          JdbcCycle.selectOne(connection);
        }
      }
      String work =
          "`SELECT 1` on PostgreSQL, 2 threads, ops/ms (%d round trips for 200 borrows)"
              .formatted(relay.roundTrips() - before);
      ((AutoCloseable) pool).close();
      row(work, all, race::score, List.of(DEDICATED));
    }
  }

  private static void pace() throws RunnerException {
    List<String> all = List.of(CISTERN, HIKARI_LEAKS, HIKARI);
    Race race = Race.run(Race.of(Pace.class, "serve"), all);
    row(
        "500 borrows/s, 150 frames deep, % of a core",
        all, who -> race.figure(who, "percentOfCore"), List.of(HIKARI_LEAKS, HIKARI));
  }

  private static List<String> fastest(Race race) {
    return List.of(Collections.max(PEERS, Comparator.comparing(peer -> race.score(peer).median())));
  }

  private static String count(int threads) {
    return threads == 1 ? "1 thread" : threads + " threads";
  }

  /** The first contender is ours. */
  private static void row(
      String work,
      List<String> contenders,
      Function<String, Figure> figures,
      List<String> yardsticks) {
    Figure ours = figures.apply(contenders.get(0));
    System.out.printf(
        "| %s | %s | %s | %s |%n",
        work,
        ours,
        contenders.stream()
            .skip(1)
            .map(who -> who + ": " + figures.apply(who))
            .collect(Collectors.joining("<br>")),
        yardsticks.stream()
            .map(who -> ours.ratioTo(figures.apply(who)) + " " + who)
            .collect(Collectors.joining("<br>")));
  }
}
