package dev.cistern.http.internal.call;

import dev.cistern.internal.util.Nanos;

/**
 * The time limits of one call, in nanoseconds. {@code read} may be {@link #UNSET}.
 *
 * @param endsAtHeaders whether the deadline leaves out the body of the final response
 */
public record CallTimeouts(
    long deadline, long maxWait, long connect, long read, boolean endsAtHeaders) {
  public static final long UNSET = -1;

  private static final long DEFAULT_READ = 30 * Nanos.SECOND;

  public CallTimeouts withDeadline(long nanos) {
    return new CallTimeouts(nanos, maxWait, connect, read, endsAtHeaders);
  }

  /** Unless told otherwise, a call that was given a long deadline may be silent for all of it. */
  public long silence() {
    if (read != UNSET) {
      return read;
    }
    return deadline == Nanos.FOREVER ? DEFAULT_READ : Math.max(DEFAULT_READ, deadline);
  }
}
