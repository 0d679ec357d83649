package dev.cistern.internal.state;

import dev.cistern.DestroyReason;
import dev.cistern.internal.monitor.BorrowTrace;
import dev.cistern.internal.monitor.Inspectable;
import dev.cistern.internal.util.Nanos;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/** One resource and its history. A slot is never reused for another resource. */
public final class Slot<T> extends SlotWord {
  private static final double JITTER = 0.2;

  public final T resource;
  public final long createdAt;
  private final long serial;
  // Shortens this resource's lifetime and keep-alive, so that a pool never acts on all at once.
  private final double jitter = 1 - JITTER * ThreadLocalRandom.current().nextDouble();

  // Written by the owner, and published by its next change of the word. Untimed borrows skip them,
  // which leaves them at most one sweep behind.
  private long borrowedAt;
  private long timeLeftWhenLent;
  private long usedAt;
  private long checkedAt;
  private @Nullable BorrowTrace trace;
  private @Nullable String traceId;
  private boolean async;

  // What sweeps have seen of the current lease, for leak detection.
  private volatile long seenLease;
  private volatile long seenAt;
  private volatile long busyAt;
  private long seenWork;
  private volatile long reportedLease;
  private volatile long collectedLease;

  private volatile DestroyReason retireReason = DestroyReason.RETIRED;

  public Slot(T resource, long serial, long now) {
    this.resource = resource;
    this.serial = serial;
    this.createdAt = now;
    this.borrowedAt = now;
    this.usedAt = now;
    this.checkedAt = now;
  }

  /** Returns the {@code Holder.id} of a lease. */
  public long idOf(long lease) {
    return (serial << 36) + generation(lease);
  }

  /** Records the start of a timed borrow. */
  public void borrowed(Waiter<T> waiter, long now) {
    async = waiter.isAsync();
    trace = waiter.trace();
    traceId = waiter.traceId();
    timeLeftWhenLent = waiter.timeLeft(now);
    borrowedAt = now;
    usedAt = now;
  }

  /** Records a return that took the slow path. */
  public void returned(long now) {
    trace = null;
    usedAt = now;
  }

  /** Makes a slot idle that was just created or validated. */
  void proven(long now) {
    checkedAt = now;
    allowUntimedBorrows(0);
    move(CHECKING, IDLE, 0);
  }

  public long sinceBorrowed(long now) {
    return Math.max(0, now - borrowedAt);
  }

  /** Returns what a timed borrower that had queued had left of its deadline. */
  long timeLeftWhenLent() {
    return timeLeftWhenLent;
  }

  public long usedAt() {
    return usedAt;
  }

  /** Returns the trace of the lease with this word, if it has one. */
  public @Nullable BorrowTrace trace(long word) {
    return has(word, TIMED) ? trace : null;
  }

  public @Nullable String traceId(long word) {
    return has(word, TIMED) ? traceId : null;
  }

  /** Returns the thread that works with this lease, which an asynchronous borrow does not tell. */
  public @Nullable Thread user(long word) {
    return has(word, TIMED) && async ? null : borrower();
  }

  /** Notes when a sweep first saw the lease with this word, and when it last saw it work. */
  public void see(long word, long now) {
    if (isHeld(word) && !wasSeen(word)) {
      seenAt = now;
      busyAt = createdAt;
      seenLease = leaseOf(word);
    }
    if (isHeld(word) && resource instanceof Inspectable inspectable) {
      long work = inspectable.workCount();
      busyAt = work == seenWork ? busyAt : now;
      seenWork = work;
    }
  }

  public boolean wasSeen(long word) {
    return seenLease == leaseOf(word);
  }

  /** Returns an age that the lease with this word has for certain. */
  public long leastAge(long word, long now) {
    return has(word, TIMED) ? now - borrowedAt : wasSeen(word) ? now - seenAt : 0;
  }

  public void seenBusy(long now) {
    busyAt = now;
  }

  public long sinceBusy(long now) {
    return now - busyAt;
  }

  /** Notes that a lease has been reported as a leak, and whether as an unreachable one. */
  public void reported(long word, boolean collected) {
    collectedLease = collected ? leaseOf(word) : collectedLease;
    reportedLease = leaseOf(word);
  }

  public boolean wasReported(long word, boolean asCollected) {
    return (asCollected ? collectedLease : reportedLease) == leaseOf(word);
  }

  public void retire(DestroyReason reason) {
    if (!has(word(), RETIRE)) {
      retireReason = reason;
      flag(RETIRE);
    }
  }

  public DestroyReason retireReason() {
    return retireReason;
  }

  /** Returns since when nothing has shown that the resource works. */
  long unprovenSince() {
    return checkedAt - usedAt > 0 ? checkedAt : usedAt;
  }

  public long lifeLeft(PoolConfig config, long now) {
    return Nanos.left(jittered(config.maxLifetime()), createdAt, now);
  }

  public long untilKeepAlive(PoolConfig config, long now) {
    return Nanos.left(jittered(config.keepAlive()), unprovenSince(), now);
  }

  private long jittered(long limit) {
    return limit == Nanos.FOREVER ? limit : (long) (limit * jitter);
  }
}
