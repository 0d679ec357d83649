package dev.cistern.jdbc.internal.pgbouncer;

import dev.cistern.jdbc.internal.driver.DriverReflection;
import java.lang.invoke.MethodHandle;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Objects;

/** Sends the SQL with which the pool steers a borrower's transaction. */
final class OwnSql {
  private final Connection connection;
  private final DriverReflection driver;
  private final MethodHandle transactionState;
  private final MethodHandle autosave;
  private final Object never;

  OwnSql(Connection connection, DriverReflection driver) throws SQLException {
    this.connection = connection;
    this.driver = driver;
    this.transactionState = driver.method("getTransactionState");
    this.autosave = driver.method("getAutosave");
    this.never = driver.constant("org.postgresql.jdbc.AutoSave", "NEVER");
  }

  /** Does no I/O. */
  boolean inTransaction() throws SQLException {
    return !String.valueOf(DriverReflection.invoke(transactionState)).equals("IDLE");
  }

  /** With {@code autosave}, the driver would first ask a failed transaction for a savepoint. */
  void execute(String sql) throws SQLException {
    Object usual = Objects.requireNonNull(DriverReflection.invoke(autosave));
    boolean saves = !usual.equals(never);
    if (saves) {
      driver.call("setAutosave", never);
    }
    try (Statement statement = connection.createStatement()) {
      statement.execute(sql);
    } finally {
      if (saves) {
        driver.call("setAutosave", usual);
      }
    }
  }
}
