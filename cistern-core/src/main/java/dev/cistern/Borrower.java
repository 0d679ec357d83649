package dev.cistern;

import dev.cistern.PoolUnavailableException.Reason;
import org.jspecify.annotations.Nullable;

/**
 * One borrow that left the fast path: its place in the queue, then what it got. The lease keeps it,
 * and nothing else does, so that its collection shows that the lease is unreachable.
 */
final class Borrower<T> {
  final Thread thread = Thread.currentThread();

  @Nullable Slot<T> slot;
  long lease;

  /** The slot came from the queue, which vouches that it is fresh. */
  boolean granted;

  /** The slot came straight from being opened or validated. */
  boolean proven;

  boolean hasQueued;
  long queuedAt;

  /** Why the borrow failed, if it did and the caller is to be told. */
  @Nullable Reason refusal;

  /** Set last, by whoever takes it off the queue. Publishes the fields above to its thread. */
  volatile boolean answered;

  // Guarded by the pool's lock.
  @Nullable Borrower<T> previous;
  @Nullable Borrower<T> next;

  void take(Slot<T> slot, long lease) {
    this.slot = slot;
    this.lease = lease;
  }
}
