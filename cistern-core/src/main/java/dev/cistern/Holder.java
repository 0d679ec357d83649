package dev.cistern;

import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** A snapshot of who has a lease. */
public interface Holder {
  /** Identifies the lease within its {@link Monitored}, here and in events. */
  long id();

  /** Returns the name of the thread that borrowed. */
  String threadName();

  /** Returns the lease's age. For a borrow in a hot loop it may be up to 100 ms too high. */
  Duration heldFor();

  /** Returns the stack of the borrow, innermost first; empty if that borrow was not traced. */
  List<StackTraceElement> borrowStack();

  /** Returns the innermost frame of the borrow stack outside Cistern, the JDK and frameworks. */
  Optional<StackTraceElement> callSite();

  /** Returns what the resource is doing, from {@link Lifecycle#describe}; may be empty. */
  String activity();

  /** Returns whether the borrower called {@link Lease#expectLongHold}. */
  boolean isLongHoldExpected();
}
