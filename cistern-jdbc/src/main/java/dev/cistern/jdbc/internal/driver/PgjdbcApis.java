package dev.cistern.jdbc.internal.driver;

import dev.cistern.Action;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Makes pgjdbc's APIs for COPY and large objects anew. They are classes, so no proxy can stand in
 * for them, but they reach the server only through the connection that they were made on.
 */
public final class PgjdbcApis {
  private static final String BASE_CONNECTION = "org.postgresql.core.BaseConnection";
  private static final String COPY_MANAGER = "org.postgresql.copy.CopyManager";
  private static final String LARGE_OBJECT_MANAGER =
      "org.postgresql.largeobject.LargeObjectManager";
  private static final String FASTPATH = "org.postgresql.fastpath.Fastpath";

  private PgjdbcApis() {}

  /** Returns the like of such an API on another connection; null for any other object. */
  public static @Nullable Object remake(Object api, Object connection) throws SQLException {
    String name = api.getClass().getName();
    if (!name.equals(COPY_MANAGER) && !name.equals(LARGE_OBJECT_MANAGER)) {
      return null;
    }
    DriverReflection original = new DriverReflection(api);
    Class<?> base = original.type(BASE_CONNECTION);
    if (!base.isInstance(connection)) {
      return null;
    }
    if (name.equals(COPY_MANAGER)) {
      return madeOn(connection, api.getClass());
    }
    Optional<DriverReflection> functions = original.field("fp").flatMap(fp -> fp.field("func"));
    if (functions.isEmpty()) {
      return null;
    }
    Object fastpath = madeOn(connection, original.type(FASTPATH));
    new DriverReflection(fastpath).set("func", functions.get().target());
    return madeOn(withoutQueries(connection, base, fastpath), api.getClass());
  }

  /** Returns a statement without any wrapper if the connection is pgjdbc's own, else as it is. */
  public static Object unwrapped(Statement statement, Object connection) throws SQLException {
    return connection.getClass().getName().equals("org.postgresql.jdbc.PgConnection")
        ? statement.unwrap(new DriverReflection(connection).type("org.postgresql.PGStatement"))
        : statement;
  }

  /**
   * Puts an action before each COPY and each call for a large object that the driver's own APIs
   * make, also for {@code setBlob}. Only the first action that is given counts.
   */
  public static void precede(DriverReflection driver, Action<SQLException> action)
      throws SQLException {
    if (driver.field("fastpath").isPresent()) {
      return;
    }
    Object executor =
        driver
            .get("getQueryExecutor")
            .intercepted(
                driver.type("org.postgresql.core.QueryExecutor"),
                (self, method, arguments) -> {
                  if (beginsByItself(method.getName())) {
                    action.run();
                    beginIfReadOnly(driver);
                  }
                  return null;
                });
    Object connection =
        driver.intercepted(
            driver.type(BASE_CONNECTION),
            (self, method, arguments) ->
                method.getName().equals("getQueryExecutor") ? executor : null);
    driver.set("fastpath", madeOn(connection, driver.type(FASTPATH)));
    driver.set("copyManager", madeOn(connection, driver.type(COPY_MANAGER)));
  }

  /**
   * Returns whether this method of the executor begins a transaction without its read-only mode.
   */
  public static boolean beginsByItself(String method) {
    return method.equals("startCopy") || method.equals("fastpathCall");
  }

  /** Has the driver begin a read-only transaction as it does for a statement. */
  public static void beginIfReadOnly(DriverReflection driver) throws SQLException {
    Connection connection = (Connection) driver.target();
    if (connection.isReadOnly()
        && !connection.getAutoCommit()
        && String.valueOf(driver.call("getTransactionState")).equals("IDLE")) {
      try (Statement statement = connection.createStatement()) {
        statement.execute("SHOW transaction_read_only");
      }
    }
  }

  /** The manager's constructor asks for its functions' numbers, which the driver has already. */
  private static Object withoutQueries(Object connection, Class<?> type, Object fastpath) {
    return new DriverReflection(connection)
        .intercepted(
            type,
            (self, method, arguments) ->
                switch (method.getName()) {
                  case "getFastpathAPI" -> fastpath;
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
