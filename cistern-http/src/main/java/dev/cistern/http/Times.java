package dev.cistern.http;

import java.time.Duration;
import java.util.Locale;

/** Durations as nanoseconds that can be added to {@link System#nanoTime} without overflow. */
final class Times {
  /** A century, which stands for no limit. */
  static final long FOREVER = Duration.ofDays(36_500).toNanos();

  private Times() {}

  static long nanos(Duration duration) {
    return duration.toSeconds() >= FOREVER / 1_000_000_000 ? FOREVER : duration.toNanos();
  }

  static long millis(long millis) {
    return millis >= FOREVER / 1_000_000 ? FOREVER : millis * 1_000_000;
  }

  static String format(long nanos) {
    long millis = Math.round(nanos / 1e6);
    return millis < 1000 ? millis + " ms" : String.format(Locale.ROOT, "%.1f s", nanos / 1e9);
  }
}
