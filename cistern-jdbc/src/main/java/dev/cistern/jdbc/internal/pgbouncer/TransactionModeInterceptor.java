package dev.cistern.jdbc.internal.pgbouncer;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.cistern.jdbc.internal.driver.DriverReflection;
import dev.cistern.jdbc.internal.session.CallKind;
import dev.cistern.jdbc.internal.session.SessionHealth;
import dev.cistern.jdbc.internal.session.SessionInterceptor;
import dev.cistern.jdbc.internal.session.SqlCall;
import dev.cistern.jdbc.internal.sql.SessionChange;
import dev.cistern.jdbc.internal.sql.SqlEffects;
import java.lang.invoke.MethodHandle;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Collections;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One connection to a pooler that gives each transaction, or statement, any server session. */
final class TransactionModeInterceptor implements SessionInterceptor {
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

  private final PoolerSupport path;
  private final Connection connection;
  private final DriverReflection driver;
  private final MethodHandle transactionState;
  private final SetterEmulation state;
  private long heardAt;

  TransactionModeInterceptor(PoolerSupport path, Connection connection, DriverReflection driver)
      throws SQLException {
    this.path = path;
    this.heardAt = path.clock.nanoTime();
    this.connection = connection;
    this.driver = driver;
    this.transactionState = driver.method("getTransactionState");
    this.state = new SetterEmulation(path.unsupported, connection, this::inTransaction);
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
      SessionHealth health, CallKind kind, SqlEffects sql, SqlCall<R> body) throws SQLException {
    boolean statement = kind == CallKind.STATEMENT || kind == CallKind.BATCH;
    if (statement) {
      path.unsupported.check(sql);
      if (!sql.isClean()
          && !Collections.disjoint(sql.names(SessionChange.SETTING), FOLLOW_THE_CLIENT)) {
        health.replaceOnReturn();
      }
    }
    String isolation = state.isolation();
    R result;
    if (isolation == null || inTransaction()) {
      result = body.call();
    } else if (!connection.getAutoCommit()) {
      // Any of these may be the call with which the driver begins the transaction.
      if (statement || kind == CallKind.READ || kind == CallKind.WRITE) {
        execute("SET TRANSACTION ISOLATION LEVEL " + isolation);
      }
      result = body.call();
    } else {
      result = statement ? inAutoCommit(isolation, kind, sql, body) : body.call();
    }
    if (statement) {
      heardAt = path.clock.nanoTime();
    }
    return result;
  }

  /** Gives a statement that would commit by itself a transaction at the borrower's level. */
  private <R extends @Nullable Object> R inAutoCommit(
      String isolation, CallKind kind, SqlEffects sql, SqlCall<R> body) throws SQLException {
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
      if (kind == CallKind.STATEMENT && refusesTransactions(e)) {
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
  public boolean validateLocally() throws SQLException {
    long now = path.clock.nanoTime();
    if (now - heardAt > LONGEST_SILENCE || path.suspectedAt() - heardAt > 0) {
      heardAt = now; // Or the check that follows fails, and the connection goes.
      return false;
    }
    driver.call("getNotifications", 1);
    return true;
  }

  private boolean inTransaction() throws SQLException {
    return !String.valueOf(DriverReflection.invoke(transactionState)).equals("IDLE");
  }

  private void execute(String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      statement.execute(sql);
    }
  }
}
