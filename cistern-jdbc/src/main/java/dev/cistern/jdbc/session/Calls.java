package dev.cistern.jdbc.session;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.cistern.Deadline;
import dev.cistern.jdbc.EvictionRule;
import dev.cistern.jdbc.dialect.Dialect;
import dev.cistern.jdbc.sql.Flavor;
import dev.cistern.jdbc.sql.Verdict;
import java.net.SocketTimeoutException;
import java.sql.SQLException;
import java.sql.SQLTimeoutException;
import java.sql.Statement;
import java.time.Duration;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Runs a borrower's calls into the driver: admits them, holds them to their deadline, keeps track
 * of the transaction, and judges their failures. The caller has entered the {@link Gate}.
 *
 * <p>A deadline never costs data. Work that it refuses or cuts dooms its transaction. Whatever
 * commits is never cancelled, because PostgreSQL then reports success for a write that its standby
 * lacks. A write that may have become durable is reported as unknown, never as failed.
 */
public final class Calls {
  private static final int MOST_CHAINED = 10;
  private static final int UNCHANGED = -1;

  private final Session session;
  private final Transaction transaction;
  private final Dialect dialect;
  private final boolean remembersStatement;
  private final boolean intercepted;

  /** The statement to cancel if the connection is taken away under a running call. */
  @Nullable Statement running;

  Calls(Session session) {
    this.session = session;
    this.transaction = session.transaction;
    this.dialect = session.dialect;
    this.intercepted = session.interceptor.sharesServerSession();
    // Elsewhere a cancel needs no statement, or abort is all that can be relied on.
    this.remembersStatement = dialect.flavor() != Flavor.GENERIC && !dialect.canCancel(null);
  }

  public <R extends @Nullable Object> R run(
      Phase phase, Verdict sql, @Nullable Statement statement, SqlCall<R> body)
      throws SQLException {
    if (session.isTimed() || transaction.doomed || intercepted || !isRoutine(phase, sql)) {
      return runCarefully(phase, sql, statement, body);
    }
    boolean writes = sql.mayWrite();
    before(writes, statement);
    R result;
    try {
      result = body.call();
    } catch (SQLException e) {
      throw failed(phase, writes && !transaction.manual, e);
    } catch (RuntimeException | Error e) {
      session.distrust(e);
      throw e;
    }
    if (session.isLost()) {
      throw takenAway(phase, writes && !transaction.manual);
    }
    if (writes && !transaction.manual) {
      session.owner.committed();
    }
    return result;
  }

  private static boolean isRoutine(Phase phase, Verdict sql) {
    return (phase == Phase.STATEMENT || phase == Phase.BATCH) && !movesTransaction(sql);
  }

  private static boolean movesTransaction(Verdict sql) {
    return !sql.isClean() || sql.controlsTransaction() || sql.commitsImplicitly();
  }

  private void before(boolean writes, @Nullable Statement statement) {
    transaction.working(writes);
    if (remembersStatement) {
      running = statement;
    }
  }

  private <R extends @Nullable Object> R runCarefully(
      Phase asked, Verdict sql, @Nullable Statement statement, SqlCall<R> body)
      throws SQLException {
    Phase phase = sql.onlyRollsBack() ? Phase.ROLLBACK : asked;
    boolean writes = phase == Phase.WRITE || sql.mayWrite();
    boolean commits =
        phase == Phase.COMMIT || sql.commits() || (sql.commitsImplicitly() && transaction.wrote);
    boolean durable = commits || sql.commitsImplicitly() || (writes && !transaction.manual);
    boolean changesData = writes || transaction.wrote;

    Watch watch = admit(phase, commits, statement);
    if (phase.isWork) {
      before(writes, statement);
    }
    int lockWait = watch != null && mayWaitForLock(phase, sql) ? limitLockWait(watch) : UNCHANGED;
    long writesBefore = watch != null && durable ? dialect.finishedWrites() : 0;
    // On a virtual thread, I/O with the flag set would close the socket.
    boolean interrupted = !phase.isWork && Thread.interrupted();
    R result = null;
    boolean returned = false;
    SQLException failure = null;
    boolean stands = true;
    try {
      if (commits) {
        transaction.committing = true;
      }
      result = session.interceptor.call(session, phase, sql, body);
      returned = true;
    } catch (SQLException e) {
      failure = e;
    } catch (RuntimeException | Error e) {
      session.distrust(e);
      throw e;
    } finally {
      if (watch != null) {
        stands = watch.end(returned, failure);
        session.alarm.stop(watch);
        // Some drivers make nothing of a socket that is closed under a prepare or a close.
        boolean stopped =
            failure == null ? !phase.isWork && session.isLost() : dialect.isLockTimeout(failure);
        stands &= !(stopped && watch.deadline.isExpired());
      }
      if (lockWait != UNCHANGED) {
        Background.attempt("restore the lock timeout", () -> dialect.setLockWait(lockWait));
      }
      if (commits) {
        transaction.committing = false;
      }
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
    if (!stands) {
      throw cutOff(phase, sql, durable, writesBefore, failure);
    }
    if (failure != null) {
      throw failedCarefully(phase, sql, durable, failure);
    }
    if (phase.isWork && !commits && session.isLost()) {
      throw takenAway(phase, durable);
    }
    if (durable && changesData) {
      session.owner.committed();
    }
    after(phase, sql);
    return returned(result);
  }

  @SuppressWarnings("NullAway") // It is what the call returned, and null only if R allows that.
  private static <R extends @Nullable Object> R returned(@Nullable R result) {
    return result;
  }

  /** Leaves out SQL that may itself set the time to wait. */
  private static boolean mayWaitForLock(Phase phase, Verdict sql) {
    return phase.isWork && phase != Phase.FETCH && sql.isClean();
  }

  /** Ends a wait that no cancel ends just after the deadline, and returns the limit it had. */
  private int limitLockWait(Watch watch) {
    try {
      int usual = dialect.lockWait();
      Duration left = watch.deadline.remaining();
      if (left.compareTo(Duration.ofMillis(usual)) < 0) {
        dialect.setLockWait((int) left.toMillis() + 2);
        return usual;
      }
    } catch (SQLException e) {
      session.suspect();
    }
    return UNCHANGED;
  }

  /** Explains a call that returned after the pool had cancelled it, to close the connection. */
  private SQLException takenAway(Phase phase, boolean durable) {
    return durable ? unknown(phase, Errors.closed()) : Errors.closed();
  }

  /** Starts the call's watch, if it has a deadline, or refuses it. */
  private @Nullable Watch admit(Phase phase, boolean commits, @Nullable Statement statement)
      throws SQLException {
    Deadline deadline = session.deadline();
    if (phase.isWork && deadline != null && deadline.isExpired()) {
      transaction.doom();
      throw Errors.refused(session, phase);
    }
    if (phase.isWork && transaction.doomed) {
      throw Errors.doomed(session);
    }
    return deadline == null ? null : session.watch(deadline, phase, commits, statement);
  }

  private void after(Phase phase, Verdict sql) throws SQLException {
    if (session.isLost()) {
      return;
    }
    if (phase == Phase.COMMIT) {
      transaction.ended();
    } else if (movesTransaction(sql)) {
      transaction.catchUp(sql);
    }
  }

  private SQLException cutOff(
      Phase phase, Verdict sql, boolean durable, long writesBefore, @Nullable SQLException failure)
      throws SQLException {
    if (!session.isLost() && movesTransaction(sql)) {
      transaction.catchUp(sql);
    }
    transaction.doom();
    afterCancel(phase);
    SQLException timeout = Errors.cutOff(session, phase, failure);
    // The server's word covers the statement that it stopped, and not those before it.
    boolean undone =
        failure != null
            && (dialect.isLockTimeout(failure)
                || (dialect.isCancellation(failure) && phase != Phase.COMMIT))
            && !mayCommitInParts(phase, sql);
    boolean known = !durable || (undone && dialect.finishedWrites() == writesBefore);
    return known ? timeout : unknown(phase, timeout);
  }

  /** Refuses later writes if they would wait for a commit that never comes. */
  private void afterCancel(Phase phase) {
    if (phase.isWork
        && phase != Phase.FETCH
        && !transaction.manual
        && dialect.cancelLeftTransaction()) {
      transaction.doomed = true;
      transaction.pending = true;
    }
  }

  private static boolean mayCommitInParts(Phase phase, Verdict sql) {
    return phase == Phase.BATCH || sql.commits() || sql.mayCommitInParts();
  }

  private SQLException failedCarefully(
      Phase phase, Verdict sql, boolean durable, SQLException error) throws SQLException {
    if (movesTransaction(sql) && !isFatal(error)) {
      if (sql.commits() || sql.commitsImplicitly()) {
        session.owner.committed();
      }
      transaction.catchUp(sql);
    }
    return failed(phase, durable, error);
  }

  private SQLException failed(Phase phase, boolean durable, SQLException error) {
    boolean fatal = judge(error);
    if (fatal && !transaction.committing && phase != Phase.COMMIT && wasAbandoned(error)) {
      Statement statement = running;
      Background.run(() -> session.cancel(statement));
    }
    if (durable && fatal) {
      return unknown(phase, error);
    }
    if (dialect.isCancellation(error)) {
      afterCancel(phase);
    }
    if (durable && phase == Phase.BATCH) {
      session.owner.committed();
    }
    if (!session.isLost() && dialect.isRefusedWrite(error)) {
      session.residue.refusedWrite();
    }
    return session.interceptor.explain(error);
  }

  /** Returns whether the driver gave up on a server that is still working on the statement. */
  private static boolean wasAbandoned(SQLException error) {
    return Thread.currentThread().isInterrupted()
        || error.getCause() instanceof SocketTimeoutException;
  }

  private SQLException unknown(Phase phase, SQLException cause) {
    session.owner.committed();
    return Errors.outcomeUnknown(session, phase, cause);
  }

  /** Explains a deadline that ended the reading of a write's result, such as its generated keys. */
  public SQLException cutOffAfterWrite(SQLTimeoutException timeout) {
    return transaction.manual ? timeout : Errors.outcomeUnknown(session, Phase.FETCH, timeout);
  }

  /** Decides what an error means for the connection, and returns whether it has died. */
  @CanIgnoreReturnValue
  public boolean judge(SQLException error) {
    boolean fatal = isFatal(error);
    EvictionRule.Decision decision = overrule(error);
    if (decision == EvictionRule.Decision.EVICT
        || (fatal && decision == EvictionRule.Decision.DEFAULT)) {
      boolean news = !session.isLost();
      session.lose();
      if (fatal && news && !Thread.currentThread().isInterrupted()) {
        session.owner.connectionLost(session, error);
      }
    } else if (fatal || !dialect.isHarmless(error)) {
      session.suspect();
    }
    if (dialect.endsTransaction(error)) {
      transaction.abort();
    } else if (dialect.fellOutOfTransaction(error)) {
      transaction.abort();
      transaction.doom();
    }
    if (dialect.isCancellation(error)) {
      session.residue.cancelSpent();
    }
    return fatal;
  }

  private boolean isFatal(SQLException error) {
    try {
      return chain(error).anyMatch(dialect::isFatal)
          || session.isLost()
          || session.connection.isClosed();
    } catch (SQLException e) {
      return true;
    }
  }

  private EvictionRule.Decision overrule(SQLException error) {
    EvictionRule rule = session.owner.settings().evictionRule();
    try {
      if (rule != null) {
        return chain(error)
            .map(rule::decide)
            .filter(decision -> decision != EvictionRule.Decision.DEFAULT)
            .findFirst()
            .orElse(EvictionRule.Decision.DEFAULT);
      }
    } catch (RuntimeException e) {
      error.addSuppressed(e);
    }
    return EvictionRule.Decision.DEFAULT;
  }

  private static Stream<SQLException> chain(SQLException error) {
    return Stream.iterate(error, Objects::nonNull, SQLException::getNextException)
        .limit(MOST_CHAINED);
  }
}
