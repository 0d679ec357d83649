package dev.cistern.jdbc.internal.handle;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.cistern.Action;
import dev.cistern.Deadline;
import dev.cistern.Lease;
import dev.cistern.internal.access.Deadlines;
import dev.cistern.internal.access.PoolAccess;
import dev.cistern.jdbc.internal.session.CallKind;
import dev.cistern.jdbc.internal.session.LoanCleanUp;
import dev.cistern.jdbc.internal.session.Session;
import dev.cistern.jdbc.internal.session.SqlCall;
import dev.cistern.jdbc.internal.session.SqlErrors;
import dev.cistern.jdbc.internal.sql.SqlEffects;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTimeoutException;
import java.sql.Statement;
import org.jspecify.annotations.Nullable;

/**
 * One borrower's use of one session: the connection handle, apart from its JDBC methods.
 *
 * <p>Every handle reached from the connection refers to its binding, and asks it before it touches
 * the driver. That cuts them all off at once when the loan ends, and keeps the lease reachable for
 * as long as any of them is.
 */
abstract class SessionBinding {
  private static final int SWEEP_AFTER = 64;

  final Session session;
  private final Lease<Session> lease;
  private final long generation;

  // A stack, in which each points to an older one. Threads that share a connection can therefore
  // lose an entry, which leaves a statement open in the driver, but never make a cycle.
  private @Nullable CloseableHandle newest;
  private int sinceSweep;
  private boolean used;

  /** Whether the loan ended because the connection died, and the borrower has yet to close it. */
  private boolean lost;

  /**
   * A deadline closed the connection during a call that must not throw. The next call throws it.
   */
  boolean timeoutPending;

  /** What the borrower holds in place of this, with {@code earlyRelease}. */
  @Nullable ReleasingConnection outer;

  SessionBinding(Lease<Session> lease, Session session) {
    this.lease = lease;
    this.session = session;
    this.generation = session.gate.generation();
  }

  final boolean isOpen() {
    return session.gate.generation() == generation;
  }

  final boolean isLost() {
    return lost;
  }

  /** Returns the connection as the borrower knows it. */
  final Connection connection() {
    return outer == null ? (Connection) this : outer.proxy;
  }

  final Lease<Session> lease() {
    return lease;
  }

  final boolean hasOpenChildren() {
    return newest != null;
  }

  /** Records the transaction mode in place of a setter, and returns whether that was possible. */
  final boolean defer(boolean autoCommit, boolean readOnly, int isolation) throws SQLException {
    // An open statement can reach the driver without any call that would send the difference.
    if (!session.mode.isKnown() || newest != null || !session.gate.enter(generation)) {
      return false;
    }
    used = true;
    try {
      boolean defers = session.mode.defers();
      if (defers) {
        session.mode.want(autoCommit, readOnly, isolation);
      }
      return defers;
    } finally {
      session.gate.leave();
    }
  }

  /** Sends what {@link #defer} has recorded. */
  final void syncMode() throws SQLException {
    if (session.mode.differs()) {
      run(CallKind.STATE, () -> {});
    }
  }

  final void checkOpen() throws SQLException {
    if (!isOpen()) {
      throw ended();
    }
  }

  private SQLException ended() {
    if (!lost) {
      return SqlErrors.closed();
    }
    return timeoutPending ? session.failures.cutOffEarlier() : SqlErrors.lost();
  }

  final SqlEffects classify(@Nullable String sql) throws SQLException {
    checkOpen();
    return session.classify(sql);
  }

  /** Makes a call that may reach the server. */
  @CanIgnoreReturnValue
  final <R extends @Nullable Object> R call(CallKind kind, SqlCall<R> body) throws SQLException {
    return call(kind, SqlEffects.READ, null, body);
  }

  final <R extends @Nullable Object> R call(
      CallKind kind, SqlEffects sql, @Nullable Statement statement, SqlCall<R> body)
      throws SQLException {
    if (!session.gate.enter(generation)) {
      throw ended();
    }
    used = true;
    try {
      return session.executor.run(kind, sql, statement, body);
    } finally {
      session.gate.leave();
      dropIfLost();
    }
  }

  /** Runs a statement. A plain query takes a path that is short enough to be compiled inline. */
  final <R extends @Nullable Object> R execute(SqlEffects sql, Statement statement, SqlCall<R> body)
      throws SQLException {
    if (!session.gate.enter(generation)) {
      throw ended();
    }
    used = true;
    try {
      Deadline deadline = session.timer.deadline();
      return session.executor.admitsPlainly(sql, deadline != null, statement)
          ? watched(deadline, CallKind.STATEMENT, statement, body)
          : session.executor.run(CallKind.STATEMENT, sql, statement, body);
    } finally {
      session.gate.leave();
      dropIfLost();
    }
  }

  private <R extends @Nullable Object> R watched(
      @Nullable Deadline deadline, CallKind kind, @Nullable Statement statement, SqlCall<R> body)
      throws SQLException {
    long token = session.executor.beginLight(kind, deadline, statement);
    R result;
    try {
      result = body.call();
    } catch (Throwable e) {
      session.executor.endLight(token, kind, e);
      throw e;
    }
    session.executor.endLight(token, kind, null);
    return result;
  }

  /** Like {@link #call}, for what has no result. */
  final void run(CallKind kind, Action<SQLException> action) throws SQLException {
    call(
        kind,
        () -> {
          action.run();
          return true;
        });
  }

  /** Makes a call that seldom reaches the server and cannot change the session. */
  @CanIgnoreReturnValue
  final <R extends @Nullable Object> R callLight(SqlCall<R> body) throws SQLException {
    return callUnder(Deadlines.current(), CallKind.STATE, null, body);
  }

  /** Makes a call that cannot change the session, under a deadline if there is one. */
  final <R extends @Nullable Object> R callUnder(
      @Nullable Deadline deadline, CallKind kind, @Nullable Statement statement, SqlCall<R> body)
      throws SQLException {
    if (deadline == null) {
      return callDirect(body);
    }
    if (!session.gate.mark(generation)) {
      throw ended();
    }
    used = true;
    try {
      return watched(deadline, kind, statement, body);
    } finally {
      session.gate.unmark();
      dropIfLost();
    }
  }

  /** Like {@link #callLight}, for what is rare enough to have a statementTimeout of its own. */
  @CanIgnoreReturnValue
  final <R extends @Nullable Object> R callIfTimed(SqlCall<R> body) throws SQLException {
    return callUnder(session.timer.deadline(), CallKind.STATE, null, body);
  }

  final <R extends @Nullable Object> R callDirect(SqlCall<R> body) throws SQLException {
    if (!session.gate.mark(generation)) {
      throw ended();
    }
    used = true;
    try {
      return body.call();
    } catch (SQLException e) {
      throw failed(e);
    } finally {
      session.gate.unmark();
    }
  }

  /** Frees something of the driver's, unless the end of the loan has seen to that. */
  final void release(Action<SQLException> action) throws SQLException {
    try {
      if (isOpen()) {
        callIfTimed(
            () -> {
              action.run();
              return true;
            });
      }
    } catch (SQLException e) {
      // Draining a cancelled result ends in the server's cancellation error.
      if (isOpen() && !session.dialect.isCancellation(e)) {
        throw e;
      }
      timeoutPending |= lost && e instanceof SQLTimeoutException;
    }
  }

  /** Judges the failure of a call that did not go through {@link #call}, and returns it. */
  final SQLException failed(SQLException error) {
    if (isOpen()) {
      session.failures.judge(error);
      dropIfLost();
    }
    return error;
  }

  /** Frees a dead connection's place at once, whenever its borrower gets round to closing it. */
  private void dropIfLost() {
    if (session.health.isLost() && session.gate.end(generation)) {
      lost = true;
      discardLease();
    }
  }

  private void discardLease() {
    session.loans.closeIfRevived(this::closeChildren);
    lease.discard();
  }

  /** Lets the borrower reach one of the driver's own objects, through a facade or not. */
  final <T extends @Nullable Object> T exposeDriverObject(SqlCall<T> reach) throws SQLException {
    return call(
        CallKind.STATE,
        () -> {
          T reached = reach.call();
          if (session.dialect.canRestoreDriver() && !session.cleaner.isUnwrapped()) {
            session.dialect.beforeUnwrap();
          }
          UnguardedCalls.expect(session);
          return reached;
        });
  }

  /** Gives the borrower an object that cannot be cut off when the loan ends. */
  final void letEscape(Class<?> type, @Nullable Object own) throws SQLException {
    if (!session.gate.enter(generation)) {
      throw ended();
    }
    try {
      UnguardedCalls.expect(session);
      String hint = type.getSimpleName().equals("PgConnection") ? " in place of PGConnection" : "";
      session.driverAccess.spend("takes the driver's own " + type.getName() + hint);
    } finally {
      session.gate.leave();
    }
    if ((own instanceof Connection || own instanceof Statement)
        && session.transaction.expectUnseenErrors()) {
      run(CallKind.STATE, () -> {});
    }
  }

  final void markLongHold() {
    if (isOpen()) {
      lease.expectLongHold();
    }
  }

  /**
   * Ends the loan. A call that is still running costs the connection, so it harms nobody else.
   *
   * @return what kept the connection from being cleaned up, so that it was discarded
   */
  @CanIgnoreReturnValue
  final @Nullable Exception end(boolean keep) {
    lost = false;
    if (!session.gate.end(generation)) {
      return null;
    }
    LoanCleanUp.Outcome outcome = LoanCleanUp.Outcome.UNFIT;
    try {
      if (keep && !session.gate.isBusy()) {
        outcome = session.loans.cleanUp(used, newest == null ? null : this::closeChildren);
      }
      return null;
    } catch (SQLException | RuntimeException e) {
      session.loans.failed(e);
      return e;
    } finally {
      if (outcome == LoanCleanUp.Outcome.READY) {
        lease.close();
      } else if (outcome == LoanCleanUp.Outcome.UNFINISHED) {
        PoolAccess.recycle(lease, session.loans::finishCleanUp);
      } else {
        discardLease();
      }
    }
  }

  /** Has a statement or result set closed when the loan ends. */
  final <C extends CloseableHandle> C track(C child) {
    if (++sinceSweep > SWEEP_AFTER) {
      sweep();
    }
    child.linkTo(newest);
    newest = child;
    return child;
  }

  final void forget(CloseableHandle child) {
    child.markClosed();
    CloseableHandle top = newest;
    while (top != null && top.wasClosed()) {
      top = top.older();
    }
    newest = top;
  }

  /** Runs when a statement or result has been closed, in the driver too. */
  final void childClosed() {
    if (outer != null) {
      outer.releaseIfIdle();
    }
  }

  /** Unlinks those that were closed out of order, at a cost that later pushes pay off. */
  private void sweep() {
    sinceSweep = 0;
    for (CloseableHandle child = newest; child != null; child = child.older()) {
      CloseableHandle older = child.older();
      while (older != null && older.isGone()) {
        older = older.older();
      }
      child.linkTo(older);
      sinceSweep--;
    }
  }

  private void closeChildren() throws SQLException {
    for (CloseableHandle child = newest; child != null; child = child.older()) {
      if (!child.wasClosed()) {
        child.closeInDriver();
      }
    }
    newest = null;
  }
}
