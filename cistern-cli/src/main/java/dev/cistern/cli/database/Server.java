package dev.cistern.cli.database;

import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.postgresql.PGConnection;

/** An open connection on which the tool asks questions. It sets nothing in the session. */
public record Server(Connection connection, Duration timeout) {
  /** Questions to a server. */
  public interface Reading<T> {
    T from(Server server) throws SQLException;
  }

  /** Turns the current row into a value. */
  public interface Row<T> {
    T read(ResultSet row) throws SQLException;
  }

  /** The kinds of server whose limits and sessions the tool can read. */
  public enum Kind {
    POSTGRESQL,
    MARIADB,
    MYSQL
  }

  /** Returns the server's product name and version. */
  public String product() throws SQLException {
    return connection.getMetaData().getDatabaseProductName()
        + " "
        + connection.getMetaData().getDatabaseProductVersion().split("[ -]", 2)[0];
  }

  public Optional<Kind> kind() throws SQLException {
    return switch (connection.getMetaData().getDatabaseProductName()) {
      case "PostgreSQL" -> Optional.of(Kind.POSTGRESQL);
      // Each of the two drivers may report its own server's name for the other's.
      case "MariaDB", "MySQL" ->
          Optional.of(
              row("SELECT version()", row -> row.getString(1)).contains("MariaDB")
                  ? Kind.MARIADB
                  : Kind.MYSQL);
      default -> Optional.empty();
    };
  }

  /** A pooler makes up the process id that it gives a client at login. */
  public boolean isPostgresPooler() throws SQLException {
    try {
      return connection instanceof PGConnection postgres
          && postgres.getBackendPID() != row("SELECT pg_backend_pid()", row -> row.getInt(1));
    } catch (SQLException e) {
      if (connection.isClosed()) {
        throw e;
      }
      return false; // Another server that speaks PostgreSQL's protocol.
    }
  }

  public <T> List<T> rows(String sql, Row<T> reader) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      // Once the tool has given up, the query should stop on the server too.
      statement.setQueryTimeout((int) timeout.toSeconds() + 1);
      try (ResultSet rows = statement.executeQuery(sql)) {
        List<T> values = new ArrayList<>();
        while (rows.next()) {
          values.add(reader.read(rows));
        }
        return values;
      }
    }
  }

  public <T> T row(String sql, Row<T> reader) throws SQLException {
    return rows(sql, reader).get(0);
  }
}
