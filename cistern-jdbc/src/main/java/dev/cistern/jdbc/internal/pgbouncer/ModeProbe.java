package dev.cistern.jdbc.internal.pgbouncer;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.cistern.Deadline;
import dev.cistern.Registration;
import dev.cistern.internal.util.Scheduler;
import dev.cistern.jdbc.Pooler;
import dev.cistern.jdbc.internal.driver.DriverConnector;
import dev.cistern.jdbc.internal.session.Quietly;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * Finds a pooler's mode, with one more connection. Server sessions are shared if that connection's
 * process id changes, or is also given to the first.
 */
final class ModeProbe {
  /** How long an answer may take before the connection counts as waiting in the pooler's queue. */
  private static final long PATIENCE = MILLISECONDS.toNanos(500);

  private static final String PID = "SELECT pg_catalog.pg_backend_pid()";

  private final Connection first;
  private final DriverConnector connector;
  private final Scheduler scheduler;
  private final CompletableFuture<Connection> second = new CompletableFuture<>();

  ModeProbe(Connection first, DriverConnector connector, Scheduler scheduler) {
    this.first = first;
    this.connector = connector;
    this.scheduler = scheduler;
  }

  /** Returns null if there is no second connection to be had. The connect timeout bounds it. */
  @Nullable Pooler find() throws SQLException {
    FutureTask<Long> firstAnswer = new FutureTask<>(this::openSecond);
    scheduler.execute(firstAnswer);
    Registration limit =
        Deadline.current().map(deadline -> deadline.onExpiry(this::abortSecond)).orElse(null);
    try {
      if (!answers(second, 10) || !answers(firstAnswer, 2)) {
        return Pooler.SESSION;
      }
      return compare(second.get(), firstAnswer.get());
    } catch (ExecutionException e) {
      return null;
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new SQLException("Interrupted while looking for the pooler's mode", "08001", e);
    } finally {
      if (firstAnswer.isDone()) {
        var unused =
            second.thenAccept(
                connection -> Quietly.attempt("close a connection", connection::close));
      }
      if (limit != null) {
        limit.cancel();
      }
      abortSecond();
    }
  }

  private long openSecond() throws SQLException {
    Connection connection;
    try {
      connection = connector.connect(Map.of("assumeMinServerVersion", "10"));
    } catch (SQLException | RuntimeException e) {
      second.completeExceptionally(e);
      throw e;
    }
    second.complete(connection);
    connection.setAutoCommit(true);
    try (Statement statement = connection.createStatement()) {
      // Some poolers keep a client's session from its first SET on, and so never share a change.
      statement.execute("SET cistern.probe = 1; RESET cistern.probe; " + PID);
      statement.getMoreResults();
      statement.getMoreResults();
      statement.getResultSet().next();
      return statement.getResultSet().getLong(1);
    }
  }

  /**
   * Returns false if the second connection keeps waiting while the first is served at once, which
   * shows that the first holds a server session of its own. A slow login gets more time.
   */
  private boolean answers(Future<?> answer, int rounds)
      throws SQLException, ExecutionException, InterruptedException {
    for (int overtaken = 0; overtaken < rounds; ) {
      try {
        answer.get(PATIENCE, NANOSECONDS);
        return true;
      } catch (TimeoutException waiting) {
        long start = scheduler.nanoTime();
        pid(first);
        overtaken = scheduler.nanoTime() - start < PATIENCE / 2 ? overtaken + 1 : 0;
      }
    }
    return answer.isDone();
  }

  private Pooler compare(Connection other, long pid) throws SQLException {
    boolean shared = false;
    for (int round = 0; round < 9 && !shared; round++) {
      // Twice in a row, for a pooler that takes its server connections in turn.
      shared = round % 3 == 2 ? pid(first) == pid : pid(other) != pid;
    }
    if (!shared) {
      return Pooler.SESSION;
    }
    try (Statement statement = other.createStatement()) {
      statement.execute("BEGIN");
      statement.execute("ROLLBACK");
      return Pooler.TRANSACTION;
    } catch (SQLException e) {
      return "08P01".equals(e.getSQLState()) ? Pooler.STATEMENT : Pooler.TRANSACTION;
    }
  }

  private void abortSecond() {
    var unused =
        second.thenAccept(
            connection ->
                Quietly.attempt("close a connection", () -> connection.abort(Runnable::run)));
  }

  static long pid(Connection connection) throws SQLException {
    try (Statement statement = connection.createStatement();
        ResultSet row = statement.executeQuery(PID)) {
      row.next();
      return row.getLong(1);
    }
  }
}
