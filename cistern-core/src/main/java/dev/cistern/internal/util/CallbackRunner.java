package dev.cistern.internal.util;

import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * Runs users' callbacks that can come by the thousand, on as few workers as keep them moving. One
 * worker runs them in order. While callbacks block, the workers double every 10 ms, so that one
 * callback cannot hold up the rest.
 */
public final class CallbackRunner implements Executor {
  private static final long CHECK_EVERY = 10 * Nanos.MILLI;

  private final Scheduler scheduler;

  // Guarded by this.
  private final Queue<Runnable> pending = new ArrayDeque<>(0);
  private int workers;
  private int takenSinceCheck;
  private boolean checking;

  public CallbackRunner(Scheduler scheduler) {
    this.scheduler = scheduler;
  }

  @Override
  public void execute(Runnable callback) {
    synchronized (this) {
      pending.add(callback);
      if (workers > 0) {
        checkLater();
        return;
      }
      workers++;
    }
    startWorker();
  }

  private synchronized void checkLater() {
    if (!checking) {
      scheduler.schedule(CHECK_EVERY, this::check);
      checking = true;
      takenSinceCheck = 0;
    }
  }

  private void check() {
    int more;
    synchronized (this) {
      checking = false;
      int running = Math.max(1, workers);
      more = takenSinceCheck < running ? Math.min(running, pending.size()) : 0;
      if (!pending.isEmpty()) {
        checkLater();
      }
      workers += more;
    }
    for (int i = 0; i < more; i++) {
      startWorker();
    }
  }

  private void startWorker() {
    try {
      scheduler.execute(this::drain);
    } catch (Throwable noThread) {
      synchronized (this) {
        workers--;
        checkLater();
      }
    }
  }

  private void drain() {
    for (Runnable callback = next(); callback != null; callback = next()) {
      Failures.runLogged(callback, "A callback failed");
      Thread.interrupted(); // An interrupt that one leaves behind is not the next one's.
    }
  }

  private synchronized @Nullable Runnable next() {
    takenSinceCheck++;
    workers -= pending.isEmpty() ? 1 : 0;
    return pending.poll();
  }
}
