package dev.cistern.jdbc.session;

import dev.cistern.Deadline;
import dev.cistern.jdbc.CommitOutcomeUnknownException;
import java.sql.SQLException;
import java.sql.SQLNonTransientConnectionException;
import java.sql.SQLNonTransientException;
import java.sql.SQLTimeoutException;
import org.jspecify.annotations.Nullable;

/** The exceptions that the pool itself throws at a borrower. None quotes SQL. */
public final class Errors {
  private static final String TIMED_OUT = "57014";
  private static final String CLOSED = "08003";
  private static final String MUST_ROLL_BACK = " The transaction can only be rolled back.";

  private Errors() {}

  public static SQLException closed() {
    return new SQLNonTransientConnectionException(
        "This connection is closed. Its statements, result sets and large objects end with it, so read what you need before closing it.",
        CLOSED);
  }

  public static SQLException lost() {
    return new SQLNonTransientConnectionException(
        "This connection was lost in an earlier call, and any transaction with it. Borrow another.",
        CLOSED);
  }

  /** Tells of a deadline that cost the connection during a call that must not throw. */
  public static SQLException cutOffEarlier(Session session) {
    return cutOff(session, Phase.STATE, null);
  }

  public static SQLTimeoutException timedOut(String message, @Nullable Throwable cause) {
    return new SQLTimeoutException(message, TIMED_OUT, cause);
  }

  /** Describes a failure without its message. */
  public static String kindOf(Throwable failure) {
    String type = failure.getClass().getSimpleName();
    return failure instanceof SQLException sql
        ? "%s, SQLState %s, code %d".formatted(type, sql.getSQLState(), sql.getErrorCode())
        : type;
  }

  static SQLException refused(Session session, Phase phase) {
    return timedOut(
        expiry(session, "before " + phase.activity)
            + ", so nothing was sent."
            + (session.transaction.doomed ? MUST_ROLL_BACK : ""),
        null);
  }

  static SQLException cutOff(Session session, Phase phase, @Nullable Throwable cause) {
    String outcome =
        session.isLost()
            ? " The connection was closed, which rolls back what is not committed."
            : " The call was cancelled." + (session.transaction.doomed ? MUST_ROLL_BACK : "");
    return timedOut(expiry(session, "while " + phase.activity) + "." + outcome, cause);
  }

  static SQLException doomed(Session session) {
    String reason =
        session.transaction.aborted
            ? ": the database gave this transaction up after an error."
            : ": a deadline stopped part of this transaction.";
    return new SQLNonTransientException(session.owner.subject() + reason + MUST_ROLL_BACK, "25000");
  }

  static SQLException outcomeUnknown(Session session, Phase phase, Throwable cause) {
    return new CommitOutcomeUnknownException(
        "%s: %s while %s, so the outcome is unknown. Check whether the change was applied before you repeat it."
            .formatted(
                session.owner.subject(),
                cause instanceof SQLTimeoutException
                    ? "the deadline expired"
                    : "the connection was lost",
                phase.activity),
        cause);
  }

  private static String expiry(Session session, String when) {
    long timeout = session.owner.settings().statementTimeoutMillis();
    String limit =
        Deadline.current().isPresent() || timeout == 0
            ? "the deadline"
            : "the statementTimeout of " + timeout + " ms";
    return session.owner.subject() + ": " + limit + " expired " + when;
  }
}
