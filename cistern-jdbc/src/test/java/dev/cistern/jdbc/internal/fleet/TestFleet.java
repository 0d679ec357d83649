package dev.cistern.jdbc.internal.fleet;

import dev.cistern.Scope;
import dev.cistern.jdbc.CisternDataSource;
import dev.cistern.testbed.Database;
import dev.cistern.testbed.Postgres;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;
import javax.sql.DataSource;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;

/** Pools of one fleet in this JVM, on a database of their own. */
final class TestFleet implements AutoCloseable {
  /** The permits of the fleet "orders", with the layout that every version must keep. */
  private static final String PERMITS =
      """
      SELECT d.datname, l.pid FROM pg_locks l JOIN pg_database d ON d.oid = l.database
      WHERE locktype = 'advisory' AND granted AND classid = x'6346be87'::int GROUP BY 1, 2
      HAVING bool_or(objsubid = 1) AND bool_or(objsubid = 2 AND objid::int4 < 0)
        AND bool_or(objsubid = 2 AND objid::int4 > 0)
      """;

  final Postgres server;
  final Database db;
  final Queue<SQLException> failures = new ConcurrentLinkedQueue<>();
  private final Scope scope = new Scope();

  TestFleet(Postgres server) {
    this.server = server;
    this.db = server.newDatabase();
  }

  static ConditionFactory await() {
    return Awaitility.await().pollInterval(Duration.ofMillis(25)).atMost(Duration.ofSeconds(25));
  }

  CisternDataSource pool(int budget, int size) {
    return pool(db, budget, size);
  }

  /** Returns a pool that has not started. A budget of zero means none. */
  CisternDataSource pool(Database via, int budget, int size) {
    CisternDataSource pool = scope.own(new CisternDataSource());
    pool.setJdbcUrl(via.url());
    pool.setUsername(via.user());
    pool.setPassword(via.password());
    pool.setMaximumPoolSize(size);
    pool.setFleetName(budget == 0 ? null : "orders");
    pool.setFleetBudget(budget);
    return pool;
  }

  /** Keeps callers running 20 ms queries on the pool, until this or the load is closed. */
  Load load(DataSource pool, int callers) {
    Load load = scope.own(new Load(pool));
    for (int i = 0; i < callers; i++) {
      Thread caller = new Thread(load::run);
      caller.setDaemon(true);
      caller.start();
    }
    return load;
  }

  static int size(CisternDataSource pool) {
    return pool.stats().inUse() + pool.stats().idle();
  }

  long permits() {
    return server
        .admin()
        .number("SELECT count(*) FROM (%s) c WHERE datname = '%s'".formatted(PERMITS, db.name()));
  }

  static boolean hasPermit(Connection connection) throws SQLException {
    String own = "SELECT pid FROM (" + PERMITS + ") c WHERE pid = pg_backend_pid()";
    return !Database.column(connection, own).isEmpty();
  }

  @Override
  public void close() {
    scope.close();
  }

  final class Load implements AutoCloseable {
    final AtomicLong served = new AtomicLong();
    private final DataSource source;
    private volatile boolean stopped;

    Load(DataSource source) {
      this.source = source;
    }

    CisternDataSource pool() {
      return (CisternDataSource) source;
    }

    private void run() {
      while (!stopped) {
        try (Connection connection = source.getConnection()) {
          Database.text(connection, "SELECT pg_sleep(0.02)");
          served.incrementAndGet();
        } catch (SQLException e) {
          if (!stopped) {
            failures.add(e);
          }
        }
      }
    }

    @Override
    public void close() {
      stopped = true;
    }
  }
}
