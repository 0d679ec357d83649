package dev.cistern.internal.engine;

import dev.cistern.DestroyReason;
import dev.cistern.Holder;
import dev.cistern.Lifecycle;
import dev.cistern.internal.budget.BudgetLedger;
import dev.cistern.internal.diagnose.HolderScanner;
import dev.cistern.internal.lifecycle.Capacity;
import dev.cistern.internal.lifecycle.Destroyer;
import dev.cistern.internal.lifecycle.Validator;
import dev.cistern.internal.state.PoolConfig;
import dev.cistern.internal.state.PoolState;
import dev.cistern.internal.state.Slot;
import dev.cistern.internal.state.WaitQueue;
import dev.cistern.internal.util.Hidden;
import java.lang.invoke.MethodHandle;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;

/**
 * Ends leases. The first compare-and-set out of a lease word decides which of any number of closers
 * ends that lease; the others do nothing. A return never waits for a receiver.
 *
 * @param resetter the lifecycle, if it has its own {@code reset}
 */
record Releaser<T>(
    PoolState<T> state,
    WaitQueue<T> queue,
    @Nullable Lifecycle<T> resetter,
    Dispatcher<T> dispatcher,
    Validator<T> validator,
    Destroyer<T> destroyer,
    Capacity capacity,
    HolderScanner<T> scanner) {

  // Not final, which keeps the slow path out of the compiled fast one; see Acquirer.slowPath.
  @SuppressWarnings("FieldCanBeFinal")
  private static MethodHandle slowPath =
      Hidden.method(Releaser.class, "releaseInSteps", Slot.class, long.class).handle();

  void release(Slot<T> slot, long lease) {
    if (resetter != null) {
      releaseInSteps(slot, lease);
    } else if (!slot.releaseUnflagged(lease)) {
      releaseOutOfLine(slot, lease);
    } else if (queue.isHeadParked()) {
      passOn(slot);
    }
  }

  void discard(Slot<T> slot, long lease) {
    endThen(slot, lease, null);
  }

  /** Ends a lease, and has a worker run the task before the resource is lent again. */
  void recycle(Slot<T> slot, long lease, Callable<Boolean> task) {
    endThen(slot, lease, task);
  }

  private void endThen(Slot<T> slot, long lease, @Nullable Callable<Boolean> recycling) {
    long before = slot.changeLease(lease, Slot.RETURNING, 0);
    if (before == Slot.NONE) {
      return;
    }
    try {
      noteEnd(slot, before);
      if (recycling == null) {
        destroy(slot, DestroyReason.DISCARDED);
      } else {
        state.change(
            () -> validator.recycle(slot, recycling, () -> yieldOrKeep(slot, Slot.CHECKING)));
      }
    } catch (Error e) {
      slot.abandonReturn(lease);
      throw e;
    }
  }

  /** Takes a resource from its borrower, if the word is still the one seen. Needs the lock. */
  boolean revoke(Slot<T> slot, long seen, DestroyReason reason) {
    if (!slot.moveIfStill(seen, Slot.DEAD)) {
      return false;
    }
    long now = state.now();
    if (Slot.state(seen) == Slot.LENT && Slot.has(seen, Slot.TIMED)) {
      state.lock.afterwards(
          () -> {
            Holder holder = scanner.snapshot(slot, seen, now);
            state.monitor.listeners().returned(holder.id(), slot.sinceBorrowed(now), holder);
          });
    }
    destroyer.abortAndDestroy(slot, reason);
    return true;
  }

  /** Takes back everything that is lent, as the pool closes. Needs the lock. */
  void revokeAll() {
    for (Slot<T> slot : state.slots.all()) {
      for (long word = slot.word(); Slot.isHeld(word); word = slot.word()) {
        revoke(slot, word, DestroyReason.POOL_CLOSED);
      }
    }
  }

  /** Returns who has that lease, or null if it has ended. */
  @Nullable Holder holder(Slot<T> slot, long lease) {
    Holder holder = scanner.snapshot(slot, slot.word(), state.now());
    return slot.isLentAs(lease) ? holder : null;
  }

  IllegalStateException ended() {
    return new IllegalStateException(
        "This lease from %s has ended: it was closed, or the pool took it back. Borrow again."
            .formatted(state.config().subject()));
  }

  private void releaseOutOfLine(Slot<T> slot, long lease) {
    try {
      slowPath.invokeExact(this, slot, lease);
    } catch (VirtualMachineError e) {
      releaseInSteps(
          slot, lease); // The handle itself may have needed memory. A repeat does nothing.
      throw e;
    } catch (Throwable e) {
      throw Hidden.unchecked(e);
    }
  }

  private void releaseInSteps(Slot<T> slot, long lease) {
    long before = slot.changeLease(lease, Slot.RETURNING, 0);
    if (before == Slot.NONE) {
      return;
    }
    try {
      finishReturn(slot, before, /* flagged= */ before != lease);
    } catch (Error e) {
      slot.abandonReturn(lease);
      throw e;
    }
  }

  private void finishReturn(Slot<T> slot, long before, boolean flagged) {
    if (flagged) {
      noteEnd(slot, before);
    }
    if (resetter != null && !reset(resetter, slot)) {
      destroy(slot, DestroyReason.RESET_FAILED);
    } else if (flagged && dispatcher.wantsReturns()) {
      state.change(() -> yieldOrKeep(slot, Slot.RETURNING));
    } else {
      long word = slot.move(Slot.RETURNING, Slot.IDLE, Slot.TIMED | Slot.LONG_HOLD);
      if (Slot.has(word, Slot.SUSPECT | Slot.RETIRE)
          || queue.isHeadParked()
          || (Slot.has(word, Slot.FORCE_SLOW_PATH) && dispatcher.wantsReturns())) {
        passOn(slot);
      }
    }
  }

  private void passOn(Slot<T> slot) {
    state.lock.run(() -> dispatcher.returned(slot, state.now()));
  }

  private void noteEnd(Slot<T> slot, long before) {
    long now = state.now();
    if (slot.wasReported(before, /* asCollected= */ false)) {
      PoolConfig config = state.config();
      Holder holder = scanner.snapshot(slot, before, now);
      state.monitor.leakReporter().returnedLate(config.subject(), config.noun(), holder, now);
    }
    slot.returned(now);
    if (Slot.has(before, Slot.TIMED)) {
      state.admission.recordHold(slot, now);
      state.monitor.listeners().returned(slot.idOf(before), slot.sinceBorrowed(now), null);
    }
  }

  private boolean reset(Lifecycle<T> lifecycle, Slot<T> slot) {
    try {
      lifecycle.reset(slot.resource);
      return true;
    } catch (Throwable e) {
      if (e instanceof InterruptedException) {
        Thread.currentThread().interrupt();
      }
      state.warnRarely("could not reset a %s, and destroys it", e);
      return false;
    }
  }

  private void yieldOrKeep(Slot<T> slot, int from) {
    boolean hadTurn = queue.size() == 0 || state.now() - slot.createdAt >= BudgetLedger.TURN;
    if (state.slots.size() > state.config().maxSize()) {
      destroyer.destroy(slot, from, DestroyReason.SURPLUS);
    } else if (capacity.shouldYield(/* longIdle= */ false, hadTurn)) {
      destroyer.destroy(slot, from, DestroyReason.BUDGET);
    } else {
      slot.move(from, Slot.IDLE, Slot.TIMED | Slot.LONG_HOLD);
    }
  }

  private void destroy(Slot<T> slot, DestroyReason reason) {
    state.change(() -> destroyer.destroy(slot, Slot.RETURNING, reason));
  }
}
