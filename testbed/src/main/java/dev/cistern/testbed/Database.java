package dev.cistern.testbed;

import static dev.cistern.testbed.ServerProcess.unchecked;

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;

/**
 * A login to one database. It lasts as long as its server. The methods that run SQL do so on a
 * connection of their own, and throw unchecked exceptions.
 *
 * @param scheme the URL's word for the driver: {@code postgresql}, {@code mariadb} and so on
 */
public record Database(String scheme, int port, String name, String user, String password) {

  /** Returns the JDBC URL, with no credentials and the given {@code key=value} parameters. */
  public String url(String... parameters) {
    String url = "jdbc:" + scheme + "://" + ServerProcess.HOST + ":" + port + "/" + name;
    return parameters.length == 0 ? url : url + "?" + String.join("&", parameters);
  }

  /** Returns the same login at another port, such as that of a relay, a pooler or a standby. */
  public Database at(int otherPort) {
    return new Database(scheme, otherPort, name, user, password);
  }

  /** Returns the same database for another user. */
  public Database as(String otherUser, String otherPassword) {
    return new Database(scheme, port, name, otherUser, otherPassword);
  }

  /** Returns the same login through MySQL's driver. */
  public Database withMySqlDriver() {
    return new Database("mysql", port, name, user, password);
  }

  public Connection connect(String... parameters) throws SQLException {
    return DriverManager.getConnection(url(parameters), user, password);
  }

  /** Runs statements in auto-commit mode. */
  public void execute(String... statements) {
    try (Connection connection = connect();
        Statement statement = connection.createStatement()) {
      for (String sql : statements) {
        statement.execute(sql);
      }
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }

  /** Returns the first column of each row. */
  public List<String> column(String sql) {
    return unchecked(
        () -> {
          try (Connection connection = connect()) {
            return column(connection, sql);
          }
        });
  }

  /** Returns the first column of each row, as the given connection sees it. */
  public static List<String> column(Connection connection, String sql) throws SQLException {
    try (Statement statement = connection.createStatement();
        ResultSet rows = statement.executeQuery(sql)) {
      List<String> values = new ArrayList<>();
      while (rows.next()) {
        values.add(rows.getString(1));
      }
      return values;
    }
  }

  /** Returns the first column of the first row. */
  public String text(String sql) {
    return column(sql).get(0);
  }

  /** Returns the first column of the first row, as the given connection sees it. */
  public static String text(Connection connection, String sql) throws SQLException {
    return column(connection, sql).get(0);
  }

  /** Returns the first column of the first row. */
  public long number(String sql) {
    return Long.parseLong(text(sql));
  }
}
