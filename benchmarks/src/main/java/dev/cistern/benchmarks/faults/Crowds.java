package dev.cistern.benchmarks.faults;

import static dev.cistern.benchmarks.faults.Trial.onThreads;
import static dev.cistern.benchmarks.faults.Trial.spawn;
import static dev.cistern.testbed.Database.text;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;

import dev.cistern.Deadline;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.HdrHistogram.ConcurrentHistogram;
import org.HdrHistogram.Histogram;

/** More borrowers than connections. */
final class Crowds {
  private Crowds() {}

  static String interrupts(Trial trial) throws Exception {
    List<Thread> threads = new CopyOnWriteArrayList<>(List.of(new Thread(() -> {})));
    Set<String> sessions = ConcurrentHashMap.newKeySet();
    AtomicInteger most = new AtomicInteger();
    Deadline end = Deadline.after(ofMillis(1500));
    Callable<Boolean> borrower =
        () -> {
          threads.add(Thread.currentThread());
          while (!end.isExpired()) {
            try (Connection connection = trial.pool.getConnection()) {
              String session = text(connection, "SELECT pg_backend_pid()");
              sessions.add(session);
              most.accumulateAndGet(sessions.size(), Math::max);
              LockSupport.parkNanos(1_000_000);
              sessions.remove(session);
            } catch (SQLException interrupted) {
              Thread.interrupted();
            }
          }
          return true;
        };
    Future<?> crowd = spawn(() -> onThreads(64, borrower));
    while (!end.isExpired()) {
      threads.get(ThreadLocalRandom.current().nextInt(threads.size())).interrupt();
      Thread.sleep(2);
    }
    crowd.get();
    trial.fill();
    return most + " at most, all usable";
  }

  static String waits(Trial trial) throws Exception {
    Histogram micros = new ConcurrentHistogram(3);
    Deadline end = Deadline.after(ofSeconds(3));
    onThreads(
        32,
        () -> {
          while (!end.isExpired()) {
            long start = System.nanoTime();
            try {
              Connection connection = trial.pool.getConnection();
              micros.recordValue((System.nanoTime() - start) / 1000);
              Thread.sleep(1);
              connection.close();
            } catch (SQLException timedOut) {
              micros.recordValue((System.nanoTime() - start) / 1000);
            }
          }
          return true;
        });
    return micros.getValueAtPercentile(99) / 1000 + " / " + micros.getMaxValue() / 1000;
  }

  static String namesTheHolder(Trial trial) throws SQLException {
    Connection held = trial.pool.getConnection();
    try (held) {
      trial.pool.getConnection().close();
      throw new IllegalStateException("A pool of one lent two connections");
    } catch (SQLException timeout) {
      return String.valueOf(timeout.getMessage()).contains("namesTheHolder") ? "yes" : "no";
    }
  }
}
