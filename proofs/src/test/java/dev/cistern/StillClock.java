package dev.cistern;

import dev.cistern.internal.monitor.PoolGroup;
import dev.cistern.internal.state.PoolConfig.Terms;
import dev.cistern.internal.util.Nanos;
import dev.cistern.internal.util.Scheduler;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;

/**
 * A scheduler without timers, so that no sweep can rescue a waiter or a place that the engine has
 * lost. A wait without a limit ends only by a wake-up; one with a limit runs out at once.
 * Background calls run on the thread that starts them, which by then holds no lock.
 */
class StillClock implements Scheduler {
  /** The one delay whose timer is kept, for a model to fire. */
  static final Duration KEPT = Duration.ofMillis(7);

  final CompletableFuture<Runnable> keptTimer = new CompletableFuture<>();
  private final AtomicLong now = new AtomicLong();
  private final List<Thread> woken = new ArrayList<>();

  final void advance(Duration duration) {
    now.addAndGet(duration.toNanos());
  }

  @Override
  public long nanoTime() {
    return now.getPlain();
  }

  @Override
  public Registration schedule(long delay, Runnable task) {
    if (delay == KEPT.toNanos()) {
      keptTimer.complete(task);
    }
    return () -> true;
  }

  @Override
  public void execute(Runnable task) {
    task.run();
  }

  // On a monitor, because the model checker may let LockSupport.park return for no reason.
  @Override
  public synchronized void park(long nanos) {
    if (nanos != Nanos.FOREVER) {
      now.addAndGet(nanos);
      return;
    }
    try {
      while (!woken.remove(Thread.currentThread())) {
        wait();
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  @Override
  public synchronized void unpark(Thread thread) {
    if (!woken.contains(thread)) {
      woken.add(thread);
    }
    notifyAll();
  }

  @Override
  public Registration retain() {
    return () -> true;
  }

  /** Returns a builder of an unlisted pool on this clock, whose borrowers wait for ever. */
  final <T> Pool.Builder<T> pool(Lifecycle<T> lifecycle, int size) {
    return Pool.builder(lifecycle)
        .name("model")
        .layer(new PoolGroup(this), Terms.POOL)
        .maxSize(size)
        .maxWait(ChronoUnit.FOREVER.getDuration())
        .borrowTraces(BorrowTraces.NEVER);
  }
}
