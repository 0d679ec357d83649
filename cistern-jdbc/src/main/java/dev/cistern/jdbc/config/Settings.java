package dev.cistern.jdbc.config;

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
public record Settings(
    String poolName,
    int maximumPoolSize,
    int minimumIdle,
    int maxWaiters,
    boolean failFast,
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
    boolean requestBoundaries,
    SessionReset sessionReset,
    @Nullable Budget budget,
    Pooler pooler,
    boolean strictPooler,
    @Nullable String fleetName,
    int fleetBudget,
    @Nullable EvictionRule evictionRule,
    @Nullable ThreadFactory threadFactory,
    Source source) {
  public static final Duration NO_LIMIT = ChronoUnit.FOREVER.getDuration();

  static Settings of(Draft draft) {
    int max = draft.get(Property.MAXIMUM_POOL_SIZE);
    return new Settings(
        draft.name(),
        max,
        Math.min(draft.get(Property.MINIMUM_IDLE), max),
        draft.get(Property.MAX_WAITERS),
        draft.get(Property.FAIL_FAST),
        draft.borrowTraces(),
        limit(draft.get(Property.CONNECTION_TIMEOUT)),
        limit(draft.connectTimeout()),
        limit(draft.get(Property.VALIDATION_TIMEOUT)),
        limit(draft.get(Property.IDLE_TIMEOUT)),
        limit(draft.get(Property.MAX_LIFETIME)),
        limit(draft.get(Property.KEEPALIVE_TIME)),
        limit(draft.get(Property.LEAK_DETECTION_THRESHOLD)),
        limit(draft.get(Property.RECLAIM_AFTER)),
        draft.get(Property.INITIALIZATION_FAIL_TIMEOUT),
        (int) Math.min(draft.get(Property.NETWORK_TIMEOUT), Integer.MAX_VALUE),
        draft.get(Property.STATEMENT_TIMEOUT),
        draft.get(Property.AUTO_COMMIT),
        draft.get(Property.READ_ONLY),
        Isolation.of(draft),
        draft.text(Property.CATALOG),
        draft.text(Property.SCHEMA),
        draft.text(Property.CONNECTION_INIT_SQL),
        draft.text(Property.CONNECTION_TEST_QUERY),
        draft.get(Property.ALLOW_POOL_SUSPENSION),
        draft.get(Property.REQUEST_BOUNDARIES)
            || Boolean.getBoolean("com.zaxxer.hikari.enableRequestBoundaries"),
        draft.get(Property.SESSION_RESET),
        draft.find(Property.BUDGET),
        draft.get(Property.POOLER),
        draft.get(Property.STRICT_POOLER),
        draft.text(Property.FLEET_NAME),
        draft.get(Property.FLEET_BUDGET),
        draft.find(Property.EVICTION_RULE),
        draft.find(Property.THREAD_FACTORY),
        Source.of(draft));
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
