package dev.cistern.buffer;

import dev.cistern.DestroyReason;
import dev.cistern.Holder;
import dev.cistern.Lease;
import dev.cistern.PoolStats;
import dev.cistern.internal.monitor.BorrowTrace;
import dev.cistern.internal.monitor.Listeners;
import dev.cistern.internal.monitor.TraceSampler;
import dev.cistern.internal.util.CoalescingTimer;
import dev.cistern.internal.util.Nanos;
import dev.cistern.internal.util.Scheduler;
import dev.cistern.internal.util.Stat;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Lends buffers and takes them back.
 *
 * <p>Reading the clock costs as much as the rest of a borrow and return. So once the tracer has
 * skipped a borrow the pool is <i>hot</i> for 100 ms: borrows ask neither clock nor tracer, and are
 * dated from the start of that period.
 */
final class BufferAllocator {
  private static final long HOT_PERIOD = 100 * Nanos.MILLI;
  private static final byte[] ZEROS = new byte[8192];

  private final BufferConfig config;
  private final Scheduler clock;
  private final Listeners listeners;
  private final BufferInventory inventory;
  private final TraceSampler tracer;
  private final BufferTrimmer trimmer;
  private final CoalescingTimer hotTimer;
  private volatile boolean hot;
  private volatile long hotSince;
  private volatile boolean closed;

  BufferAllocator(BufferConfig config, Scheduler clock, Listeners listeners) {
    this.config = config;
    this.clock = clock;
    this.listeners = listeners;
    inventory = new BufferInventory(config.maxRetainedBytes(), config.maxBufferSize(), listeners);
    tracer = new TraceSampler(clock);
    trimmer = new BufferTrimmer(config, clock, inventory, listeners, tracer);
    hotTimer = new CoalescingTimer(clock, () -> hot = false);
  }

  /** The lease is made in one place and passed to nothing, so the JIT can avoid allocating it. */
  Lease<ByteBuffer> borrow(int size) {
    SizeClass sizeClass = inventory.sizeClassFor(size);
    BufferSlot slot = sizeClass == null ? null : sizeClass.take();
    ByteBuffer buffer;
    if (slot == null) {
      buffer = allocate(sizeClass == null ? size : sizeClass.capacity);
      slot = inventory.add(buffer, sizeClass);
      sizeClass = slot.kept() == null ? null : sizeClass;
      trimmer.start(clock.nanoTime());
    } else {
      buffer = Objects.requireNonNull(slot.kept()).clear().order(ByteOrder.BIG_ENDIAN);
    }
    long lent = slot.nextLease();
    boolean watched = listeners.watchLeases();
    Object token = null;
    if (hot && !watched) {
      slot.lend(lent, hotSince, null);
    } else {
      token = lendObserved(slot, lent, watched);
    }
    return new BufferLease(slot, lent, sizeClass, buffer, watched, token);
  }

  private ByteBuffer allocate(int capacity) {
    if (closed) {
      throw new IllegalStateException("Buffer pool \"" + config.name() + "\" is closed.");
    }
    long start = clock.nanoTime();
    ByteBuffer buffer =
        config.direct() ? ByteBuffer.allocateDirect(capacity) : ByteBuffer.allocate(capacity);
    listeners.created(clock.nanoTime() - start);
    return buffer;
  }

  /** Returns a token for the lease to hold, whose collection shows that the lease is gone. */
  private Object lendObserved(BufferSlot slot, long lent, boolean watched) {
    Object token = new Object();
    long now = clock.nanoTime();
    BorrowTrace trace = hot ? null : tracer.trace(config.borrowTraces(), token, now);
    slot.lend(lent, now, trace);
    if (trace == null && !hot) {
      hotSince = now;
      hot = true;
      hotTimer.within(HOT_PERIOD, now);
    }
    if (watched) {
      listeners.borrowed(slot.leaseId(lent), 0);
    }
    return token;
  }

  long retainedBytes() {
    return inventory.retained();
  }

  PoolStats stats() {
    return inventory.stats().set(Stat.LEAKS, trimmer.leaks()).build();
  }

  List<Holder> holders() {
    long now = clock.nanoTime();
    List<Holder> holders = new ArrayList<>();
    for (BufferSlot slot : inventory.slots()) {
      long word = slot.word();
      Holder holder = BufferSlot.isLent(word) ? slot.holder(word, now) : null;
      if (holder != null) {
        holders.add(holder);
      }
    }
    holders.sort(Comparator.comparing(Holder::heldFor).reversed());
    return List.copyOf(holders);
  }

  void trim() {
    inventory.dropIdle(DestroyReason.RETIRED);
  }

  void close() {
    closed = true; // Before the scan. A returner frees its slot, and then reads this.
    trimmer.stop();
    hotTimer.stop();
    inventory.dropIdle(DestroyReason.POOL_CLOSED);
  }

  /** Ends a lease that has no flag. The slot is locked first, so a stale lease zeroes nothing. */
  private boolean tryFree(BufferSlot slot, long lent, ByteBuffer buffer) {
    if (!config.zeroReused()) {
      return slot.free(lent);
    }
    if (!slot.tryLock(lent)) {
      return false;
    }
    zero(buffer);
    return slot.free(slot.word());
  }

  private static void zero(ByteBuffer buffer) {
    int capacity = buffer.clear().capacity();
    for (int at = 0, length; at < capacity; at += length) {
      length = Math.min(ZEROS.length, capacity - at);
      buffer.put(at, ZEROS, 0, length);
    }
  }

  private final class BufferLease implements Lease<ByteBuffer> {
    private final BufferSlot slot;
    private final long lent;
    private final @Nullable SizeClass sizeClass; // Null if the buffer is not kept.
    private final ByteBuffer buffer;
    private final boolean watched;
    private final @Nullable Object token;

    BufferLease(
        BufferSlot slot,
        long lent,
        @Nullable SizeClass sizeClass,
        ByteBuffer buffer,
        boolean watched,
        @Nullable Object token) {
      this.slot = slot;
      this.lent = lent;
      this.sizeClass = sizeClass;
      this.buffer = buffer;
      this.watched = watched;
      this.token = token;
    }

    @Override
    public ByteBuffer get() {
      if (!BufferSlot.isSameLease(slot.word(), lent)) {
        throw new IllegalStateException(
            "This lease from buffer pool \"" + config.name() + "\" is closed.");
      }
      return buffer;
    }

    @Override
    public void expectLongHold() {
      try {
        for (long word = slot.word(); BufferSlot.isSameLease(word, lent); word = slot.word()) {
          if (slot.flag(word, BufferSlot.LONG_HOLD)) {
            inventory.stopRetaining(slot);
            break;
          }
        }
      } finally {
        Reference.reachabilityFence(token);
      }
    }

    @Override
    public void discard() {
      try {
        end(true);
      } finally {
        Reference.reachabilityFence(token);
      }
    }

    @Override
    public void close() {
      try {
        if (sizeClass != null && !watched && tryFree(slot, lent, buffer)) {
          makeIdle(sizeClass);
        } else {
          end(false);
        }
      } finally {
        Reference.reachabilityFence(token); // Or the trimmer could find it collected mid-close.
      }
    }

    private void makeIdle(SizeClass home) {
      home.put(slot);
      if (closed && slot.claim()) {
        inventory.drop(slot, DestroyReason.POOL_CLOSED);
      }
    }

    private void end(boolean discard) {
      long word;
      do {
        word = slot.word();
        if (!BufferSlot.isSameLease(word, lent)) {
          return;
        }
      } while (!slot.tryLock(word));

      long busy = slot.word();
      long heldSince = slot.borrowedAt();
      if ((word & BufferSlot.REPORTED) != 0) {
        long now = clock.nanoTime();
        trimmer.returnedLate(Objects.requireNonNull(slot.holder(busy, now)), now);
      }
      SizeClass home = discard || BufferSlot.isFlagged(word) ? null : sizeClass;
      if (home == null ? config.zeroDropped() : config.zeroReused()) {
        zero(buffer);
      }
      if (home == null) {
        inventory.drop(slot, discard ? DestroyReason.DISCARDED : DestroyReason.SURPLUS);
      } else if (slot.free(busy)) {
        makeIdle(home);
      }
      if (watched) {
        listeners.returned(slot.leaseId(lent), clock.nanoTime() - heldSince, null);
      }
    }
  }
}
