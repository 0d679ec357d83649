package dev.cistern.buffer;

import dev.cistern.internal.monitor.BorrowTrace;
import dev.cistern.internal.monitor.HolderSnapshot;
import java.lang.invoke.VarHandle;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicLongFieldUpdater;
import java.util.concurrent.atomic.AtomicReferenceFieldUpdater;
import org.jspecify.annotations.Nullable;

/**
 * One buffer and who has it.
 *
 * <p>One word holds a count of borrows, two flags and a state. A lease remembers the word that it
 * began with, so a stale one fails every comparison. Whoever moves the word to BUSY has the slot to
 * itself, and publishes what it wrote by moving the word on. A slot that is dropped stays BUSY.
 *
 * <p>Only a <i>kept</i> slot refers to its buffer strongly, counts against the cap and can become
 * idle. Otherwise the buffer lives as long as its borrower refers to it, so a leak pins no memory.
 */
final class BufferSlot {
  static final long LONG_HOLD = 4;
  static final long REPORTED = 8;

  private static final long IDLE = 0;
  private static final long BUSY = 1;
  private static final long LENT = 2;
  private static final long STATE = 3;
  private static final long FLAGS = LONG_HOLD | REPORTED;
  private static final int COUNT_SHIFT = 4;

  private static final AtomicLongFieldUpdater<BufferSlot> WORD =
      AtomicLongFieldUpdater.newUpdater(BufferSlot.class, "word");
  private static final AtomicLongFieldUpdater<BufferSlot> STACKED =
      AtomicLongFieldUpdater.newUpdater(BufferSlot.class, "stacked");
  private static final AtomicReferenceFieldUpdater<BufferSlot, ByteBuffer> KEPT =
      AtomicReferenceFieldUpdater.newUpdater(BufferSlot.class, ByteBuffer.class, "kept");

  // Every borrow writes word and borrowedAt. The longs around them fill their cache line.
  @SuppressWarnings("unused")
  private long pad1, pad2, pad3, pad4, pad5, pad6;

  private volatile long word = BUSY;
  private long borrowedAt;
  private volatile long stacked;

  // Used only by the trimmer.
  private long seenWord = BUSY;
  private long seenAt;

  private final long number;
  private final WeakReference<ByteBuffer> buffer;
  private volatile @Nullable ByteBuffer kept;
  private Thread borrower = Thread.currentThread();
  private @Nullable BorrowTrace trace;

  /** Makes a BUSY slot. */
  BufferSlot(long number, ByteBuffer buffer, boolean kept) {
    this.number = number;
    this.buffer = new WeakReference<>(buffer);
    this.kept = kept ? buffer : null;
  }

  long word() {
    return word;
  }

  static boolean isIdle(long word) {
    return (word & STATE) == IDLE;
  }

  static boolean isLent(long word) {
    return (word & STATE) == LENT;
  }

  static boolean isFlagged(long word) {
    return (word & FLAGS) != 0;
  }

  static boolean isSameLease(long word, long lent) {
    return (word & ~FLAGS) == lent;
  }

  static long borrows(long word) {
    return word >>> COUNT_SHIFT;
  }

  long leaseId(long word) {
    return (number << Integer.SIZE) + borrows(word);
  }

  long borrowedAt() {
    return borrowedAt;
  }

  @Nullable ByteBuffer kept() {
    return kept;
  }

  /** Stops keeping the buffer, and returns it to one caller only. */
  @Nullable ByteBuffer stopRetaining() {
    return KEPT.getAndSet(this, null);
  }

  /** Moves an idle slot to BUSY. */
  boolean claim() {
    long seen = word;
    return isIdle(seen) && tryLock(seen);
  }

  /** Moves the slot to BUSY if its word is still this one. */
  boolean tryLock(long seen) {
    return WORD.compareAndSet(this, seen, (seen & ~STATE) | BUSY);
  }

  /** Returns the word that this BUSY slot's next lease begins with. */
  long nextLease() {
    return ((borrows(word) + 1) << COUNT_SHIFT) | LENT;
  }

  @SuppressWarnings("ReferenceEquality") // Skipping a store skips the collector's barrier.
  void lend(long lent, long now, @Nullable BorrowTrace stack) {
    Thread current = Thread.currentThread();
    if (borrower != current) {
      borrower = current;
    }
    if (trace != stack) {
      trace = stack;
    }
    borrowedAt = now;
    WORD.lazySet(this, lent);
  }

  /** Moves the slot to IDLE if its word is still this one, which must have no flag. */
  boolean free(long seen) {
    return WORD.compareAndSet(this, seen, seen & ~STATE);
  }

  boolean flag(long seen, long flag) {
    return WORD.compareAndSet(this, seen, seen | flag);
  }

  /** Returns whether the caller is the one to put this slot on its size class's stack. */
  boolean markStacked() {
    return stacked == 0 && STACKED.compareAndSet(this, 0, 1);
  }

  void unmarkStacked() {
    stacked = 0;
  }

  /** Returns for how long sweeps have seen this word. */
  long unchangedFor(long seen, long now) {
    if (seen != seenWord) {
      seenWord = seen;
      seenAt = now;
    }
    return now - seenAt;
  }

  /** Returns whether nobody can close the lease any more. To be confirmed by {@link #tryLock}. */
  boolean isAbandoned() {
    BorrowTrace stack = trace;
    return buffer.refersTo(null) || (stack != null && stack.isUnreachable());
  }

  /** Returns who holds the lease that had this word, or null if the word has changed. */
  @Nullable HolderSnapshot holder(long seen, long now) {
    BorrowTrace stack = trace;
    Thread thread = borrower;
    long since = borrowedAt;
    VarHandle.acquireFence();
    return word != seen
        ? null
        : new HolderSnapshot(
            leaseId(seen),
            stack == null ? BorrowTrace.nameOf(thread) : stack.threadName(),
            Duration.ofNanos(Math.max(0, now - since)),
            stack,
            "",
            (seen & LONG_HOLD) != 0);
  }
}
