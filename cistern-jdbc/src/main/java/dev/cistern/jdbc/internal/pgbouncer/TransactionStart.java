package dev.cistern.jdbc.internal.pgbouncer;

import dev.cistern.jdbc.internal.driver.DriverReflection;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Gives each transaction its isolation level, which a shared session cannot keep.
 *
 * <p>The driver begins a transaction with whatever it sends first. All of a borrower's work comes
 * here beforehand. A look-up of the driver's own does not, so its transaction is ended.
 */
final class TransactionStart {
  private final Connection connection;
  private final OwnSql own;
  private final Supplier<@Nullable String> level;

  /** Whether the open transaction began with a borrower's work. */
  private boolean working;

  /** Takes the level to ask for, which is null if the server's default will do. */
  TransactionStart(Connection connection, OwnSql own, Supplier<@Nullable String> level) {
    this.connection = connection;
    this.own = own;
    this.level = level;
  }

  /** Has the driver's large objects come here too, also those that {@code setBlob} makes. */
  void followLargeObjects(DriverReflection driver) throws SQLException {
    driver.set("fastpath", DriverCalls.fastpathOf(driver, this::beforeWork));
    try {
      driver.call("getLargeObjectAPI"); // The first time takes a query.
    } catch (SQLException noLargeObjects) {
      if (connection.isClosed()) {
        throw noLargeObjects;
      }
    }
  }

  void beforeWork() throws SQLException {
    String wanted = level.get();
    boolean open = own.inTransaction();
    if (wanted != null && !(open && working) && !connection.getAutoCommit()) {
      if (open && !hasWritten()) {
        own.execute("ROLLBACK");
      }
      // The server refuses this if it comes too late.
      own.execute("SET TRANSACTION ISOLATION LEVEL " + wanted);
    }
    working = true;
  }

  void afterCall(boolean wasStatement) throws SQLException {
    working = (working || wasStatement) && own.inTransaction();
  }

  void loanEnded() {
    working = false;
  }

  /** Only through one of the driver's own objects could it have. */
  private boolean hasWritten() throws SQLException {
    try (Statement statement = connection.createStatement();
        ResultSet row = statement.executeQuery("SELECT pg_catalog.txid_current_if_assigned()")) {
      return row.next() && row.getString(1) != null;
    }
  }
}
