package com.shop;

import dev.cistern.Deadline;
import dev.cistern.jdbc.CisternDataSource;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLTimeoutException;
import java.sql.Statement;
import java.time.Duration;
import java.util.Objects;

/** Prints what it finds of the guarantees, in a JVM where Cistern and the driver are modules. */
public final class ModularShop {
  private ModularShop() {}

  /** Takes a URL, a user, a password and a query that does not end. */
  public static void main(String[] args) throws Exception {
    boolean postgres = args[0].contains("postgresql");
    String id = postgres ? "SELECT pg_backend_pid()" : "SELECT CONNECTION_ID()";
    Module driver = DriverManager.getDriver(args[0]).getClass().getModule();
    say("modules", driver.isNamed() && CisternDataSource.class.getModule().isNamed());
    try (CisternDataSource db = new CisternDataSource()) {
      db.setJdbcUrl(args[0]);
      db.setUsername(args[1]);
      db.setPassword(args[2]);
      db.setMaximumPoolSize(1);

      String first = run(db, id);
      run(db, postgres ? "SET app.a = 1" : "SET @a = 1");
      String left = run(db, postgres ? "SELECT current_setting('app.a', true)" : "SELECT @a");
      say("left over", left.isEmpty() ? "nothing" : left);
      say("same session", run(db, id).equals(first));

      breakATransaction(db, args[3]);
      db.inTransaction(connection -> run(connection, "INSERT INTO t VALUES (2)"));

      String last = run(db, id);
      try (Connection other = DriverManager.getConnection(args[0], args[1], args[2])) {
        run(
            other,
            (postgres ? "SELECT pg_terminate_backend(%s, 5000)" : "KILL %s").formatted(last));
      }
      try {
        run(db, id);
      } catch (SQLException e) {
        say("the one borrower who may meet the dead session", e.getSQLState());
      }
      say("healed", !run(db, id).equals(last));
    }
  }

  private static void breakATransaction(CisternDataSource db, String endless) throws SQLException {
    try (Connection connection = db.getConnection()) {
      connection.setAutoCommit(false);
      run(connection, "INSERT INTO t VALUES (1)");
      Deadline patience = Deadline.after(Duration.ofSeconds(3));
      try {
        Deadline.after(Duration.ofMillis(300)).run(() -> run(connection, endless));
      } catch (SQLTimeoutException e) {
        say("deadline", patience.isExpired() ? "late" : "timed out in time");
      }
      try {
        connection.commit();
      } catch (SQLException e) {
        say("broken commit", "refused");
      }
    }
  }

  private static String run(CisternDataSource db, String sql) throws SQLException {
    try (Connection connection = db.getConnection()) {
      return run(connection, sql);
    }
  }

  private static String run(Connection connection, String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      ResultSet rows = statement.execute(sql) ? statement.getResultSet() : null;
      return rows != null && rows.next() ? Objects.toString(rows.getString(1), "") : "";
    }
  }

  private static void say(String what, Object found) {
    System.out.println(what + ": " + found);
  }
}
