package dev.cistern.internal.lifecycle;

import dev.cistern.internal.state.PoolState;
import dev.cistern.internal.state.Waiter;
import dev.cistern.internal.util.Nanos;

/**
 * Keeps a burst of brief borrows from opening a resource for each, when those that are open will
 * have served them before the logins end. While holds are brief the pool at most doubles in a step.
 * Long holds, an empty pool and a lone waiter are not held back. Needs the lock.
 */
public final class GrowthLimit {
  private static final long STEP = 50 * Nanos.MILLI;
  private static final long BRIEF = 20 * Nanos.MILLI;

  private final PoolState<?> state;
  private long limit;
  private long stepAt;

  public GrowthLimit(PoolState<?> state) {
    this.state = state;
    this.stepAt = state.now() - STEP;
  }

  /** Returns how many of the wanted creates may start, beside those that are opening. */
  public int allow(int wanted, int opening, long now) {
    Waiter<?> head = state.queue.head();
    if (head == null || wanted <= 0) {
      return wanted;
    }
    int size = state.slots.size();
    if (size == 0 || (opening == 0 && (limit == Integer.MAX_VALUE || now - stepAt >= STEP))) {
      limit = size == 0 ? Integer.MAX_VALUE : Math.max(4, 2L * size);
      stepAt = now;
    }
    long room = Math.max(limit, state.config().idleTarget()) - size - opening;
    if (room >= wanted
        || state.admission.meanHold() >= BRIEF
        || (head.waited(now) >= STEP && !state.admission.hasReturnWithin(STEP, now))) {
      return wanted;
    }
    state.sweepWithin(STEP / 5, now);
    return (int) Math.max(room, state.queue.size() == 1 && opening == 0 ? 1 : 0);
  }
}
