package dev.cistern.jdbc.internal.session;

import dev.cistern.jdbc.internal.dialect.Dialect;
import dev.cistern.jdbc.internal.sql.SqlEffects;
import java.sql.Connection;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** How a fleet or a pooler takes part in one session. The defaults change nothing. */
public interface SessionInterceptor {
  SessionInterceptor NONE = new SessionInterceptor() {};

  /** Returns what the session is to use as the driver's connection. */
  default Connection wrap(Connection connection) {
    return connection;
  }

  /** Returns whether other clients use the same server session, which then cannot be reset. */
  default boolean sharesServerSession() {
    return false;
  }

  /** Returns whether a statement can be given a transaction of its own. */
  default boolean allowsTransactions() {
    return true;
  }

  /**
   * Runs a borrower's call. It gets all SQL that changes the session, and every other statement too
   * if {@link #sharesServerSession}.
   */
  default <R extends @Nullable Object> R call(
      SessionHealth health, CallKind kind, SqlEffects sql, SqlCall<R> body) throws SQLException {
    return body.call();
  }

  /** Returns what the borrower gets in place of the driver's error. */
  default SQLException explain(SQLException error) {
    return error;
  }

  /** Returns whether the connection is known to work, so that the server need not be asked. */
  default boolean validateLocally() throws SQLException {
    return false;
  }

  /** Adjusts the session's dialect, before it is used. */
  default void adjust(Dialect dialect) throws SQLException {}

  /** Runs before a method that the driver adds to JDBC's, given its name and first argument. */
  default void beforeDriverCall(String method, @Nullable Object first, Judge judge)
      throws SQLException {}

  /** Tells all that some SQL may do. */
  interface Judge {
    SqlEffects judge(String sql);
  }
}
