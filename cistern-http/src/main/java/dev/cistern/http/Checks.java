package dev.cistern.http;

import java.time.Duration;
import java.util.Objects;

/** Refuses a bad setting, with its name, its value and the fix. */
final class Checks {
  private Checks() {}

  static Duration positive(String setting, Duration value) {
    if (Objects.requireNonNull(value, setting).isNegative() || value.isZero()) {
      throw new IllegalArgumentException(
          "%s is %s. Set it above zero, or to ChronoUnit.FOREVER.getDuration() for no limit."
              .formatted(setting, value));
    }
    return value;
  }

  static Duration notNegative(String setting, Duration value) {
    if (Objects.requireNonNull(value, setting).isNegative()) {
      throw new IllegalArgumentException(
          "%s is %s. Set it to zero or more.".formatted(setting, value));
    }
    return value;
  }

  static int atLeast(int least, String setting, int value) {
    if (value < least) {
      throw new IllegalArgumentException(
          "%s is %d. Set it to %d or more.".formatted(setting, value, least));
    }
    return value;
  }
}
