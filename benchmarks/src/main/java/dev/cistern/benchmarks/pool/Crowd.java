package dev.cistern.benchmarks.pool;

import java.sql.SQLException;
import java.util.Collections;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.HdrHistogram.ConcurrentHistogram;
import org.HdrHistogram.Histogram;
import org.openjdk.jmh.annotations.AuxCounters;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Warmup;

/** More threads than connections, each holding one for a millisecond. */
@State(Scope.Benchmark)
@BenchmarkMode(Mode.SingleShotTime)
@Warmup(iterations = 1)
@Measurement(iterations = 1)
@SuppressWarnings("NullAway.Init")
public class Crowd {
  static final String SEMAPHORE = "a fair Semaphore";

  private static final long HOLD = TimeUnit.MILLISECONDS.toNanos(1);
  private static final long RUN = TimeUnit.MILLISECONDS.toNanos(1500);

  @Param(DataSources.CISTERN)
  public String contender;

  @Param("4")
  public int size;

  @Param("10000")
  public int virtualThreads;

  private Callable<AutoCloseable> borrow;

  @Setup
  public void open() throws SQLException {
    if (contender.equals(SEMAPHORE)) {
      Semaphore permits = new Semaphore(size, true);
      borrow =
          () -> {
            permits.acquire();
            return permits::release;
          };
    } else {
      borrow = DataSources.open(contender, NothingDriver.register(), size)::getConnection;
    }
  }

  /** 32 threads borrow again as soon as they have returned. */
  @Benchmark
  public void platform(Results results) throws Exception {
    Histogram waits = new ConcurrentHistogram(TimeUnit.MINUTES.toNanos(1), 3);
    long start = System.nanoTime();
    runAll(
        Executors.newCachedThreadPool(),
        32,
        () -> {
          while (System.nanoTime() - start < RUN) {
            waits.recordValue(holdOnce());
          }
          return 0L;
        });
    results.perSecond = waits.getTotalCount() * 1e9 / (System.nanoTime() - start);
    results.p99Millis = waits.getValueAtPercentile(99) / 1e6;
    results.maxMillis = waits.getMaxValue() / 1e6;
  }

  /** Virtual threads arrive together, and each borrows once. Needs JDK 21. */
  @Benchmark
  public void virtual(Results results) throws Exception {
    Object threads = Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
    long before = Cpu.nanos();
    runAll((ExecutorService) threads, virtualThreads, this::holdOnce);
    results.cpuMicrosEach = (Cpu.nanos() - before) / 1e3 / virtualThreads;
  }

  /** Returns how long the borrow waited. */
  private long holdOnce() throws Exception {
    long start = System.nanoTime();
    AutoCloseable held = borrow.call();
    try (held) {
      long lent = System.nanoTime();
      // A wake-up left over from the pool's queue would end a single park early.
      for (long left = HOLD; left > 0; left = lent + HOLD - System.nanoTime()) {
        LockSupport.parkNanos(left);
      }
      return lent - start;
    }
  }

  private static void runAll(ExecutorService threads, int count, Callable<Long> task)
      throws Exception {
    try {
      for (Future<Long> done : threads.invokeAll(Collections.nCopies(count, task))) {
        done.get();
      }
    } finally {
      threads.shutdown();
    }
  }

  /** What one run measured. */
  @State(Scope.Thread)
  @AuxCounters(AuxCounters.Type.EVENTS)
  public static class Results {
    public double perSecond;
    public double p99Millis;
    public double maxMillis;
    public double cpuMicrosEach;
  }
}
