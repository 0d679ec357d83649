package dev.cistern.internal.util;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * Runs callbacks that can come by the thousand, on as few workers as keep them moving. The first
 * few get a worker each at once. While callbacks block, the workers quadruple every 10 ms, so that
 * none holds up the rest. Workers start each other, since starting a thread would stall the timer.
 */
public final class CallbackRunner implements Executor {
  private static final int EAGER_WORKERS = 8;
  private static final long CHECK_EVERY = 10 * Nanos.MILLI;
  private static final Failures FAILURES = new Failures("A callback failed");

  private final Scheduler scheduler;

  // Guarded by this. An ArrayDeque would lose its elements if it failed to grow.
  private final Queue<Runnable> pending = new ConcurrentLinkedQueue<>();
  private int backlog;
  private int workers;
  private int starting;
  private int wanted;
  private int finishedSinceCheck;
  private boolean checking;

  public CallbackRunner(Scheduler scheduler) {
    this.scheduler = scheduler;
  }

  @Override
  public void execute(Runnable callback) {
    synchronized (this) {
      pending.add(callback);
      backlog++;
      if (workers + starting >= EAGER_WORKERS) {
        checkLater();
        return;
      }
      wanted++;
    }
    startWorker();
  }

  private synchronized void checkLater() {
    if (!checking) {
      scheduler.schedule(CHECK_EVERY, this::check);
      checking = true;
      finishedSinceCheck = 0;
    }
  }

  private void check() {
    synchronized (this) {
      checking = false;
      if (starting == 0 && finishedSinceCheck < Math.max(1, workers)) {
        wanted = Math.max(1, 3 * workers);
      }
      if (backlog > 0) {
        checkLater();
      }
    }
    startWorker();
  }

  private void startWorker() {
    synchronized (this) {
      wanted = Math.min(wanted, backlog - starting);
      if (wanted <= 0) {
        wanted = 0;
        return;
      }
      wanted--;
      starting++;
    }
    try {
      scheduler.execute(this::drain);
    } catch (Throwable noThread) {
      synchronized (this) {
        starting--;
        checkLater();
      }
    }
  }

  private void drain() {
    Runnable callback = next(/* first= */ true);
    try {
      startWorker();
      startWorker();
    } catch (OutOfMemoryError e) {
      // This worker goes on alone.
    }
    for (; callback != null; callback = next(/* first= */ false)) {
      FAILURES.run(callback);
      Thread.interrupted(); // An interrupt that one leaves behind is not the next one's.
    }
  }

  private synchronized @Nullable Runnable next(boolean first) {
    if (first) {
      starting--;
      workers++;
    } else {
      finishedSinceCheck++;
    }
    if (backlog == 0) {
      workers--;
      return null;
    }
    backlog--;
    return pending.remove();
  }
}
