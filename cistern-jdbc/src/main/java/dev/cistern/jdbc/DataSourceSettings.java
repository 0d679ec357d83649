package dev.cistern.jdbc;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.cistern.BorrowTraces;
import dev.cistern.Budget;
import dev.cistern.jdbc.internal.config.DataSourceConfig;
import dev.cistern.jdbc.internal.config.ExceptionOverride;
import dev.cistern.jdbc.internal.config.Instantiator;
import dev.cistern.jdbc.internal.config.MutableConfig;
import dev.cistern.jdbc.internal.config.PropertiesLoader;
import dev.cistern.jdbc.internal.config.Property;
import java.sql.Driver;
import java.util.Properties;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ThreadFactory;
import java.util.function.Consumer;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * The JavaBean properties of a {@code CisternDataSource}: HikariCP's, under the same names, and
 * Cistern's own. Times are in milliseconds.
 *
 * <p>A setter throws {@link IllegalArgumentException} for a value out of range. Those marked "live"
 * also work while the pool runs; the others then throw {@link IllegalStateException}. All are safe
 * to call from any thread.
 */
public abstract class DataSourceSettings {
  private final MutableConfig draft = new MutableConfig();

  @SuppressWarnings("this-escape") // The setters touch only the draft, which exists by now.
  DataSourceSettings(Properties properties) {
    String file = System.getProperty("hikaricp.configurationFile");
    if (file != null) {
      PropertiesLoader.load(PropertiesLoader.read(file), this, draft);
    }
    PropertiesLoader.load(properties, this, draft);
  }

  // These three are not final, so that a subclass proxy can forward them.

  /** Checks the settings and fixes those that are not live. Later changes go to the consumer. */
  DataSourceConfig seal(Consumer<DataSourceConfig> onChange) {
    return draft.seal(onChange);
  }

  /** Undoes {@link #seal} after a start that failed. */
  void unseal() {
    draft.unseal();
  }

  /** Returns the pool's name, making one up if none is set. */
  String resolvedName() {
    return draft.name();
  }

  /** Returns the value of {@link #setJdbcUrl}. */
  public @Nullable String getJdbcUrl() {
    return draft.find(Property.JDBC_URL);
  }

  /** Sets the URL that the driver connects to. */
  public void setJdbcUrl(@Nullable String jdbcUrl) {
    draft.set(Property.JDBC_URL, jdbcUrl);
  }

  /** Returns the value of {@link #setUrl}. */
  public @Nullable String getUrl() {
    return getJdbcUrl();
  }

  /** The same as {@link #setJdbcUrl}, under the name that frameworks look for. */
  public void setUrl(@Nullable String url) {
    setJdbcUrl(url);
  }

  /** Returns the value of {@link #setUsername}. */
  public @Nullable String getUsername() {
    return getCredentials().getUsername();
  }

  /** Sets the user of new connections. Live. */
  public void setUsername(@Nullable String username) {
    draft.update(Property.CREDENTIALS, old -> old.withLogin(username, old.getPassword()));
  }

  /** Returns the value of {@link #setPassword}. */
  public @Nullable String getPassword() {
    return getCredentials().getPassword();
  }

  /** Sets the password of new connections. Live. */
  public void setPassword(@Nullable String password) {
    draft.update(Property.CREDENTIALS, old -> old.withLogin(old.getUsername(), password));
  }

  /** Returns the value of {@link #setCredentials}. */
  public Credentials getCredentials() {
    return draft.get(Property.CREDENTIALS);
  }

  /** Sets the user and the password at once, so that no connect sees half a change. Live. */
  public void setCredentials(Credentials credentials) {
    draft.set(Property.CREDENTIALS, credentials);
  }

  /** Returns the value of {@link #setCredentialsProvider}. */
  public @Nullable CredentialsProvider getCredentialsProvider() {
    return draft.find(Property.CREDENTIALS_PROVIDER);
  }

  /** Sets a source of credentials for each connect, which overrides the user and password. */
  public void setCredentialsProvider(@Nullable CredentialsProvider credentialsProvider) {
    draft.set(Property.CREDENTIALS_PROVIDER, credentialsProvider);
  }

  /** Returns the value of {@link #setCredentialsProviderClassName}. */
  public @Nullable String getCredentialsProviderClassName() {
    return classNameOf(getCredentialsProvider());
  }

  /** Sets the {@link CredentialsProvider} by the name of its class. */
  public void setCredentialsProviderClassName(@Nullable String credentialsProviderClassName) {
    setCredentialsProvider(
        instantiate(
            "credentialsProviderClassName",
            credentialsProviderClassName,
            CredentialsProvider.class));
  }

  /** Returns the value of {@link #setDriverClassName}. */
  public @Nullable String getDriverClassName() {
    return draft.find(Property.DRIVER_CLASS_NAME);
  }

  /** Sets the driver's class, for a driver that is not found by its URL. */
  public void setDriverClassName(@Nullable String driverClassName) {
    instantiate("driverClassName", driverClassName, Driver.class);
    draft.set(Property.DRIVER_CLASS_NAME, driverClassName);
  }

  /** Returns the value of {@link #setDataSourceClassName}. */
  public @Nullable String getDataSourceClassName() {
    return draft.find(Property.DATA_SOURCE_CLASS_NAME);
  }

  /** Sets a driver's {@link DataSource} class to connect through, in place of the URL. */
  public void setDataSourceClassName(@Nullable String dataSourceClassName) {
    draft.set(Property.DATA_SOURCE_CLASS_NAME, dataSourceClassName);
  }

  /** Returns the value of {@link #setDataSource}. */
  public @Nullable DataSource getDataSource() {
    return draft.find(Property.DATA_SOURCE);
  }

  /** Sets a ready-made data source to connect through, in place of any other source. */
  public void setDataSource(@Nullable DataSource dataSource) {
    draft.set(Property.DATA_SOURCE, dataSource);
  }

  /** Returns the value of {@link #setDataSourceJNDI}. */
  public @Nullable String getDataSourceJNDI() {
    return draft.find(Property.DATA_SOURCE_JNDI);
  }

  /** Sets the JNDI name of a data source to connect through if no other source is set. */
  public void setDataSourceJNDI(@Nullable String dataSourceJNDI) {
    draft.set(Property.DATA_SOURCE_JNDI, dataSourceJNDI);
  }

  /** Returns the value of {@link #setDataSourceProperties}. */
  public Properties getDataSourceProperties() {
    return draft.driverProperties();
  }

  /** Adds properties for the driver, or for the setters of {@code dataSourceClassName}. */
  public void setDataSourceProperties(Properties dataSourceProperties) {
    draft.addDriverProperties(dataSourceProperties);
  }

  /** Adds one of the {@linkplain #setDataSourceProperties driver's properties}. */
  public void addDataSourceProperty(String name, Object value) {
    draft.addDriverProperty(name, value);
  }

  /** Returns the value of {@link #setPoolName}. */
  public @Nullable String getPoolName() {
    return draft.find(Property.POOL_NAME);
  }

  /** Sets the name in messages, metrics and JMX. Default: {@code CisternPool-} and a number. */
  public void setPoolName(@Nullable String poolName) {
    draft.set(Property.POOL_NAME, poolName);
  }

  /** Returns the value of {@link #setMaximumPoolSize}. */
  public int getMaximumPoolSize() {
    return draft.get(Property.MAXIMUM_POOL_SIZE);
  }

  /** Sets the most connections, lent and idle together. Default: 10. Live. */
  public void setMaximumPoolSize(int maximumPoolSize) {
    draft.set(Property.MAXIMUM_POOL_SIZE, maximumPoolSize);
  }

  /** Returns the value of {@link #setMinimumIdle}. */
  public int getMinimumIdle() {
    return draft.get(Property.MINIMUM_IDLE);
  }

  /** Sets how many connections are kept ready. Default: {@code maximumPoolSize}. Live. */
  public void setMinimumIdle(int minimumIdle) {
    draft.set(Property.MINIMUM_IDLE, minimumIdle);
  }

  /** Returns the value of {@link #setMaxWaiters}. */
  public int getMaxWaiters() {
    return draft.get(Property.MAX_WAITERS);
  }

  /** Sets how many borrowers may wait; more are refused at once. Default: no cap. Live. */
  public void setMaxWaiters(int maxWaiters) {
    draft.set(Property.MAX_WAITERS, maxWaiters);
  }

  /** Returns the value of {@link #setFailFast}. */
  public boolean isFailFast() {
    return draft.get(Property.FAIL_FAST);
  }

  /** Sets whether borrowers are refused at once while the database is known to be down. Live. */
  public void setFailFast(boolean failFast) {
    draft.set(Property.FAIL_FAST, failFast);
  }

  /** Returns the value of {@link #setFairShares}. */
  public boolean isFairShares() {
    return draft.get(Property.FAIR_SHARES);
  }

  /** Sets whether to keep any {@link dev.cistern.Operation} from crowding out the others. Live. */
  public void setFairShares(boolean fairShares) {
    draft.set(Property.FAIR_SHARES, fairShares);
  }

  /** Returns the value of {@link #setConnectionTimeout}. */
  public long getConnectionTimeout() {
    return draft.get(Property.CONNECTION_TIMEOUT);
  }

  /** Sets how long a borrower waits. Default: 30 seconds; 0 is the longest wait. Live. */
  public void setConnectionTimeout(long connectionTimeout) {
    draft.set(
        Property.CONNECTION_TIMEOUT,
        connectionTimeout == 0 ? Integer.MAX_VALUE : connectionTimeout);
  }

  /** Returns the value of {@link #setConnectTimeout}. */
  public long getConnectTimeout() {
    return draft.connectTimeout();
  }

  /**
   * Sets the limit on one attempt to connect, log in and initialise. Default: 30 s, or a longer
   * {@link #setConnectionTimeout connectionTimeout}; 0 is none. Live.
   */
  public void setConnectTimeout(long connectTimeout) {
    draft.set(Property.CONNECT_TIMEOUT, connectTimeout);
  }

  /** Returns the value of {@link #setValidationTimeout}. */
  public long getValidationTimeout() {
    return draft.get(Property.VALIDATION_TIMEOUT);
  }

  /** Sets the limit on checking that a connection is alive. Default: 5 seconds. Live. */
  public void setValidationTimeout(long validationTimeout) {
    draft.set(Property.VALIDATION_TIMEOUT, validationTimeout);
  }

  /** Returns the value of {@link #setNetworkTimeout}. */
  public long getNetworkTimeout() {
    return draft.get(Property.NETWORK_TIMEOUT);
  }

  /** Sets the longest silence from the server. Default: 0, no limit. Live. */
  public void setNetworkTimeout(long networkTimeout) {
    draft.set(Property.NETWORK_TIMEOUT, networkTimeout);
  }

  /** Returns the value of {@link #setStatementTimeout}. */
  public long getStatementTimeout() {
    return draft.get(Property.STATEMENT_TIMEOUT);
  }

  /** Sets a deadline for each statement that runs outside any. Default: 0, none. Live. */
  public void setStatementTimeout(long statementTimeout) {
    draft.set(Property.STATEMENT_TIMEOUT, statementTimeout);
  }

  /** Returns the value of {@link #setIdleTimeout}. */
  public long getIdleTimeout() {
    return draft.get(Property.IDLE_TIMEOUT);
  }

  /**
   * Sets when idle connections beyond {@code minimumIdle} close. Default: 10 minutes; 0 is never.
   * Live.
   */
  public void setIdleTimeout(long idleTimeout) {
    draft.set(Property.IDLE_TIMEOUT, idleTimeout);
  }

  /** Returns the value of {@link #setMaxLifetime}. */
  public long getMaxLifetime() {
    return draft.get(Property.MAX_LIFETIME);
  }

  /** Sets the age at which a connection is replaced. Default: 30 minutes; 0 is never. Live. */
  public void setMaxLifetime(long maxLifetime) {
    draft.set(Property.MAX_LIFETIME, maxLifetime);
  }

  /** Returns the value of {@link #setKeepaliveTime}. */
  public long getKeepaliveTime() {
    return draft.get(Property.KEEPALIVE_TIME);
  }

  /** Sets how often an idle connection is checked. Default: 2 minutes; 0 is never. Live. */
  public void setKeepaliveTime(long keepaliveTime) {
    draft.set(Property.KEEPALIVE_TIME, keepaliveTime);
  }

  /** Returns the value of {@link #setInitializationFailTimeout}. */
  public long getInitializationFailTimeout() {
    return draft.get(Property.INITIALIZATION_FAIL_TIMEOUT);
  }

  /**
   * Sets how long the start tries for a first connection before it fails. Default: 1, one try. With
   * 0 the pool starts though that try fails, and with less it makes none.
   */
  public void setInitializationFailTimeout(long initializationFailTimeout) {
    draft.set(Property.INITIALIZATION_FAIL_TIMEOUT, initializationFailTimeout);
  }

  /** Returns the value of {@link #setLeakDetectionThreshold}. */
  public long getLeakDetectionThreshold() {
    return draft.get(Property.LEAK_DETECTION_THRESHOLD);
  }

  /** Sets when a lent connection is reported as a leak. Default: 1 minute; 0 is never. Live. */
  public void setLeakDetectionThreshold(long leakDetectionThreshold) {
    draft.set(Property.LEAK_DETECTION_THRESHOLD, leakDetectionThreshold);
  }

  /** Returns the value of {@link #setBorrowTraces}. */
  public BorrowTraces getBorrowTraces() {
    return draft.borrowTraces();
  }

  /**
   * Sets which borrows record their stack. Default: {@code SAMPLED}, or {@code ALWAYS} once {@code
   * leakDetectionThreshold} is set. Live.
   */
  public void setBorrowTraces(BorrowTraces borrowTraces) {
    draft.set(Property.BORROW_TRACES, borrowTraces);
  }

  /** Returns the value of {@link #setReclaimAfter}. */
  public long getReclaimAfter() {
    return draft.get(Property.RECLAIM_AFTER);
  }

  /** Sets when a lent connection is taken back and destroyed. Default: 0, never. Live. */
  public void setReclaimAfter(long reclaimAfter) {
    draft.set(Property.RECLAIM_AFTER, reclaimAfter);
  }

  /** Returns the value of {@link #setAutoCommit}. */
  public boolean isAutoCommit() {
    return draft.get(Property.AUTO_COMMIT);
  }

  /** Sets the auto-commit mode in which connections are lent. Default: true. */
  public void setAutoCommit(boolean autoCommit) {
    draft.set(Property.AUTO_COMMIT, autoCommit);
  }

  /** Returns the value of {@link #setReadOnly}. */
  public boolean isReadOnly() {
    return draft.get(Property.READ_ONLY);
  }

  /** Sets whether connections are lent read-only. Default: false. */
  public void setReadOnly(boolean readOnly) {
    draft.set(Property.READ_ONLY, readOnly);
  }

  /** Returns the value of {@link #setTransactionIsolation}. */
  public @Nullable String getTransactionIsolation() {
    return draft.find(Property.TRANSACTION_ISOLATION);
  }

  /** Sets the isolation, such as {@code TRANSACTION_SERIALIZABLE}. Default: the driver's. */
  public void setTransactionIsolation(@Nullable String transactionIsolation) {
    draft.set(Property.TRANSACTION_ISOLATION, transactionIsolation);
  }

  /** Returns the value of {@link #setCatalog}. */
  public @Nullable String getCatalog() {
    return draft.find(Property.CATALOG);
  }

  /** Sets the catalog of new connections. Default: the driver's. Live. */
  public void setCatalog(@Nullable String catalog) {
    draft.set(Property.CATALOG, catalog);
  }

  /** Returns the value of {@link #setSchema}. */
  public @Nullable String getSchema() {
    return draft.find(Property.SCHEMA);
  }

  /** Sets the schema of connections. Default: the driver's. */
  public void setSchema(@Nullable String schema) {
    draft.set(Property.SCHEMA, schema);
  }

  /** Returns the value of {@link #setConnectionInitSql}. */
  public @Nullable String getConnectionInitSql() {
    return draft.find(Property.CONNECTION_INIT_SQL);
  }

  /** Sets SQL that runs once on each new connection. */
  public void setConnectionInitSql(@Nullable String connectionInitSql) {
    draft.set(Property.CONNECTION_INIT_SQL, connectionInitSql);
  }

  /** Returns the value of {@link #setConnectionTestQuery}. */
  public @Nullable String getConnectionTestQuery() {
    return draft.find(Property.CONNECTION_TEST_QUERY);
  }

  /** Sets a query that checks a connection. Default: the driver's {@code isValid}. */
  public void setConnectionTestQuery(@Nullable String connectionTestQuery) {
    draft.set(Property.CONNECTION_TEST_QUERY, connectionTestQuery);
  }

  /** Returns the value of {@link #setIsolateInternalQueries}. */
  public boolean isIsolateInternalQueries() {
    return draft.get(Property.ISOLATE_INTERNAL_QUERIES);
  }

  /** Has no effect, since the pool's own queries never share a borrower's transaction. */
  public void setIsolateInternalQueries(boolean isolateInternalQueries) {
    draft.set(Property.ISOLATE_INTERNAL_QUERIES, isolateInternalQueries);
  }

  /** Returns the value of {@link #setSessionReset}. */
  public SessionReset getSessionReset() {
    return draft.get(Property.SESSION_RESET);
  }

  /** Sets when a returned session is reset. Default: {@code AUTO}. */
  public void setSessionReset(SessionReset sessionReset) {
    draft.set(Property.SESSION_RESET, sessionReset);
  }

  /** Returns the value of {@link #setSessionResetSql}. */
  public @Nullable String getSessionResetSql() {
    return draft.find(Property.SESSION_RESET_SQL);
  }

  /**
   * Sets SQL that resets a session where Cistern has no reset of its own, so that the connection
   * need not be replaced. The init SQL runs after it.
   */
  public void setSessionResetSql(@Nullable String sessionResetSql) {
    draft.set(Property.SESSION_RESET_SQL, sessionResetSql);
  }

  /** Returns the value of {@link #setEarlyRelease}. */
  public boolean isEarlyRelease() {
    return draft.get(Property.EARLY_RELEASE);
  }

  /**
   * Sets whether an open connection gives its session back while no transaction, statement or
   * result is open. Default: false.
   */
  public void setEarlyRelease(boolean earlyRelease) {
    draft.set(Property.EARLY_RELEASE, earlyRelease);
  }

  /** Returns the value of {@link #setRequestBoundaries}. */
  public boolean isRequestBoundaries() {
    return draft.get(Property.REQUEST_BOUNDARIES);
  }

  /** Sets whether the driver's {@code beginRequest} and {@code endRequest} mark each borrow. */
  public void setRequestBoundaries(boolean requestBoundaries) {
    draft.set(Property.REQUEST_BOUNDARIES, requestBoundaries);
  }

  /** Returns the value of {@link #setEvictionRule}. */
  public @Nullable EvictionRule getEvictionRule() {
    return draft.find(Property.EVICTION_RULE);
  }

  /** Sets a rule that overrules the pool on which errors evict a connection. */
  public void setEvictionRule(@Nullable EvictionRule evictionRule) {
    draft.set(Property.EVICTION_RULE, evictionRule);
  }

  /** Returns the value of {@link #setExceptionOverrideClassName}. */
  public @Nullable String getExceptionOverrideClassName() {
    EvictionRule rule = getEvictionRule();
    return classNameOf(rule instanceof ExceptionOverride adapted ? adapted.hook() : rule);
  }

  /** Sets the {@link EvictionRule} by its class, which may be a HikariCP exception override too. */
  public void setExceptionOverrideClassName(@Nullable String exceptionOverrideClassName) {
    setEvictionRule(
        exceptionOverrideClassName == null || exceptionOverrideClassName.isBlank()
            ? null
            : ExceptionOverride.named(exceptionOverrideClassName));
  }

  /** Returns the value of {@link #setBudget}. */
  public @Nullable Budget getBudget() {
    return draft.find(Property.BUDGET);
  }

  /** Sets a cap on open connections that this pool shares with others in this JVM. */
  public void setBudget(@Nullable Budget budget) {
    draft.set(Property.BUDGET, budget);
  }

  /** Returns the value of {@link #setPooler}. */
  public Pooler getPooler() {
    return draft.get(Property.POOLER);
  }

  /** Sets the mode of a PgBouncer in front of the database. Default: {@code NONE}. */
  public void setPooler(Pooler pooler) {
    draft.set(Property.POOLER, pooler);
  }

  /** Returns the value of {@link #setStrictPooler}. */
  public boolean isStrictPooler() {
    return draft.get(Property.STRICT_POOLER);
  }

  /** Sets whether SQL that cannot work through the pooler is refused, not just warned of. */
  public void setStrictPooler(boolean strictPooler) {
    draft.set(Property.STRICT_POOLER, strictPooler);
  }

  /** Returns the value of {@link #setFleetName}. */
  public @Nullable String getFleetName() {
    return draft.find(Property.FLEET_NAME);
  }

  /** Sets the name under which pools on one database share {@code fleetBudget}. */
  public void setFleetName(@Nullable String fleetName) {
    draft.set(Property.FLEET_NAME, fleetName);
  }

  /** Returns the value of {@link #setFleetBudget}. */
  public int getFleetBudget() {
    return draft.get(Property.FLEET_BUDGET);
  }

  /** Sets the most connections that the pools of the fleet hold together. Default: 0, no budget. */
  public void setFleetBudget(int fleetBudget) {
    draft.set(Property.FLEET_BUDGET, fleetBudget);
  }

  /** Returns the value of {@link #setRegisterMbeans}. */
  public boolean isRegisterMbeans() {
    return draft.get(Property.REGISTER_MBEANS);
  }

  /** Sets whether the pool and its settings appear in JMX. Default: false. */
  public void setRegisterMbeans(boolean registerMbeans) {
    draft.set(Property.REGISTER_MBEANS, registerMbeans);
  }

  /** Returns the value of {@link #setAllowPoolSuspension}. */
  public boolean isAllowPoolSuspension() {
    return draft.get(Property.ALLOW_POOL_SUSPENSION);
  }

  /** Sets whether the pool may be suspended. Default: false. */
  public void setAllowPoolSuspension(boolean allowPoolSuspension) {
    draft.set(Property.ALLOW_POOL_SUSPENSION, allowPoolSuspension);
  }

  /** Returns the value of {@link #setThreadFactory}. */
  public @Nullable ThreadFactory getThreadFactory() {
    return draft.find(Property.THREAD_FACTORY);
  }

  /** Sets the maker of the threads that open, check and close connections. */
  public void setThreadFactory(@Nullable ThreadFactory threadFactory) {
    draft.set(Property.THREAD_FACTORY, threadFactory);
  }

  /** Returns the value of {@link #setScheduledExecutor}. */
  public @Nullable ScheduledExecutorService getScheduledExecutor() {
    return draft.find(Property.SCHEDULED_EXECUTOR);
  }

  /** Has no effect, since all pools share one timer. It lets HikariCP's configurations load. */
  public void setScheduledExecutor(@Nullable ScheduledExecutorService scheduledExecutor) {
    draft.set(Property.SCHEDULED_EXECUTOR, scheduledExecutor);
  }

  /**
   * Refuses any registry, saying what to use.
   *
   * @deprecated Bind {@code CisternMetrics}, of {@code cistern-micrometer}, to the registry.
   */
  @Deprecated
  public void setMetricRegistry(@Nullable Object registry) {
    if (registry != null) {
      throw draft.invalid("metricRegistry is not supported. " + PropertiesLoader.USE_MICROMETER);
    }
  }

  /**
   * Refuses any registry, saying what to use.
   *
   * @deprecated Base the health check on {@code stats().failing()}.
   */
  @Deprecated
  public void setHealthCheckRegistry(@Nullable Object registry) {
    if (registry != null) {
      throw draft.invalid(
          "healthCheckRegistry is not supported. Base your health check on stats().failing().");
    }
  }

  /**
   * Logs that the properties have no effect.
   *
   * @deprecated They tune the checks of {@link #setHealthCheckRegistry}.
   */
  @Deprecated
  @SuppressWarnings("InlineMeSuggester") // The warning belongs here, not in callers.
  public void setHealthCheckProperties(Properties properties) {
    LoggerFactory.getLogger(DataSourceSettings.class)
        .warn("healthCheckProperties has no effect. Base your health check on stats().failing().");
  }

  @CanIgnoreReturnValue
  private static <T> @Nullable T instantiate(String setting, @Nullable String name, Class<T> type) {
    return name == null || name.isBlank() ? null : Instantiator.instantiate(setting, name, type);
  }

  private static @Nullable String classNameOf(@Nullable Object hook) {
    return hook == null ? null : hook.getClass().getName();
  }
}
