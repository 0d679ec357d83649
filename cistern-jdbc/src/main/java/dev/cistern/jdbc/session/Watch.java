package dev.cistern.jdbc.session;

import dev.cistern.Deadline;
import dev.cistern.Registration;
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
 * ended {@link #GRACE} later, or its cancel has not, the connection is severed. The connection
 * survives a cancel only with proof that the cancel is spent: a request names a session, not a
 * statement, and could otherwise stop whatever runs next.
 */
final class Watch {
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
  private final Session session;
  private final @Nullable Statement statement;
  private final boolean commits;
  private final boolean cancels;
  private final AtomicReference<State> state = new AtomicReference<>(State.RUNNING);
  private final CompletableFuture<Boolean> cancelSent = new CompletableFuture<>();

  /** The timer of a watch that the session's {@link Alarm} does not serve. */
  @Nullable Registration ownTimer;

  Watch(
      Session session,
      Deadline deadline,
      Phase phase,
      boolean commits,
      @Nullable Statement statement) {
    this.session = session;
    this.deadline = deadline;
    this.statement = statement;
    this.commits = commits;
    this.cancels = phase.isWork && !commits && session.dialect.canCancel(statement);
  }

  /** Runs on a background thread, where it may block. */
  void expire() {
    if (state.compareAndSet(State.RUNNING, cancels ? State.CANCELLING : State.OVERDUE)) {
      Background.after(GRACE, this::force);
      if (cancels) {
        cancelSent.complete(session.cancel(statement));
      }
    }
  }

  private void force() {
    if (state.compareAndSet(cancels ? State.CANCELLING : State.OVERDUE, State.SEVERED)) {
      boolean inFlight = cancelSent.complete(false) && cancels;
      session.sever();
      session.owner.connectionLost(session, null);
      // A cancel that came before its statement was lost, and a closed socket stops no query.
      if (!commits && !inFlight) {
        session.cancel(statement);
      }
    }
  }

  /** Reports how the call ended, and returns whether that result stands. */
  boolean end(boolean returned, @Nullable SQLException failure) {
    if (state.compareAndSet(State.RUNNING, State.ENDED)
        || state.compareAndSet(State.OVERDUE, State.ENDED)) {
      return true;
    }
    // The join lasts at most until the grace is over.
    boolean spent =
        cancelSent.join()
            && (session.dialect.confirmsCancel()
                || (failure != null && session.dialect.isCancellation(failure)));
    if (!spent || !state.compareAndSet(State.CANCELLING, State.ENDED)) {
      state.set(State.SEVERED);
      session.sever();
    }
    // What returns after a cancel may be cut short, or a commit that a standby never confirmed.
    return returned && !cancels;
  }
}
