package dev.cistern;

import org.jspecify.annotations.Nullable;

/**
 * The current {@link Deadline} expired, or left too little time for an overloaded pool. If that
 * ended a wait for a pool, the cause is the {@link PoolUnavailableException} that names the
 * holders.
 */
public final class DeadlineExceededException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  /** Makes one, as a test may to imitate an expired deadline. */
  public DeadlineExceededException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
