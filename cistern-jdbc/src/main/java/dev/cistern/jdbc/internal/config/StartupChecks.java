package dev.cistern.jdbc.internal.config;

import static dev.cistern.jdbc.internal.config.Property.CONNECTION_TIMEOUT;
import static dev.cistern.jdbc.internal.config.Property.CONNECT_TIMEOUT;
import static dev.cistern.jdbc.internal.config.Property.DATA_SOURCE;
import static dev.cistern.jdbc.internal.config.Property.DATA_SOURCE_CLASS_NAME;
import static dev.cistern.jdbc.internal.config.Property.DATA_SOURCE_JNDI;
import static dev.cistern.jdbc.internal.config.Property.DRIVER_CLASS_NAME;
import static dev.cistern.jdbc.internal.config.Property.FLEET_BUDGET;
import static dev.cistern.jdbc.internal.config.Property.FLEET_NAME;
import static dev.cistern.jdbc.internal.config.Property.IDLE_TIMEOUT;
import static dev.cistern.jdbc.internal.config.Property.JDBC_URL;
import static dev.cistern.jdbc.internal.config.Property.KEEPALIVE_TIME;
import static dev.cistern.jdbc.internal.config.Property.LEAK_DETECTION_THRESHOLD;
import static dev.cistern.jdbc.internal.config.Property.MAXIMUM_POOL_SIZE;
import static dev.cistern.jdbc.internal.config.Property.MAX_LIFETIME;
import static dev.cistern.jdbc.internal.config.Property.MINIMUM_IDLE;
import static dev.cistern.jdbc.internal.config.Property.NETWORK_TIMEOUT;
import static dev.cistern.jdbc.internal.config.Property.POOLER;
import static dev.cistern.jdbc.internal.config.Property.RECLAIM_AFTER;
import static dev.cistern.jdbc.internal.config.Property.STATEMENT_TIMEOUT;
import static dev.cistern.jdbc.internal.config.Property.VALIDATION_TIMEOUT;

import dev.cistern.jdbc.Pooler;
import dev.cistern.jdbc.SessionReset;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What is checked once, when the pool starts. A configuration that starts on HikariCP must start
 * here and behave alike, so a time that HikariCP replaces is replaced too, but never silently.
 */
final class StartupChecks {
  private static final Logger log = LoggerFactory.getLogger(StartupChecks.class);

  private final MutableConfig config;

  private StartupChecks(MutableConfig config) {
    this.config = config;
  }

  static void apply(MutableConfig config) {
    StartupChecks rules = new StartupChecks(config);
    rules.checkSource();
    rules.checkFleet();
    if (config.get(Property.EARLY_RELEASE)
        && config.get(Property.SESSION_RESET) == SessionReset.NEVER) {
      throw config.invalid(
          "earlyRelease is true but sessionReset is NEVER, so the pool cannot tell when a borrower needs its session. Remove one.");
    }
    rules.settleSize();
    rules.settleLifetimes();
    rules.questionShortTimes();
  }

  private void checkSource() {
    boolean url = config.text(JDBC_URL) != null;
    boolean className = config.text(DATA_SOURCE_CLASS_NAME) != null;
    if (config.isSet(DATA_SOURCE)) {
      if (className) {
        warn("dataSource is set, so dataSourceClassName is ignored. Remove one.");
      }
    } else if (className && config.text(DRIVER_CLASS_NAME) != null) {
      throw config.invalid("driverClassName and dataSourceClassName are both set. Remove one.");
    } else if (className && url) {
      warn("dataSourceClassName is set, so jdbcUrl is ignored. Remove one.");
    } else if (!className && !url && config.text(DATA_SOURCE_JNDI) == null) {
      throw config.invalid(
          "jdbcUrl is not set. Set it, or one of dataSource, dataSourceClassName and"
              + " dataSourceJNDI.");
    }
  }

  private void checkFleet() {
    String name = config.text(FLEET_NAME);
    int budget = config.get(FLEET_BUDGET);
    Pooler pooler = config.get(POOLER);
    if (name == null && budget > 0) {
      throw config.invalid(
          "fleetBudget is %s but fleetName is not set. Give every pool that shares the budget one name."
              .formatted(budget));
    }
    if (name != null && budget == 0) {
      throw config.invalid(
          "fleetName is \"%s\" but fleetBudget is not set. Set it to the most connections that the fleet may hold."
              .formatted(NameMatcher.quotable(name)));
    }
    if (name != null && (pooler == Pooler.TRANSACTION || pooler == Pooler.STATEMENT)) {
      throw config.invalid(
          ("fleetBudget needs session locks, which do not work with pooler=%s. Remove fleetName and"
                  + " fleetBudget, and cap the server connections in the pooler.")
              .formatted(pooler));
    }
  }

  private void settleSize() {
    int max = config.get(MAXIMUM_POOL_SIZE);
    int min = config.get(MINIMUM_IDLE);
    if (min > max) {
      warn(
          "minimumIdle is %s but maximumPoolSize is %s, so %s is used. Lower minimumIdle, or raise maximumPoolSize."
              .formatted(min, max, max));
    }
    if (min < 0 || min > max) {
      config.set(MINIMUM_IDLE, max);
    }
  }

  private void settleLifetimes() {
    replaceIfUnder(MAX_LIFETIME, 30_000, 1_800_000);
    replaceIfUnder(KEEPALIVE_TIME, 30_000, 0);
    long lifetime = config.get(MAX_LIFETIME);
    if (lifetime > 0 && config.get(KEEPALIVE_TIME) >= lifetime) {
      turnOff(KEEPALIVE_TIME, lifetime);
    }
    if (config.get(MINIMUM_IDLE) < config.get(MAXIMUM_POOL_SIZE)) {
      if (lifetime > 0 && config.get(IDLE_TIMEOUT) > lifetime - 1_000) {
        turnOff(IDLE_TIMEOUT, lifetime);
      }
      replaceIfUnder(IDLE_TIMEOUT, 10_000, 600_000);
    } else if (config.isSet(IDLE_TIMEOUT) && config.get(IDLE_TIMEOUT) > 0) {
      warn(
          "idleTimeout has no effect while minimumIdle equals maximumPoolSize. Lower minimumIdle"
              + " to let the pool shrink.");
    }
  }

  private void replaceIfUnder(Property<Long> time, long least, long replacement) {
    long value = config.get(time);
    if (value != 0 && value < least) {
      String outcome = replacement == 0 ? "it is turned off" : replacement + " ms is used";
      warn(
          "%s is %s ms, under the least of %s ms, so %s.%s"
              .formatted(time.name(), value, least, outcome, unitHint(value)));
      config.set(time, replacement);
    }
  }

  private void turnOff(Property<Long> time, long lifetime) {
    if (config.isSet(time)) {
      warn(
          "%s is %s ms but connections end at a maxLifetime of %s ms, so it is turned off. Lower it, or raise maxLifetime."
              .formatted(time.name(), config.get(time), lifetime));
    }
    config.set(time, 0L);
  }

  private void questionShortTimes() {
    for (Property<Long> time :
        List.of(
            CONNECTION_TIMEOUT,
            CONNECT_TIMEOUT,
            VALIDATION_TIMEOUT,
            NETWORK_TIMEOUT,
            STATEMENT_TIMEOUT,
            LEAK_DETECTION_THRESHOLD,
            RECLAIM_AFTER)) {
      long value = config.get(time);
      if (value > 0 && value < 250) {
        warn("%s is only %s ms.%s".formatted(time.name(), value, unitHint(value)));
      }
    }
  }

  private static String unitHint(long value) {
    return value < 0
        ? " Use 0 to turn it off."
        : " Times are in milliseconds: for %s seconds, write %s.".formatted(value, value * 1_000);
  }

  private void warn(String problem) {
    log.warn("Pool \"{}\": {}", config.name(), problem);
  }
}
