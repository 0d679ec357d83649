package dev.cistern;

import com.google.errorprone.annotations.MustBeClosed;
import dev.cistern.internal.util.Nanos;
import dev.cistern.internal.util.Scheduler;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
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
import org.slf4j.LoggerFactory;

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
  private static final ThreadLocal<@Nullable Entered> CURRENT = new ThreadLocal<>();

  // How many stays are open on the threads with each remainder of an id. JDBC asks for the current
  // deadline at every call, and zero answers faster than the ThreadLocal, without giving a virtual
  // thread a map. A plain read is enough, because a thread cannot miss its own increment.
  private static final int STRIPES = 1024;
  private static final int[] STAYS = new int[STRIPES];
  private static final VarHandle STAY = MethodHandles.arrayElementVarHandle(int[].class);

  private final Scheduler scheduler;
  private final long start;
  private volatile long budget;
  // Only a deadline that can be cut short has to know its actions.
  private final @Nullable Set<Expiry> expiries;

  private Deadline(Scheduler scheduler, long budget, @Nullable Set<Expiry> expiries) {
    this.scheduler = scheduler;
    this.start = scheduler.nanoTime();
    this.budget = Math.max(0, budget);
    this.expiries = expiries;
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
    return new Deadline(scheduler, nanos, ConcurrentHashMap.newKeySet(2));
  }

  /** Returns the earliest of the deadlines that this thread is inside. */
  public static Optional<Deadline> current() {
    Entered entered = STAYS[stripe()] == 0 ? null : CURRENT.get();
    return Optional.ofNullable(entered == null ? null : entered.deadline);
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
    if (expiries != null) {
      expiries.add(expiry);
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
    return Math.max(0, Nanos.left(budget, start, scheduler.nanoTime()));
  }

  /** Expires a {@link #cuttable} deadline now. */
  void cutShort() {
    budget = 0;
    Objects.requireNonNull(expiries).forEach(Expiry::fire);
  }

  private static int stripe() {
    return (int) Thread.currentThread().getId() & (STRIPES - 1);
  }

  private Deadline earlierOfThisAndCurrent() {
    Deadline outer = current().orElse(this);
    return outer != this && outer.remainingNanos() <= remainingNanos() ? outer : this;
  }

  private static <T extends @Nullable Object, E extends Exception> T callInside(
      @Nullable Deadline deadline, Work<T, E> work) throws E {
    Entered entered = new Entered(deadline);
    try (entered) {
      return work.run();
    }
  }

  /** A thread's stay inside a deadline. See {@link #enter}. */
  public static final class Entered implements AutoCloseable {
    private final @Nullable Deadline deadline;
    private final @Nullable Entered outer = CURRENT.get();
    private final Thread thread = Thread.currentThread();

    private Entered(@Nullable Deadline deadline) {
      this.deadline = deadline;
      CURRENT.set(this);
      if (outer == null) {
        STAY.getAndAdd(STAYS, stripe(), 1);
      }
    }

    /**
     * Leaves the deadline, and any that was entered inside it and not left. Does nothing the second
     * time.
     *
     * @throws IllegalStateException on a thread other than the one that entered
     */
    @Override
    public void close() {
      if (thread != Thread.currentThread()) {
        throw new IllegalStateException(
            "This deadline was entered on thread \"%s\" and must be left there. To carry a deadline to another thread, use wrapRunnable."
                .formatted(thread.getName()));
      }
      for (Entered entered = CURRENT.get(); entered != null; entered = entered.outer) {
        if (entered == this) {
          CURRENT.set(outer);
          if (outer == null) {
            STAY.getAndAdd(STAYS, stripe(), -1);
          }
          return;
        }
      }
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

    void fire() {
      if (cancel()) {
        scheduler.execute(this::runAction);
      }
    }

    @Override
    public boolean cancel() {
      if (!settled.compareAndSet(false, true)) {
        return false;
      }
      if (timer != null) {
        timer.cancel();
      }
      if (expiries != null) {
        expiries.remove(this);
      }
      return true;
    }

    private void runAction() {
      try {
        action.run();
      } catch (Throwable e) {
        LoggerFactory.getLogger(Deadline.class).warn("An action on expiry failed", e);
      }
    }
  }
}
