package dev.cistern.internal.engine;

import dev.cistern.BorrowTraces;
import dev.cistern.Lease;
import dev.cistern.Registration;
import dev.cistern.internal.state.PoolState;
import dev.cistern.internal.state.Waiter;
import dev.cistern.internal.util.CallbackRunner;
import dev.cistern.internal.util.Nanos;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Borrows that wait in the queue without a thread.
 *
 * <p>Whatever ends such a wait (a grant, a refusal, the timer, the future's user) takes the waiter
 * off the queue under the lock, so each stay in the queue has exactly one answer. A worker then
 * acts on that answer, so no continuation runs under the lock, on the timer or on a releaser's
 * stack. A slot that it finds the future no longer wants goes back.
 */
public record AsyncWait<T>(
    PoolState<T> state, Acquirer<T> acquirer, Queueing<T> queueing, CallbackRunner failures) {

  /** Past this many waiters, a sampled trace would be most of what a waiter costs in memory. */
  private static final int MOST_TRACED = 1000;

  public CompletableFuture<Lease<T>> borrow(long maxWait) {
    return new Borrow<>(this).start(maxWait);
  }

  private static final class Borrow<T> implements Runnable {
    private final AsyncWait<T> pool;
    private final CompletableFuture<Lease<T>> future = new CompletableFuture<>();
    private final Waiter<T> waiter = new Waiter<>(this);
    private volatile @Nullable Registration timer;
    // Its time is up, or its future is complete.
    private volatile boolean over;
    // Read only on the thread that borrows: nobody has the future yet.
    private boolean starting = true;

    Borrow(AsyncWait<T> pool) {
      this.pool = pool;
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The future itself is returned.
    CompletableFuture<Lease<T>> start(long maxWait) {
      PoolState<T> state = pool.state;
      BorrowTraces traces = state.config().borrowTraces();
      boolean traced = traces == BorrowTraces.ALWAYS || state.queue.size() < MOST_TRACED;
      waiter.recordOrigin(
          traced ? state.monitor.tracer().trace(traces, waiter, state.now()) : null);
      pool.acquirer.claimIdle(waiter);
      if (!tryComplete()) {
        pool.queueing.beginWait(waiter, maxWait);
        long patience = waiter.patience(state.now());
        over = patience <= 0;
        if (patience > 0 && patience != Nanos.FOREVER) {
          timer = state.scheduler.schedule(patience, this::end);
        }
        future.whenComplete((lease, failure) -> end());
        join(/* again= */ false);
      }
      starting = false;
      return future;
    }

    /** Takes the queue's answer, on the thread that gave it. */
    @Override
    public void run() {
      try {
        if (Thread.currentThread() == waiter.thread() && starting) {
          resume();
        } else if (waiter.slot() != null) {
          pool.state.runOnWorker(this::resume, pool.failures);
        } else if (!future.isDone()) {
          pool.failures.execute(pool.state.withClassLoader(this::resume));
        }
      } catch (OutOfMemoryError e) {
        // Unless a worker has lent the slot after all.
        if (future.completeExceptionally(e)) {
          waiter.giveBack();
        }
      }
    }

    private void join(boolean again) {
      pool.state.lock.run(() -> pool.queueing.join(waiter, again));
      // This thread queues and then reads the flag; end() sets the flag and then reads the queue.
      if (over) {
        pool.queueing.leave(waiter);
      }
    }

    private void end() {
      over = true;
      Registration pending = timer;
      if (pending != null) {
        pending.cancel();
      }
      pool.queueing.leave(waiter);
    }

    private void resume() {
      try {
        if (future.isDone()) {
          if (waiter.slot() != null) {
            waiter.giveBack();
            pool.state.change(() -> {});
          }
        } else if (waiter.slot() == null) {
          future.completeExceptionally(pool.queueing.fail(waiter, null));
        } else if (!tryComplete()) {
          join(/* again= */ true);
        }
      } catch (Throwable e) {
        future.completeExceptionally(e);
      }
    }

    /** Returns false if the waiter has no slot, or had one that proved unfit to lend. */
    private boolean tryComplete() {
      Lease<T> lease = pool.acquirer.tryLease(waiter);
      if (lease != null && !future.complete(lease)) {
        lease.close();
      }
      return lease != null;
    }
  }
}
