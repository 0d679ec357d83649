package dev.cistern.internal.util;

import java.time.Duration;
import java.util.Locale;
import java.util.concurrent.TimeUnit;

/** Lengths of time as nanoseconds, where {@link #FOREVER} means no limit. */
public final class Nanos {
  public static final long FOREVER = Long.MAX_VALUE;
  public static final long MILLI = 1_000_000;
  public static final long SECOND = 1_000 * MILLI;

  private Nanos() {}

  /** Converts without overflow; anything past 292 years is {@link #FOREVER}. */
  public static long of(Duration duration) {
    return TimeUnit.NANOSECONDS.convert(duration);
  }

  /** Returns what is left of a limit that began at {@code since}; negative once it has passed. */
  public static long left(long limit, long since, long now) {
    return limit == FOREVER ? FOREVER : limit - Math.max(0, now - since);
  }

  /**
   * Words a length of time for a message: "12 ms", "2.0 s", "94 s", "15 min". Two readings of a
   * clock may cross, so less than zero is "0 ms".
   */
  public static String format(long nanos) {
    if (nanos < SECOND) {
      return Math.max(0, nanos) / MILLI + " ms";
    } else if (nanos < 10 * SECOND) {
      return String.format(Locale.ROOT, "%.1f s", nanos / 1e9);
    }
    return nanos < 600 * SECOND ? nanos / SECOND + " s" : nanos / (60 * SECOND) + " min";
  }
}
