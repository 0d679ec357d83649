package dev.cistern.spring.internal.jdbc;

import dev.cistern.Monitored;
import dev.cistern.jdbc.CisternDataSource;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.beans.factory.support.SimpleAutowireCandidateResolver;
import org.springframework.boot.jdbc.DataSourceUnwrapper;

/**
 * Finds the application's data sources, and Cistern's behind any proxies, without starting them.
 */
public final class DataSources {
  private final ConfigurableListableBeanFactory beans;

  public DataSources(ConfigurableListableBeanFactory beans) {
    this.beans = beans;
  }

  public static @Nullable CisternDataSource unwrap(DataSource source) {
    return DataSourceUnwrapper.unwrap(source, Monitored.class, CisternDataSource.class);
  }

  /** Includes those that are not default candidates, as a second data source often is not. */
  public Map<String, DataSource> byBeanName() {
    return SimpleAutowireCandidateResolver.resolveAutowireCandidates(
        beans, DataSource.class, false, true);
  }

  public List<CisternDataSource> cisterns() {
    return byBeanName().values().stream()
        .map(DataSources::unwrap)
        .filter(Objects::nonNull)
        .distinct()
        .toList();
  }
}
