package dev.cistern.jdbc.internal.handle;

import java.sql.Array;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Wrapper;
import org.jspecify.annotations.Nullable;

/** A handle on something that was reached through a connection, and ends with its loan. */
abstract class DependentHandle implements Wrapper {
  final SessionBinding binding;

  DependentHandle(SessionBinding binding) {
    this.binding = binding;
  }

  abstract Object raw();

  /** Wraps a result set that this object gave. */
  @Nullable ResultSet rows(@Nullable ResultSet rows) throws SQLException {
    return Handles.wrap(binding, rows, ResultSet.class);
  }

  @Override
  public final <T> T unwrap(Class<T> type) throws SQLException {
    return Handles.unwrap(binding, this, raw(), type);
  }

  @Override
  public final boolean isWrapperFor(Class<?> type) throws SQLException {
    return Handles.isWrapperFor(binding, this, raw(), type);
  }

  @Override
  public String toString() {
    // A driver may hand a cached statement to the next borrower, parameters and all.
    return binding.isOpen() || raw() instanceof Array
        ? raw().toString()
        : "closed " + raw().getClass().getSimpleName();
  }
}
