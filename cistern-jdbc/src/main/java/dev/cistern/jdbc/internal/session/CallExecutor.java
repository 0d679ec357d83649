package dev.cistern.jdbc.internal.session;

import dev.cistern.Deadline;
import dev.cistern.jdbc.internal.dialect.Dialect;
import dev.cistern.jdbc.internal.sql.SessionChange;
import dev.cistern.jdbc.internal.sql.SqlEffects;
import dev.cistern.jdbc.internal.sql.SqlHint;
import dev.cistern.jdbc.internal.sql.SqlSyntax;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * Runs a borrower's calls into the driver: refuses them or holds them to their deadline, and tracks
 * the transaction. The caller has entered the {@link CallGate}.
 *
 * <p>A deadline never costs data. Work that it refuses or cuts dooms its transaction. Whatever
 * commits is never cancelled, because PostgreSQL then reports success for a write that its standby
 * lacks. A write that may have become durable is reported as unknown, never as failed.
 */
public final class CallExecutor {
  private static final int UNCHANGED = -1;

  private final Dialect dialect;
  private final SessionOwner owner;
  private final SessionHealth health;
  private final TransactionState transaction;
  private final WatchdogTimer timer;
  private final FailureClassifier failures;
  private final SessionInterceptor interceptor;
  private final StatementObserver observer;
  private final boolean remembersStatement;
  private final boolean intercepted;
  private final boolean limitsLockWait;
  private @Nullable Statement running;

  // Other threads read these without a fence, for reports.
  private SqlEffects lastSql = SqlEffects.READ;
  private long workCount;
  private boolean mayCommit;

  CallExecutor(
      Dialect dialect,
      SessionOwner owner,
      SessionHealth health,
      TransactionState transaction,
      WatchdogTimer timer,
      FailureClassifier failures,
      SessionInterceptor interceptor,
      StatementObserver observer) {
    this.observer = observer;
    this.dialect = dialect;
    this.owner = owner;
    this.health = health;
    this.transaction = transaction;
    this.timer = timer;
    this.failures = failures;
    this.interceptor = interceptor;
    this.intercepted = interceptor.sharesServerSession();
    this.limitsLockWait = dialect.hasLockWait();
    // Elsewhere a cancel needs no statement, or abort is all that can be relied on.
    this.remembersStatement = dialect.knowsDriver() && !dialect.canCancel(null);
  }

  /** Returns the statement to cancel if the connection is revoked during a call. */
  @Nullable Statement running() {
    return running;
  }

  void loanEnded() {
    lastSql = SqlEffects.READ;
  }

  SqlEffects lastSql() {
    return lastSql;
  }

  long workCount() {
    return workCount;
  }

  /** Returns whether the running call may make something durable. */
  boolean mayCommit() {
    return mayCommit;
  }

  /** Counts a move through a result as work. */
  public void countRow() {
    workCount++;
  }

  /**
   * Puts a call that cannot change the session or the transaction under a deadline.
   *
   * @return the token for {@link #endLight}
   */
  public long beginLight(CallKind kind, @Nullable Deadline deadline, @Nullable Statement statement)
      throws SQLException {
    return admit(kind, deadline, WatchdogTimer.traits(kind, false, false), statement);
  }

  /** Ends such a call, and throws if it failed or its result does not stand. */
  public void endLight(long token, CallKind kind, @Nullable Throwable thrown) throws SQLException {
    CallWatchdog watch = timer.end(token);
    if (watch != null || thrown != null || health.isLost() || health.wasCancelledFromOutside()) {
      settleLight(watch, kind, thrown);
    }
  }

  private void settleLight(@Nullable CallWatchdog watch, CallKind kind, @Nullable Throwable thrown)
      throws SQLException {
    SQLException failure = thrown instanceof SQLException sql ? sql : null;
    boolean stands = watch == null || stands(watch, kind, thrown == null, failure);
    if (thrown != null && failure == null) {
      health.driverFailed(thrown);
    } else if (!stands) {
      throw failures.cutOff(kind, SqlEffects.READ, false, 0, failure);
    } else if (failure != null) {
      throw failures.failed(kind, false, running, failure);
    } else if (kind.isWork && health.isLost()) {
      throw failures.revoked(kind, false);
    } else if (kind.isWork && health.wasCancelledFromOutside()) {
      throw failures.cancelled(kind, false);
    }
  }

  private boolean stands(
      CallWatchdog watch, CallKind kind, boolean returned, @Nullable SQLException failure) {
    boolean stands = watch.end(returned, failure);
    // Some drivers return normally when the socket is closed during a prepare or a close.
    boolean stopped =
        failure == null ? !kind.isWork && health.isLost() : dialect.isLockTimeout(failure);
    return stands && !(stopped && watch.deadline.isExpired());
  }

  /**
   * Takes note of a plain query that needs nothing done around it, and returns whether it is one.
   * It is then run as a light call.
   */
  @SuppressWarnings("ReferenceEquality")
  public boolean admitsPlainly(SqlEffects sql, boolean timed, Statement statement)
      throws SQLException {
    if (!sql.isPlainQuery()
        || intercepted
        || (timed && limitsLockWait)
        || !transaction.isSound()
        || health.expectsCancel()
        || !observer.passes(sql)) {
      return false;
    }
    if (sql != lastSql) {
      lastSql = sql;
    }
    mayCommit = false;
    before(false, statement);
    return true;
  }

  @SuppressWarnings("ReferenceEquality")
  public <R extends @Nullable Object> R run(
      CallKind kind, SqlEffects text, @Nullable Statement statement, SqlCall<R> body)
      throws SQLException {
    if (intercepted && observer.wantsCheckBefore(text)) {
      runGuarded(
          CallKind.FETCH,
          SqlEffects.READ,
          timer.deadline(),
          null,
          () -> observer.checkBefore(text));
    }
    if (text != lastSql && text.runsStatement()) {
      lastSql = text;
    }
    SqlEffects sql = observer.judge(kind == CallKind.WRITE ? SqlEffects.WRITE : text);
    if (kind.isWork && health.expectsCancel()) {
      runGuarded(
          CallKind.STATE,
          SqlEffects.READ,
          timer.deadline(),
          null,
          () -> {
            health.settleCancel();
            return true;
          });
    }
    try {
      if (transaction.mayHaveFailed() && kind.isWork) {
        checkTransaction(kind, sql);
      }
      return runGuarded(kind, sql, timer.deadline(), statement, body);
    } finally {
      if (transaction.unseenRollbacks.wantsMark() && transaction.isManual() && !health.isLost()) {
        markTransaction();
      }
    }
  }

  private void markTransaction() {
    Quietly.attempt(
        "mark a transaction",
        () ->
            runGuarded(
                CallKind.STATE,
                SqlEffects.READ,
                timer.deadline(),
                null,
                transaction.unseenRollbacks::mark));
  }

  /** After an error: asks what became of the transaction, and refuses to commit a part of it. */
  private void checkTransaction(CallKind kind, SqlEffects sql) throws SQLException {
    if (kind == CallKind.COMMIT || sql.commits() || sql.commitsImplicitly()) {
      SQLException cause = transaction.failure();
      boolean inParts = transaction.mayHaveCommittedPart();
      boolean mayRecover = sql.usesSavepoint() || sql.rollsBack();
      if ((!transaction.isDoomed() || transaction.isAborted())
          && runGuarded(
              CallKind.ROLLBACK,
              SqlEffects.READ,
              timer.deadline(),
              null,
              () -> transaction.rollBackIfBroken(mayRecover))) {
        throw inParts ? failures.partlyCommitted(cause) : failures.rolledBack(cause);
      }
    } else if (transaction.isInDoubt() && kind != CallKind.FETCH && !sql.onlyRollsBackAll()) {
      runGuarded(
          CallKind.STATE,
          SqlEffects.READ,
          timer.deadline(),
          null,
          () -> {
            transaction.settleDoubt();
            return true;
          });
    }
  }

  private <R extends @Nullable Object> R observed(
      CallKind kind, SqlEffects sql, @Nullable Statement statement, SqlCall<R> body)
      throws SQLException {
    observer.before(kind, sql);
    if (!kind.isWork) {
      return body.call();
    }
    try {
      R result = body.call();
      observer.succeeded(sql, result, statement);
      return result;
    } catch (SQLException e) {
      observer.failed(sql, e);
      throw e;
    }
  }

  private void before(boolean writes, @Nullable Statement statement) {
    transaction.working(writes);
    workCount++;
    if (remembersStatement) {
      running = statement;
    }
  }

  private <R extends @Nullable Object> R runGuarded(
      CallKind asked,
      SqlEffects sql,
      @Nullable Deadline deadline,
      @Nullable Statement statement,
      SqlCall<R> body)
      throws SQLException {
    CallKind kind = sql.onlyRollsBack() ? CallKind.ROLLBACK : asked;
    boolean writes = sql.mayWrite();
    boolean commits =
        kind == CallKind.COMMIT
            || sql.commits()
            || (sql.commitsImplicitly() && transaction.hasWritten());
    boolean durable = commits || sql.commitsImplicitly() || (writes && !transaction.isManual());
    boolean changesData = writes || transaction.hasWritten();

    // Only what commits needs the exact clock: the rest can still be undone.
    if (durable && kind.isWork && deadline != null && deadline.isExpired()) {
      throw refuse(kind);
    }
    long token = admit(kind, deadline, WatchdogTimer.traits(kind, commits, durable), statement);
    mayCommit = durable;
    if (kind.isWork) {
      before(writes, statement);
    }
    int lockWait =
        deadline != null && limitsLockWait && mayWaitForLock(kind, sql)
            ? limitLockWait(deadline)
            : UNCHANGED;
    long writesBefore = deadline != null && durable ? dialect.finishedWrites() : 0;
    // On a virtual thread, I/O with the flag set would close the socket.
    boolean interrupted = !kind.isWork && Thread.interrupted();
    R result = null;
    boolean returned = false;
    SQLException failure = null;
    boolean stands = true;
    try {
      if (commits) {
        transaction.setCommitting(true);
      }
      result =
          interceptor.equals(SessionInterceptor.NONE)
              ? observed(kind, sql, statement, body)
              : interceptor.call(health, kind, sql, () -> observed(kind, sql, statement, body));
      returned = true;
    } catch (SQLException e) {
      failure = e;
    } catch (RuntimeException | Error e) {
      health.driverFailed(e);
      if (e instanceof Error || !health.isSevered()) {
        throw e;
      }
      // As when a wrapper's failover stumbles over the socket that the pool has closed.
      failure = new SQLException("The driver failed after its connection was closed", "08006", e);
    } finally {
      CallWatchdog watch = timer.end(token);
      if (watch != null) {
        stands = stands(watch, kind, returned, failure);
      } else if (failure != null && deadline != null && dialect.isLockTimeout(failure)) {
        stands = !deadline.isExpired();
      }
      if (lockWait != UNCHANGED) {
        Quietly.attempt("restore the lock timeout", () -> dialect.setLockWait(lockWait));
      }
      if (commits) {
        transaction.setCommitting(false);
      }
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
    boolean mayBeStored = durable || mayCommitInside(sql);
    if (!stands) {
      throw failures.cutOff(kind, sql, mayBeStored, writesBefore, failure);
    }
    if (failure != null) {
      throw failures.failedGuarded(kind, sql, mayBeStored, running, failure);
    }
    if (kind.isWork && !commits && health.isLost()) {
      throw failures.revoked(kind, mayBeStored);
    }
    if (kind.isWork && health.wasCancelledFromOutside()) {
      throw failures.cancelled(kind, mayBeStored);
    }
    if (durable && changesData) {
      owner.committed();
    }
    after(kind, sql);
    observer.settled(sql);
    return returned(result);
  }

  @SuppressWarnings("NullAway") // It is what the call returned, and null only if R allows that.
  private static <R extends @Nullable Object> R returned(@Nullable R result) {
    return result;
  }

  /** PostgreSQL refuses a procedure's commit inside its caller's transaction. */
  private boolean mayCommitInside(SqlEffects sql) {
    return sql.callsProcedure()
        && sql.has(SqlHint.ROUTINE_COMMITS)
        && dialect.syntax() != SqlSyntax.POSTGRESQL;
  }

  /** Leaves out SQL that may itself set the time to wait. */
  private static boolean mayWaitForLock(CallKind kind, SqlEffects sql) {
    return kind.isWork
        && kind != CallKind.FETCH
        && !sql.has(SessionChange.SETTING)
        && !sql.has(SessionChange.PRAGMA)
        && !sql.has(SessionChange.OPAQUE);
  }

  /** Ends a wait that no cancel ends just after the deadline, and returns the limit it had. */
  private int limitLockWait(Deadline deadline) {
    try {
      int usual = dialect.lockWait();
      Duration left = deadline.remaining();
      if (left.compareTo(Duration.ofMillis(usual)) < 0) {
        dialect.setLockWait((int) left.toMillis() + 2);
        return usual;
      }
    } catch (SQLException e) {
      health.setSuspect(true);
    }
    return UNCHANGED;
  }

  /** Returns the timer's token for the call, or refuses it. */
  private long admit(
      CallKind kind, @Nullable Deadline deadline, int traits, @Nullable Statement statement)
      throws SQLException {
    if (kind.isWork && transaction.isDoomed()) {
      throw deadline != null && deadline.isExpired() ? refuse(kind) : failures.doomed();
    }
    long token =
        deadline == null ? WatchdogTimer.UNTIMED : timer.begin(deadline, traits, statement);
    if (token == WatchdogTimer.REFUSED) {
      throw refuse(kind);
    }
    return token;
  }

  private SQLException refuse(CallKind kind) {
    transaction.doom(false);
    return failures.refused(kind);
  }

  private void after(CallKind kind, SqlEffects sql) throws SQLException {
    if (health.isLost()) {
      return;
    }
    if (kind == CallKind.COMMIT) {
      transaction.ended();
    } else if (sql.movesTransaction()) {
      transaction.catchUp(sql);
      if (sql.mayWrite() && !sql.commitsImplicitly()) {
        transaction.writeSucceeded(); // The same text may have begun the transaction.
      }
    }
  }
}
