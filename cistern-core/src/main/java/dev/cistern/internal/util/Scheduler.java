package dev.cistern.internal.util;

import dev.cistern.Registration;
import java.util.concurrent.Executor;
import java.util.concurrent.locks.LockSupport;

/** The one seam through which time and threads enter. Tests replace it. */
public interface Scheduler extends Executor {
  /** Returns the real clock and the threads that all pools share. */
  static Scheduler system() {
    return SystemScheduler.INSTANCE;
  }

  long nanoTime();

  /**
   * Runs a task later on the timer thread. It must be quick, and call no user code. If it throws
   * {@link OutOfMemoryError}, as it may for want of a thread, it is run again a little later.
   */
  Registration schedule(long delay, Runnable task);

  /** Runs a task that may block on a worker thread. */
  @Override
  void execute(Runnable task);

  /** Like {@link #execute}, for tasks of which thousands may come at once. */
  default void executeCallback(Runnable task) {
    execute(task);
  }

  /** Parks the current thread for at most that long. May return early. */
  void park(long nanos);

  /** Ends the thread's park, or its next one. */
  default void unpark(Thread thread) {
    LockSupport.unpark(thread);
  }

  /** Counts a pool as open until the registration is cancelled. The last one ends idle threads. */
  Registration retain();
}
