package dev.cistern.jdbc.internal.session;

import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** A call into the driver. */
@FunctionalInterface
public interface SqlCall<R extends @Nullable Object> {
  R call() throws SQLException;
}
