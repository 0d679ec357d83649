package dev.cistern.jdbc.internal.jmx;

import javax.management.ConstructorParameters;
import org.jspecify.annotations.Nullable;

/** The members of HikariCP's configuration bean. The login can be written but not read. */
public interface PoolConfigMXBean {
  String getPoolName();

  long getConnectionTimeout();

  void setConnectionTimeout(long millis);

  long getValidationTimeout();

  void setValidationTimeout(long millis);

  long getIdleTimeout();

  void setIdleTimeout(long millis);

  long getLeakDetectionThreshold();

  void setLeakDetectionThreshold(long millis);

  long getMaxLifetime();

  void setMaxLifetime(long millis);

  int getMinimumIdle();

  void setMinimumIdle(int count);

  int getMaximumPoolSize();

  void setMaximumPoolSize(int count);

  @Nullable String getCatalog();

  void setCatalog(@Nullable String catalog);

  void setUsername(@Nullable String username);

  void setPassword(@Nullable String password);

  void setCredentials(Login login);

  /** A user and password that change together. */
  final class Login {
    private final @Nullable String username;
    private final @Nullable String password;

    @ConstructorParameters({"username", "password"})
    public Login(@Nullable String username, @Nullable String password) {
      this.username = username;
      this.password = password;
    }

    public @Nullable String getUsername() {
      return username;
    }

    public @Nullable String getPassword() {
      return password;
    }
  }
}
