package dev.cistern.http;

/** The time limits of one call, in nanoseconds. {@code read} may be {@link #UNSET}. */
record Limits(long deadline, long maxWait, long connect, long read) {
  static final long UNSET = -1;

  private static final long DEFAULT_READ = Times.millis(30_000);

  Limits withDeadline(long nanos) {
    return new Limits(nanos, maxWait, connect, read);
  }

  /** Unless told otherwise, a call that was given a long deadline may be silent for all of it. */
  long silence() {
    if (read != UNSET) {
      return read;
    }
    return deadline == Times.FOREVER ? DEFAULT_READ : Math.max(DEFAULT_READ, deadline);
  }
}
