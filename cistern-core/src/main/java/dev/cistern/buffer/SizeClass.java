package dev.cistern.buffer;

import java.util.Deque;
import java.util.concurrent.ConcurrentLinkedDeque;
import org.jspecify.annotations.Nullable;

/**
 * Finds an idle buffer of one size, without a lock and however many are lent.
 *
 * <p>A borrower first tries the slot that was last used under its thread's id. That is a hint in a
 * table of fixed size, not a cache: a thread owns nothing, so nothing grows with the number of
 * threads or is stranded when one ends.
 *
 * <p>Every idle slot is also in a stack. One taken by its hint stays there, so the usual borrow and
 * return never touch the stack, and whoever pops a slot may find it lent. That loses no slot: the
 * popper clears the slot's mark and then reads its state, while a returner writes the state and
 * then reads the mark, so at least one of them sees the other.
 */
final class SizeClass {
  private static final int HINTS =
      Integer.highestOneBit(Math.max(64, 8 * Runtime.getRuntime().availableProcessors()));

  final int capacity;

  // Read and written with no ordering: claiming the slot is what makes its contents visible.
  private final @Nullable BufferSlot[] hints = new BufferSlot[HINTS];
  private final Deque<BufferSlot> stack = new ConcurrentLinkedDeque<>();

  SizeClass(int capacity) {
    this.capacity = capacity;
  }

  /** Returns a claimed slot, or null if none is idle. */
  @Nullable BufferSlot take() {
    BufferSlot slot = hints[hint()];
    if (slot == null || !slot.claim()) {
      slot = pop(true);
      if (slot != null) {
        remember(slot);
      }
    }
    return slot;
  }

  /** Like {@link #take}, from the least recently used end. */
  @Nullable BufferSlot takeOldest() {
    return pop(false);
  }

  void remember(BufferSlot slot) {
    hints[hint()] = slot;
  }

  /** To be called after the slot has become idle. */
  void put(BufferSlot slot) {
    if (slot.markStacked()) {
      stack.addFirst(slot);
    }
  }

  void forgetDropped() {
    stack.removeIf(slot -> slot.kept() == null);
    for (int i = 0; i < HINTS; i++) {
      BufferSlot slot = hints[i];
      if (slot != null && slot.kept() == null) {
        hints[i] = null;
      }
    }
  }

  private @Nullable BufferSlot pop(boolean newest) {
    BufferSlot slot;
    while ((slot = newest ? stack.pollFirst() : stack.pollLast()) != null) {
      slot.unmarkStacked();
      if (slot.claim()) {
        return slot;
      }
    }
    return null;
  }

  private static int hint() {
    return (int) Thread.currentThread().getId() & (HINTS - 1);
  }
}
