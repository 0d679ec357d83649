package dev.cistern.spring.internal.actuator;

import dev.cistern.jdbc.CisternDataSource;
import dev.cistern.spring.internal.jdbc.DataSources;
import java.sql.SQLException;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiFunction;
import java.util.function.Function;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.jdbc.metadata.CompositeDataSourcePoolMetadataProvider;
import org.springframework.boot.jdbc.metadata.DataSourcePoolMetadata;
import org.springframework.boot.jdbc.metadata.DataSourcePoolMetadataProvider;
import org.springframework.core.env.Environment;
import org.springframework.jdbc.datasource.lookup.AbstractRoutingDataSource;

/**
 * Arranges the "db" health contributors under the names that Spring Boot gives them. Data sources
 * that are not Cistern's keep Spring Boot's check.
 */
public final class HealthTree {
  private final DataSources sources;
  private final DataSourcePoolMetadataProvider metadata;
  private final boolean ignoreRouting;
  private final Duration timeout;

  public HealthTree(
      DataSources sources,
      ObjectProvider<DataSourcePoolMetadataProvider> metadata,
      Environment environment,
      Duration timeout) {
    this.sources = sources;
    this.metadata = new CompositeDataSourcePoolMetadataProvider(metadata.orderedStream().toList());
    this.ignoreRouting =
        environment.getProperty(
            "management.health.db.ignore-routing-data-sources", Boolean.class, false);
    this.timeout = timeout;
  }

  /** Builds the tree from the contributor type {@code C} of either version of Spring Boot. */
  <C> C build(
      Function<HealthCheck, C> ours,
      BiFunction<DataSource, @Nullable String, C> boots,
      Function<Map<String, C>, C> group) {
    Map<String, C> contributors = new LinkedHashMap<>();
    Function<DataSource, C> leaf =
        source -> {
          CisternDataSource cistern = DataSources.unwrap(source);
          return cistern == null
              ? boots.apply(source, validationQuery(source))
              : ours.apply(new HealthCheck(cistern, timeout));
        };
    sources
        .byBeanName()
        .forEach(
            (name, source) -> {
              if (!ignoreRouting || router(source) == null) {
                contributors.put(name, branch(source, leaf, group));
              }
            });
    return contributors.size() == 1
        ? contributors.values().iterator().next()
        : group.apply(contributors);
  }

  private static <C> C branch(
      DataSource source, Function<DataSource, C> leaf, Function<Map<String, C>, C> group) {
    AbstractRoutingDataSource router = router(source);
    if (router == null) {
      return leaf.apply(source);
    }
    Map<String, C> targets = new LinkedHashMap<>();
    router
        .getResolvedDataSources()
        .forEach(
            (key, target) ->
                targets.put(Objects.toString(key, "unnamed"), branch(target, leaf, group)));
    return group.apply(targets);
  }

  private static @Nullable AbstractRoutingDataSource router(DataSource source) {
    try {
      return source.isWrapperFor(AbstractRoutingDataSource.class)
          ? source.unwrap(AbstractRoutingDataSource.class)
          : null;
    } catch (SQLException notAWrapper) {
      return null;
    }
  }

  private @Nullable String validationQuery(DataSource source) {
    DataSourcePoolMetadata pool = metadata.getDataSourcePoolMetadata(source);
    return pool == null ? null : pool.getValidationQuery();
  }
}
