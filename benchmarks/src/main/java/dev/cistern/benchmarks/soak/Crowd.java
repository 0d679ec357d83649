package dev.cistern.benchmarks.soak;

import dev.cistern.Deadline;
import dev.cistern.Operation;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import javax.sql.DataSource;

/** Overload: requests arrive, each on a thread, three times as fast as a pool can serve them. */
final class Crowd {
  private static final int HOLD_MILLIS = 100;
  private static final int CAPACITY_A_SECOND = Site.CONNECTIONS * 1000 / HOLD_MILLIS;
  private static final int LEAST_PERCENT = 40;
  private static final Duration LIMIT = Duration.ofMillis(500);
  private static final Duration LENGTH = Duration.ofSeconds(4);

  /** Any pool answers the first arrivals, which find no queue. */
  private static final Duration ONSET = Duration.ofSeconds(1);

  private static final Operation REPORT = Operation.named("report");

  private final Site site;
  private final DataSource pool;
  private final Stopwatch stopwatch;
  private final Findings findings;
  private final AtomicInteger inTime = new AtomicInteger();

  Crowd(Site site, DataSource pool, Stopwatch stopwatch, Findings findings) {
    this.site = site;
    this.pool = pool;
    this.stopwatch = stopwatch;
    this.findings = findings;
  }

  @SuppressWarnings("FutureReturnValueIgnored") // The shutdown ends it.
  void surge() throws SQLException, InterruptedException {
    Deadline onset = Deadline.after(ONSET);
    Deadline end = Deadline.after(LENGTH);
    ExecutorService requests = Executors.newCachedThreadPool();
    ScheduledExecutorService arrivals = Executors.newSingleThreadScheduledExecutor();
    try {
      arrivals.scheduleAtFixedRate(
          () -> requests.execute(() -> findings.expectDeclared(() -> request(onset, end))),
          0,
          TimeUnit.SECONDS.toNanos(1) / (3 * CAPACITY_A_SECOND),
          TimeUnit.NANOSECONDS);
      Backends.watch(List.of(site), LENGTH, findings);
    } finally {
      for (ExecutorService threads : List.of(arrivals, requests)) {
        threads.shutdown();
        if (!threads.awaitTermination(10, TimeUnit.SECONDS)) {
          findings.breach(Check.DEADLINES, "a request hangs on " + site);
        }
      }
    }
    long percent = 100L * inTime.get() / (CAPACITY_A_SECOND * LENGTH.minus(ONSET).toSeconds());
    findings.lowest("% of capacity answered in time under overload, at least", percent);
    if (percent < LEAST_PERCENT) {
      findings.breach(Check.OVERLOAD, site + " answered " + percent + "% of its capacity in time");
    }
  }

  private void request(Deadline onset, Deadline end) {
    Deadline due = Deadline.after(LIMIT);
    try {
      stopwatch.within(LIMIT, "a request of a crowd on " + site, () -> REPORT.call(this::report));
      if (!due.isExpired() && onset.isExpired() && !end.isExpired()) {
        inTime.incrementAndGet();
      }
    } catch (SQLException e) {
      findings.count("requests of crowds that were refused or cut");
    }
  }

  private boolean report() throws SQLException {
    try (Connection connection = pool.getConnection()) {
      Sql.sleep(site, connection, HOLD_MILLIS);
      return true;
    }
  }
}
