package dev.cistern.benchmarks.fleet;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.cistern.testbed.Database;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Watches from the server's side. It counts the fleet's connections every 10 ms, so its peak is a
 * lower bound, and four times a second it logs in as an operator who is no superuser.
 */
final class Observer implements AutoCloseable {
  final AtomicInteger peak = new AtomicInteger();
  final AtomicInteger logins = new AtomicInteger();
  final AtomicInteger refusedLogins = new AtomicInteger();

  private final ScheduledExecutorService threads = Executors.newScheduledThreadPool(2);
  private final Connection connection;
  private final PreparedStatement query;
  private final Future<?> sampling;
  private volatile Map<String, Integer> held = Map.of();

  Observer(Database admin, Database fleet, Database operator) throws SQLException {
    connection = admin.connect();
    query =
        connection.prepareStatement(
            "SELECT application_name, count(*) FROM pg_stat_activity WHERE usename = ? GROUP BY 1");
    query.setString(1, fleet.user());
    sampling = threads.scheduleWithFixedDelay(this::sample, 0, 10, MILLISECONDS);
    Future<?> unused = threads.scheduleWithFixedDelay(() -> logIn(operator), 0, 250, MILLISECONDS);
  }

  /** Returns how many connections each of these pools has. */
  List<Integer> held(List<String> pools) {
    if (sampling.isDone()) {
      throw new IllegalStateException("The observer has lost its connection");
    }
    Map<String, Integer> latest = held;
    return pools.stream().map(pool -> latest.getOrDefault(pool, 0)).toList();
  }

  private void sample() {
    Map<String, Integer> counts = new HashMap<>();
    try (ResultSet rows = query.executeQuery()) {
      while (rows.next()) {
        counts.put(rows.getString(1), rows.getInt(2));
      }
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
    held = counts;
    peak.accumulateAndGet(counts.values().stream().reduce(0, Integer::sum), Math::max);
  }

  private void logIn(Database operator) {
    logins.incrementAndGet();
    try {
      operator.connect().close();
    } catch (SQLException refused) {
      refusedLogins.incrementAndGet();
    }
  }

  @Override
  public void close() throws SQLException {
    threads.shutdownNow();
    connection.close();
  }
}
