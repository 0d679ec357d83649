package dev.cistern.jdbc.internal.session;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.cistern.Deadline;
import dev.cistern.internal.util.Stat;
import dev.cistern.jdbc.CommitOutcomeUnknownException;
import dev.cistern.jdbc.EvictionRule;
import dev.cistern.jdbc.internal.dialect.Dialect;
import dev.cistern.jdbc.internal.sql.SqlEffects;
import dev.cistern.jdbc.internal.sql.SqlHint;
import dev.cistern.jdbc.internal.sql.SqlSyntax;
import java.net.SocketTimeoutException;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLNonTransientException;
import java.sql.SQLRecoverableException;
import java.sql.SQLTimeoutException;
import java.sql.SQLTransactionRollbackException;
import java.sql.Statement;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Decides what a failed or interrupted call means for the connection, the transaction and the
 * borrower.
 */
public final class FailureClassifier {
  private static final int MAX_CHAINED = 10;
  private static final String MUST_ROLL_BACK = " The transaction can only be rolled back.";

  private final Connection connection;
  private final Dialect dialect;
  private final SessionOwner owner;
  private final SessionHealth health;
  private final TransactionState transaction;
  private final SessionCleaner cleaner;
  private final SessionInterceptor interceptor;

  FailureClassifier(
      Dialect dialect,
      SessionOwner owner,
      SessionHealth health,
      TransactionState transaction,
      SessionCleaner cleaner,
      SessionInterceptor interceptor) {
    this.connection = dialect.connection();
    this.dialect = dialect;
    this.owner = owner;
    this.health = health;
    this.transaction = transaction;
    this.cleaner = cleaner;
    this.interceptor = interceptor;
  }

  /** Tells of a deadline that closed the connection during a call that must not throw. */
  public SQLException cutOffEarlier() {
    return timeout(CallKind.STATE, null);
  }

  /** Explains a call that returned after the pool had cancelled it, to close the connection. */
  SQLException revoked(CallKind kind, boolean durable) {
    return durable ? unknown(kind, SqlErrors.closed()) : SqlErrors.closed();
  }

  /** Explains a call that returned although it was cancelled, and so may be cut short. */
  SQLException cancelled(CallKind kind, boolean durable) {
    transaction.doom(false);
    SQLException cancel =
        new SQLException(
            owner.subject()
                + ": the call was cancelled from outside while "
                + kind.activity
                + "."
                + (transaction.isDoomed() ? MUST_ROLL_BACK : ""),
            "57014");
    return durable ? unknown(kind, cancel) : cancel;
  }

  SQLException cutOff(
      CallKind kind,
      SqlEffects sql,
      boolean durable,
      long writesBefore,
      @Nullable SQLException failure)
      throws SQLException {
    if (!health.isLost() && sql.movesTransaction()) {
      transaction.catchUp(sql);
    }
    owner.count(Stat.CALLS_CUT);
    transaction.doom(false);
    afterCancel(kind);
    SQLException timeout = timeout(kind, failure);
    // The server's error covers the statement that it stopped, and not those before it.
    boolean undone =
        failure != null
            && (dialect.isLockTimeout(failure)
                || (dialect.isCancellation(failure) && kind != CallKind.COMMIT))
            && !mayCommitInParts(kind, sql)
            // SQLite's count of finished writes leaves out DDL.
            && !(dialect.syntax() == SqlSyntax.SQLITE
                && sql.has(SqlHint.DEFINES)
                && dialect.isCancellation(failure));
    boolean known = !durable || (undone && dialect.finishedWrites() == writesBefore);
    return known ? timeout : unknown(kind, timeout);
  }

  /** Refuses later writes if they would wait for a commit that never comes. */
  private void afterCancel(CallKind kind) {
    if (kind.isWork
        && kind != CallKind.FETCH
        && !transaction.isManual()
        && dialect.cancelLeftTransaction()) {
      transaction.doom(true);
    }
  }

  private static boolean mayCommitInParts(CallKind kind, SqlEffects sql) {
    return kind == CallKind.BATCH || sql.commits() || sql.mayCommitInParts();
  }

  SQLException failedGuarded(
      CallKind kind,
      SqlEffects sql,
      boolean durable,
      @Nullable Statement running,
      SQLException error)
      throws SQLException {
    if (sql.movesTransaction() && !isFatal(error)) {
      if (sql.commits() || sql.commitsImplicitly()) {
        owner.committed();
      }
      catchUpAfterFailure(sql);
    }
    SQLException explained = failed(kind, durable, running, error);
    if (kind == CallKind.COMMIT || sql.onlyCommits()) {
      transaction.commitFailed();
    }
    return explained;
  }

  /**
   * What the driver knows of the transaction is from before the error, so its writes still count.
   */
  private void catchUpAfterFailure(SqlEffects sql) throws SQLException {
    if (sql.controlsTransaction() || sql.commitsImplicitly() || !transaction.isManual()) {
      transaction.catchUp(sql);
    }
    if (sql.commitsImplicitly() && dialect.syntax() == SqlSyntax.MYSQL) {
      transaction.commitFailed(); // The server commits before it looks at the statement.
    }
  }

  SQLException failed(
      CallKind kind, boolean durable, @Nullable Statement running, SQLException error) {
    boolean fatal = judge(error);
    if (fatal && wasAbandoned(error)) {
      health.leftWorking(durable);
      if (!transaction.isCommitting() && kind != CallKind.COMMIT) {
        owner.scheduler().execute(() -> health.cancel(running));
      }
    }
    if (durable && fatal) {
      return unknown(kind, error);
    }
    if (dialect.isCancellation(error)) {
      afterCancel(kind);
    }
    if (durable && kind == CallKind.BATCH) {
      owner.committed();
    }
    if (!health.isLost() && dialect.isRefusedWrite(error)) {
      cleaner.refusedWrite();
    }
    if (health.hasGoneSilent()) {
      return new SQLRecoverableException(
          owner.subject()
              + ": the link to the database had gone silent, so the connection was closed, which rolls back what is not committed.",
          "08006",
          error);
    }
    return interceptor.explain(error);
  }

  /** Returns whether the driver gave up on a server that is still working on the statement. */
  private static boolean wasAbandoned(SQLException error) {
    return Thread.currentThread().isInterrupted()
        || error.getCause() instanceof SocketTimeoutException;
  }

  private SQLException unknown(CallKind kind, SQLException cause) {
    owner.committed();
    return outcomeUnknown(kind, cause);
  }

  /** Explains a deadline that ended the reading of a write's result, such as its generated keys. */
  public SQLException cutOffAfterWrite(SQLTimeoutException timeout) {
    return transaction.isManual() ? timeout : outcomeUnknown(CallKind.FETCH, timeout);
  }

  /** Decides what an error means for the connection, and returns whether it has died. */
  @CanIgnoreReturnValue
  public boolean judge(SQLException error) {
    boolean fatal = isFatal(error);
    EvictionRule.Decision decision = overrule(error);
    if (decision == EvictionRule.Decision.EVICT
        || (fatal && decision == EvictionRule.Decision.DEFAULT)) {
      boolean news = !health.isLost();
      health.lose();
      if (fatal && news && !Thread.currentThread().isInterrupted()) {
        owner.connectionLost(health, error);
      }
    } else if (fatal || !dialect.isHarmless(error)) {
      health.setSuspect(true);
    }
    transaction.failed(error);
    if (dialect.endsTransaction(error) || (fatal && !health.isLost())) {
      transaction.abort();
    } else if (dialect.fellOutOfTransaction(error)) {
      transaction.abort();
      transaction.doom(false);
    }
    if (dialect.isCancellation(error)) {
      health.cancelArrived();
    }
    return fatal;
  }

  private boolean isFatal(SQLException error) {
    try {
      return chain(error).anyMatch(dialect::isFatal) || health.isLost() || connection.isClosed();
    } catch (SQLException e) {
      return true;
    }
  }

  private EvictionRule.Decision overrule(SQLException error) {
    EvictionRule rule = owner.settings().evictionRule();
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
        .limit(MAX_CHAINED);
  }

  SQLException refused(CallKind kind) {
    return SqlErrors.timedOut(
        expiry("before " + kind.activity)
            + ", so nothing was sent."
            + (transaction.isDoomed() ? MUST_ROLL_BACK : ""),
        null);
  }

  private SQLException timeout(CallKind kind, @Nullable Throwable cause) {
    String outcome =
        health.isLost()
            ? " The connection was closed, which rolls back what is not committed."
            : " The call was cancelled." + (transaction.isDoomed() ? MUST_ROLL_BACK : "");
    return SqlErrors.timedOut(expiry("while " + kind.activity) + "." + outcome, cause);
  }

  SQLException rolledBack(@Nullable SQLException cause) {
    return new SQLTransactionRollbackException(
        owner.subject()
            + ": the transaction was rolled back and nothing of it is stored, because the database gave it up after an error and the work went on. Let such an error end the transaction, or roll back to a savepoint.",
        "40000",
        cause);
  }

  SQLException partlyCommitted(@Nullable SQLException cause) {
    owner.committed();
    owner.count(Stat.UNKNOWN_COMMITS);
    return new CommitOutcomeUnknownException(
        owner.subject()
            + ": a procedure that may commit has ended the transaction, and an error followed. What came after it was rolled back. Check whether the earlier changes were applied before you repeat them.",
        Objects.requireNonNullElseGet(cause, SQLException::new));
  }

  SQLException doomed() {
    String reason =
        transaction.isAborted()
            ? ": the database gave this transaction up after an error."
            : ": a deadline or a cancel stopped part of this transaction.";
    return new SQLNonTransientException(owner.subject() + reason + MUST_ROLL_BACK, "25000");
  }

  private SQLException outcomeUnknown(CallKind kind, Throwable cause) {
    owner.count(Stat.UNKNOWN_COMMITS);
    return new CommitOutcomeUnknownException(
        "%s: %s while %s, so the outcome is unknown. Check whether the change was applied before you repeat it."
            .formatted(
                owner.subject(),
                cause instanceof SQLTimeoutException
                    ? "the deadline expired"
                    : health.isLost() || !health.wasCancelledFromOutside()
                        ? "the connection was lost"
                        : "the call was cancelled",
                kind.activity),
        cause);
  }

  private String expiry(String when) {
    long timeout = owner.settings().statementTimeoutMillis();
    String limit =
        Deadline.current().isPresent() || timeout == 0
            ? "the deadline"
            : "the statementTimeout of " + timeout + " ms";
    return owner.subject() + ": " + limit + " expired " + when;
  }
}
