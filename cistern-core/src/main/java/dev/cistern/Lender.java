package dev.cistern;

import com.google.errorprone.annotations.Keep;
import dev.cistern.internal.monitor.BorrowTrace;
import dev.cistern.internal.monitor.JfrEvents;
import dev.cistern.internal.util.Nanos;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The way out of the pool: the hinted slot, else the first idle one, else the queue.
 *
 * <p>Reading the clock costs more than the rest of a borrow, so borrows come in two kinds. A
 * <i>timed</i> borrow reads it, checks the resource's age and idleness, and captures a stack if the
 * allowance permits. At an ordinary pace all are timed. When one finds the allowance spent and its
 * slot hot, it lets the next few hundred borrows of that slot go <i>untimed</i>. Any flag ends such
 * a run, and the sweeper flags every slot once a tick, so nothing is judged on times older than
 * that.
 */
final class Lender<T> {
  /** Stands for the pool's own maxWait, which only the slow path reads. */
  static final long DEFAULT_WAIT = -1;

  private static final int UNTIMED_RUN = 512;
  private static final long HOT = 2 * Nanos.MILLI;

  private static final MethodHandle LEND_SLOWLY;

  static {
    MethodType type =
        MethodType.methodType(Borrower.class, Slot.class, long.class, long.class, boolean.class);
    try {
      LEND_SLOWLY = MethodHandles.lookup().findVirtual(Lender.class, "lendSlowly", type);
    } catch (ReflectiveOperationException e) {
      throw new ExceptionInInitializerError(e);
    }
  }

  private final Engine<T> engine;
  private final Lifecycle<T> lifecycle;
  private final @Nullable Slot<T>[] hints;
  private final Returns<T> returns;
  private final boolean probes;

  // The compiler cannot see through a handle that is no constant. If it copied the slow path into
  // the fast one, that would be too big to copy into callers, and every lease would be allocated.
  private final MethodHandle slowPath = LEND_SLOWLY;

  Lender(Engine<T> engine, Lifecycle<T> lifecycle, Slots<T> slots, Returns<T> returns) {
    this.engine = engine;
    this.lifecycle = lifecycle;
    this.hints = slots.hints;
    this.returns = returns;
    this.probes = Engine.overrides(lifecycle, "isSuspect");
  }

  /** Lends a resource. Without one it throws if it is to {@code explain}, else returns null. */
  @Nullable Lease<T> lend(long maxWait, boolean explain) throws InterruptedException {
    Thread thread = Thread.currentThread();
    Slot<T> slot = hints[Slots.hintOf(thread)];
    long lease = slot == null ? Slot.NONE : slot.claimUnflagged();
    Borrower<T> borrower = null;
    if (slot != null && lease != Slot.NONE && isSuspect(slot)) {
      engine.checker.checkClaimed(slot, lease);
      lease = Slot.NONE;
    }
    if (slot != null && lease != Slot.NONE && slot.borrows < slot.untimedUntil) {
      slot.countBorrow(thread);
    } else {
      borrower = lendOutOfLine(slot, lease, maxWait, explain);
      slot = borrower.slot;
      lease = borrower.lease;
    }
    // The only place that makes a lease, or the compiler could not optimise it away.
    return slot == null ? null : new SlotLease<>(returns, slot, lease, borrower);
  }

  @SuppressWarnings("unchecked")
  private Borrower<T> lendOutOfLine(
      @Nullable Slot<T> hinted, long lease, long maxWait, boolean explain)
      throws InterruptedException {
    try {
      return (Borrower<T>) slowPath.invokeExact(this, hinted, lease, maxWait, explain);
    } catch (InterruptedException | RuntimeException | Error e) {
      throw e;
    } catch (Throwable e) {
      throw new AssertionError(e);
    }
  }

  @Keep
  private Borrower<T> lendSlowly(
      @Nullable Slot<T> hinted, long lease, long maxWait, boolean explain)
      throws InterruptedException {
    Borrower<T> borrower = new Borrower<>();
    if (hinted != null && lease != Slot.NONE) {
      borrower.take(hinted, lease);
      if (admit(borrower, hinted)) {
        return borrower;
      }
      borrower.slot = null;
    } else if (!engine.waiters.isAsleep()) {
      // While the head sleeps, whatever is idle is already on its way to the queue.
      engine.slots.claimFor(borrower);
    }
    while (borrower.slot != null || engine.queue.await(borrower, maxWait, explain)) {
      Slot<T> slot = Objects.requireNonNull(borrower.slot);
      if (!borrower.proven && isSuspect(slot)) {
        engine.checker.checkClaimed(slot, borrower.lease);
      } else if (admit(borrower, slot)) {
        engine.slots.hint(borrower.thread, slot);
        break;
      }
      borrower.slot = null;
    }
    return borrower;
  }

  private boolean isSuspect(Slot<T> slot) {
    try {
      return probes && lifecycle.isSuspect(slot.resource);
    } catch (Throwable e) {
      return true;
    }
  }

  /** Turns a claim into a loan. If it cannot, the slot is given up and the borrower must queue. */
  private boolean admit(Borrower<T> borrower, Slot<T> slot) {
    if (!borrower.hasQueued && slot.borrows < slot.untimedUntil) {
      slot.countBorrow(borrower.thread);
      return true;
    }
    long now = engine.scheduler.nanoTime();
    if (!borrower.granted && !(engine.isLending() && engine.isFresh(slot, now))) {
      // Queueing dispatches, which sees to this slot and to whoever missed it meanwhile.
      slot.changeLease(borrower.lease, Slot.IDLE, Slot.ATTEND);
      return false;
    }
    Settings settings = engine.settings;
    PoolGroup group = engine.group;
    BorrowTrace trace = group.tracer.trace(settings.borrowTraces(), borrower, now);
    boolean watched = group.listeners.watchLeases();
    boolean hot = trace == null && !watched && now - slot.borrowedAt < HOT;
    slot.untimedUntil = hot && engine.toleratesUntimedBorrows() ? slot.borrows + UNTIMED_RUN : 0;
    slot.trace = trace;
    slot.borrowedAt = now;
    slot.usedAt = now;
    slot.countBorrow(borrower.thread);
    if (slot.changeLease(borrower.lease, Slot.LENT, Slot.TIMED) == Slot.NONE) {
      return false; // The pool closed and took it back.
    }
    engine.sweeper.keepTicking(now);
    long waited = borrower.hasQueued ? now - borrower.queuedAt : 0;
    if (waited > 0) {
      group.waits.record(waited);
      JfrEvents.waited(settings.name(), waited);
    }
    if (watched) {
      group.listeners.borrowed(slot.idOf(borrower.lease), waited);
    }
    return true;
  }
}
