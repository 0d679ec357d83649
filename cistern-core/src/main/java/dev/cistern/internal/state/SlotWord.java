package dev.cistern.internal.state;

import dev.cistern.Operation;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import org.jspecify.annotations.Nullable;

/**
 * The one word that decides who owns a resource, and the few fields that every borrow touches.
 *
 * <p>The word holds a generation, flags and a state. Each borrow raises the generation, so a
 * <i>lease word</i> (generation and {@link #LENT}, without flags) names one lease for ever, and a
 * stale handle fails one comparison. The word changes only by compare-and-set, which also orders
 * one owner's writes before the next owner's reads.
 *
 * <pre>
 *   IDLE -> LENT -> (RETURNING) -> IDLE      any state -> DEAD, which is final
 *   IDLE or LENT -> CHECKING -> IDLE or LENT
 * </pre>
 *
 * <p>Anyone may set a flag at any time. The fast paths expect a word without flags, so a flag sends
 * the next borrow or return down the slow path, and no race can make them miss it.
 */
public abstract class SlotWord extends SlotPadding {
  public static final int IDLE = 0;
  public static final int LENT = 1;

  /** Its borrower's thread is resetting it. */
  public static final int RETURNING = 2;

  /** A background task owns it. */
  public static final int CHECKING = 3;

  public static final int DEAD = 4;

  /** The next return and the next borrow must look at the clock and at the pool. */
  public static final int FORCE_SLOW_PATH = 1 << 3;

  /** Validate before lending. */
  public static final int SUSPECT = 1 << 4;

  /** Destroy instead of lending. */
  public static final int RETIRE = 1 << 5;

  /** This lease's start and trace are recorded. */
  public static final int TIMED = 1 << 6;

  /** This lease is never a leak. */
  public static final int LONG_HOLD = 1 << 7;

  /** No lease word is zero. */
  public static final long NONE = 0;

  private static final long STATE = 7;
  private static final long GENERATION = 1 << 8;
  private static final long FLAGS = GENERATION - 1 - STATE;
  private static final VarHandle WORD;

  static {
    try {
      WORD = MethodHandles.lookup().findVarHandle(SlotWord.class, "word", long.class);
    } catch (ReflectiveOperationException e) {
      throw new ExceptionInInitializerError(e);
    }
  }

  private volatile long word = CHECKING;

  // Written by the owner alone. Others read them for reports, and may see the last owner's values.
  private long borrows;

  /** Borrows go without the clock until their count reaches this. */
  private long untimedUntil;

  private @Nullable Thread borrower;
  private @Nullable Operation operation;

  public final long word() {
    return word;
  }

  final long borrows() {
    return borrows;
  }

  public final @Nullable Thread borrower() {
    return borrower;
  }

  public final @Nullable Operation operation() {
    return operation;
  }

  public final boolean isInUntimedRun() {
    return borrows < untimedUntil;
  }

  public final void allowUntimedBorrows(int count) {
    untimedUntil = borrows + count;
  }

  public static int state(long word) {
    return (int) (word & STATE);
  }

  public static boolean has(long word, int flags) {
    return (word & flags) != 0;
  }

  public static boolean isHeld(long word) {
    return state(word) == LENT || state(word) == RETURNING;
  }

  /** Returns the lease word of this generation. */
  public static long leaseOf(long word) {
    return (word & -GENERATION) | LENT;
  }

  static long generation(long word) {
    return word / GENERATION;
  }

  /** The fast borrow: takes an idle slot without flags. Returns the lease word, or NONE. */
  public final long claimUnflagged() {
    long seen = word;
    long lease = seen + GENERATION + LENT;
    return (seen & (GENERATION - 1)) == IDLE && swap(seen, lease) ? lease : NONE;
  }

  /** Takes the slot if it is idle, neither suspect nor retired, and still has this word. */
  final long claim(long seen) {
    long lease = leaseOf(seen) + GENERATION;
    if (!isClaimable(seen) || !swap(seen, lease)) {
      return NONE;
    }
    if (has(seen, FORCE_SLOW_PATH)) {
      untimedUntil = 0;
    }
    return lease;
  }

  public static boolean isClaimable(long word) {
    return (word & (STATE | SUSPECT | RETIRE)) == IDLE;
  }

  /** The fast return: ends a lease without flags. */
  public final boolean releaseUnflagged(long lease) {
    return swap(lease, lease - LENT);
  }

  /** Returns whether that lease is open. */
  public final boolean isLentAs(long lease) {
    return (word & ~FLAGS) == lease;
  }

  /** Changes state and flags if that lease is open. Returns the word before, or NONE. */
  public final long changeLease(long lease, int state, int set) {
    for (long seen = word; (seen & ~FLAGS) == lease; seen = word) {
      if (swap(seen, (seen & ~STATE) | state | set)) {
        return seen;
      }
    }
    return NONE;
  }

  /** Makes the slot idle again, if that lease is open and its resource has not been used. */
  public final void unclaim(long lease) {
    changeLease(lease, IDLE, FORCE_SLOW_PATH);
  }

  /** Leaves the slot for a sweep to destroy, if an error has cut the return of that lease short. */
  public final void abandonReturn(long lease) {
    for (long seen = word; leaseOf(seen) == lease && state(seen) == RETURNING; seen = word) {
      moveIfStill(seen, CHECKING);
    }
  }

  /** Moves from one state to another, clearing flags. Returns the word before, or -1. */
  public final long move(int from, int to, int clear) {
    for (long seen = word; state(seen) == from; seen = word) {
      if (swap(seen, (seen & ~(STATE | clear)) | to)) {
        return seen;
      }
    }
    return -1;
  }

  /** Changes the state if the word is still the one seen. */
  public final boolean moveIfStill(long seen, int to) {
    return swap(seen, (seen & ~STATE) | to);
  }

  public final void flag(int flags) {
    for (long seen = word; (seen & flags) != flags; seen = word) {
      swap(seen, seen | flags);
    }
  }

  /** Records a borrow by this thread. */
  public final void countBorrow(Thread thread, @Nullable Operation operation) {
    borrows++;
    // Storing a reference costs a barrier in the collector, and it is mostly the same thread.
    if (borrower != thread) {
      borrower = thread;
    }
    setOperation(operation);
  }

  final void setOperation(@Nullable Operation operation) {
    if (this.operation != operation) {
      this.operation = operation;
    }
  }

  private boolean swap(long expected, long next) {
    return WORD.compareAndSet(this, expected, next);
  }
}
