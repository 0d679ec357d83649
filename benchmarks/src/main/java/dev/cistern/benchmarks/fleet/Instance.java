package dev.cistern.benchmarks.fleet;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cistern.testbed.Database;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import javax.sql.DataSource;

/**
 * The program of one JVM of the fleet. It obeys each {@link Order} on its input, answers with its
 * {@link Tally}, and exits when the input ends.
 */
public final class Instance {
  enum Order {
    /** Each pool serves one query. */
    TOUCH,
    /** Each pool gets as many callers as a large pool has connections. */
    LOAD,
    REPORT,
    /** The callers stop and the pools close. */
    STOP
  }

  /** What this JVM's callers have seen so far. */
  record Tally(long queries, long failures, long tooMany, long poolsServed) {
    static final Tally NONE = new Tally(0, 0, 0, 0);

    static Tally parse(String line) {
      long[] n = Stream.of(line.split(" ", -1)).mapToLong(Long::parseLong).toArray();
      return new Tally(n[0], n[1], n[2], n[3]);
    }

    Tally plus(Tally other) {
      return new Tally(
          queries + other.queries,
          failures + other.failures,
          tooMany + other.tooMany,
          poolsServed + other.poolsServed);
    }
  }

  private final List<Service> services = new ArrayList<>();
  private final AtomicLong queries = new AtomicLong();
  private final AtomicLong failures = new AtomicLong();
  private final AtomicLong tooMany = new AtomicLong();
  private volatile boolean stopped;

  private Instance() {}

  /** Takes the contender, the scale, the port, the login's name and a name for each pool. */
  public static void main(String[] arguments) throws Exception {
    Contender contender = Contender.valueOf(arguments[0]);
    Scale scale = Scale.valueOf(arguments[1]);
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    String name = arguments[3];
    Database database =
        new Database("postgresql", Integer.parseInt(arguments[2]), name, name, input.readLine());
    // Loading the driver is part of a JVM's start, which is not what is measured.
    database.execute("SELECT 1");
    Instance instance = new Instance();
    for (String pool : List.of(arguments).subList(4, arguments.length)) {
      instance.services.add(instance.new Service(contender.open(pool, database, scale)));
    }
    for (String line; (line = input.readLine()) != null; ) {
      instance.obey(Order.valueOf(line), scale);
      System.out.println(instance.tally());
    }
    Runtime.getRuntime().halt(0);
  }

  private void obey(Order order, Scale scale) {
    stopped |= order == Order.STOP;
    for (Service service : services) {
      switch (order) {
        case TOUCH -> new Thread(service::query).start();
        case LOAD -> {
          for (int i = 0; i < scale.poolSize(); i++) {
            new Thread(service::queryUntilStopped).start();
          }
        }
        case STOP -> new Thread(service::close).start();
        case REPORT -> {}
      }
    }
  }

  private String tally() {
    long served = services.stream().filter(service -> service.served).count();
    return queries + " " + failures + " " + tooMany + " " + served;
  }

  private final class Service {
    private final DataSource pool;
    private volatile boolean served;

    Service(DataSource pool) {
      this.pool = pool;
    }

    void queryUntilStopped() {
      while (!stopped) {
        query();
      }
    }

    void query() {
      try (Connection connection = pool.getConnection();
          Statement statement = connection.createStatement()) {
        served = true;
        statement.execute("SELECT pg_sleep(0.1)");
        queries.incrementAndGet();
      } catch (SQLException e) {
        if (!stopped) {
          failures.incrementAndGet();
          tooMany.addAndGet(isTooMany(e) ? 1 : 0);
        }
      }
    }

    void close() {
      try {
        ((AutoCloseable) pool).close();
      } catch (Exception e) {
        throw new IllegalStateException(e);
      }
    }
  }

  private static boolean isTooMany(Throwable failure) {
    return Stream.iterate(failure, cause -> cause != null, Throwable::getCause)
        .anyMatch(cause -> cause instanceof SQLException e && "53300".equals(e.getSQLState()));
  }
}
