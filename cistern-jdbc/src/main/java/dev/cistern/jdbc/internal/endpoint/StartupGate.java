package dev.cistern.jdbc.internal.endpoint;

import java.sql.SQLException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Lets a pool's first attempt to connect go alone. A server with one free connection would refuse
 * the others, and PostgreSQL may refuse all that arrive together.
 */
final class StartupGate {
  /** An attempt that hangs must not hold up the ones that could succeed. */
  private static final long HEAD_START_MILLIS = 1000;

  private final AtomicBoolean begun = new AtomicBoolean();
  private final CountDownLatch ended = new CountDownLatch(1);

  /** Returns true to one caller, who must call {@link #end}. */
  boolean claim() {
    return begun.compareAndSet(false, true);
  }

  void end() {
    ended.countDown();
  }

  boolean hasEnded() {
    return ended.getCount() == 0;
  }

  /** Waits out the head start, and returns whether the attempt has ended. */
  boolean awaitEnd() throws SQLException {
    try {
      return ended.await(HEAD_START_MILLIS, TimeUnit.MILLISECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new SQLException("Interrupted while waiting for the first connection.", e);
    }
  }
}
