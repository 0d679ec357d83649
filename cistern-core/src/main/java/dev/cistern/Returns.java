package dev.cistern;

import dev.cistern.internal.util.Nanos;
import org.jspecify.annotations.Nullable;

/**
 * The way back into the pool. The first compare-and-set out of a lease word decides which of any
 * number of closers ends that lease; the others do nothing. A return never waits for a receiver.
 */
final class Returns<T> {
  private final Engine<T> engine;
  private final Lifecycle<T> lifecycle;
  private final Waiters<T> waiters;
  private final boolean resets;

  Returns(Engine<T> engine, Lifecycle<T> lifecycle, Waiters<T> waiters) {
    this.engine = engine;
    this.lifecycle = lifecycle;
    this.waiters = waiters;
    this.resets = Engine.overrides(lifecycle, "reset");
  }

  void release(Slot<T> slot, long lease) {
    if (resets || !slot.releaseUnflagged(lease)) {
      releaseInSteps(slot, lease);
    } else if (waiters.isAsleep()) {
      passOn(slot);
    }
  }

  void discard(Slot<T> slot, long lease) {
    long before = slot.changeLease(lease, Slot.RETURNING, 0);
    if (before != Slot.NONE) {
      noteEnd(slot, before);
      destroy(slot, DestroyReason.DISCARDED);
    }
  }

  /** Takes a resource from its borrower, if the word is still the one seen. Needs the lock. */
  boolean revoke(Slot<T> slot, long seen, DestroyReason reason, long now) {
    if (!slot.moveIfStill(seen, Slot.DEAD)) {
      return false;
    }
    if (Slot.state(seen) == Slot.LENT && Slot.has(seen, Slot.TIMED)) {
      engine.lock.afterwards(
          () -> {
            Holder holder = engine.holders.snapshot(slot, seen, now);
            engine.group.listeners.returned(holder.id(), now - slot.borrowedAt, holder);
          });
    }
    engine.disposer.abortAndDestroy(slot, reason);
    return true;
  }

  IllegalStateException ended() {
    return new IllegalStateException(
        "This lease from %s has ended: it was closed, or the pool took it back. Borrow again."
            .formatted(engine.settings.subject()));
  }

  private void releaseInSteps(Slot<T> slot, long lease) {
    long before = slot.changeLease(lease, Slot.RETURNING, 0);
    if (before == Slot.NONE) {
      return;
    }
    boolean flagged = before != lease;
    if (flagged) {
      noteEnd(slot, before);
    }
    if (resets && !reset(slot)) {
      destroy(slot, DestroyReason.RESET_FAILED);
    } else if (flagged && engine.isPlaceWanted()) {
      engine.change(() -> yieldOrKeep(slot));
    } else {
      long word = slot.move(Slot.RETURNING, Slot.IDLE, Slot.TIMED | Slot.LONG_HOLD);
      if (Slot.has(word, Slot.SUSPECT | Slot.RETIRE) || waiters.isAsleep()) {
        passOn(slot);
      }
    }
  }

  private void passOn(Slot<T> slot) {
    engine.lock.run(
        () -> {
          long now = engine.scheduler.nanoTime();
          engine.dispatcher.returned(slot, now);
          engine.sweeper.keepTicking(now);
        });
  }

  private void noteEnd(Slot<T> slot, long before) {
    long now = engine.scheduler.nanoTime();
    slot.usedAt = now;
    if (slot.reportedLease == Slot.leaseOf(before)) {
      engine.leaks.returnedLate(slot, before, now);
    }
    if (Slot.has(before, Slot.TIMED)) {
      slot.trace = null;
      engine.group.listeners.returned(slot.idOf(before), now - slot.borrowedAt, null);
    }
  }

  private boolean reset(Slot<T> slot) {
    try {
      lifecycle.reset(slot.resource);
      return true;
    } catch (Throwable e) {
      if (e instanceof InterruptedException) {
        Thread.currentThread().interrupt();
      }
      engine.warnRarely("could not reset a %s, and destroys it", e);
      return false;
    }
  }

  private void yieldOrKeep(Slot<T> slot) {
    DestroyReason reason = reasonToYield(slot);
    if (reason == null) {
      slot.move(Slot.RETURNING, Slot.IDLE, Slot.TIMED | Slot.LONG_HOLD);
    } else {
      engine.disposer.destroy(slot, Slot.RETURNING, reason);
    }
  }

  private @Nullable DestroyReason reasonToYield(Slot<T> slot) {
    if (engine.slots.size() > engine.settings.maxSize()) {
      return DestroyReason.SURPLUS;
    }
    boolean hadTurn =
        waiters.size() == 0
            || Nanos.left(Share.TURN, slot.createdAt, engine.scheduler.nanoTime()) <= 0;
    Share share = engine.share;
    return share != null && share.shouldYield(/* quiet= */ false, hadTurn)
        ? DestroyReason.BUDGET
        : null;
  }

  private void destroy(Slot<T> slot, DestroyReason reason) {
    engine.change(() -> engine.disposer.destroy(slot, Slot.RETURNING, reason));
  }
}
