package dev.cistern.cli.bench;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.cistern.cli.common.Durations;
import dev.cistern.cli.common.Failure;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.DoubleConsumer;
import java.util.stream.Stream;
import org.HdrHistogram.Histogram;
import org.jspecify.annotations.Nullable;

/**
 * One step of the benchmark: threads that each borrow, work and return, without a pause.
 *
 * <p>An operation counts if it ends inside the measured window, with all of its latency. One that
 * is still waiting when the window closes adds its time so far to the latencies, or a pool that
 * starved some threads would look the better for it.
 */
final class Load {
  /** Where connections come from. */
  interface Source {
    Connection get() throws SQLException;
  }

  private static final long PROGRESS_NANOS = MILLISECONDS.toNanos(200);

  private final Workload workload;
  private final FailedOperations failures;
  private final Source source;
  private final Semaphore connections;
  private final List<Worker> workers;
  private final CountDownLatch finished;
  private final LongAdder succeeded = new LongAdder();
  private final List<Double> slices = new ArrayList<>(); // Rates, between two progress reports.
  private volatile boolean measuring;
  private volatile boolean stopped;

  /** No more than {@code mostConnections} of the threads hold a connection at once. */
  Load(
      Workload workload,
      FailedOperations failures,
      Source source,
      int threads,
      int mostConnections) {
    this.failures = failures;
    this.workload = workload;
    this.source = source;
    this.connections = new Semaphore(mostConnections, true);
    this.workers =
        Stream.generate(() -> new Worker(mostConnections < threads)).limit(threads).toList();
    this.finished = new CountDownLatch(threads);
  }

  /** Warms up, then measures, and tells {@code progress} the operations a second so far. */
  Measurement measure(int size, Duration warmUp, Duration duration, DoubleConsumer progress)
      throws InterruptedException {
    long elapsed;
    try {
      workers.forEach(worker -> daemon(worker::work).start());
      watch(warmUp, progress);
      measuring = true;
      elapsed = watch(duration, progress);
    } finally {
      stop();
    }
    failures.endRunIfNothingWorks(succeeded.sum());
    Histogram latency = new Histogram(2);
    Histogram wait = new Histogram(2);
    long operations = 0;
    long errors = 0;
    for (Worker worker : workers) {
      latency.add(worker.latency);
      wait.add(worker.wait);
      operations += worker.operations;
      errors += worker.errors;
    }
    return Measurement.of(size, operations, errors, elapsed, noise(), latency, wait);
  }

  private double noise() {
    int n = slices.size();
    double mean = slices.stream().mapToDouble(rate -> rate).sum() / n;
    double squares = slices.stream().mapToDouble(rate -> Math.pow(rate - mean, 2)).sum();
    return n < 2 ? 0 : 2 * Math.sqrt(squares / (n - 1) / n);
  }

  private long watch(Duration duration, DoubleConsumer progress) throws InterruptedException {
    long start = System.nanoTime();
    long before = succeeded.sum();
    long elapsed = 0;
    while (elapsed < duration.toNanos()) {
      long sliceStart = System.nanoTime();
      long doneBefore = succeeded.sum();
      NANOSECONDS.sleep(Math.min(PROGRESS_NANOS, duration.toNanos() - elapsed));
      // A failure can be quicker than any success, so the first few prove nothing.
      if (failures.count() >= 20L * workers.size()) {
        failures.endRunIfNothingWorks(succeeded.sum());
      }
      elapsed = System.nanoTime() - start;
      if (measuring && elapsed < duration.toNanos()) { // The last may be too short to tell.
        slices.add((succeeded.sum() - doneBefore) * 1e9 / (System.nanoTime() - sliceStart));
      }
      progress.accept((succeeded.sum() - before) * 1e9 / elapsed);
    }
    return elapsed;
  }

  /** The next step must not compete with this one's statements, so slow ones are cancelled. */
  private void stop() throws InterruptedException {
    stopped = true;
    Duration patience = workload.target().timeout().plus(workload.hold());
    long start = System.nanoTime();
    while (!finished.await(500, MILLISECONDS)) {
      if (System.nanoTime() - start > patience.toNanos()) {
        throw new Failure(
            "%s has not answered for %s. Check the server and the network, or raise --timeout.",
            workload.target().address(), Durations.format(patience));
      }
      daemon(() -> workers.forEach(Worker::cancel)).start();
    }
  }

  static Thread daemon(Runnable work) {
    Thread thread = new Thread(work, "cistern-bench");
    thread.setDaemon(true);
    return thread;
  }

  /** Its counts are read only after {@code finished} has opened. */
  private final class Worker {
    final Histogram latency = new Histogram(2);
    final Histogram wait = new Histogram(2);
    long operations;
    long errors;
    private final boolean rationed;
    private volatile @Nullable Statement running;

    Worker(boolean rationed) {
      this.rationed = rationed;
    }

    void work() {
      try {
        while (!stopped) {
          if (rationed) {
            connections.acquireUninterruptibly();
          }
          operate();
          if (rationed) {
            connections.release();
          }
        }
      } finally {
        finished.countDown();
      }
    }

    private void operate() {
      long start = System.nanoTime();
      long borrowed;
      try (Connection connection = source.get()) {
        borrowed = System.nanoTime();
        if (!stopped) {
          workload.run(connection, statement -> running = statement);
        }
      } catch (SQLException | InterruptedException | RuntimeException e) {
        if (!stopped) { // The end of a step cancels what still runs.
          failures.add(e);
          errors += measuring ? 1 : 0;
        }
        return;
      }
      succeeded.increment();
      if (measuring) {
        latency.recordValue(System.nanoTime() - start);
        wait.recordValue(borrowed - start);
        operations += stopped ? 0 : 1;
      }
    }

    void cancel() {
      Statement statement = running;
      try {
        if (statement != null) {
          statement.cancel();
        }
      } catch (SQLException ended) {
        // It has finished by itself.
      }
    }
  }
}
