package dev.cistern.internal.state;

import dev.cistern.Operation;
import dev.cistern.PoolUnavailableException.Reason;
import dev.cistern.internal.monitor.BorrowTrace;
import dev.cistern.internal.monitor.TraceIds;
import dev.cistern.internal.util.Nanos;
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
  private final @Nullable Operation operation = Operation.current().orElse(null);
  private final @Nullable Runnable callback;
  private @Nullable BorrowTrace trace;
  private @Nullable String traceId;
  private @Nullable Slot<T> slot;
  private long lease;
  private Source source = Source.CLAIMED;
  private @Nullable Reason refusal;
  private boolean hasQueued;
  private long queuedAt;
  private long maxWait = Nanos.FOREVER;
  private long budget = Nanos.FOREVER;
  private long wholeDeadline;
  private long ticket;

  /** Takes what to run when the queue answers, or null to unpark this thread instead. */
  public Waiter(@Nullable Runnable callback) {
    this.callback = callback;
  }

  public boolean isAsync() {
    return callback != null;
  }

  @Nullable Runnable callback() {
    return callback;
  }

  public @Nullable Operation operation() {
    return operation;
  }

  public @Nullable BorrowTrace trace() {
    return trace;
  }

  @Nullable String traceId() {
    return traceId;
  }

  /** Notes where the borrower is, on its thread: for an asynchronous borrow, before it waits. */
  public void recordOrigin(@Nullable BorrowTrace trace) {
    this.trace = trace;
    traceId = TraceIds.current();
  }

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
    return hasQueued ? Math.max(0, now - queuedAt) : 0;
  }

  /** Takes the pool's limit on the wait, and the rest and the whole of the borrower's deadline. */
  public void beginWait(long maxWait, long budget, long wholeDeadline, long now) {
    this.wholeDeadline = wholeDeadline;
    this.maxWait = maxWait;
    this.budget = budget;
    queuedAt = now;
    hasQueued = true;
  }

  /** Returns how much longer it may wait. */
  public long patience(long now) {
    return Nanos.left(Math.min(maxWait, budget), queuedAt, now);
  }

  /** Returns what is left of its deadline; no limit until it has queued. */
  public long timeLeft(long now) {
    return Nanos.left(budget, queuedAt, now);
  }

  long wholeDeadline() {
    return wholeDeadline;
  }

  long queuedAt() {
    return queuedAt;
  }

  /** Returns its place in the order of arrival. */
  long ticket() {
    return ticket;
  }

  void setTicket(long ticket) {
    this.ticket = ticket;
  }

  /** Returns whether, having got nothing, it was its deadline that ended the wait. */
  public boolean ranOutOfDeadline() {
    return refusal == null && budget < maxWait;
  }

  public void take(Slot<T> slot, long lease, Source source) {
    this.slot = slot;
    this.lease = lease;
    this.source = source;
  }

  /**
   * Frees the slot that it has claimed or been granted, if any. A dispatch or a sweep must follow.
   */
  public void giveBack() {
    if (slot != null) {
      slot.unclaim(lease);
      slot = null;
    }
  }

  public void dropSlot() {
    slot = null;
  }

  void setRefusal(@Nullable Reason refusal) {
    this.refusal = refusal;
  }
}
