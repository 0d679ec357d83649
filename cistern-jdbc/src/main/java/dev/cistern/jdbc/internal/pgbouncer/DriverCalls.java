package dev.cistern.jdbc.internal.pgbouncer;

import static java.util.Objects.requireNonNull;

import dev.cistern.Action;
import dev.cistern.jdbc.internal.driver.DriverReflection;
import dev.cistern.jdbc.internal.session.SqlCall;
import java.lang.reflect.InvocationHandler;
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
  private static final String BASE_CONNECTION = "org.postgresql.core.BaseConnection";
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
      case "getCopyAPI" -> madeOn(facade, method.getReturnType());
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
    return intercepting(
        executor,
        type,
        (self, method, arguments) -> {
          refuseIfItSendsSql(method);
          if (method.getName().equals("startCopy")) {
            beforeCopy.admit((String) arguments[0]);
          }
          return null;
        });
  }

  /** Returns what the driver sends large objects through, with an action before each call. */
  static Object fastpathOf(DriverReflection driver, Action<SQLException> before)
      throws SQLException {
    Object executor =
        intercepting(
            driver.get("getQueryExecutor").target(),
            driver.type("org.postgresql.core.QueryExecutor"),
            (self, method, arguments) -> {
              if (method.getName().equals("fastpathCall")) {
                before.run();
              }
              return null;
            });
    Object connection =
        intercepting(
            driver.target(),
            driver.type(BASE_CONNECTION),
            (self, method, arguments) ->
                method.getName().equals("getQueryExecutor") ? executor : null);
    return madeOn(connection, driver.type("org.postgresql.fastpath.Fastpath"));
  }

  /** A call goes on to the target if {@code first} returns null. */
  private static Object intercepting(Object target, Class<?> type, InvocationHandler first) {
    return Proxy.newProxyInstance(
        type.getClassLoader(),
        new Class<?>[] {type},
        (self, method, arguments) -> {
          Object answer = first.invoke(self, method, arguments);
          try {
            return answer != null ? answer : method.invoke(target, arguments);
          } catch (InvocationTargetException e) {
            throw Objects.requireNonNullElse(e.getCause(), e);
          }
        });
  }

  /** The object asks the connection for its executor, and so gets the guarded one. */
  private static Object madeOn(Object connection, Class<?> type) throws SQLException {
    try {
      return type.getConstructor(type.getClassLoader().loadClass(BASE_CONNECTION))
          .newInstance(connection);
    } catch (ReflectiveOperationException e) {
      throw new SQLException("The driver's " + type.getSimpleName() + " cannot be made", e);
    }
  }
}
