package dev.cistern.cli.database;

import java.sql.SQLException;
import java.util.List;
import java.util.Optional;

/**
 * What a server allows. The counts include the tool's own connection.
 *
 * @param reserved how many of {@code maxConnections} only a superuser gets
 * @param quotas the limits on single users and databases
 * @param idleLimitMillis when an idle session is ended; zero for never
 * @param idleInTransactionLimitMillis the same inside a transaction
 */
public record ServerLimits(
    int maxConnections,
    int reserved,
    int connections,
    List<Quota> quotas,
    long idleLimitMillis,
    long idleInTransactionLimitMillis) {

  /** Tells clients from the server's own processes, also for a user who cannot see their type. */
  public static final String POSTGRES_CLIENTS =
      "SELECT * FROM pg_catalog.pg_stat_activity WHERE datid IS NOT NULL AND usesysid IS NOT NULL"
          + " AND coalesce(backend_type, 'client backend') = 'client backend'";

  /**
   * A limit on one user or database.
   *
   * @param applies whether it applies to the tool's own login
   */
  public record Quota(String kind, String name, int limit, int connections, boolean applies) {}

  /** Reads the limits of a server of a known kind. */
  public static Optional<ServerLimits> of(Server server) throws SQLException {
    Optional<Server.Kind> kind = server.kind();
    if (kind.isEmpty()) {
      return Optional.empty();
    }
    return Optional.of(kind.get() == Server.Kind.POSTGRESQL ? postgres(server) : mariaDb(server));
  }

  /** Returns how many connections the tool's login could open once the tool has disconnected. */
  public int free() {
    return 1
        + quotas.stream()
            .filter(Quota::applies)
            .mapToInt(quota -> quota.limit - quota.connections)
            .reduce(maxConnections - reserved - connections, Math::min);
  }

  private static ServerLimits postgres(Server server) throws SQLException {
    String clients = "WITH clients AS (" + POSTGRES_CLIENTS + ")\n";
    List<Quota> quotas =
        quotas(
            server,
            clients
                + """
                SELECT 'user', rolname, rolconnlimit,
                  (SELECT count(*) FROM clients WHERE usesysid = r.oid), rolname = session_user
                FROM pg_catalog.pg_roles r WHERE rolconnlimit > 0 AND NOT rolsuper
                UNION ALL
                SELECT 'database', datname, datconnlimit,
                  (SELECT count(*) FROM clients WHERE datid = d.oid), datname = current_database()
                FROM pg_catalog.pg_database d WHERE datconnlimit > 0
                """);
    return limits(
        server,
        quotas,
        clients
            + """
            SELECT sum(setting::int) FILTER (WHERE name = 'max_connections'),
              sum(setting::int) FILTER (WHERE name LIKE '%reserved_connections'),
              (SELECT count(*) FROM clients),
              sum(setting::int) FILTER (WHERE name = 'idle_session_timeout'),
              sum(setting::int) FILTER (WHERE name = 'idle_in_transaction_session_timeout')
            FROM pg_catalog.pg_settings WHERE vartype = 'integer'
            """);
  }

  private static ServerLimits mariaDb(Server server) throws SQLException {
    List<Quota> quotas =
        quotas(
            server,
            """
            SELECT 'user', name, @@max_user_connections,
              (SELECT count(*) FROM information_schema.processlist WHERE user = name), TRUE
            FROM (SELECT substring_index(user(), '@', 1) AS name) me
            WHERE @@max_user_connections > 0
            """);
    int connections = server.row("SHOW GLOBAL STATUS LIKE 'Threads_connected'", r -> r.getInt(2));
    // MySQL has no such variable. There, a wait_timeout below the default of 8 hours does its job.
    String inTransaction =
        server.rows("SHOW VARIABLES LIKE 'idle_transaction_timeout'", r -> r.getString(2)).stream()
            .findFirst()
            .orElse("if(@@global.wait_timeout < 28800, @@global.wait_timeout, 0)");
    return limits(
        server,
        quotas,
        "SELECT @@max_connections, 0, "
            + (connections + ", @@global.wait_timeout * 1000, ")
            + (inTransaction + " * 1000"));
  }

  private static List<Quota> quotas(Server server, String sql) throws SQLException {
    return server.rows(
        sql,
        r -> new Quota(r.getString(1), r.getString(2), r.getInt(3), r.getInt(4), r.getBoolean(5)));
  }

  private static ServerLimits limits(Server server, List<Quota> quotas, String sql)
      throws SQLException {
    return server.row(
        sql,
        r ->
            new ServerLimits(
                r.getInt(1), r.getInt(2), r.getInt(3), quotas, r.getLong(4), r.getLong(5)));
  }
}
