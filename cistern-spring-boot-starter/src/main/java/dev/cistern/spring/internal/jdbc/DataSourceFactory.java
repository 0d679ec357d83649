package dev.cistern.spring.internal.jdbc;

import dev.cistern.jdbc.CisternDataSource;
import dev.cistern.jdbc.CredentialsProvider;
import dev.cistern.jdbc.EvictionRule;
import org.springframework.context.ApplicationContext;
import org.springframework.core.env.Environment;

/** Makes the application's data source. Each source of settings overrides those before it. */
final class DataSourceFactory {
  private final ApplicationContext context;

  DataSourceFactory(ApplicationContext context) {
    this.context = context;
  }

  /**
   * Returns the data source, not yet started.
   *
   * @param fromBean whether the login comes from a bean, such as a test container's, and so beats
   *     every property
   */
  CisternDataSource create(ConnectionDetails login, boolean fromBean) {
    Environment environment = context.getEnvironment();
    CisternDataSource source = new CisternDataSource();
    source.setPoolName(environment.getProperty("spring.datasource.name"));
    source.setUsername(login.getUsername());
    source.setPassword(login.getPassword());
    context.getBeanProvider(CredentialsProvider.class).ifUnique(source::setCredentialsProvider);
    context.getBeanProvider(EvictionRule.class).ifUnique(source::setEvictionRule);

    new SettingsBinder(environment).bind(source);

    if (fromBean) {
      source.setUsername(login.getUsername());
      source.setPassword(login.getPassword());
      source.setJdbcUrl(login.getJdbcUrl());
      source.setDriverClassName(login.getDriverClassName());
    } else if (source.getDataSourceClassName() == null && source.getDataSourceJNDI() == null) {
      fillInUrl(source, login);
    }
    return source;
  }

  private void fillInUrl(CisternDataSource source, ConnectionDetails login) {
    boolean ownUrl = source.getJdbcUrl() != null;
    if (!ownUrl) {
      source.setJdbcUrl(login.getJdbcUrl());
    }
    if (source.getDriverClassName() == null) {
      // The driver that Spring Boot deduces is the one for its URL, not for ours.
      source.setDriverClassName(
          ownUrl
              ? context.getEnvironment().getProperty("spring.datasource.driver-class-name")
              : login.getDriverClassName());
    }
  }
}
