package dev.cistern.spring.internal.jdbc;

import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The methods of {@code JdbcConnectionDetails}, whose package differs between versions of Spring
 * Boot. Values are read late, since asking for a URL that is not configured throws.
 */
class ConnectionDetails {
  private final Supplier<String> url;
  private final Supplier<String> driver;
  private final Supplier<@Nullable String> username;
  private final Supplier<@Nullable String> password;

  ConnectionDetails(
      Supplier<String> url,
      Supplier<String> driver,
      Supplier<@Nullable String> username,
      Supplier<@Nullable String> password) {
    this.url = url;
    this.driver = driver;
    this.username = username;
    this.password = password;
  }

  public String getJdbcUrl() {
    return url.get();
  }

  public String getDriverClassName() {
    return driver.get();
  }

  public @Nullable String getUsername() {
    return username.get();
  }

  public @Nullable String getPassword() {
    return password.get();
  }
}
