package dev.cistern.http.internal.call;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.cistern.internal.monitor.PoolMonitor;
import dev.cistern.internal.util.Stat;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;

/** A client's calls that have not ended. The last one to end after a shutdown closes the client. */
public final class OpenCalls {
  private final ClientConfig config;
  private final PoolMonitor monitor;
  private final Runnable closer;
  private final Set<HttpCall> open = ConcurrentHashMap.newKeySet();
  private final Set<CompletableFuture<?>> futures = ConcurrentHashMap.newKeySet();
  private final AtomicBoolean closing = new AtomicBoolean();
  private final CompletableFuture<Boolean> terminated = new CompletableFuture<>();
  private volatile boolean shutDown;

  /** The closer may run more than once. */
  public OpenCalls(ClientConfig config, PoolMonitor monitor, Runnable closer) {
    this.monitor = monitor;
    this.config = config;
    this.closer = closer;
  }

  public HttpCall begin(Request request, CallTimeouts limits) throws IOException {
    HttpCall call = new HttpCall(request, limits, config, this::ended);
    // Listed first, so that either the shutdown sees the call or the call sees the shutdown.
    open.add(call);
    if (shutDown) {
      ended(call);
      throw closed();
    }
    return call;
  }

  /** Notes a future that an orderly close waits for. */
  @SuppressWarnings("CollectionUndefinedEquality") // Identity is meant.
  public void track(CompletableFuture<?> future) {
    futures.add(future);
    var unused = future.whenComplete((result, failure) -> futures.remove(future));
  }

  public void shutdown() {
    shutDown = true;
    closeIfNoneOpen();
  }

  public void shutdownNow() {
    shutdown();
    String why = "was ended, because its client was closed";
    // Unread responses are left for the pools to revoke, so that listeners are told of it.
    open.stream().filter(call -> !call.progress().isUnread()).forEach(call -> call.stop(why));
    closer.run();
    open.forEach(call -> call.stop(why));
  }

  /** Waits until each caller has an answer, though not until open responses have been read. */
  public void awaitAnswers(long nanos) throws InterruptedException {
    long end = config.scheduler().nanoTime() + nanos;
    List<Future<?>> answers = new ArrayList<>(futures);
    open.forEach(call -> answers.add(call.answered()));
    for (Future<?> answer : answers) {
      await(answer, end - config.scheduler().nanoTime());
    }
  }

  public boolean awaitTermination(long nanos) throws InterruptedException {
    await(terminated, nanos);
    return isTerminated();
  }

  public boolean isTerminated() {
    return terminated.isDone();
  }

  private void ended(HttpCall call) {
    if (open.remove(call) && call.wasCut()) {
      monitor.count(Stat.CALLS_CUT, 1);
    }
    if (shutDown) {
      closeIfNoneOpen();
    }
  }

  private void closeIfNoneOpen() {
    if (open.isEmpty() && closing.compareAndSet(false, true)) {
      closer.run();
      terminated.complete(true);
    }
  }

  private IOException closed() {
    return new IOException("The HTTP client \"" + config.name() + "\" is closed.");
  }

  private static void await(Future<?> future, long nanos) throws InterruptedException {
    try {
      future.get(nanos, NANOSECONDS);
    } catch (ExecutionException | CancellationException | TimeoutException ignored) {
      // The outcome is for whoever made the call.
    }
  }
}
