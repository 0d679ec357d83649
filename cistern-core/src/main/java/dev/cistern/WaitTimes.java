package dev.cistern;

import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.HdrHistogram.Histogram;
import org.HdrHistogram.PackedHistogram;
import org.jspecify.annotations.Nullable;

/** How long borrowers queued. Only those who did are recorded; all others count as zero. */
final class WaitTimes {
  private static final long LONGEST_MICROS = TimeUnit.DAYS.toMicros(1);

  // Packed and made late, so that an idle pool stays small.
  private @Nullable Histogram micros;

  synchronized void record(long nanos) {
    if (micros == null) {
      micros = new PackedHistogram(LONGEST_MICROS, 2);
    }
    micros.recordValue(Math.min(nanos / 1000, LONGEST_MICROS));
  }

  /** Returns the wait that this fraction of all borrows did not exceed. */
  synchronized Duration quantile(double fraction, long borrows) {
    if (micros == null) {
      return Duration.ZERO;
    }
    long queued = micros.getTotalCount();
    long all = Math.max(borrows, queued);
    double rank = Math.ceil(fraction * (double) all) - (double) (all - queued);
    return rank <= 0
        ? Duration.ZERO
        : Duration.ofNanos(1000 * micros.getValueAtPercentile(100 * rank / (double) queued));
  }
}
