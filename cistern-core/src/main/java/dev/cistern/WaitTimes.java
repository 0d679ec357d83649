package dev.cistern;

import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.HdrHistogram.Histogram;
import org.HdrHistogram.PackedHistogram;
import org.jspecify.annotations.Nullable;

/** How long borrowers queued. Only those who did are recorded; all others count as zero. */
final class WaitTimes {
  private static final long LONGEST_MICROS = TimeUnit.DAYS.toMicros(1);

  private static final Summary NO_WAITS =
      new Summary(0, 0, Duration.ZERO, Duration.ZERO, Duration.ZERO);

  record Summary(long queued, long borrows, Duration p50, Duration p99, Duration max) {}

  // Packed and made late, so that an idle pool stays small.
  private @Nullable Histogram micros;
  private Summary last = NO_WAITS;

  synchronized void record(long nanos) {
    if (micros == null) {
      micros = new PackedHistogram(LONGEST_MICROS, 2);
    }
    micros.recordValue(Math.min(nanos / 1000, LONGEST_MICROS));
  }

  synchronized Summary summary(long borrows) {
    // Searching a packed histogram is slow, and quiet pools are polled as often as busy ones.
    if (micros != null && (last.queued != micros.getTotalCount() || last.borrows != borrows)) {
      last =
          new Summary(
              micros.getTotalCount(),
              borrows,
              quantile(micros, 0.5, borrows),
              quantile(micros, 0.99, borrows),
              Duration.ofNanos(1000 * micros.getMaxValue()));
    }
    return last;
  }

  /** Returns the wait that this fraction of all borrows did not exceed. */
  private static Duration quantile(Histogram micros, double fraction, long borrows) {
    long queued = micros.getTotalCount();
    long all = Math.max(borrows, queued);
    double rank = Math.ceil(fraction * (double) all) - (double) (all - queued);
    return rank <= 0
        ? Duration.ZERO
        : Duration.ofNanos(1000 * micros.getValueAtPercentile(100 * rank / (double) queued));
  }
}
