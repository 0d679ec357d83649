package dev.cistern.benchmarks.overload;

import com.zaxxer.hikari.HikariDataSource;
import dev.cistern.jdbc.CisternDataSource;
import io.agroal.api.AgroalDataSource;
import io.agroal.api.configuration.supplier.AgroalDataSourceConfigurationSupplier;
import java.sql.SQLException;
import java.time.Duration;
import javax.sql.DataSource;

/** A pool and its settings. Only Cistern sees a request's deadline; the peers have a fixed wait. */
enum Contender {
  CISTERN("Cistern", 0),
  CISTERN_FAIR("Cistern, fairShares", 0),
  HIKARI_WHOLE("HikariCP, 500 ms wait", 500),
  /** The shortest wait that it allows. */
  HIKARI("HikariCP, 250 ms wait", 250),
  AGROAL("Agroal, 100 ms wait", 100);

  final String label;
  private final long waitMillis;

  Contender(String label, long waitMillis) {
    this.label = label;
    this.waitMillis = waitMillis;
  }

  DataSource open(String url, int size) throws SQLException {
    return switch (this) {
      case CISTERN, CISTERN_FAIR -> {
        CisternDataSource pool = new CisternDataSource();
        pool.setJdbcUrl(url);
        pool.setMaximumPoolSize(size);
        pool.setFairShares(this == CISTERN_FAIR);
        yield pool;
      }
      case HIKARI_WHOLE, HIKARI -> {
        HikariDataSource pool = new HikariDataSource();
        pool.setJdbcUrl(url);
        pool.setMaximumPoolSize(size);
        pool.setConnectionTimeout(waitMillis);
        yield pool;
      }
      case AGROAL ->
          AgroalDataSource.from(
              new AgroalDataSourceConfigurationSupplier()
                  .connectionPoolConfiguration(
                      pool ->
                          pool.maxSize(size)
                              .minSize(size)
                              .initialSize(size)
                              .acquisitionTimeout(Duration.ofMillis(waitMillis))
                              .connectionFactoryConfiguration(factory -> factory.jdbcUrl(url))));
    };
  }
}
