package dev.cistern.jdbc.internal.session;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;

/**
 * Decides whose calls reach a connection, and whether one is still running when a loan ends.
 *
 * <p>One word holds the loan's generation and a count of the calls that entered. Entering and
 * ending the loan are each one compare-and-set on it, so a call either is refused or is counted by
 * the thread that ends the loan. Leaving is a release store of a second count. A call that is not
 * the only one inside adds to a third count, atomically.
 *
 * <p>Calls that are made per row or cannot change the session only <i>mark</i> the gate, with no
 * fence. The end of the loan can miss a mark only in the instant in which it is still in its
 * processor's store buffer. Such a call then meets a statement that is being closed, or makes one
 * that can never be executed.
 */
public final class CallGate {
  private static final int COUNT_BITS = 16;
  private static final long COUNT = (1L << COUNT_BITS) - 1;
  private static final VarHandle WORD = field(MethodHandles.lookup(), "word");
  private static final VarHandle LEFT = field(MethodHandles.lookup(), "left");
  private static final VarHandle LEFT_TOGETHER = field(MethodHandles.lookup(), "leftTogether");
  private static final VarHandle MARKED = field(MethodHandles.lookup(), "marked");

  // Fields of one type are laid out in order, so these keep two gates off one cache line.
  @SuppressWarnings("unused")
  private long before0, before1, before2, before3, before4, before5;

  private volatile long word;
  private volatile long left;
  private volatile long leftTogether;
  private volatile long marked;

  @SuppressWarnings("unused")
  private long after0, after1, after2, after3, after4, after5, after6;

  CallGate() {}

  /** Returns the generation of the present loan, or of the next one. */
  public long generation() {
    return word >>> COUNT_BITS;
  }

  /** Lets a call in, unless its loan has ended. It must then {@link #leave}. */
  public boolean enter(long generation) {
    for (long seen = word; seen >>> COUNT_BITS == generation; seen = word) {
      if (WORD.compareAndSet(this, seen, (seen & ~COUNT) | ((seen + 1) & COUNT))) {
        return true;
      }
    }
    return false;
  }

  public void leave() {
    if (running() == 1) {
      LEFT.setRelease(this, left + 1);
    } else {
      LEFT_TOGETHER.getAndAdd(this, 1L);
    }
  }

  /** Like {@link #enter}, without the fence. The call must then {@link #unmark}. */
  public boolean mark(long generation) {
    if (generation() != generation) {
      return false;
    }
    MARKED.setOpaque(this, 1L);
    // The thread may have been off its processor for any time since it looked.
    if (generation() != generation) {
      unmark();
      return false;
    }
    return true;
  }

  public void unmark() {
    MARKED.setRelease(this, 0L);
  }

  /** Ends a loan, and returns whether this call did so. */
  @CanIgnoreReturnValue
  public boolean end(long generation) {
    for (long seen = word; seen >>> COUNT_BITS == generation; seen = word) {
      if (WORD.compareAndSet(this, seen, seen + COUNT + 1)) {
        return true;
      }
    }
    return false;
  }

  public boolean isBusy() {
    return running() != 0 || marked != 0;
  }

  /** Returns how many calls have entered and not left. */
  long running() {
    long gone = left + leftTogether;
    return (word - gone) & COUNT;
  }

  /** Returns a value that changes whenever a call enters. */
  long stamp() {
    return word;
  }

  static VarHandle field(MethodHandles.Lookup owner, String name) {
    try {
      return owner.findVarHandle(owner.lookupClass(), name, long.class);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError(name, e);
    }
  }
}
