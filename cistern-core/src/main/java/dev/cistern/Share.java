package dev.cistern;

import dev.cistern.internal.util.Nanos;
import org.jspecify.annotations.Nullable;

/**
 * One pool's part of a {@link Budget}. The pool holds a permit for each of its places, and says how
 * many more it is hungry for. Unless stated, methods need the pool's lock.
 */
final class Share {
  /**
   * A resource that was idle this long is not missed; one that has lived this long had its turn.
   */
  static final long TURN = 50 * Nanos.MILLI;

  final Engine<?> engine;
  private final Permits permits;

  // Written under the budget's lock.
  volatile int held;
  volatile int hunger;

  /** Permits that the budget handed over, and that the pool has not yet had a chance to use. */
  volatile int gifts;

  /** Resources being destroyed for others' sake. */
  int yielding;

  Share(Budget budget, Engine<?> engine) {
    this.permits = budget.permits;
    this.engine = engine;
  }

  /** Returns whether some pool is waiting for a permit. Needs no lock. */
  boolean isContended() {
    return permits.isContended();
  }

  /** Returns whether the pool has that many permits, taking a free one if need be. */
  boolean cover(int needed) {
    return permits.cover(this, needed);
  }

  /** Gives back the permits beyond those needed, gifts aside. */
  void settle(int needed) {
    if (held - gifts > needed) {
      permits.settle(this, needed);
    }
  }

  /** Says how many more permits borrowers are waiting for, and gives back unused gifts. */
  void setHunger(int wanted, int needed) {
    if (wanted != hunger || gifts > 0) {
      permits.setHunger(this, wanted, needed);
    }
  }

  /** Returns whether to destroy a resource for others. If so, {@link #endYield} must follow. */
  boolean shouldYield(boolean quiet, boolean hadTurn) {
    return permits.shouldYield(this, quiet, hadTurn);
  }

  void endYield() {
    permits.endYield(this);
  }

  /** Returns how long its least used resource has been idle, or -1. Needs no lock. */
  long longestIdle(long now) {
    Slot<?> slot = leastUsed(engine);
    return slot == null ? -1 : Math.max(0, now - slot.usedAt);
  }

  /** Gives up as many idle resources as the budget needs. Takes the pool's lock itself. */
  void giveWay(long now) {
    engine.change(() -> giveWay(engine, now));
  }

  private <T> void giveWay(Engine<T> pool, long now) {
    for (Slot<T> slot = leastUsed(pool); slot != null; slot = leastUsed(pool)) {
      boolean quiet = now - slot.usedAt >= TURN + staleness(slot);
      if (pool.waiters.size() > 0 || !shouldYield(quiet, /* hadTurn= */ true)) {
        return;
      }
      pool.disposer.destroy(slot, Slot.IDLE, DestroyReason.BUDGET);
    }
  }

  // In an untimed run the time of last use is up to a tick behind.
  private static long staleness(Slot<?> slot) {
    return slot.untimedUntil > slot.borrows ? Sweeper.TICK : 0;
  }

  private static <T> @Nullable Slot<T> leastUsed(Engine<T> pool) {
    Slot<T> least = null;
    for (Slot<T> slot : pool.slots.all()) {
      if (Slot.state(slot.word) == Slot.IDLE && (least == null || slot.usedAt - least.usedAt < 0)) {
        least = slot;
      }
    }
    return least;
  }
}
