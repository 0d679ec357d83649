package dev.cistern.cli.bench;

import dev.cistern.Scope;
import dev.cistern.cli.common.Text;
import dev.cistern.jdbc.CisternDataSource;
import dev.cistern.jdbc.Pooler;
import java.io.PrintWriter;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;

/** Runs the steps of a benchmark, one at a time, and shows their progress. */
final class Sweep {
  private static final Duration FIRST_WARM_UP = Duration.ofSeconds(8);
  private static final Duration LONGEST_WARM_UP = Duration.ofSeconds(3);

  private final Workload workload;
  private final FailedOperations failures;
  private final boolean pooler;
  private final int threads;
  private final Duration duration;
  private final PrintWriter progress;
  private final boolean terminal;

  /** On a terminal each step redraws its line; elsewhere it prints the line once. */
  Sweep(
      Workload workload,
      boolean pooler,
      int threads,
      Duration duration,
      PrintWriter progress,
      boolean terminal) {
    this.workload = workload;
    this.failures = new FailedOperations(workload);
    this.pooler = pooler;
    this.threads = threads;
    this.duration = duration;
    this.progress = progress;
    this.terminal = terminal;
  }

  /** Lets the JVM compile and the database fill its caches, or the first size would look slow. */
  void warmUp(int size) throws SQLException, InterruptedException {
    pooled("warming up", size, shorter(duration.multipliedBy(4), FIRST_WARM_UP));
  }

  Measurement pooled(int size) throws SQLException, InterruptedException {
    return pooled("pool of " + size, size, duration);
  }

  Measurement unpooled(int mostConnections) throws InterruptedException {
    return run(
        "no pool",
        0,
        new Load(workload, failures, workload::connect, threads, mostConnections),
        duration);
  }

  private Measurement pooled(String label, int size, Duration length)
      throws SQLException, InterruptedException {
    try (CisternDataSource pool = workload.pool(size)) {
      fill(pool, size);
      return run(
          label, size, new Load(workload, failures, pool::getConnection, threads, threads), length);
    }
  }

  OverloadCurve.Point offered(int size, int rate, int callers, Duration deadline)
      throws SQLException, InterruptedException {
    try (CisternDataSource pool = workload.pool(size)) {
      fill(pool, size);
      var point =
          new Arrivals(workload, failures, pool, deadline).measure(size, rate, callers, duration);
      progress.println(line(rate + " offered", point.inTime()));
      failures.explainOnce(progress);
      return point;
    }
  }

  private void fill(CisternDataSource pool, int size) throws SQLException {
    // What suits transaction mode also works in session mode.
    pool.setPooler(pooler ? Pooler.TRANSACTION : Pooler.NONE);
    try (Scope scope = new Scope()) {
      for (int i = 0; i < size; i++) {
        scope.own(pool.getConnection());
      }
    }
  }

  private Measurement run(String label, int size, Load load, Duration length)
      throws InterruptedException {
    Measurement result =
        load.measure(
            size,
            shorter(length.dividedBy(5), LONGEST_WARM_UP),
            length,
            rate -> {
              if (terminal) {
                progress.print(line(label, rate) + "\r");
                progress.flush();
              }
            });
    progress.println(line(label, result.throughput()));
    failures.explainOnce(progress);
    return result;
  }

  private static String line(String label, double rate) {
    return Text.format("%-14s %11s ops/s", label, Measurement.rate(rate));
  }

  private static Duration shorter(Duration warmUp, Duration limit) {
    return Collections.min(List.of(warmUp, limit));
  }
}
