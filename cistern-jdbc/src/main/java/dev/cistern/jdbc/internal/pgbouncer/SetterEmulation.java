package dev.cistern.jdbc.internal.pgbouncer;

import dev.cistern.jdbc.Pooler;
import dev.cistern.jdbc.internal.driver.DriverReflection;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Stands in for the driver's connection, and keeps from it the two setters that it would turn into
 * a session-wide {@code SET}. It lies below the pool, so that the pool's own calls are caught as a
 * borrower's are. The isolation level is only remembered, for {@link TransactionModeInterceptor} to
 * apply.
 */
final class SetterEmulation implements InvocationHandler {
  private static final Map<Integer, String> LEVELS =
      Map.of(
          Connection.TRANSACTION_READ_UNCOMMITTED, "READ UNCOMMITTED",
          Connection.TRANSACTION_READ_COMMITTED, "READ COMMITTED",
          Connection.TRANSACTION_REPEATABLE_READ, "REPEATABLE READ",
          Connection.TRANSACTION_SERIALIZABLE, "SERIALIZABLE");

  private final UnsupportedSql unsupported;
  private final Connection driver;
  private final int serverLevel;
  private final @Nullable String schema;
  private int level;

  /** Whether a transaction is open. Does no I/O. */
  interface Activity {
    boolean inTransaction() throws SQLException;
  }

  /** Is told the name of each method before it runs. */
  interface Listener {
    void before(String method) throws SQLException;
  }

  private final Activity activity;
  private final Listener listener;

  SetterEmulation(
      UnsupportedSql unsupported, Connection driver, Activity activity, Listener listener)
      throws SQLException {
    this.unsupported = unsupported;
    this.driver = driver;
    this.activity = activity;
    this.listener = listener;
    this.serverLevel = driver.getTransactionIsolation();
    this.schema = driver.getSchema();
    this.level = serverLevel;
  }

  Connection asConnection() {
    // The driver's loader, since the pool finds the driver's classes through the connection's.
    return (Connection)
        Proxy.newProxyInstance(
            driver.getClass().getClassLoader(), new Class<?>[] {Connection.class}, this);
  }

  /** Returns the level that each transaction must ask for; null if the server's default will do. */
  @Nullable String isolation() {
    return level == serverLevel ? null : LEVELS.get(level);
  }

  boolean isStricterThanServer() {
    return level > serverLevel;
  }

  @Override
  public @Nullable Object invoke(Object proxy, Method method, Object[] arguments) throws Throwable {
    listener.before(method.getName());
    switch (method.getName()) {
      case "setTransactionIsolation" -> setIsolation((int) arguments[0]);
      case "getTransactionIsolation" -> {
        return activity.inTransaction() ? driver.getTransactionIsolation() : level;
      }
      case "setSchema" -> setSchema((String) arguments[0]);
      case "getSchema" -> {
        return activity.inTransaction() ? driver.getSchema() : schema;
      }
      case "setAutoCommit" -> setAutoCommit((boolean) arguments[0]);
      default -> {
        return DriverReflection.forward(driver, method, arguments);
      }
    }
    return null;
  }

  private void setIsolation(int wanted) throws SQLException {
    if (activity.inTransaction()) {
      throw new SQLException("The isolation level cannot change inside a transaction.", "25001");
    }
    if (!LEVELS.containsKey(wanted)) {
      throw new SQLException("PostgreSQL has no isolation level " + wanted + ".", "0A000");
    }
    if (unsupported.mode == Pooler.STATEMENT && wanted != serverLevel) {
      throw unsupported.noTransactions("a transactionIsolation other than the server's");
    }
    level = wanted;
  }

  private void setSchema(@Nullable String wanted) throws SQLException {
    if (!Objects.equals(wanted, schema)) {
      throw unsupported.refusal(
          "setSchema would change a server session that other clients share. Use SET LOCAL search_path in a transaction, qualify the names, or use ALTER ROLE ... SET search_path. Give migrations a direct URL.");
    }
  }

  private void setAutoCommit(boolean on) throws SQLException {
    if (unsupported.mode == Pooler.STATEMENT && !on) {
      throw unsupported.noTransactions("setAutoCommit(false)");
    }
    driver.setAutoCommit(on);
  }
}
