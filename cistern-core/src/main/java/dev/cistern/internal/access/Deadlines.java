package dev.cistern.internal.access;

import dev.cistern.Deadline;
import dev.cistern.internal.util.Hidden;
import dev.cistern.internal.util.Scheduler;
import org.jspecify.annotations.Nullable;

/** Deadlines in nanoseconds, and on a given clock. */
public final class Deadlines {
  private static final Hidden AFTER =
      Hidden.method(Deadline.class, "after", long.class, Scheduler.class);
  private static final Hidden REMAINING = Hidden.method(Deadline.class, "remainingNanos");

  private static final Hidden REMAINING_AT =
      Hidden.method(Deadline.class, "remainingAt", long.class);

  private static final Hidden CURRENT = Hidden.method(Deadline.class, "currentOrNull");

  private Deadlines() {}

  /** Like {@link Deadline#current}, for hot paths. */
  public static @Nullable Deadline current() {
    try {
      return (Deadline) CURRENT.handle().invokeExact();
    } catch (Throwable e) {
      throw Hidden.unchecked(e);
    }
  }

  public static Deadline after(long nanos, Scheduler scheduler) {
    try {
      return (Deadline) AFTER.handle().invokeExact(nanos, scheduler);
    } catch (Throwable e) {
      throw Hidden.unchecked(e);
    }
  }

  /** Returns the time left: never negative, and {@code Nanos.FOREVER} for no limit. */
  public static long remaining(Deadline deadline) {
    try {
      return (long) REMAINING.handle().invokeExact(deadline);
    } catch (Throwable e) {
      throw Hidden.unchecked(e);
    }
  }

  /** Like {@link #remaining(Deadline)}, for a time already read from the deadline's clock. */
  public static long remaining(Deadline deadline, long now) {
    try {
      return (long) REMAINING_AT.handle().invokeExact(deadline, now);
    } catch (Throwable e) {
      throw Hidden.unchecked(e);
    }
  }
}
