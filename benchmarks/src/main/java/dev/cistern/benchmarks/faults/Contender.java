package dev.cistern.benchmarks.faults;

import static java.time.Duration.ofSeconds;

import com.zaxxer.hikari.HikariDataSource;
import dev.cistern.jdbc.CisternDataSource;
import dev.cistern.testbed.Database;
import io.agroal.api.AgroalDataSource;
import io.agroal.api.configuration.AgroalConnectionPoolConfiguration.ConnectionValidator;
import io.agroal.api.configuration.supplier.AgroalDataSourceConfigurationSupplier;
import io.agroal.api.exceptionsorter.PostgreSQLExceptionSorter;
import io.agroal.api.security.NamePrincipal;
import io.agroal.api.security.SimplePassword;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import javax.sql.DataSource;
import org.apache.commons.dbcp2.BasicDataSource;

/**
 * The pools, each with its defaults apart from size, wait and init SQL. A peer that can validate on
 * every borrow does, with a time limit.
 */
enum Contender {
  CISTERN("Cistern"),
  HIKARI("HikariCP"),
  AGROAL("Agroal"),
  DBCP("DBCP2");

  static final String INIT_SQL = "SET lock_timeout = '7s'";

  final String title;

  Contender(String title) {
    this.title = title;
  }

  DataSource open(Database login, int size, Duration wait) throws SQLException {
    return switch (this) {
      case CISTERN -> cistern(login, size, wait);
      case HIKARI -> hikari(login, size, wait);
      case AGROAL -> agroal(login, size, wait);
      case DBCP -> dbcp(login, size, wait);
    };
  }

  private static DataSource cistern(Database login, int size, Duration wait) {
    CisternDataSource pool = new CisternDataSource();
    pool.setJdbcUrl(login.url());
    pool.setUsername(login.user());
    pool.setPassword(login.password());
    pool.setMaximumPoolSize(size);
    pool.setConnectionTimeout(wait.toMillis());
    pool.setConnectionInitSql(INIT_SQL);
    return pool;
  }

  private static DataSource hikari(Database login, int size, Duration wait) {
    HikariDataSource pool = new HikariDataSource();
    pool.setJdbcUrl(login.url());
    pool.setUsername(login.user());
    pool.setPassword(login.password());
    pool.setMaximumPoolSize(size);
    pool.setConnectionTimeout(wait.toMillis());
    pool.setValidationTimeout(1000);
    pool.setConnectionInitSql(INIT_SQL);
    return pool;
  }

  private static DataSource agroal(Database login, int size, Duration wait) throws SQLException {
    AgroalDataSourceConfigurationSupplier settings = new AgroalDataSourceConfigurationSupplier();
    settings
        .connectionPoolConfiguration()
        .minSize(size)
        .maxSize(size)
        .acquisitionTimeout(wait)
        .connectionValidator(ConnectionValidator.defaultValidatorWithTimeout(1))
        .validateOnBorrow(true)
        .exceptionSorter(new PostgreSQLExceptionSorter())
        .connectionFactoryConfiguration()
        .jdbcUrl(login.url())
        .principal(new NamePrincipal(login.user()))
        .credential(new SimplePassword(login.password()))
        .initialSql(INIT_SQL);
    return AgroalDataSource.from(settings);
  }

  private static DataSource dbcp(Database login, int size, Duration wait) {
    BasicDataSource pool = new BasicDataSource();
    pool.setUrl(login.url());
    pool.setUsername(login.user());
    pool.setPassword(login.password());
    pool.setMaxTotal(size);
    pool.setMaxIdle(size);
    pool.setMaxWait(wait);
    pool.setValidationQueryTimeout(ofSeconds(1));
    pool.setConnectionInitSqls(List.of(INIT_SQL));
    return pool;
  }
}
