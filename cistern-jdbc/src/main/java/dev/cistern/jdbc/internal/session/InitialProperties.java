package dev.cistern.jdbc.internal.session;

import dev.cistern.jdbc.internal.config.DataSourceConfig;
import dev.cistern.jdbc.internal.dialect.ConnectionProperty;
import dev.cistern.jdbc.internal.dialect.Dialect;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What JDBC's getters gave after initialisation, and which setters have been called since. */
final class InitialProperties {
  private final Dialect dialect;
  // A property that the driver cannot read has no entry.
  private final Map<ConnectionProperty, @Nullable Object> values =
      new EnumMap<>(ConnectionProperty.class);
  private final Set<ConnectionProperty> changed = EnumSet.noneOf(ConnectionProperty.class);
  private final boolean configuredReadOnly;
  private boolean readOnly;
  private boolean readOnlyPinned;

  final boolean autoCommit;

  /** Reads every property now, since a borrower who unwraps can change any of them unseen. */
  InitialProperties(
      Dialect dialect, DataSourceConfig settings, Map<ConnectionProperty, Object> known) {
    values.putAll(known);
    this.dialect = dialect;
    this.autoCommit = settings.autoCommit();
    this.configuredReadOnly = settings.readOnly();
    this.readOnly = configuredReadOnly;
    for (ConnectionProperty property : ConnectionProperty.values()) {
      if (!known.containsKey(property)) {
        Quietly.attempt(
            "read " + property, () -> values.put(property, property.get(dialect.connection())));
      }
    }
  }

  /** Notes that a setter is about to run, and returns whether it is the first for its property. */
  boolean changing(ConnectionProperty property) {
    return changed.add(property);
  }

  void unchanged(ConnectionProperty property) {
    changed.remove(property);
  }

  boolean isChanged(ConnectionProperty property) {
    return changed.contains(property);
  }

  /** Notes what the driver's setters have changed without telling the server. */
  void findLocalChanges() throws SQLException {
    for (ConnectionProperty property : ConnectionProperty.values()) {
      if (!dialect.resets(property) && differs(property)) {
        changed.add(property);
      }
    }
  }

  void changed(ConnectionProperty property, @Nullable Object value) {
    if (property == ConnectionProperty.READ_ONLY) {
      readOnly = Boolean.TRUE.equals(value);
      if (readOnlyPinned) {
        return;
      }
    }
    // The driver may keep a collection that it is given, and the borrower may go on changing it.
    if (!property.isTransactional()
        && !(value instanceof Map)
        && value != null
        && value.equals(values.get(property))) {
      changed.remove(property);
    }
  }

  /** Notes that the driver's setter may not be what undoes read-only mode. */
  void pinReadOnly() {
    readOnlyPinned = changed.contains(ConnectionProperty.READ_ONLY);
  }

  /** Returns null also for a property that the driver cannot read. */
  @Nullable Object value(ConnectionProperty property) {
    return values.get(property);
  }

  boolean hasChanges() {
    return !changed.isEmpty();
  }

  boolean needsAutoCommit() {
    return hasChanges() && changed.stream().anyMatch(ConnectionProperty::isTransactional);
  }

  /** Returns whether the borrower or the settings asked for a read-only connection. */
  boolean isReadOnly() {
    return readOnly;
  }

  /**
   * Puts back what has changed.
   *
   * @param unwrapped whether the borrower could reach the driver's setters
   * @param reset whether the session has just been reset
   */
  void restore(boolean unwrapped, boolean reset) throws SQLException {
    if (unwrapped || hasChanges()) {
      for (ConnectionProperty property : ConnectionProperty.values()) {
        if (!(reset && dialect.resets(property))
            && (changed.contains(property) || (unwrapped && differs(property)))) {
          restore(property);
        }
      }
      changed.clear();
    }
    readOnly = configuredReadOnly;
    readOnlyPinned = false;
  }

  private void restore(ConnectionProperty property) throws SQLException {
    // The one connection to an in-memory database is kept with whatever cannot be put back.
    boolean replaceable = dialect.storage() != Dialect.Storage.PRIVATE_MEMORY;
    if (!values.containsKey(property)) {
      if (!replaceable) {
        return;
      }
      throw new SQLFeatureNotSupportedException("The driver cannot tell its first " + property);
    }
    Object value = values.get(property);
    dialect.restore(property, value);
    // Drivers tend to ignore a null, and to add client info to what they have.
    if (replaceable
        && (value == null || property == ConnectionProperty.CLIENT_INFO)
        && differs(property)) {
      throw new SQLFeatureNotSupportedException("The driver cannot restore " + property);
    }
  }

  private boolean differs(ConnectionProperty property) throws SQLException {
    return values.containsKey(property)
        && !Objects.equals(values.get(property), dialect.current(property));
  }
}
