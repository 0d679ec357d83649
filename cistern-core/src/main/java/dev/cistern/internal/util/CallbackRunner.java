package dev.cistern.internal.util;

import java.util.LinkedList;
import java.util.Queue;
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
  private static final int LOST_AFTER_CHECKS = 10;
  private static final Failures FAILURES = new Failures("A callback failed");

  private final Scheduler scheduler;

  // Guarded by this. With the heap full, an ArrayDeque loses its elements if it fails to grow,
  // and a ConcurrentLinkedQueue can fail halfway through any change.
  @SuppressWarnings("JdkObsolete")
  private final Queue<Runnable> pending = new LinkedList<>();

  private int workers;
  private int starting;
  private int wanted;
  private int finishedSinceCheck;
  private int checksWithoutArrival;
  private boolean checking;

  public CallbackRunner(Scheduler scheduler) {
    this.scheduler = scheduler;
  }

  @Override
  public void execute(Runnable callback) {
    synchronized (this) {
      pending.add(callback);
      checkLater();
      if (workers + starting >= EAGER_WORKERS) {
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
      checksWithoutArrival = starting == 0 ? 0 : checksWithoutArrival + 1;
      if (checksWithoutArrival > LOST_AFTER_CHECKS) {
        starting = 0; // With the heap full, a thread can die before it gets to its task.
      }
      if (starting == 0 && finishedSinceCheck < Math.max(1, workers)) {
        wanted = Math.max(1, 3 * workers);
      }
      if (!pending.isEmpty()) {
        checkLater();
      }
    }
    startWorker();
  }

  private void startWorker() {
    synchronized (this) {
      wanted = Math.min(wanted, pending.size() - starting);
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
        starting = Math.max(0, starting - 1);
        checkLater();
      }
    }
  }

  private void drain() {
    Runnable callback = next(/* first= */ true);
    try {
      startWorker();
      startWorker();
    } catch (VirtualMachineError e) {
      // This worker goes on alone.
    }
    for (; callback != null; callback = next(/* first= */ false)) {
      FAILURES.run(callback);
      Thread.interrupted(); // An interrupt that one leaves behind is not the next one's.
    }
  }

  private synchronized @Nullable Runnable next(boolean first) {
    if (first) {
      starting = Math.max(0, starting - 1);
      checksWithoutArrival = 0;
      workers++;
    } else {
      finishedSinceCheck++;
    }
    if (pending.isEmpty()) {
      workers--;
      return null;
    }
    return pending.remove();
  }
}
