package dev.cistern.benchmarks.soak;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** What a run did, and which checks it broke. Thread-safe. */
final class Findings {
  private static final int EXAMPLES = 5;

  private final Map<String, Long> tally = new TreeMap<>();
  private final Map<Check, Long> breaches = new EnumMap<>(Check.class);
  private final Map<Check, List<String>> examples = new EnumMap<>(Check.class);
  private String latestFault = "no fault";

  synchronized void count(String what) {
    add(what, 1);
  }

  synchronized void add(String what, long number) {
    tally.merge(what, number, Long::sum);
  }

  synchronized void lowest(String what, long value) {
    tally.merge(what, value, Math::min);
  }

  synchronized void highest(String what, long value) {
    tally.merge(what, value, Math::max);
  }

  synchronized void note(String what, long value) {
    tally.put(what, value);
  }

  synchronized long number(String what) {
    return tally.getOrDefault(what, 0L);
  }

  synchronized void faultBegins(String fault) {
    latestFault = fault;
  }

  synchronized void breach(Check check, String evidence) {
    if (breaches.merge(check, 1L, Long::sum) <= EXAMPLES) {
      String example = "after " + latestFault + ": " + evidence;
      examples.computeIfAbsent(check, key -> new ArrayList<>()).add(example);
      System.err.printf("%n%s broke %s%n", check, example);
    }
  }

  /** Runs work that catches what it expects. */
  void expectDeclared(Runnable work) {
    try {
      work.run();
    } catch (Throwable e) {
      StringWriter trace = new StringWriter();
      e.printStackTrace(new PrintWriter(trace));
      breach(Check.DECLARED_FAILURES, trace.toString());
    }
  }

  synchronized long breaches(Check check) {
    return breaches.getOrDefault(check, 0L);
  }

  synchronized String evidence() {
    return examples.toString();
  }

  synchronized Set<Check> broken() {
    return Set.copyOf(breaches.keySet());
  }

  @Override
  public synchronized String toString() {
    StringBuilder report = new StringBuilder();
    tally.forEach((what, number) -> report.append("%10d  %s%n".formatted(number, what)));
    for (Check check : Check.values()) {
      String verdict = breaches.containsKey(check) ? "FAILED " + breaches.get(check) + "x" : "ok";
      report.append("%n%10s  %s".formatted(verdict, check.promise));
      for (String example : examples.getOrDefault(check, List.of())) {
        report.append('\n').append(example.indent(14).stripTrailing());
      }
    }
    return report.toString();
  }
}
