package dev.cistern;

import java.time.Duration;
import java.util.List;
import java.util.Optional;

/**
 * A snapshot of who has a lease. Its {@code toString} leaves out the {@link #traceId} and the
 * {@link #sql}, as exceptions' messages do, since those may reach a client.
 */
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

  /** Returns the operation that the borrower was inside. */
  default Optional<Operation> operation() {
    return Optional.empty();
  }

  /**
   * Returns the id of the distributed trace that the borrower was inside. A borrow in a hot loop
   * may not have recorded it.
   */
  default Optional<String> traceId() {
    return Optional.empty();
  }

  /** Returns the server's id for its end of the connection, such as a PostgreSQL pid. */
  default Optional<String> backendId() {
    return Optional.empty();
  }

  /** Returns the id of the backend whose lock the running statement was last seen waiting for. */
  default Optional<String> blockedBy() {
    return Optional.empty();
  }

  /** Returns the SQL that is running or that this borrower ran last, with its literals masked. */
  default Optional<String> sql() {
    return Optional.empty();
  }
}
