package dev.cistern.jdbc;

import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What one login needs. Immutable; {@link #toString} shows no secret. */
public final class Credentials {
  private final @Nullable String username;
  private final @Nullable String password;
  private final Map<String, String> properties;

  private Credentials(
      @Nullable String username, @Nullable String password, Map<String, String> properties) {
    this.username = username;
    this.password = password;
    this.properties = Map.copyOf(properties);
  }

  /** Returns credentials; a null leaves that part to the URL and the driver's properties. */
  public static Credentials of(@Nullable String username, @Nullable String password) {
    return new Credentials(username, password, Map.of());
  }

  /** Returns these credentials plus a driver property, such as an access token. */
  public Credentials withProperty(String name, String value) {
    Map<String, String> more = new HashMap<>(properties);
    more.put(name, value);
    return new Credentials(username, password, more);
  }

  Credentials withLogin(@Nullable String username, @Nullable String password) {
    return new Credentials(username, password, properties);
  }

  /** Returns the user's name. */
  public @Nullable String getUsername() {
    return username;
  }

  /** Returns the password. */
  public @Nullable String getPassword() {
    return password;
  }

  /** Returns the driver properties of this login, which override the configured ones. */
  public Map<String, String> getProperties() {
    return properties;
  }

  @Override
  public String toString() {
    return "Credentials of " + username;
  }
}
