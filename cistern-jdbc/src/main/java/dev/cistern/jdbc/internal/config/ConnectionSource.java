package dev.cistern.jdbc.internal.config;

import dev.cistern.jdbc.Credentials;
import dev.cistern.jdbc.CredentialsProvider;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/**
 * Where connections come from: the first that is set of the instance, its class, the URL and the
 * JNDI name.
 *
 * @param credentials follows later changes of the user name and password
 * @param configured the user name and password as they were set when this was made
 */
public record ConnectionSource(
    @Nullable DataSource instance,
    @Nullable String dataSourceClassName,
    @Nullable String url,
    @Nullable String driverClassName,
    @Nullable String jndiName,
    Map<String, Object> properties,
    CredentialsProvider credentials,
    Credentials configured) {

  static ConnectionSource of(MutableConfig config) {
    // In HikariCP's order, since one setter of a driver's data source may overwrite another.
    Map<String, Object> properties = new LinkedHashMap<>();
    config.driverProperties().forEach((name, value) -> properties.put(name.toString(), value));
    return new ConnectionSource(
        config.find(Property.DATA_SOURCE),
        config.text(Property.DATA_SOURCE_CLASS_NAME),
        config.text(Property.JDBC_URL),
        config.text(Property.DRIVER_CLASS_NAME),
        config.text(Property.DATA_SOURCE_JNDI),
        Collections.unmodifiableMap(properties),
        Objects.requireNonNullElse(
            config.find(Property.CREDENTIALS_PROVIDER), () -> config.get(Property.CREDENTIALS)),
        config.get(Property.CREDENTIALS));
  }

  /** Describes the source without its secrets. */
  @Override
  public String toString() {
    if (instance != null) {
      return instance.getClass().getName();
    }
    if (dataSourceClassName != null) {
      return dataSourceClassName;
    }
    return url != null ? Secrets.maskUrl(url) : "JNDI name " + jndiName;
  }
}
