package dev.cistern.examples.quarkus;

import dev.cistern.jdbc.CisternDataSource;
import jakarta.enterprise.inject.Disposes;
import jakarta.enterprise.inject.Produces;
import jakarta.inject.Singleton;
import java.util.Properties;
import org.eclipse.microprofile.config.Config;

/** A data source for plain JDBC, jOOQ or Jdbi. The settings stand under {@code pool}. */
class PoolProducer {
  @Produces
  @Singleton
  CisternDataSource dataSource(Config config) {
    Properties settings = new Properties();
    for (String name : config.getPropertyNames()) {
      if (name.startsWith("pool.")) {
        settings.put(name.substring("pool.".length()), config.getValue(name, String.class));
      }
    }
    return new CisternDataSource(settings);
  }

  void close(@Disposes CisternDataSource pool) {
    pool.close();
  }
}
