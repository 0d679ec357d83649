package dev.cistern.internal.lifecycle;

import dev.cistern.internal.lifecycle.LifecycleTask.Kind;
import dev.cistern.internal.lifecycle.LifecycleTask.Mark;
import dev.cistern.internal.state.PoolState;
import dev.cistern.internal.state.Slot;
import dev.cistern.internal.util.Nanos;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.Executor;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A pool's background tasks. Guarded by the pool's lock.
 *
 * <p>A create or a destroy holds a place under the cap; any other task's place is its slot's. A
 * task that the pool gives up on is <i>abandoned</i> and frees its place. Up to maxSize tasks can
 * be abandoned for free. Further ones keep a place each, so a lifecycle that hangs for ever ties up
 * a bounded number of threads.
 */
public final class LifecycleTasks {
  private final PoolState<?> state;
  private final Executor executor;
  private final List<LifecycleTask> running = new ArrayList<>(0);

  public LifecycleTasks(PoolState<?> state, Executor executor) {
    this.state = state;
    this.executor = executor;
  }

  /**
   * Runs the body in the background. The outcome, a result or a failure, goes to {@code then}
   * outside the lock, which must {@link #end} the task.
   */
  <R> void start(
      LifecycleTask task, Callable<R> body, BiConsumer<@Nullable R, @Nullable Throwable> then) {
    // A recycle can follow every return, and a user's executor may start a thread for each task.
    Executor workers = task.kind == Kind.RECYCLE ? state.scheduler : executor;
    running.add(task);
    try {
      state.sweepWithin(task.limit, task.startedAt);
      Runnable handOver = () -> workers.execute(state.withClassLoader(() -> run(task, body, then)));
      task.setHandOver(handOver);
      state.lock.afterwards(
          () -> {
            try {
              handOver.run();
            } catch (Throwable noThread) {
              if (task.begin()) {
                report(task, then, null, noThread);
              }
            }
          });
    } catch (Error e) {
      task.lose();
      throw e;
    }
  }

  /** Forgets the tasks that an error has kept from ending. */
  public void dropLost() {
    cut(task -> task.isLost() && task.kind == Kind.DESTROY); // A budget may be waiting for it.
    running.removeIf(LifecycleTask::isLost);
  }

  public boolean isWorkingOn(Slot<?> slot) {
    return count(task -> task.slot == slot) > 0;
  }

  void end(LifecycleTask task) {
    running.remove(task);
  }

  /** Gives up on the tasks that match. */
  public void cut(Predicate<LifecycleTask> which) {
    if (running.isEmpty()) {
      return;
    }
    List<LifecycleTask> matches =
        running.stream().filter(t -> !t.is(Mark.CUT) && which.test(t)).toList();
    matches.forEach(task -> task.cut(state));
    long now = state.now();
    running.forEach(task -> task.handOverAgainIfDue(state, now));
  }

  public boolean isEmpty() {
    return running.isEmpty();
  }

  public int count(Predicate<LifecycleTask> which) {
    int count = 0;
    for (int i = 0; i < running.size(); i++) {
      count += which.test(running.get(i)) ? 1 : 0;
    }
    return count;
  }

  /** Counts tasks that can be expected to finish soon. */
  public int prompt(Kind kind, long now) {
    return running.isEmpty()
        ? 0
        : count(c -> c.kind == kind && !c.is(Mark.ABANDONED) && !c.isSlow(now));
  }

  /** Counts tasks that hold a place and have stalled. */
  public int slow(Kind kind, long now) {
    return running.isEmpty()
        ? 0
        : count(c -> c.kind == kind && !c.is(Mark.ABANDONED) && !c.is(Mark.EXTRA) && c.isSlow(now));
  }

  /** Counts creates and validations that hold a place and have stalled. */
  public int stalled(long now) {
    return slow(Kind.CREATE, now) + slow(Kind.VALIDATE, now);
  }

  int extras() {
    return count(task -> task.is(Mark.EXTRA) && !task.is(Mark.ABANDONED));
  }

  public int abandoned() {
    return count(task -> task.is(Mark.ABANDONED));
  }

  /** Returns how many places under the cap the tasks hold. */
  int places() {
    return count(
            task ->
                (task.kind == Kind.CREATE || task.kind == Kind.DESTROY)
                    && !task.is(Mark.ABANDONED)
                    && !task.is(Mark.EXTRA))
        + Math.max(0, abandoned() - state.config().maxSize());
  }

  /** Returns whether a routine validation has stalled since the last time asked. */
  public boolean takeRoutineStall(long now) {
    boolean stalled = false;
    for (LifecycleTask task : running) {
      if (task.is(Mark.SUSPECT_ALL_ON_FAILURE) && task.isSlow(now)) {
        task.mark(Mark.SUSPECT_ALL_ON_FAILURE, false);
        stalled = true;
      }
    }
    return stalled;
  }

  /** Returns how long until a task turns slow or overruns. */
  public long untilNextDue(long now) {
    long next = Nanos.FOREVER;
    for (LifecycleTask task : running) {
      if (!task.is(Mark.CUT)) {
        long due = task.isSlow(now) ? task.limit : Math.min(task.limit, task.kind.slowAfter);
        next = Math.min(next, Nanos.left(due, task.startedAt, now));
      }
    }
    return next;
  }

  private static <R> void run(
      LifecycleTask task, Callable<R> body, BiConsumer<@Nullable R, @Nullable Throwable> then) {
    if (!task.begin()) {
      return;
    }
    R result = null;
    Throwable failure = null;
    try {
      result = task.run(body);
    } catch (Throwable e) {
      failure = e;
    }
    report(task, then, result, failure);
  }

  private static <R> void report(
      LifecycleTask task,
      BiConsumer<@Nullable R, @Nullable Throwable> then,
      @Nullable R result,
      @Nullable Throwable failure) {
    try {
      then.accept(result, failure);
    } catch (RuntimeException | Error e) {
      task.lose();
      throw e;
    }
  }
}
