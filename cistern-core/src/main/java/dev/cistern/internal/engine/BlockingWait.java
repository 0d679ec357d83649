package dev.cistern.internal.engine;

import dev.cistern.PoolUnavailableException;
import dev.cistern.PoolUnavailableException.Reason;
import dev.cistern.internal.diagnose.TimeoutExplainer;
import dev.cistern.internal.diagnose.TimeoutExplainer.Scene;
import dev.cistern.internal.state.PoolState;
import dev.cistern.internal.state.Waiter;

/**
 * The wait of a borrower's thread. It only ever parks: creating and validating happen on other
 * threads, so nothing that they do can keep it past its time. A waiter that gives up leaves the
 * queue under the lock, and takes a grant that came first, so none is ever lost.
 */
public record BlockingWait<T>(
    PoolState<T> state,
    Queueing<T> queueing,
    Dispatcher<T> dispatcher,
    TimeoutExplainer<T> explainer) {

  /** Returns true once the waiter has a slot. Otherwise throws if it is to {@code explain}. */
  boolean await(Waiter<T> waiter, long maxWait, boolean explain) throws InterruptedException {
    boolean again = waiter.hasQueued();
    if (!again) {
      queueing.beginWait(waiter, maxWait);
    }
    long patience = waiter.patience(state.now());
    Scene scene = null;
    try {
      state.lock.run(() -> queueing.join(waiter, again));
      park(waiter, patience);
      if (waiter.isQueued() && explain) {
        // While still in the queue, or borrowers that time out together would hide a deadlock.
        scene = explainer.scene();
      }
    } finally {
      queueing.leave(waiter);
    }
    if (waiter.slot() != null) {
      return true;
    } else if (patience > 0 && Thread.interrupted()) {
      throw new InterruptedException();
    } else if (explain || waiter.refusal() == Reason.CLOSED) {
      throw queueing.fail(waiter, scene);
    } else if (maxWait != 0) {
      queueing.count(waiter);
    }
    return false;
  }

  /** Waits until the pool has its first resources. */
  public void awaitReady(long maxWait) throws InterruptedException {
    long start = state.now();
    long untilDeadline = Queueing.untilDeadline();
    state.change(() -> dispatcher.addAwaitingReady(1));
    try {
      state.lock.await(
          () -> dispatcher.missingForReady() <= 0 || queueing.refusalOfAll() != null,
          Math.min(maxWait, untilDeadline));
      if (state.lock.read(dispatcher::missingForReady) > 0 || state.isClosed()) {
        Reason reason = state.isClosed() ? Reason.CLOSED : Reason.CANNOT_OPEN;
        long waited = state.now() - start;
        PoolUnavailableException failure = explainer.explain(reason, waited, 0, null);
        throw waited >= untilDeadline ? Queueing.deadlineExceeded(failure) : failure;
      }
    } finally {
      state.change(() -> dispatcher.addAwaitingReady(-1));
    }
  }

  /** Returns when the waiter is answered, interrupted or out of time. */
  private void park(Waiter<T> waiter, long patience) {
    long left = patience;
    while (waiter.isQueued() && left > 0 && !waiter.thread().isInterrupted()) {
      state.scheduler.park(left);
      if (waiter.isQueued()) {
        state.change(() -> state.queue.willPark(waiter));
        left = waiter.patience(state.now());
      }
    }
  }
}
