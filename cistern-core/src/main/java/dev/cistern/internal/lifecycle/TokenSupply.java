package dev.cistern.internal.lifecycle;

import dev.cistern.internal.state.PoolState;
import dev.cistern.internal.state.Slot;
import dev.cistern.internal.util.Nanos;
import java.util.stream.Stream;

/**
 * Supplies a pool whose resources are all one token, as a bulkhead's are. Slots come and go in bulk
 * and without background tasks, so the pool's cost follows its use and not its size. Needs the
 * lock.
 */
public record TokenSupply<T>(PoolState<T> state, T token) {
  private static final long KEPT_IDLE = 10 * Nanos.SECOND;

  /** Drops the slots that have gone unused, and doubles the rest if waiters outnumber the idle. */
  public void adjust(long now) {
    int idle = 0;
    for (Slot<T> slot : state.slots.all()) {
      long word = slot.word();
      boolean unused = state.isClosed() || now - slot.usedAt() >= KEPT_IDLE;
      if (Slot.state(word) == Slot.IDLE && !(unused && slot.moveIfStill(word, Slot.DEAD))) {
        idle++;
      }
    }
    state.slots.removeDead();
    if (state.queue.size() > idle) {
      grow(state.slots.size());
    }
    if (state.slots.size() > 0) {
      state.sweepWithin(KEPT_IDLE, now);
    }
  }

  /** Doubles the slots, unless their number has changed since it was seen. */
  public void grow(int seenSize) {
    int more = Math.min(state.config().maxSize() - seenSize, Math.max(1, seenSize));
    if (state.slots.size() == seenSize && more > 0) {
      long now = state.now();
      state.slots.add(Stream.generate(() -> newSlot(now)).limit(more).toList());
    }
  }

  private Slot<T> newSlot(long now) {
    Slot<T> slot = new Slot<>(token, state.monitor.nextSerial(), now);
    slot.move(Slot.CHECKING, Slot.IDLE, 0);
    return slot;
  }
}
