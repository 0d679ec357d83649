package dev.cistern.http.internal.jdk;

import dev.cistern.http.internal.call.ClientConfig;
import dev.cistern.http.internal.call.HttpCall;
import dev.cistern.http.internal.call.OpenCalls;
import dev.cistern.http.internal.call.Origin;
import dev.cistern.internal.util.Nanos;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.FutureTask;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** Runs calls on other threads, and ties each to a future. */
final class AsyncDispatcher {
  /** Lets a thread that waits report the timeout first, since it knows more than the timer. */
  private static final long TIMER_DELAY = 20 * Nanos.MILLI;

  private final @Nullable Executor executor;
  private final OpenCalls calls;
  private final Lanes lanes;

  AsyncDispatcher(ClientConfig config, OpenCalls calls) {
    this.executor = config.executor();
    this.calls = calls;
    this.lanes = new Lanes(config.maxPerHost(), config.maxTotal(), config.scheduler());
  }

  /** The exchange reports a failure by aborting the call. */
  <T> CompletableFuture<T> start(HttpCall call, Origin origin, Callable<T> exchange) {
    call.progress().noteCaller();
    Promise<T> promise = new Promise<>(null);
    calls.track(promise);
    AtomicReference<@Nullable T> result = new AtomicReference<>();
    FutureTask<Boolean> work =
        new FutureTask<>(
            () -> {
              call.leaveQueue();
              result.set(exchange.call());
              return true;
            });
    // The client keeps the call, which must not keep a response that its caller has dropped.
    AtomicReference<@Nullable Promise<T>> pending = new AtomicReference<>(promise);
    call.onAbort(
        reason -> {
          work.cancel(false);
          Promise<T> owed = pending.get();
          if (owed != null) {
            deliver(owed, call.scheduler(), () -> owed.completeExceptionally(reason));
          }
        });
    var unused =
        promise.whenComplete(
            (response, failure) -> {
              pending.set(null);
              if (failure != null) {
                call.cancel();
              }
            });
    call.onExpiry(TIMER_DELAY, call::expire);
    lanes.enter(
        origin,
        () -> {
          work.run();
          Thread.interrupted();
          // Before the caller's stages run, since they may wait for another call to this host.
          lanes.leave(origin);
          T response = result.get();
          if (response != null) {
            deliver(promise, Runnable::run, () -> promise.complete(response));
          }
        });
    return promise;
  }

  private void deliver(CompletableFuture<?> promise, Executor otherwise, Runnable completion) {
    if (!promise.isDone()) {
      try {
        Objects.requireNonNullElse(executor, otherwise).execute(completion);
      } catch (RejectedExecutionException stopped) {
        otherwise.execute(completion);
      }
    }
  }

  /** As with the JDK's client, cancelling a dependent stage cancels the call. */
  private static final class Promise<T> extends CompletableFuture<T> {
    private final @Nullable Promise<?> root;

    Promise(@Nullable Promise<?> root) {
      this.root = root;
    }

    @Override
    public <U> CompletableFuture<U> newIncompleteFuture() {
      return new Promise<>(root == null ? this : root);
    }

    @Override
    public boolean cancel(boolean mayInterrupt) {
      boolean cancelled = super.cancel(mayInterrupt);
      if (cancelled && mayInterrupt && root != null) {
        root.cancel(true);
      }
      return cancelled;
    }
  }
}
