package dev.cistern.jdbc.internal.sql;

import static dev.cistern.jdbc.internal.sql.RoutineSummary.ANY_CHANGE;
import static dev.cistern.jdbc.internal.sql.RoutineSummary.CHANGES;
import static dev.cistern.jdbc.internal.sql.RoutineSummary.MAY_CHANGE;
import static dev.cistern.jdbc.internal.sql.RoutineSummary.PERMANENT;
import static dev.cistern.jdbc.internal.sql.RoutineSummary.UNKNOWN;
import static dev.cistern.jdbc.internal.sql.RoutineSummary.WRITES;

import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * What a database's routines, views and triggers may do to a session, closed over the calls between
 * them. Overloads and schemas are not told apart. Immutable.
 */
public final class Routines {
  /** For a catalogue that is hidden or has not been read: all SQL may change the session. */
  public static final Routines UNREAD =
      new Routines(
          Map.of(CallGraph.ANY_SQL, MAY_CHANGE, CallGraph.LOGIN, MAY_CHANGE),
          Set.of(),
          "",
          UNKNOWN);

  /** For a database whose catalogue is not understood: only a call may change the session. */
  public static final Routines ABSENT = new Routines(Map.of(), Set.of(), "", UNKNOWN);

  /** Where a change to the session is of no concern: a call may only write. */
  public static final Routines IGNORED =
      new Routines(Map.of(), Set.of(), "", UNKNOWN & ~MAY_CHANGE);

  /** Holds no zero. */
  private final Map<Long, Integer> risks;

  private final Set<Long> known;
  private final String cost;
  private final int riskOfUnknown;

  private final boolean harmless;

  private Routines(Map<Long, Integer> risks, Set<Long> known, String cost, int riskOfUnknown) {
    this.risks = risks;
    this.known = known;
    this.cost = cost;
    this.riskOfUnknown = riskOfUnknown;
    this.harmless = risks.isEmpty();
  }

  /**
   * Takes time linear in the names that the bodies hold.
   *
   * @param complete false if a body may call a routine that the catalogue hides
   */
  public static Routines of(List<RoutineSummary> all, boolean complete) {
    CallGraph graph = new CallGraph(all, complete);
    return new Routines(graph.risks, graph.known, graph.cost(), 0);
  }

  /** Returns the effects of SQL together with those of the code that it may run. */
  public SqlEffects judge(SqlEffects sql) {
    int risk = (sql.hasUnknownCalls() ? riskOfUnknown : 0) | (harmless ? 0 : riskOf(sql));
    return risk == 0 ? sql : with(sql, risk);
  }

  private int riskOf(SqlEffects sql) {
    int risk = 0;
    if (sql.has(SqlHint.EVALUATES)) {
      boolean writes = sql.mayWrite();
      for (long name : sql.mentions.names) {
        risk |= riskOf(name) | (writes ? riskOf(CallGraph.writeTo(name)) : 0);
      }
      if (sql.mentions.everything) {
        risk = CallGraph.uncertain(risks.values().stream().reduce(0, (a, b) -> a | b));
      } else if (writes) {
        risk |=
            riskOf(CallGraph.ANY_WRITE)
                | (sql.mentions.names.length == 0 ? riskOf(CallGraph.UNNAMED_WRITE) : 0);
      }
      risk |= riskOf(CallGraph.ANY_SQL);
      if (sql.has(SqlHint.DEFINES)) {
        // DDL mostly names a routine without running it.
        risk = CallGraph.uncertain(risk | riskOf(CallGraph.DEFINITION));
      }
    }
    boolean sets = sql.has(SqlHint.SETS) || (risk & (SqlHint.SETS.bit() | MAY_CHANGE)) != 0;
    return risk | (sets ? riskOf(CallGraph.PLANNING) : 0);
  }

  private static SqlEffects with(SqlEffects sql, int risk) {
    SqlEffects.Builder judged =
        new SqlEffects.Builder()
            .add(sql)
            .add(sql.mentions.withHints(risk & ~(ANY_CHANGE | WRITES)));
    if ((risk & WRITES) != 0) {
      judged.add(SqlEffects.Effect.WRITE);
    }
    if ((risk & CHANGES) != 0) {
      judged.add(SessionChange.ROUTINE);
    }
    if ((risk & MAY_CHANGE) != 0) {
      judged.add(SessionChange.INDIRECT);
    }
    if ((risk & PERMANENT) != 0) {
      judged.add(SessionChange.PERMANENT);
    }
    return judged.build();
  }

  private int riskOf(long key) {
    return risks.getOrDefault(key, 0);
  }

  /** Takes one of {@link SqlEffects#unknownCalls}. */
  public boolean knows(long call) {
    return known.contains(call);
  }

  /** Returns whether a login may change the session, which a reset would then lose. */
  public boolean mayChangeAtLogin() {
    return (riskOf(CallGraph.LOGIN) & ANY_CHANGE) != 0;
  }

  /** Returns whether all SQL is judged as by the other. */
  public boolean judgesLike(Routines other) {
    return risks.equals(other.risks) && riskOfUnknown == other.riskOfUnknown;
  }

  /** Says what makes ordinary SQL cost a reset; empty if nothing does. */
  public String cost() {
    return cost;
  }
}
