package dev.cistern.internal.state;

import dev.cistern.Operation;
import dev.cistern.internal.state.HoldTimes.Estimate;
import dev.cistern.internal.util.Nanos;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Tells which waiters cannot finish within their deadlines. Without it an overloaded queue serves
 * the oldest waiter, who has the least time left, and so every resource does work that is then cut.
 *
 * <p>While all is well it assumes that every hold is as short as the shortest recent one, so it
 * refuses nobody whom a plain queue would serve. Once a borrower has been late or refused, the pool
 * is <i>strained</i>: waits are predicted from the mean hold, and the work gets a margin that grows
 * with each late hold and shrinks with each timely one.
 *
 * <p>Deciding needs the pool's lock; recording does not.
 */
public final class Admission {
  private static final long STRAIN_LASTS = 2 * Nanos.SECOND;

  private final HoldTimes all = new HoldTimes();
  private final Map<Optional<Operation>, HoldTimes> byOperation = new ConcurrentHashMap<>(2);
  private volatile long strainedAt;

  /** When a newcomer last found others waiting. */
  private volatile long queuedAt;

  // All who wait will have given up this long after patientSince.
  private long longestPatience;
  private long patientSince;

  Admission(long now) {
    strainedAt = now - STRAIN_LASTS;
    queuedAt = now - 2 * STRAIN_LASTS;
  }

  /** Learns from a timed lease that ends now. */
  public void recordHold(Slot<?> slot, long now) {
    long held = slot.sinceBorrowed(now);
    boolean late = held >= slot.timeLeftWhenLent();
    // With no queue of late, the work was too slow and not the pool too busy.
    if (late && now - queuedAt <= Nanos.SECOND) {
      noteStrain(now);
    }
    all.record(held, late, now);
    // Until some work has a name, all of it is the one operation.
    if (slot.operation() != null || !byOperation.isEmpty()) {
      byOperation
          .computeIfAbsent(Optional.ofNullable(slot.operation()), unused -> new HoldTimes())
          .record(held, late, now);
    }
  }

  /** Notes that a borrower's deadline has not been met. */
  public void noteStrain(long now) {
    strainedAt = now;
  }

  /** Returns the mean of the last holds, or zero if there were none. */
  public long meanHold() {
    return all.mean();
  }

  public boolean hasReturnWithin(long nanos, long now) {
    return all.hasEndedWithin(nanos, now);
  }

  /**
   * Returns whether a newcomer may queue. One with nobody ahead always may, which also keeps the
   * estimates current.
   *
   * @param resources how many serve it and those ahead
   * @param alike whether those ahead are all of its operation
   */
  boolean admits(Waiter<?> waiter, int ahead, int resources, boolean alike, long now) {
    long untilAllGone = Nanos.left(longestPatience, patientSince, now);
    if (ahead > 0) {
      queuedAt = now;
    }
    if (ahead > 0 && waiter.timeLeft(now) != Nanos.FOREVER) {
      Estimate own = ownHolds(waiter, now);
      // While all is well, an operation that is new may be quick, and so may those ahead.
      Estimate holds = alike || (own == null && !isStrained(now)) ? own : all.estimate(now);
      long wait =
          holds == null ? 0 : Math.min(untilAllGone, waitFor(ahead + 1, resources, holds, now));
      if (waiter.timeLeft(now) < wait + need(waiter, now)) {
        return false;
      }
    }
    if (waiter.patience(now) > untilAllGone || (ahead == 0 && !alike)) {
      longestPatience = waiter.patience(now);
      patientSince = now;
    }
    return true;
  }

  /** Returns whether a waiter has less time left than its work needs. */
  boolean isTooLate(Waiter<?> waiter, long now) {
    return waiter.timeLeft(now) != Nanos.FOREVER && waiter.timeLeft(now) < need(waiter, now);
  }

  private long waitFor(int returns, int resources, Estimate holds, long now) {
    // At best, the present holders are all about to return.
    return isStrained(now)
        ? (long) ((double) returns / resources * (double) holds.mean())
        : (returns - 1) / resources * holds.shortest();
  }

  private long need(Waiter<?> waiter, long now) {
    Estimate own = ownHolds(waiter, now);
    Estimate holds = own == null ? all.estimate(now) : own;
    if (holds == null) {
      return 0;
    }
    long need = isStrained(now) ? holds.cautious() : holds.shortest();
    // Neither other operations' holds nor the margin may take a whole deadline.
    long spare = Math.max(0, waiter.wholeDeadline() - holds.shortest());
    return Math.min(
        need, own == null ? waiter.wholeDeadline() / 2 : holds.shortest() + spare / 4 * 3);
  }

  private @Nullable Estimate ownHolds(Waiter<?> waiter, long now) {
    HoldTimes holds =
        waiter.operation() == null && byOperation.isEmpty()
            ? all
            : byOperation.get(Optional.ofNullable(waiter.operation()));
    return holds == null ? null : holds.estimate(now);
  }

  private boolean isStrained(long now) {
    return now - strainedAt < STRAIN_LASTS;
  }
}
