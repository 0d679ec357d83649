package dev.cistern.http.internal.jdk;

import dev.cistern.http.internal.call.ClientConfig;
import dev.cistern.http.internal.call.HttpCall;
import dev.cistern.http.internal.call.OpenCalls;
import dev.cistern.internal.util.CallbackRunner;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Ties asynchronous calls to their futures. */
final class AsyncDispatcher {
  private final @Nullable Executor executor;
  private final OpenCalls calls;
  private final Executor failures;

  AsyncDispatcher(ClientConfig config, OpenCalls calls) {
    this.executor = config.executor();
    this.calls = calls;
    this.failures = new CallbackRunner(config.scheduler());
  }

  /** The exchange gives its result to the consumer on a worker, or else aborts the call. */
  <T> CompletableFuture<T> start(HttpCall call, Consumer<Consumer<T>> exchange) {
    call.progress().noteCaller();
    Promise<T> promise = new Promise<>(null);
    calls.track(promise);
    // The client keeps the call, which must not keep a response that its caller has dropped.
    AtomicReference<@Nullable Promise<T>> pending = new AtomicReference<>(promise);
    call.onAbort(
        reason ->
            deliver(
                pending.get(),
                failures,
                owed -> owed.completeExceptionally(new CompletionException(reason))));
    var unused =
        promise.whenComplete(
            (response, failure) -> {
              pending.set(null);
              if (failure != null) {
                call.cancel();
              }
            });
    // Later than the deadline, since a pool or a waiting thread knows more than the timer.
    call.onExpiry(HttpCall.POOL_GRACE, call::expire);
    exchange.accept(result -> deliver(pending.get(), Runnable::run, owed -> owed.complete(result)));
    return promise;
  }

  private <T> void deliver(
      @Nullable Promise<T> promise, Executor otherwise, Consumer<Promise<T>> completion) {
    if (promise != null && !promise.isDone()) {
      Runnable task = () -> completion.accept(promise);
      try {
        Objects.requireNonNullElse(executor, otherwise).execute(task);
      } catch (RejectedExecutionException stopped) {
        otherwise.execute(task);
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
