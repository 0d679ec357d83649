package dev.cistern.jdbc.proxy;

import dev.cistern.Action;
import dev.cistern.jdbc.session.Phase;
import dev.cistern.jdbc.session.Session;
import dev.cistern.jdbc.session.SqlCall;
import dev.cistern.jdbc.sql.Verdict;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLTimeoutException;
import java.sql.Statement;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** What a borrower holds as a statement of any kind. */
abstract class StatementHandle extends Child implements Statement {
  private Verdict prepared = Verdict.READ;
  private @Nullable Verdict batch;
  private int queryTimeoutSeconds;
  private boolean limited;
  private boolean wrote;

  StatementHandle(Loan loan) {
    super(loan);
  }

  @Override
  abstract Statement raw();

  /** Takes the verdict on the SQL that it was prepared from, and returns itself. */
  @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"})
  final <S extends PreparedStatement> S preparedFrom(Verdict sql) {
    prepared = sql;
    return (S) this;
  }

  final Verdict prepared() {
    return prepared;
  }

  final void addToBatch(Verdict sql) {
    batch = batch == null ? sql : batch.merge(sql);
  }

  final void forgetBatch() {
    batch = null;
  }

  final void limitSet() {
    limited = true;
  }

  final <R> R execute(Verdict sql, SqlCall<R> body) throws SQLException {
    wrote = sql.mayWrite();
    return loan.call(Phase.STATEMENT, sql, raw(), queryTimeoutSeconds == 0 ? body : timed(body));
  }

  final <R> R executeBatch(SqlCall<R> body) throws SQLException {
    wrote = true;
    R counts =
        loan.call(
            Phase.BATCH,
            Objects.requireNonNullElse(batch, prepared),
            raw(),
            queryTimeoutSeconds == 0 ? body : timed(body));
    // After a failure it is up to the driver whether the batch is still there.
    forgetBatch();
    return counts;
  }

  /** Moves on to more results, which the server may still be working on. */
  final <R> R fetch(SqlCall<R> body) throws SQLException {
    if (loan.session.isTimed()) {
      loan.checkOpen();
      if (!loan.session.dialect.buffersRows(raw())) {
        try {
          return loan.call(Phase.FETCH, Verdict.READ, raw(), body);
        } catch (SQLTimeoutException e) {
          throw wrote ? loan.session.calls.cutOffAfterWrite(e) : e;
        }
      }
    }
    return loan.untimed(body);
  }

  /** Notices when the driver's own timeout has sent a cancel that did not stop this statement. */
  private <R> SqlCall<R> timed(SqlCall<R> body) {
    Session session = loan.session;
    return () -> {
      long start = System.nanoTime();
      boolean stopped = false;
      try {
        return body.call();
      } catch (SQLException e) {
        stopped = e instanceof SQLTimeoutException || session.dialect.isCancellation(e);
        throw e;
      } finally {
        boolean fired = System.nanoTime() - start >= TimeUnit.SECONDS.toNanos(queryTimeoutSeconds);
        if (fired && !stopped && !session.dialect.confirmsCancel()) {
          session.residue.replaceOnReturn();
        }
      }
    };
  }

  @Override
  final @Nullable ResultSet rows(@Nullable ResultSet rows) {
    if (rows == null) {
      return null;
    }
    ResultSetHandle handle = new ForwardingResultSet(loan, rows);
    handle.statement = this;
    return handle;
  }

  @Override
  public void setQueryTimeout(int seconds) throws SQLException {
    loan.run(
        Phase.STATE,
        () -> {
          loan.session.residue.queryTimeoutSet();
          raw().setQueryTimeout(seconds);
          queryTimeoutSeconds = seconds;
          limitSet();
        });
  }

  @Override
  public void cancel() throws SQLException {
    cancelling(raw()::cancel);
  }

  private void cancelling(Action<SQLException> action) throws SQLException {
    loan.run(Phase.STATE, () -> loan.session.residue.cancelling(action));
  }

  @Override
  public Connection getConnection() throws SQLException {
    loan.checkOpen();
    return (Connection) loan;
  }

  @Override
  public void close() throws SQLException {
    if (closed) {
      return;
    }
    try {
      if (loan.session.gate.isBusy() && loan.isOpen()) {
        // From another thread, and drivers then cancel the statement.
        cancelling(this::closeInDriver);
      } else {
        loan.release(this::closeInDriver);
      }
    } finally {
      loan.forget(this);
    }
  }

  @Override
  final void closeInDriver() throws SQLException {
    try {
      if (limited) {
        loan.session.dialect.restoreLimits(raw());
      }
    } finally {
      raw().close();
    }
  }

  @Override
  final boolean isClosedInDriver() throws SQLException {
    return raw().isClosed();
  }
}
