package dev.cistern.buffer;

import dev.cistern.DestroyReason;
import dev.cistern.internal.monitor.Listeners;
import dev.cistern.internal.monitor.StatsBuilder;
import dev.cistern.internal.util.Stat;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * All the buffers of a pool, and the cap on those it keeps.
 *
 * <p>A buffer is counted from its allocation until the pool stops retaining it, whether it is idle
 * or lent. So the cap is exact, and yet a borrow and a return touch no counter that threads share.
 */
final class BufferInventory {
  static final int SMALLEST = 64;

  private final long maxRetained;
  private final int largest;
  private final Listeners listeners;
  private final SizeClass[] sizeClasses;
  private final Set<BufferSlot> slots = ConcurrentHashMap.newKeySet();
  private final AtomicLong retained = new AtomicLong();
  private final AtomicLong created = new AtomicLong();
  private final AtomicLong destroyed = new AtomicLong();
  private final AtomicLong borrowsOfDropped = new AtomicLong();
  private final AtomicLong borrowsReported = new AtomicLong();

  BufferInventory(long maxRetained, int largest, Listeners listeners) {
    this.maxRetained = maxRetained;
    this.largest = largest;
    this.listeners = listeners;
    sizeClasses = new SizeClass[indexOf(largest) + 1];
    Arrays.setAll(sizeClasses, i -> new SizeClass((int) Math.min((long) SMALLEST << i, largest)));
  }

  private static int indexOf(int size) {
    return Integer.numberOfLeadingZeros(SMALLEST - 1)
        - Integer.numberOfLeadingZeros(Math.max(size, SMALLEST) - 1);
  }

  /** Returns null for a size that is not pooled. */
  @Nullable SizeClass sizeClassFor(int size) {
    return size > largest ? null : sizeClasses[indexOf(size)];
  }

  /**
   * Returns a BUSY slot for a new buffer, which is kept if it has a size class and room can be
   * made.
   */
  BufferSlot add(ByteBuffer buffer, @Nullable SizeClass sizeClass) {
    if (sizeClass == null || !reserve(buffer.capacity())) {
      return enter(buffer, false);
    }
    BufferSlot slot = enter(buffer, true);
    sizeClass.remember(slot);
    return slot;
  }

  private BufferSlot enter(ByteBuffer buffer, boolean kept) {
    BufferSlot slot = new BufferSlot(created.incrementAndGet(), buffer, kept);
    slots.add(slot);
    return slot;
  }

  private boolean reserve(int bytes) {
    while (bytes <= maxRetained) {
      long before = retained.get();
      if (bytes > maxRetained - before) {
        if (!dropOneIdle(DestroyReason.SURPLUS)) {
          return false;
        }
      } else if (retained.compareAndSet(before, before + bytes)) {
        return true;
      }
    }
    return false;
  }

  /** The smallest goes first, since it is the cheapest to allocate again. */
  private boolean dropOneIdle(DestroyReason reason) {
    for (SizeClass sizeClass : sizeClasses) {
      BufferSlot slot = sizeClass.takeOldest();
      if (slot != null) {
        drop(slot, reason);
        return true;
      }
    }
    return false;
  }

  void dropIdle(DestroyReason reason) {
    for (BufferSlot slot : slots) {
      if (slot.claim()) {
        drop(slot, reason);
      }
    }
    removeDroppedSlots();
  }

  /** Forgets a slot that the caller has made BUSY. The collector frees its memory. */
  void drop(BufferSlot slot, DestroyReason reason) {
    stopRetaining(slot);
    slots.remove(slot);
    borrowsOfDropped.addAndGet(BufferSlot.borrows(slot.word()));
    destroyed.incrementAndGet();
    listeners.destroyed(reason);
  }

  /** Frees the share of the cap of a slot that will never be idle again. */
  void stopRetaining(BufferSlot slot) {
    ByteBuffer buffer = slot.stopRetaining();
    if (buffer != null) {
      retained.addAndGet(-buffer.capacity());
    }
  }

  void removeDroppedSlots() {
    Arrays.stream(sizeClasses).forEach(SizeClass::forgetDropped);
  }

  Set<BufferSlot> slots() {
    return slots;
  }

  long retained() {
    return retained.get();
  }

  StatsBuilder stats() {
    long borrows = borrowsOfDropped.get();
    int idle = 0;
    int lent = 0;
    for (BufferSlot slot : slots) {
      long word = slot.word();
      borrows += BufferSlot.borrows(word);
      idle += BufferSlot.isIdle(word) ? 1 : 0;
      lent += BufferSlot.isLent(word) ? 1 : 0;
    }
    return new StatsBuilder()
        .set(Stat.MAX_SIZE, Integer.MAX_VALUE)
        .set(Stat.IN_USE, lent)
        .set(Stat.IDLE, idle)
        // A slot dropped during the loop may be missed, and a total must never fall.
        .set(Stat.BORROWS, borrowsReported.accumulateAndGet(borrows, Math::max))
        .set(Stat.DESTROYED, destroyed.get())
        .set(Stat.CREATED, created.get());
  }
}
