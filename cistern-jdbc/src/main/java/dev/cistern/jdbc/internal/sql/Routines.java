package dev.cistern.jdbc.internal.sql;

import static dev.cistern.jdbc.internal.sql.RoutineSummary.ANY_CHANGE;
import static dev.cistern.jdbc.internal.sql.RoutineSummary.CHANGES;
import static dev.cistern.jdbc.internal.sql.RoutineSummary.MAY_CHANGE;
import static dev.cistern.jdbc.internal.sql.RoutineSummary.PERMANENT;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.LongStream;

/**
 * What a database's routines, views and triggers may do to a session, closed over the calls between
 * them. Overloads and schemas are not told apart. Immutable.
 */
public final class Routines {
  // What runs unnamed has a key that no SQL name hashes to.
  private static final long ON_WRITE = Mentions.word(" write");
  private static final long ON_DEFINITION = Mentions.word(" definition");
  private static final long ON_ANY_SQL = Mentions.word(" any");
  private static final long ON_LOGIN = Mentions.word(" login");

  /** For a catalogue that is hidden or has not been read: all SQL may change the session. */
  public static final Routines UNREAD =
      new Routines(Map.of(ON_ANY_SQL, MAY_CHANGE, ON_LOGIN, MAY_CHANGE), Set.of(), "", MAY_CHANGE);

  /** For a database whose catalogue is not understood: only a call may change the session. */
  public static final Routines ABSENT = new Routines(Map.of(), Set.of(), "", MAY_CHANGE);

  /** Holds no zero. */
  private final Map<Long, Integer> risks;

  private final Set<Long> known;
  private final String cost;
  private final int riskOfUnknown;

  private Routines(Map<Long, Integer> risks, Set<Long> known, String cost, int riskOfUnknown) {
    this.risks = risks;
    this.known = known;
    this.cost = cost;
    this.riskOfUnknown = riskOfUnknown;
  }

  /**
   * Takes time linear in the names that the bodies hold.
   *
   * @param complete false if a body may call a routine that the catalogue hides
   */
  public static Routines of(List<RoutineSummary> all, boolean complete) {
    Set<Long> known = new HashSet<>();
    all.forEach(routine -> known.addAll(keys(routine)));
    Map<Long, List<RoutineSummary>> callers = new HashMap<>();
    for (RoutineSummary routine : all) {
      LongStream.concat(
              Arrays.stream(routine.mentions.names),
              routine.writes ? LongStream.of(ON_WRITE) : LongStream.empty())
          .filter(known::contains)
          .forEach(
              callee -> callers.computeIfAbsent(callee, key -> new ArrayList<>()).add(routine));
    }
    Closure closure = new Closure(callers);
    for (RoutineSummary routine : all) {
      boolean callsHidden =
          !complete && !Arrays.stream(routine.mentions.unknownCalls).allMatch(known::contains);
      closure.spread(routine, routine.risk | (callsHidden ? MAY_CHANGE : 0));
    }
    return new Routines(closure.risks, known, closure.cost(), 0);
  }

  private static List<Long> keys(RoutineSummary routine) {
    String name = routine.name.toLowerCase(Locale.ROOT);
    return switch (routine.trigger) {
      case CALL -> List.of(Mentions.call(name));
      case NAME -> List.of(Mentions.call(name), Mentions.word(name));
      case WRITE -> List.of(ON_WRITE);
      case DEFINITION -> List.of(ON_DEFINITION);
      case ANY_SQL -> List.of(ON_ANY_SQL);
      case LOGIN -> List.of(ON_LOGIN);
    };
  }

  /** Passes each risk on to the callers, until nothing changes. */
  private static final class Closure {
    private record Step(RoutineSummary routine, int risk) {}

    final Map<Long, Integer> risks = new HashMap<>();
    private final Map<Long, List<RoutineSummary>> callers;
    private final Map<Long, String> culprits = new HashMap<>();

    Closure(Map<Long, List<RoutineSummary>> callers) {
      this.callers = callers;
    }

    void spread(RoutineSummary from, int risk) {
      Deque<Step> steps = new ArrayDeque<>(List.of(new Step(from, risk)));
      for (Step step = steps.poll(); step != null; step = steps.poll()) {
        for (long key : keys(step.routine)) {
          int before = risks.getOrDefault(key, 0);
          int after =
              before
                  | (key == Mentions.call(step.routine.name.toLowerCase(Locale.ROOT))
                      ? step.risk
                      : uncertain(step.risk));
          if (after != before) {
            risks.put(key, after);
            if ((after & ANY_CHANGE) != 0) {
              culprits.putIfAbsent(key, step.routine.name);
            }
            callers
                .getOrDefault(key, List.of())
                .forEach(caller -> steps.add(new Step(caller, after)));
          }
        }
      }
    }

    String cost() {
      String culprit = culprits.getOrDefault(ON_ANY_SQL, culprits.get(ON_WRITE));
      return culprit == null
          ? ""
          : "Every borrower who %s is followed by a reset, because %s may change the session."
              .formatted(culprits.containsKey(ON_ANY_SQL) ? "runs SQL" : "writes", culprit);
    }
  }

  /** Only a call shows that a routine runs: a name may be a column's, and a write fire nothing. */
  private static int uncertain(int risk) {
    return (risk & CHANGES) == 0 ? risk : (risk & ~CHANGES) | MAY_CHANGE;
  }

  /** Returns the effects of SQL together with those of the code that it may run. */
  public SqlEffects judge(SqlEffects sql) {
    int risk = sql.hasUnknownCalls() ? riskOfUnknown : 0;
    if (!risks.isEmpty() && sql.has(SqlHint.EVALUATES)) {
      risk |= riskOf(ON_ANY_SQL) | (sql.mayWrite() ? riskOf(ON_WRITE) : 0);
      risk |= sql.has(SqlHint.DEFINES) ? riskOf(ON_DEFINITION) : 0;
      for (long name : sql.mentions.names) {
        risk |= riskOf(name);
      }
      if (sql.mentions.everything) {
        risk |= uncertain(risks.values().stream().reduce(0, (a, b) -> a | b));
      }
    }
    if (risk == 0) {
      return sql;
    }
    SqlEffects.Builder judged =
        new SqlEffects.Builder().add(sql).add(sql.mentions.withHints(risk & ~ANY_CHANGE));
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
    return (riskOf(ON_LOGIN) & ANY_CHANGE) != 0;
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
