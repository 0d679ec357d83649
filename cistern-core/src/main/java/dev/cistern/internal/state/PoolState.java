package dev.cistern.internal.state;

import dev.cistern.DestroyReason;
import dev.cistern.PoolUnavailableException.Reason;
import dev.cistern.internal.monitor.PoolGroup;
import dev.cistern.internal.monitor.PoolMonitor;
import dev.cistern.internal.util.CoalescingTimer;
import dev.cistern.internal.util.Nanos;
import dev.cistern.internal.util.Scheduler;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The state that all parts of one pool share. Everything but a fast borrow or return is a {@link
 * #change}: made under the one lock, and followed by a dispatch.
 */
public final class PoolState<T> {
  /** The time between sweeps while the pool is in use. */
  public static final long TICK = 100 * Nanos.MILLI;

  public static final Logger LOG = LoggerFactory.getLogger("dev.cistern.Pool");
  private static final long WARN_EVERY = 10 * Nanos.SECOND;

  public final Scheduler scheduler;
  public final PoolMonitor monitor;
  public final PoolLock lock = new PoolLock();
  public final SlotTable<T> slots = new SlotTable<>();
  public final WaitQueue<T> queue;
  public final Admission admission;

  /** Whether the lifecycle has its own {@code validate}. */
  public final boolean validates;

  private final LongConsumer dispatch;
  private final CoalescingTimer sweeps;
  private final @Nullable ClassLoader classLoader = Thread.currentThread().getContextClassLoader();
  private final AtomicLong warnedAt;

  // Written under the lock, and followed by flagging every slot, which ends all untimed runs.
  private volatile PoolConfig config;
  private volatile boolean suspended;
  private volatile boolean closed;

  /** Takes what to run after each change, with the time, and what to run for each sweep. */
  public PoolState(
      PoolConfig config,
      PoolGroup group,
      boolean validates,
      LongConsumer dispatch,
      Runnable sweep) {
    this.config = config;
    this.scheduler = group.scheduler();
    this.monitor = group.monitor();
    this.queue = new WaitQueue<>(lock, scheduler);
    this.admission = new Admission(now());
    queue.setFairShares(config.fairShares());
    this.validates = validates;
    this.dispatch = dispatch;
    this.sweeps = new CoalescingTimer(scheduler, sweep);
    this.warnedAt = new AtomicLong(now() - WARN_EVERY);
  }

  public PoolConfig config() {
    return config;
  }

  public long now() {
    return scheduler.nanoTime();
  }

  public boolean isClosed() {
    return closed;
  }

  public boolean isLending() {
    return !closed && !suspended;
  }

  /** Makes a change under the lock, then does whatever follows from it. */
  public void change(Runnable change) {
    lock.run(
        () -> {
          change.run();
          followUp();
        });
  }

  /** Does whatever follows from a change. Needs the lock. */
  public void followUp() {
    long now = now();
    dispatch.accept(now);
    sweepWithin(TICK, now);
  }

  public void sweepWithin(long delay, long now) {
    sweeps.within(delay, now);
  }

  public void stopSweeping() {
    sweeps.stop();
  }

  /** Needs the lock, as do the next two. */
  public void configure(PoolConfig changed) {
    if (changed.fairShares() != config.fairShares()) {
      queue.setFairShares(changed.fairShares());
      slots.forgetHints();
    }
    config = changed;
    sweepWithin(0, now());
    slots.flagAll(Slot.FORCE_SLOW_PATH);
  }

  public void setSuspended(boolean value) {
    suspended = value;
    slots.flagAll(Slot.FORCE_SLOW_PATH);
  }

  public void close() {
    closed = true;
    queue.refuseAll(Reason.CLOSED);
    slots.retireAll(DestroyReason.POOL_CLOSED);
  }

  /** Returns whether an idle slot may be lent as it is. */
  public boolean isFresh(Slot<T> slot, long now) {
    PoolConfig current = config;
    return slot.lifeLeft(current, now) > 0
        && (!validates || Nanos.left(current.validateAfterIdle(), slot.unprovenSince(), now) > 0);
  }

  /** Puts a slot that was just created or validated into service, for the next waiter if any. */
  public void offer(Slot<T> slot, long now) {
    slot.proven(now);
    Waiter<T> next = isLending() ? nextToServe(now) : null;
    if (next != null) {
      queue.grant(next, slot, slot.word(), Waiter.Source.PROVEN);
    }
  }

  /**
   * Returns whether a newcomer can expect to finish within its deadline. Needs the lock, as do the
   * next two.
   */
  public boolean admits(Waiter<T> waiter, long now) {
    FairShares<T> shares = queue.shares();
    int size = config.maxSize();
    return shares == null
        ? admission.admits(waiter, queue.size(), size, /* alike= */ false, now)
        : admission.admits(
            waiter, shares.ahead(waiter), shares.resources(waiter, size), /* alike= */ true, now);
  }

  /** Returns the waiter whose turn it is, if any may have a resource now. */
  public @Nullable Waiter<T> nextInTurn(long now) {
    FairShares<T> shares = queue.shares();
    return shares == null || queue.size() == 0
        ? queue.head()
        : shares.next(slots.all(), config.maxSize(), now);
  }

  /**
   * Like {@link #nextInTurn}, after refusing those whose turn has come too late. That may leave a
   * new head parked, so the caller must go on to search the slots. The last waiter is spared, and
   * so is one that is only just joining.
   */
  public @Nullable Waiter<T> nextToServe(long now) {
    Waiter<T> next = nextInTurn(now);
    while (next != null
        && queue.size() > 1
        && next.waited(now) >= Nanos.MILLI
        && admission.isTooLate(next, now)) {
      refuseAsOverloaded(next, now);
      next = nextInTurn(now);
    }
    return next;
  }

  public void refuseAsOverloaded(Waiter<T> waiter, long now) {
    admission.noteStrain(now);
    queue.answer(waiter, Reason.OVERLOADED);
  }

  public void captureAllTraces(long now) {
    monitor.tracer().captureAll(now);
    slots.flagAll(Slot.FORCE_SLOW_PATH);
  }

  /** Runs a short task on a worker once the lock, which it needs, is released. */
  public void runLater(Runnable task) {
    lock.afterwards(() -> runOnWorker(task, Runnable::run));
  }

  /** Runs a task on a worker or, if no thread can be had, on the fallback. */
  public void runOnWorker(Runnable task, Executor fallback) {
    try {
      scheduler.execute(withClassLoader(task));
    } catch (Throwable noThread) {
      fallback.execute(task);
    }
  }

  /** Logs a fault that may come in storms. The text has a {@code %s} for the resource's noun. */
  public void warnRarely(String what, Throwable why) {
    long now = now();
    long last = warnedAt.get();
    if (now - last >= WARN_EVERY && warnedAt.compareAndSet(last, now)) {
      LOG.warn("{}: {}", config.say(what), why.toString());
    }
    LOG.debug(config.say(what), why);
  }

  /** Returns a task that runs with the context class loader of whoever built the pool. */
  public Runnable withClassLoader(Runnable task) {
    return () -> {
      Thread thread = Thread.currentThread();
      ClassLoader own = thread.getContextClassLoader();
      thread.setContextClassLoader(classLoader);
      try {
        task.run();
      } finally {
        thread.setContextClassLoader(own);
      }
    };
  }
}
