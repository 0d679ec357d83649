package dev.cistern.spring;

import dev.cistern.jdbc.CisternDataSource;
import dev.cistern.spring.internal.BootPackages;
import dev.cistern.spring.internal.jdbc.Boot3DataSource;
import dev.cistern.spring.internal.jdbc.Boot4DataSource;
import java.util.Objects;
import javax.sql.DataSource;
import javax.sql.XADataSource;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionEvaluationReport;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Condition;
import org.springframework.context.annotation.ConditionContext;
import org.springframework.context.annotation.Conditional;
import org.springframework.context.annotation.Import;
import org.springframework.core.type.AnnotatedTypeMetadata;
import org.springframework.jdbc.datasource.LazyConnectionDataSourceProxy;
import org.springframework.jdbc.datasource.embedded.EmbeddedDatabaseType;

/** Makes the application's {@link DataSource} Cistern's, wherever Spring Boot would pick a pool. */
@AutoConfiguration(
    afterName = {
      BootPackages.V3 + "jdbc.JndiDataSourceAutoConfiguration",
      BootPackages.V3 + "jdbc.XADataSourceAutoConfiguration",
      BootPackages.V3 + "r2dbc.R2dbcAutoConfiguration",
      BootPackages.V4 + "jdbc.autoconfigure.JndiDataSourceAutoConfiguration",
      BootPackages.V4 + "jdbc.autoconfigure.XADataSourceAutoConfiguration",
      BootPackages.V4 + "r2dbc.autoconfigure.R2dbcAutoConfiguration"
    },
    beforeName = {BootPackages.DATA_SOURCE_V3, BootPackages.DATA_SOURCE_V4})
@ConditionalOnClass(EmbeddedDatabaseType.class)
@ConditionalOnMissingBean(
    value = {DataSource.class, XADataSource.class},
    type = "io.r2dbc.spi.ConnectionFactory")
@ConditionalOnProperty(
    name = "spring.datasource.type",
    havingValue = "dev.cistern.jdbc.CisternDataSource",
    matchIfMissing = true)
@Conditional(CisternDataSourceAutoConfiguration.BootWouldConfigureOne.class)
@Import({Boot3DataSource.class, Boot4DataSource.class})
public final class CisternDataSourceAutoConfiguration {
  CisternDataSourceAutoConfiguration() {}

  /** Spring Boot's own support for this property backs off together with its data source. */
  @Bean
  @ConditionalOnProperty(name = "spring.datasource.connection-fetch", havingValue = "lazy")
  static BeanPostProcessor cisternLazyConnections() {
    return new BeanPostProcessor() {
      @Override
      public Object postProcessAfterInitialization(Object bean, String name) {
        return name.equals("dataSource") && bean instanceof CisternDataSource source
            ? new LazyConnectionDataSourceProxy(source)
            : bean;
      }
    };
  }

  /** An application that excludes Spring Boot's data source wants none of ours either. */
  static final class BootWouldConfigureOne implements Condition {
    @Override
    public boolean matches(ConditionContext context, AnnotatedTypeMetadata metadata) {
      return ConditionEvaluationReport.get(Objects.requireNonNull(context.getBeanFactory()))
          .getExclusions()
          .stream()
          .noneMatch(
              name ->
                  name.equals(BootPackages.DATA_SOURCE_V3)
                      || name.equals(BootPackages.DATA_SOURCE_V4));
    }
  }
}
