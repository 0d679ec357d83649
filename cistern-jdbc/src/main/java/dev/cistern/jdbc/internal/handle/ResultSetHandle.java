package dev.cistern.jdbc.internal.handle;

import dev.cistern.jdbc.internal.session.CallKind;
import dev.cistern.jdbc.internal.session.SqlCall;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import org.jspecify.annotations.Nullable;

/**
 * What a borrower holds as a result set. One that a statement gave is closed with that statement;
 * the loan tracks the others, such as cursors and those of metadata.
 */
abstract class ResultSetHandle extends CloseableHandle implements ResultSet {
  private @Nullable StatementHandle statement;
  private @Nullable ResultSetMetaData columns;

  ResultSetHandle(SessionBinding binding) {
    super(binding);
  }

  @Override
  abstract ResultSet raw();

  final ResultSet givenBy(StatementHandle statement) {
    this.statement = statement;
    return this;
  }

  /** Moves the cursor. Rows that are in memory already are not subject to a deadline. */
  final <R extends @Nullable Object> R fetch(SqlCall<R> body) throws SQLException {
    if (statement != null) {
      return statement.fetch(body);
    }
    return binding.callUnder(binding.session.timer.deadline(), CallKind.FETCH, null, body);
  }

  @Override
  public @Nullable Statement getStatement() throws SQLException {
    binding.checkOpen();
    if (statement == null) {
      Statement driverOwn = binding.callLight(raw()::getStatement);
      statement = driverOwn == null ? null : new ForwardingStatement(binding, driverOwn);
    }
    return statement == null || statement.facade == null ? statement : statement.facade;
  }

  @Override
  public @Nullable ResultSetMetaData getMetaData() throws SQLException {
    ResultSetMetaData driverOwn = binding.callDirect(raw()::getMetaData);
    // Row mappers ask once for each row.
    if (columns == null && driverOwn != null) {
      ResultSetMetaDataHandle handle = new ForwardingResultSetMetaData(binding, driverOwn);
      if (binding.session.dialect.forgetsColumns()) {
        handle.remember();
      }
      columns = Facade.of(binding, handle, driverOwn, ResultSetMetaData.class);
    }
    return columns;
  }

  @Override
  public void close() throws SQLException {
    if (!wasClosed()) {
      markClosed();
      if (statement == null) {
        binding.forget(this);
      }
      binding.release(this::closeInDriver);
      if (statement == null) {
        binding.childClosed();
      }
    }
  }

  @Override
  final void closeInDriver() throws SQLException {
    raw().close();
  }

  @Override
  final boolean isClosedInDriver() throws SQLException {
    return raw().isClosed();
  }
}
