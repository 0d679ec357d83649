package dev.cistern.http2.internal;

import dev.cistern.internal.util.Nanos;
import dev.cistern.internal.util.Scheduler;

/**
 * Tells a silent connection from a slow request. When there is reason to doubt it, the connection
 * gets a PING, and new requests wait for any frame in answer. If none comes in time they go
 * elsewhere. Streams that are under way are never failed for it: their server may only be paused.
 *
 * <p>Changes need the connection's lock.
 */
final class Liveness {
  /** How long the server may be quiet before a stream's reset calls for a PING. */
  private static final long AFTER_RESET = 100 * Nanos.MILLI;

  /** The same before a new stream, while others wait for it, and while none does. */
  private static final long WHILE_BUSY = Nanos.SECOND;

  private static final long WHILE_IDLE = 10 * Nanos.SECOND;

  private static final long MIN_PATIENCE = 500 * Nanos.MILLI;
  private static final long MAX_PATIENCE = 2 * Nanos.SECOND;

  private final Scheduler clock;
  private long patience = MAX_PATIENCE;
  private long lastHeard;
  private long busySince;
  private volatile long answerDue;
  private volatile boolean asking;

  Liveness(Scheduler clock) {
    this.clock = clock;
  }

  void measured(long roundTrip) {
    patience = Math.min(MAX_PATIENCE, Math.max(MIN_PATIENCE, 4 * roundTrip));
  }

  void heard() {
    lastHeard = clock.nanoTime();
    if (asking) {
      asking = false;
    }
  }

  /** Returns whether to send a PING before a stream is opened beside so many others. */
  boolean askBeforeStream(int others) {
    long now = clock.nanoTime();
    busySince = others == 0 ? now : busySince;
    return ask(
        now - lastHeard > WHILE_IDLE
            || (now - lastHeard > WHILE_BUSY && now - busySince > WHILE_BUSY));
  }

  /** Returns whether to send a PING after a caller has given up on a stream. */
  boolean askAfterReset() {
    return ask(clock.nanoTime() - lastHeard > AFTER_RESET);
  }

  boolean isAsking() {
    return asking;
  }

  /** Returns how long the answer may still take. */
  long timeLeft() {
    return asking ? answerDue - clock.nanoTime() : Nanos.FOREVER;
  }

  boolean isSilent() {
    return timeLeft() <= 0;
  }

  private boolean ask(boolean inDoubt) {
    if (!inDoubt || asking) {
      return false;
    }
    answerDue = clock.nanoTime() + patience;
    asking = true;
    return true;
  }
}
