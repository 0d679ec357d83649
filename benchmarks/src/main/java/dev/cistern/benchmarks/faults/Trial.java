package dev.cistern.benchmarks.faults;

import static dev.cistern.testbed.Database.text;
import static java.time.Duration.ofSeconds;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.cistern.testbed.Database;
import dev.cistern.testbed.Postgres;
import dev.cistern.testbed.Relay;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;
import javax.sql.DataSource;

/** One full pool with a wait of two seconds, behind a relay, on a database of its own. */
final class Trial implements AutoCloseable {
  /** What takes longer than this is said to hang. */
  static final Duration PATIENCE = ofSeconds(6);

  final Contender contender;
  final Postgres server;
  final Database login;
  final Database admin;
  final Relay relay;
  final DataSource pool;
  final int size;

  Trial(Contender contender, Postgres server, int size) throws SQLException {
    this.contender = contender;
    this.server = server;
    this.size = size;
    login = server.newDatabase();
    admin = server.admin(login);
    login.execute("CREATE TABLE t (id int)");
    relay = Relay.to(server.port());
    pool = contender.open(login.at(relay.port()), size, ofSeconds(2));
    fill();
  }

  /** Opens every connection, and uses each just now. */
  void fill() throws SQLException {
    List<Connection> all = new ArrayList<>();
    while (all.size() < size) {
      all.add(pool.getConnection());
    }
    for (Connection connection : all) {
      execute(connection, "SELECT 1");
      connection.close();
    }
  }

  @CanIgnoreReturnValue
  static boolean execute(Connection connection, String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      return statement.execute(sql);
    }
  }

  /** Borrows, runs the statement, and returns whether both worked. */
  @CanIgnoreReturnValue
  boolean works(String sql) {
    try (Connection connection = pool.getConnection()) {
      execute(connection, sql);
      return true;
    } catch (SQLException e) {
      return false;
    }
  }

  /** Borrows, and returns the query's first value or its error. */
  String look(String sql) {
    try (Connection connection = pool.getConnection()) {
      return String.valueOf(text(connection, sql));
    } catch (SQLException e) {
      return String.valueOf(e.getSQLState());
    }
  }

  /** Says how work that returns whether it succeeded ends, and when. */
  static String timed(Callable<Boolean> work) throws InterruptedException, ExecutionException {
    long start = System.nanoTime();
    try {
      boolean worked = spawn(work).get(PATIENCE.toNanos(), TimeUnit.NANOSECONDS);
      return String.format(
          Locale.ROOT,
          "%s %.2f s",
          worked ? "serves" : "throws",
          (System.nanoTime() - start) / 1e9);
    } catch (TimeoutException e) {
      return "hangs";
    }
  }

  @CanIgnoreReturnValue
  static <T> Future<T> spawn(Callable<T> work) {
    FutureTask<T> task = new FutureTask<>(work);
    Thread thread = new Thread(task);
    thread.setDaemon(true);
    thread.start();
    return task;
  }

  static <T> List<T> onThreads(int threads, Callable<T> work)
      throws InterruptedException, ExecutionException {
    List<T> results = new ArrayList<>();
    for (Future<T> result : Stream.generate(() -> spawn(work)).limit(threads).toList()) {
      results.add(result.get());
    }
    return results;
  }

  @Override
  public void close() {
    relay.close();
    // Some pools take long to close once their network is gone.
    spawn(
        () -> {
          ((AutoCloseable) pool).close();
          return true;
        });
  }
}
