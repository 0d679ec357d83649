package dev.cistern.jdbc.internal.watch;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.cistern.jdbc.internal.dialect.Backend;
import dev.cistern.jdbc.internal.session.Quietly;
import dev.cistern.jdbc.internal.sql.SqlSyntax;
import dev.cistern.jdbc.internal.watch.Sighting.State;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/** The SQL that finds and ends a user's own backends, which takes no privilege. */
final class BackendQueries {
  // A row is an id, a mark, whether it waits for its client, and who blocks it.
  private static final String POSTGRES =
      """
      SELECT pid, extract(epoch FROM backend_start)::text, wait_event IN ('ClientRead', 'ClientWrite'),
        CASE wait_event_type WHEN 'Lock' THEN nullif(array_to_string(pg_blocking_pids(pid), ', '), '') END
      FROM pg_catalog.pg_stat_activity WHERE pid IN (%s)
      """;
  private static final String MYSQL =
      """
      SELECT ID, HOST, COMMAND = 'Sleep' OR STATE IN ('Sending to client', 'Writing to net', 'Receiving from client', 'Reading from net'), NULL
      FROM information_schema.PROCESSLIST WHERE ID IN (%s)
      """;

  /** It takes the PROCESS privilege, and SELECT on the view. */
  private static final String MYSQL_BLOCKERS =
      "SELECT waiting_pid, GROUP_CONCAT(DISTINCT blocking_pid SEPARATOR ', ') FROM sys.innodb_lock_waits GROUP BY waiting_pid";

  private static final String POSTGRES_WAITS =
      """
      SELECT (extract(epoch FROM clock_timestamp() - query_start) * 1e9)::bigint FROM pg_catalog.pg_stat_activity
      WHERE usename = session_user AND datname = current_database() AND state = 'active' AND wait_event_type IS DISTINCT FROM 'Client'
      ORDER BY 1 DESC
      """;

  private BackendQueries() {}

  /** Takes at least one backend, and returns a sighting of each. */
  static Map<Backend, Sighting> find(Connection connection, Collection<Backend> backends)
      throws SQLException {
    boolean postgres = backends.iterator().next().syntax() == SqlSyntax.POSTGRESQL;
    Map<Backend, Sighting> seen = new HashMap<>();
    Map<Long, Backend> here = new HashMap<>();
    try (Statement statement = connection.createStatement()) {
      ResultSet server =
          statement.executeQuery(
              "SELECT " + (postgres ? Backend.POSTGRES_SERVER : Backend.MYSQL_SERVER));
      server.next();
      for (Backend backend : backends) {
        boolean same = backend.server().equals(server.getString(1));
        seen.put(backend, same ? Sighting.GONE : Sighting.UNKNOWN);
        if (same) {
          here.put(backend.id(), backend);
        }
      }
      if (!here.isEmpty()) {
        Map<Long, String> blockers = postgres ? Map.of() : blockersOnMySql(statement);
        ResultSet rows =
            statement.executeQuery(
                (postgres ? POSTGRES : MYSQL)
                    .formatted(here.keySet().stream().map(String::valueOf).collect(joining(", "))));
        while (rows.next()) {
          Backend backend = requireNonNull(here.get(rows.getLong(1)));
          seen.put(backend, sighting(backend, rows, blockers.get(backend.id())));
        }
      }
    }
    return seen;
  }

  private static Sighting sighting(Backend backend, ResultSet row, @Nullable String blocker)
      throws SQLException {
    String mark = row.getString(2);
    if (mark == null) {
      return Sighting.UNKNOWN;
    }
    boolean same =
        backend.syntax() == SqlSyntax.POSTGRESQL
            ? Double.parseDouble(mark) <= Double.parseDouble(backend.mark())
            : mark.equals(backend.mark());
    return same
        ? new Sighting(
            row.getBoolean(3) ? State.WAITING_FOR_CLIENT : State.WORKING,
            blocker == null ? row.getString(4) : blocker)
        : Sighting.GONE;
  }

  private static Map<Long, String> blockersOnMySql(Statement statement) {
    Map<Long, String> blockers = new HashMap<>();
    Quietly.attempt(
        "see who blocks whom",
        () -> {
          ResultSet rows = statement.executeQuery(MYSQL_BLOCKERS);
          while (rows.next()) {
            blockers.put(rows.getLong(1), rows.getString(2));
          }
        });
    return blockers;
  }

  /**
   * Returns the ages in nanoseconds of the user's statements that run or wait in PostgreSQL, oldest
   * first; none if the server cannot tell.
   */
  static Queue<Long> agesOfWaiting(Connection connection) throws SQLException {
    Queue<Long> ages = new ArrayDeque<>();
    try (Statement statement = connection.createStatement()) {
      ResultSet rows = statement.executeQuery(POSTGRES_WAITS);
      while (rows.next()) {
        ages.add(rows.getLong(1));
      }
    } catch (SQLException e) {
      if (connection.isClosed()) {
        throw e;
      }
    }
    return ages;
  }

  /** Ends a backend that has just been sighted, which rolls back what it has not committed. */
  static void terminate(Connection connection, Backend backend) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      statement.execute(
          (backend.syntax() == SqlSyntax.POSTGRESQL
                  ? "SELECT pg_catalog.pg_terminate_backend(%d)"
                  : "KILL %d")
              .formatted(backend.id()));
    }
  }
}
