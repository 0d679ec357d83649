package dev.cistern.jdbc.internal.config;

import static dev.cistern.jdbc.internal.config.Property.BORROW_TRACES;
import static dev.cistern.jdbc.internal.config.Property.CONNECTION_TIMEOUT;
import static dev.cistern.jdbc.internal.config.Property.CONNECT_TIMEOUT;
import static dev.cistern.jdbc.internal.config.Property.LEAK_DETECTION_THRESHOLD;
import static dev.cistern.jdbc.internal.config.Property.POOL_NAME;

import dev.cistern.BorrowTraces;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Properties;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * The values behind a data source's bean properties.
 *
 * <p>Until {@link #seal} any value may change, and only its own range is checked, since binders set
 * properties in no fixed order. Afterwards only live properties may, and each change reaches the
 * pool as a whole new {@link DataSourceConfig}. Changes are serialised by this object's monitor and
 * delivered under it, so the pool sees them in order. Reads take no lock.
 */
public final class MutableConfig {
  private static final AtomicInteger UNNAMED = new AtomicInteger();

  private final Properties driverProperties = new Properties();
  private volatile Map<Property<?>, Object> values = Map.of();
  private @Nullable Consumer<DataSourceConfig> onChange;
  private volatile @Nullable String generatedName;

  /** Returns the value, or the default, or null if there is neither. */
  public <T> @Nullable T find(Property<T> property) {
    Object value = values.get(property);
    return value == null ? property.fallback() : property.type().cast(value);
  }

  /** Returns the value of a property that has a default. */
  public <T> T get(Property<T> property) {
    return Objects.requireNonNull(find(property));
  }

  /** Returns text without the space around it, or null if it is blank. */
  @Nullable String text(Property<String> property) {
    String value = find(property);
    return value == null || value.isBlank() ? null : value.strip();
  }

  boolean isSet(Property<?> property) {
    return values.containsKey(property);
  }

  /** Sets a value; null restores the default. */
  public synchronized <T> void set(Property<T> property, @Nullable T value) {
    if (!property.live()) {
      requireUnsealed(property.name());
    }
    if (value instanceof Number number && number.longValue() < property.least()) {
      throw invalid(
          "%s is %s. Set it to %s or more.".formatted(property.name(), value, property.least()));
    }
    Map<Property<?>, Object> before = values;
    Map<Property<?>, Object> after = new HashMap<>(before);
    after.compute(property, (key, old) -> value);
    values = after;
    if (onChange != null) {
      try {
        onChange.accept(DataSourceConfig.of(this));
      } catch (RuntimeException refused) {
        values = before;
        throw refused;
      }
    }
  }

  /** Replaces a value with one computed from it, atomically. */
  public synchronized <T> void update(Property<T> property, UnaryOperator<T> change) {
    set(property, change.apply(get(property)));
  }

  /** Returns the live driver properties, which binders fill through the getter. */
  public Properties driverProperties() {
    return driverProperties;
  }

  /** Adds one. Adding it in bulk could size the table, and so order it, unlike HikariCP's. */
  public synchronized void addDriverProperty(String name, Object value) {
    requireUnsealed("dataSourceProperties");
    driverProperties.put(name, value);
  }

  /** Adds driver properties. */
  public synchronized void addDriverProperties(Map<?, ?> more) {
    requireUnsealed("dataSourceProperties");
    driverProperties.putAll(more);
  }

  /** Returns the limit on one connect, in milliseconds. */
  public long connectTimeout() {
    long wait = get(CONNECTION_TIMEOUT);
    // A short wait for the pool says nothing about how long a login takes.
    return isSet(CONNECT_TIMEOUT) ? get(CONNECT_TIMEOUT) : wait == 0 ? 0 : Math.max(wait, 30_000);
  }

  /** Returns which borrows are traced. Whoever sets a leak threshold expects every stack. */
  public BorrowTraces borrowTraces() {
    boolean hunting = isSet(LEAK_DETECTION_THRESHOLD) && get(LEAK_DETECTION_THRESHOLD) > 0;
    return Objects.requireNonNullElse(
        find(BORROW_TRACES), hunting ? BorrowTraces.ALWAYS : BorrowTraces.SAMPLED);
  }

  /** Returns the pool's name, making one up if it has none. */
  public String name() {
    String name = text(POOL_NAME);
    if (name == null) {
      name = generatedName;
    }
    return name == null ? generateName() : name;
  }

  private synchronized String generateName() {
    if (generatedName == null) {
      generatedName = "CisternPool-" + UNNAMED.incrementAndGet();
    }
    return generatedName;
  }

  /** Checks the values against each other, and from now on reports changes to {@code onChange}. */
  public synchronized DataSourceConfig seal(Consumer<DataSourceConfig> onChange) {
    unseal();
    StartupChecks.apply(this);
    set(POOL_NAME, name());
    DataSourceConfig settings = DataSourceConfig.of(this);
    this.onChange = onChange;
    return settings;
  }

  /** Lets every value change again, after a start that failed. */
  public synchronized void unseal() {
    onChange = null;
  }

  /** Returns the exception for a bad setting. */
  public IllegalArgumentException invalid(String problem) {
    String name = text(POOL_NAME);
    return new IllegalArgumentException(
        name == null ? problem : "Pool \"%s\": %s".formatted(name, problem));
  }

  private void requireUnsealed(String property) {
    if (onChange != null) {
      throw new IllegalStateException(
          "Pool \"%s\" has started, so %s can no longer change. Set it before the first connection."
              .formatted(name(), property));
    }
  }
}
