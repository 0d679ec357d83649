package dev.cistern.internal.access;

import dev.cistern.Deadline;
import dev.cistern.internal.util.Hidden;
import dev.cistern.internal.util.Scheduler;

/** Deadlines in nanoseconds, and on a given clock. */
public final class Deadlines {
  private static final Hidden AFTER =
      Hidden.method(Deadline.class, "after", long.class, Scheduler.class);
  private static final Hidden REMAINING = Hidden.method(Deadline.class, "remainingNanos");

  private Deadlines() {}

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
}
