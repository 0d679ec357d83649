package dev.cistern.internal.monitor;

import dev.cistern.BorrowTraces;
import dev.cistern.internal.util.Nanos;
import dev.cistern.internal.util.Scheduler;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Decides which borrows capture their stack. Each capture is timed and paid off at a fixed share of
 * one core, so deep stacks are captured less often than shallow ones.
 */
public final class TraceSampler {
  // One part in 600 leaves room, within 0.5% of a core, for the borrows themselves and for upkeep.
  private static final long SHARE = 600;
  // How far capturing may run ahead of its allowance: 20 ms of work, some thousand stacks.
  private static final long BURST = 20 * Nanos.MILLI * SHARE;
  // A capture that took longer was interrupted by class loading, the collector or the scheduler.
  private static final long MOST_CHARGED = 100_000;
  private static final long FULL_CAPTURE = 120 * Nanos.SECOND;

  private final Scheduler clock;
  private final AtomicLong paidOffAt;
  private volatile long fullCaptureUntil;

  public TraceSampler(Scheduler clock) {
    this.clock = clock;
    this.fullCaptureUntil = clock.nanoTime();
    this.paidOffAt = new AtomicLong(fullCaptureUntil);
  }

  /** Returns the current stack, or null if this borrow goes untraced. */
  public @Nullable BorrowTrace trace(BorrowTraces mode, Object lease, long now) {
    if (mode == BorrowTraces.NEVER) {
      return null;
    } else if (mode == BorrowTraces.ALWAYS || now - fullCaptureUntil < 0) {
      return new BorrowTrace(lease);
    } else if (paidOffAt.get() - now > BURST) {
      return null;
    }
    BorrowTrace trace = new BorrowTrace(lease);
    long debt = Math.min(clock.nanoTime() - now, MOST_CHARGED) * SHARE;
    paidOffAt.updateAndGet(at -> (at - now < 0 ? now : at) + debt);
    return trace;
  }

  /** Traces every sampled borrow for a while, because a report lacked its stack. */
  public void captureAll(long now) {
    fullCaptureUntil = now + FULL_CAPTURE;
  }
}
