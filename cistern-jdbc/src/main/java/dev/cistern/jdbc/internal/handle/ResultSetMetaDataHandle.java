package dev.cistern.jdbc.internal.handle;

import dev.cistern.jdbc.internal.session.SqlErrors;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a borrower holds as a result's metadata. Code often reads a column's name or type after it
 * has closed the connection, so those outlast the loan without touching the session.
 */
abstract class ResultSetMetaDataHandle extends DependentHandle implements ResultSetMetaData {
  private record Column(String label, String name, int type) {}

  private @Nullable List<Column> copy;

  ResultSetMetaDataHandle(SessionBinding binding) {
    super(binding);
  }

  @Override
  abstract ResultSetMetaData raw();

  /** Copies what the driver would forget when the result is closed. */
  final void remember() throws SQLException {
    ResultSetMetaData raw = raw();
    List<Column> columns = new ArrayList<>();
    for (int i = 1; i <= raw.getColumnCount(); i++) {
      columns.add(new Column(raw.getColumnLabel(i), raw.getColumnName(i), raw.getColumnType(i)));
    }
    copy = columns;
  }

  @Override
  public int getColumnCount() throws SQLException {
    return copy == null ? raw().getColumnCount() : copy.size();
  }

  @Override
  public String getColumnLabel(int column) throws SQLException {
    Column copied = copied(column);
    return copied == null ? raw().getColumnLabel(column) : copied.label;
  }

  @Override
  public String getColumnName(int column) throws SQLException {
    Column copied = copied(column);
    return copied == null ? raw().getColumnName(column) : copied.name;
  }

  @Override
  public int getColumnType(int column) throws SQLException {
    if (binding.isOpen()) {
      return binding.callLight(() -> raw().getColumnType(column));
    }
    Column copied = copied(column);
    if (copied != null) {
      return copied.type;
    }
    if (!binding.session.dialect.knowsColumnType(raw(), column)) {
      throw SqlErrors.closed();
    }
    return raw().getColumnType(column);
  }

  private @Nullable Column copied(int column) {
    return copy == null || column < 1 || column > copy.size() ? null : copy.get(column - 1);
  }
}
