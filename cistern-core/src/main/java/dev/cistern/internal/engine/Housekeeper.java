package dev.cistern.internal.engine;

import dev.cistern.DestroyReason;
import dev.cistern.internal.budget.BudgetLedger;
import dev.cistern.internal.diagnose.LeakDetector;
import dev.cistern.internal.lifecycle.Capacity;
import dev.cistern.internal.lifecycle.Destroyer;
import dev.cistern.internal.lifecycle.LifecycleTasks;
import dev.cistern.internal.lifecycle.Validator;
import dev.cistern.internal.state.PoolConfig;
import dev.cistern.internal.state.PoolState;
import dev.cistern.internal.state.Slot;
import dev.cistern.internal.util.Nanos;

/**
 * A pool's upkeep: everything that happens because time has passed. It ticks while the pool is in
 * use, and otherwise sleeps until something is due. It runs on the shared timer thread, and so
 * calls no user code.
 */
record Housekeeper<T>(
    PoolState<T> state,
    LifecycleTasks tasks,
    Capacity capacity,
    Validator<T> validator,
    Destroyer<T> destroyer,
    LeakDetector<T> leaks,
    Inspections<T> inspections,
    Dispatcher<T> dispatcher) {
  // Things due close together are done in one sweep.
  private static final long SHORTEST_SLEEP = 5 * Nanos.MILLI;
  private static final long REFILL_RETRY = Nanos.SECOND;

  void run() {
    state.lock.run(
        () -> {
          long now = state.now();
          state.sweepWithin(Math.max(SHORTEST_SLEEP, sweep(now)), now);
        });
  }

  /** Destroys as many idle resources as the budget needs. Needs the lock. */
  void yieldIdle(long now) {
    for (Slot<T> slot;
        state.queue.size() == 0 && (slot = state.slots.leastRecentlyUsedIdle()) != null; ) {
      // In an untimed run the time of last use is up to a tick behind.
      long idle = now - slot.usedAt() - (slot.isInUntimedRun() ? PoolState.TICK : 0);
      if (!capacity.shouldYield(idle >= BudgetLedger.TURN, /* hadTurn= */ true)) {
        return;
      }
      destroyer.destroy(slot, Slot.IDLE, DestroyReason.BUDGET);
    }
  }

  /** Does what is due, and returns how long until something else is. */
  private long sweep(long now) {
    state.slots.flagAll(Slot.FORCE_SLOW_PATH);
    state.slots.forgetHints();
    recoverPlaces();
    tasks.cut(task -> task.isOverdue(now));
    if (tasks.takeRoutineStall(now)) {
      validator.suspectAll();
    }
    long next = ageSlots(now);
    leaks.watch(now);
    dispatcher.dispatch(now);

    if (dispatcher.hasDemand()) {
      next = Math.min(next, PoolState.TICK);
    } else if (state.slots.size() < state.config().idleTarget()) {
      next = Math.min(next, REFILL_RETRY);
    }
    return Math.min(next, tasks.untilNextDue(now));
  }

  /** Frees the places that an error, such as a full heap, has left without an owner. */
  private void recoverPlaces() {
    tasks.dropLost();
    for (Slot<T> slot : state.slots.all()) {
      int phase = Slot.state(slot.word());
      if (phase == Slot.DEAD) {
        destroyer.abortAndDestroy(slot, DestroyReason.INVALID);
      } else if (phase == Slot.CHECKING && !inspections.isActive() && !tasks.isWorkingOn(slot)) {
        destroyer.destroy(slot, Slot.CHECKING, DestroyReason.INVALID);
      }
    }
  }

  private long ageSlots(long now) {
    PoolConfig config = state.config();
    Slot<T>[] all = state.slots.all();
    int spare = all.length - state.slots.held() - config.idleTarget();
    long next = Nanos.FOREVER;
    // From the back, where the least used are.
    for (int i = all.length - 1; i >= 0; i--) {
      Slot<T> slot = all[i];
      long lifeLeft = slot.lifeLeft(config, now);
      if (lifeLeft <= 0) {
        slot.retire(DestroyReason.LIFETIME);
      } else {
        next = Math.min(next, lifeLeft);
      }
      if (Slot.state(slot.word()) != Slot.IDLE) {
        next = Math.min(next, PoolState.TICK);
        continue;
      }
      long idleLeft = Nanos.left(config.idleTimeout(), slot.usedAt(), now);
      if (idleLeft > 0) {
        next = Math.min(next, idleLeft);
      } else if (spare > 0 && destroyer.destroy(slot, Slot.IDLE, DestroyReason.IDLE)) {
        spare--;
        continue;
      }
      long untilKeepAlive = slot.untilKeepAlive(config, now);
      if (untilKeepAlive <= 0) {
        dispatcher.validate(slot, now);
      }
      next = Math.min(next, untilKeepAlive > 0 ? untilKeepAlive : PoolState.TICK);
    }
    return next;
  }
}
