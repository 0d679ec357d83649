package dev.cistern.jdbc.internal.fleet;

import dev.cistern.Work;
import dev.cistern.jdbc.internal.dialect.Dialect;
import dev.cistern.jdbc.internal.session.CallKind;
import dev.cistern.jdbc.internal.session.Session;
import dev.cistern.jdbc.internal.session.SessionHealth;
import dev.cistern.jdbc.internal.session.SessionInterceptor;
import dev.cistern.jdbc.internal.session.SqlCall;
import dev.cistern.jdbc.internal.sql.SessionChange;
import dev.cistern.jdbc.internal.sql.SqlEffects;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One connection's locks (see {@link FleetKey}), and all the SQL that the fleet sends on it. Only
 * whoever has the connection calls its methods, except {@link #markLost}.
 */
final class AdvisoryPermit implements SessionInterceptor {
  private static final int SILENCE_MILLIS = 3000;

  private final PermitIssuer fleet;
  private final Connection connection;
  private volatile int number;
  private volatile int pid;
  private volatile boolean lost;

  AdvisoryPermit(PermitIssuer fleet, Connection connection) {
    this.fleet = fleet;
    this.connection = connection;
  }

  static AdvisoryPermit of(Session connection) {
    return (AdvisoryPermit) connection.interceptor;
  }

  @Override
  public void adjust(Dialect dialect) {
    dialect.unlockWith(this::unlockOthersSql);
  }

  /**
   * Returns SQL that frees all of the session's advisory locks but these, and fails if the permit
   * is another's by now. It must run in one transaction, whose own locks bridge the gap.
   */
  private String unlockOthersSql() {
    return hold("advisory_xact_lock")
        + "; SELECT pg_catalog.pg_advisory_unlock_all(); "
        + hold("advisory_lock");
  }

  /**
   * Takes the locks again if a borrower's statement may have dropped them. Waiting for the return
   * would let the fleet pass its budget for as long as the borrower likes.
   */
  @Override
  public <R extends @Nullable Object> R call(
      SessionHealth health, CallKind kind, SqlEffects sql, SqlCall<R> body) throws SQLException {
    try {
      return body.call();
    } finally {
      if (sql.has(SessionChange.LOCK_RELEASE) || sql.has(SessionChange.DISCARD)) {
        recover(sql);
      }
    }
  }

  private void recover(SqlEffects sql) {
    try (Statement statement = connection.createStatement()) {
      if (retake() && sql.has(SessionChange.DISCARD)) {
        fleet.watchClient(statement);
      }
    } catch (SQLException inFailedTransaction) {
      // It counts as lost, so the return tries again or destroys the connection.
      lost = true;
    }
  }

  boolean isLost() {
    return lost;
  }

  /** Notes that a census did not find the locks, and returns whether that is news. */
  boolean markLost() {
    boolean news = !lost;
    lost = true;
    return news;
  }

  int pid() {
    return pid;
  }

  /** Makes sure, between borrowers, that the connection has a permit. */
  void confirm() throws SQLException {
    if (lost && !betweenBorrowers(this::retake)) {
      throw new PermitIssuer.Refusal("a borrower released its permit, and none is free");
    }
  }

  /** The highest first, which leaves the low ones to pools that have a smaller budget. */
  boolean takeAny() throws SQLException {
    return takeFirst("pg_catalog.generate_series(" + fleet.budget + ", 1, -1)");
  }

  private boolean retake() throws SQLException {
    lost = !takeFirst(Integer.toString(number)) && !takeAny();
    return !lost;
  }

  /** The LIMIT must sit directly on the filter: under a sort, every free permit would be taken. */
  private boolean takeFirst(String candidates) throws SQLException {
    String sql =
        ("SELECT n, pg_catalog.pg_backend_pid(), " + shared("advisory_lock"))
            + (" FROM (SELECT n FROM (SELECT " + candidates + " AS n) candidates")
            + (" WHERE pg_catalog.pg_try_advisory_lock(" + fleet.key + ", n) LIMIT 1) taken");
    try (Statement statement = connection.createStatement();
        ResultSet row = statement.executeQuery(sql)) {
      if (!row.next()) {
        return false;
      }
      number = row.getInt(1);
      pid = row.getInt(2);
      return true;
    }
  }

  private String hold(String lock) {
    return ("SELECT 1 / pg_catalog.pg_try_" + lock + "(" + fleet.key + ", " + number + ")::int, ")
        + shared(lock);
  }

  private String shared(String lock) {
    String function = "pg_catalog.pg_try_" + lock + "_shared(";
    return (function + fleet.key + ", " + -fleet.budget + "), ")
        + (function + ((long) fleet.key << 32 | fleet.id) + ")");
  }

  PermitCounts census() throws SQLException {
    String sql =
        "SELECT CASE objsubid WHEN 1 THEN objid::int8 ELSE 0 END, array_agg(pid)"
            + " FROM pg_catalog.pg_locks WHERE locktype = 'advisory' AND granted"
            + (" AND classid = " + fleet.key)
            + (" AND (objsubid = 1 OR objid::int8 BETWEEN 1 AND " + fleet.budget + ")")
            + " AND database = (SELECT oid FROM pg_catalog.pg_database"
            + " WHERE datname = current_database()) GROUP BY 1";
    int free = fleet.budget;
    Set<Integer> own = Set.of();
    List<Integer> others = new ArrayList<>();
    try (Statement statement = connection.createStatement();
        ResultSet rows = statement.executeQuery(sql)) {
      while (rows.next()) {
        List<Integer> pids = List.of((Integer[]) rows.getArray(2).getArray());
        if (rows.getLong(1) == 0) {
          free -= pids.size();
        } else if (rows.getLong(1) == fleet.id) {
          own = Set.copyOf(pids);
        } else {
          others.add(pids.size());
        }
      }
    }
    return new PermitCounts(free, own, others);
  }

  /**
   * Tries to become the one pool that may grow, until {@link #endGrowth}. If this process freezes
   * meanwhile, the server ends the session, and so frees the lock.
   */
  boolean beginGrowth() throws SQLException {
    try (Statement statement = connection.createStatement()) {
      statement.execute(
          "BEGIN; SET LOCAL idle_in_transaction_session_timeout = 2000;"
              + (" SELECT 1 WHERE pg_catalog.pg_try_advisory_xact_lock(" + fleet.key + ", 0)"));
      statement.getMoreResults();
      return statement.getMoreResults() && statement.getResultSet().next();
    }
  }

  void endGrowth() throws SQLException {
    try (Statement statement = connection.createStatement()) {
      statement.execute("ROLLBACK");
    }
  }

  /** Runs the fleet's own SQL in auto-commit mode. If it throws, the connection is unusable. */
  <R, E extends Exception> R betweenBorrowers(Work<R, E> work) throws E, SQLException {
    boolean autoCommit = connection.getAutoCommit();
    int networkTimeout = connection.getNetworkTimeout();
    connection.setNetworkTimeout(Runnable::run, SILENCE_MILLIS);
    connection.setAutoCommit(true);
    R result = work.run();
    connection.setAutoCommit(autoCommit);
    connection.setNetworkTimeout(Runnable::run, networkTimeout);
    return result;
  }
}
