package dev.cistern.jdbc.internal.session;

import dev.cistern.Deadline;
import dev.cistern.jdbc.internal.dialect.Dialect;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Ends one driver call when its deadline expires.
 *
 * <p>At expiry the call is cancelled on the server, if it is of a kind that may be. If it has not
 * ended {@link #GRACE} after the cancel should have arrived, the connection is severed. The
 * connection survives a cancel only with proof that the cancel has been used up: a request names a
 * session, not a statement, and could otherwise stop whatever runs next.
 */
final class CallWatchdog {
  /** Leaves room, within the promised 150 ms, for the threads involved to be scheduled. */
  static final Duration GRACE = Duration.ofMillis(100);

  private enum State {
    RUNNING,
    OVERDUE,
    CANCELLING,
    ENDED,
    SEVERED
  }

  final Deadline deadline;
  private final SessionHealth health;
  private final Dialect dialect;
  private final SessionOwner owner;
  private final @Nullable Statement statement;
  private final boolean commits;
  private final boolean durable;
  private final boolean cancels;
  private final AtomicReference<State> state = new AtomicReference<>(State.RUNNING);
  private final CompletableFuture<Boolean> cancelSent = new CompletableFuture<>();

  CallWatchdog(
      SessionHealth health,
      Dialect dialect,
      SessionOwner owner,
      Deadline deadline,
      CallKind kind,
      boolean commits,
      boolean durable,
      @Nullable Statement statement) {
    this.durable = durable;
    this.health = health;
    this.dialect = dialect;
    this.owner = owner;
    this.deadline = deadline;
    this.statement = statement;
    this.commits = commits;
    this.cancels = kind.isWork && !commits && dialect.canCancel(statement);
  }

  /** Never blocks. */
  void expire() {
    if (!state.compareAndSet(State.RUNNING, cancels ? State.CANCELLING : State.OVERDUE)) {
      return;
    }
    try {
      owner
          .scheduler()
          .schedule(GRACE.toNanos() + (cancels ? owner.cancelNanos() : 0), this::force);
    } catch (VirtualMachineError noTimer) {
      force(); // With the heap full there is no grace.
      return;
    }
    if (cancels) {
      owner.cancels().execute(this::cancel);
    }
  }

  private void cancel() {
    // If the call has ended while the request waited for its turn, there is nothing to be spent.
    cancelSent.complete(state.get() == State.ENDED || health.cancel(statement));
  }

  /** Runs on the timer. */
  private void force() {
    if (state.compareAndSet(cancels ? State.CANCELLING : State.OVERDUE, State.SEVERED)) {
      boolean inFlight = cancels && !cancelSent.isDone();
      cancelSent.complete(false);
      // Where the cancel dies with the connection, ending the backend takes its place.
      health.abandon(durable && !(inFlight && dialect.cancelNeedsConnection()));
      owner.scheduler().executeCallback(() -> owner.connectionLost(health, null));
      // A cancel that came before its statement was lost, and a closed socket stops no query.
      if (!commits && !inFlight) {
        owner.cancels().execute(() -> health.cancel(statement));
      }
    }
  }

  /** Reports how the call ended, and returns whether that result stands. */
  boolean end(boolean returned, @Nullable SQLException failure) {
    if (state.compareAndSet(State.RUNNING, State.ENDED)
        || state.compareAndSet(State.OVERDUE, State.ENDED)) {
      return true;
    }
    if (dialect.acknowledgesCancel()
        && dialect.cancelRoundTrips() > 0
        && state.compareAndSet(State.CANCELLING, State.ENDED)) {
      // The caller need not wait for the request. Whatever uses the connection next does.
      if (!(cancelSent.getNow(false) && failure != null && dialect.isCancellation(failure))) {
        health.expectCancel(cancelSent);
      }
      return false;
    }
    // The join lasts at most until the grace is over.
    boolean spent =
        cancelSent.join()
            && (dialect.confirmsCancel() || (failure != null && dialect.isCancellation(failure)));
    if (!spent || !state.compareAndSet(State.CANCELLING, State.ENDED)) {
      state.set(State.SEVERED);
      health.sever();
    }
    // What returns after a cancel may be cut short, or a commit that a standby never confirmed.
    return returned && !cancels;
  }
}
