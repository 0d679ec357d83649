package dev.cistern.http;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import java.net.http.HttpTimeoutException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

/**
 * Checks that a timeout comes within 100 ms of its time. A busy machine can delay any one attempt,
 * so most attempts must be punctual, not all. None may be early, or late by seconds.
 */
final class Punctuality {
  private static final int MAX_MISSES = 12;
  private static final Duration SLACK = ofMillis(100);
  private static final Duration NEVER_LATER = ofSeconds(3);

  private Punctuality() {}

  static HttpTimeoutException timesOut(Duration limit, Phase phase, ThrowingCallable call) {
    List<String> misses = new ArrayList<>();
    int punctual = 0;
    while (misses.size() < MAX_MISSES) {
      long start = System.nanoTime();
      Throwable thrown = catchThrowable(call);
      Duration took = Duration.ofNanos(System.nanoTime() - start);
      HttpTimeoutException timeout = timeoutIn(thrown);
      assertThat(took).as("time until %s", timeout).isBetween(limit, limit.plus(NEVER_LATER));
      if (took.compareTo(limit.plus(SLACK)) > 0
          || !timeout.getMessage().contains("in the " + phase)) {
        misses.add(took.toMillis() + " ms: " + timeout.getMessage());
      } else if (++punctual > misses.size()) {
        return timeout;
      }
    }
    throw new AssertionError(
        "On time in the %s only %d times, against %s".formatted(phase, punctual, misses));
  }

  /** Frameworks and the JDK's streams wrap what the client throws. */
  static HttpTimeoutException timeoutIn(Throwable thrown) {
    for (Throwable cause = thrown; cause != null; cause = cause.getCause()) {
      if (cause instanceof HttpTimeoutException timeout) {
        return timeout;
      }
    }
    throw new AssertionError("Expected a timeout, not " + thrown, thrown);
  }
}
