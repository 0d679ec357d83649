package dev.cistern.jdbc.proxy;

import dev.cistern.jdbc.session.Phase;
import dev.cistern.jdbc.session.SqlCall;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import org.jspecify.annotations.Nullable;

/**
 * What a borrower holds as a result set. One that a statement gave is closed with that statement;
 * the loan tracks the others, such as cursors and those of metadata.
 */
abstract class ResultSetHandle extends Child implements ResultSet {
  @Nullable StatementHandle statement;
  private @Nullable ColumnsHandle columns;

  ResultSetHandle(Loan loan) {
    super(loan);
  }

  @Override
  abstract ResultSet raw();

  /** Moves the cursor. Rows that are in memory already are not subject to a deadline. */
  final <R extends @Nullable Object> R fetch(SqlCall<R> body) throws SQLException {
    if (statement != null) {
      return statement.fetch(body);
    }
    return loan.session.isTimed() ? loan.call(Phase.FETCH, body) : loan.untimed(body);
  }

  @Override
  public @Nullable Statement getStatement() throws SQLException {
    loan.checkOpen();
    if (statement == null) {
      Statement driverOwn = loan.light(raw()::getStatement);
      statement = driverOwn == null ? null : new ForwardingStatement(loan, driverOwn);
    }
    return statement;
  }

  @Override
  public @Nullable ResultSetMetaData getMetaData() throws SQLException {
    ResultSetMetaData driverOwn = loan.untimed(raw()::getMetaData);
    // Row mappers ask once for each row.
    if (columns == null && driverOwn != null) {
      columns = new ForwardingResultSetMetaData(loan, driverOwn);
      if (loan.session.dialect.forgetsColumns()) {
        columns.remember();
      }
    }
    return columns;
  }

  @Override
  public void close() throws SQLException {
    if (!closed) {
      closed = true;
      if (statement == null) {
        loan.forget(this);
      }
      loan.release(this::closeInDriver);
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
