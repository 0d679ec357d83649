package dev.cistern.jdbc.internal.fleet;

import dev.cistern.jdbc.Pooler;
import dev.cistern.jdbc.internal.pgbouncer.PoolerSupport;
import java.security.SecureRandom;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLNonTransientConnectionException;
import java.sql.Statement;
import java.util.concurrent.atomic.AtomicBoolean;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One pool's place in a fleet: what it takes the budget to be, and how it gets permits. */
public final class PermitIssuer {
  private static final Logger log = LoggerFactory.getLogger(PermitIssuer.class);

  /**
   * Makes the server notice a client that has died, and so free its permit: within a second if the
   * process was killed during a statement, within 25 if its host vanished. What the operator has
   * set stays.
   */
  private static final String WATCH_CLIENT =
      """
      SELECT pg_catalog.set_config(name, wanted, false)
      FROM pg_catalog.pg_settings JOIN (VALUES
        ('client_connection_check_interval', '1000'), ('tcp_keepalives_idle', '10'),
        ('tcp_keepalives_interval', '5'), ('tcp_keepalives_count', '3')) AS s (name, wanted)
      USING (name)
      WHERE source = 'default' AND name LIKE '%s'
      """;

  final String name;
  final int budget;
  final int key;
  final int id = 1 + new SecureRandom().nextInt(Integer.MAX_VALUE);

  private final String poolName;
  private final AtomicBoolean budgetChecked = new AtomicBoolean();
  private volatile boolean keepsSessions;
  private volatile boolean keepAliveOnly;

  PermitIssuer(String poolName, String name, int budget, Pooler pooler) {
    this.name = name;
    this.budget = budget;
    this.key = FleetKey.of(name).value();
    this.poolName = poolName;
    this.keepsSessions = pooler == Pooler.SESSION;
  }

  /**
   * Takes a permit for a new connection, which is in auto-commit mode. If this throws, the caller
   * closes the connection.
   */
  AdvisoryPermit admit(Connection connection) throws SQLException {
    String product = connection.getMetaData().getDatabaseProductName();
    if (!product.equals("PostgreSQL")) {
      throw new SQLNonTransientConnectionException(
          "fleetBudget needs PostgreSQL's advisory locks, but the database is %s. Remove fleetName and fleetBudget, and size the pools with 'cistern plan'."
              .formatted(product),
          "0A000");
    }
    // Before any lock is taken, since it would stay behind in the pooler's server session.
    if (!keepsSessions && PoolerSupport.isProxied(connection)) {
      throw new SQLNonTransientConnectionException(
          "fleetBudget needs session locks, but a pooler is in the path. If it is in session mode,"
              + " set pooler=SESSION. Otherwise remove fleetName and fleetBudget, and cap the"
              + " server connections in the pooler.",
          "0A000");
    }
    keepsSessions = true;
    AdvisoryPermit permit = new AdvisoryPermit(this, connection);
    if (!permit.takeAny()) {
      throw new Refusal("all %d permits of fleet \"%s\" are taken".formatted(budget, name));
    }
    try (Statement statement = connection.createStatement()) {
      watchClient(statement);
      if (!budgetChecked.getAndSet(true)) {
        checkBudget(statement);
      }
    }
    return permit;
  }

  /**
   * Needs auto-commit mode. A server on Windows refuses {@code client_connection_check_interval}.
   */
  void watchClient(Statement statement) throws SQLException {
    boolean all = !keepAliveOnly;
    try {
      statement.execute(WATCH_CLIENT.formatted(all ? "%" : "tcp%"));
    } catch (SQLException e) {
      if (!all || !"22023".equals(e.getSQLState())) {
        throw e;
      }
      keepAliveOnly = true;
      watchClient(statement);
    }
  }

  private void checkBudget(Statement statement) throws SQLException {
    try (ResultSet row =
        statement.executeQuery(
            "SELECT current_setting('max_connections')::int"
                + " - current_setting('superuser_reserved_connections')::int")) {
      if (row.next() && budget > row.getInt(1)) {
        log.warn(
            "Pool \"{}\": fleetBudget is {} but the server allows only {} connections. Lower it, and"
                + " leave some for operators.",
            poolName,
            budget,
            row.getInt(1));
      }
    }
  }

  /** Returns whether the fleet or the server had no room, which a member waits out. */
  public static boolean isFull(SQLException error) {
    return Refusal.STATE.equals(error.getSQLState());
  }

  /** No permit was free. It has the state of the server's own "too many connections". */
  public static final class Refusal extends SQLException {
    private static final String STATE = "53300";

    private static final long serialVersionUID = 1;

    Refusal(String reason) {
      super(reason, STATE);
    }
  }
}
