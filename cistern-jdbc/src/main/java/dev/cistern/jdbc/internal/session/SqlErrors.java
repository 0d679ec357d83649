package dev.cistern.jdbc.internal.session;

import java.sql.SQLException;
import java.sql.SQLNonTransientConnectionException;
import java.sql.SQLTimeoutException;
import org.jspecify.annotations.Nullable;

/** The exceptions that the pool itself throws at a borrower. None quotes SQL. */
public final class SqlErrors {
  private static final String TIMED_OUT = "57014";
  private static final String CLOSED = "08003";

  private SqlErrors() {}

  public static SQLException closed() {
    return new SQLNonTransientConnectionException(
        "This connection is closed. Its statements, result sets and large objects end with it, so read what you need before closing it.",
        CLOSED);
  }

  public static SQLException lost() {
    return new SQLNonTransientConnectionException(
        "This connection was lost in an earlier call, and any transaction with it. Borrow another.",
        CLOSED);
  }

  public static SQLTimeoutException timedOut(String message, @Nullable Throwable cause) {
    return new SQLTimeoutException(message, TIMED_OUT, cause);
  }

  /** Describes a failure without its message. */
  public static String kindOf(Throwable failure) {
    String type = failure.getClass().getSimpleName();
    return failure instanceof SQLException sql
        ? "%s, SQLState %s, code %d".formatted(type, sql.getSQLState(), sql.getErrorCode())
        : type;
  }
}
