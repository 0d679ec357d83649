package dev.cistern.benchmarks.soak;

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
    tally.merge(what, 1L, Long::sum);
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
