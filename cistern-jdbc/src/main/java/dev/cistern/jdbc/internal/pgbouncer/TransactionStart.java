package dev.cistern.jdbc.internal.pgbouncer;

import dev.cistern.jdbc.internal.driver.DriverReflection;
import dev.cistern.jdbc.internal.driver.PgjdbcApis;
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

  // Whether the open transaction has its level, and whether it holds more than look-ups.
  private boolean levelled;
  private boolean working;

  /** Takes the level to ask for, which is null if the server's default will do. */
  TransactionStart(Connection connection, OwnSql own, Supplier<@Nullable String> level) {
    this.connection = connection;
    this.own = own;
    this.level = level;
  }

  /** Has the driver's large objects come here too, also those that {@code setBlob} makes. */
  void followLargeObjects(DriverReflection driver) throws SQLException {
    PgjdbcApis.precede(driver, this::beforeWork);
    try {
      driver.call("getLargeObjectAPI"); // The first time takes a query.
    } catch (SQLException noLargeObjects) {
      if (connection.isClosed()) {
        throw noLargeObjects;
      }
    }
  }

  void beforeWork() throws SQLException {
    beforeRead();
    working = true;
  }

  /** Takes what may be a mere look-up, but may also leave a result open. */
  void beforeRead() throws SQLException {
    String wanted = level.get();
    if (wanted != null && !(levelled && own.inTransaction()) && !connection.getAutoCommit()) {
      working = false;
      endLookUps();
      // The server refuses this if it comes too late.
      own.execute("SET TRANSACTION ISOLATION LEVEL " + wanted);
    }
    levelled = true;
  }

  /** Ends a transaction that holds nothing of the borrower's. */
  void endLookUps() throws SQLException {
    if (!working && level.get() != null && own.inTransaction() && !hasWritten()) {
      own.execute("ROLLBACK");
      levelled = false;
    }
  }

  void afterCall(boolean wasStatement) throws SQLException {
    boolean open = own.inTransaction();
    levelled = open && (levelled || wasStatement);
    working = open && (working || wasStatement);
  }

  void loanEnded() {
    levelled = false;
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
