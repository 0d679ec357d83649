package dev.cistern.internal.util;

import java.time.Duration;

/** Refuses a bad setting with its name, its value and the fix. */
public record SettingChecks(String subject) {
  private static final String NO_LIMIT = "or to ChronoUnit.FOREVER.getDuration() for no limit.";

  /** Converts a wait given to a call. What is left of a budget may be negative: that is no wait. */
  public static long waitOf(Duration wait) {
    return Math.max(0, Nanos.of(wait));
  }

  public void notBlank(String setting, String value) {
    if (value.isBlank()) {
      throw bad(setting + " is blank. Give it some text, or leave it unset.");
    }
  }

  public int atLeast(int least, String setting, int value) {
    if (value < least) {
      throw bad("%s is %d. Set it to %d or more.".formatted(setting, value, least));
    }
    return value;
  }

  public long notNegative(String setting, Duration value) {
    if (value.isNegative()) {
      throw bad("%s is %s. Set it to zero or more, %s".formatted(setting, show(value), NO_LIMIT));
    }
    return Nanos.of(value);
  }

  public long positive(String setting, Duration value) {
    if (value.isNegative() || value.isZero()) {
      throw bad("%s is %s. Set it above zero, %s".formatted(setting, show(value), NO_LIMIT));
    }
    return Nanos.of(value);
  }

  public IllegalArgumentException bad(String problem) {
    return new IllegalArgumentException(subject + ": " + problem);
  }

  private static String show(Duration value) {
    long nanos = Math.max(-Nanos.FOREVER, Nanos.of(value));
    return (nanos < 0 ? "-" : "") + Nanos.format(Math.abs(nanos));
  }
}
