package dev.cistern.benchmarks.pool;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.concurrent.TimeUnit;
import javax.sql.DataSource;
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

/** What a JDBC pool adds to a driver that does nothing. */
@State(Scope.Benchmark)
@BenchmarkMode(Mode.Throughput)
@OutputTimeUnit(TimeUnit.MICROSECONDS)
@Warmup(iterations = 6, time = 300, timeUnit = TimeUnit.MILLISECONDS)
@Measurement(iterations = 3, time = 300, timeUnit = TimeUnit.MILLISECONDS)
@SuppressWarnings("NullAway.Init")
public class JdbcCycle {
  @Param(DataSources.CISTERN)
  public String contender;

  @Param("10")
  public int size;

  private DataSource pool;

  @Setup
  public void open() throws SQLException {
    pool = DataSources.open(contender, NothingDriver.register(), size);
  }

  /** The connection escapes, as it does into a framework, so that no pool's handle is free. */
  @Benchmark
  public Connection connection() throws SQLException {
    try (Connection connection = pool.getConnection()) {
      return connection;
    }
  }

  @Benchmark
  public int statement() throws SQLException {
    try (Connection connection = pool.getConnection()) {
      return selectOne(connection);
    }
  }

  /** Only Cistern has a deadline, and a new one each time. */
  @Benchmark
  public int transaction() throws SQLException {
    return DataSources.underDeadline(pool, this::tenRows);
  }

  private int tenRows() throws SQLException {
    try (Connection connection = pool.getConnection()) {
      connection.setAutoCommit(false);
      int sum = 0;
      try (PreparedStatement statement = connection.prepareStatement("SELECT n FROM numbers");
          ResultSet rows = statement.executeQuery()) {
        for (int i = 0; i < 10 && rows.next(); i++) {
          sum += rows.getInt(1);
        }
      }
      connection.commit();
      return sum;
    }
  }

  static int selectOne(Connection connection) throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement("SELECT 1");
        ResultSet rows = statement.executeQuery()) {
      return rows.next() ? rows.getInt(1) : -1;
    }
  }
}
