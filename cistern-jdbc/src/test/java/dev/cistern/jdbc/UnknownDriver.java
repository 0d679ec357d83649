package dev.cistern.jdbc;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.Statement;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import javax.sql.DataSource;
import org.h2.jdbcx.JdbcDataSource;

/** H2 under a name that the pool does not know, with methods that a test can replace. */
final class UnknownDriver {
  /** By names such as {@code Connection.close}. */
  final Map<String, Callable<?>> instead = new ConcurrentHashMap<>();

  final List<String> calls = new CopyOnWriteArrayList<>();

  CisternDataSource pool(int size) {
    return pool(size, new CisternDataSource());
  }

  CisternDataSource pool(int size, CisternDataSource db) {
    Log.listen();
    JdbcDataSource h2 = new JdbcDataSource();
    h2.setURL("jdbc:h2:mem:" + UUID.randomUUID() + ";DB_CLOSE_DELAY=-1");
    instead.put("DatabaseMetaData.getDatabaseProductName", () -> "Unknown");

    db.setDataSource((DataSource) disguise(DataSource.class, h2));
    db.setMaximumPoolSize(size);
    return db;
  }

  private Object disguise(Class<?> type, Object real) {
    return Proxy.newProxyInstance(
        getClass().getClassLoader(),
        new Class<?>[] {type},
        (proxy, method, arguments) -> {
          String name = type.getSimpleName() + "." + method.getName();
          calls.add(name);
          Callable<?> replacement = instead.get(name);
          if (replacement != null) {
            return replacement.call();
          }
          try {
            Object result = method.invoke(real, arguments);
            Class<?> returned = method.getReturnType();
            return List.of(Connection.class, Statement.class, DatabaseMetaData.class)
                    .contains(returned)
                ? disguise(returned, result)
                : result;
          } catch (InvocationTargetException e) {
            throw e.getCause();
          }
        });
  }
}
