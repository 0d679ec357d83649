package dev.cistern.examples.micronaut;

import dev.cistern.jdbc.CisternDataSource;
import io.micronaut.context.annotation.Factory;
import io.micronaut.context.annotation.Property;
import io.micronaut.core.convert.format.MapFormat;
import jakarta.annotation.PreDestroy;
import jakarta.inject.Named;
import jakarta.inject.Singleton;
import java.util.Map;
import java.util.Properties;
import javax.sql.DataSource;

/** Takes the place of {@code micronaut-jdbc-hikari}. The settings stand under {@code pool}. */
@Factory
class PoolFactory {
  private CisternDataSource pool;

  @Singleton
  @Named("default")
  DataSource dataSource(
      @Property(name = "pool") @MapFormat(transformation = MapFormat.MapTransformation.FLAT)
          Map<String, String> settings) {
    Properties properties = new Properties();
    properties.putAll(settings);
    pool = new CisternDataSource(properties);
    return pool;
  }

  /** Micronaut wraps the bean, and so would not find its {@code close}. */
  @PreDestroy
  void close() {
    if (pool != null) {
      pool.close();
    }
  }
}
