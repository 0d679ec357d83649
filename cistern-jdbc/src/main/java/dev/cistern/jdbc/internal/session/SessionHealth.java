package dev.cistern.jdbc.internal.session;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.cistern.internal.util.Scheduler;
import dev.cistern.jdbc.internal.dialect.Dialect;
import java.sql.Connection;
import java.sql.Statement;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** Whether a connection can still be used, and the two ways to stop a call on it. Thread-safe. */
public final class SessionHealth {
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
    if (!dialect.closeSocket()) {
      scheduler.execute(this::abortInDriver);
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
  }
}
