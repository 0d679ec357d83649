package dev.cistern.benchmarks.pool;

import java.sql.SQLException;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import javax.sql.DataSource;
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

/**
 * A real service's pace: 500 borrows a second from a stack 150 frames deep, with caches gone cold
 * between them. The cost is the time inside the borrow and the return, and all that other threads
 * use meanwhile, which takes in the pool's upkeep.
 */
@State(Scope.Benchmark)
@BenchmarkMode(Mode.SingleShotTime)
@Warmup(iterations = 1)
@Measurement(iterations = 1)
@SuppressWarnings("NullAway.Init")
public class Pace {
  private static final long INTERVAL = TimeUnit.SECONDS.toNanos(1) / 500;
  private static final int FRAMES = 150;
  private static final int BORROWS = 1500;

  @Param(DataSources.CISTERN)
  public String contender;

  private DataSource pool;

  /** A service that has run for a while has all of this compiled. */
  @Setup
  public void open() throws Exception {
    String url = NothingDriver.register();
    try (dev.cistern.Scope others = new dev.cistern.Scope()) {
      for (int round = 0; round < 100; round++) {
        // New pools, because one would soon sample its traces, and leave their code cold. They stay
        // in use for a while, so that upkeep runs as often as it does in one pool in some minutes.
        pool = DataSources.open(contender, url, 2);
        others.own((AutoCloseable) pool);
        others.own(pool.getConnection());
        borrowRepeatedly(300);
      }
      Thread.sleep(2000);
    }
    pool = DataSources.open(contender, url, 10);
    borrowRepeatedly(20_000); // Spends the stacks that a new pool captures for free.
  }

  private void borrowRepeatedly(int times) throws SQLException {
    for (int i = 0; i < times; i++) {
      borrowFrom(FRAMES);
    }
  }

  @Benchmark
  public void serve(Results results) throws SQLException {
    int depth = FRAMES - new Throwable().getStackTrace().length;
    Map<Long, Long> before = Cpu.nanosOfOtherThreads();
    long start = System.nanoTime();
    long inside = 0;
    for (int i = 1; i <= BORROWS; i++) {
      inside += borrowFrom(depth);
      LockSupport.parkNanos(start + i * INTERVAL - System.nanoTime());
    }
    results.percentOfCore = 100.0 * (inside + othersCpuSince(before)) / (System.nanoTime() - start);
  }

  private long borrowFrom(int depth) throws SQLException {
    if (depth > 1) {
      return borrowFrom(depth - 1);
    }
    long start = System.nanoTime();
    pool.getConnection().close();
    return System.nanoTime() - start;
  }

  /** Thread by thread, or one that has ended would count as negative. */
  private static long othersCpuSince(Map<Long, Long> before) {
    return Cpu.nanosOfOtherThreads().entrySet().stream()
        .mapToLong(now -> Math.max(0, now.getValue() - before.getOrDefault(now.getKey(), 0L)))
        .sum();
  }

  /** What one run measured. */
  @State(Scope.Thread)
  @AuxCounters(AuxCounters.Type.EVENTS)
  public static class Results {
    public double percentOfCore;
  }
}
