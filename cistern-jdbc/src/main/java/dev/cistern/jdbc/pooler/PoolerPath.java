package dev.cistern.jdbc.pooler;

import dev.cistern.jdbc.Pooler;
import dev.cistern.jdbc.config.Connector;
import dev.cistern.jdbc.config.Settings;
import dev.cistern.jdbc.dialect.DriverObject;
import dev.cistern.jdbc.session.Interceptor;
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
public final class PoolerPath {
  private static final Logger LOG = LoggerFactory.getLogger(PoolerPath.class);

  /** A little over PgBouncer's default for the longest wait in its queue. */
  private static final Duration LONGEST_QUEUE = Duration.ofSeconds(125);

  private static final Interceptor UNDECLARED =
      new Interceptor() {
        @Override
        public SQLException explain(SQLException error) {
          return PoolerErrors.ofStatement(error, Pooler.NONE);
        }
      };

  final Pooler mode;
  final Limitations limitations;

  private final String poolName;
  private final boolean ownPrepareThreshold;
  private final AtomicReference<@Nullable Boolean> found = new AtomicReference<>();
  private volatile long doubtedAt = System.nanoTime();

  /**
   * Does no I/O.
   *
   * @throws SQLException if a setting cannot work through the declared pooler
   */
  public PoolerPath(Settings settings, Connector connector) throws SQLException {
    this.mode = settings.pooler();
    this.poolName = settings.poolName();
    this.limitations = new Limitations(settings);
    this.ownPrepareThreshold = connector.isSet("prepareThreshold");
    if (sharesServerSessions()) {
      limitations.checkSettings(settings, connector);
    }
  }

  /** Returns these driver properties, with those that the declared pooler calls for. */
  public static Map<String, String> withDriverDefaults(
      Map<String, String> defaults, Settings settings, Connector connector) {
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
  public Interceptor admit(Connection connection) throws SQLException {
    if (sharesServerSessions()) {
      DriverObject driver = driverOf(connection);
      if (driver == null) {
        throw limitations.refusal(
            "only PostgreSQL's driver is supported behind such a pooler. Remove the setting.");
      }
      if (!ownPrepareThreshold) {
        // Named statements would collide in the server sessions, unless the pooler tracks them.
        driver.call("setPrepareThreshold", 0);
      }
      return new SharedSession(this, connection, driver);
    }
    if (mode == Pooler.SESSION) {
      return Interceptor.NONE;
    }
    if (found.get() == null) {
      boolean proxied = isProxied(connection);
      if (found.compareAndSet(null, proxied) && proxied) {
        LOG.warn(
            "Pool \"{}\" reaches its database through a pooler, but the setting pooler is NONE. Set it to the pooler's mode: SESSION, TRANSACTION or STATEMENT. In the last two, prepared statements collide and session state passes between clients until you do.",
            poolName);
      }
    }
    return Boolean.TRUE.equals(found.get()) ? UNDECLARED : Interceptor.NONE;
  }

  /**
   * Returns whether a pooler answered the login. It gives its clients a process id of its own
   * making, where a plain TCP proxy passes on the server's.
   */
  public static boolean isProxied(Connection connection) throws SQLException {
    DriverObject driver = driverOf(connection);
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

  private static @Nullable DriverObject driverOf(Connection connection) {
    try {
      return "PostgreSQL".equals(connection.getMetaData().getDatabaseProductName())
          ? DriverObject.unwrap(connection, "org.postgresql.PGConnection")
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

  /** Notes that a connection was lost, so that only the server can vouch for the others. */
  public void doubtAll() {
    doubtedAt = System.nanoTime();
  }

  long doubtedAt() {
    return doubtedAt;
  }

  private boolean sharesServerSessions() {
    return mode == Pooler.TRANSACTION || mode == Pooler.STATEMENT;
  }
}
