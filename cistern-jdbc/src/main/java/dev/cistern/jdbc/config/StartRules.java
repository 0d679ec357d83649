package dev.cistern.jdbc.config;

import static dev.cistern.jdbc.config.Property.CONNECTION_TIMEOUT;
import static dev.cistern.jdbc.config.Property.CONNECT_TIMEOUT;
import static dev.cistern.jdbc.config.Property.DATA_SOURCE;
import static dev.cistern.jdbc.config.Property.DATA_SOURCE_CLASS_NAME;
import static dev.cistern.jdbc.config.Property.DATA_SOURCE_JNDI;
import static dev.cistern.jdbc.config.Property.DRIVER_CLASS_NAME;
import static dev.cistern.jdbc.config.Property.FLEET_BUDGET;
import static dev.cistern.jdbc.config.Property.FLEET_NAME;
import static dev.cistern.jdbc.config.Property.IDLE_TIMEOUT;
import static dev.cistern.jdbc.config.Property.JDBC_URL;
import static dev.cistern.jdbc.config.Property.KEEPALIVE_TIME;
import static dev.cistern.jdbc.config.Property.LEAK_DETECTION_THRESHOLD;
import static dev.cistern.jdbc.config.Property.MAXIMUM_POOL_SIZE;
import static dev.cistern.jdbc.config.Property.MAX_LIFETIME;
import static dev.cistern.jdbc.config.Property.MINIMUM_IDLE;
import static dev.cistern.jdbc.config.Property.NETWORK_TIMEOUT;
import static dev.cistern.jdbc.config.Property.POOLER;
import static dev.cistern.jdbc.config.Property.RECLAIM_AFTER;
import static dev.cistern.jdbc.config.Property.STATEMENT_TIMEOUT;
import static dev.cistern.jdbc.config.Property.VALIDATION_TIMEOUT;

import dev.cistern.jdbc.Pooler;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What is checked once, when the pool starts. A configuration that starts on HikariCP must start
 * here and behave alike, so a time that HikariCP replaces is replaced too, but never silently.
 */
final class StartRules {
  private static final Logger log = LoggerFactory.getLogger(StartRules.class);

  private final Draft draft;

  private StartRules(Draft draft) {
    this.draft = draft;
  }

  static void apply(Draft draft) {
    StartRules rules = new StartRules(draft);
    if (System.getProperty("hikaricp.configurationFile") != null) {
      rules.warn(
          "the system property hikaricp.configurationFile is not read. Load that file into a"
              + " Properties, and pass it to the constructor.");
    }
    rules.checkSource();
    rules.checkFleet();
    rules.settleSize();
    rules.settleLifetimes();
    rules.questionShortTimes();
  }

  private void checkSource() {
    boolean url = draft.text(JDBC_URL) != null;
    boolean className = draft.text(DATA_SOURCE_CLASS_NAME) != null;
    if (draft.isSet(DATA_SOURCE)) {
      if (className) {
        warn("dataSource is set, so dataSourceClassName is ignored. Remove one.");
      }
    } else if (className && draft.text(DRIVER_CLASS_NAME) != null) {
      throw draft.invalid("driverClassName and dataSourceClassName are both set. Remove one.");
    } else if (className && url) {
      warn("dataSourceClassName is set, so jdbcUrl is ignored. Remove one.");
    } else if (!className && !url && draft.text(DATA_SOURCE_JNDI) == null) {
      throw draft.invalid(
          "jdbcUrl is not set. Set it, or one of dataSource, dataSourceClassName and"
              + " dataSourceJNDI.");
    }
  }

  private void checkFleet() {
    String name = draft.text(FLEET_NAME);
    int budget = draft.get(FLEET_BUDGET);
    Pooler pooler = draft.get(POOLER);
    if (name == null && budget > 0) {
      throw draft.invalid(
          "fleetBudget is %s but fleetName is not set. Give every pool that shares the budget one name."
              .formatted(budget));
    }
    if (name != null && budget == 0) {
      throw draft.invalid(
          "fleetName is \"%s\" but fleetBudget is not set. Set it to the most connections that the fleet may hold."
              .formatted(Spelling.quotable(name)));
    }
    if (name != null && (pooler == Pooler.TRANSACTION || pooler == Pooler.STATEMENT)) {
      throw draft.invalid(
          ("fleetBudget needs session locks, which do not work with pooler=%s. Remove fleetName and"
                  + " fleetBudget, and cap the server connections in the pooler.")
              .formatted(pooler));
    }
  }

  private void settleSize() {
    int max = draft.get(MAXIMUM_POOL_SIZE);
    int min = draft.get(MINIMUM_IDLE);
    if (min > max) {
      warn(
          "minimumIdle is %s but maximumPoolSize is %s, so %s is used. Lower minimumIdle, or raise maximumPoolSize."
              .formatted(min, max, max));
    }
    if (min < 0 || min > max) {
      draft.set(MINIMUM_IDLE, max);
    }
  }

  private void settleLifetimes() {
    replaceIfUnder(MAX_LIFETIME, 30_000, 1_800_000);
    replaceIfUnder(KEEPALIVE_TIME, 30_000, 0);
    long lifetime = draft.get(MAX_LIFETIME);
    if (lifetime > 0 && draft.get(KEEPALIVE_TIME) >= lifetime) {
      turnOff(KEEPALIVE_TIME, lifetime);
    }
    if (draft.get(MINIMUM_IDLE) < draft.get(MAXIMUM_POOL_SIZE)) {
      if (lifetime > 0 && draft.get(IDLE_TIMEOUT) > lifetime - 1_000) {
        turnOff(IDLE_TIMEOUT, lifetime);
      }
      replaceIfUnder(IDLE_TIMEOUT, 10_000, 600_000);
    } else if (draft.isSet(IDLE_TIMEOUT) && draft.get(IDLE_TIMEOUT) > 0) {
      warn(
          "idleTimeout has no effect while minimumIdle equals maximumPoolSize. Lower minimumIdle"
              + " to let the pool shrink.");
    }
  }

  private void replaceIfUnder(Property<Long> time, long least, long replacement) {
    long value = draft.get(time);
    if (value != 0 && value < least) {
      String outcome = replacement == 0 ? "it is turned off" : replacement + " ms is used";
      warn(
          "%s is %s ms, under the least of %s ms, so %s.%s"
              .formatted(time.name(), value, least, outcome, unitHint(value)));
      draft.set(time, replacement);
    }
  }

  private void turnOff(Property<Long> time, long lifetime) {
    if (draft.isSet(time)) {
      warn(
          "%s is %s ms but connections end at a maxLifetime of %s ms, so it is turned off. Lower it, or raise maxLifetime."
              .formatted(time.name(), draft.get(time), lifetime));
    }
    draft.set(time, 0L);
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
      long value = draft.get(time);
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
    log.warn("Pool \"{}\": {}", draft.name(), problem);
  }
}
