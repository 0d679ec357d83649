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
 * passed over a borrow the pool is <i>hot</i> for 100 ms: borrows ask neither clock nor tracer, and
 * are dated from the start of that spell.
 */
final class Lender {
  private static final long HOT_SPELL = 100 * Nanos.MILLI;
  private static final byte[] ZEROS = new byte[8192];

  private final Settings settings;
  private final Scheduler clock;
  private final Listeners listeners;
  private final Stock stock;
  private final TraceSampler tracer;
  private final Sweeper sweeper;
  private final CoalescingTimer cooler;
  private volatile boolean hot;
  private volatile long hotSince;
  private volatile boolean closed;

  Lender(Settings settings, Scheduler clock, Listeners listeners) {
    this.settings = settings;
    this.clock = clock;
    this.listeners = listeners;
    stock = new Stock(settings.maxRetainedBytes(), settings.maxBufferSize(), listeners);
    tracer = new TraceSampler(clock);
    sweeper = new Sweeper(settings, clock, stock, listeners, tracer);
    cooler = new CoalescingTimer(clock, () -> hot = false);
  }

  /** The lease is made in one place and passed to nothing, so the JIT can avoid allocating it. */
  Lease<ByteBuffer> borrow(int size) {
    Shelf shelf = stock.shelfFor(size);
    Slot slot = shelf == null ? null : shelf.take();
    ByteBuffer buffer;
    if (slot == null) {
      buffer = allocate(shelf == null ? size : shelf.capacity);
      slot = stock.add(buffer, shelf);
      shelf = slot.kept() == null ? null : shelf;
      sweeper.start(clock.nanoTime());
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
    return new BufferLease(slot, lent, shelf, buffer, watched, token);
  }

  private ByteBuffer allocate(int capacity) {
    if (closed) {
      throw new IllegalStateException("Buffer pool \"" + settings.name() + "\" is closed.");
    }
    long start = clock.nanoTime();
    ByteBuffer buffer =
        settings.direct() ? ByteBuffer.allocateDirect(capacity) : ByteBuffer.allocate(capacity);
    listeners.created(clock.nanoTime() - start);
    return buffer;
  }

  /** Returns a token for the lease to hold, whose collection shows that the lease is gone. */
  private Object lendObserved(Slot slot, long lent, boolean watched) {
    Object token = new Object();
    long now = clock.nanoTime();
    BorrowTrace trace = hot ? null : tracer.trace(settings.borrowTraces(), token, now);
    slot.lend(lent, now, trace);
    if (trace == null && !hot) {
      hotSince = now;
      hot = true;
      cooler.within(HOT_SPELL, now);
    }
    if (watched) {
      listeners.borrowed(slot.leaseId(lent), 0);
    }
    return token;
  }

  long retainedBytes() {
    return stock.retained();
  }

  PoolStats stats() {
    return stock.stats().leaks(sweeper.leaks()).build();
  }

  List<Holder> holders() {
    long now = clock.nanoTime();
    List<Holder> holders = new ArrayList<>();
    for (Slot slot : stock.slots()) {
      long word = slot.word();
      Holder holder = Slot.isLent(word) ? slot.holder(word, now) : null;
      if (holder != null) {
        holders.add(holder);
      }
    }
    holders.sort(Comparator.comparing(Holder::heldFor).reversed());
    return List.copyOf(holders);
  }

  void trim() {
    stock.dropIdle(DestroyReason.RETIRED);
  }

  void close() {
    closed = true; // Before the scan. A returner frees its slot, and then reads this.
    sweeper.stop();
    cooler.stop();
    stock.dropIdle(DestroyReason.POOL_CLOSED);
  }

  private static void zero(ByteBuffer buffer) {
    buffer.clear();
    while (buffer.hasRemaining()) {
      buffer.put(ZEROS, 0, Math.min(ZEROS.length, buffer.remaining()));
    }
  }

  private final class BufferLease implements Lease<ByteBuffer> {
    private final Slot slot;
    private final long lent;
    private final @Nullable Shelf shelf; // Null if the buffer is not kept.
    private final ByteBuffer buffer;
    private final boolean watched;
    private final @Nullable Object token;

    BufferLease(
        Slot slot,
        long lent,
        @Nullable Shelf shelf,
        ByteBuffer buffer,
        boolean watched,
        @Nullable Object token) {
      this.slot = slot;
      this.lent = lent;
      this.shelf = shelf;
      this.buffer = buffer;
      this.watched = watched;
      this.token = token;
    }

    @Override
    public ByteBuffer get() {
      if (!Slot.isSameLease(slot.word(), lent)) {
        throw new IllegalStateException(
            "This lease from buffer pool \"" + settings.name() + "\" is closed.");
      }
      return buffer;
    }

    @Override
    public void expectLongHold() {
      try {
        for (long word = slot.word(); Slot.isSameLease(word, lent); word = slot.word()) {
          if (slot.flag(word, Slot.LONG_HOLD)) {
            stock.letGo(slot);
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
        if (shelf != null && !watched && !settings.zeroOnReturn() && slot.free(lent)) {
          shelve(shelf);
        } else {
          end(false);
        }
      } finally {
        Reference.reachabilityFence(token); // Or the sweeper could find it collected mid-close.
      }
    }

    private void shelve(Shelf home) {
      home.put(slot);
      if (closed && slot.claim()) {
        stock.drop(slot, DestroyReason.POOL_CLOSED);
      }
    }

    private void end(boolean discard) {
      long word;
      do {
        word = slot.word();
        if (!Slot.isSameLease(word, lent)) {
          return;
        }
      } while (!slot.seize(word));

      long busy = slot.word();
      long heldSince = slot.borrowedAt();
      if ((word & Slot.REPORTED) != 0) {
        long now = clock.nanoTime();
        sweeper.returnedLate(Objects.requireNonNull(slot.holder(busy, now)), now);
      }
      if (settings.zeroOnReturn()) {
        zero(buffer);
      }
      if (discard || shelf == null || Slot.isFlagged(word)) {
        stock.drop(slot, discard ? DestroyReason.DISCARDED : DestroyReason.SURPLUS);
      } else if (slot.free(busy)) {
        shelve(shelf);
      }
      if (watched) {
        listeners.returned(slot.leaseId(lent), clock.nanoTime() - heldSince, null);
      }
    }
  }
}
