package dev.cistern;

import dev.cistern.internal.util.CoalescingTimer;
import dev.cistern.internal.util.Nanos;
import dev.cistern.internal.util.Scheduler;

/**
 * A pool's upkeep: everything that happens because time has passed. It ticks while the pool is in
 * use, and otherwise sleeps until something is due. It runs on the shared timer thread, and so
 * calls no user code.
 */
final class Sweeper<T> {
  static final long TICK = 100 * Nanos.MILLI;
  // Things due close together are done in one sweep.
  private static final long SHORTEST_SLEEP = 5 * Nanos.MILLI;
  private static final long REFILL_RETRY = Nanos.SECOND;

  private final Engine<T> engine;
  private final CoalescingTimer alarm;

  Sweeper(Engine<T> engine, Scheduler scheduler) {
    this.engine = engine;
    this.alarm = new CoalescingTimer(scheduler, this::run);
  }

  void keepTicking(long now) {
    alarm.within(TICK, now);
  }

  void within(long delay, long now) {
    alarm.within(delay, now);
  }

  void stop() {
    alarm.stop();
  }

  private void run() {
    engine.lock.run(
        () -> {
          long now = engine.scheduler.nanoTime();
          alarm.within(Math.max(SHORTEST_SLEEP, sweep(now)), now);
        });
  }

  /** Does what is due, and returns how long until something else is. */
  private long sweep(long now) {
    engine.slots.flagAll(Slot.ATTEND);
    engine.slots.forgetHints();
    engine.calls.cut(call -> Nanos.left(call.limit, call.startedAt, now) <= 0);
    if (engine.calls.takeTellingStall(now)) {
      engine.checker.suspectAll();
    }
    long next = ageSlots(now);
    engine.leaks.watch(now);
    engine.dispatcher.dispatch(now);

    if (engine.waiters.size() > 0 || engine.dispatcher.awaitingReady > 0) {
      next = Math.min(next, TICK);
    } else if (engine.slots.size() < engine.settings.idleTarget()) {
      next = Math.min(next, REFILL_RETRY);
    }
    return Math.min(next, engine.calls.untilNextDue(now));
  }

  private long ageSlots(long now) {
    Settings settings = engine.settings;
    Slot<T>[] all = engine.slots.all();
    int spare = all.length - engine.slots.held() - settings.idleTarget();
    long next = Nanos.FOREVER;
    // From the back, where the least used are.
    for (int i = all.length - 1; i >= 0; i--) {
      Slot<T> slot = all[i];
      long lifeLeft = slot.lifeLeft(settings, now);
      if (lifeLeft <= 0) {
        slot.retire(DestroyReason.LIFETIME);
      } else {
        next = Math.min(next, lifeLeft);
      }
      if (Slot.state(slot.word) != Slot.IDLE) {
        next = Math.min(next, TICK);
        continue;
      }
      long idleLeft = Nanos.left(settings.idleTimeout(), slot.usedAt, now);
      if (idleLeft > 0) {
        next = Math.min(next, idleLeft);
      } else if (spare > 0 && engine.disposer.destroy(slot, Slot.IDLE, DestroyReason.IDLE)) {
        spare--;
        continue;
      }
      long untilKeepAlive = slot.untilKeepAlive(settings, now);
      if (untilKeepAlive <= 0) {
        engine.dispatcher.check(slot, now);
      }
      next = Math.min(next, untilKeepAlive > 0 ? untilKeepAlive : TICK);
    }
    return next;
  }
}
