package dev.cistern;

import com.google.errorprone.annotations.MustBeClosed;
import dev.cistern.internal.util.Failures;
import dev.cistern.internal.util.Nanos;
import dev.cistern.internal.util.Scheduler;
import dev.cistern.internal.util.ThreadStack;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * One time budget for every pool wait, connect, query, request and retry inside it.
 *
 * <pre>{@code
 * Order order = Deadline.after(ofMillis(800)).call(() -> price(load(id)));
 * }</pre>
 *
 * <p>A deadline ends waits and I/O that go through Cistern. It never interrupts your code, and
 * {@link #call} returns a result that came late. Inside two deadlines the earlier one holds. Other
 * threads do not inherit it; the {@code wrap} methods carry it over.
 *
 * <p>A deadline is thread-safe, and can be entered any number of times.
 */
public final class Deadline {
  private static final ThreadStack<Deadline> STACK = new ThreadStack<>();
  private static final Failures FAILURES = new Failures("An action on expiry failed");

  private final Scheduler scheduler;
  private final long start;
  private final long budget;
  private final @Nullable Cut cut;

  /** Only a deadline that can be cut short has to know its actions. */
  private record Cut(AtomicBoolean done, Set<Expiry> expiries) {}

  private Deadline(Scheduler scheduler, long budget, @Nullable Cut cut) {
    this.scheduler = scheduler;
    this.start = scheduler.nanoTime();
    this.budget = Math.max(0, budget);
    this.cut = cut;
  }

  /** Returns a deadline that long from now. With zero or less it has expired already. */
  public static Deadline after(Duration duration) {
    return after(Nanos.of(duration), Scheduler.system());
  }

  static Deadline after(long nanos, Scheduler scheduler) {
    return new Deadline(scheduler, nanos, null);
  }

  /** Returns a deadline that {@link #cutShort} can end early. */
  static Deadline cuttable(long nanos, Scheduler scheduler) {
    return new Deadline(
        scheduler, nanos, new Cut(new AtomicBoolean(), ConcurrentHashMap.newKeySet(2)));
  }

  /** Returns the earliest of the deadlines that this thread is inside. */
  public static Optional<Deadline> current() {
    return Optional.ofNullable(STACK.current());
  }

  /** Does work outside every deadline, for clean-up that must not be refused. */
  public static <T extends @Nullable Object, E extends Exception> T detached(Work<T, E> work)
      throws E {
    return callInside(null, work);
  }

  /** Returns the time left, never negative. */
  public Duration remaining() {
    long nanos = remainingNanos();
    return nanos == Nanos.FOREVER ? ChronoUnit.FOREVER.getDuration() : Duration.ofNanos(nanos);
  }

  /** Returns whether the time is up. */
  public boolean isExpired() {
    return remainingNanos() == 0;
  }

  /** Does work inside this deadline and returns its result. */
  public <T extends @Nullable Object, E extends Exception> T call(Work<T, E> work) throws E {
    return callInside(earlierOfThisAndCurrent(), work);
  }

  /** Does work inside this deadline. */
  public <E extends Exception> void run(Action<E> action) throws E {
    Entered entered = new Entered(earlierOfThisAndCurrent());
    try (entered) {
      action.run();
    }
  }

  /** Puts this thread inside the deadline until it closes the result. */
  @MustBeClosed
  public Entered enter() {
    return new Entered(earlierOfThisAndCurrent());
  }

  /** Returns a task that runs inside this deadline on whichever thread runs it. */
  public Runnable wrapRunnable(Runnable task) {
    Objects.requireNonNull(task, "task");
    return () -> run(task::run);
  }

  /** Returns a task that runs inside this deadline on whichever thread calls it. */
  public <T extends @Nullable Object> Callable<T> wrapCallable(Callable<T> task) {
    Objects.requireNonNull(task, "task");
    return () -> call(task::call);
  }

  /** Returns an executor whose tasks run inside this deadline. */
  public Executor wrapExecutor(Executor executor) {
    Objects.requireNonNull(executor, "executor");
    return task -> executor.execute(wrapRunnable(task));
  }

  /**
   * Runs an action once when the deadline expires, or soon if it has. It runs on a background
   * thread, where blocking delays no other deadline. Cancel it when the work is done.
   */
  public Registration onExpiry(Runnable action) {
    Expiry expiry = new Expiry(Objects.requireNonNull(action, "action"));
    if (cut != null) {
      cut.expiries.add(expiry);
    }
    long nanos = remainingNanos();
    if (nanos != Nanos.FOREVER) {
      expiry.timer = scheduler.schedule(nanos, expiry::fire);
    }
    return expiry;
  }

  @Override
  public String toString() {
    long nanos = remainingNanos();
    if (nanos == Nanos.FOREVER) {
      return "Deadline[no limit]";
    }
    return "Deadline[" + (nanos == 0 ? "expired" : Nanos.format(nanos) + " left") + "]";
  }

  long remainingNanos() {
    return remainingAt(scheduler.nanoTime());
  }

  static @Nullable Deadline currentOrNull() {
    return STACK.current();
  }

  long whole() {
    return budget;
  }

  long remainingAt(long now) {
    return cut != null && cut.done.get() ? 0 : Math.max(0, Nanos.left(budget, start, now));
  }

  /** Expires a {@link #cuttable} deadline now. */
  void cutShort() {
    Objects.requireNonNull(cut).done.set(true);
    cut.expiries.forEach(Expiry::fire);
  }

  private Deadline earlierOfThisAndCurrent() {
    Deadline outer = STACK.current();
    return outer != null && outer != this && outer.remainingNanos() <= remainingNanos()
        ? outer
        : this;
  }

  private static <T extends @Nullable Object, E extends Exception> T callInside(
      @Nullable Deadline deadline, Work<T, E> work) throws E {
    var frame = STACK.push(deadline);
    try (frame) {
      return work.run();
    }
  }

  /** A thread's stay inside a deadline. See {@link #enter}. */
  public static final class Entered implements AutoCloseable {
    private final ThreadStack.Frame<Deadline> frame;

    private Entered(Deadline deadline) {
      frame = STACK.push(deadline);
    }

    /**
     * Leaves the deadline, and any that was entered inside it and not left. Does nothing the second
     * time.
     *
     * @throws IllegalStateException on a thread other than the one that entered
     */
    @Override
    public void close() {
      frame.closeOnOwnThread("deadline", "use wrapRunnable");
    }
  }

  private final class Expiry implements Registration {
    private final Runnable action;
    private final AtomicBoolean settled = new AtomicBoolean();
    // Visible to whoever onExpiry returns to. A timer that another thread misses finds us settled.
    private @Nullable Registration timer;

    Expiry(Runnable action) {
      this.action = action;
    }

    /** May run again, if it failed for want of memory or a thread. */
    void fire() {
      if (!settled.get()) {
        scheduler.executeCallback(this::runAction);
      }
    }

    @Override
    public boolean cancel() {
      boolean first = settled.compareAndSet(false, true);
      if (first) {
        deregister();
      }
      return first;
    }

    private void runAction() {
      if (settled.compareAndSet(false, true)) {
        try {
          deregister();
        } finally {
          FAILURES.run(action); // Nobody else will, so a full heap must not keep it from running.
        }
      }
    }

    private void deregister() {
      if (timer != null) {
        timer.cancel();
      }
      if (cut != null) {
        cut.expiries.remove(this);
      }
    }
  }
}
