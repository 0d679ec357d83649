package dev.cistern.jdbc.internal.config;

import dev.cistern.BorrowTraces;
import dev.cistern.Budget;
import dev.cistern.jdbc.EvictionRule;
import dev.cistern.jdbc.Pooler;
import dev.cistern.jdbc.SessionReset;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.OptionalInt;
import java.util.concurrent.ThreadFactory;
import org.jspecify.annotations.Nullable;

/**
 * A checked snapshot of a data source's settings. A {@link Duration} that is turned off is {@link
 * #NO_LIMIT}, as the engine expects; a number of milliseconds that is turned off is 0, as JDBC
 * does.
 */
public record DataSourceConfig(
    String poolName,
    int maximumPoolSize,
    int minimumIdle,
    int maxWaiters,
    boolean failFast,
    boolean fairShares,
    BorrowTraces borrowTraces,
    Duration connectionTimeout,
    Duration connectTimeout,
    Duration validationTimeout,
    Duration idleTimeout,
    Duration maxLifetime,
    Duration keepaliveTime,
    Duration leakDetectionThreshold,
    Duration reclaimAfter,
    long initializationFailTimeout,
    int networkTimeoutMillis,
    long statementTimeoutMillis,
    boolean autoCommit,
    boolean readOnly,
    OptionalInt isolation,
    @Nullable String catalog,
    @Nullable String schema,
    @Nullable String connectionInitSql,
    @Nullable String connectionTestQuery,
    boolean allowPoolSuspension,
    boolean earlyRelease,
    boolean requestBoundaries,
    SessionReset sessionReset,
    @Nullable String sessionResetSql,
    @Nullable Budget budget,
    Pooler pooler,
    boolean strictPooler,
    @Nullable String fleetName,
    int fleetBudget,
    @Nullable EvictionRule evictionRule,
    @Nullable ThreadFactory threadFactory,
    ConnectionSource source) {
  public static final Duration NO_LIMIT = ChronoUnit.FOREVER.getDuration();

  static DataSourceConfig of(MutableConfig config) {
    int max = config.get(Property.MAXIMUM_POOL_SIZE);
    return new DataSourceConfig(
        config.name(),
        max,
        Math.min(config.get(Property.MINIMUM_IDLE), max),
        config.get(Property.MAX_WAITERS),
        config.get(Property.FAIL_FAST),
        config.get(Property.FAIR_SHARES),
        config.borrowTraces(),
        limit(config.get(Property.CONNECTION_TIMEOUT)),
        limit(config.connectTimeout()),
        limit(config.get(Property.VALIDATION_TIMEOUT)),
        limit(config.get(Property.IDLE_TIMEOUT)),
        limit(config.get(Property.MAX_LIFETIME)),
        limit(config.get(Property.KEEPALIVE_TIME)),
        limit(config.get(Property.LEAK_DETECTION_THRESHOLD)),
        limit(config.get(Property.RECLAIM_AFTER)),
        config.get(Property.INITIALIZATION_FAIL_TIMEOUT),
        (int) Math.min(config.get(Property.NETWORK_TIMEOUT), Integer.MAX_VALUE),
        config.get(Property.STATEMENT_TIMEOUT),
        config.get(Property.AUTO_COMMIT),
        config.get(Property.READ_ONLY),
        Isolation.of(config),
        config.text(Property.CATALOG),
        config.text(Property.SCHEMA),
        config.text(Property.CONNECTION_INIT_SQL),
        config.text(Property.CONNECTION_TEST_QUERY),
        config.get(Property.ALLOW_POOL_SUSPENSION),
        config.get(Property.EARLY_RELEASE),
        config.get(Property.REQUEST_BOUNDARIES)
            || Boolean.getBoolean("com.zaxxer.hikari.enableRequestBoundaries"),
        config.get(Property.SESSION_RESET),
        config.text(Property.SESSION_RESET_SQL),
        config.find(Property.BUDGET),
        config.get(Property.POOLER),
        config.get(Property.STRICT_POOLER),
        config.text(Property.FLEET_NAME),
        config.get(Property.FLEET_BUDGET),
        config.find(Property.EVICTION_RULE),
        config.find(Property.THREAD_FACTORY),
        ConnectionSource.of(config));
  }

  private static Duration limit(long millis) {
    return millis > 0 ? Duration.ofMillis(millis) : NO_LIMIT;
  }

  /** Leaves out the init SQL, which may hold a secret. */
  @Override
  public String toString() {
    return "Settings of " + poolName;
  }
}
