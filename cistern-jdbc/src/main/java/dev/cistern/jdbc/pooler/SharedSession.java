package dev.cistern.jdbc.pooler;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.cistern.jdbc.dialect.DriverObject;
import dev.cistern.jdbc.session.Interceptor;
import dev.cistern.jdbc.session.Phase;
import dev.cistern.jdbc.session.Session;
import dev.cistern.jdbc.session.SqlCall;
import dev.cistern.jdbc.sql.SessionChange;
import dev.cistern.jdbc.sql.Verdict;
import java.lang.invoke.MethodHandle;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Collections;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One connection to a pooler that gives each transaction, or statement, any server session. */
final class SharedSession implements Interceptor {
  /** After this much silence a check goes to the server, which also keeps a firewall open. */
  private static final long LONGEST_SILENCE = SECONDS.toNanos(25);

  /** PgBouncer keeps these for the client, so they would pass from one borrower to the next. */
  private static final Set<String> FOLLOW_THE_CLIENT =
      Set.of(
          "application_name",
          "client_encoding",
          "datestyle",
          "intervalstyle",
          "standard_conforming_strings",
          "time zone",
          "timezone");

  private final PoolerPath path;
  private final Connection connection;
  private final DriverObject driver;
  private final MethodHandle transactionState;
  private final LocalState state;
  private long heardAt = System.nanoTime();

  SharedSession(PoolerPath path, Connection connection, DriverObject driver) throws SQLException {
    this.path = path;
    this.connection = connection;
    this.driver = driver;
    this.transactionState = driver.method("getTransactionState");
    this.state = new LocalState(path, connection, this::inTransaction);
  }

  @Override
  public Connection wrap(Connection unwrapped) {
    return state.asConnection();
  }

  @Override
  public boolean sharesServerSession() {
    return true;
  }

  @Override
  public <R extends @Nullable Object> R call(
      Session session, Phase phase, Verdict sql, SqlCall<R> body) throws SQLException {
    boolean statement = phase == Phase.STATEMENT || phase == Phase.BATCH;
    if (statement) {
      path.limitations.check(sql);
      if (!sql.isClean()
          && !Collections.disjoint(sql.names(SessionChange.SETTING), FOLLOW_THE_CLIENT)) {
        session.residue.replaceOnReturn();
      }
    }
    String isolation = state.isolation();
    R result;
    if (isolation == null || inTransaction()) {
      result = body.call();
    } else if (!connection.getAutoCommit()) {
      // Any of these may be the call with which the driver begins the transaction.
      if (statement || phase == Phase.READ || phase == Phase.WRITE) {
        execute("SET TRANSACTION ISOLATION LEVEL " + isolation);
      }
      result = body.call();
    } else {
      result = statement ? inAutoCommit(isolation, phase, sql, body) : body.call();
    }
    if (statement) {
      heardAt = System.nanoTime();
    }
    return result;
  }

  /** Gives a statement that would commit by itself a transaction at the borrower's level. */
  private <R extends @Nullable Object> R inAutoCommit(
      String isolation, Phase phase, Verdict sql, SqlCall<R> body) throws SQLException {
    if (sql.controlsTransaction() && !sql.begins()) {
      return body.call();
    }
    execute("BEGIN ISOLATION LEVEL " + isolation);
    if (sql.begins()) {
      return body.call(); // The borrower's BEGIN joins this one, and may ask for another level.
    }
    R result;
    try {
      result = body.call();
    } catch (SQLException | RuntimeException e) {
      rollBackAfter(e);
      if (phase == Phase.STATEMENT && refusesTransactions(e)) {
        return body.call();
      }
      throw e;
    }
    execute("COMMIT");
    return result;
  }

  /** As VACUUM does, and a procedure that commits. Nothing of it has taken effect. */
  private static boolean refusesTransactions(Exception failure) {
    return failure instanceof SQLException e
        && ("25001".equals(e.getSQLState()) || "2D000".equals(e.getSQLState()));
  }

  private void rollBackAfter(Exception failure) throws SQLException {
    try {
      execute("ROLLBACK");
    } catch (SQLException e) {
      failure.addSuppressed(e);
      connection.close();
    }
  }

  @Override
  public SQLException explain(SQLException error) {
    return PoolerErrors.ofStatement(error, path.mode);
  }

  /**
   * A query would queue for a server connection, and prove nothing about the next one. Listening
   * for a millisecond shows whether the pooler has hung up.
   */
  @Override
  public boolean vouches() throws SQLException {
    long now = System.nanoTime();
    if (now - heardAt > LONGEST_SILENCE || path.doubtedAt() - heardAt > 0) {
      heardAt = now; // Or the check that follows fails, and the connection goes.
      return false;
    }
    driver.call("getNotifications", 1);
    return true;
  }

  private boolean inTransaction() throws SQLException {
    return !String.valueOf(DriverObject.invoke(transactionState)).equals("IDLE");
  }

  private void execute(String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      statement.execute(sql);
    }
  }
}
