package dev.cistern.jdbc.internal.handle;

import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** A statement or a result set, which its loan may have to close. */
abstract class CloseableHandle extends DependentHandle {
  private @Nullable CloseableHandle older;
  private boolean closed;

  CloseableHandle(SessionBinding binding) {
    super(binding);
  }

  abstract void closeInDriver() throws SQLException;

  abstract boolean isClosedInDriver() throws SQLException;

  /** Returns whether it was closed, be it by the driver on completion. */
  final boolean isGone() {
    try {
      return closed || isClosedInDriver();
    } catch (SQLException e) {
      return false;
    }
  }

  public final boolean isClosed() throws SQLException {
    return closed || !binding.isOpen() || isClosedInDriver();
  }

  final @Nullable CloseableHandle older() {
    return older;
  }

  final void linkTo(@Nullable CloseableHandle older) {
    this.older = older;
  }

  final boolean wasClosed() {
    return closed;
  }

  final void markClosed() {
    closed = true;
  }
}
