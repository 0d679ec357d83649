package dev.cistern.http.internal.call;

import dev.cistern.Deadline;
import dev.cistern.Lease;
import dev.cistern.Registration;
import dev.cistern.http.Phase;
import dev.cistern.internal.access.Deadlines;
import dev.cistern.internal.util.Nanos;
import dev.cistern.internal.util.Scheduler;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.SocketTimeoutException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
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
public final class HttpCall {
  /** A lease and its resource. */
  public record Held(Lease<?> lease, Carrier carrier) {}

  private final CallTimeouts limits;
  private final Scheduler scheduler;
  private final long start;
  private final long budget;
  private final CallProgress progress;
  private final Consumer<HttpCall> onEnd;
  private final PoolWait poolWait = new PoolWait();
  private final AtomicReference<@Nullable Held> held = new AtomicReference<>();
  private final ReentrantLock releaseLock = new ReentrantLock();
  private final CompletableFuture<IOException> abortReason = new CompletableFuture<>();
  private final CompletableFuture<Boolean> answered = new CompletableFuture<>();
  private volatile Request request;
  private volatile @Nullable Route route;
  private volatile @Nullable Registration timer;
  private volatile @Nullable Thread waiter;
  private volatile boolean ended;
  private volatile boolean sentUnsafe;
  private volatile int redirects;
  private volatile int retries;
  private long queuedTime;

  /** Starts the clock, within the current thread's {@link Deadline}. */
  HttpCall(Request request, CallTimeouts limits, ClientConfig config, Consumer<HttpCall> onEnd) {
    this.scheduler = config.scheduler();
    this.start = scheduler.nanoTime();
    this.request = request;
    this.limits = limits;
    this.onEnd = onEnd;
    this.progress = new CallProgress(request, scheduler, start, config.phaseListener());
    Deadline outer = Deadline.current().orElse(null);
    // Measured from a later instant than start, so that the call never ends before its deadline.
    long left = outer == null ? Nanos.FOREVER : Deadlines.remaining(outer);
    this.budget = Math.min(limits.deadline(), left == Nanos.FOREVER ? left : left + age());
  }

  public Scheduler scheduler() {
    return scheduler;
  }

  public CallTimeouts limits() {
    return limits;
  }

  public CallProgress progress() {
    return progress;
  }

  public PoolWait poolWait() {
    return poolWait;
  }

  long age() {
    return scheduler.nanoTime() - start;
  }

  public long expiry() {
    return start + budget;
  }

  public long budget() {
    return budget;
  }

  public long remaining() {
    return budget - age();
  }

  /** Notes the request that is about to be tried. */
  public void beginAttempt(Request next, Route by) {
    request = next;
    route = by;
  }

  /** Notes that the server may act on the request from now on. */
  public void sending() {
    progress.enter(Phase.UPLOAD);
    if (!request.isSafe()) {
      sentUnsafe = true;
    }
  }

  /** Returns whether a request that changes something has been written, even in part. */
  boolean hasSentUnsafe() {
    return sentUnsafe;
  }

  public int redirects() {
    return redirects;
  }

  @SuppressWarnings("NonAtomicVolatileUpdate") // Only the driving thread writes.
  public void countRedirect() {
    redirects++;
  }

  public int retries() {
    return retries;
  }

  @SuppressWarnings("NonAtomicVolatileUpdate") // Only the driving thread writes.
  public void countRetry() {
    retries++;
  }

  /** Notes that an asynchronous call has a thread at last. */
  public void leaveQueue() {
    queuedTime = age();
  }

  /** Returns, once, the time spent without a thread, which counts as waiting for the pool. */
  public long takeQueuedTime() {
    long queued = queuedTime;
    queuedTime = 0;
    return queued;
  }

  /** Throws if the call should not go on. */
  public void check() throws IOException {
    if (abortReason.isDone() || remaining() <= 0) {
      throw new SocketTimeoutException("The call is over");
    }
  }

  /** Takes over a lease, which the call closes from now on. */
  public void hold(Held next) throws IOException {
    held.set(next);
    if (!hasDeadline()) {
      next.lease.expectLongHold();
    }
    next.carrier.assign(progress);
    next.carrier.limit(expiry(), limits.silence());
    if (abortReason.isDone()) {
      discard();
      check();
    }
  }

  @Nullable Held held() {
    return held.get();
  }

  /** Returns the connection, which is between two exchanges, to its pool. */
  public void release() {
    endLease(/* reusable= */ true);
  }

  /** Destroys the connection, and frees any thread that waits on it. */
  public void discard() {
    endLease(/* reusable= */ false);
  }

  /** A thread that comes second waits for the first, so that no lease outlasts its call. */
  private void endLease(boolean reusable) {
    releaseLock.lock();
    try {
      Held taken = held.getAndSet(null);
      if (taken == null) {
        return;
      }
      if (reusable) {
        taken.carrier.assign(null);
        taken.lease.close();
      } else {
        taken.carrier.close();
        taken.lease.discard();
      }
    } finally {
      releaseLock.unlock();
    }
  }

  /** Ends the call from any thread. The first reason stands. */
  public void abort(IOException reason) {
    abortReason.complete(reason);
    wakeWaiter();
    discard();
    end();
  }

  /** Aborts the call because its deadline has passed. */
  public void expire() {
    abort(CallErrors.expired(this, "", null));
  }

  /** Aborts the call on someone's request, and returns whether it was still going. */
  public boolean stop(String why) {
    boolean going = !ended;
    abort(CallErrors.stopped(this, why));
    return going;
  }

  /** Aborts the call on its caller's request, and returns whether it was still going. */
  public boolean cancel() {
    boolean going = stop("was cancelled");
    poolWait.wake();
    return going;
  }

  /** Aborts the call for a failure, and returns what to tell the caller. */
  public IOException fail(IOException failure) {
    // What a thread sees when its call is ended under it is only a symptom, such as a closed
    // socket.
    IOException reason = abortReason.getNow(null);
    IOException explained = reason != null ? reason : CallErrors.explain(this, failure);
    abort(explained);
    return explained;
  }

  /** Runs an action on the thread that aborts the call, or at once if one has. */
  public void onAbort(Consumer<IOException> action) {
    var unused = abortReason.thenAccept(action);
  }

  /** Runs an action {@code delay} after the deadline, unless the call ends or sets another. */
  public void onExpiry(long delay, Runnable action) {
    if (!hasDeadline()) {
      return;
    }
    cancelTimer();
    timer = Deadlines.after(remaining() + delay, scheduler).onExpiry(action);
    if (ended) {
      cancelTimer();
    }
  }

  boolean hasDeadline() {
    return budget != Nanos.FOREVER;
  }

  /** Completes when the caller has a response or a failure. */
  public CompletableFuture<Boolean> answered() {
    return answered;
  }

  /** Marks the call as over. It holds no connection by now. */
  public void end() {
    ended = true;
    cancelTimer();
    progress.end();
    answered.complete(true);
    onEnd.accept(this);
  }

  /** Waits for a result, for at most {@code maxWait} and no longer than the call lasts. */
  public <T extends @Nullable Object> T await(CompletableFuture<T> result, long maxWait)
      throws IOException {
    if (!result.isDone()) {
      waiter = Thread.currentThread();
      var unused = result.whenComplete((value, failure) -> wakeWaiter());
      try {
        for (long since = age(); !result.isDone(); ) {
          long left = Math.min(maxWait - (age() - since), remaining());
          if (Thread.currentThread().isInterrupted()) {
            throw new InterruptedIOException();
          } else if (left <= 0 || abortReason.isDone()) {
            throw new SocketTimeoutException("Timed out");
          }
          scheduler.park(left);
        }
      } finally {
        waiter = null;
      }
    }
    try {
      return result.join();
    } catch (CompletionException e) {
      throw e.getCause() instanceof IOException io ? io : new IOException(e.getCause());
    }
  }

  /** Pauses for less than the time that is left. */
  public void pause(long nanos) throws IOException {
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

  private void wakeWaiter() {
    Thread thread = waiter;
    if (thread != null) {
      scheduler.unpark(thread);
    }
  }
}
