package dev.cistern.jdbc.internal.driver;

import dev.cistern.Action;
import java.lang.reflect.Proxy;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Makes pgjdbc's APIs for COPY and large objects anew. They are classes, so no proxy can stand in
 * for them, but they reach the server only through the connection that they were made on.
 */
public final class PgjdbcApis {
  private static final String BASE_CONNECTION = "org.postgresql.core.BaseConnection";
  private static final String FASTPATH = "org.postgresql.fastpath.Fastpath";

  private PgjdbcApis() {}

  /** Returns the like of such an API on another connection; null for any other object. */
  public static @Nullable Object remake(Object api, Object connection) throws SQLException {
    DriverReflection original = new DriverReflection(api);
    if (!api.getClass().getName().startsWith("org.postgresql.")
        || !original.type(BASE_CONNECTION).isInstance(connection)) {
      return null;
    }
    return switch (api.getClass().getName()) {
      case "org.postgresql.copy.CopyManager" -> madeOn(connection, api.getClass());
      case FASTPATH -> withFunctionsOf(original, madeOn(connection, api.getClass()));
      case "org.postgresql.largeobject.LargeObjectManager" ->
          madeOn(withoutQueries(connection, original.type(BASE_CONNECTION)), api.getClass());
      default -> null;
    };
  }

  /** Returns a statement without any wrapper if the connection is pgjdbc's own, else as it is. */
  public static Object unwrapped(Statement statement, Object connection) throws SQLException {
    return connection.getClass().getName().equals("org.postgresql.jdbc.PgConnection")
        ? statement.unwrap(new DriverReflection(connection).type("org.postgresql.PGStatement"))
        : statement;
  }

  /** Returns what the driver sends large objects through, with an action before each call. */
  public static Object fastpathOf(DriverReflection driver, Action<SQLException> before)
      throws SQLException {
    Object executor =
        driver
            .get("getQueryExecutor")
            .intercepted(
                driver.type("org.postgresql.core.QueryExecutor"),
                (self, method, arguments) -> {
                  if (method.getName().equals("fastpathCall")) {
                    before.run();
                  }
                  return null;
                });
    Object connection =
        driver.intercepted(
            driver.type(BASE_CONNECTION),
            (self, method, arguments) ->
                method.getName().equals("getQueryExecutor") ? executor : null);
    return madeOn(connection, driver.type(FASTPATH));
  }

  private static @Nullable Object withFunctionsOf(DriverReflection original, Object made) {
    Optional<DriverReflection> numbers = original.field("func");
    numbers.ifPresent(
        found -> new DriverReflection(made).set("func", new HashMap<>((Map<?, ?>) found.target())));
    return numbers.isPresent() ? made : null;
  }

  /** The manager's constructor asks for its functions' numbers, which the driver has already. */
  private static Object withoutQueries(Object connection, Class<?> type) {
    return new DriverReflection(connection)
        .intercepted(
            type,
            (self, method, arguments) ->
                switch (method.getName()) {
                  case "getMetaData", "createStatement" -> empty(method.getReturnType());
                  default -> null;
                });
  }

  private static @Nullable Object empty(Class<?> type) {
    if (!type.isInterface()) {
      return type == boolean.class ? false : null;
    }
    return Proxy.newProxyInstance(
        type.getClassLoader(),
        new Class<?>[] {type},
        (self, method, arguments) -> empty(method.getReturnType()));
  }

  private static Object madeOn(Object connection, Class<?> type) throws SQLException {
    try {
      return type.getConstructor(type.getClassLoader().loadClass(BASE_CONNECTION))
          .newInstance(connection);
    } catch (ReflectiveOperationException e) {
      throw new SQLException("The driver's " + type.getSimpleName() + " cannot be made", e);
    }
  }
}
