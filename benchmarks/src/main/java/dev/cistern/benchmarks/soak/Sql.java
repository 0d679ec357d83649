package dev.cistern.benchmarks.soak;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;

/** Runs prepared statements. */
final class Sql {
  private Sql() {}

  static void execute(Connection connection, String sql, int... values) throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      for (int i = 0; i < values.length; i++) {
        statement.setInt(i + 1, values[i]);
      }
      statement.execute();
    }
  }

  /** Keeps the server busy without using its processor. */
  static void sleep(Site site, Connection connection, int millis) throws SQLException {
    execute(
        connection,
        site.isMySql() ? "select sleep(? / 1000)" : "select pg_sleep(? / 1000.0)",
        millis);
  }
}
