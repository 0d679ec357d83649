package dev.cistern.jdbc.internal.pgbouncer;

import dev.cistern.internal.util.Scheduler;
import dev.cistern.jdbc.Pooler;
import dev.cistern.jdbc.internal.config.DataSourceConfig;
import dev.cistern.jdbc.internal.driver.DriverConnector;
import dev.cistern.jdbc.internal.driver.DriverReflection;
import dev.cistern.jdbc.internal.session.SessionInterceptor;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What stands between one pool and its database: the pooler that was declared, or is found. */
public final class PoolerSupport {
  private static final Logger LOG = LoggerFactory.getLogger(PoolerSupport.class);

  /** A little over PgBouncer's default for the longest wait in its queue. */
  private static final Duration LONGEST_QUEUE = Duration.ofSeconds(125);

  private static final SessionInterceptor UNDECLARED =
      new SessionInterceptor() {
        @Override
        public SQLException explain(SQLException error) {
          return PoolerErrors.ofStatement(error, Pooler.NONE);
        }
      };

  final Pooler mode;
  final Scheduler clock;
  final UnsupportedSql unsupported;

  private final String poolName;
  private final boolean ownPrepareThreshold;
  private final AtomicReference<@Nullable Boolean> found = new AtomicReference<>();
  private volatile long suspectedAt;

  /**
   * Does no I/O.
   *
   * @throws SQLException if a setting cannot work through the declared pooler
   */
  public PoolerSupport(DataSourceConfig settings, DriverConnector connector, Scheduler clock)
      throws SQLException {
    this.clock = clock;
    this.suspectedAt = clock.nanoTime();
    this.mode = settings.pooler();
    this.poolName = settings.poolName();
    this.unsupported = new UnsupportedSql(settings);
    this.ownPrepareThreshold = connector.isSet("prepareThreshold");
    if (sharesServerSessions()) {
      unsupported.checkSettings(settings, connector);
    }
  }

  /** Returns these driver properties, with those that the declared pooler calls for. */
  public static Map<String, String> withDriverDefaults(
      Map<String, String> defaults, DataSourceConfig settings, DriverConnector connector) {
    if (settings.pooler() == Pooler.NONE
        || !connector.driverClassName().startsWith("org.postgresql.")) {
      return defaults;
    }
    Map<String, String> all = new HashMap<>(defaults);
    // The driver then gives its application name with the login, and not in a session-wide SET.
    all.put("assumeMinServerVersion", "10");
    return all;
  }

  /** Returns the part that the pooler takes in a new connection, which is in auto-commit mode. */
  public SessionInterceptor admit(Connection connection) throws SQLException {
    if (sharesServerSessions()) {
      DriverReflection driver = driverOf(connection);
      if (driver == null) {
        throw unsupported.refusal(
            "only PostgreSQL's driver is supported behind such a pooler. Remove the setting.");
      }
      if (!ownPrepareThreshold) {
        // Named statements would collide in the server sessions, unless the pooler tracks them.
        driver.call("setPrepareThreshold", 0);
      }
      return new TransactionModeInterceptor(this, connection, driver);
    }
    if (mode == Pooler.SESSION) {
      return SessionInterceptor.NONE;
    }
    if (found.get() == null) {
      boolean proxied = isProxied(connection);
      if (found.compareAndSet(null, proxied) && proxied) {
        LOG.warn(
            "Pool \"{}\" reaches its database through a pooler, but the setting pooler is NONE. Set it to the pooler's mode: SESSION, TRANSACTION or STATEMENT. In the last two, prepared statements collide and session state passes between clients until you do.",
            poolName);
      }
    }
    return Boolean.TRUE.equals(found.get()) ? UNDECLARED : SessionInterceptor.NONE;
  }

  /**
   * Returns whether a pooler answered the login. It gives its clients a process id of its own
   * making, where a plain TCP proxy passes on the server's.
   */
  public static boolean isProxied(Connection connection) throws SQLException {
    DriverReflection driver = driverOf(connection);
    if (driver == null) {
      return false;
    }
    try (Statement statement = connection.createStatement();
        ResultSet row = statement.executeQuery("SELECT pg_backend_pid()")) {
      return row.next() && !Long.toString(row.getLong(1)).equals("" + driver.call("getBackendPID"));
    } catch (SQLException e) {
      if (connection.isClosed()) {
        throw e;
      }
      return false; // A server that only speaks PostgreSQL's protocol.
    }
  }

  private static @Nullable DriverReflection driverOf(Connection connection) {
    try {
      return "PostgreSQL".equals(connection.getMetaData().getDatabaseProductName())
          ? DriverReflection.unwrap(connection, "org.postgresql.PGConnection")
          : null;
    } catch (SQLException | RuntimeException anotherDriver) {
      return null;
    }
  }

  /**
   * Returns how long a check may take. One that waits in a full pooler's queue is left to wait. The
   * engine still tells it from a dead one: it gives up on a check that a later open overtakes.
   */
  public Duration checkTimeout(Duration configured) {
    return sharesServerSessions()
        ? Collections.max(List.of(configured, LONGEST_QUEUE))
        : configured;
  }

  /** Notes that a connection was lost, so that the others are validated on the server. */
  public void suspectAll() {
    suspectedAt = clock.nanoTime();
  }

  long suspectedAt() {
    return suspectedAt;
  }

  private boolean sharesServerSessions() {
    return mode == Pooler.TRANSACTION || mode == Pooler.STATEMENT;
  }
}
