package dev.cistern.cli.doctor;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;

import dev.cistern.cli.common.Table;
import dev.cistern.cli.common.Text;
import dev.cistern.cli.database.ServerLimits;
import dev.cistern.cli.doctor.Snapshot.Fleet;
import dev.cistern.cli.doctor.Snapshot.Session;
import dev.cistern.cli.doctor.Snapshot.State;
import java.io.PrintWriter;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The doctor's answer, as {@code --json} prints it.
 *
 * @param limits null if the server was too full to let the tool in
 */
record DoctorReport(
    String time,
    String url,
    String server,
    @Nullable ServerLimits limits,
    List<Group> byApplication,
    List<Group> byUser,
    List<Group> byHost,
    List<Session> idleInTransaction,
    boolean pooler,
    List<Fleet> fleets,
    List<Finding> findings,
    List<String> unseen) {

  private static final int ROWS = 10;

  /** The connections of one application, user or host. */
  record Group(String name, int connections, long active, long idle, long idleInTransaction) {}

  static DoctorReport of(String url, Snapshot snapshot) {
    List<Session> sessions = snapshot.sessions();
    return new DoctorReport(
        now(),
        url,
        snapshot.product(),
        snapshot.limits(),
        groups(sessions, Session::application),
        groups(sessions, Session::user),
        groups(sessions, Session::host),
        sessions.stream()
            .filter(session -> session.state() == State.IDLE_IN_TRANSACTION)
            .sorted(Comparator.comparing(Session::stateMillis).reversed())
            .toList(),
        snapshot.pooler(),
        snapshot.fleets(),
        FindingRules.of(snapshot),
        snapshot.unseen());
  }

  /** Reports on a server that could not be examined. */
  static DoctorReport of(String url, Finding finding) {
    List<Group> none = List.of();
    return new DoctorReport(
        now(),
        url,
        "Server",
        null,
        none,
        none,
        none,
        List.of(),
        false,
        List.of(),
        List.of(finding),
        List.of());
  }

  boolean isSerious() {
    return findings.stream().anyMatch(finding -> finding.severity() == Finding.Severity.SERIOUS);
  }

  void print(PrintWriter out) {
    out.println(Text.line(server + " at " + url + ", " + time));
    if (limits != null) {
      out.println(
          Text.format(
              "Connections: %d of %d (%d kept for superusers)%nIdle limits: %s for a session, %s in"
                  + " a transaction%nPooler in the path: %s",
              limits.connections(),
              limits.maxConnections(),
              limits.reserved(),
              limit(limits.idleLimitMillis()),
              limit(limits.idleInTransactionLimitMillis()),
              pooler ? "yes" : "none found"));
      printGroups(out);
    }
    printIdleTransactions(out);
    fleets.forEach(fleet -> printFleet(fleet, out));
    out.println();
    for (Finding finding : findings) {
      out.println(Text.format("%-8s %s", finding.severity(), Text.line(finding.problem())));
      out.println("         Fix: " + finding.fix());
    }
    unseen.forEach(what -> out.println("NOT SEEN " + Text.line(what)));
    if (!isSerious()) {
      out.println(unseen.isEmpty() ? "Nothing serious." : "Nothing serious in what could be seen.");
    }
  }

  private void printGroups(PrintWriter out) {
    Table table = new Table("lrrrr");
    addGroups(table, "Application", byApplication);
    addGroups(table, "User", byUser);
    addGroups(table, "Host", byHost);
    table.print(out);
  }

  private static void addGroups(Table table, String title, List<Group> groups) {
    table.row("", "", "", "", "");
    table.row(title, "connections", "active", "idle", "idle in transaction");
    for (Group group : groups.subList(0, Math.min(ROWS, groups.size()))) {
      String name = group.name.isEmpty() ? "(unknown)" : group.name;
      table.row("  " + name, group.connections, group.active, group.idle, group.idleInTransaction);
    }
    if (groups.size() > ROWS) {
      int rest = groups.stream().skip(ROWS).mapToInt(Group::connections).sum();
      table.row("  (" + (groups.size() - ROWS) + " more)", rest, "", "", "");
    }
  }

  private void printIdleTransactions(PrintWriter out) {
    if (idleInTransaction.isEmpty()) {
      return;
    }
    Table table = new Table("rlrrl");
    table.row("session", "client", "idle for", "open for", "blocks");
    for (Session session : idleInTransaction) {
      table.row(
          session.id(),
          session.origin(),
          FindingRules.time(session.stateMillis()),
          FindingRules.time(session.transactionMillis()),
          session.blocks().stream().map(String::valueOf).collect(joining(", ")));
    }
    out.println();
    out.println("Idle in a transaction");
    table.print(out);
  }

  private static void printFleet(Fleet fleet, PrintWriter out) {
    out.println();
    out.println(
        Text.line(
            Text.format(
                "Fleet %s on %s: %d of %s permits, held by %s",
                fleet.name(),
                fleet.database(),
                fleet.held(),
                fleet.budgets().stream().map(String::valueOf).collect(joining(" or ")),
                Text.count(fleet.pools().size(), "pool"))));
    Table table = new Table("lrl");
    table.row("pool", "holds", "client");
    fleet.pools().forEach(pool -> table.row(pool.id(), pool.held(), pool.origin()));
    table.print(out);
  }

  private static List<Group> groups(List<Session> sessions, Function<Session, String> by) {
    Map<String, Map<State, Long>> counts =
        sessions.stream()
            .collect(groupingBy(by, TreeMap::new, groupingBy(Session::state, counting())));
    return counts.entrySet().stream()
        .map(
            entry ->
                new Group(
                    entry.getKey(),
                    entry.getValue().values().stream().mapToInt(Long::intValue).sum(),
                    entry.getValue().getOrDefault(State.ACTIVE, 0L),
                    entry.getValue().getOrDefault(State.IDLE, 0L),
                    entry.getValue().getOrDefault(State.IDLE_IN_TRANSACTION, 0L)))
        .sorted(Comparator.comparing(Group::connections).reversed())
        .toList();
  }

  private static String limit(long millis) {
    return millis == 0 ? "none" : FindingRules.time(millis);
  }

  private static String now() {
    return Instant.now().truncatedTo(ChronoUnit.SECONDS).toString();
  }
}
