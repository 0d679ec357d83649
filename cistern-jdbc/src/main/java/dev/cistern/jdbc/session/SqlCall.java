package dev.cistern.jdbc.session;

import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** A call into the driver. */
@FunctionalInterface
public interface SqlCall<R extends @Nullable Object> {
  R call() throws SQLException;
}
