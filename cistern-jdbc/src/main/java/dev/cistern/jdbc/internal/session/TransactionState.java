package dev.cistern.jdbc.internal.session;

import dev.cistern.jdbc.internal.dialect.Dialect;
import dev.cistern.jdbc.internal.sql.SqlEffects;
import dev.cistern.jdbc.internal.sql.SqlHint;
import dev.cistern.jdbc.internal.sql.SqlSyntax;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Savepoint;
import org.jspecify.annotations.Nullable;

/**
 * What is known of a session's transaction without asking the server. It errs towards "open", since
 * a needless rollback is harmless.
 */
public final class TransactionState {
  private final Dialect dialect;
  private final Connection connection;
  final UnseenRollbacks unseenRollbacks;

  /** Whether statements wait for a commit: auto-commit is off, or SQL has begun a transaction. */
  private boolean manual;

  private boolean pending;
  private boolean wrote;

  /** Whether a deadline has refused or cut a part of it, so that the rest must not be committed. */
  private boolean doomed;

  /** Whether a commit is in flight, which nothing may cancel. */
  private volatile boolean committing;

  private boolean begunInSql;

  /** Whether the database has rolled it back by itself. */
  private boolean aborted;

  /** Whether a write has succeeded in it, and whether the database has undone one since. */
  private boolean holdsWrite;

  private boolean lostWrite;

  /** Whether the borrower can reach the driver, so that errors may pass unseen. */
  private boolean unseen;

  private @Nullable SQLException failure;

  /** Whether the server has yet to say what became of it after {@link #failure}. */
  private boolean inDoubt;

  /** Whether the dialect has marked it, to tell it from one that began after a rollback. */
  private boolean marked;

  private boolean mayHaveCommittedPart;

  TransactionState(Connection connection, Dialect dialect) {
    this.connection = connection;
    this.dialect = dialect;
    this.unseenRollbacks = new UnseenRollbacks(dialect);
  }

  /** Returns whether there may be something to commit or roll back. */
  public boolean isOpen() throws SQLException {
    return pending || (manual && dialect.inTransaction());
  }

  boolean isManual() {
    return manual;
  }

  boolean isPending() {
    return pending;
  }

  public boolean isAborted() {
    return aborted;
  }

  boolean isCommitting() {
    return committing;
  }

  void setCommitting(boolean committing) {
    this.committing = committing;
  }

  public boolean isDoomed() {
    return doomed;
  }

  /** Has the commit fail if the database rolled back any of it, even before its first write. */
  public void requireWhole() {
    lostWrite |= aborted && holdsWrite;
  }

  /** Takes note of an error from any call. */
  void failed(SQLException error) {
    // PostgreSQL answers all that follows an error with 25P02.
    if (manual && !aborted && !"25P02".equals(error.getSQLState())) {
      failure = error;
      inDoubt = holdsWrite || begunInSql;
    }
  }

  /** Finds out whether it has survived an error, before more work hides that. */
  void settleDoubt() throws SQLException {
    if (inDoubt) {
      boolean survived = marked ? dialect.isMarked() : dialect.survivedError();
      marked = false;
      inDoubt = false;
      if (!survived) {
        abort();
      }
    }
  }

  /** Runs before a batch or a procedure, which may go on after an error that nobody is told of. */
  void beforeSeveralSteps(boolean batch, SqlEffects sql) throws SQLException {
    if (sql.has(SqlHint.ROUTINE_COMMITS) && dialect.syntax() == SqlSyntax.MYSQL) {
      mayHaveCommittedPart |= holdsWrite;
      marked = false;
    } else if (holdsWrite && !marked && (batch || sql.has(SqlHint.ROUTINE_CATCHES))) {
      marked = dialect.mark(batch);
    }
  }

  void procedureReturned(SqlEffects sql) throws SQLException {
    if (holdsWrite && !sql.has(SqlHint.ROUTINE_COMMITS)) {
      inDoubt |= marked && sql.has(SqlHint.ROUTINE_CATCHES);
      if (!dialect.holdsWrites()) {
        abort();
      }
    }
  }

  /** Notes a rollback to a savepoint or its release, which may take the mark with it. */
  public void savepointUsed() throws SQLException {
    settleDoubt();
    marked = false;
  }

  boolean mayHaveCommittedPart() {
    return mayHaveCommittedPart;
  }

  boolean isInDoubt() {
    return inDoubt;
  }

  boolean isSound() {
    return !doomed && !mayHaveFailed();
  }

  boolean mayHaveFailed() {
    return failure != null || lostWrite || unseen || inDoubt;
  }

  @Nullable SQLException failure() {
    return failure;
  }

  /**
   * Returns whether a commit would leave out a write that has succeeded. If so, it rolls back.
   *
   * @param mayRecover whether the SQL that commits may first roll back to a savepoint
   */
  boolean rollBackIfBroken(boolean mayRecover) throws SQLException {
    settleDoubt();
    lostWrite = lostWrite || unseenRollbacks.happened();
    if (!lostWrite
        && !mayRecover
        && (failure != null || dialect.knowsDriver())
        && dialect.isTransactionFailed()) {
      lostWrite = holdsWrite;
      wrote = false;
    }
    if (!lostWrite) {
      return false;
    }
    dialect.rollback();
    ended();
    return true;
  }

  /** After a commit that threw, the borrower knows what has become of the writes. */
  void commitFailed() {
    holdsWrite = false;
    lostWrite = false;
    inDoubt = false;
  }

  void writeSucceeded() throws SQLException {
    holdsWrite = manual && dialect.holdsWrites();
  }

  void workingUnseen() {
    working(true);
    unseen = true;
    holdsWrite |= manual;
  }

  /** Notes that errors may pass unseen, and returns whether the next call has work for that. */
  public boolean expectUnseenErrors() {
    return unseenRollbacks.watch();
  }

  public boolean hasWritten() {
    return wrote;
  }

  /** Rolls back at a borrower's request. */
  public void rollback() throws SQLException {
    // In auto-commit mode the driver may refuse, and a doomed transaction needs a way out.
    if (doomed || !connection.getAutoCommit()) {
      dialect.rollback();
    } else {
      connection.rollback();
    }
    ended();
  }

  /** Rolls back what is doomed, which stays so: the borrower's own rollback is still due. */
  void dropIfDoomed() throws SQLException {
    if (doomed) {
      dialect.rollback();
    }
  }

  public void setAutoCommit(boolean on) throws SQLException {
    connection.setAutoCommit(on);
    manual = !on || begunInSql;
  }

  /** Sets a savepoint, for which SQLite's driver turns auto-commit off. */
  public Savepoint savepoint(SqlCall<Savepoint> setter) throws SQLException {
    unseenRollbacks.savepointSet();
    try {
      return setter.call();
    } finally {
      if (!manual && !connection.isClosed() && !connection.getAutoCommit()) {
        manual = true;
        pending = true;
      }
    }
  }

  void working(boolean writes) {
    if (manual) {
      pending = true;
      wrote |= writes;
    }
  }

  /** Notes that the database has rolled back. After BEGIN, it would commit each later statement. */
  void abort() {
    aborted = manual;
    lostWrite |= holdsWrite;
    holdsWrite = false;
    inDoubt = false;
    if (begunInSql) {
      doom(false);
    }
  }

  /** Allows only a rollback. {@code open} tells that a transaction is open despite auto-commit. */
  void doom(boolean open) {
    if (manual || open) {
      doomed = true;
      pending = true;
    }
  }

  private void forget() {
    pending = false;
    wrote = false;
    doomed = false;
    aborted = false;
    holdsWrite = false;
    lostWrite = false;
    failure = null;
    inDoubt = false;
    marked = false;
    mayHaveCommittedPart = false;
    unseenRollbacks.transactionEnded();
  }

  void ended() throws SQLException {
    forget();
    dialect.afterTransaction(false);
    if (begunInSql) {
      begunInSql = false;
      manual = !dialect.autoCommits();
    }
  }

  /** Catches up after SQL that may have begun or ended a transaction, or set auto-commit. */
  void catchUp(SqlEffects sql) throws SQLException {
    marked &= sql.callsProcedure();
    boolean ends = sql.commits() || sql.commitsImplicitly() || sql.rollsBack();
    boolean autoCommit = dialect.autoCommits();
    boolean open =
        dialect.seesTransactions()
            ? dialect.inTransaction() || !autoCommit
            : sql.begins() || (manual && !ends);
    // More may follow the end in the same text, so only the driver's word clears "pending".
    if (ends && (!open || sql.onlyRollsBack() || sql.onlyCommits())) {
      ended();
    }
    if (sql.usesSavepoint()) {
      unseenRollbacks.savepointSet();
    }
    begunInSql = open && (begunInSql || autoCommit || sql.begins());
    manual = open || !autoCommit;
    working(sql.mayWrite());
    pending &= open || !autoCommit;
    holdsWrite = holdsWrite && dialect.holdsWrites();
  }

  /** Starts afresh, after a clean-up that has left the connection in this mode. */
  void cleared(boolean autoCommit) {
    manual = !autoCommit;
    forget();
    unseen = false;
    unseenRollbacks.loanEnded();
    begunInSql = false;
  }
}
