package dev.cistern.benchmarks.pool;

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import dev.cistern.Deadline;
import dev.cistern.Work;
import dev.cistern.jdbc.CisternDataSource;
import dev.cistern.micrometer.CisternMetrics;
import io.agroal.api.AgroalDataSource;
import io.agroal.api.configuration.supplier.AgroalDataSourceConfigurationSupplier;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import javax.sql.DataSource;
import org.apache.commons.dbcp2.BasicDataSource;

/** The JDBC contenders, with their defaults but for a fixed size and a 30 s wait. */
final class DataSources {
  static final String CISTERN = "Cistern";
  static final String HIKARI = "HikariCP";
  static final String AGROAL = "Agroal";
  static final String DBCP = "DBCP2";
  static final String HIKARI_LEAKS = "HikariCP, leak detection on";
  static final String CISTERN_METERS = "Cistern, meters on";
  static final String HIKARI_METERS = "HikariCP, meters on";

  static final List<String> PEERS = List.of(HIKARI, AGROAL, DBCP);

  private static final Duration WAIT = Duration.ofSeconds(30);

  private DataSources() {}

  /** Returns a pool whose connections are all open. */
  static DataSource open(String contender, String url, int size) throws SQLException {
    DataSource pool =
        switch (contender) {
          case CISTERN, CISTERN_METERS -> cistern(url, size, contender.equals(CISTERN_METERS));
          case HIKARI, HIKARI_LEAKS, HIKARI_METERS -> hikari(url, size, contender);
          case AGROAL -> agroal(url, size);
          case DBCP -> dbcp(url, size);
          default -> throw new IllegalArgumentException(contender);
        };
    holdAtOnce(pool, size);
    return pool;
  }

  /** Does the work inside a fresh deadline, if the pool is one that heeds it. */
  static <T> T underDeadline(DataSource pool, Work<T, SQLException> work) throws SQLException {
    return pool instanceof CisternDataSource ? Deadline.after(WAIT).call(work) : work.run();
  }

  @SuppressWarnings("try")
  private static void holdAtOnce(DataSource pool, int count) throws SQLException {
    if (count > 0) {
      try (Connection held = pool.getConnection()) {
        holdAtOnce(pool, count - 1);
      }
    }
  }

  private static DataSource cistern(String url, int size, boolean meters) {
    CisternDataSource pool = new CisternDataSource();
    pool.setJdbcUrl(url);
    pool.setMaximumPoolSize(size);
    if (meters) {
      CisternMetrics.of(pool).bindTo(new SimpleMeterRegistry());
    }
    return pool;
  }

  private static DataSource hikari(String url, int size, String contender) {
    HikariConfig config = new HikariConfig();
    config.setJdbcUrl(url);
    config.setMaximumPoolSize(size);
    if (contender.equals(HIKARI_LEAKS)) {
      config.setLeakDetectionThreshold(60_000);
    } else if (contender.equals(HIKARI_METERS)) {
      config.setMetricRegistry(new SimpleMeterRegistry());
    }
    // This constructor gives HikariCP its faster path.
    return new HikariDataSource(config);
  }

  private static DataSource agroal(String url, int size) throws SQLException {
    return AgroalDataSource.from(
        new AgroalDataSourceConfigurationSupplier()
            .connectionPoolConfiguration(
                pool ->
                    pool.maxSize(size)
                        .minSize(size)
                        .acquisitionTimeout(WAIT)
                        .connectionFactoryConfiguration(factory -> factory.jdbcUrl(url))));
  }

  private static DataSource dbcp(String url, int size) {
    BasicDataSource pool = new BasicDataSource();
    pool.setUrl(url);
    pool.setMaxTotal(size);
    pool.setMaxIdle(size);
    pool.setMaxWait(WAIT);
    return pool;
  }
}
