package dev.cistern.internal.lifecycle;

import dev.cistern.Deadline;
import dev.cistern.internal.state.PoolState;
import dev.cistern.internal.state.Slot;
import dev.cistern.internal.util.Hidden;
import dev.cistern.internal.util.Nanos;
import dev.cistern.internal.util.Scheduler;
import java.util.EnumSet;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One call to a lifecycle on a worker, with its own time limit. Guarded by the pool's lock. */
public final class LifecycleTask {
  /** What the task does. */
  public enum Kind {
    CREATE(500 * Nanos.MILLI),
    VALIDATE(300 * Nanos.MILLI),
    RECYCLE(300 * Nanos.MILLI),
    DESTROY(Nanos.FOREVER);

    /** After this long the pool stops counting on the task, though it lets it go on. */
    final long slowAfter;

    Kind(long slowAfter) {
      this.slowAfter = slowAfter;
    }
  }

  /** What sets a task apart. */
  public enum Mark {
    /** A create beyond the cap, beside stalled tasks. */
    EXTRA,
    /** No longer holds a place. */
    ABANDONED,
    /** Was told to stop. */
    CUT,
    /** A routine validation. If it fails or stalls, every other resource is validated. */
    SUSPECT_ALL_ON_FAILURE
  }

  private static final Hidden CUTTABLE =
      Hidden.method(Deadline.class, "cuttable", long.class, Scheduler.class);
  private static final Hidden CUT_SHORT = Hidden.method(Deadline.class, "cutShort");

  public final Kind kind;
  final long startedAt;
  final long limit;
  final @Nullable Slot<?> slot;
  private final Deadline deadline;
  private final Consumer<LifecycleTask> onCut;
  private final Set<Mark> marks = EnumSet.noneOf(Mark.class);
  private @Nullable Runnable handOver;
  private long ageAtHandOver = 100 * Nanos.MILLI;

  // Guarded by this, so that an interrupt cannot reach the thread's next task.
  private @Nullable Thread thread;
  private boolean begun;

  // An error kept it from starting, or from reporting its end.
  private volatile boolean lost;

  /** {@code onCut} runs under the pool's lock when the pool gives up on the task. */
  LifecycleTask(
      Kind kind,
      @Nullable Slot<?> slot,
      long limit,
      Scheduler scheduler,
      Consumer<LifecycleTask> onCut) {
    this.kind = kind;
    this.slot = slot;
    this.startedAt = scheduler.nanoTime();
    this.limit = limit;
    this.deadline = CUTTABLE.call(limit, scheduler);
    this.onCut = onCut;
  }

  public boolean is(Mark mark) {
    return marks.contains(mark);
  }

  void mark(Mark mark, boolean on) {
    if (on) {
      marks.add(mark);
    } else {
      marks.remove(mark);
    }
  }

  /** Takes an action that gives the task to a worker, and may be repeated. */
  void setHandOver(Runnable action) {
    handOver = action;
  }

  /** With the heap full a worker can die with its task, so a late one is handed over again. */
  void handOverAgainIfDue(PoolState<?> state, long now) {
    long age = now - startedAt;
    if (handOver != null && is(Mark.CUT) && age / 2 >= ageAtHandOver && !hasBegun()) {
      state.lock.afterwards(handOver);
      ageAtHandOver = age;
    }
  }

  /** Returns true to the first caller only. Needs no lock. */
  synchronized boolean begin() {
    boolean first = !begun;
    begun = true;
    return first;
  }

  private synchronized boolean hasBegun() {
    return begun;
  }

  /** Needs no lock. */
  void lose() {
    lost = true;
  }

  boolean isLost() {
    return lost;
  }

  boolean isSlow(long now) {
    return now - startedAt >= kind.slowAfter;
  }

  public boolean isOverdue(long now) {
    return Nanos.left(limit, startedAt, now) <= 0;
  }

  /** Runs the body on this thread, inside the task's deadline and no other. Needs no lock. */
  <R> R run(Callable<R> body) throws Exception {
    synchronized (this) {
      thread = Thread.currentThread();
    }
    try {
      return Deadline.detached(() -> deadline.call(body::call));
    } finally {
      synchronized (this) {
        thread = null;
        Thread.interrupted();
      }
    }
  }

  /** Gives up on the task, and tells it to stop by its deadline and by an interrupt. */
  void cut(PoolState<?> state) {
    mark(Mark.CUT, true);
    mark(Mark.ABANDONED, true);
    state.runLater(this::stop);
    onCut.accept(this);
  }

  private void stop() {
    CUT_SHORT.call(deadline);
    synchronized (this) {
      if (thread != null) {
        thread.interrupt();
      }
    }
  }
}
