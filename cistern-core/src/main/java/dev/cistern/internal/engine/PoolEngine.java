package dev.cistern.internal.engine;

import dev.cistern.Holder;
import dev.cistern.Lifecycle;
import dev.cistern.Registration;
import dev.cistern.internal.budget.BudgetLedger;
import dev.cistern.internal.budget.BudgetMember;
import dev.cistern.internal.diagnose.BlockerWatch;
import dev.cistern.internal.diagnose.HolderScanner;
import dev.cistern.internal.diagnose.LeakDetector;
import dev.cistern.internal.diagnose.TimeoutExplainer;
import dev.cistern.internal.diagnose.TimeoutLog;
import dev.cistern.internal.lifecycle.Capacity;
import dev.cistern.internal.lifecycle.Creator;
import dev.cistern.internal.lifecycle.Destroyer;
import dev.cistern.internal.lifecycle.LifecycleTask.Kind;
import dev.cistern.internal.lifecycle.LifecycleTask.Mark;
import dev.cistern.internal.lifecycle.LifecycleTasks;
import dev.cistern.internal.lifecycle.OutageLog;
import dev.cistern.internal.lifecycle.Validator;
import dev.cistern.internal.monitor.PoolGroup;
import dev.cistern.internal.monitor.StatsBuilder;
import dev.cistern.internal.state.PoolConfig;
import dev.cistern.internal.state.PoolState;
import dev.cistern.internal.state.Slot;
import dev.cistern.internal.util.CallbackRunner;
import dev.cistern.internal.util.DefaultMethods;
import dev.cistern.internal.util.Nanos;
import dev.cistern.internal.util.Stat;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Wires the parts of one pool together, and closes them. */
public final class PoolEngine<T> implements PoolGroup.Member, BudgetMember {
  /** How long closing waits for creates and validations, before and after telling them to stop. */
  private static final long CLOSING_PATIENCE = 250 * Nanos.MILLI;

  public final PoolState<T> state;
  public final Acquirer<T> acquirer;
  public final BlockingWait<T> blocking;
  public final AsyncWait<T> async;
  public final Inspections<T> inspections;

  private final LifecycleTasks tasks;
  private final OutageLog outage;
  private final Creator<T> creator;
  private final Validator<T> validator;
  private final HolderScanner<T> scanner;
  private final Dispatcher<T> dispatcher;
  private final Releaser<T> releaser;
  private final Housekeeper<T> housekeeper;
  private final TimeoutLog timeouts;
  private final Registration threads;

  /** With a {@code token}, every resource is that one, and the lifecycle creates none. */
  public PoolEngine(
      Lifecycle<T> lifecycle,
      PoolConfig config,
      PoolGroup group,
      Executor executor,
      @Nullable BudgetLedger budget,
      @Nullable T token) {
    Predicate<String> has =
        method -> DefaultMethods.has(lifecycle, Lifecycle.class, method, Object.class);
    state = new PoolState<>(config, group, has.test("validate"), this::dispatch, this::sweep);
    tasks = new LifecycleTasks(state, executor);
    outage = new OutageLog(state);
    var account = budget == null ? null : budget.new Account(this, state.scheduler);
    var capacity = new Capacity(state, tasks, account);
    var destroyer = new Destroyer<>(state, lifecycle, tasks, capacity);
    creator = new Creator<>(state, lifecycle, tasks, capacity, destroyer, outage);
    validator = new Validator<>(state, lifecycle, tasks, destroyer, outage);
    scanner = new HolderScanner<>(state, lifecycle);
    inspections = new Inspections<>(state, validator, destroyer);
    dispatcher =
        new Dispatcher<>(state, tasks, capacity, creator, validator, destroyer, inspections, token);
    var reset = has.test("reset") ? lifecycle : null;
    releaser =
        new Releaser<>(
            state, state.queue, reset, dispatcher, validator, destroyer, capacity, scanner);
    var leaks = new LeakDetector<>(state, scanner, releaser::revoke);
    housekeeper =
        new Housekeeper<>(
            state, tasks, capacity, validator, destroyer, leaks, inspections, dispatcher);
    var blockers = new BlockerWatch(state, scanner);
    timeouts = new TimeoutLog(state, blockers);
    var explainer =
        new TimeoutExplainer<>(
            state, tasks, capacity, creator, scanner, blockers, timeouts, has.test("isBusy"));
    var queueing = new Queueing<>(state, dispatcher, creator, explainer);
    blocking = new BlockingWait<>(state, queueing, dispatcher, explainer);
    var probe = has.test("isSuspect") ? lifecycle : null;
    acquirer = new Acquirer<>(state, probe, validator, dispatcher, blocking, releaser);
    async = new AsyncWait<>(state, acquirer, queueing, new CallbackRunner(state.scheduler));
    threads = state.scheduler.retain();
  }

  /** Has every resource validated before it is lent again, and logs the cause if there is one. */
  public void suspectAll(@Nullable String cause) {
    state.change(
        () -> {
          validator.suspectAll();
          if (cause != null) {
            outage.foundDead(cause);
          }
        });
  }

  public void setUnreachable(@Nullable Throwable cause) {
    state.lock.run(() -> creator.setUnreachable(cause));
  }

  @Override
  public List<Holder> holders() {
    return scanner.holders();
  }

  @Override
  public boolean cancel(long holderId) {
    return scanner.cancel(holderId);
  }

  @Override
  public void addTo(StatsBuilder stats) {
    state.lock.read(
        () -> {
          int held = state.slots.held();
          return stats
              .add(Stat.IN_USE, held)
              .add(Stat.IDLE, state.slots.size() - held)
              .add(Stat.WAITING, state.queue.size())
              .add(Stat.MAX_SIZE, state.config().maxSize())
              .add(Stat.MIN_IDLE, state.config().idleTarget())
              .add(Stat.OPENING, tasks.count(t -> t.kind == Kind.CREATE && !t.is(Mark.ABANDONED)))
              .add(Stat.ABANDONED, tasks.abandoned())
              .add(Stat.BORROWS, state.slots.borrows())
              .add(Stat.FAILING, creator.failure() == null ? 0 : 1);
        });
  }

  @Override
  public void forceSlowPath() {
    state.slots.flagAll(Slot.FORCE_SLOW_PATH);
  }

  @Override
  public void afterUnlock(Runnable action) {
    state.lock.afterwards(action);
  }

  @Override
  public void wake() {
    state.change(() -> {});
  }

  @Override
  public long longestIdle(long now) {
    Slot<T> slot = state.slots.leastRecentlyUsedIdle();
    return slot == null ? -1 : Math.max(0, now - slot.usedAt());
  }

  @Override
  public void giveWay(long now) {
    state.change(() -> housekeeper.yieldIdle(now));
  }

  public void close(long grace) {
    state.change(state::close);
    timeouts.flush();
    boolean interrupted = awaitUnlessInterrupted(() -> state.slots.held() == 0, grace);
    state.change(releaser::revokeAll);
    BooleanSupplier onlyDestroying = () -> tasks.count(task -> task.kind != Kind.DESTROY) == 0;
    interrupted |= awaitUnlessInterrupted(onlyDestroying, CLOSING_PATIENCE);
    state.change(() -> tasks.cut(task -> task.kind != Kind.DESTROY));
    interrupted |= awaitUnlessInterrupted(onlyDestroying, CLOSING_PATIENCE);
    interrupted |=
        awaitUnlessInterrupted(
            () -> tasks.count(task -> !task.is(Mark.CUT)) == 0, state.config().validationTimeout());
    state.change(() -> tasks.cut(task -> true));
    state.stopSweeping();
    threads.cancel();
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  private void dispatch(long now) {
    dispatcher.dispatch(now);
  }

  private void sweep() {
    housekeeper.run();
  }

  /** Returns whether the wait was interrupted. */
  private boolean awaitUnlessInterrupted(BooleanSupplier condition, long nanos) {
    try {
      state.lock.await(condition, nanos);
      return Thread.interrupted();
    } catch (InterruptedException e) {
      return true;
    }
  }
}
