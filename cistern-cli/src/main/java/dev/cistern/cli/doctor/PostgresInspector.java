package dev.cistern.cli.doctor;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toMap;

import dev.cistern.cli.common.Text;
import dev.cistern.cli.database.Server;
import dev.cistern.cli.database.ServerLimits;
import dev.cistern.cli.doctor.Snapshot.Fleet;
import dev.cistern.cli.doctor.Snapshot.Member;
import dev.cistern.cli.doctor.Snapshot.Session;
import dev.cistern.cli.doctor.Snapshot.State;
import java.sql.SQLException;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.Function;

/** Examines PostgreSQL. Every user may read its locks, but not other users' states and hosts. */
final class PostgresInspector implements ServerInspector {
  private static final String WAITS =
      """
      SELECT DISTINCT unnest(pg_catalog.pg_blocking_pids(pid)), pid
      FROM pg_catalog.pg_locks WHERE NOT granted ORDER BY 1, 2
      """;
  private static final String SESSIONS =
      """
      SELECT pid, application_name, coalesce(usename, ''),
        coalesce(host(client_addr), CASE WHEN client_port = -1 THEN 'local' ELSE '' END),
        CASE WHEN state = 'idle' THEN 'IDLE'
          WHEN state LIKE 'idle in%' THEN 'IDLE_IN_TRANSACTION'
          WHEN state IS NULL OR state = 'disabled' THEN 'HIDDEN' ELSE 'ACTIVE' END,
        (extract(epoch FROM clock_timestamp() - state_change) * 1000)::int8,
        (extract(epoch FROM clock_timestamp() - coalesce(xact_start, state_change)) * 1000)::int8
      FROM (
      """
          + ServerLimits.POSTGRES_CLIENTS
          + ") clients ORDER BY pid";

  /** Reads the advisory locks of fleets, whose layout is the same in every version of Cistern. */
  private static final String PERMITS =
      """
      SELECT * FROM (
        SELECT d.datname, l.classid::int8 AS key,
          max(l.objid::int8) FILTER (WHERE l.objsubid = 1) AS member,
          max(-l.objid::int4::int8) FILTER (WHERE l.objsubid = 2 AND l.objid::int4 < 0) AS budget,
          max(l.objid::int4) FILTER (WHERE l.objsubid = 2 AND l.objid::int4 > 0) AS permit, l.pid
        FROM pg_catalog.pg_locks l JOIN pg_catalog.pg_database d ON d.oid = l.database
        WHERE l.locktype = 'advisory' AND l.granted AND l.classid::int8 >> 24 = x'63'::int
        GROUP BY d.datname, l.classid, l.pid) held
      WHERE member IS NOT NULL AND budget IS NOT NULL AND permit IS NOT NULL
      ORDER BY datname, key, member
      """;

  private final List<String> fleetNames;

  PostgresInspector(List<String> fleetNames) {
    this.fleetNames = fleetNames;
  }

  @Override
  public Snapshot examine(Server server, ServerLimits limits) throws SQLException {
    Map<Long, List<Long>> waiters = ServerInspector.waitersByBlocker(server, WAITS);
    List<Session> sessions =
        server.rows(
            SESSIONS,
            row ->
                new Session(
                    row.getLong(1),
                    row.getString(2),
                    row.getString(3),
                    row.getString(4),
                    State.valueOf(row.getString(5)),
                    row.getLong(6),
                    row.getLong(7),
                    waiters.getOrDefault(row.getLong(1), List.of())));
    long hidden = sessions.stream().filter(session -> session.state() == State.HIDDEN).count();
    List<String> unseen =
        hidden == 0
            ? List.of()
            : List.of(
                "The state, age and host of "
                    + Text.count(hidden, "session")
                    + " of other users. To see them: GRANT pg_read_all_stats TO "
                    + server.row("SELECT quote_ident(session_user)", row -> row.getString(1)));
    return new Snapshot(
        this,
        server.product(),
        limits,
        sessions,
        server.isPostgresPooler(),
        fleets(server, sessions),
        unseen);
  }

  @Override
  public String terminate(long session) {
    return "SELECT pg_terminate_backend(" + session + ")";
  }

  @Override
  public String limitIdleTransactions() {
    return "ALTER ROLE <application's role> SET idle_in_transaction_session_timeout = '60s'";
  }

  private record Permit(String database, int key, long member, int budget, long pid) {}

  private List<Fleet> fleets(Server server, List<Session> sessions) throws SQLException {
    Map<Long, String> origins = sessions.stream().collect(toMap(Session::id, Session::origin));
    List<Permit> permits =
        server.rows(
            PERMITS,
            row ->
                new Permit(
                    row.getString("datname"),
                    row.getInt("key"),
                    row.getLong("member"),
                    row.getInt("budget"),
                    row.getLong("pid")));
    return groups(permits, permit -> Map.entry(permit.database, permit.key)).stream()
        .map(
            fleet ->
                new Fleet(
                    name(fleet.get(0).key),
                    fleet.get(0).database,
                    fleet.stream().map(Permit::budget).distinct().sorted().toList(),
                    fleet.size(),
                    members(fleet, origins)))
        .toList();
  }

  private static List<Member> members(List<Permit> fleet, Map<Long, String> origins) {
    return groups(fleet, Permit::member).stream()
        .map(
            pool ->
                new Member(
                    Text.format("%08x", pool.get(0).member),
                    origins.getOrDefault(pool.get(0).pid, ""),
                    pool.get(0).budget,
                    pool.size()))
        .sorted(Comparator.comparing(Member::held).reversed())
        .toList();
  }

  private static Collection<List<Permit>> groups(
      List<Permit> permits, Function<Permit, Object> by) {
    return permits.stream().collect(groupingBy(by, LinkedHashMap::new, toList())).values();
  }

  /** The server has only 24 bits of a hash of a fleet's name. */
  private String name(int key) {
    return fleetNames.stream()
        .filter(
            name ->
                ((UUID.nameUUIDFromBytes(name.getBytes(UTF_8)).getLeastSignificantBits() ^ key)
                        & 0xFFFFFF)
                    == 0)
        .findFirst()
        .orElse(Text.format("#%08x", key));
  }
}
