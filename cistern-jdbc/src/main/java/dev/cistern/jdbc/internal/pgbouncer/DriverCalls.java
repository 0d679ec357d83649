package dev.cistern.jdbc.internal.pgbouncer;

import static java.util.Objects.requireNonNull;

import dev.cistern.jdbc.internal.session.SqlCall;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.sql.SQLException;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the methods that pgjdbc adds to JDBC's from sending SQL unseen to a shared session. A COPY
 * is shown to the interceptor first; the others that take SQL are refused.
 */
record DriverCalls(UnsupportedSql unsupported, BeforeCopy beforeCopy) {
  private static final Pattern SENDS_SQL = Pattern.compile("execSQL.*|execute.*");

  interface BeforeCopy {
    void admit(String sql) throws SQLException;
  }

  @Nullable Object call(Object facade, Method method, SqlCall<Optional<Object>> call)
      throws SQLException {
    refuseIfItSendsSql(method);
    Object result = call.call().orElse(null);
    return switch (method.getName()) {
      case "getQueryExecutor" -> guarded(requireNonNull(result), method.getReturnType());
      case "getCopyAPI" -> copyManagerOn(facade, method.getReturnType());
      default -> result;
    };
  }

  private void refuseIfItSendsSql(Method method) throws SQLException {
    if (SENDS_SQL.matcher(method.getName()).matches()) {
      throw unsupported.refusal(
          "SQL sent through the driver's %s could change a server session that other clients share. Instead, use a Statement's JDBC methods."
              .formatted(method.getName()));
    }
  }

  private Object guarded(Object executor, Class<?> type) {
    return Proxy.newProxyInstance(
        type.getClassLoader(),
        new Class<?>[] {type},
        (self, method, arguments) -> {
          refuseIfItSendsSql(method);
          if (method.getName().equals("startCopy")) {
            beforeCopy.admit((String) arguments[0]);
          }
          try {
            return method.invoke(executor, arguments);
          } catch (InvocationTargetException e) {
            throw Objects.requireNonNullElse(e.getCause(), e);
          }
        });
  }

  /** It asks the facade for its executor, and so gets the guarded one. */
  private static Object copyManagerOn(Object facade, Class<?> type) throws SQLException {
    try {
      Class<?> connection = type.getClassLoader().loadClass("org.postgresql.core.BaseConnection");
      return type.getConstructor(connection).newInstance(facade);
    } catch (ReflectiveOperationException e) {
      throw new SQLException("The driver's CopyManager cannot be made", e);
    }
  }
}
