package dev.cistern.spring.internal.jdbc;

import dev.cistern.jdbc.CisternDataSource;
import java.beans.PropertyDescriptor;
import java.sql.Connection;
import java.util.List;
import java.util.Properties;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import org.springframework.beans.BeanUtils;
import org.springframework.boot.context.properties.bind.BindContext;
import org.springframework.boot.context.properties.bind.BindHandler;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.bind.DataObjectPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName.Form;
import org.springframework.boot.context.properties.source.ConfigurationPropertySource;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.boot.context.properties.source.IterableConfigurationPropertySource;
import org.springframework.core.env.Environment;
import org.springframework.core.env.SystemEnvironmentPropertySource;

/** Binds HikariCP's prefix and then Cistern's onto a data source, and points out unknown keys. */
final class SettingsBinder {
  private static final ConfigurationPropertyName HIKARI =
      ConfigurationPropertyName.of("spring.datasource.hikari");
  private static final ConfigurationPropertyName CISTERN =
      ConfigurationPropertyName.of("spring.datasource.cistern");
  private static final int SETTING = CISTERN.getNumberOfElements();

  /**
   * HikariCP ignores any other key under its prefix. Were such a key to take effect here, a
   * forgotten {@code url} could send the application to another database.
   */
  private static final Set<String> SETTINGS_OF_HIKARI =
      Set.of(
          """
          allowpoolsuspension autocommit catalog connectioninitsql connectiontestquery
          connectiontimeout credentials credentialsprovider credentialsproviderclassname datasource
          datasourceclassname datasourcejndi datasourceproperties driverclassname
          exceptionoverrideclassname healthcheckproperties healthcheckregistry idletimeout
          initializationfailtimeout isolateinternalqueries jdbcurl keepalivetime
          leakdetectionthreshold logintimeout logwriter maximumpoolsize maxlifetime metricregistry
          minimumidle password poolname readonly registermbeans scheduledexecutor schema
          threadfactory transactionisolation username validationtimeout
          """
              .split("\\s+"));

  private final Iterable<ConfigurationPropertySource> sources;
  private final Binder binder;

  SettingsBinder(Environment environment) {
    sources = ConfigurationPropertySources.get(environment);
    binder = Binder.get(environment);
  }

  void bind(CisternDataSource target) {
    for (ConfigurationPropertyName prefix : List.of(HIKARI, CISTERN)) {
      for (ConfigurationPropertySource source : sources) {
        // An environment variable's underscores do not say where one name ends.
        if (source instanceof IterableConfigurationPropertySource names
            && !(source.getUnderlyingSource() instanceof SystemEnvironmentPropertySource)) {
          names.stream().filter(prefix::isAncestorOf).forEach(SettingsBinder::check);
        }
      }
      binder.bind(prefix, Bindable.ofInstance(target), new DurationBinding(new OnlySettings()));
    }
  }

  private static void check(ConfigurationPropertyName name) {
    String problem = problemWith(name);
    if (problem == null) {
      return;
    }
    if (CISTERN.isAncestorOf(name)) {
      throw new IllegalArgumentException(name + ": " + problem);
    }
    // With HikariCP the application starts in spite of such a key.
    LoggerFactory.getLogger(SettingsBinder.class).warn("{} is ignored. {}", name, problem);
  }

  private static @Nullable String problemWith(ConfigurationPropertyName name) {
    String setting = name.getElement(SETTING, Form.UNIFORM);
    if (setting.equals("datasource") && name.getNumberOfElements() > SETTING + 1) {
      return "A property of the driver is written data-source-properties.%s."
          .formatted(name.getLastElement(Form.ORIGINAL));
    }
    for (PropertyDescriptor known : BeanUtils.getPropertyDescriptors(CisternDataSource.class)) {
      if (known.getWriteMethod() != null && known.getName().equalsIgnoreCase(setting)) {
        return isUnknownToHikari(name)
            ? "HikariCP has no such setting. For Cistern's, write %s.%s."
                .formatted(CISTERN, DataObjectPropertyName.toDashedForm(known.getName()))
            : null;
      }
    }
    // The data source's own refusal names the nearest setting, or what replaces this one.
    Properties alone = new Properties();
    alone.put(name.getElement(SETTING, Form.ORIGINAL), "");
    try {
      new CisternDataSource(alone).close();
      return null;
    } catch (IllegalArgumentException refusal) {
      return refusal.getMessage();
    }
  }

  private static boolean isUnknownToHikari(ConfigurationPropertyName name) {
    return HIKARI.isAncestorOf(name)
        && !SETTINGS_OF_HIKARI.contains(name.getElement(SETTING, Form.UNIFORM));
  }

  /**
   * Skips what HikariCP would ignore. The variable {@code ..._CONNECTION_TIMEOUT} also reads as the
   * timeout of a property "connection", whose getter would start the pool.
   */
  private static final class OnlySettings implements BindHandler {
    @Override
    @SuppressWarnings("NullAway") // Null skips the property, as Spring documents.
    public <T> @Nullable Bindable<T> onStart(
        ConfigurationPropertyName name, Bindable<T> target, BindContext context) {
      return target.getType().toClass() == Connection.class || isUnknownToHikari(name)
          ? null
          : target;
    }
  }
}
