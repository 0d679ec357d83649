package dev.cistern;

import dev.cistern.PoolUnavailableException.Reason;
import dev.cistern.internal.monitor.JfrEvents;
import dev.cistern.internal.util.Nanos;
import org.jspecify.annotations.Nullable;

/**
 * A borrower's wait. It only ever parks: opening and validating happen on other threads, so nothing
 * that they do can keep it past its time. A waiter that gives up leaves the queue under the lock,
 * and takes a grant that came first, so none is ever lost.
 */
final class Queueing<T> {
  private final Engine<T> engine;

  Queueing(Engine<T> engine) {
    this.engine = engine;
  }

  /** Returns true once the borrower has a slot. Otherwise throws if it is to {@code explain}. */
  boolean await(Borrower<T> borrower, long maxWait, boolean explain) throws InterruptedException {
    long now = engine.scheduler.nanoTime();
    boolean again = borrower.hasQueued;
    if (!again) {
      borrower.hasQueued = true;
      borrower.queuedAt = now;
    }
    long limit = maxWait == Lender.DEFAULT_WAIT ? engine.settings.maxWait() : maxWait;
    long untilDeadline = untilDeadline();
    long untilLimit = Nanos.left(limit, borrower.queuedAt, now);
    long patience = Math.min(untilLimit, untilDeadline);

    engine.lock.run(() -> join(borrower, again));
    Diagnosis.Scene scene = null;
    try {
      park(borrower, patience, now);
      if (!borrower.answered && explain) {
        // While still in the queue, or borrowers that time out together would hide a deadlock.
        scene = engine.diagnosis.scene();
      }
    } finally {
      if (!borrower.answered) {
        engine.change(() -> leave(borrower));
      }
    }
    if (borrower.slot != null) {
      return true;
    } else if (patience > 0 && Thread.interrupted()) {
      throw new InterruptedException();
    } else if (explain || limit > 0 || borrower.refusal == Reason.CLOSED) {
      fail(borrower, scene, explain, untilDeadline < untilLimit);
    }
    return false;
  }

  /** Waits until the pool has its first resources. */
  void awaitReady(long maxWait) throws InterruptedException {
    long start = engine.scheduler.nanoTime();
    long untilDeadline = untilDeadline();
    Dispatcher<T> dispatcher = engine.dispatcher;
    engine.change(() -> dispatcher.awaitingReady++);
    try {
      engine.lock.await(
          () -> dispatcher.missingForReady() <= 0 || refusal() != null,
          Math.min(maxWait, untilDeadline));
      if (engine.lock.read(dispatcher::missingForReady) > 0 || engine.isClosed()) {
        Reason reason = engine.isClosed() ? Reason.CLOSED : Reason.CANNOT_OPEN;
        long waited = engine.scheduler.nanoTime() - start;
        PoolUnavailableException failure = engine.diagnosis.explain(reason, waited, null);
        throw waited >= untilDeadline ? deadlineExceeded(failure) : failure;
      }
    } finally {
      engine.change(() -> dispatcher.awaitingReady--);
    }
  }

  private static long untilDeadline() {
    Deadline deadline = Deadline.current().orElse(null);
    return deadline == null ? Nanos.FOREVER : deadline.remainingNanos();
  }

  private void join(Borrower<T> borrower, boolean again) {
    // One who has had a slot and given it up relies on the dispatcher to see to it.
    boolean onlyWaits = borrower.lease == Slot.NONE && engine.dispatcher.isExhausted();
    Reason refusal = refusal();
    if (refusal == null && !again && isFull()) {
      refusal = Reason.QUEUE_FULL;
    }
    if (refusal == null) {
      engine.waiters.add(borrower, again);
    } else {
      borrower.refusal = refusal;
      borrower.answered = true;
    }
    if (!onlyWaits) {
      engine.followUp();
    }
  }

  private @Nullable Reason refusal() {
    if (engine.isClosed()) {
      return Reason.CLOSED;
    }
    return engine.opener.shouldFailFast() ? Reason.CANNOT_OPEN : null;
  }

  // Those who wait only for a free place to be filled are not a queue that maxWaiters must shed.
  private boolean isFull() {
    int waiting = engine.waiters.size();
    Settings settings = engine.settings;
    return waiting >= settings.maxWaiters() && waiting >= settings.maxSize() - engine.slots.held();
  }

  /** Returns when the borrower is answered, interrupted or out of time. */
  private void park(Borrower<T> borrower, long patience, long since) {
    long left = patience;
    while (!borrower.answered && left > 0 && !borrower.thread.isInterrupted()) {
      engine.scheduler.park(left);
      if (!borrower.answered) {
        engine.change(() -> engine.waiters.willSleep(borrower));
        left = Nanos.left(patience, since, engine.scheduler.nanoTime());
      }
    }
  }

  private void leave(Borrower<T> borrower) {
    if (!borrower.answered) {
      engine.waiters.remove(borrower);
    }
  }

  private void fail(
      Borrower<T> borrower, Diagnosis.@Nullable Scene scene, boolean explain, boolean byDeadline) {
    long waited = engine.scheduler.nanoTime() - borrower.queuedAt;
    Reason reason = borrower.refusal;
    if (reason == null) {
      reason = engine.lock.read(engine.opener::isDown) ? Reason.CANNOT_OPEN : Reason.TIMEOUT;
    }
    if (reason != Reason.CLOSED) {
      engine.group.timeouts.incrementAndGet();
      engine.group.listeners.timedOut(reason, waited);
      JfrEvents.timedOut(engine.settings.name(), reason.name(), waited);
    }
    if (explain || reason == Reason.CLOSED) {
      PoolUnavailableException failure = engine.diagnosis.explain(reason, waited, scene);
      throw byDeadline && borrower.refusal == null ? deadlineExceeded(failure) : failure;
    }
  }

  private static DeadlineExceededException deadlineExceeded(PoolUnavailableException cause) {
    return new DeadlineExceededException(
        "The deadline expired during the pool wait. " + cause.getMessage(), cause);
  }
}
