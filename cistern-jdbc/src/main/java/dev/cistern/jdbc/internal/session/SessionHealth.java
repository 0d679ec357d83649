package dev.cistern.jdbc.internal.session;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.cistern.Registration;
import dev.cistern.internal.util.Scheduler;
import dev.cistern.jdbc.internal.dialect.Dialect;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** Whether a connection can still be used, and the two ways to stop a call on it. Thread-safe. */
public final class SessionHealth {
  /** A request that takes longer may have been given up by the driver, which does not tell. */
  private static final long LONGEST_CANCEL = MILLISECONDS.toNanos(800);

  private final Connection connection;
  private final Dialect dialect;
  private final Scheduler scheduler;
  private final boolean openedWritable;
  private final AtomicInteger cancelsInFlight = new AtomicInteger();
  private volatile boolean suspect;
  private volatile boolean unfit;
  private volatile boolean lost;
  private volatile boolean severed;
  private volatile boolean retired;
  private volatile boolean silent;
  private volatile boolean cancelledFromOutside;
  private volatile @Nullable Boolean abandonedCommit;

  /** A cancel request that may still arrive; it completes with whether it was acknowledged. */
  private volatile @Nullable CompletableFuture<Boolean> lateCancel;

  /** What a thread in {@link #settleCancel} waits for, so that severing frees that one too. */
  private volatile @Nullable CompletableFuture<Boolean> awaited;

  SessionHealth(
      Connection connection, Dialect dialect, Scheduler scheduler, boolean openedWritable) {
    this.connection = connection;
    this.dialect = dialect;
    this.scheduler = scheduler;
    this.openedWritable = openedWritable;
  }

  public boolean wasOpenedWritable() {
    return openedWritable;
  }

  /** Notes that the pool will not lend it again. */
  public void retire() {
    retired = true;
  }

  public boolean isRetired() {
    return retired;
  }

  /** Sets whether it has to be validated before it is lent. */
  public void setSuspect(boolean suspect) {
    this.suspect = suspect;
  }

  public boolean isSuspect() {
    return suspect;
  }

  /** Lets the borrower go on, and has the connection replaced afterwards. */
  public void replaceOnReturn() {
    unfit = true;
  }

  /** Returns whether it must not be lent again. A cancel in flight could stop the next borrower. */
  boolean isUnfit() {
    return unfit || lost || cancelsInFlight.get() > 0;
  }

  /** Takes note of an unchecked throwable from the driver. */
  void driverFailed(Throwable failure) {
    if (failure instanceof Error) {
      unfit = true; // Running out of memory or stack can leave half an answer unread.
    } else {
      suspect = true;
    }
  }

  public boolean isLost() {
    return lost;
  }

  void lose() {
    lost = true;
  }

  /** Counts a borrower's cancel in with 1, and out with -1 once it can stop nothing more. */
  void countCancel(int change) {
    cancelsInFlight.updateAndGet(count -> Math.max(0, count + change));
  }

  /** Asks the server to stop the running call, and returns whether the request went out. */
  @CanIgnoreReturnValue
  boolean cancel(@Nullable Statement statement) {
    return dialect.canCancel(statement)
        && Quietly.attempt("cancel a statement", () -> dialect.cancel(statement));
  }

  /** Frees any thread that is stuck in the driver, at the cost of the connection. Never blocks. */
  void sever() {
    lost = true;
    severed = true;
    CompletableFuture<Boolean> wait = awaited;
    if (wait != null) {
      wait.complete(false);
    }
    if (!dialect.closeSocket()) {
      scheduler.execute(this::abortInDriver);
    }
  }

  /** Severs it under a call, on which the server may go on working. */
  public void abandon(boolean mayCommit) {
    leftWorking(mayCommit);
    sever();
  }

  void leftWorking(boolean mayCommit) {
    abandonedCommit = mayCommit;
  }

  /** Returns whether the call that was abandoned may commit; null if none was. */
  public @Nullable Boolean abandonedCommit() {
    return abandonedCommit;
  }

  void expectCancel(CompletableFuture<Boolean> acknowledged) {
    CompletableFuture<Boolean> earlier = lateCancel;
    lateCancel =
        earlier == null ? acknowledged : earlier.thenCombine(acknowledged, Boolean::logicalAnd);
  }

  /** Notes that someone other than the borrower is cancelling its call, which must then fail. */
  void cancelFromOutside() {
    cancelledFromOutside = true;
  }

  boolean wasCancelledFromOutside() {
    return cancelledFromOutside;
  }

  /** Takes the server's word that a cancel has stopped a statement, and so is spent. */
  void cancelArrived() {
    countCancel(-1);
    lateCancel = null;
    cancelledFromOutside = false;
  }

  void wentSilent() {
    silent = true;
  }

  /** Returns whether the pool closed it because its link had died under a call. */
  public boolean hasGoneSilent() {
    return silent;
  }

  boolean expectsCancel() {
    return lateCancel != null;
  }

  /** Waits until no cancel request can stop the next statement, or else severs the connection. */
  void settleCancel() throws SQLException {
    CompletableFuture<Boolean> request = lateCancel;
    if (request == null) {
      return;
    }
    lateCancel = null;
    cancelledFromOutside = false;
    CompletableFuture<Boolean> answer = request.copy();
    Registration limit = scheduler.schedule(LONGEST_CANCEL, () -> answer.complete(false));
    awaited = answer;
    boolean acknowledged = !severed && answer.join();
    awaited = null;
    limit.cancel();
    if (!acknowledged || !dialect.acknowledgesCancel()) {
      sever();
      throw SqlErrors.lost();
    }
    try {
      dialect.ping(1); // The backend takes its signal no later than this.
    } catch (SQLException e) {
      if (!dialect.isCancellation(e)) {
        throw e;
      }
    }
  }

  boolean isSevered() {
    return severed;
  }

  void abortInDriver() {
    Quietly.attempt("abort a connection", () -> connection.abort(Runnable::run));
  }

  /** Forgets every fault, for a connection that cannot be replaced. */
  void revive() {
    lost = false;
    severed = false;
    unfit = false;
    cancelsInFlight.set(0);
    lateCancel = null;
    cancelledFromOutside = false;
  }
}
