package dev.cistern.jdbc.proxy;

import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** A statement or a result set, which its loan may have to close. */
abstract class Child extends Attachment {
  @Nullable Child older;
  boolean closed;

  Child(Loan loan) {
    super(loan);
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
    return closed || !loan.isOpen() || isClosedInDriver();
  }
}
