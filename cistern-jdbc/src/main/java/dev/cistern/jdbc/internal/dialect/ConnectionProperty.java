package dev.cistern.jdbc.internal.dialect;

import static java.util.Objects.requireNonNull;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.Map;
import java.util.Properties;
import org.jspecify.annotations.Nullable;

/**
 * What a JDBC setter changes on a connection, apart from auto-commit; in the order of restoring.
 */
public enum ConnectionProperty {
  NETWORK_TIMEOUT,
  READ_ONLY,
  ISOLATION,
  CATALOG,
  SCHEMA,
  HOLDABILITY,
  TYPE_MAP,
  CLIENT_INFO;

  /** Returns whether a driver may set it with SQL that a rollback takes back. */
  public boolean isTransactional() {
    return this == CATALOG || this == SCHEMA || this == CLIENT_INFO;
  }

  /** Returns the value, as a copy where drivers give out their own collection. */
  public @Nullable Object get(Connection connection) throws SQLException {
    return switch (this) {
      case NETWORK_TIMEOUT -> connection.getNetworkTimeout();
      case READ_ONLY -> connection.isReadOnly();
      case ISOLATION -> connection.getTransactionIsolation();
      case CATALOG -> connection.getCatalog();
      case SCHEMA -> connection.getSchema();
      case HOLDABILITY -> connection.getHoldability();
      case TYPE_MAP -> typeMap(connection.getTypeMap());
      case CLIENT_INFO -> clientInfo(connection.getClientInfo());
    };
  }

  /** Sets a value that {@link #get} gave. */
  public void set(Connection connection, @Nullable Object value) throws SQLException {
    switch (this) {
      case NETWORK_TIMEOUT ->
          connection.setNetworkTimeout(Runnable::run, (int) requireNonNull(value));
      case READ_ONLY -> connection.setReadOnly((boolean) requireNonNull(value));
      case ISOLATION -> connection.setTransactionIsolation((int) requireNonNull(value));
      case CATALOG -> connection.setCatalog((String) value);
      case SCHEMA -> connection.setSchema((String) value);
      case HOLDABILITY -> connection.setHoldability((int) requireNonNull(value));
      case TYPE_MAP -> connection.setTypeMap(typeMap(value));
      case CLIENT_INFO -> connection.setClientInfo(clientInfo(value));
    }
  }

  @SuppressWarnings("unchecked")
  private static Map<String, Class<?>> typeMap(@Nullable Object map) {
    return map == null ? new HashMap<>() : new HashMap<>((Map<String, Class<?>>) map);
  }

  private static Properties clientInfo(@Nullable Object properties) {
    return properties == null ? new Properties() : (Properties) ((Properties) properties).clone();
  }
}
