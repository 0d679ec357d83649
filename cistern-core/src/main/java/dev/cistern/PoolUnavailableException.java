package dev.cistern;

import dev.cistern.internal.util.LikelyCause;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A pool or bulkhead had nothing to lend. The message says who holds the resources and what the
 * likely cause is. If opening has been failing, the last failure is the cause.
 */
public final class PoolUnavailableException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  /** Why nothing was lent. Later releases may add reasons. */
  public enum Reason {
    /** The wait ran out. */
    TIMEOUT,
    /** As many borrowers as are allowed were waiting already. */
    QUEUE_FULL,
    /** The pool has no resource at all, and opening one fails. */
    CANNOT_OPEN,
    /** The pool is closed. */
    CLOSED,
    /** The wait and the work would not have fitted in the borrower's deadline. */
    OVERLOADED
  }

  private final Reason reason;
  private final transient @Nullable List<Holder> holders;
  private LikelyCause likelyCause = LikelyCause.UNKNOWN;

  /** Makes one with no holders and no cause, as a test may to imitate a full pool. */
  public PoolUnavailableException(Reason reason, String message) {
    this(reason, message, List.of(), null);
  }

  /** Makes one with the holders, the longest-held first, and the last failure to open. */
  public PoolUnavailableException(
      Reason reason, String message, List<Holder> holders, @Nullable Throwable cause) {
    super(message, cause);
    this.reason = Objects.requireNonNull(reason, "reason");
    this.holders = List.copyOf(holders);
  }

  PoolUnavailableException diagnosed(LikelyCause cause) {
    likelyCause = cause;
    return this;
  }

  LikelyCause likelyCause() {
    return likelyCause;
  }

  /** Returns why nothing was lent. */
  public Reason reason() {
    return reason;
  }

  /** Returns who held the resources, the longest-held first; empty after deserialization. */
  public List<Holder> holders() {
    return holders == null ? List.of() : holders;
  }
}
