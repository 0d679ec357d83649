package dev.cistern.jdbc;

import java.sql.Connection;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/**
 * The body of a transaction.
 *
 * @param <T> the result
 */
@FunctionalInterface
public interface SqlWork<T extends @Nullable Object> {
  /** Does the work. It must not close the connection, nor keep it beyond this call. */
  T run(Connection connection) throws SQLException;
}
