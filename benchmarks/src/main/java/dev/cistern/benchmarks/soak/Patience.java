package dev.cistern.benchmarks.soak;

import dev.cistern.Deadline;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/** Waits for conditions, within one limit for all of them. */
record Patience(Deadline limit) {
  private static final long POLL = Duration.ofMillis(50).toNanos();

  static Patience ofSeconds(int seconds) {
    return new Patience(Deadline.after(Duration.ofSeconds(seconds)));
  }

  boolean until(BooleanSupplier condition) {
    return whileAmiss(() -> condition.getAsBoolean() ? Optional.empty() : Optional.of(""))
        .isEmpty();
  }

  /** Returns the last complaint, if there still is one at the limit. */
  Optional<String> whileAmiss(Supplier<Optional<String>> complaint) {
    Optional<String> amiss = complaint.get();
    while (amiss.isPresent() && !limit.isExpired()) {
      LockSupport.parkNanos(POLL);
      amiss = complaint.get();
    }
    return amiss;
  }
}
