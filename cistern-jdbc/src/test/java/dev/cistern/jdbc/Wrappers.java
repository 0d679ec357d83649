package dev.cistern.jdbc;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicReference;
import javax.sql.DataSource;

/** Data sources that stand between the pool and a driver, as tracing and routing libraries do. */
final class Wrappers {
  private Wrappers() {}

  static DataSource of(Callable<Connection> connect) {
    return proxy(
        DataSource.class,
        (self, method, arguments) ->
            method.getName().equals("getConnection") ? connect.call() : null);
  }

  /** Hides the driver: its {@code unwrap} throws. */
  static Connection opaque(Connection real) {
    return proxy(
        Connection.class,
        (self, method, arguments) -> {
          if (method.getName().equals("unwrap")) {
            throw new SQLException("Nothing is wrapped");
          }
          return forward(real, method, arguments);
        });
  }

  /** Sends calls to the reader while the connection is read-only. */
  static Connection splitting(Connection writer, Connection reader) {
    AtomicReference<Connection> current = new AtomicReference<>(writer);
    return proxy(
        Connection.class,
        (self, method, arguments) -> {
          switch (method.getName()) {
            case "setReadOnly" -> current.set((boolean) arguments[0] ? reader : writer);
            case "close", "abort" ->
                forward(current.get().equals(reader) ? writer : reader, method, arguments);
            default -> {}
          }
          return forward(current.get(), method, arguments);
        });
  }

  /** Lets a hook see, and refuse, the SQL of plain statements. */
  static Connection watching(Connection real, Hook hook) {
    return proxy(
        Connection.class,
        (self, method, arguments) -> {
          Object result = forward(real, method, arguments);
          return !method.getName().equals("createStatement")
              ? result
              : proxy(
                  Statement.class,
                  (statement, call, sql) -> {
                    if (call.getName().startsWith("execute") && sql != null) {
                      hook.before((String) sql[0]);
                    }
                    return forward(result, call, sql);
                  });
        });
  }

  interface Hook {
    void before(String sql) throws SQLException;
  }

  private static Object forward(Object target, Method method, Object[] arguments) throws Throwable {
    try {
      return method.invoke(target, arguments);
    } catch (InvocationTargetException e) {
      throw e.getCause();
    }
  }

  private static <T> T proxy(Class<T> type, InvocationHandler handler) {
    return type.cast(
        Proxy.newProxyInstance(Wrappers.class.getClassLoader(), new Class<?>[] {type}, handler));
  }
}
