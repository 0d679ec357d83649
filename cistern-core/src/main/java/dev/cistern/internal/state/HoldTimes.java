package dev.cistern.internal.state;

import dev.cistern.internal.util.Nanos;
import org.jspecify.annotations.Nullable;

/**
 * How long recent leases were held. They are summed in two batches, and the older is dropped whole,
 * so the holds of a stall are forgotten soon after it instead of fading slowly. Thread-safe.
 */
final class HoldTimes {
  private static final int FEWEST = 8;
  private static final int LARGEST_BATCH = 64;
  private static final long LONGEST_BATCH = 600 * Nanos.MILLI;
  // These two balance when about one hold in a hundred ends late.
  private static final double CAUTION_WHEN_LATE = 0.25;
  private static final double CAUTION_WHEN_IN_TIME = -0.002;

  /**
   * Recent holds, in nanoseconds.
   *
   * @param cautious how long to allow for the next: the shortest while none ends late, and up to a
   *     quarter above the longest while they do
   */
  record Estimate(long shortest, long mean, long cautious) {}

  private static final class Batch {
    int count;
    long sum;
    long shortest = Nanos.FOREVER;
    long longest;
  }

  private Batch older = new Batch();
  private Batch newer = new Batch();
  private long newerSince;
  private long lastAt;
  private double caution;

  /** Takes a hold, and whether its borrower's deadline had passed when it ended. */
  synchronized void record(long held, boolean late, long now) {
    boolean stale = isStale(now);
    if (stale || newer.count >= (now - newerSince < LONGEST_BATCH ? LARGEST_BATCH : FEWEST)) {
      Batch next = new Batch();
      older = stale ? new Batch() : newer;
      newer = next;
      newerSince = now;
    }
    // Work that a deadline cut would have taken longer than it did.
    long mean = mean();
    long whole = late ? Math.max(held, mean) : held;
    newer.count++;
    newer.sum += whole;
    newer.shortest = Math.min(newer.shortest, whole);
    newer.longest = Math.max(newer.longest, late ? held + Math.min(held, mean) : held);
    // The more time a late hold had, the less its wait was to blame.
    double blame = Math.min(1, 2 * (double) mean / (double) Math.max(1, held));
    caution =
        Math.max(
            0, Math.min(1, caution + (late ? blame * CAUTION_WHEN_LATE : CAUTION_WHEN_IN_TIME)));
    lastAt = now;
  }

  /** Returns null if there are too few holds to go by, or none has ended lately. */
  synchronized @Nullable Estimate estimate(long now) {
    if (older.count + newer.count < FEWEST || isStale(now)) {
      return null;
    }
    long shortest = Math.min(older.shortest, newer.shortest);
    double margin =
        Math.max(0, 1.25 * (double) Math.max(older.longest, newer.longest) - (double) shortest);
    return new Estimate(shortest, mean(), shortest + (long) (caution * margin));
  }

  /** Returns the mean of the last holds, however few and old; zero if there were none. */
  synchronized long mean() {
    return (older.sum + newer.sum) / Math.max(1, older.count + newer.count);
  }

  synchronized boolean hasEndedWithin(long nanos, long now) {
    return newer.count > 0 && now - lastAt < nanos;
  }

  private boolean isStale(long now) {
    return now - lastAt > Nanos.SECOND && now - lastAt > Nanos.SECOND + 2 * mean();
  }
}
