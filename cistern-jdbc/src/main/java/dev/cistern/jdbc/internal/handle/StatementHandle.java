package dev.cistern.jdbc.internal.handle;

import dev.cistern.Action;
import dev.cistern.Deadline;
import dev.cistern.jdbc.internal.session.CallKind;
import dev.cistern.jdbc.internal.session.Session;
import dev.cistern.jdbc.internal.session.SqlCall;
import dev.cistern.jdbc.internal.sql.SqlEffects;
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
abstract class StatementHandle extends CloseableHandle implements Statement {
  private SqlEffects prepared = SqlEffects.READ;
  private @Nullable SqlEffects batch;
  private int queryTimeoutSeconds;
  private boolean limited;
  private boolean wrote;

  /** What the borrower holds in place of this, if anything. */
  @Nullable Statement facade;

  /** Other threads read it after the gate, whose entry publishes it. */
  private boolean executing;

  /** Whether its rows are all in memory, which the first fetch under a deadline finds out. */
  private boolean buffered;

  private boolean bufferingKnown;

  StatementHandle(SessionBinding binding) {
    super(binding);
  }

  @Override
  abstract Statement raw();

  /** Takes the effects of the SQL that it was prepared from, and returns itself. */
  @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"})
  final <S extends PreparedStatement> S preparedFrom(SqlEffects sql) {
    prepared = sql;
    return (S) this;
  }

  final SqlEffects prepared() {
    return prepared;
  }

  final void addToBatch(SqlEffects sql) {
    batch = batch == null ? sql : batch.merge(sql);
  }

  final void forgetBatch() {
    batch = null;
  }

  final void limitSet() {
    limited = true;
  }

  final <R> R execute(SqlEffects sql, SqlCall<R> body) throws SQLException {
    wrote = sql.mayWrite() || sql.hasUnknownCalls();
    buffered = false;
    bufferingKnown = false;
    executing = true;
    try {
      return binding.execute(sql, raw(), queryTimeoutSeconds == 0 ? body : timed(body));
    } finally {
      executing = false;
    }
  }

  final <R> R executeBatch(SqlCall<R> body) throws SQLException {
    wrote = true;
    executing = true;
    try {
      R counts =
          binding.call(
              CallKind.BATCH,
              Objects.requireNonNullElse(batch, prepared),
              raw(),
              queryTimeoutSeconds == 0 ? body : timed(body));
      // After a failure it is up to the driver whether the batch is still there.
      forgetBatch();
      return counts;
    } finally {
      executing = false;
    }
  }

  /** Moves on to more rows or results, which the server may still be working on. */
  final <R> R fetch(SqlCall<R> body) throws SQLException {
    binding.session.executor.countRow();
    Deadline deadline = buffered ? null : binding.session.timer.deadline();
    if (deadline != null && !bufferingKnown) {
      binding.checkOpen();
      bufferingKnown = true;
      buffered = binding.session.dialect.buffersRows(raw());
    }
    try {
      return binding.callUnder(buffered ? null : deadline, CallKind.FETCH, raw(), body);
    } catch (SQLTimeoutException e) {
      throw wrote && deadline != null ? binding.session.failures.cutOffAfterWrite(e) : e;
    }
  }

  /** Notices when the driver's own timeout has sent a cancel that did not stop this statement. */
  private <R> SqlCall<R> timed(SqlCall<R> body) {
    Session session = binding.session;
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
          session.health.replaceOnReturn();
        }
      }
    };
  }

  @Override
  final @Nullable ResultSet rows(@Nullable ResultSet rows) {
    return rows == null ? null : new ForwardingResultSet(binding, rows).givenBy(this);
  }

  @Override
  public void setQueryTimeout(int seconds) throws SQLException {
    binding.run(
        CallKind.STATE,
        () -> {
          binding.session.cleaner.queryTimeoutSet();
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
    binding.run(CallKind.STATE, () -> binding.session.cancelling(action));
  }

  @Override
  public Connection getConnection() throws SQLException {
    binding.checkOpen();
    return binding.connection();
  }

  @Override
  public void close() throws SQLException {
    if (wasClosed()) {
      return;
    }
    try {
      if (binding.session.gate.isBusy() && executing && binding.isOpen()) {
        // From another thread, and drivers then cancel the statement.
        cancelling(this::closeInDriver);
      } else {
        binding.release(this::closeInDriver);
      }
    } finally {
      binding.forget(this);
      binding.childClosed();
    }
  }

  @Override
  final void closeInDriver() throws SQLException {
    try {
      if (limited) {
        binding.session.dialect.restoreLimits(raw());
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
