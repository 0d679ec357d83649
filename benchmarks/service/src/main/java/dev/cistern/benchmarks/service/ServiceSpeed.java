package dev.cistern.benchmarks.service;

import static java.util.stream.Collectors.joining;

import dev.cistern.testbed.Database;
import dev.cistern.testbed.MySql;
import dev.cistern.testbed.Postgres;
import dev.cistern.testbed.Relay;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.IntStream;
import org.springframework.context.ConfigurableApplicationContext;

/**
 * Prints what the service serves on each pool. The contenders share a JVM and take short turns, so
 * that the compiler's progress and a machine that slows down affect all alike.
 */
public final class ServiceSpeed implements AutoCloseable {
  private static final int FEW_CLIENTS = 4;
  private static final int MANY_CLIENTS = 200;
  private static final int TURNS = 6;

  private final Map<Contender, ConfigurableApplicationContext> services =
      new EnumMap<>(Contender.class);
  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final Database database;
  private final Relay relay;
  private final double scale;
  private long written;

  private ServiceSpeed(Database database, double scale) {
    this.database = database;
    this.relay = Relay.to(database.port());
    this.scale = scale;
  }

  /** Takes one optional argument, a factor for all times. */
  public static void main(String[] arguments) throws Exception {
    if (arguments.length > 1 || (arguments.length == 1 && !arguments[0].matches("\\d*\\.?\\d+"))) {
      System.err.println(
          "Usage: ./benchmark service [SCALE]; a SCALE of 5 runs five times as long");
      System.exit(2);
    }
    double scale = arguments.length == 0 ? 1 : Double.parseDouble(arguments[0]);
    System.setProperty("http.maxConnections", Integer.toString(MANY_CLIENTS));
    System.out.printf(
        """
        JDK %s, %d cores. Requests a second; median/p99 latency in ms; round trips a request.

        | Database | Added | Request | Cistern | HikariCP | HikariCP, tuned | Ratios |
        |---|---|---|---|---|---|---|
        """,
        System.getProperty("java.version"), Runtime.getRuntime().availableProcessors());
    try (Postgres server = Postgres.start();
        ServiceSpeed speed = new ServiceSpeed(server.newDatabase(), scale)) {
      speed.run("PostgreSQL", 24);
    }
    try (MySql server = MySql.start();
        ServiceSpeed speed = new ServiceSpeed(server.newDatabase(), scale)) {
      speed.run("MySQL", 10); // Only the driver is cold by now.
    }
  }

  private void run(String name, double warmUpSeconds) throws Exception {
    database.execute(
        "CREATE TABLE account (id int PRIMARY KEY, balance bigint NOT NULL)",
        IntStream.range(0, Account.COUNT)
            .mapToObj(id -> "(" + id + ", 0)")
            .collect(joining(",", "INSERT INTO account VALUES ", "")));
    for (Contender contender : Contender.values()) {
      services.put(contender, contender.start(database.at(relay.port())));
    }
    List<Work> works = new ArrayList<>(List.of(Work.values()));
    if (!database.scheme().equals("postgresql")) {
      works.remove(Work.SEARCH_PATH);
    }
    warmUp(works.stream().filter(work -> !work.waits()).toList(), warmUpSeconds);
    for (Work work : works) {
      for (int delay = 0; delay <= 1; delay++) {
        relay.delay(Duration.ofMillis(delay));
        System.out.printf("| %s | %d ms | %s | %s |%n", name, delay, work.title, race(work));
      }
    }
    long stored = database.number("SELECT sum(balance) FROM account");
    if (stored != written) {
      throw new IllegalStateException(written + " writes were answered, and " + stored + " stored");
    }
  }

  private void warmUp(List<Work> works, double seconds) throws Exception {
    double each = scale * seconds / (2 * works.size() * services.size());
    for (int round = 0; round < 2; round++) {
      for (Work work : works) {
        for (Contender contender : Contender.values()) {
          written += load(contender, work).turn(threads, FEW_CLIENTS, each);
        }
      }
    }
  }

  private String race(Work work) throws Exception {
    List<Load> loads = new ArrayList<>();
    Contender cistern = work.waits() ? Contender.CISTERN_RELEASING : Contender.CISTERN;
    for (Contender contender : List.of(cistern, Contender.HIKARI, Contender.HIKARI_TUNED)) {
      loads.add(load(contender, work));
      // Opens the clients' sockets and Tomcat's threads, and wakes the pool.
      written +=
          load(contender, work.waits() ? Work.READ_ONLY : work).turn(threads, clients(work), 0);
    }
    for (int turn = 0; turn < (work.waits() ? 1 : TURNS); turn++) {
      for (int i = 0; i < loads.size(); i++) {
        Load load = loads.get((turn + i) % loads.size());
        written += load.turn(threads, clients(work), scale * (work.waits() ? 1.5 : 0.15));
      }
    }
    double ours = loads.get(0).perSecond();
    return loads.stream().map(Load::toString).collect(joining(" | "))
        + " | %.2fx, %.2fx"
            .formatted(ours / loads.get(1).perSecond(), ours / loads.get(2).perSecond());
  }

  private static int clients(Work work) {
    return work.waits() ? MANY_CLIENTS : FEW_CLIENTS;
  }

  private Load load(Contender contender, Work work) throws Exception {
    ConfigurableApplicationContext service = Objects.requireNonNull(services.get(contender));
    int port = service.getEnvironment().getRequiredProperty("local.server.port", Integer.class);
    return new Load(port, work, relay);
  }

  @Override
  public void close() {
    threads.shutdownNow();
    services.values().forEach(ConfigurableApplicationContext::close);
    relay.close();
  }
}
