package dev.cistern.jdbc;

import java.sql.SQLNonTransientException;
import java.sql.SQLTimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * A commit, or a write in auto-commit mode, was cut off in flight: the database may or may not have
 * applied it. Find out before repeating it, unless it is idempotent.
 *
 * <p>Its SQLState is 08007. It is not transient, so that frameworks do not retry it. If a deadline
 * cut it off, the cause is a {@link SQLTimeoutException}.
 */
public final class CommitOutcomeUnknownException extends SQLNonTransientException {
  private static final long serialVersionUID = 1L;

  /** Creates the exception, with what cut the commit off as its cause. */
  public CommitOutcomeUnknownException(String message, @Nullable Throwable cause) {
    super(message, "08007", cause);
  }
}
