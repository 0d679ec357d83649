package dev.cistern.cli.doctor;

import static dev.cistern.cli.common.Text.count;
import static dev.cistern.cli.common.Text.format;
import static dev.cistern.cli.doctor.Finding.Severity.NOTE;
import static dev.cistern.cli.doctor.Finding.Severity.SERIOUS;
import static dev.cistern.cli.doctor.Finding.Severity.WARNING;

import dev.cistern.cli.common.Durations;
import dev.cistern.cli.database.ServerLimits;
import dev.cistern.cli.doctor.Snapshot.Fleet;
import dev.cistern.cli.doctor.Snapshot.Session;
import dev.cistern.cli.doctor.Snapshot.State;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;

/** The rules that turn a snapshot into findings. */
final class FindingRules {
  static final String SHRINK =
      "Size the pools with 'cistern plan', or share the limit with fleetBudget or PgBouncer.";

  // Every transaction idles for a moment between its statements.
  private static final long BLOCKING_MILLIS = 250;
  private static final long LINGERING_MILLIS = 5_000;
  private static final long ABANDONED_MILLIS = 300_000;
  private static final long USUAL_LIFETIME_MILLIS = 1_800_000;

  private final Snapshot snapshot;
  private final ServerLimits limits;
  private final List<Finding> findings = new ArrayList<>();

  private FindingRules(Snapshot snapshot) {
    this.snapshot = snapshot;
    this.limits = snapshot.limits();
  }

  /** Returns the findings, the worst first. */
  static List<Finding> of(Snapshot snapshot) {
    FindingRules diagnosis = new FindingRules(snapshot);
    diagnosis.checkLimits();
    snapshot.sessions().forEach(diagnosis::checkSession);
    diagnosis.checkIdleLimits();
    diagnosis.checkPooler();
    diagnosis.checkFleets();
    return diagnosis.findings.stream().sorted(Comparator.comparing(Finding::severity)).toList();
  }

  static String time(long millis) {
    return Durations.format(Duration.ofMillis(millis));
  }

  private int usable() {
    return limits.maxConnections() - limits.reserved();
  }

  private void checkLimits() {
    checkLimit("The server", limits.connections(), usable());
    for (ServerLimits.Quota quota : limits.quotas()) {
      checkLimit("The " + quota.kind() + " " + quota.name(), quota.connections(), quota.limit());
    }
  }

  private void checkLimit(String who, int used, int limit) {
    // A fleet fills its budget on purpose, and goes no further.
    int budgeted = snapshot.fleets().stream().mapToInt(Fleet::held).sum();
    boolean planned = used < limit && budgeted >= 0.9 * used;
    if (used >= 0.75 * limit) {
      add(
          used >= 0.9 * limit && !planned ? SERIOUS : WARNING,
          "connections",
          format("%s has %d of the %d connections that applications may open.", who, used, limit),
          SHRINK);
    }
  }

  private void checkSession(Session session) {
    String who = format("Session %d (%s)", session.id(), session.origin());
    String end = "To end it now: " + snapshot.inspector().terminate(session.id()) + ".";
    boolean blocking = !session.blocks().isEmpty();
    String blocked = "blocks " + count(session.blocks().size(), "session") + " " + session.blocks();
    long idle = session.stateMillis();
    if (session.state() == State.IDLE_IN_TRANSACTION) {
      boolean serious = idle >= (blocking ? BLOCKING_MILLIS : ABANDONED_MILLIS);
      if (serious || blocking || idle >= LINGERING_MILLIS) {
        add(
            serious ? SERIOUS : WARNING,
            "idle-in-transaction",
            format(
                "%s has been idle in a transaction for %s%s.",
                who, time(idle), blocking ? ", and " + blocked : ""),
            "Commit before slow work, and close the connection on every path. " + end);
      }
    } else if (blocking && session.state() != State.ACTIVE) {
      add(
          WARNING,
          "blocking",
          who + " " + blocked + ".",
          "Find out why it keeps its locks. " + end);
    }
  }

  private void checkIdleLimits() {
    long idleLimit = limits.idleLimitMillis();
    if (idleLimit > 0 && idleLimit <= USUAL_LIFETIME_MILLIS) {
      add(
          NOTE,
          "idle-limit",
          "The server ends sessions that are idle for " + time(idleLimit) + ".",
          "Cistern keeps its connections alive within that. In other pools, set maxLifetime or"
              + " keepaliveTime below it.");
    }
    if (limits.idleInTransactionLimitMillis() == 0) {
      add(
          NOTE,
          "no-transaction-limit",
          "Nothing ends a forgotten transaction, so it keeps its locks for ever.",
          snapshot.inspector().limitIdleTransactions());
    }
  }

  private void checkPooler() {
    if (snapshot.pooler()) {
      add(
          NOTE,
          "pooler",
          "A pooler or proxy is in the path. The connections shown are its own to the server.",
          "If it is PgBouncer, set the pool's pooler property to its pool_mode.");
    }
  }

  private void checkFleets() {
    int budgets = 0;
    for (Fleet fleet : snapshot.fleets()) {
      int budget = Collections.max(fleet.budgets());
      budgets += budget;
      if (fleet.budgets().size() > 1) {
        add(
            WARNING,
            "fleet-disagrees",
            format("The pools of fleet %s have budgets of %s.", fleet.name(), fleet.budgets()),
            "The largest holds. Unless a deploy is under way, give all the same fleetBudget.");
      }
      if (fleet.pools().size() >= budget) {
        add(
            WARNING,
            "fleet-full",
            format("Fleet %s has one pool for each of its %d permits.", fleet.name(), budget),
            "Further instances take turns. Raise fleetBudget, or put PgBouncer in front.");
      }
    }
    if (budgets > usable()) {
      add(
          SERIOUS,
          "fleet-too-large",
          format("Fleet budgets total %d, but the server allows only %d.", budgets, usable()),
          "Lower fleetBudget to the number that 'cistern plan' shows as available.");
    }
  }

  private void add(Finding.Severity severity, String code, String problem, String fix) {
    findings.add(new Finding(severity, code, problem, fix));
  }
}
