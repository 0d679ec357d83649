package dev.cistern.benchmarks.pool;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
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

/** The processor time that a thread spends to read 20,000 rows, 1,000 to a fetch. */
@State(Scope.Benchmark)
@BenchmarkMode(Mode.SingleShotTime)
@Warmup(iterations = 2)
@Measurement(iterations = 1)
@SuppressWarnings("NullAway.Init")
public class ManyRows {
  private static final int QUERIES = 100;

  @Param(DataSources.CISTERN)
  public String contender;

  @Param("jdbc:h2:mem:rows")
  public String url;

  private DataSource pool;

  @Setup
  public void open() throws SQLException {
    pool = DataSources.open(contender, url, 1);
    try (Connection connection = pool.getConnection();
        Statement statement = connection.createStatement()) {
      statement.execute(
          "create table if not exists numbers(n, name) as select n, 'row ' || n from generate_series(1, 20000) as series(n)");
    }
  }

  @Benchmark
  public long read(Results results) throws SQLException {
    ThreadMXBean threads = ManagementFactory.getThreadMXBean();
    long start = threads.getCurrentThreadCpuTime();
    long sum = 0;
    for (int i = 0; i < QUERIES; i++) {
      sum += DataSources.underDeadline(pool, this::readAll);
    }
    results.cpuMillis = (double) (threads.getCurrentThreadCpuTime() - start) / 1e6 / QUERIES;
    return sum;
  }

  private long readAll() throws SQLException {
    try (Connection connection = pool.getConnection();
        PreparedStatement statement = connection.prepareStatement("select n, name from numbers")) {
      connection.setAutoCommit(false);
      statement.setFetchSize(1000);
      long sum = 0;
      try (ResultSet rows = statement.executeQuery()) {
        while (rows.next()) {
          sum += rows.getInt(1) + rows.getString(2).length();
        }
      }
      connection.commit();
      return sum;
    }
  }

  /** What one run measured. */
  @State(Scope.Thread)
  @AuxCounters(AuxCounters.Type.EVENTS)
  public static class Results {
    public double cpuMillis;
  }
}
