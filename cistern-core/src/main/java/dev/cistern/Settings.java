package dev.cistern;

/** A pool's checked settings. Times are nanoseconds; {@link Pool.Builder} says what each means. */
record Settings(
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
    boolean failFast) {

  /** The words of messages. */
  record Terms(String kind, String noun, String sizeSetting, String leakAdvice) {
    static final Terms POOL =
        new Terms(
            "Pool",
            "resource",
            "maxSize",
            "Close the lease with try-with-resources, or call use instead of borrow.");

    String subject(String name) {
      return kind + " \"" + name + "\"";
    }
  }

  /** Returns how messages begin, as in {@code Pool "orders"}. */
  String subject() {
    return terms.subject(name);
  }

  /** Returns minIdle, or less while the pool is resized below it. */
  int idleTarget() {
    return Math.min(minIdle, maxSize);
  }
}
