package dev.cistern.jdbc.internal.pgbouncer;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.cistern.jdbc.Pooler;
import dev.cistern.jdbc.internal.dialect.Dialect;
import dev.cistern.jdbc.internal.dialect.PostgresReset;
import dev.cistern.jdbc.internal.driver.DriverReflection;
import dev.cistern.jdbc.internal.session.CallKind;
import dev.cistern.jdbc.internal.session.SessionHealth;
import dev.cistern.jdbc.internal.session.SessionInterceptor;
import dev.cistern.jdbc.internal.session.SqlCall;
import dev.cistern.jdbc.internal.sql.SessionChange;
import dev.cistern.jdbc.internal.sql.SqlEffects;
import dev.cistern.jdbc.internal.sql.SqlHint;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collections;
import org.jspecify.annotations.Nullable;

/** One connection to a pooler that gives each transaction, or statement, any server session. */
final class TransactionModeInterceptor implements SessionInterceptor {
  /** After this much silence a check goes to the server, which also keeps a firewall open. */
  private static final long LONGEST_SILENCE = SECONDS.toNanos(25);

  private final PoolerSupport path;
  private final UnsupportedSql unsupported;
  private @Nullable TransactionEnd end;
  private final Connection connection;
  private final DriverReflection driver;
  private final OwnSql own;
  private final TransactionStart start;
  private final SetterEmulation state;
  private long heardAt;

  TransactionModeInterceptor(
      PoolerSupport path,
      UnsupportedSql unsupported,
      Connection connection,
      DriverReflection driver)
      throws SQLException {
    this.unsupported = unsupported;
    this.path = path;
    this.heardAt = path.clock.nanoTime();
    this.connection = connection;
    this.driver = driver;
    this.own = new OwnSql(connection, driver);
    this.state = new SetterEmulation(unsupported, connection, own::inTransaction, this::beforeCall);
    this.start = new TransactionStart(connection, own, state::isolation);
    start.followLargeObjects(driver);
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
  public boolean allowsTransactions() {
    return unsupported.mode != Pooler.STATEMENT;
  }

  @Override
  public void adjust(Dialect dialect) throws SQLException {
    // What the session has by now is from the pooler: its connect_query, and the client's settings.
    end = new TransactionEnd(dialect, own, new PostgresReset(connection, Dialect.Setup.NONE));
    dialect.shareSession(
        () -> {
          start.loanEnded();
          requireNonNull(end).rollback();
        });
  }

  @Override
  public <R extends @Nullable Object> R call(
      SessionHealth health, CallKind kind, SqlEffects sql, SqlCall<R> body) throws SQLException {
    TransactionEnd ending = requireNonNull(end);
    boolean statement = sql.runsStatement();
    boolean open = own.inTransaction();
    boolean manual = open || !connection.getAutoCommit();
    boolean undo =
        statement && admit(health, sql, manual || sql.begins(), ending) && !ending.ignores(sql);
    if (kind == CallKind.COMMIT || sql.onlyCommits()) {
      ending.commit();
    } else if (sql.onlyRollsBackAll()) {
      ending.rollback();
    }
    if (ending.point != null) {
      ending.point.dropIfEnded();
    }
    String isolation = open ? null : state.isolation();
    try {
      if (!manual
          && statement
          && (undo || isolation != null || (sql.has(SqlHint.READS_ID) && allowsTransactions()))) {
        return inAutoCommit(isolation, undo, kind, sql, body);
      }
      if (manual && (statement || kind == CallKind.WRITE)) {
        start.beforeWork();
      } else if (manual && kind == CallKind.READ) {
        start.beforeRead();
      }
      if (manual && statement) {
        beforeStatementInTransaction(sql);
      }
      return body.call();
    } finally {
      if (undo && own.inTransaction()) {
        ending.note(sql);
      }
      start.afterCall(statement);
      if (statement) {
        heardAt = path.clock.nanoTime();
      }
    }
  }

  /** Refuses what could not be undone, and returns whether the end of the transaction has to. */
  private boolean admit(
      SessionHealth health, SqlEffects sql, boolean inTransaction, TransactionEnd ending)
      throws SQLException {
    boolean ends = sql.commits() || sql.rollsBack();
    boolean undo = unsupported.check(sql, inTransaction && (!ends || sql.isClean()));
    SqlEffects changes = undo ? sql : ending.changes();
    if (changes != null && ends && !sql.onlyCommits() && !sql.onlyRollsBackAll()) {
      throw unsupported.cannotUndo(
          changes,
          "this SQL ends the transaction among other things, and not by a COMMIT of its own");
    }
    if (undo && !allowsTransactions()) {
      throw unsupported.cannotUndo(sql, "that takes a transaction");
    }
    if (!undo
        && !sql.isClean()
        && !Collections.disjoint(
            sql.names(SessionChange.SETTING), UnsupportedSql.FOLLOW_THE_CLIENT)) {
      health.replaceOnReturn();
    }
    return undo;
  }

  /** A COPY is judged like a statement. The driver's other methods that take SQL are refused. */
  @Override
  public void beforeDriverCall(String method, @Nullable Object first, Judge judge)
      throws SQLException {
    if (method.startsWith("exec")) {
      throw unsupported.refusal(
          "SQL sent through the driver's %s could change a server session that other clients share. Instead, use a Statement's JDBC methods."
              .formatted(method));
    } else if (method.equals("startCopy")) {
      admitCopy(judge.judge(String.valueOf(first)));
    } else if (method.equals("fastpathCall")) {
      start.beforeWork();
    }
  }

  private void admitCopy(SqlEffects sql) throws SQLException {
    boolean manual = own.inTransaction() || !connection.getAutoCommit();
    boolean undo = unsupported.check(sql, manual);
    if (manual) {
      start.beforeWork();
      beforeStatementInTransaction(sql);
    } else if (undo) {
      throw unsupported.refusal(
          "this COPY may change a server session that other clients share. Instead, run it in a transaction.");
    } else if (state.isStricterThanServer()) {
      throw unsupported.refusal(
          "this COPY would not run at the level %s. Instead, run it in a transaction."
              .formatted(state.isolation()));
    }
    if (undo && !requireNonNull(end).ignores(sql)) {
      end.note(sql);
    }
  }

  private void beforeStatementInTransaction(SqlEffects sql) throws SQLException {
    RollbackPoint point = requireNonNull(end).point;
    if (point != null) {
      point.before(sql);
    }
  }

  private void beforeCall(String method) throws SQLException {
    switch (method) {
      case "setReadOnly", "setTransactionIsolation", "setClientInfo" -> start.endLookUps();
      case "setSavepoint" -> {
        if (!connection.getAutoCommit()) {
          start.beforeWork();
          RollbackPoint point = requireNonNull(end).point;
          if (point != null) {
            point.set();
          }
        }
      }
      default -> {}
    }
  }

  /** Gives a statement that would commit by itself a transaction: for its level, or to undo it. */
  private <R extends @Nullable Object> R inAutoCommit(
      @Nullable String isolation, boolean undo, CallKind kind, SqlEffects sql, SqlCall<R> body)
      throws SQLException {
    if (sql.controlsTransaction() && (isolation == null || !sql.begins())) {
      return body.call();
    }
    own.execute(
        (isolation == null ? "BEGIN" : "BEGIN ISOLATION LEVEL " + isolation)
            + (sql.has(SqlHint.READS_ID) ? "; DISCARD SEQUENCES" : ""));
    if (sql.begins()) {
      return body.call(); // The borrower's BEGIN joins this one, and may ask for another level.
    }
    TransactionEnd ending = requireNonNull(end);
    if (undo) {
      ending.note(sql);
    }
    R result;
    try {
      beforeStatementInTransaction(sql);
      result = body.call();
    } catch (SQLException | RuntimeException e) {
      ending.rollBackAfter(e);
      // VACUUM refuses a transaction, and so does a procedure that commits. Nothing has taken
      // effect.
      String refusal =
          kind == CallKind.STATEMENT && e instanceof SQLException failure
              ? failure.getSQLState()
              : null;
      if (undo && "2D000".equals(refusal)) {
        throw unsupported.cannotUndo(sql, "the routine commits by itself");
      }
      if ("25001".equals(refusal) || "2D000".equals(refusal)) {
        return body.call();
      }
      throw e;
    }
    if (undo) {
      ending.commit();
    } else {
      own.execute("COMMIT");
    }
    return result;
  }

  @Override
  public SQLException explain(SQLException error) {
    return PoolerErrors.ofStatement(error);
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
}
