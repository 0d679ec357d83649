package dev.cistern.internal.util;

import java.util.concurrent.ThreadLocalRandom;

/**
 * Pauses between attempts that double from {@code first} up to {@code longest}, in nanoseconds.
 *
 * @param jitter the largest fraction, from 0 to 1, that chance takes off a pause
 */
public record Backoff(long first, long longest, double jitter) {
  /** Returns the pause after that many failures in a row; zero after none. */
  public long after(int failures) {
    double full =
        failures < 1 ? 0 : Math.min((double) longest, Math.scalb((double) first, failures - 1));
    return (long) (full * (1 - jitter * ThreadLocalRandom.current().nextDouble()));
  }
}
