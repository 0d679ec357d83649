package dev.cistern.micrometer.internal;

import io.micrometer.core.instrument.Clock;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.atomic.DoubleAdder;

/**
 * A count, a total and recent percentiles of durations, cheap enough to record every borrow.
 *
 * <p>A Micrometer timer with percentiles reads the clock twice a sample to rotate its windows, and
 * costs more than the borrow it measures. Here a sample adds to counts that only ever grow, and the
 * reader makes the window: it keeps two old copies of the counts, a minute or more apart, and
 * subtracts the older. Each power of two has eight buckets, so a percentile is within 7%.
 */
final class DurationHistogram {
  private static final int PRECISION = 3;
  private static final int BUCKETS = bucket(Long.MAX_VALUE) + 1;
  private static final long WINDOW_NANOS = TimeUnit.MINUTES.toNanos(1);

  private final AtomicLongArray counts = new AtomicLongArray(BUCKETS);
  private final DoubleAdder total = new DoubleAdder(); // A busy pool overflows a long in months.
  private final Clock clock;

  // Guarded by this.
  private long[] older = new long[BUCKETS];
  private long[] newer = older;
  private long rotated;

  DurationHistogram(Clock clock) {
    this.clock = clock;
    this.rotated = clock.monotonicTime();
  }

  void record(Duration duration) {
    long nanos = Math.max(0, duration.toNanos());
    counts.getAndIncrement(bucket(nanos));
    if (nanos > 0) {
      total.add((double) nanos);
    }
  }

  long count() {
    return Arrays.stream(snapshot()).sum();
  }

  double totalNanos() {
    return total.sum();
  }

  /** Returns nanoseconds, or zero if the window holds no sample. */
  synchronized double percentile(double phi) {
    long[] now = snapshot();
    long time = clock.monotonicTime();
    if (time - rotated >= WINDOW_NANOS) {
      older = newer;
      newer = now;
      rotated = time;
    }
    double rank = phi * (double) (Arrays.stream(now).sum() - Arrays.stream(older).sum());
    int bucket = 0;
    for (long seen = now[0] - older[0]; seen < rank; seen += now[bucket] - older[bucket]) {
      bucket++;
    }
    return middle(bucket);
  }

  private long[] snapshot() {
    long[] copy = new long[BUCKETS];
    Arrays.setAll(copy, counts::get);
    return copy;
  }

  private static int bucket(long nanos) {
    int dropped = Math.max(0, Long.SIZE - 1 - PRECISION - Long.numberOfLeadingZeros(nanos));
    return (dropped << PRECISION) + (int) (nanos >>> dropped);
  }

  private static double middle(int bucket) {
    int dropped = Math.max(0, (bucket >>> PRECISION) - 1);
    long lowest = (long) (bucket - (dropped << PRECISION)) << dropped;
    return (double) (lowest + ((1L << dropped) >>> 1));
  }
}
