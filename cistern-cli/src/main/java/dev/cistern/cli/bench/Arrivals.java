package dev.cistern.cli.bench;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.cistern.Deadline;
import dev.cistern.PoolUnavailableException;
import dev.cistern.cli.common.Failure;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Objects;
import java.util.Random;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.HdrHistogram.Histogram;
import org.HdrHistogram.SynchronizedHistogram;

/**
 * One step under open load: requests arrive at random times, however the earlier ones fare. A
 * request's deadline and latency run from the time at which it was due.
 */
final class Arrivals {
  private final Workload workload;
  private final FailedOperations failures;
  private final DataSource pool;
  private final Duration deadline;
  private final Histogram inTime = new SynchronizedHistogram(2);
  private final LongAdder refused = new LongAdder();
  private final LongAdder late = new LongAdder();
  private final LongAdder errors = new LongAdder();

  Arrivals(Workload workload, FailedOperations failures, DataSource pool, Duration deadline) {
    this.failures = failures;
    this.workload = workload;
    this.pool = pool;
    this.deadline = deadline;
  }

  /** Counts the requests that arrive after one deadline's time, when the queue has formed. */
  OverloadCurve.Point measure(int size, int rate, int threads, Duration duration)
      throws InterruptedException {
    ExecutorService callers = Executors.newFixedThreadPool(threads, Load::daemon);
    Random random = new Random(rate);
    long from = System.nanoTime() + deadline.toNanos();
    for (long due = System.nanoTime(); due - from < duration.toNanos(); ) {
      while (due - System.nanoTime() > 0) {
        LockSupport.parkNanos(due - System.nanoTime());
      }
      long at = due;
      callers.execute(() -> request(at, at - from >= 0));
      due += Math.round(random.nextExponential() * 1e9 / rate);
    }
    callers.shutdown();
    Duration patience = deadline.plus(workload.hold()).plus(workload.target().timeout());
    if (!callers.awaitTermination(patience.toNanos(), NANOSECONDS)) {
      throw new Failure("this machine cannot keep up with --rate %d. Lower it.", rate);
    }
    failures.endRunIfNothingWorks(inTime.getTotalCount());
    double seconds = duration.toNanos() / 1e9;
    return new OverloadCurve.Point(
        size,
        rate,
        inTime.getTotalCount() / seconds,
        refused.sum() / seconds,
        late.sum() / seconds,
        inTime.getValueAtPercentile(50) / 1e6,
        inTime.getValueAtPercentile(99) / 1e6,
        errors.sum());
  }

  @SuppressWarnings("try")
  private void request(long due, boolean counts) {
    Deadline limit = Deadline.after(deadline.minusNanos(System.nanoTime() - due));
    LongAdder outcome = late;
    try (var entered = limit.enter();
        Connection connection = limit.isExpired() ? null : pool.getConnection()) {
      if (connection != null) {
        workload.run(connection, statement -> {});
      }
    } catch (SQLException | InterruptedException | RuntimeException e) {
      if (!limit.isExpired()) {
        boolean turnedAway =
            Stream.<Throwable>iterate(e, Objects::nonNull, Throwable::getCause)
                .anyMatch(PoolUnavailableException.class::isInstance);
        outcome = turnedAway ? refused : errors;
        if (!turnedAway) {
          failures.add(e);
        }
      }
    }
    if (counts && outcome.equals(late) && !limit.isExpired()) {
      inTime.recordValue(System.nanoTime() - due);
    } else if (counts) {
      outcome.increment();
    }
  }
}
