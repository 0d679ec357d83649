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
import dev.cistern.internal.util.Nanos;
import org.jspecify.annotations.Nullable;

/**
 * A borrower's wait. It only ever parks: creating and validating happen on other threads, so
 * nothing that they do can keep it past its time. A waiter that gives up leaves the queue under the
 * lock, and takes a grant that came first, so none is ever lost.
 */
public record BlockingWait<T>(
    PoolState<T> state,
    Dispatcher<T> dispatcher,
    Creator<T> creator,
    TimeoutExplainer<T> explainer) {

  /** Returns true once the borrower has a slot. Otherwise throws if it is to {@code explain}. */
  boolean await(Waiter<T> waiter, long maxWait, boolean explain) throws InterruptedException {
    long now = state.now();
    boolean again = waiter.hasQueued();
    waiter.beginWait(now);
    long limit = maxWait == Acquirer.DEFAULT_WAIT ? state.config().maxWait() : maxWait;
    long untilDeadline = untilDeadline();
    long untilLimit = Nanos.left(limit, now - waiter.waited(now), now);
    long patience = Math.min(untilLimit, untilDeadline);

    state.lock.run(() -> join(waiter, again));
    Scene scene = null;
    try {
      park(waiter, patience, now);
      if (!waiter.isAnswered() && explain) {
        // While still in the queue, or borrowers that time out together would hide a deadlock.
        scene = explainer.scene();
      }
    } finally {
      if (!waiter.isAnswered()) {
        state.change(() -> leave(waiter));
      }
    }
    if (waiter.slot() != null) {
      return true;
    } else if (patience > 0 && Thread.interrupted()) {
      throw new InterruptedException();
    } else if (explain || limit > 0 || waiter.refusal() == Reason.CLOSED) {
      fail(waiter, scene, explain, untilDeadline < untilLimit);
    }
    return false;
  }

  /** Waits until the pool has its first resources. */
  public void awaitReady(long maxWait) throws InterruptedException {
    long start = state.now();
    long untilDeadline = untilDeadline();
    state.change(() -> dispatcher.addAwaitingReady(1));
    try {
      state.lock.await(
          () -> dispatcher.missingForReady() <= 0 || refusal() != null,
          Math.min(maxWait, untilDeadline));
      if (state.lock.read(dispatcher::missingForReady) > 0 || state.isClosed()) {
        Reason reason = state.isClosed() ? Reason.CLOSED : Reason.CANNOT_OPEN;
        long waited = state.now() - start;
        PoolUnavailableException failure = explainer.explain(reason, waited, null);
        throw waited >= untilDeadline ? deadlineExceeded(failure) : failure;
      }
    } finally {
      state.change(() -> dispatcher.addAwaitingReady(-1));
    }
  }

  private static long untilDeadline() {
    return Deadline.current().map(deadline -> Nanos.of(deadline.remaining())).orElse(Nanos.FOREVER);
  }

  private void join(Waiter<T> waiter, boolean again) {
    // One who has had a slot and given it up relies on the dispatcher to see to it.
    boolean onlyWaits = waiter.lease() == Slot.NONE && dispatcher.isExhausted();
    Reason refusal = refusal();
    if (refusal == null && !again && isFull()) {
      refusal = Reason.QUEUE_FULL;
    }
    if (refusal == null) {
      state.queue.add(waiter, again);
    } else {
      waiter.answer(refusal);
    }
    if (!onlyWaits) {
      state.followUp();
    }
  }

  private @Nullable Reason refusal() {
    if (state.isClosed()) {
      return Reason.CLOSED;
    }
    return creator.shouldFailFast() ? Reason.CANNOT_OPEN : null;
  }

  // Those who wait only for a free place to be filled are not a queue that maxWaiters must shed.
  private boolean isFull() {
    int waiting = state.queue.size();
    PoolConfig config = state.config();
    return waiting >= config.maxWaiters() && waiting >= config.maxSize() - state.slots.held();
  }

  /** Returns when the borrower is answered, interrupted or out of time. */
  private void park(Waiter<T> waiter, long patience, long since) {
    long left = patience;
    while (!waiter.isAnswered() && left > 0 && !waiter.thread().isInterrupted()) {
      state.scheduler.park(left);
      if (!waiter.isAnswered()) {
        state.change(() -> state.queue.willPark(waiter));
        left = Nanos.left(patience, since, state.now());
      }
    }
  }

  private void leave(Waiter<T> waiter) {
    if (!waiter.isAnswered()) {
      state.queue.remove(waiter);
    }
  }

  private void fail(Waiter<T> waiter, @Nullable Scene scene, boolean explain, boolean byDeadline) {
    long waited = waiter.waited(state.now());
    Reason reason = waiter.refusal();
    if (reason == null) {
      reason = state.lock.read(creator::isDown) ? Reason.CANNOT_OPEN : Reason.TIMEOUT;
    }
    if (reason != Reason.CLOSED) {
      state.monitor.timedOut(state.config().name(), reason, waited);
    }
    if (explain || reason == Reason.CLOSED) {
      PoolUnavailableException failure = explainer.explain(reason, waited, scene);
      throw byDeadline && waiter.refusal() == null ? deadlineExceeded(failure) : failure;
    }
  }

  private static DeadlineExceededException deadlineExceeded(PoolUnavailableException cause) {
    return new DeadlineExceededException(
        "The deadline expired during the pool wait. " + cause.getMessage(), cause);
  }
}
