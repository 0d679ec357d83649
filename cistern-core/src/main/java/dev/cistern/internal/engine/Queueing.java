package dev.cistern.internal.engine;

import dev.cistern.Deadline;
import dev.cistern.DeadlineExceededException;
import dev.cistern.PoolUnavailableException;
import dev.cistern.PoolUnavailableException.Reason;
import dev.cistern.internal.diagnose.TimeoutExplainer;
import dev.cistern.internal.diagnose.TimeoutExplainer.Scene;
import dev.cistern.internal.lifecycle.Creator;
import dev.cistern.internal.state.PoolConfig;
import dev.cistern.internal.state.PoolState;
import dev.cistern.internal.state.Slot;
import dev.cistern.internal.state.Waiter;
import dev.cistern.internal.util.Hidden;
import dev.cistern.internal.util.LikelyCause;
import dev.cistern.internal.util.Nanos;
import org.jspecify.annotations.Nullable;

/** How a waiter of either kind joins the queue, and what it is told if it gets no resource. */
record Queueing<T>(
    PoolState<T> state,
    Dispatcher<T> dispatcher,
    Creator<T> creator,
    TimeoutExplainer<T> explainer) {

  private static final Hidden WHOLE = Hidden.method(Deadline.class, "whole");

  static long untilDeadline() {
    return Deadline.current().map(deadline -> Nanos.of(deadline.remaining())).orElse(Nanos.FOREVER);
  }

  /** Starts the waiter's clock, on its own thread. */
  void beginWait(Waiter<T> waiter, long maxWait) {
    long limit = maxWait == Acquirer.DEFAULT_WAIT ? state.config().maxWait() : maxWait;
    long whole = Deadline.current().map(Queueing::wholeOf).orElse(Nanos.FOREVER);
    waiter.beginWait(limit, untilDeadline(), whole, state.now());
  }

  /** Queues the waiter or refuses it. Needs the lock. */
  void join(Waiter<T> waiter, boolean again) {
    // One who has had a slot and given it up relies on the dispatcher to see to it.
    boolean onlyWaits = waiter.lease() == Slot.NONE && dispatcher.isExhausted();
    Reason refusal = refusalOfAll();
    if (refusal == null && !again && isFull()) {
      refusal = Reason.QUEUE_FULL;
    }
    long now = state.now();
    if (refusal != null) {
      state.queue.answer(waiter, refusal);
    } else if (again || state.admits(waiter, now)) {
      state.queue.add(waiter, again);
    } else {
      state.refuseAsOverloaded(waiter, now);
    }
    if (!onlyWaits) {
      state.followUp();
    }
  }

  /** Takes the waiter off the queue with nothing, unless it has had its answer. */
  void leave(Waiter<T> waiter) {
    if (waiter.isQueued()) {
      // With no lambda, which could fail for want of memory and leave it to be granted a slot.
      state.lock.acquire();
      try {
        if (waiter.isQueued()) {
          state.queue.answer(waiter, null);
        }
        state.followUp();
      } finally {
        state.lock.release();
      }
    }
  }

  /** Returns why nobody may queue now, if that is so. Needs the lock. */
  @Nullable Reason refusalOfAll() {
    if (state.isClosed()) {
      return Reason.CLOSED;
    }
    return creator.shouldFailFast() ? Reason.CANNOT_OPEN : null;
  }

  /** Counts a waiter that got no resource, and needs no explanation. */
  void count(Waiter<T> waiter) {
    count(waiter, reasonOf(waiter), LikelyCause.UNKNOWN);
  }

  /** Counts a waiter that got no resource, and returns what to tell it. */
  RuntimeException fail(Waiter<T> waiter, @Nullable Scene scene) {
    long now = state.now();
    Reason reason = reasonOf(waiter);
    var failure = explainer.explain(reason, waiter.waited(now), waiter.timeLeft(now), scene);
    if (reason != Reason.CLOSED) {
      count(waiter, reason, TimeoutExplainer.causeOf(failure));
    }
    if (reason == Reason.OVERLOADED) {
      return new DeadlineExceededException(
          "The deadline leaves too little time. " + failure.getMessage(), failure);
    }
    return waiter.ranOutOfDeadline() ? deadlineExceeded(failure) : failure;
  }

  private static long wholeOf(Deadline deadline) {
    try {
      return (long) WHOLE.handle().invokeExact(deadline);
    } catch (Throwable e) {
      throw Hidden.unchecked(e);
    }
  }

  private Reason reasonOf(Waiter<T> waiter) {
    Reason refusal = waiter.refusal();
    return refusal != null
        ? refusal
        : state.lock.read(creator::isDown) ? Reason.CANNOT_OPEN : Reason.TIMEOUT;
  }

  private void count(Waiter<T> waiter, Reason reason, LikelyCause cause) {
    long now = state.now();
    if (waiter.ranOutOfDeadline()) {
      state.admission.noteStrain(now);
    }
    state.monitor.timedOut(
        state.config().name(), reason, waiter.waited(now), waiter.ranOutOfDeadline(), cause);
  }

  static DeadlineExceededException deadlineExceeded(PoolUnavailableException cause) {
    return new DeadlineExceededException(
        "The deadline expired during the pool wait. " + cause.getMessage(), cause);
  }

  // Those who wait only for a free place to be filled are not a queue that maxWaiters must shed.
  private boolean isFull() {
    int waiting = state.queue.size();
    PoolConfig config = state.config();
    return waiting >= config.maxWaiters() && waiting >= config.maxSize() - state.slots.held();
  }
}
