package dev.cistern.internal.util;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.cistern.Registration;
import java.util.Comparator;
import java.util.TreeSet;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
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
  private static final long LINGER = Nanos.SECOND;
  private static final long RETRY_AFTER = 10 * Nanos.MILLI;
  // Keeps the sums below from overflowing. It is 73 years.
  private static final long LONGEST = Long.MAX_VALUE / 4;

  private final ThreadFactory threads;
  private final long origin = System.nanoTime();
  private final ReentrantLock lock = new ReentrantLock();
  private final Condition earlier = lock.newCondition();

  // Guarded by lock.
  private final TreeSet<Task> tasks =
      new TreeSet<>(Comparator.<Task>comparingLong(t -> t.due).thenComparingLong(t -> t.order));
  private long scheduled;
  private long wakeAt;
  private boolean linger;
  private @Nullable Thread thread;

  TimerThread(ThreadFactory threads) {
    this.threads = threads;
    LockSupport.unpark(null); // Links the class while there is memory for that.
  }

  @CanIgnoreReturnValue
  Registration schedule(long delay, Runnable action) {
    long due = now() + Math.min(delay, LONGEST);
    lock.lock();
    try {
      if (thread == null || !thread.isAlive()) {
        Thread started = threads.newThread(this::run);
        started.start();
        thread = started;
      } else if (due < wakeAt) {
        wakeAt = due;
        earlier.signal();
      }
      Task task = new Task(due, scheduled++, action);
      tasks.add(task);
      linger = true;
      return task;
    } finally {
      lock.unlock();
    }
  }

  /** Ends the thread now if it has no task, and returns it if so. */
  @Nullable Thread stopIfIdle() {
    lock.lock();
    try {
      if (!tasks.isEmpty()) {
        return null;
      }
      linger = false;
      earlier.signal();
      return thread;
    } finally {
      lock.unlock();
    }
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
      } catch (OutOfMemoryError e) {
        LockSupport.parkNanos(Nanos.MILLI);
      } catch (Throwable e) {
        unfinished = null;
        FAILURES.log(e);
      }
    }
  }

  private @Nullable Task next() {
    lock.lock();
    try {
      while (!tasks.isEmpty() || linger) {
        long now = now();
        if (tasks.isEmpty()) {
          linger = false;
          wakeAt = now + LINGER;
        } else if (tasks.first().due <= now) {
          return tasks.pollFirst();
        } else {
          // Bounded, so that the thread notices when its last task was cancelled.
          wakeAt = Math.min(tasks.first().due, now + 5 * LINGER);
        }
        try {
          earlier.awaitNanos(wakeAt - now);
        } catch (InterruptedException e) {
          // See run().
        }
      }
      thread = null;
      return null;
    } finally {
      lock.unlock();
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
      lock.lock();
      try {
        return tasks.remove(this);
      } finally {
        lock.unlock();
      }
    }
  }
}
