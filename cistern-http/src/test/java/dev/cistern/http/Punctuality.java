package dev.cistern.http;

import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import java.net.http.HttpTimeoutException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

/**
 * Checks that a timeout comes within 100 ms of its time. A busy machine can delay any one attempt,
 * whereas a limit that does not hold is late in every one, so one punctual attempt of several
 * passes.
 */
final class Punctuality {
  private static final int ATTEMPTS = 12;
  private static final Duration SLACK = ofMillis(100);

  private Punctuality() {}

  static HttpTimeoutException timesOut(Duration limit, Phase phase, ThrowingCallable call) {
    List<String> misses = new ArrayList<>();
    while (misses.size() < ATTEMPTS) {
      long start = System.nanoTime();
      Throwable thrown = catchThrowable(call);
      Duration took = Duration.ofNanos(System.nanoTime() - start);
      HttpTimeoutException timeout = timeoutIn(thrown);
      assertThat(took).as("time until %s", timeout).isGreaterThanOrEqualTo(limit);
      if (took.compareTo(limit.plus(SLACK)) <= 0
          && timeout.getMessage().contains("in the " + phase)) {
        return timeout;
      }
      misses.add(took.toMillis() + " ms: " + timeout.getMessage());
    }
    throw new AssertionError("Never on time in the " + phase + ": " + misses);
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
