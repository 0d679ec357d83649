package dev.cistern.spring.internal.actuator;

import javax.sql.DataSource;
import org.springframework.boot.actuate.autoconfigure.health.ConditionalOnEnabledHealthIndicator;
import org.springframework.boot.actuate.health.CompositeHealthContributor;
import org.springframework.boot.actuate.health.Health;
import org.springframework.boot.actuate.health.HealthContributor;
import org.springframework.boot.actuate.health.HealthIndicator;
import org.springframework.boot.actuate.jdbc.DataSourceHealthIndicator;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** The "db" health contributor, in the classes of Spring Boot 3. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnClass({DataSourceHealthIndicator.class, ConditionalOnEnabledHealthIndicator.class})
@ConditionalOnBean(DataSource.class)
public class Boot3Health {
  @Bean
  @ConditionalOnEnabledHealthIndicator("db")
  @ConditionalOnMissingBean(name = {"dbHealthIndicator", "dbHealthContributor"})
  HealthContributor dbHealthContributor(HealthTree tree) {
    return tree.<HealthContributor>build(
        Boot3Health::indicator,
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
