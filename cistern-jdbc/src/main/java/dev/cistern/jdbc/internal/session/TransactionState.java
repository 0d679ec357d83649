package dev.cistern.jdbc.internal.session;

import dev.cistern.jdbc.internal.dialect.Dialect;
import dev.cistern.jdbc.internal.sql.SqlEffects;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Savepoint;

/**
 * What is known of a session's transaction without asking the server. It errs towards "open", since
 * a needless rollback is harmless.
 */
public final class TransactionState {
  private final Dialect dialect;
  private final Connection connection;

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

  TransactionState(Connection connection, Dialect dialect) {
    this.connection = connection;
    this.dialect = dialect;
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

  boolean isAborted() {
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

  /** Returns whether the server has given it up, so that a commit would not cover all of it. */
  public boolean hasFailed() throws SQLException {
    return aborted || dialect.isTransactionFailed();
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

  void abort() {
    aborted = manual;
  }

  /** Allows only a rollback. {@code open} tells that a transaction is open despite auto-commit. */
  void doom(boolean open) {
    if (manual || open) {
      doomed = true;
      pending = true;
    }
  }

  void ended() throws SQLException {
    pending = false;
    wrote = false;
    doomed = false;
    aborted = false;
    if (begunInSql) {
      begunInSql = false;
      manual = !dialect.autoCommits();
    }
  }

  /** Catches up after SQL that may have begun or ended a transaction, or set auto-commit. */
  void catchUp(SqlEffects sql) throws SQLException {
    boolean ends = sql.commits() || sql.commitsImplicitly() || sql.rollsBack();
    boolean autoCommit = dialect.autoCommits();
    boolean open =
        dialect.seesTransactions()
            ? dialect.inTransaction() || !autoCommit
            : sql.begins() || (manual && !ends);
    // More may follow the end in the same text, so only the driver's word clears "pending".
    if (ends && (!open || sql.onlyRollsBack())) {
      ended();
    }
    begunInSql = open && (begunInSql || autoCommit || sql.begins());
    manual = open || !autoCommit;
    working(sql.mayWrite());
    pending &= open || !autoCommit;
  }

  /** Starts afresh, after a clean-up that has left the connection in this mode. */
  void cleared(boolean autoCommit) {
    manual = !autoCommit;
    pending = false;
    wrote = false;
    doomed = false;
    aborted = false;
    begunInSql = false;
  }
}
