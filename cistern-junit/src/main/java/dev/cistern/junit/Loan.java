package dev.cistern.junit;

import dev.cistern.internal.monitor.CallSites;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;

/** One borrow, recorded on the borrower's thread whatever the pool's own tracing is set to. */
final class Loan {
  private static final int SITES_SHOWN = 10;
  private static final AtomicLong COUNT = new AtomicLong();

  private final long number = COUNT.incrementAndGet();
  private final Throwable stack = new Throwable();
  private final String thread = Thread.currentThread().getName();
  private final String site = CallSites.caller().map(frame -> "at " + frame).orElse("by a library");
  private final String pool;

  Loan(String pool) {
    this.pool = pool;
  }

  /** Orders loans by age. */
  long number() {
    return number;
  }

  /** Returns whether the method, or a lambda written in it, is on the borrow's stack. */
  boolean wasMadeIn(Method method) {
    return Arrays.stream(stack.getStackTrace())
        .filter(frame -> frame.getClassName().equals(method.getDeclaringClass().getName()))
        .map(StackTraceElement::getMethodName)
        .anyMatch(
            name ->
                name.equals(method.getName())
                    || name.startsWith("lambda$" + method.getName() + "$"));
  }

  /** The failure's own stack is the first borrow's, so that an IDE jumps to the culprit. */
  static AssertionError failure(List<Loan> leaks) {
    var bySite =
        leaks.stream()
            .collect(
                Collectors.groupingBy(
                    loan -> "from \"%s\" %s".formatted(loan.pool, loan.site),
                    LinkedHashMap::new,
                    Collectors.toList()));
    List<AssertionError> sites =
        bySite.entrySet().stream()
            .limit(SITES_SHOWN)
            .map(entry -> entry.getValue().get(0).trace(entry.getValue().size(), entry.getKey()))
            .toList();
    var failure =
        new AssertionError(
            """
            The test left %d %s open.
               %s
            Close each with try-with-resources, or call expectLongHold() on one that is meant to \
            outlive the test."""
                .formatted(
                    leaks.size(),
                    leaks.size() == 1 ? "lease" : "leases",
                    sites.stream()
                        .map(Throwable::getMessage)
                        .collect(Collectors.joining("\n   "))));
    failure.setStackTrace(sites.get(0).getStackTrace());
    sites.stream().skip(1).forEach(failure::addSuppressed);
    return failure;
  }

  private AssertionError trace(int count, String origin) {
    var trace = new AssertionError("%d x %s, on thread \"%s\"".formatted(count, origin, thread));
    trace.setStackTrace(
        Arrays.stream(stack.getStackTrace())
            .dropWhile(frame -> frame.getClassName().startsWith(Loan.class.getPackageName()))
            .toArray(StackTraceElement[]::new));
    return trace;
  }
}
