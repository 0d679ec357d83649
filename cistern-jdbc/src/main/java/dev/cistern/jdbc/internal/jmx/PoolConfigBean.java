package dev.cistern.jdbc.internal.jmx;

import dev.cistern.jdbc.Credentials;
import dev.cistern.jdbc.DataSourceSettings;
import org.jspecify.annotations.Nullable;

/** Forwards to the data source's live settings. */
record PoolConfigBean(String name, DataSourceSettings source) implements PoolConfigMXBean {
  @Override
  public String getPoolName() {
    return name;
  }

  @Override
  public long getConnectionTimeout() {
    return source.getConnectionTimeout();
  }

  @Override
  public void setConnectionTimeout(long millis) {
    source.setConnectionTimeout(millis);
  }

  @Override
  public long getValidationTimeout() {
    return source.getValidationTimeout();
  }

  @Override
  public void setValidationTimeout(long millis) {
    source.setValidationTimeout(millis);
  }

  @Override
  public long getIdleTimeout() {
    return source.getIdleTimeout();
  }

  @Override
  public void setIdleTimeout(long millis) {
    source.setIdleTimeout(millis);
  }

  @Override
  public long getLeakDetectionThreshold() {
    return source.getLeakDetectionThreshold();
  }

  @Override
  public void setLeakDetectionThreshold(long millis) {
    source.setLeakDetectionThreshold(millis);
  }

  @Override
  public long getMaxLifetime() {
    return source.getMaxLifetime();
  }

  @Override
  public void setMaxLifetime(long millis) {
    source.setMaxLifetime(millis);
  }

  @Override
  public int getMinimumIdle() {
    return source.getMinimumIdle();
  }

  @Override
  public void setMinimumIdle(int count) {
    source.setMinimumIdle(count);
  }

  @Override
  public int getMaximumPoolSize() {
    return source.getMaximumPoolSize();
  }

  @Override
  public void setMaximumPoolSize(int count) {
    source.setMaximumPoolSize(count);
  }

  @Override
  public @Nullable String getCatalog() {
    return source.getCatalog();
  }

  @Override
  public void setCatalog(@Nullable String catalog) {
    source.setCatalog(catalog);
  }

  @Override
  public void setUsername(@Nullable String username) {
    source.setUsername(username);
  }

  @Override
  public void setPassword(@Nullable String password) {
    source.setPassword(password);
  }

  @Override
  public void setCredentials(Login login) {
    source.setCredentials(Credentials.of(login.getUsername(), login.getPassword()));
  }
}
