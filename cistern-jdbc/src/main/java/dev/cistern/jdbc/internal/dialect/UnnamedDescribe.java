package dev.cistern.jdbc.internal.dialect;

import static java.util.Objects.requireNonNull;

import dev.cistern.jdbc.internal.driver.DriverReflection;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.util.ArrayList;
import org.jspecify.annotations.Nullable;

/**
 * Asks pgjdbc for a statement's columns without naming it on the server. Its own {@code
 * getMetaData} names it whatever {@code prepareThreshold} says, and later runs it by that name. In
 * a shared session that is another client's statement.
 */
final class UnnamedDescribe implements InvocationHandler {
  private static final String FLAGS = "org.postgresql.core.QueryExecutor";

  private @Nullable Object fields;
  private @Nullable SQLException failure;

  private UnnamedDescribe() {}

  static @Nullable ResultSetMetaData of(PreparedStatement statement, DriverReflection executor)
      throws SQLException {
    DriverReflection driver =
        DriverReflection.unwrap(statement, "org.postgresql.core.BaseStatement");
    ResultSet open = ((PreparedStatement) driver.target()).getResultSet();
    if ((open != null && !open.isClosed())
        || !Integer.valueOf(0).equals(driver.call("getPrepareThreshold"))) {
      return statement.getMetaData();
    }
    int flags = 0;
    for (String flag :
        new String[] {"QUERY_ONESHOT", "QUERY_DESCRIBE_ONLY", "QUERY_SUPPRESS_BEGIN"}) {
      flags |= (Integer) executor.constant(FLAGS, flag);
    }
    UnnamedDescribe answer = new UnnamedDescribe();
    executor.call(
        "execute",
        required(required(driver, "preparedQuery"), "query").target(),
        required(driver, "preparedParameters").target(),
        executor.implement("org.postgresql.core.ResultHandler", answer),
        0,
        0,
        flags);
    if (answer.fields == null) {
      return null;
    }
    Object rows = driver.call("createDriverResultSet", answer.fields, new ArrayList<>());
    return ((ResultSet) requireNonNull(rows)).getMetaData();
  }

  private static DriverReflection required(DriverReflection owner, String field)
      throws SQLException {
    return owner
        .field(field)
        .orElseThrow(
            () ->
                new SQLFeatureNotSupportedException(
                    "Behind a pooler that shares server sessions, this driver cannot describe a statement safely. Run it, and ask its result.",
                    "0A000"));
  }

  @Override
  public @Nullable Object invoke(Object self, Method method, Object[] arguments)
      throws SQLException {
    switch (method.getName()) {
      case "handleResultRows" -> fields = fields == null ? arguments[1] : fields;
      case "handleError" -> failure = failure == null ? (SQLException) arguments[0] : failure;
      case "getException" -> {
        return failure;
      }
      case "handleCompletion" -> {
        if (failure != null) {
          throw failure;
        }
      }
      default -> {}
    }
    return null;
  }
}
