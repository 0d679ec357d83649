package dev.cistern.jdbc.internal.transaction;

import dev.cistern.Deadline;
import dev.cistern.internal.access.Deadlines;
import dev.cistern.internal.util.Backoff;
import dev.cistern.internal.util.Scheduler;
import dev.cistern.jdbc.SqlWork;
import dev.cistern.jdbc.TransactionOptions;
import dev.cistern.jdbc.internal.handle.Handles;
import dev.cistern.jdbc.internal.session.Session;
import dev.cistern.jdbc.internal.session.SqlCall;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLNonTransientException;
import java.util.List;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Runs work in a transaction, which a nested call on the same thread joins. */
public final class TransactionRunner {
  private static final Backoff PAUSE = new Backoff(10_000_000L, 500_000_000L, 1);
  private static final int DEEPEST_CAUSE = 20;

  /**
   * By SQLState, or by that and the code: the standard's, PostgreSQL's deadlock, Derby's lock
   * timeout, MariaDB's snapshot conflict, and Oracle's deadlock and conflict.
   */
  private static final Set<String> CONFLICTS =
      Set.of("40001", "40P01", "40XL1", "HY000/1020", "61000/60", "72000/8177");

  /**
   * Its deadlock and snapshot conflict. The state varies, and is 42000 with {@code xopenStates}.
   */
  private static final Pattern OF_SQL_SERVER = Pattern.compile("(S\\d{4}|42000)/(1205|3960)");

  private static final class Current {
    final Connection connection;
    @Nullable Throwable innerFailure;

    Current(Connection connection) {
      this.connection = connection;
    }
  }

  @SuppressWarnings("ThreadLocalUsage") // Each pool has transactions of its own.
  private final ThreadLocal<Current> current = new ThreadLocal<>();

  private final SqlCall<Connection> connections;
  private final Scheduler scheduler;

  public TransactionRunner(SqlCall<Connection> connections, Scheduler scheduler) {
    this.scheduler = scheduler;
    this.connections = connections;
  }

  public <T extends @Nullable Object> T run(TransactionOptions options, SqlWork<T> work)
      throws SQLException {
    Current outer = current.get();
    if (outer != null) {
      return join(outer, options, work);
    }
    for (int attempt = 0; ; attempt++) {
      try {
        return runOnce(options, work);
      } catch (SQLException | RuntimeException failure) {
        if (attempt == options.retries() || !isRetryable(failure) || !pause(attempt)) {
          throw failure;
        }
      }
    }
  }

  private static <T extends @Nullable Object> T join(
      Current outer, TransactionOptions options, SqlWork<T> work) throws SQLException {
    try {
      OptionalInt asked = options.isolation();
      if (asked.isPresent() && asked.getAsInt() > outer.connection.getTransactionIsolation()) {
        throw new SQLNonTransientException(
            "A nested inTransaction asks for stricter isolation than the transaction it joins. Ask for it in the outer call.",
            "25001");
      }
      return work.run(outer.connection);
    } catch (Throwable failure) {
      outer.innerFailure = failure;
      throw failure;
    }
  }

  private <T extends @Nullable Object> T runOnce(TransactionOptions options, SqlWork<T> work)
      throws SQLException {
    Connection connection = connections.call();
    try {
      if (options.isolation().isPresent()) {
        connection.setTransactionIsolation(options.isolation().getAsInt());
      }
      if (options.readOnly()) {
        Handles.refuseWrites(connection);
      }
      connection.setAutoCommit(false);
      return runOn(connection, work);
    } catch (Throwable failure) {
      Handles.close(connection).ifPresent(closing -> suppress(closing, failure));
      throw failure;
    } finally {
      connection.close();
    }
  }

  private <T extends @Nullable Object> T runOn(Connection connection, SqlWork<T> work)
      throws SQLException {
    Current transaction = new Current(connection);
    current.set(transaction);
    try {
      T result = work.run(connection);
      checkWhole(transaction);
      connection.commit();
      return result;
    } catch (Throwable failure) {
      rollBack(connection, failure);
      throw failure;
    } finally {
      current.remove();
    }
  }

  private static void suppress(Throwable later, Throwable failure) {
    // A broken driver may throw one exception over and over.
    if (!later.equals(failure)) {
      failure.addSuppressed(later);
    }
  }

  /** Refuses to pass off what is left after a swallowed failure as a success. */
  private static void checkWhole(Current transaction) throws SQLException {
    if (transaction.innerFailure != null) {
      throw new SQLNonTransientException(
          "The transaction was rolled back, because a part of it failed and the work went on. Let the failure through, or use a savepoint in place of the nested inTransaction.",
          "25000",
          transaction.innerFailure);
    }
    Session session = Handles.sessionOf(transaction.connection);
    if (session != null) {
      session.transaction.requireWhole();
    }
  }

  private static void rollBack(Connection connection, Throwable failure) {
    try {
      connection.rollback();
    } catch (SQLException | RuntimeException | Error e) {
      suppress(e, failure);
    }
  }

  /** Looks through the causes, since frameworks wrap the driver's exceptions. */
  private static boolean isRetryable(Throwable failure) {
    List<SQLException> errors =
        Stream.iterate(failure, Objects::nonNull, Throwable::getCause)
            .limit(DEEPEST_CAUSE)
            .filter(SQLException.class::isInstance)
            .map(SQLException.class::cast)
            .toList();
    return errors.stream().noneMatch(error -> "08007".equals(error.getSQLState()))
        && errors.stream().anyMatch(TransactionRunner::isConflictItself);
  }

  private static boolean isConflictItself(SQLException error) {
    String withCode = error.getSQLState() + "/" + error.getErrorCode();
    return CONFLICTS.contains(String.valueOf(error.getSQLState()))
        || CONFLICTS.contains(withCode)
        || OF_SQL_SERVER.matcher(withCode).matches();
  }

  /** Backs off, and returns whether there is time for another attempt. */
  private boolean pause(int attempt) {
    long nanos = PAUSE.after(attempt + 1);
    if (Deadline.current().filter(deadline -> Deadlines.remaining(deadline) <= nanos).isPresent()) {
      return false;
    }
    Deadline end = Deadlines.after(nanos, scheduler);
    while (!end.isExpired() && !Thread.currentThread().isInterrupted()) {
      scheduler.park(Deadlines.remaining(end));
    }
    return !Thread.currentThread().isInterrupted();
  }
}
