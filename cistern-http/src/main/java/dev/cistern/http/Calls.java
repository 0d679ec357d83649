package dev.cistern.http;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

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
final class Calls {
  private final Settings settings;
  private final Runnable closer;
  private final Set<Call> open = ConcurrentHashMap.newKeySet();
  private final Set<CompletableFuture<?>> promised = ConcurrentHashMap.newKeySet();
  private final AtomicBoolean closing = new AtomicBoolean();
  private final CompletableFuture<Boolean> terminated = new CompletableFuture<>();
  private volatile boolean shutDown;

  /** The closer may run more than once. */
  Calls(Settings settings, Runnable closer) {
    this.settings = settings;
    this.closer = closer;
  }

  Call begin(Request request, Limits limits) throws IOException {
    Call call = new Call(request, limits, settings.phaseListener(), this::ended);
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
  void promise(CompletableFuture<?> future) {
    promised.add(future);
    var unused = future.whenComplete((result, failure) -> promised.remove(future));
  }

  void shutdown() {
    shutDown = true;
    closeIfQuiet();
  }

  void shutdownNow() {
    shutdown();
    String why = "was ended, because its client was closed";
    // Responses that nobody is reading are left for the pools to take by force, which listeners
    // hear.
    open.stream().filter(call -> !call.progress().isUnread()).forEach(call -> call.stop(why));
    closer.run();
    open.forEach(call -> call.stop(why));
  }

  /** Waits until each caller has an answer, though not until open responses have been read. */
  void awaitAnswers(long nanos) throws InterruptedException {
    long end = System.nanoTime() + nanos;
    List<Future<?>> answers = new ArrayList<>(promised);
    open.forEach(call -> answers.add(call.answered()));
    for (Future<?> answer : answers) {
      await(answer, end - System.nanoTime());
    }
  }

  boolean awaitTermination(long nanos) throws InterruptedException {
    await(terminated, nanos);
    return isTerminated();
  }

  boolean isTerminated() {
    return terminated.isDone();
  }

  private void ended(Call call) {
    open.remove(call);
    if (shutDown) {
      closeIfQuiet();
    }
  }

  private void closeIfQuiet() {
    if (open.isEmpty() && closing.compareAndSet(false, true)) {
      closer.run();
      terminated.complete(true);
    }
  }

  private IOException closed() {
    return new IOException("The HTTP client \"" + settings.name() + "\" is closed.");
  }

  private static void await(Future<?> future, long nanos) throws InterruptedException {
    try {
      future.get(nanos, NANOSECONDS);
    } catch (ExecutionException | CancellationException | TimeoutException ignored) {
      // The outcome is for whoever made the call.
    }
  }
}
