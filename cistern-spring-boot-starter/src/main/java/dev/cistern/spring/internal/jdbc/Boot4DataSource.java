package dev.cistern.spring.internal.jdbc;

import dev.cistern.jdbc.CisternDataSource;
import javax.sql.DataSource;
import javax.sql.XADataSource;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.boot.jdbc.autoconfigure.DataSourceProperties;
import org.springframework.boot.jdbc.autoconfigure.JdbcConnectionDetails;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** The data source, from the classes of Spring Boot 4. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnClass(DataSourceProperties.class)
@ConditionalOnMissingBean({DataSource.class, XADataSource.class})
@EnableConfigurationProperties(DataSourceProperties.class)
public class Boot4DataSource {
  @Bean
  @ConditionalOnMissingBean
  JdbcConnectionDetails jdbcConnectionDetails(DataSourceProperties properties) {
    return new FromProperties(properties);
  }

  @Bean
  CisternDataSource dataSource(JdbcConnectionDetails details, ApplicationContext context) {
    ConnectionDetails login =
        new ConnectionDetails(
            details::getJdbcUrl,
            details::getDriverClassName,
            details::getUsername,
            details::getPassword);
    return new DataSourceFactory(context).create(login, !(details instanceof FromProperties));
  }

  private static final class FromProperties extends ConnectionDetails
      implements JdbcConnectionDetails {
    FromProperties(DataSourceProperties from) {
      super(
          from::determineUrl,
          from::determineDriverClassName,
          from::determineUsername,
          from::determinePassword);
    }
  }
}
