package dev.cistern.spring.internal.actuator;

import javax.sql.DataSource;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.health.autoconfigure.contributor.ConditionalOnEnabledHealthIndicator;
import org.springframework.boot.health.contributor.CompositeHealthContributor;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthContributor;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.boot.jdbc.health.DataSourceHealthIndicator;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** The "db" health contributor, in the classes of Spring Boot 4. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnClass({DataSourceHealthIndicator.class, ConditionalOnEnabledHealthIndicator.class})
@ConditionalOnBean(DataSource.class)
public class Boot4Health {
  @Bean
  @ConditionalOnEnabledHealthIndicator("db")
  @ConditionalOnMissingBean(name = {"dbHealthIndicator", "dbHealthContributor"})
  HealthContributor dbHealthContributor(HealthTree tree) {
    return tree.<HealthContributor>build(
        Boot4Health::indicator,
        DataSourceHealthIndicator::new,
        CompositeHealthContributor::fromMap);
  }

  private static HealthIndicator indicator(HealthCheck check) {
    return () -> {
      HealthCheck.Result result = check.run();
      return (result.up() ? Health.up() : Health.down()).withDetails(result.details()).build();
    };
  }
}
