package dev.cistern.jdbc.internal.fleet;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.cistern.jdbc.internal.config.DataSourceConfig;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Times the attempts of a pool that has no connection. It must connect before it can ask for a
 * permit, so each attempt takes a place on the server beyond the budget. Pools that start together,
 * or were refused together, therefore each wait for a random time.
 */
final class JoinBackoff {
  private static final Duration WIDEST_SPREAD = Duration.ofMillis(1500);
  private static final long FIRST_PAUSE = MILLISECONDS.toNanos(300);
  private static final long LONGEST_PAUSE = MILLISECONDS.toNanos(500);

  /**
   * After this long, an attempt that has not ended no longer holds back the next. It is long, since
   * a second attempt only makes it worse when logins are slow because many arrive at once.
   */
  private static final long SLOW_ATTEMPT = MILLISECONDS.toNanos(3000);

  private long opensAt;
  private long enteredAt;
  private long pause = FIRST_PAUSE;
  private boolean underWay;

  JoinBackoff(DataSourceConfig settings, long now) {
    // The first borrower must still be served in time.
    Duration limit =
        Collections.min(List.of(settings.connectionTimeout(), settings.connectTimeout()));
    long spread = Collections.min(List.of(WIDEST_SPREAD, limit.dividedBy(2))).toNanos();
    opensAt = now + between(0, spread);
  }

  /** Returns zero if the caller may make an attempt now, or else how long it must wait. */
  synchronized long tryEnter(long now) {
    long left = opensAt - now;
    if (left <= 0) {
      opensAt = now + SLOW_ATTEMPT;
      enteredAt = underWay ? enteredAt : now;
      underWay = true;
    }
    return Math.max(0, left);
  }

  /** Returns whether an attempt has yet to end. */
  synchronized boolean isUnderWay() {
    return underWay;
  }

  /** Returns whether attempts have gone unanswered for long. */
  synchronized boolean hasStalled(long now) {
    return underWay && now - enteredAt >= SLOW_ATTEMPT;
  }

  /** The attempt got a permit, or failed in a way from which the engine backs off by itself. */
  synchronized void ended(long now) {
    underWay = false;
    opensAt = now;
    pause = FIRST_PAUSE;
  }

  synchronized void refused(long now) {
    underWay = false;
    opensAt = now + between(pause / 3, pause);
    pause = Math.min(LONGEST_PAUSE, pause * 3 / 2);
  }

  /** The pool gave up its turn, and leaves the others time to take it. */
  synchronized void gaveWay(long now) {
    opensAt = now + between(LONGEST_PAUSE, 2 * LONGEST_PAUSE);
  }

  private static long between(long least, long most) {
    return ThreadLocalRandom.current().nextLong(least, most + 1);
  }
}
