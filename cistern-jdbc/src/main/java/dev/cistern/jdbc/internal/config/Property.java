package dev.cistern.jdbc.internal.config;

import dev.cistern.BorrowTraces;
import dev.cistern.Budget;
import dev.cistern.jdbc.Credentials;
import dev.cistern.jdbc.CredentialsProvider;
import dev.cistern.jdbc.EvictionRule;
import dev.cistern.jdbc.Pooler;
import dev.cistern.jdbc.SessionReset;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ThreadFactory;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/**
 * One row of the table of settings.
 *
 * @param fallback the value while none is set
 * @param least the lowest value that a number may have
 * @param live whether it may change while the pool runs
 */
public record Property<T>(
    String name, Class<T> type, @Nullable T fallback, long least, boolean live) {
  private static final long ANY = Long.MIN_VALUE;

  public static final Property<Integer> MAXIMUM_POOL_SIZE = count("maximumPoolSize", 10, 1);
  public static final Property<Integer> MINIMUM_IDLE = count("minimumIdle", -1, 0);
  public static final Property<Integer> MAX_WAITERS = count("maxWaiters", Integer.MAX_VALUE, 0);
  public static final Property<Boolean> FAIL_FAST = live("failFast", Boolean.class, false);
  public static final Property<Boolean> FAIR_SHARES = live("fairShares", Boolean.class, false);
  public static final Property<BorrowTraces> BORROW_TRACES =
      live("borrowTraces", BorrowTraces.class, null);

  public static final Property<Long> CONNECTION_TIMEOUT = time("connectionTimeout", 30_000, 0);
  public static final Property<Long> CONNECT_TIMEOUT = time("connectTimeout", 0, 0);
  public static final Property<Long> VALIDATION_TIMEOUT = time("validationTimeout", 5_000, 1);
  public static final Property<Long> NETWORK_TIMEOUT = time("networkTimeout", 0, 0);
  public static final Property<Long> STATEMENT_TIMEOUT = time("statementTimeout", 0, 0);
  public static final Property<Long> IDLE_TIMEOUT = time("idleTimeout", 600_000, 0);
  public static final Property<Long> RECLAIM_AFTER = time("reclaimAfter", 0, 0);
  // HikariCP starts with a negative value for any of these four.
  public static final Property<Long> MAX_LIFETIME = time("maxLifetime", 1_800_000, ANY);
  public static final Property<Long> KEEPALIVE_TIME = time("keepaliveTime", 120_000, ANY);
  public static final Property<Long> LEAK_DETECTION_THRESHOLD =
      time("leakDetectionThreshold", 60_000, ANY);
  public static final Property<Long> INITIALIZATION_FAIL_TIMEOUT =
      fixed("initializationFailTimeout", Long.class, 1L);

  public static final Property<String> JDBC_URL = text("jdbcUrl");
  public static final Property<String> DRIVER_CLASS_NAME = text("driverClassName");
  public static final Property<String> DATA_SOURCE_CLASS_NAME = text("dataSourceClassName");
  public static final Property<String> DATA_SOURCE_JNDI = text("dataSourceJNDI");
  public static final Property<DataSource> DATA_SOURCE =
      fixed("dataSource", DataSource.class, null);
  public static final Property<Credentials> CREDENTIALS =
      live("credentials", Credentials.class, Credentials.of(null, null));
  public static final Property<CredentialsProvider> CREDENTIALS_PROVIDER =
      fixed("credentialsProvider", CredentialsProvider.class, null);

  public static final Property<Boolean> AUTO_COMMIT = fixed("autoCommit", Boolean.class, true);
  public static final Property<Boolean> READ_ONLY = flag("readOnly");
  public static final Property<String> TRANSACTION_ISOLATION = text("transactionIsolation");
  public static final Property<String> CATALOG = live("catalog", String.class, null);
  public static final Property<String> SCHEMA = text("schema");
  public static final Property<String> CONNECTION_INIT_SQL = text("connectionInitSql");
  public static final Property<String> CONNECTION_TEST_QUERY = text("connectionTestQuery");
  public static final Property<Boolean> ISOLATE_INTERNAL_QUERIES = flag("isolateInternalQueries");
  public static final Property<Boolean> EARLY_RELEASE = flag("earlyRelease");
  public static final Property<Boolean> REQUEST_BOUNDARIES = flag("requestBoundaries");
  public static final Property<SessionReset> SESSION_RESET =
      fixed("sessionReset", SessionReset.class, SessionReset.AUTO);
  public static final Property<String> SESSION_RESET_SQL = text("sessionResetSql");
  public static final Property<EvictionRule> EVICTION_RULE =
      fixed("evictionRule", EvictionRule.class, null);

  public static final Property<Budget> BUDGET = fixed("budget", Budget.class, null);
  public static final Property<Pooler> POOLER = fixed("pooler", Pooler.class, Pooler.NONE);
  public static final Property<Boolean> STRICT_POOLER = flag("strictPooler");
  public static final Property<String> FLEET_NAME = text("fleetName");
  public static final Property<Integer> FLEET_BUDGET =
      new Property<>("fleetBudget", Integer.class, 0, 0, false);

  public static final Property<String> POOL_NAME = text("poolName");
  public static final Property<Boolean> REGISTER_MBEANS = flag("registerMbeans");
  public static final Property<Boolean> ALLOW_POOL_SUSPENSION = flag("allowPoolSuspension");
  public static final Property<ThreadFactory> THREAD_FACTORY =
      fixed("threadFactory", ThreadFactory.class, null);
  public static final Property<ScheduledExecutorService> SCHEDULED_EXECUTOR =
      fixed("scheduledExecutor", ScheduledExecutorService.class, null);

  private static Property<Integer> count(String name, int fallback, int least) {
    return new Property<>(name, Integer.class, fallback, least, true);
  }

  private static Property<Long> time(String name, long fallback, long least) {
    return new Property<>(name, Long.class, fallback, least, true);
  }

  private static Property<String> text(String name) {
    return fixed(name, String.class, null);
  }

  private static Property<Boolean> flag(String name) {
    return fixed(name, Boolean.class, false);
  }

  private static <T> Property<T> fixed(String name, Class<T> type, @Nullable T fallback) {
    return new Property<>(name, type, fallback, ANY, false);
  }

  private static <T> Property<T> live(String name, Class<T> type, @Nullable T fallback) {
    return new Property<>(name, type, fallback, ANY, true);
  }
}
