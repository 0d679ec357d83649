package dev.cistern.jdbc.internal.driver;

import dev.cistern.jdbc.Credentials;
import dev.cistern.jdbc.internal.config.BeanSetter;
import dev.cistern.jdbc.internal.config.ConnectionSource;
import dev.cistern.jdbc.internal.config.Instantiator;
import dev.cistern.jdbc.internal.config.Secrets;
import java.sql.Connection;
import java.sql.Driver;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.SQLNonTransientConnectionException;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Properties;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.naming.InitialContext;
import javax.naming.NamingException;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/** Opens the driver's own connections. Nothing that it throws holds a secret. */
public final class DriverConnector {
  private static final String CANNOT_CONNECT = "08001";

  private final ConnectionSource source;
  private final @Nullable DataSource dataSource;
  private final @Nullable Driver driver;

  /** Finds the driver or data source, without connecting. */
  public DriverConnector(ConnectionSource source) throws SQLException {
    this.source = source;
    try {
      dataSource = findDataSource(source);
      driver = dataSource == null ? findDriver(source) : null;
    } catch (SQLException | RuntimeException failure) {
      throw secrets(source.properties()).scrub(failure);
    }
  }

  /** Returns the URL if connections come from one. It may hold a password. */
  public @Nullable String url() {
    return driver == null ? null : source.url();
  }

  /** Returns the data source if connections come from one. */
  public @Nullable DataSource dataSource() {
    return dataSource;
  }

  /** Returns the class name of the driver or the data source. */
  public String driverClassName() {
    return Objects.<Object>requireNonNullElse(driver, dataSource).getClass().getName();
  }

  /**
   * Returns whether the driver finds this class by its name, which it cannot from a parent loader.
   */
  public boolean canLoad(Class<?> type) {
    return canLoad(driverClassName(), type);
  }

  /** Returns the same of a driver that this one wraps. */
  boolean canLoad(String wrapped, Class<?> type) {
    ClassLoader loader =
        Objects.<Object>requireNonNullElse(driver, dataSource).getClass().getClassLoader();
    try {
      ClassLoader drivers = Class.forName(wrapped, false, loader).getClassLoader();
      return Class.forName(type.getName(), false, drivers) == type;
    } catch (ClassNotFoundException e) {
      return false;
    }
  }

  /** Returns whether properties reach the driver: not so with a data source made elsewhere. */
  public boolean acceptsProperties() {
    return driver != null || (source.instance() == null && source.dataSourceClassName() != null);
  }

  /** Returns whether the user gave the driver this property, in the URL or beside it. */
  public boolean isSet(String name) {
    return property(name) != null;
  }

  /** Returns the value that the user gave the driver, as written, in the URL or beside it. */
  public @Nullable String property(String name) {
    String url = driver == null ? configured("url") : source.url();
    if (url != null) {
      Matcher parameter =
          Pattern.compile("(?i)[?&;]" + Pattern.quote(name) + "=([^&;]*)").matcher(url);
      if (parameter.find()) {
        return parameter.group(1);
      }
    }
    return configured(name);
  }

  private @Nullable String configured(String name) {
    return source.properties().entrySet().stream()
        .filter(entry -> entry.getKey().equalsIgnoreCase(name))
        .map(entry -> entry.getValue().toString())
        .findAny()
        .orElse(null);
  }

  /**
   * Opens a connection with fresh credentials.
   *
   * @param defaults driver properties that apply unless the user has set them
   */
  public Connection connect(Map<String, String> defaults) throws SQLException {
    // Drivers disagree on whether the URL or a property wins, so a default never meets either.
    Map<String, String> unset = new HashMap<>(defaults);
    unset.keySet().removeIf(this::isSet);
    Map<String, Object> properties = new HashMap<>(source.properties());
    Credentials login = Credentials.of(null, null);
    try {
      login = credentials();
      properties.putAll(login.getProperties());
      if (login.getUsername() != null) {
        properties.put("user", login.getUsername());
      }
      if (login.getPassword() != null) {
        properties.put("password", login.getPassword());
      }
      Connection connection =
          driver != null ? viaDriver(driver, unset, properties) : viaDataSource(unset, login);
      if (connection == null) {
        throw unusable(driverClassName() + " gave no connection for " + source + ".", null);
      }
      return connection;
    } catch (SQLException | RuntimeException failure) {
      throw secrets(properties).and(login.getProperties().values()).scrub(failure);
    }
  }

  private Credentials credentials() throws SQLException {
    try {
      return Objects.requireNonNull(source.credentials().getCredentials(), "it returned null");
    } catch (Exception failure) {
      if (failure instanceof InterruptedException) {
        Thread.currentThread().interrupt();
      }
      throw new SQLException("The credentialsProvider failed: " + failure, CANNOT_CONNECT, failure);
    }
  }

  private @Nullable Connection viaDriver(
      Driver driver, Map<String, String> defaults, Map<String, Object> given) throws SQLException {
    Properties properties = new Properties();
    properties.putAll(defaults);
    // Drivers read with getProperty, which passes over a value that is not text.
    given.forEach(
        (name, value) -> properties.put(name, isScalar(value) ? value.toString() : value));
    return driver.connect(source.url(), properties);
  }

  private static boolean isScalar(Object value) {
    return value instanceof Number || value instanceof Boolean || value instanceof CharSequence;
  }

  private @Nullable Connection viaDataSource(Map<String, String> defaults, Credentials login)
      throws SQLException {
    DataSource target = Objects.requireNonNull(dataSource);
    Map<String, String> extra = login.getProperties();
    if (!acceptsProperties() && !extra.isEmpty()) {
      throw unusable(
          "The credentials have properties %s, which cannot be passed to a ready-made DataSource. Use jdbcUrl or dataSourceClassName."
              .formatted(extra.keySet()),
          null);
    }
    if (acceptsProperties() && !(defaults.isEmpty() && extra.isEmpty())) {
      // These differ from one connect to the next, and connects run side by side.
      target = newDataSource(source);
      BeanSetter bean = new BeanSetter(target, "dataSource.");
      defaults.forEach(bean::setIfPresent);
      extra.forEach(bean::set);
    }
    return login.getUsername() == null
        ? target.getConnection()
        : target.getConnection(login.getUsername(), login.getPassword());
  }

  private Secrets secrets(Map<String, Object> properties) {
    return Secrets.in(source.url(), properties);
  }

  private static @Nullable DataSource findDataSource(ConnectionSource source) throws SQLException {
    if (source.instance() != null) {
      return source.instance();
    }
    if (source.dataSourceClassName() != null) {
      return newDataSource(source);
    }
    return source.url() == null ? lookUp(Objects.requireNonNull(source.jndiName())) : null;
  }

  private static DataSource newDataSource(ConnectionSource source) {
    String className = Objects.requireNonNull(source.dataSourceClassName());
    DataSource created =
        Instantiator.instantiate("dataSourceClassName", className, DataSource.class);
    source.properties().forEach(new BeanSetter(created, "dataSource.")::set);
    return created;
  }

  // The name is the application's own configuration, and looking it up is the setting's purpose.
  @SuppressWarnings("BanJNDI")
  private static DataSource lookUp(String name) throws SQLException {
    try {
      InitialContext context = new InitialContext();
      try {
        if (context.lookup(name) instanceof DataSource found) {
          return found;
        }
        throw unusable("dataSourceJNDI is \"%s\", which is no DataSource.".formatted(name), null);
      } finally {
        context.close();
      }
    } catch (NamingException failure) {
      throw unusable(
          "dataSourceJNDI is \"%s\", which cannot be looked up: %s".formatted(name, failure),
          failure);
    }
  }

  private static Driver findDriver(ConnectionSource source) throws SQLException {
    String className = source.driverClassName();
    if (className == null) {
      try {
        return DriverManager.getDriver(source.url());
      } catch (SQLException none) {
        throw unusable(
            "No JDBC driver accepts jdbcUrl %s. Check the URL, and that the driver is on the class path."
                .formatted(source),
            null);
      }
    }
    Driver driver = Instantiator.instantiate("driverClassName", className, Driver.class);
    if (!driver.acceptsURL(source.url())) {
      throw unusable(
          "%s does not accept jdbcUrl %s. Check the URL, or remove driverClassName."
              .formatted(className, source),
          null);
    }
    return driver;
  }

  private static SQLException unusable(String message, @Nullable Throwable cause) {
    return new SQLNonTransientConnectionException(message, CANNOT_CONNECT, cause);
  }

  @Override
  public String toString() {
    return source.toString();
  }
}
