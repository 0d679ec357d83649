package dev.cistern.jdbc.internal.pgbouncer;

import dev.cistern.internal.util.Scheduler;
import dev.cistern.jdbc.Pooler;
import dev.cistern.jdbc.internal.config.DataSourceConfig;
import dev.cistern.jdbc.internal.driver.DriverConnector;
import dev.cistern.jdbc.internal.driver.DriverReflection;
import dev.cistern.jdbc.internal.session.SessionInterceptor;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/** What stands between one pool and its database: the pooler that was declared, or is found. */
public final class PoolerSupport {
  /** A little over PgBouncer's default for the longest wait in its queue. */
  private static final Duration LONGEST_QUEUE = Duration.ofSeconds(125);

  final Scheduler clock;
  private final DataSourceConfig settings;
  private final DriverConnector connector;
  private final ReentrantLock finding = new ReentrantLock();

  /** Null until the first connection has shown what there is. */
  private volatile @Nullable UnsupportedSql rules;

  private volatile boolean assumed;
  private volatile long suspectedAt;

  /**
   * Does no I/O.
   *
   * @throws SQLException if a setting cannot work through the declared pooler
   */
  public PoolerSupport(DataSourceConfig settings, DriverConnector connector, Scheduler clock)
      throws SQLException {
    this.clock = clock;
    this.settings = settings;
    this.connector = connector;
    this.suspectedAt = clock.nanoTime();
    if (shares(settings.pooler())) {
      rules = rulesFor(settings.pooler());
    }
  }

  private UnsupportedSql rulesFor(Pooler mode) throws SQLException {
    UnsupportedSql found = new UnsupportedSql(settings, mode);
    if (shares(mode)) {
      found.checkSettings(settings, connector);
    }
    return found;
  }

  /** Returns the part that the pooler takes in a new connection, which is in auto-commit mode. */
  public SessionInterceptor admit(Connection connection) throws SQLException {
    UnsupportedSql found = find(connection);
    if (!shares(found.mode)) {
      return SessionInterceptor.NONE;
    }
    DriverReflection driver = driverOf(connection);
    if (driver == null) {
      throw found.refusal(
          "only PostgreSQL's driver is supported behind such a pooler, and no wrapper that hides it.");
    }
    if (!connector.isSet("prepareThreshold")) {
      // Named statements would collide in the server sessions, unless the pooler tracks them.
      driver.call("setPrepareThreshold", 0);
    }
    return new TransactionModeInterceptor(this, found, connection, driver);
  }

  /** Refuses a pooler that was declared to keep sessions, and does not. */
  public void requireOwnSession(Connection connection) throws SQLException {
    if (settings.pooler() == Pooler.SESSION && shares(find(connection).mode)) {
      throw find(connection)
          .refusal(
              "fleetBudget cannot work, since it needs session locks. Remove fleetName and fleetBudget, and cap the server connections in the pooler.");
    }
  }

  private UnsupportedSql find(Connection connection) throws SQLException {
    UnsupportedSql known = rules;
    if (known != null) {
      return known;
    }
    finding.lock();
    try {
      known = rules;
      if (known == null) {
        known = rulesFor(modeOf(connection));
        rules = known;
      }
      return known;
    } finally {
      finding.unlock();
    }
  }

  private Pooler modeOf(Connection connection) throws SQLException {
    boolean proxied = isProxied(connection);
    boolean hidden = isPostgres(connection) && driverOf(connection) == null;
    if (!proxied && !hidden) {
      return settings.pooler();
    }
    Pooler found = new ModeProbe(connection, connector, clock).find();
    if (found == null) {
      assumed = proxied && settings.pooler() == Pooler.NONE;
      return assumed ? Pooler.TRANSACTION : settings.pooler();
    }
    return proxied || shares(found) ? found : settings.pooler();
  }

  private Pooler mode() {
    UnsupportedSql known = rules;
    return known == null ? settings.pooler() : known.mode;
  }

  public boolean differsFromSetting() {
    return mode() != settings.pooler();
  }

  /** Says what stands in the path, for the line at the start; empty if nothing does. */
  public String describe() {
    if (!differsFromSetting()) {
      return mode() == Pooler.NONE ? "" : "It goes through a pooler in " + mode() + " mode.";
    }
    return assumed
        ? "It goes through a pooler that refused a second connection, so it assumes pooler=TRANSACTION. Set pooler to the real mode."
        : "It goes through a pooler, and has found its mode to be pooler=%s, although the setting is %s. Set that, to spare the look."
            .formatted(mode(), settings.pooler());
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
    try {
      return !Long.toString(ModeProbe.pid(connection)).equals("" + driver.call("getBackendPID"));
    } catch (SQLException e) {
      if (connection.isClosed()) {
        throw e;
      }
      return false; // A server that only speaks PostgreSQL's protocol.
    }
  }

  private static @Nullable DriverReflection driverOf(Connection connection) {
    try {
      return isPostgres(connection)
          ? DriverReflection.unwrap(connection, "org.postgresql.PGConnection")
          : null;
    } catch (SQLException | RuntimeException anotherDriver) {
      return null;
    }
  }

  private static boolean isPostgres(Connection connection) {
    try {
      return "PostgreSQL".equals(connection.getMetaData().getDatabaseProductName());
    } catch (SQLException | RuntimeException noMetadata) {
      return false;
    }
  }

  /**
   * Returns how long a check may take. One that waits in a full pooler's queue is left to wait. The
   * engine still tells it from a dead one: it gives up on a check that a later open overtakes.
   */
  public Duration checkTimeout(Duration configured) {
    return shares(mode()) ? Collections.max(List.of(configured, LONGEST_QUEUE)) : configured;
  }

  /** Notes that a connection was lost, so that the others are validated on the server. */
  public void suspectAll() {
    suspectedAt = clock.nanoTime();
  }

  long suspectedAt() {
    return suspectedAt;
  }

  private static boolean shares(Pooler mode) {
    return mode == Pooler.TRANSACTION || mode == Pooler.STATEMENT;
  }
}
