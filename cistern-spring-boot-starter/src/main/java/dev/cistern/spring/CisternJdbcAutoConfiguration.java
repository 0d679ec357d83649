package dev.cistern.spring;

import dev.cistern.spring.internal.BootPackages;
import dev.cistern.spring.internal.CisternProperties;
import dev.cistern.spring.internal.actuator.Boot3Health;
import dev.cistern.spring.internal.actuator.Boot4Health;
import dev.cistern.spring.internal.actuator.HealthTree;
import dev.cistern.spring.internal.jdbc.DataSources;
import dev.cistern.spring.internal.jdbc.DurationBinding;
import dev.cistern.spring.internal.jdbc.GracefulShutdown;
import dev.cistern.spring.internal.jdbc.IdleWarning;
import dev.cistern.spring.internal.jdbc.MigrationExemption;
import dev.cistern.spring.internal.jdbc.PoolMetadata;
import dev.cistern.spring.internal.jdbc.RefreshExemption;
import dev.cistern.spring.internal.jdbc.SizeWarning;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.boot.context.properties.ConfigurationPropertiesBindHandlerAdvisor;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.boot.jdbc.DataSourceUnwrapper;
import org.springframework.boot.jdbc.metadata.DataSourcePoolMetadataProvider;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.Environment;
import org.springframework.jdbc.datasource.lookup.AbstractRoutingDataSource;

/** Health, pool metadata and an orderly shutdown for every Cistern data source, whoever made it. */
@AutoConfiguration(
    afterName = {BootPackages.DATA_SOURCE_V3, BootPackages.DATA_SOURCE_V4},
    beforeName = {
      "org.springframework.boot.actuate.autoconfigure.jdbc.DataSourceHealthContributorAutoConfiguration",
      "org.springframework.boot.actuate.autoconfigure.metrics.jdbc.DataSourcePoolMetricsAutoConfiguration",
      BootPackages.V4 + "jdbc.autoconfigure.health.DataSourceHealthContributorAutoConfiguration",
      BootPackages.V4 + "jdbc.autoconfigure.metrics.DataSourcePoolMetricsAutoConfiguration"
    })
@ConditionalOnClass({AbstractRoutingDataSource.class, DataSourceUnwrapper.class})
@EnableConfigurationProperties(CisternProperties.class)
@Import({Boot3Health.class, Boot4Health.class})
public final class CisternJdbcAutoConfiguration {
  CisternJdbcAutoConfiguration() {}

  @Bean
  DataSources cisternDataSources(ConfigurableListableBeanFactory beans) {
    return new DataSources(beans);
  }

  @Bean
  @SuppressWarnings("NullAway") // Null passes to the next provider, as Spring documents.
  DataSourcePoolMetadataProvider cisternPoolMetadataProvider() {
    return PoolMetadata::of;
  }

  @Bean
  HealthTree cisternHealthTree(
      DataSources sources,
      ObjectProvider<DataSourcePoolMetadataProvider> metadata,
      Environment environment,
      CisternProperties properties) {
    return new HealthTree(sources, metadata, environment, properties.healthTimeout());
  }

  @Bean
  IdleWarning cisternIdleWarning(
      DataSources sources, ConfigurableListableBeanFactory beans, Environment environment) {
    return new IdleWarning(sources, beans, environment);
  }

  @Bean
  static ConfigurationPropertiesBindHandlerAdvisor cisternDurationBinding() {
    return DurationBinding::new;
  }

  @Bean
  static MigrationExemption cisternMigrationExemption() {
    return new MigrationExemption();
  }

  @Bean
  @ConditionalOnClass(name = "org.springframework.cloud.context.refresh.ContextRefresher")
  SmartInitializingSingleton cisternRefreshExemption(
      ConfigurableEnvironment environment, ConfigurableListableBeanFactory beans) {
    return () -> RefreshExemption.install(environment, beans);
  }

  @Bean
  static GracefulShutdown cisternDrain(ObjectProvider<CisternProperties> properties) {
    return new GracefulShutdown(properties);
  }

  @Bean
  @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
  SizeWarning cisternSizeWarning(DataSources sources, Environment environment) {
    return new SizeWarning(sources, environment);
  }
}
