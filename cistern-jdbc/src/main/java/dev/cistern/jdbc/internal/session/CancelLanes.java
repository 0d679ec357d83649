package dev.cistern.jdbc.internal.session;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;

/**
 * Sends one pool's cancel requests, each of which may block for seconds, on a bounded number of
 * threads. A thousand deadlines that expire together then delay no timer.
 */
public final class CancelLanes implements Executor {
  private static final int LANES = 32;

  private final Executor workers;
  private final Queue<Runnable> waiting = new ConcurrentLinkedQueue<>();
  private final Semaphore free = new Semaphore(LANES);

  public CancelLanes(Executor workers) {
    this.workers = workers;
  }

  @Override
  public void execute(Runnable request) {
    waiting.add(request);
    startLane();
  }

  private void startLane() {
    if (!waiting.isEmpty() && free.tryAcquire()) {
      try {
        workers.execute(this::drain);
      } catch (RuntimeException | Error noThread) {
        free.release();
        throw noThread;
      }
    }
  }

  private void drain() {
    try {
      for (Runnable request = waiting.poll(); request != null; request = waiting.poll()) {
        request.run();
      }
    } finally {
      free.release();
      startLane();
    }
  }
}
