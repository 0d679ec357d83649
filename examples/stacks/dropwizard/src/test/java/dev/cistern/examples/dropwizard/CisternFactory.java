package dev.cistern.examples.dropwizard;

import com.codahale.metrics.MetricRegistry;
import dev.cistern.jdbc.CisternDataSource;
import io.dropwizard.db.DataSourceFactory;
import io.dropwizard.db.ManagedDataSource;

/** Declare it in place of {@code DataSourceFactory}, and the Jdbi and Hibernate bundles use it. */
public class CisternFactory extends DataSourceFactory {
  @Override
  public ManagedDataSource build(MetricRegistry metrics, String name) {
    Managed pool = new Managed();
    pool.setPoolName(name);
    pool.setJdbcUrl(getUrl());
    pool.setUsername(getUser());
    pool.setPassword(getPassword());
    pool.setMaximumPoolSize(getMaxSize());
    pool.setConnectionTimeout(getMaxWaitForConnection().toMilliseconds());
    getProperties().forEach(pool::addDataSourceProperty);
    metrics.registerGauge(name + ".active", () -> pool.stats().inUse());
    return pool;
  }

  private static final class Managed extends CisternDataSource implements ManagedDataSource {
    @Override
    public void stop() {
      close();
    }
  }
}
