package dev.cistern.jdbc.internal.session;

import dev.cistern.Deadline;
import dev.cistern.jdbc.internal.dialect.Dialect;
import dev.cistern.jdbc.internal.sql.SessionChange;
import dev.cistern.jdbc.internal.sql.SqlEffects;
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
  private @Nullable Statement running;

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
    // Elsewhere a cancel needs no statement, or abort is all that can be relied on.
    this.remembersStatement = dialect.knowsDriver() && !dialect.canCancel(null);
  }

  /** Returns the statement to cancel if the connection is revoked during a call. */
  @Nullable Statement running() {
    return running;
  }

  public <R extends @Nullable Object> R run(
      CallKind kind, SqlEffects text, @Nullable Statement statement, SqlCall<R> body)
      throws SQLException {
    if (intercepted && observer.wantsCheckBefore(text)) {
      runGuarded(CallKind.FETCH, SqlEffects.READ, null, () -> observer.checkBefore(text));
    }
    SqlEffects sql = observer.judge(kind == CallKind.WRITE ? SqlEffects.WRITE : text);
    if (transaction.mayHaveFailed() && kind.isWork) {
      checkTransaction(kind, sql);
    }
    if (timer.isTimed() || transaction.isDoomed() || intercepted || !isRoutine(kind, sql)) {
      return runGuarded(kind, sql, statement, body);
    }
    boolean writes = sql.mayWrite();
    before(writes, statement);
    R result;
    try {
      observer.before(sql);
      result = body.call();
      observer.succeeded(sql, result, statement);
    } catch (SQLException e) {
      throw failures.failed(kind, writes && !transaction.isManual(), running, e);
    } catch (RuntimeException | Error e) {
      health.driverFailed(e);
      throw e;
    }
    if (health.isLost()) {
      throw failures.revoked(kind, writes && !transaction.isManual());
    }
    if (writes && !transaction.isManual()) {
      owner.committed();
    }
    return result;
  }

  /** After an error: asks what became of the transaction, and refuses to commit a part of it. */
  private void checkTransaction(CallKind kind, SqlEffects sql) throws SQLException {
    if (kind == CallKind.COMMIT || sql.commits() || sql.commitsImplicitly()) {
      SQLException cause = transaction.failure();
      boolean mayRecover = sql.usesSavepoint() || sql.rollsBack();
      if ((!transaction.isDoomed() || transaction.isAborted())
          && runGuarded(
              CallKind.ROLLBACK,
              SqlEffects.READ,
              null,
              () -> transaction.rollBackIfBroken(mayRecover))) {
        throw failures.rolledBack(cause);
      }
    } else if (transaction.isInDoubt() && kind != CallKind.FETCH && !sql.onlyRollsBackAll()) {
      runGuarded(
          CallKind.STATE,
          SqlEffects.READ,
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
    if (!kind.isWork) {
      return body.call();
    }
    observer.before(sql);
    try {
      R result = body.call();
      observer.succeeded(sql, result, statement);
      return result;
    } catch (SQLException e) {
      observer.failed(sql);
      throw e;
    }
  }

  private static boolean isRoutine(CallKind kind, SqlEffects sql) {
    return (kind == CallKind.STATEMENT || kind == CallKind.BATCH) && !sql.movesTransaction();
  }

  private void before(boolean writes, @Nullable Statement statement) {
    transaction.working(writes);
    if (remembersStatement) {
      running = statement;
    }
  }

  private <R extends @Nullable Object> R runGuarded(
      CallKind asked, SqlEffects sql, @Nullable Statement statement, SqlCall<R> body)
      throws SQLException {
    CallKind kind = sql.onlyRollsBack() ? CallKind.ROLLBACK : asked;
    boolean writes = sql.mayWrite();
    boolean commits =
        kind == CallKind.COMMIT
            || sql.commits()
            || (sql.commitsImplicitly() && transaction.hasWritten());
    boolean durable = commits || sql.commitsImplicitly() || (writes && !transaction.isManual());
    boolean changesData = writes || transaction.hasWritten();

    CallWatchdog watch = admit(kind, commits, statement);
    if (kind.isWork) {
      before(writes, statement);
    }
    int lockWait = watch != null && mayWaitForLock(kind, sql) ? limitLockWait(watch) : UNCHANGED;
    long writesBefore = watch != null && durable ? dialect.finishedWrites() : 0;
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
      result = interceptor.call(health, kind, sql, () -> observed(kind, sql, statement, body));
      returned = true;
    } catch (SQLException e) {
      failure = e;
    } catch (RuntimeException | Error e) {
      health.driverFailed(e);
      throw e;
    } finally {
      if (watch != null) {
        stands = watch.end(returned, failure);
        timer.stop(watch);
        // Some drivers return normally when the socket is closed during a prepare or a close.
        boolean stopped =
            failure == null ? !kind.isWork && health.isLost() : dialect.isLockTimeout(failure);
        stands &= !(stopped && watch.deadline.isExpired());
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
    if (!stands) {
      throw failures.cutOff(kind, sql, durable, writesBefore, failure);
    }
    if (failure != null) {
      throw failures.failedGuarded(kind, sql, durable, running, failure);
    }
    if (kind.isWork && !commits && health.isLost()) {
      throw failures.revoked(kind, durable);
    }
    if (durable && changesData) {
      owner.committed();
    }
    after(kind, sql);
    return returned(result);
  }

  @SuppressWarnings("NullAway") // It is what the call returned, and null only if R allows that.
  private static <R extends @Nullable Object> R returned(@Nullable R result) {
    return result;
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
  private int limitLockWait(CallWatchdog watch) {
    try {
      int usual = dialect.lockWait();
      Duration left = watch.deadline.remaining();
      if (left.compareTo(Duration.ofMillis(usual)) < 0) {
        dialect.setLockWait((int) left.toMillis() + 2);
        return usual;
      }
    } catch (SQLException e) {
      health.setSuspect(true);
    }
    return UNCHANGED;
  }

  /** Starts the call's watch, if it has a deadline, or refuses it. */
  private @Nullable CallWatchdog admit(
      CallKind kind, boolean commits, @Nullable Statement statement) throws SQLException {
    Deadline deadline = timer.deadline();
    if (kind.isWork && deadline != null && deadline.isExpired()) {
      transaction.doom(false);
      throw failures.refused(kind);
    }
    if (kind.isWork && transaction.isDoomed()) {
      throw failures.doomed();
    }
    return deadline == null ? null : timer.start(deadline, kind, commits, statement);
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
