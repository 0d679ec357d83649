package dev.cistern.internal.state;

import dev.cistern.BorrowTraces;

/** A pool's checked settings. Times are nanoseconds; {@code Pool.Builder} says what each means. */
public record PoolConfig(
    String name,
    Terms terms,
    int maxSize,
    int minIdle,
    int maxWaiters,
    long maxWait,
    long createTimeout,
    long validationTimeout,
    long validateAfterIdle,
    long idleTimeout,
    long maxLifetime,
    long keepAlive,
    long leakThreshold,
    long reclaimAfter,
    BorrowTraces borrowTraces,
    boolean failFast,
    boolean fairShares) {

  /** The words of messages, and whether finding a dead resource deserves one. */
  public record Terms(
      String kind,
      String noun,
      String sizeSetting,
      String leakAdvice,
      boolean deadResourcesAreRoutine) {
    public static final Terms POOL =
        new Terms(
            "Pool",
            "resource",
            "maxSize",
            "Close the lease with try-with-resources, or call use instead of borrow.");

    public Terms(String kind, String noun, String sizeSetting, String leakAdvice) {
      this(kind, noun, sizeSetting, leakAdvice, false);
    }

    public String subject(String name) {
      return kind + " \"" + name + "\"";
    }
  }

  /** Returns how messages begin, as in {@code Pool "orders"}. */
  public String subject() {
    return terms.subject(name);
  }

  public String noun() {
    return terms.noun();
  }

  /** Returns a sentence about the pool, from a predicate with a {@code %s} for the noun. */
  public String say(String what) {
    return subject() + " " + what.formatted(noun());
  }

  /** Returns minIdle, or less while the pool is resized below it. */
  public int idleTarget() {
    return Math.min(minIdle, maxSize);
  }
}
