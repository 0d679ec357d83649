package dev.cistern.benchmarks.fleet;

import com.zaxxer.hikari.HikariDataSource;
import dev.cistern.jdbc.CisternDataSource;
import dev.cistern.testbed.Database;
import javax.sql.DataSource;

/** The pools that are compared. HikariCP runs in both of the ways that an operator can choose. */
enum Contender {
  CISTERN,

  /** As large as Cistern's, and giving back idle connections as soon as HikariCP allows. */
  HIKARI_LARGE,

  /** Small enough that the whole fleet fits the budget. */
  HIKARI_SMALL;

  private static final long CONNECTION_TIMEOUT_MILLIS = 5000;

  int poolSize(Scale scale) {
    return this == HIKARI_SMALL ? scale.budget() / scale.pools() : scale.poolSize();
  }

  String title(Scale scale) {
    return (this == CISTERN ? "Cistern, " : "HikariCP, ") + poolSize(scale) + " each";
  }

  DataSource open(String name, Database database, Scale scale) {
    String url = database.url("ApplicationName=" + name);
    if (this == CISTERN) {
      CisternDataSource pool = new CisternDataSource();
      pool.setJdbcUrl(url);
      pool.setUsername(database.user());
      pool.setPassword(database.password());
      pool.setMaximumPoolSize(poolSize(scale));
      pool.setConnectionTimeout(CONNECTION_TIMEOUT_MILLIS);
      pool.setFleetName("scenario");
      pool.setFleetBudget(scale.budget());
      return pool;
    }
    HikariDataSource hikari = new HikariDataSource();
    hikari.setJdbcUrl(url);
    hikari.setUsername(database.user());
    hikari.setPassword(database.password());
    hikari.setMaximumPoolSize(poolSize(scale));
    hikari.setConnectionTimeout(CONNECTION_TIMEOUT_MILLIS);
    hikari.setInitializationFailTimeout(-1);
    if (this == HIKARI_LARGE) {
      hikari.setMinimumIdle(1);
      hikari.setIdleTimeout(10_000);
    }
    return hikari;
  }
}
