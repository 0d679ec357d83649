package dev.cistern.internal.monitor;

import dev.cistern.internal.util.Stat;
import java.util.concurrent.TimeUnit;
import org.HdrHistogram.Histogram;
import org.HdrHistogram.PackedHistogram;
import org.jspecify.annotations.Nullable;

/** How long borrowers queued. Only those who did are recorded; all others count as zero. */
final class WaitHistogram {
  private static final long LONGEST_MICROS = TimeUnit.DAYS.toMicros(1);

  private record Summary(long queued, long borrows, long p50, long p99, long max) {}

  // Packed and made late, so that an idle pool stays small.
  private @Nullable Histogram micros;
  private Summary last = new Summary(0, 0, 0, 0, 0);

  synchronized void record(long nanos) {
    if (micros == null) {
      micros = new PackedHistogram(LONGEST_MICROS, 2);
    }
    micros.recordValue(Math.min(nanos / 1000, LONGEST_MICROS));
  }

  synchronized void addTo(StatsBuilder stats) {
    long borrows = stats.get(Stat.BORROWS);
    // Searching a packed histogram is slow, and quiet pools are polled as often as busy ones.
    if (micros != null && (last.queued != micros.getTotalCount() || last.borrows != borrows)) {
      last =
          new Summary(
              micros.getTotalCount(),
              borrows,
              quantile(micros, 0.5, borrows),
              quantile(micros, 0.99, borrows),
              1000 * micros.getMaxValue());
    }
    stats.set(Stat.WAIT_P50, last.p50).set(Stat.WAIT_P99, last.p99).set(Stat.WAIT_MAX, last.max);
  }

  /** Returns the wait that this fraction of all borrows did not exceed. */
  private static long quantile(Histogram micros, double fraction, long borrows) {
    long queued = micros.getTotalCount();
    long all = Math.max(borrows, queued);
    double rank = Math.ceil(fraction * (double) all) - (double) (all - queued);
    return rank <= 0 ? 0 : 1000 * micros.getValueAtPercentile(100 * rank / (double) queued);
  }
}
