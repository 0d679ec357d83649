package dev.cistern.internal.util;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.cistern.Registration;
import java.util.Comparator;
import java.util.TreeSet;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * One thread that runs quick tasks at their time, and exists only while there are any.
 *
 * <p>Nearly every task is a deadline that is cancelled within a millisecond. {@code
 * ScheduledThreadPoolExecutor} wakes its thread whenever a task becomes the earliest, which is then
 * once a request. This timer is woken only for a task due before it means to wake anyway.
 */
final class TimerThread {
  private static final Failures FAILURES = new Failures("A timer task failed");
  private static final long LONGEST_SLEEP = 5 * Nanos.SECOND;
  private static final long RETRY_AFTER = 10 * Nanos.MILLI;
  // Keeps the sums below from overflowing. It is 73 years.
  private static final long LONGEST = Long.MAX_VALUE / 4;

  private final ThreadFactory threads;
  private final LongSupplier lingerNanos;
  private final long origin = System.nanoTime();

  // Guarded by this. A ReentrantLock needs heap to queue or wait, and a monitor does not.
  private final TreeSet<Task> tasks =
      new TreeSet<>(Comparator.<Task>comparingLong(t -> t.due).thenComparingLong(t -> t.order));
  private long scheduled;
  private long wakeAt;
  private boolean linger;
  private @Nullable Thread thread;

  /** {@code lingerNanos} tells how long the thread waits for another task before it ends. */
  TimerThread(ThreadFactory threads, LongSupplier lingerNanos) {
    this.threads = threads;
    this.lingerNanos = lingerNanos;
    // Links what run() needs with the heap full, while there is memory for that.
    LockSupport.parkNanos(0);
    isForWantOfMemory(new IllegalStateException(new OutOfMemoryError()));
  }

  @CanIgnoreReturnValue
  Registration schedule(long delay, Runnable action) {
    long due = now() + Math.min(delay, LONGEST);
    synchronized (this) {
      if (thread == null || !thread.isAlive()) {
        Thread started = threads.newThread(this::run);
        started.start();
        thread = started;
      } else if (due < wakeAt) {
        wakeAt = due;
        LockSupport.unpark(thread);
      }
      Task task = new Task(due, scheduled++, action);
      tasks.add(task);
      linger = true;
      return task;
    }
  }

  /** Ends the thread now if it has no task, and returns it if so. */
  synchronized @Nullable Thread stopIfIdle() {
    if (!tasks.isEmpty()) {
      return null;
    }
    linger = false;
    LockSupport.unpark(thread);
    return thread;
  }

  /** Every deadline in the process depends on this thread, so only the lack of tasks ends it. */
  private void run() {
    Task unfinished = null;
    while (true) {
      try {
        if (unfinished != null) {
          schedule(RETRY_AFTER, unfinished.action);
          unfinished = null;
        }
        unfinished = next();
        if (unfinished == null) {
          return;
        }
        unfinished.action.run();
        unfinished = null;
      } catch (Throwable e) {
        if (isForWantOfMemory(e)) {
          LockSupport.parkNanos(Nanos.MILLI);
        } else {
          unfinished = null;
          FAILURES.log(e);
        }
      }
    }
  }

  /** The JDK wraps the error if it meets it while linking a lambda. */
  @CanIgnoreReturnValue
  private static boolean isForWantOfMemory(Throwable e) {
    return e instanceof OutOfMemoryError || e.getCause() instanceof OutOfMemoryError;
  }

  private @Nullable Task next() {
    while (true) {
      long sleep;
      synchronized (this) {
        long now = now();
        if (tasks.isEmpty() && !linger) {
          thread = null;
          return null;
        } else if (tasks.isEmpty()) {
          linger = false;
          wakeAt = now + lingerNanos.getAsLong();
        } else if (tasks.first().due <= now) {
          Task due = tasks.first();
          tasks.remove(due); // Unlike pollFirst, this allocates nothing.
          return due;
        } else {
          // Bounded, so that the thread notices when its last task was cancelled.
          wakeAt = Math.min(tasks.first().due, now + LONGEST_SLEEP);
        }
        sleep = wakeAt - now;
      }
      Thread.interrupted(); // See run().
      LockSupport.parkNanos(this, sleep);
    }
  }

  private long now() {
    return System.nanoTime() - origin;
  }

  private final class Task implements Registration {
    final long due;
    final long order;
    final Runnable action;

    Task(long due, long order, Runnable action) {
      this.due = due;
      this.order = order;
      this.action = action;
    }

    @Override
    public boolean cancel() {
      synchronized (TimerThread.this) {
        return tasks.remove(this);
      }
    }
  }
}
