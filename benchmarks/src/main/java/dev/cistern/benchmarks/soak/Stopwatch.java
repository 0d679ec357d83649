package dev.cistern.benchmarks.soak;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.cistern.Deadline;
import dev.cistern.Work;
import java.time.Duration;
import java.util.Arrays;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Runs calls under a deadline, and checks when they end. Platform threads that only tick measure
 * how long any of them stood still, for the collector or a busy machine; no call is charged for
 * that. There are several, because a virtual machine can lose one processor while the others run.
 */
final class Stopwatch implements AutoCloseable {
  static final long SLACK_MILLIS = 250;

  private static final long GRACE_MILLIS = 100;
  private static final long TICK_MILLIS = 5;
  private static final long STALL_MILLIS = 25;

  private final Findings findings;

  private volatile @Nullable LongSupplier slack;
  private volatile long cancelMillis;
  private volatile boolean closed;

  // Guarded by this.
  private final long[] lastTicks = new long[2 * Runtime.getRuntime().availableProcessors()];
  private long countedUntil;
  private long stalled;

  Stopwatch(Findings findings) {
    this.findings = findings;
    Arrays.fill(lastTicks, millis());
    countedUntil = millis();
    for (int i = 0; i < lastTicks.length; i++) {
      int number = i;
      Thread ticker = new Thread(() -> keepTicking(number), "soak-ticker");
      ticker.setDaemon(true);
      ticker.start();
    }
  }

  /** One limit in ten is so short that it ends a healthy call midway. A few outlast a fault. */
  static Duration someLimit(Random random) {
    return switch (random.nextInt(20)) {
      case 0, 1 -> Duration.ofNanos(random.nextInt(10_000_000));
      case 2 -> Duration.ofSeconds(2);
      default -> Duration.ofMillis(random.nextInt(50, 600));
    };
  }

  /** The first calls go unchecked: they load classes, which no deadline can cut short. */
  void check(LongSupplier slackMillis) {
    slack = slackMillis;
  }

  /** The grace of a call on a database begins when its cancel should have reached the server. */
  void allowForCancels(Duration time) {
    cancelMillis = time.toMillis();
  }

  void stopChecking() {
    slack = null;
  }

  <T, E extends Exception> T within(Duration limit, String what, Work<T, E> call) throws E {
    LongSupplier allowed = slack;
    if (allowed == null) {
      return Deadline.after(limit).call(call);
    }
    long stalledBefore = stalledSoFar();
    long cancelBefore = cancelMillis;
    long start = millis();
    Object outcome = "a result";
    try {
      return Deadline.after(limit).call(call);
    } catch (Throwable failure) {
      outcome = failure;
      throw failure;
    } finally {
      long late = millis() - start - limit.toMillis();
      long stall = stalledSoFar() - stalledBefore;
      findings.highest("ms that a call ended after its deadline, at most", late);
      long charged = late - stall - Math.max(cancelBefore, cancelMillis);
      findings.highest("ms of that without the JVM's stalls and a slow cancel, at most", charged);
      if (charged > GRACE_MILLIS + allowed.getAsLong()) {
        findings.breach(
            Check.DEADLINES,
            "%s on %s ended %d ms late (%d ms of stalls) with %s"
                .formatted(what, Thread.currentThread(), late, stall, outcome));
      }
    }
  }

  /** Allocates nothing, and so outlives a full heap. */
  private void keepTicking(int number) {
    while (!closed) {
      tick(number);
      LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(TICK_MILLIS));
    }
  }

  private synchronized void tick(int number) {
    stalledSoFar();
    lastTicks[number] = millis();
  }

  @CanIgnoreReturnValue
  private synchronized long stalledSoFar() {
    long now = millis();
    long oldest = now;
    for (long tick : lastTicks) {
      oldest = Math.min(oldest, tick);
    }
    if (now - oldest >= STALL_MILLIS) {
      stalled += now - Math.max(countedUntil, oldest + TICK_MILLIS);
      countedUntil = now;
    }
    return stalled;
  }

  private static long millis() {
    return TimeUnit.NANOSECONDS.toMillis(System.nanoTime());
  }

  @Override
  public void close() {
    closed = true;
  }
}
