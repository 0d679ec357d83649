package dev.cistern.http.internal.call;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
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
import java.net.http.HttpTimeoutException;
import java.util.Objects;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.function.Supplier;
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
  /** How long after the deadline a pool's explanation is still waited for. */
  public static final long POOL_GRACE = 30 * Nanos.MILLI;

  /** A lease and its resource. */
  public record Held(Lease<?> lease, Carrier carrier) {}

  private final CallTimeouts limits;
  private final Scheduler scheduler;
  private final long start;
  private final long enclosingBudget;
  private final CallProgress progress;
  private final Consumer<HttpCall> onEnd;
  private final AtomicReference<@Nullable Held> held = new AtomicReference<>();
  private final ReentrantLock releaseLock = new ReentrantLock();
  private final CompletableFuture<IOException> aborted = new CompletableFuture<>();
  private final CompletableFuture<Boolean> answered = new CompletableFuture<>();
  private volatile Request request;
  private volatile @Nullable Route route;
  private volatile @Nullable Registration timer;
  private volatile @Nullable Thread waiter;
  private volatile boolean ended;
  private volatile long budget;
  // Written under this object's monitor, so that an error says truly whether the request was sent.
  private volatile @Nullable IOException abortReason;
  private volatile boolean attemptSent;
  private volatile boolean earlierInDoubt;
  private volatile int redirects;
  private volatile int retries;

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
    this.enclosingBudget = left == Nanos.FOREVER ? left : left + age();
    this.budget = Math.min(limits.deadline(), enclosingBudget);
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

  /** Returns whether it is the enclosing {@link Deadline} that limits the call. */
  boolean isLimitedFromOutside() {
    return budget == enclosingBudget;
  }

  /** Notes the final response's headers, with which the call's own deadline may end. */
  public void headersReceived() {
    if (limits.endsAtHeaders()) {
      cancelTimer();
      budget = enclosingBudget;
      Held current = held.get();
      if (current != null) {
        applyLimits(current);
      }
    }
  }

  /** Notes the request that is about to be tried. */
  public void beginAttempt(Request next, Route by) {
    earlierInDoubt = isInDoubt();
    attemptSent = false;
    request = next;
    route = by;
  }

  /** Notes that the attempt's first byte is about to leave, or throws if it must not. */
  public synchronized void markSent() throws IOException {
    check();
    attemptSent = true;
  }

  /** Notes that the server has said that it did not act on this attempt. */
  public void markTurnedAway() {
    attemptSent = false;
  }

  public boolean isAttemptSent() {
    return attemptSent;
  }

  /** Returns whether a request that changes something may have been processed. */
  boolean isInDoubt() {
    return earlierInDoubt || (attemptSent && !request.isSafe());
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

  /** Throws if the call should not go on. */
  public void check() throws IOException {
    if (isAborted() || remaining() <= 0) {
      throw new SocketTimeoutException("The call is over");
    }
  }

  /** Returns whether its deadline ended it while it ran, and not while it waited for the pool. */
  boolean wasCut() {
    return abortReason instanceof HttpTimeoutException
        && remaining() <= 0
        && progress.phase() != Phase.POOL_WAIT;
  }

  public boolean isAborted() {
    return abortReason != null;
  }

  /** Takes over a lease, which the call closes from now on. */
  public void hold(Held next) {
    next.carrier.assign(progress);
    applyLimits(next);
    held.set(next);
    if (isAborted()) {
      release();
    }
  }

  private void applyLimits(Held current) {
    if (!hasDeadline()) {
      current.lease.expectLongHold();
    }
    current.carrier.limit(expiry(), limits.silence());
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
        taken.carrier.abort();
        taken.lease.discard();
      }
    } finally {
      releaseLock.unlock();
    }
  }

  /** Ends the call from any thread. The first reason stands. */
  public void abort(IOException reason) {
    abortFor(() -> reason);
  }

  @CanIgnoreReturnValue
  private IOException abortFor(Supplier<IOException> describe) {
    IOException reason;
    synchronized (this) {
      reason = Objects.requireNonNullElseGet(abortReason, describe);
      abortReason = reason;
    }
    aborted.complete(reason);
    wakeWaiter();
    discard();
    end();
    return reason;
  }

  /** Aborts the call because its deadline has passed. */
  public void expire() {
    abortFor(() -> CallErrors.expired(this, "", null));
  }

  /** Aborts the call on someone's request, and returns whether it was still going. */
  public boolean stop(String why) {
    boolean going = !ended;
    abortFor(() -> CallErrors.stopped(this, why));
    return going;
  }

  /** Aborts the call on its caller's request, and returns whether it was still going. */
  public boolean cancel() {
    return stop("was cancelled");
  }

  /**
   * Aborts the call for a failure, and returns what to tell the caller. If it was aborted already,
   * the failure is only a symptom, such as a closed socket.
   */
  @CanIgnoreReturnValue
  public IOException fail(IOException failure) {
    return abortFor(() -> CallErrors.explain(this, failure));
  }

  /** Like {@link #fail}, for a failure that lies in what a response says, and in no phase. */
  public IOException failOn(int status, IOException failure) {
    return abortFor(() -> CallErrors.explain(this, "on a " + status + " response", failure));
  }

  /** Runs an action on the thread that aborts the call, or at once if one has. */
  public void onAbort(Consumer<IOException> action) {
    var unused = aborted.thenAccept(action);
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

  public boolean hasDeadline() {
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

  /** Waits for a pool, which gets a moment past the deadline to say why it had nothing. */
  public <T> T awaitPool(CompletableFuture<T> result) throws IOException {
    try {
      return await(result, Nanos.FOREVER, 0);
    } catch (SocketTimeoutException late) {
      if (progress.phase() != Phase.POOL_WAIT) {
        throw late;
      }
      return await(result, Nanos.FOREVER, POOL_GRACE);
    }
  }

  /** Waits for a result, for at most {@code maxWait} and no longer than the call lasts. */
  public <T extends @Nullable Object> T await(CompletableFuture<T> result, long maxWait)
      throws IOException {
    return await(result, maxWait, 0);
  }

  private <T extends @Nullable Object> T await(
      CompletableFuture<T> result, long maxWait, long grace) throws IOException {
    if (!result.isDone()) {
      waiter = Thread.currentThread();
      var unused = result.whenComplete((value, failure) -> wakeWaiter());
      try {
        for (long since = age(); !result.isDone(); ) {
          long left =
              Math.min(maxWait - (age() - since), Math.max(remaining(), remaining() + grace));
          if (Thread.currentThread().isInterrupted()) {
            throw new InterruptedIOException();
          } else if (left <= 0 || isAborted()) {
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
      throw IoFailures.unwrap(e);
    } catch (CancellationException e) {
      throw new IOException(e);
    }
  }

  /** Pauses for less than the time that is left. */
  public void pause(long nanos) throws IOException {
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
