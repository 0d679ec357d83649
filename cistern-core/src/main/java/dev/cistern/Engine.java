package dev.cistern;

import dev.cistern.Call.Kind;
import dev.cistern.PoolUnavailableException.Reason;
import dev.cistern.internal.util.DefaultMethods;
import dev.cistern.internal.util.Nanos;
import dev.cistern.internal.util.Scheduler;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The parts of one pool, and its state as a whole.
 *
 * <p>A borrow and a return are one compare-and-set each on a {@link SlotWord}, in {@link Lender}
 * and {@link Returns}. Everything else is a {@link #change}: made under the one lock, and followed
 * by the {@link Dispatcher}, which serves the {@link Waiters} and starts background {@link Calls}.
 *
 * <p>The cap: {@link #places} counts slots and the calls that open or destroy, and an open starts
 * only while that is below maxSize. The one exception is in {@link Opener#openBesideStalledCalls}.
 */
final class Engine<T> {
  static final Logger LOG = LoggerFactory.getLogger(Pool.class);

  private static final long WARN_EVERY = 10 * Nanos.SECOND;

  /** How long closing waits for opens and checks, before and again after telling them to stop. */
  private static final long CLOSING_PATIENCE = 250 * Nanos.MILLI;

  final Lifecycle<T> lifecycle;
  final boolean validates;
  final boolean knowsBusy;
  final Scheduler scheduler;
  final PoolGroup group;
  final @Nullable Share share;

  final PoolLock lock = new PoolLock();
  final Slots<T> slots = new Slots<>();
  final Queueing<T> queue = new Queueing<>(this);
  final Dispatcher<T> dispatcher = new Dispatcher<>(this);
  final Calls<T> calls = new Calls<>(this);
  final Opener<T> opener = new Opener<>(this);
  final Outage outage = new Outage(this);
  final Checker<T> checker = new Checker<>(this);
  final Disposer<T> disposer = new Disposer<>(this);
  final Inspections<T> inspections = new Inspections<>(this);
  final Holders<T> holders = new Holders<>(this);
  final LeakWatch<T> leaks = new LeakWatch<>(this);
  final Diagnosis<T> diagnosis = new Diagnosis<>(this);
  final Waiters<T> waiters;
  final Returns<T> returns;
  final Sweeper<T> sweeper;

  // Written under the lock, and followed by flagging every slot, which ends all untimed runs.
  volatile Settings settings;
  private volatile boolean suspended;
  private volatile boolean closed;

  private final Executor executor;
  private final @Nullable ClassLoader classLoader = Thread.currentThread().getContextClassLoader();
  private final Registration threads;
  private final AtomicLong warnedAt;

  Engine(
      Lifecycle<T> lifecycle,
      Settings settings,
      Scheduler scheduler,
      Executor executor,
      PoolGroup group,
      @Nullable Budget budget) {
    this.lifecycle = lifecycle;
    this.validates = overrides(lifecycle, "validate");
    this.knowsBusy = overrides(lifecycle, "isBusy");
    this.settings = settings;
    this.scheduler = scheduler;
    this.executor = executor;
    this.group = group;
    this.waiters = new Waiters<>(lock, scheduler);
    this.returns = new Returns<>(this, lifecycle, waiters);
    this.sweeper = new Sweeper<>(this, scheduler);
    this.share = budget == null ? null : new Share(budget, this);
    this.warnedAt = new AtomicLong(scheduler.nanoTime() - WARN_EVERY);
    this.threads = scheduler.retain();
  }

  static boolean overrides(Lifecycle<?> lifecycle, String method) {
    return DefaultMethods.has(lifecycle, Lifecycle.class, method, Object.class);
  }

  /** Makes a change under the lock, then does whatever follows from it. */
  void change(Runnable change) {
    lock.run(
        () -> {
          change.run();
          followUp();
        });
  }

  /** Does whatever follows from a change. Needs the lock. */
  void followUp() {
    long now = scheduler.nanoTime();
    dispatcher.dispatch(now);
    sweeper.keepTicking(now);
  }

  void dispatch() {
    change(() -> {});
  }

  boolean isClosed() {
    return closed;
  }

  boolean isLending() {
    return !closed && !suspended;
  }

  /** Returns whether an idle slot may be lent as it is. */
  boolean isFresh(Slot<T> slot, long now) {
    Settings current = settings;
    return slot.lifeLeft(current, now) > 0
        && (!validates || Nanos.left(current.validateAfterIdle(), slot.unprovenSince(), now) > 0);
  }

  /** Returns whether times that are a tick behind are good enough for these settings. */
  boolean toleratesUntimedBorrows() {
    Settings current = settings;
    long shortest = Math.min(current.idleTimeout(), current.keepAlive());
    return Math.min(shortest, validates ? current.validateAfterIdle() : shortest)
            >= 2 * Sweeper.TICK
        && !isPlaceWanted();
  }

  /** Returns whether a shrunken pool, an inspection or the budget may want a returned resource. */
  boolean isPlaceWanted() {
    return slots.size() > settings.maxSize()
        || inspections.isPending()
        || (share != null && share.isContended());
  }

  int places() {
    return slots.size() + calls.places();
  }

  /** Makes sure that the budget, if there is one, covers one more resource. */
  boolean coverOneMore() {
    return share == null || share.cover(places() + calls.extras() + 1);
  }

  /** Gives back the part of the budget that nothing here needs. */
  void settleBudget() {
    if (share != null) {
      share.settle(places() + calls.extras());
    }
  }

  /** Fills the pool with one token, without a background call. */
  void fillWith(T token) {
    change(
        () -> {
          List<Slot<T>> added = new ArrayList<>();
          while (added.size() < settings.maxSize()) {
            Slot<T> slot = new Slot<>(token, group.serials.incrementAndGet(), scheduler.nanoTime());
            slot.move(Slot.CHECKING, Slot.IDLE, 0);
            added.add(slot);
          }
          slots.add(added);
        });
  }

  void apply(Settings changed) {
    change(
        () -> {
          settings = changed;
          sweeper.within(0, scheduler.nanoTime());
          slots.flagAll(Slot.ATTEND);
        });
  }

  void setSuspended(boolean value) {
    change(
        () -> {
          suspended = value;
          slots.flagAll(Slot.ATTEND);
        });
  }

  /** Needs the lock. */
  void retireAll(DestroyReason reason) {
    opener.retirements++;
    for (Slot<T> slot : slots.all()) {
      slot.retire(reason);
    }
  }

  void captureAllTraces(long now) {
    group.tracer.captureAll(now);
    slots.flagAll(Slot.ATTEND);
  }

  void close(long grace) {
    change(
        () -> {
          closed = true;
          waiters.refuseAll(Reason.CLOSED);
          retireAll(DestroyReason.POOL_CLOSED);
        });
    boolean interrupted = awaitUnlessInterrupted(() -> slots.held() == 0, grace);
    change(this::revokeAll);
    BooleanSupplier onlyDestroying = () -> calls.count(call -> call.kind != Kind.DESTROY) == 0;
    interrupted |= awaitUnlessInterrupted(onlyDestroying, CLOSING_PATIENCE);
    change(() -> calls.cut(call -> call.kind != Kind.DESTROY));
    interrupted |= awaitUnlessInterrupted(onlyDestroying, CLOSING_PATIENCE);
    interrupted |=
        awaitUnlessInterrupted(
            () -> calls.count(call -> !call.cut) == 0, settings.validationTimeout());
    change(() -> calls.cut(call -> true));
    sweeper.stop();
    threads.cancel();
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  /** Runs a lifecycle call in the background, with the class loader of whoever built the pool. */
  void execute(Runnable task) {
    executor.execute(withClassLoader(task));
  }

  /** Runs a short task in the background or, if no thread can be had, here. */
  void executeOrRun(Runnable task) {
    try {
      scheduler.execute(withClassLoader(task));
    } catch (Throwable noThread) {
      task.run();
    }
  }

  /** Logs or tells listeners later, off the timer thread. Needs the lock. */
  void report(Runnable task) {
    lock.afterwards(() -> executeOrRun(task));
  }

  /** Logs a fault that may come in storms. The text has a {@code %s} for the resource's noun. */
  void warnRarely(String what, Throwable why) {
    long now = scheduler.nanoTime();
    long last = warnedAt.get();
    String message = settings.subject() + " " + what.formatted(settings.terms().noun());
    if (now - last >= WARN_EVERY && warnedAt.compareAndSet(last, now)) {
      LOG.warn("{}: {}", message, why.toString());
    }
    LOG.debug(message, why);
  }

  private Runnable withClassLoader(Runnable task) {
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

  private void revokeAll() {
    long now = scheduler.nanoTime();
    for (Slot<T> slot : slots.all()) {
      for (long word = slot.word; Slot.isHeld(word); word = slot.word) {
        returns.revoke(slot, word, DestroyReason.POOL_CLOSED, now);
      }
    }
  }

  /** Returns whether the wait was interrupted. */
  private boolean awaitUnlessInterrupted(BooleanSupplier condition, long nanos) {
    try {
      lock.await(condition, nanos);
      return Thread.interrupted();
    } catch (InterruptedException e) {
      return true;
    }
  }
}
