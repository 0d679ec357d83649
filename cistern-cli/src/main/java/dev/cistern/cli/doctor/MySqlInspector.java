package dev.cistern.cli.doctor;

import static java.util.stream.Collectors.toMap;

import dev.cistern.cli.common.Text;
import dev.cistern.cli.database.Server;
import dev.cistern.cli.database.ServerLimits;
import dev.cistern.cli.doctor.Snapshot.Session;
import dev.cistern.cli.doctor.Snapshot.State;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.mariadb.jdbc.Connection;

/** Examines MySQL or MariaDB, where a user without PROCESS sees only their own sessions. */
final class MySqlInspector implements ServerInspector {
  private static final String SESSIONS =
      """
      SELECT id, user, host, command = 'Sleep', time * 1000 /*M! * 0 + floor(time_ms) */
      FROM information_schema.processlist
      WHERE user NOT IN ('system user', 'event_scheduler') ORDER BY id
      """;
  private static final String TRANSACTIONS =
      """
      SELECT trx_mysql_thread_id,
        1000 * timestampdiff(SECOND, trx_started, convert_tz(now(), @@time_zone, 'SYSTEM'))
      FROM information_schema.innodb_trx
      """;
  private static final String MARIADB_WAITS =
      """
      SELECT DISTINCT blocker.trx_mysql_thread_id, waiter.trx_mysql_thread_id
      FROM information_schema.innodb_lock_waits waits
      JOIN information_schema.innodb_trx blocker ON blocker.trx_id = waits.blocking_trx_id
      JOIN information_schema.innodb_trx waiter ON waiter.trx_id = waits.requesting_trx_id
      """;

  /** Row locks, and then metadata locks on tables. */
  private static final String MYSQL_WAITS =
      """
      SELECT blocker.trx_mysql_thread_id, waiter.trx_mysql_thread_id
      FROM performance_schema.data_lock_waits
      JOIN information_schema.innodb_trx blocker ON blocker.trx_id = blocking_engine_transaction_id
      JOIN information_schema.innodb_trx waiter ON waiter.trx_id = requesting_engine_transaction_id
      UNION
      SELECT blocker.processlist_id, waiter.processlist_id
      FROM performance_schema.metadata_locks held
      JOIN performance_schema.metadata_locks wanted USING (object_type, object_schema, object_name)
      JOIN performance_schema.threads blocker ON blocker.thread_id = held.owner_thread_id
      JOIN performance_schema.threads waiter ON waiter.thread_id = wanted.owner_thread_id
      WHERE held.lock_status = 'GRANTED' AND wanted.lock_status = 'PENDING'
        AND blocker.thread_id <> waiter.thread_id
      """;

  private static final String APPLICATIONS =
      """
      SELECT processlist_id, attr_value FROM performance_schema.session_connect_attrs
      WHERE attr_name = 'program_name' AND attr_value IS NOT NULL
      """;
  private static final String SCHEMA_WAITS =
      "SELECT count(*) FROM information_schema.processlist WHERE state LIKE '%metadata lock'";

  private final boolean mariaDb;

  MySqlInspector(boolean mariaDb) {
    this.mariaDb = mariaDb;
  }

  @Override
  public Snapshot examine(Server server, ServerLimits limits) throws SQLException {
    List<String> unseen = new ArrayList<>();
    Map<Long, Long> ages =
        orUnseen(
            server,
            s -> byId(s, TRANSACTIONS, row -> row.getLong(2)),
            unseen,
            "Other users' sessions, and all transactions and lock waits. To see them, grant this"
                + " user PROCESS ON *.*");
    Map<Long, List<Long>> waiters =
        mariaDb && ages.isEmpty()
            ? Map.of()
            : orUnseen(
                server,
                s -> ServerInspector.waitersByBlocker(s, mariaDb ? MARIADB_WAITS : MYSQL_WAITS),
                unseen,
                mariaDb
                    ? "Who blocks whom: this server has no information_schema.innodb_lock_waits"
                    : "Who blocks whom. That needs PROCESS, and SELECT on performance_schema");
    Map<Long, String> applications = applications(server, unseen);
    List<Session> sessions =
        server.rows(
            SESSIONS,
            row -> {
              long id = row.getLong(1);
              State asleep = ages.containsKey(id) ? State.IDLE_IN_TRANSACTION : State.IDLE;
              return new Session(
                  id,
                  applications.getOrDefault(id, ""),
                  row.getString(2),
                  row.getString(3).replaceFirst(":\\d+$", ""),
                  row.getBoolean(4) ? asleep : State.ACTIVE,
                  row.getLong(5),
                  Math.max(row.getLong(5), ages.getOrDefault(id, 0L)),
                  waiters.getOrDefault(id, List.of()));
            });
    int schemaWaits = server.row(SCHEMA_WAITS, row -> row.getInt(1));
    if (schemaWaits > 0 && (mariaDb || waiters.isEmpty())) {
      unseen.add(
          "Who holds the metadata lock awaited by "
              + Text.count(schemaWaits, "session")
              + ". Suspect the oldest transaction");
    }
    return new Snapshot(
        this, server.product(), limits, sessions, isProxied(server), List.of(), unseen);
  }

  @Override
  public String terminate(long session) {
    return "KILL " + session;
  }

  @Override
  public String limitIdleTransactions() {
    return mariaDb
        ? "SET GLOBAL idle_transaction_timeout = 60"
        : "MySQL can only end every idle session: SET PERSIST wait_timeout = 600";
  }

  private static Map<Long, String> applications(Server server, List<String> unseen)
      throws SQLException {
    String what = "Application names. They need performance_schema=ON, and SELECT on that schema";
    if (!server.row("SELECT @@performance_schema", row -> row.getBoolean(1))) {
      unseen.add(what);
      return Map.of();
    }
    return orUnseen(server, s -> byId(s, APPLICATIONS, row -> row.getString(2)), unseen, what);
  }

  /** A proxy greets a client with a connection id of its own. */
  private static boolean isProxied(Server server) throws SQLException {
    return server.connection() instanceof Connection greeted
        && greeted.getThreadId() != server.row("SELECT connection_id()", row -> row.getLong(1));
  }

  private static <T> Map<Long, T> byId(Server server, String sql, Server.Row<T> value)
      throws SQLException {
    return server.rows(sql, row -> Map.entry(row.getLong(1), value.read(row))).stream()
        .collect(toMap(Map.Entry::getKey, Map.Entry::getValue, (first, second) -> first));
  }

  private static <T> Map<Long, T> orUnseen(
      Server server, Server.Reading<Map<Long, T>> reading, List<String> unseen, String what)
      throws SQLException {
    try {
      return reading.from(server);
    } catch (SQLException e) {
      // Class 42 is a missing privilege or table.
      if (!String.valueOf(e.getSQLState()).startsWith("42")) {
        throw e;
      }
      unseen.add(what);
      return Map.of();
    }
  }
}
