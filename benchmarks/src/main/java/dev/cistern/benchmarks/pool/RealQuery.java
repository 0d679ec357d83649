package dev.cistern.benchmarks.pool;

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Warmup;

/** {@code SELECT 1} on a real server, through a pool or on a connection of the thread's own. */
@State(Scope.Benchmark)
@BenchmarkMode(Mode.Throughput)
@OutputTimeUnit(TimeUnit.MILLISECONDS)
@Warmup(iterations = 7, time = 1) // The compiler shares the cores with the server.
@Measurement(iterations = 2, time = 1)
@SuppressWarnings("NullAway.Init")
public class RealQuery {
  static final String DEDICATED = "a connection per thread";

  @Param(DataSources.CISTERN)
  public String contender;

  @Param("")
  public String url;

  @Param("10")
  public int size;

  private @Nullable DataSource pool;

  @Setup
  public void open() throws SQLException {
    pool = contender.equals(DEDICATED) ? null : DataSources.open(contender, url, size);
  }

  @Benchmark
  public int query(Dedicated dedicated) throws SQLException {
    if (pool == null) {
      return JdbcCycle.selectOne(dedicated.connection);
    }
    try (Connection connection = pool.getConnection()) {
      return JdbcCycle.selectOne(connection);
    }
  }

  @Benchmark
  public int queryUnderDeadline() throws SQLException {
    DataSource source = Objects.requireNonNull(pool);
    return DataSources.underDeadline(
        source,
        () -> {
          try (Connection connection = source.getConnection()) {
            return JdbcCycle.selectOne(connection);
          }
        });
  }

  /** One thread's connection. */
  @State(Scope.Thread)
  public static class Dedicated {
    Connection connection;

    @Setup
    public void open(RealQuery benchmark) throws SQLException {
      connection = DriverManager.getConnection(benchmark.url);
    }
  }
}
