package dev.cistern.http;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.cistern.Deadline;
import dev.cistern.Lease;
import dev.cistern.Pool;
import dev.cistern.Registration;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One call, from the caller's request to the last byte of the last response, and its deadline.
 *
 * <p>Every wait of a call is bounded by the time that it has left, so the waiting thread enforces
 * the deadline itself. A timer is set only for the stretches in which no thread of ours waits:
 * while the caller has the response, or an asynchronous call is queued.
 *
 * <p>A call holds at most one connection. Whoever takes it out of {@code held} decides its fate, so
 * a late timer or cancellation finds nothing and cannot harm the next borrower. A connection that
 * is taken from a working thread is destroyed and never lent again.
 *
 * <p>One thread at a time drives a call. Any thread may {@link #abort} it.
 */
final class Call {
  record Held(Pool<Connection> pool, Lease<Connection> lease, Connection connection) {}

  private final Limits limits;
  private final long start = System.nanoTime();
  private final long budget;
  private final Progress progress;
  private final Consumer<Call> onEnd;
  private final PoolWait poolWait = new PoolWait();
  private final AtomicReference<@Nullable Held> held = new AtomicReference<>();
  private final ReentrantLock lettingGo = new ReentrantLock();
  private final CompletableFuture<IOException> abortion = new CompletableFuture<>();
  private final CompletableFuture<Boolean> answered = new CompletableFuture<>();
  private volatile Request request;
  private volatile @Nullable Route route;
  private volatile @Nullable Registration timer;
  private volatile boolean ended;
  private volatile boolean sentUnsafe;
  private volatile int redirects;
  private volatile int retries;
  private long queuedTime;

  /** Starts the clock, within the current thread's {@link Deadline}. */
  Call(Request request, Limits limits, @Nullable PhaseListener listener, Consumer<Call> onEnd) {
    this.request = request;
    this.limits = limits;
    this.onEnd = onEnd;
    this.progress = new Progress(request, start, listener);
    Deadline outer = Deadline.current().orElse(null);
    // Measured from a later instant than start, so that the call never ends before its deadline.
    long left = outer == null ? Times.FOREVER : Times.nanos(outer.remaining());
    this.budget = Math.min(limits.deadline(), left == Times.FOREVER ? left : left + age());
  }

  Limits limits() {
    return limits;
  }

  Progress progress() {
    return progress;
  }

  PoolWait poolWait() {
    return poolWait;
  }

  long age() {
    return System.nanoTime() - start;
  }

  long expiry() {
    return start + budget;
  }

  long budget() {
    return budget;
  }

  long remaining() {
    return budget - age();
  }

  /** Notes the request that is about to be tried. */
  void aim(Request next, Route by) {
    request = next;
    route = by;
  }

  /** Notes that the server may act on the request from now on. */
  void sending() {
    progress.enter(Phase.UPLOAD);
    if (!request.isSafe()) {
      sentUnsafe = true;
    }
  }

  /** Returns whether a request that changes something has been written, even in part. */
  boolean hasSentUnsafe() {
    return sentUnsafe;
  }

  int redirects() {
    return redirects;
  }

  @SuppressWarnings("NonAtomicVolatileUpdate") // Only the driving thread writes.
  void countRedirect() {
    redirects++;
  }

  int retries() {
    return retries;
  }

  @SuppressWarnings("NonAtomicVolatileUpdate") // Only the driving thread writes.
  void countRetry() {
    retries++;
  }

  /** Notes that an asynchronous call has a thread at last. */
  void leaveQueue() {
    queuedTime = age();
  }

  /** Returns, once, the time spent without a thread, which counts as waiting for the pool. */
  long takeQueuedTime() {
    long queued = queuedTime;
    queuedTime = 0;
    return queued;
  }

  /** Throws if the call should not go on. */
  void check() throws IOException {
    if (abortion.isDone() || remaining() <= 0) {
      throw new SocketTimeoutException("The call is over");
    }
  }

  /** Takes charge of a lease. */
  void hold(Held next) throws IOException {
    held.set(next);
    if (!hasDeadline()) {
      next.lease.expectLongHold();
    }
    next.connection.serve(progress, expiry(), limits.silence());
    if (abortion.isDone()) {
      discard();
      check();
    }
  }

  @Nullable Held held() {
    return held.get();
  }

  /** Returns the connection, which is between two exchanges, to its pool. */
  void release() {
    letGo(/* reusable= */ true);
  }

  /** Destroys the connection, and frees any thread that waits on it. */
  void discard() {
    letGo(/* reusable= */ false);
  }

  /** A thread that comes second waits for the first, so that no lease outlasts its call. */
  private void letGo(boolean reusable) {
    lettingGo.lock();
    try {
      Held taken = held.getAndSet(null);
      if (taken == null) {
        return;
      }
      if (reusable) {
        taken.connection.rest();
        taken.lease.close();
      } else {
        taken.connection.close();
        taken.lease.discard();
      }
    } finally {
      lettingGo.unlock();
    }
  }

  /** Ends the call from any thread. The first reason stands. */
  void abort(IOException reason) {
    abortion.complete(reason);
    discard();
    end();
  }

  /** Aborts the call because its deadline has passed. */
  void expire() {
    abort(Errors.expired(this, "", null));
  }

  /** Aborts the call on someone's request, and returns whether it was still going. */
  boolean stop(String why) {
    boolean going = !ended;
    abort(Errors.stopped(this, why));
    return going;
  }

  /** Aborts the call on its caller's request, and returns whether it was still going. */
  boolean cancel() {
    boolean going = stop("was cancelled");
    poolWait.wake();
    return going;
  }

  /** Aborts the call for a failure, and returns what to tell the caller. */
  IOException fail(IOException failure) {
    // What a thread sees when its call is ended under it is only a symptom, such as a closed
    // socket.
    IOException reason = abortion.getNow(null);
    IOException explained = reason != null ? reason : Errors.explain(this, failure);
    abort(explained);
    return explained;
  }

  /** Runs an action on the thread that aborts the call, or at once if one has. */
  void onAbort(Consumer<IOException> action) {
    var unused = abortion.thenAccept(action);
  }

  /** Runs an action {@code delay} after the deadline, unless the call ends or sets another. */
  void onExpiry(long delay, Runnable action) {
    if (!hasDeadline()) {
      return;
    }
    cancelTimer();
    timer = Deadline.after(Duration.ofNanos(remaining() + delay)).onExpiry(action);
    if (ended) {
      cancelTimer();
    }
  }

  boolean hasDeadline() {
    return budget != Times.FOREVER;
  }

  /** Completes when the caller has a response or a failure. */
  CompletableFuture<Boolean> answered() {
    return answered;
  }

  /** Marks the call as over. It holds no connection by now. */
  void end() {
    ended = true;
    cancelTimer();
    progress.end();
    answered.complete(true);
    onEnd.accept(this);
  }

  /** Waits for a result, for at most {@code patience} and no longer than the call lasts. */
  <T extends @Nullable Object> T await(CompletableFuture<T> result, long patience)
      throws IOException {
    try {
      if (!result.isDone()) {
        CompletableFuture.anyOf(result, abortion).get(Math.min(patience, remaining()), NANOSECONDS);
      }
      return result.get(0, NANOSECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException();
    } catch (TimeoutException e) {
      throw new SocketTimeoutException("Timed out");
    } catch (ExecutionException e) {
      throw e.getCause() instanceof IOException io ? io : new IOException(e.getCause());
    }
  }

  /** Pauses for less than the time that is left. */
  void pause(long nanos) throws IOException {
    progress.enter(Phase.RETRY_WAIT);
    try {
      await(new CompletableFuture<>(), nanos);
    } catch (SocketTimeoutException elapsed) {
      check();
    }
  }

  @Override
  public String toString() {
    Route by = route;
    return by == null ? request.toString() : request.method() + " " + by;
  }

  private void cancelTimer() {
    Registration set = timer;
    if (set != null) {
      set.cancel();
    }
  }
}
