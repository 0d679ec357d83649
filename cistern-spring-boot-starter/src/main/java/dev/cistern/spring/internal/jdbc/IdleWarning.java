package dev.cistern.spring.internal.jdbc;

import dev.cistern.jdbc.CisternDataSource;
import java.util.Map;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.core.env.Environment;
import org.springframework.jdbc.datasource.DelegatingDataSource;
import org.springframework.jdbc.datasource.embedded.EmbeddedDatabase;
import org.springframework.jdbc.datasource.lookup.AbstractRoutingDataSource;

/** Warns when the starter made no data source, and the application may think that it did. */
public record IdleWarning(DataSources sources, ListableBeanFactory beans, Environment environment)
    implements SmartInitializingSingleton {
  private static final Logger LOG = LoggerFactory.getLogger(IdleWarning.class);
  private static final String PREFIX = "spring.datasource.cistern";

  @Override
  public void afterSingletonsInstantiated() {
    Map<String, DataSource> all = sources.byBeanName();
    String type = environment.getProperty("spring.datasource.type");
    if (all.values().stream().allMatch(EmbeddedDatabase.class::isInstance)) {
      return;
    }
    if (all.values().stream().noneMatch(IdleWarning::leadsToCistern)) {
      LOG.warn(
          "Cistern is not in use: {}",
          type != null && !type.equals(CisternDataSource.class.getName())
              ? "spring.datasource.type is %s. Remove that property to use Cistern.".formatted(type)
              : "the application has its own DataSource %s. Build it with DataSourceBuilder.create().type(CisternDataSource.class), or remove the bean."
                  .formatted(all.keySet()));
    } else if (Binder.get(environment).bind(PREFIX, Map.class).isBound()
        && all.keySet().stream().noneMatch(this::readsPrefix)) {
      LOG.warn(
          "{}.* is ignored: the application has its own DataSource {}. Move the settings to that"
              + " bean's prefix, or annotate it with @ConfigurationProperties(\"{}\").",
          PREFIX,
          all.keySet(),
          PREFIX);
    }
  }

  private static boolean leadsToCistern(DataSource source) {
    if (source instanceof AbstractRoutingDataSource router) {
      return Stream.concat(
              router.getResolvedDataSources().values().stream(),
              Stream.ofNullable(router.getResolvedDefaultDataSource()))
          .anyMatch(IdleWarning::leadsToCistern);
    }
    return (source instanceof DelegatingDataSource proxy && proxy.getTargetDataSource() != null)
        ? leadsToCistern(proxy.getTargetDataSource())
        : DataSources.unwrap(source) != null;
  }

  private boolean readsPrefix(String bean) {
    ConfigurationProperties bound = beans.findAnnotationOnBean(bean, ConfigurationProperties.class);
    return (bound != null && bound.prefix().equals(PREFIX))
        || beans.containsBean(Boot3DataSource.class.getName())
        || beans.containsBean(Boot4DataSource.class.getName());
  }
}
