package dev.cistern;

import java.time.Duration;
import java.util.Optional;

/**
 * Hears what a pool does. Methods run on the thread that caused the event, under no lock, and must
 * be quick; what they throw is logged and ignored.
 *
 * <p>Overriding {@link #onBorrow} or {@link #onReturn} makes the pool read the clock on every
 * borrow and return. The other methods cost a borrow nothing.
 */
public interface PoolListener {
  /**
   * A lease began. Runs on the borrower's thread, inside its call to borrow; for a {@code
   * borrowAsync} that had to wait, on the thread that completes the future.
   */
  default void onBorrow(Borrowed event) {}

  /** A lease ended: it was closed, discarded or taken back. */
  default void onReturn(Returned event) {}

  /** A borrower went without, because its time ran out or it was refused. */
  default void onTimeout(TimedOut event) {}

  /** A lease was held past the leak threshold, or collected unclosed. Once for each lease. */
  default void onLeak(Leaked event) {}

  /** A resource was opened. */
  default void onCreate(Created event) {}

  /** An attempt to open a resource failed or overran. */
  default void onCreateFailure(CreateFailed event) {}

  /** A resource was destroyed. */
  default void onDestroy(Destroyed event) {}

  /** See {@link #onBorrow}. */
  interface Borrowed {
    /** Returns the lease's {@link Holder#id}. */
    long id();

    /** Returns how long the borrower queued; zero if a resource was free. */
    Duration waited();
  }

  /** See {@link #onReturn}. */
  interface Returned {
    /** Returns the lease's {@link Holder#id}. */
    long id();

    /** Returns how long the lease lasted. */
    Duration held();

    /** Returns who had the lease, if the pool ended it by force: by closing, or by reclaiming. */
    Optional<Holder> takenFrom();
  }

  /** See {@link #onTimeout}. */
  interface TimedOut {
    /** Returns why the borrower went without. */
    PoolUnavailableException.Reason reason();

    /** Returns how long the borrower queued. */
    Duration waited();

    /** Returns whether the borrower's {@link Deadline} ran out while it waited. */
    default boolean deadlineExpired() {
      return false;
    }

    /**
     * Returns the diagnosis of the exception's message as one of a few words, such as "leak",
     * "blocked", "held_unused", "slow_work", "too_small" or "unreachable". Later releases may add
     * some.
     */
    default String likelyCause() {
      return "unknown";
    }
  }

  /** See {@link #onLeak}. */
  interface Leaked {
    /** Returns who has the lease. */
    Holder holder();

    /** Returns whether the lease was garbage collected, so that nobody can close it any more. */
    boolean unreachable();
  }

  /** See {@link #onCreate}. */
  interface Created {
    /** Returns how long opening took. */
    Duration took();
  }

  /** See {@link #onCreateFailure}. */
  interface CreateFailed {
    /** Returns how long the attempt took. */
    Duration took();

    /** Returns what went wrong. */
    Throwable failure();
  }

  /** See {@link #onDestroy}. */
  interface Destroyed {
    /** Returns why. */
    DestroyReason reason();
  }
}
