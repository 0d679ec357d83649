package dev.cistern.internal.state;

import dev.cistern.PoolUnavailableException.Reason;
import org.jspecify.annotations.Nullable;

/**
 * One borrow that left the fast path: its place in the queue, then what it got. The lease keeps it,
 * and nothing else does, so that its collection shows that the lease is unreachable.
 */
public final class Waiter<T> extends WaitQueue.Node<T> {
  /** How a waiter came by its slot. */
  public enum Source {
    /** It claimed the slot itself, and has yet to check that it is fresh. */
    CLAIMED,
    /** The queue granted a fresh slot. */
    GRANTED,
    /** The queue granted a slot that had just been created or validated. */
    PROVEN
  }

  private final Thread thread = Thread.currentThread();
  private @Nullable Slot<T> slot;
  private long lease;
  private Source source = Source.CLAIMED;
  private @Nullable Reason refusal;
  private boolean hasQueued;
  private long queuedAt;
  // Set last, by whoever takes it off the queue. Publishes the fields above to its thread.
  private volatile boolean answered;

  public Thread thread() {
    return thread;
  }

  public @Nullable Slot<T> slot() {
    return slot;
  }

  /** Returns the lease word of the last slot that it took, or {@code NONE}. */
  public long lease() {
    return lease;
  }

  public Source source() {
    return source;
  }

  public @Nullable Reason refusal() {
    return refusal;
  }

  public boolean hasQueued() {
    return hasQueued;
  }

  /** Returns how long ago it first queued, or zero. */
  public long waited(long now) {
    return hasQueued ? now - queuedAt : 0;
  }

  public boolean isAnswered() {
    return answered;
  }

  public void beginWait(long now) {
    queuedAt = hasQueued ? queuedAt : now;
    hasQueued = true;
    answered = false;
  }

  public void take(Slot<T> slot, long lease, Source source) {
    this.slot = slot;
    this.lease = lease;
    this.source = source;
  }

  public void dropSlot() {
    slot = null;
  }

  /** Ends the wait, with a slot or with the reason for none. */
  public void answer(@Nullable Reason refusal) {
    this.refusal = refusal;
    answered = true;
  }
}
