package dev.cistern.jdbc.internal.sql;

import static dev.cistern.jdbc.internal.sql.RoutineSummary.ANY_CHANGE;
import static dev.cistern.jdbc.internal.sql.RoutineSummary.CHANGES;
import static dev.cistern.jdbc.internal.sql.RoutineSummary.MAY_CHANGE;

import dev.cistern.jdbc.internal.sql.Definition.Trigger;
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

/**
 * Passes the risk of each routine on to whatever may run it, until nothing changes. A key is the
 * hash of what SQL does to run something: a call, a name, or a write to a table.
 */
final class CallGraph {
  // What runs unnamed has a key that no SQL name hashes to.
  static final long ANY_WRITE = Mentions.word(" write");
  static final long UNNAMED_WRITE = Mentions.word(" unnamed");
  static final long DEFINITION = Mentions.word(" definition");
  static final long ANY_SQL = Mentions.word(" any");
  static final long LOGIN = Mentions.word(" login");
  static final long PLANNING = Mentions.word(" planning");

  /** What these keys run. */
  private record Node(RoutineSummary routine, List<Long> keys) {}

  private record Step(Node node, int risk) {}

  final Map<Long, Integer> risks = new HashMap<>();
  final Set<Long> known = new HashSet<>();

  private final Set<Long> overloaded = new HashSet<>();
  private final Map<Long, List<Node>> callers = new HashMap<>();
  private final Map<Long, String> culprits = new HashMap<>();

  CallGraph(List<RoutineSummary> all, boolean complete) {
    List<Node> nodes = all.stream().map(routine -> new Node(routine, keys(routine))).toList();
    for (Node node : nodes) {
      node.keys.stream().filter(key -> !known.add(key)).forEach(overloaded::add);
      if (node.routine.trigger == Trigger.NAME) {
        known.add(writeTo(word(node.routine)));
      }
    }
    nodes.forEach(this::link);
    for (Node node : nodes) {
      RoutineSummary routine = node.routine;
      boolean callsHidden =
          !complete && !Arrays.stream(routine.mentions.unknownCalls).allMatch(known::contains);
      int own = routine.trigger == Trigger.PLANNING ? SqlHint.CHANGES_PARSING.bit() : routine.risk;
      spread(node, own | (callsHidden ? RoutineSummary.UNKNOWN : 0));
    }
  }

  static long writeTo(long table) {
    return Long.rotateLeft(table, 1) ^ ANY_WRITE;
  }

  private static long word(RoutineSummary routine) {
    return Mentions.word(routine.name.toLowerCase(Locale.ROOT));
  }

  private static List<Long> keys(RoutineSummary routine) {
    long word = word(routine);
    return switch (routine.trigger) {
      case CALL -> List.of(~word);
      case NAME -> List.of(~word, word);
      case WRITE -> List.of(ANY_WRITE);
      case TABLE_WRITE -> List.of(writeTo(word), UNNAMED_WRITE);
      case PLANNING -> List.of(PLANNING);
      case DEFINITION -> List.of(DEFINITION);
      case ANY_SQL -> List.of(ANY_SQL);
      case LOGIN -> List.of(LOGIN);
    };
  }

  private void link(Node node) {
    RoutineSummary routine = node.routine;
    // A write to a view is one to its tables.
    Node throughView =
        routine.trigger == Trigger.NAME ? new Node(routine, List.of(writeTo(word(routine)))) : null;
    if (routine.writes) {
      link(ANY_WRITE, node);
    }
    for (long name : routine.mentions.names) {
      link(name, node);
      if (routine.writes) {
        link(writeTo(name), node);
      }
      if (throughView != null) {
        link(writeTo(name), throughView);
      }
    }
  }

  private void link(long callee, Node caller) {
    if (known.contains(callee)) {
      callers.computeIfAbsent(callee, key -> new ArrayList<>()).add(caller);
    }
  }

  private void spread(Node from, int risk) {
    Deque<Step> steps = new ArrayDeque<>(List.of(new Step(from, risk)));
    for (Step step = steps.poll(); step != null; step = steps.poll()) {
      RoutineSummary routine = step.node.routine;
      for (long key : step.node.keys) {
        boolean certain = key == ~word(routine) && !routine.ambiguous && !overloaded.contains(key);
        int before = risks.getOrDefault(key, 0);
        int after = before | (certain ? step.risk : uncertain(step.risk));
        if (after != before) {
          risks.put(key, after);
          if ((after & ANY_CHANGE) != 0) {
            culprits.putIfAbsent(key, routine.name);
          }
          callers
              .getOrDefault(key, List.of())
              .forEach(caller -> steps.add(new Step(caller, after)));
        }
      }
    }
  }

  /**
   * Only the call of one routine shows that it runs: a name may be a column's, and a write fire
   * nothing.
   */
  static int uncertain(int risk) {
    return (risk & CHANGES) == 0 ? risk : (risk & ~CHANGES) | MAY_CHANGE;
  }

  /** Says what makes ordinary SQL cost a reset; empty if nothing does. */
  String cost() {
    String sentence =
        "Every borrower who %s is followed by a reset, because %s may change the session.";
    if (culprits.containsKey(ANY_SQL)) {
      return sentence.formatted("runs SQL", culprits.get(ANY_SQL));
    }
    if (culprits.containsKey(ANY_WRITE)) {
      return sentence.formatted("writes", culprits.get(ANY_WRITE));
    }
    String table = culprits.get(UNNAMED_WRITE);
    return table == null
        ? ""
        : sentence.formatted("writes to some tables, such as " + table + ",", "a trigger");
  }
}
