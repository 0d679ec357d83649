package dev.cistern.benchmarks.soak;

import dev.cistern.Deadline;
import dev.cistern.Work;
import java.time.Duration;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Runs calls under a deadline, and checks when they end. A thread that only ticks measures how long
 * the whole JVM stood still, for the collector or a busy machine; no call is charged for that.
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
  private long lastTick = millis();
  private long stalled;

  Stopwatch(Findings findings) {
    this.findings = findings;
    Thread ticker = new Thread(this::keepTicking, "soak-ticker");
    ticker.setDaemon(true);
    ticker.start();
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
  private void keepTicking() {
    while (!closed) {
      tick();
      LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(TICK_MILLIS));
    }
  }

  private synchronized void tick() {
    stalled = stalledSoFar();
    lastTick = millis();
  }

  private synchronized long stalledSoFar() {
    long gap = millis() - lastTick;
    return gap < STALL_MILLIS ? stalled : stalled + gap - TICK_MILLIS;
  }

  private static long millis() {
    return TimeUnit.NANOSECONDS.toMillis(System.nanoTime());
  }

  @Override
  public void close() {
    closed = true;
  }
}
