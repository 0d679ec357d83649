package dev.cistern.internal.engine;

import com.google.errorprone.annotations.Keep;
import dev.cistern.Lease;
import dev.cistern.Lifecycle;
import dev.cistern.Operation;
import dev.cistern.internal.lifecycle.Validator;
import dev.cistern.internal.monitor.PoolMonitor;
import dev.cistern.internal.state.PoolConfig;
import dev.cistern.internal.state.PoolState;
import dev.cistern.internal.state.Slot;
import dev.cistern.internal.state.SlotTable;
import dev.cistern.internal.state.Waiter;
import dev.cistern.internal.util.Hidden;
import dev.cistern.internal.util.Nanos;
import java.lang.invoke.MethodHandle;
import org.jspecify.annotations.Nullable;

/**
 * Lends resources: the hinted slot, else the first idle one, else the queue.
 *
 * <p>Reading the clock costs more than the rest of a borrow, so borrows come in two kinds. A
 * <i>timed</i> borrow reads it, checks the resource's age and idleness, and captures a stack if the
 * allowance permits. At an ordinary pace all are timed. When one finds the allowance spent and its
 * slot hot, it lets the next few hundred borrows of that slot go <i>untimed</i>. Any flag ends such
 * a run, and a sweep flags every slot once a tick, so nothing is judged on times older than that.
 */
public final class Acquirer<T> {
  /** Stands for the pool's own maxWait, which only the slow path reads. */
  public static final long DEFAULT_WAIT = -1;

  private static final int UNTIMED_RUN = 512;
  private static final long HOT = 2 * Nanos.MILLI;

  private static final Hidden LEND_SLOWLY =
      Hidden.method(
          Acquirer.class, "lendSlowly", Slot.class, long.class, long.class, boolean.class);

  private final PoolState<T> state;
  private final @Nullable Lifecycle<T> prober;
  private final Validator<T> validator;
  private final Dispatcher<T> dispatcher;
  private final BlockingWait<T> blocking;
  private final Releaser<T> releaser;
  private final @Nullable Slot<T>[] hints;

  // The compiler cannot see through a handle that is no constant. If it copied the slow path into
  // the fast one, that would be too big to copy into callers, and every lease would be allocated.
  private final MethodHandle slowPath = LEND_SLOWLY.handle();

  /** {@code prober} is the lifecycle, if it has its own {@code isSuspect}. */
  Acquirer(
      PoolState<T> state,
      @Nullable Lifecycle<T> prober,
      Validator<T> validator,
      Dispatcher<T> dispatcher,
      BlockingWait<T> blocking,
      Releaser<T> releaser) {
    this.state = state;
    this.prober = prober;
    this.validator = validator;
    this.dispatcher = dispatcher;
    this.blocking = blocking;
    this.releaser = releaser;
    this.hints = state.slots.hints;
  }

  /** Lends a resource. Without one it throws if it is to {@code explain}, else returns null. */
  public @Nullable Lease<T> lend(long maxWait, boolean explain) throws InterruptedException {
    Thread thread = Thread.currentThread();
    Slot<T> slot = hints[SlotTable.hintOf(thread)];
    long lease = slot == null ? Slot.NONE : slot.claimUnflagged();
    Waiter<T> waiter = null;
    try {
      if (slot != null && lease != Slot.NONE && isSuspect(slot)) {
        validator.validateClaimed(slot, lease);
        lease = Slot.NONE;
      }
      if (slot != null && lease != Slot.NONE && slot.isInUntimedRun()) {
        slot.countBorrow(thread, Operation.current().orElse(null));
      } else {
        waiter = lendOutOfLine(slot, lease, maxWait, explain);
        slot = waiter.slot();
        lease = waiter.lease();
      }
      // The only place that makes a lease, or the compiler could not optimise it away.
      return slot == null ? null : new SlotLease<>(releaser, slot, lease, waiter);
    } catch (Error e) {
      if (slot != null) {
        slot.unclaim(lease);
      }
      throw e;
    }
  }

  @SuppressWarnings("unchecked")
  private Waiter<T> lendOutOfLine(
      @Nullable Slot<T> hinted, long lease, long maxWait, boolean explain)
      throws InterruptedException {
    try {
      return (Waiter<T>) slowPath.invokeExact(this, hinted, lease, maxWait, explain);
    } catch (InterruptedException e) {
      throw e;
    } catch (Throwable e) {
      throw Hidden.unchecked(e);
    }
  }

  @Keep
  private Waiter<T> lendSlowly(@Nullable Slot<T> hinted, long lease, long maxWait, boolean explain)
      throws InterruptedException {
    Waiter<T> waiter = new Waiter<>(null);
    try {
      if (hinted != null && lease != Slot.NONE) {
        waiter.take(hinted, lease, Waiter.Source.CLAIMED);
        if (beginLoan(waiter, hinted)) {
          return waiter;
        }
        waiter.dropSlot();
      } else {
        claimIdle(waiter);
      }
      while (!tryLoan(waiter) && blocking.await(waiter, maxWait, explain)) {
        // The slot that it was granted may yet prove unfit.
      }
      return waiter;
    } catch (Error e) {
      waiter.giveBack();
      throw e;
    }
  }

  /** Claims the first idle slot for the waiter, unless it would overtake the queue. */
  void claimIdle(Waiter<T> waiter) {
    // While the head is parked, whatever is idle is already on its way to the queue. Under fair
    // shares only the queue gives out slots.
    if (!state.queue.isHeadParked() && !state.config().fairShares()) {
      do {
        state.slots.claimFor(waiter);
      } while (waiter.slot() == null && dispatcher.growTokens());
    }
  }

  /** Returns a lease of the waiter's slot, or null if it has none that is fit to lend. */
  @Nullable Lease<T> tryLease(Waiter<T> waiter) {
    try {
      Slot<T> slot = tryLoan(waiter) ? waiter.slot() : null;
      return slot == null ? null : new SlotLease<>(releaser, slot, waiter.lease(), waiter);
    } catch (Error e) {
      waiter.giveBack();
      throw e;
    }
  }

  /** Returns whether the waiter has a slot that is now lent to it. If not, it has none any more. */
  private boolean tryLoan(Waiter<T> waiter) {
    Slot<T> slot = waiter.slot();
    if (slot == null) {
      return false;
    } else if (waiter.source() != Waiter.Source.PROVEN && isSuspect(slot)) {
      validator.validateClaimed(slot, waiter.lease());
    } else if (beginLoan(waiter, slot)) {
      if (!state.config().fairShares()) {
        state.slots.hint(waiter.thread(), slot);
      }
      return true;
    }
    waiter.dropSlot();
    return false;
  }

  private boolean isSuspect(Slot<T> slot) {
    try {
      return prober != null && prober.isSuspect(slot.resource);
    } catch (Throwable e) {
      return true;
    }
  }

  /** Turns a claim into a loan. If it cannot, the slot is given up and the borrower must queue. */
  private boolean beginLoan(Waiter<T> waiter, Slot<T> slot) {
    if (!waiter.hasQueued() && !waiter.isAsync() && slot.isInUntimedRun()) {
      slot.countBorrow(waiter.thread(), waiter.operation());
      return true;
    }
    long now = state.now();
    if (waiter.source() == Waiter.Source.CLAIMED
        && !(state.isLending() && state.isFresh(slot, now) && !state.config().fairShares())) {
      // Queueing dispatches, which sees to this slot and to whoever missed it meanwhile.
      slot.unclaim(waiter.lease());
      return false;
    }
    PoolConfig config = state.config();
    PoolMonitor monitor = state.monitor;
    if (!waiter.isAsync()) {
      waiter.recordOrigin(monitor.tracer().trace(config.borrowTraces(), waiter, now));
    }
    boolean watched = monitor.listeners().watchLeases();
    boolean hot = waiter.trace() == null && !watched && slot.sinceBorrowed(now) < HOT;
    slot.allowUntimedBorrows(hot && toleratesUntimedBorrows(config) ? UNTIMED_RUN : 0);
    slot.borrowed(waiter, now);
    slot.countBorrow(waiter.thread(), waiter.operation());
    if (slot.changeLease(waiter.lease(), Slot.LENT, Slot.TIMED) == Slot.NONE) {
      return false; // The pool closed and took it back.
    }
    state.sweepWithin(PoolState.TICK, now);
    long waited = waiter.waited(now);
    if (waited > 0) {
      monitor.waited(config.name(), waited);
    }
    if (watched) {
      monitor.listeners().borrowed(slot.idOf(waiter.lease()), waited);
    }
    return true;
  }

  /** Returns whether times that are a tick behind are good enough. */
  private boolean toleratesUntimedBorrows(PoolConfig config) {
    long validation = state.validates ? config.validateAfterIdle() : Nanos.FOREVER;
    long shortest = Math.min(validation, Math.min(config.idleTimeout(), config.keepAlive()));
    return shortest >= 2 * PoolState.TICK && !config.fairShares() && !dispatcher.wantsReturns();
  }
}
