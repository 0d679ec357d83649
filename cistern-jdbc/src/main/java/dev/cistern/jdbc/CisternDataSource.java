package dev.cistern.jdbc;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.cistern.Deadline;
import dev.cistern.Holder;
import dev.cistern.Monitored;
import dev.cistern.PoolListener;
import dev.cistern.PoolStats;
import dev.cistern.Registration;
import dev.cistern.internal.access.PoolAccess;
import dev.cistern.internal.monitor.PoolGroup;
import dev.cistern.internal.util.Scheduler;
import dev.cistern.internal.util.Stat;
import dev.cistern.jdbc.internal.config.DataSourceConfig;
import dev.cistern.jdbc.internal.config.PropertiesLoader;
import dev.cistern.jdbc.internal.endpoint.EndpointPool;
import dev.cistern.jdbc.internal.jmx.JmxRegistration;
import dev.cistern.jdbc.internal.session.ResetLog;
import dev.cistern.jdbc.internal.transaction.CommitListeners;
import dev.cistern.jdbc.internal.transaction.TransactionRunner;
import java.io.Closeable;
import java.io.PrintWriter;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.sql.SQLNonTransientConnectionException;
import java.sql.SQLTimeoutException;
import java.sql.SQLTransientConnectionException;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Properties;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.ReentrantLock;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/**
 * A pool of JDBC connections. Set its properties, then use it; it starts on first use.
 *
 * <pre>{@code
 * CisternDataSource db = new CisternDataSource();
 * db.setJdbcUrl(url);
 * db.setMaximumPoolSize(8);
 * long id = db.inTransaction(connection -> insertOrder(connection, order));
 * }</pre>
 *
 * <p>It is thread-safe. Waiting for a connection, and everything done on one, ends at the current
 * {@link Deadline}. Closing a connection rolls back what is unfinished, undoes what was done to the
 * session, and cuts off every object that was reached through it.
 */
public class CisternDataSource extends DataSourceSettings
    implements DataSource, Monitored, Closeable {
  private final Scheduler scheduler;
  private final PoolGroup group;
  private final TransactionRunner transactions;
  private final ResetLog resets = new ResetLog();
  private final CommitListeners commits = new CommitListeners();
  private final ReentrantLock lock = new ReentrantLock();

  // Written under the lock.
  private volatile @Nullable EndpointPool pool;
  private volatile boolean closed;
  private volatile boolean suspended;
  private List<Registration> listings = List.of();

  private volatile int loginTimeoutSeconds;
  private volatile @Nullable PrintWriter logWriter;

  /** Creates a data source with the default settings. */
  public CisternDataSource() {
    this(new Properties());
  }

  /**
   * Creates a data source whose settings are named as its properties are.
   *
   * @throws IllegalArgumentException for an unknown key or a bad value
   */
  public CisternDataSource(Properties properties) {
    this(properties, Scheduler.system());
  }

  /**
   * Creates a data source from a properties file in ISO 8859-1, or else a resource of that name.
   *
   * @throws IllegalArgumentException if there is none, or for an unknown key or a bad value
   */
  public CisternDataSource(String fileName) {
    this(PropertiesLoader.read(fileName));
  }

  CisternDataSource(Properties properties, Scheduler scheduler) {
    super(properties);
    this.scheduler = scheduler;
    this.group = PoolAccess.newGroup(scheduler);
    this.transactions = new TransactionRunner(() -> running().borrow(), scheduler);
  }

  /**
   * Borrows a connection, which the caller must close.
   *
   * @throws SQLTransientConnectionException if none can be had within {@code connectionTimeout};
   *     the message says who holds them
   * @throws SQLTimeoutException if the current deadline ends the wait
   * @throws SQLException the driver's own, if the very first connection cannot be opened
   */
  @Override
  public Connection getConnection() throws SQLException {
    return running().getConnection();
  }

  /** Not supported: a pool has one user. */
  @Override
  public Connection getConnection(String username, String password) throws SQLException {
    throw new SQLFeatureNotSupportedException(
        "A pool's connections all have one user. Set username and password, and call getConnection().",
        "0A000");
  }

  /**
   * Runs work in a transaction: commits if it returns, rolls back if it throws, and gives the
   * connection back either way. A nested call on the same thread joins the outer transaction.
   *
   * @throws CommitOutcomeUnknownException if the commit was cut off in flight
   */
  @CanIgnoreReturnValue
  public <T extends @Nullable Object> T inTransaction(SqlWork<T> work) throws SQLException {
    return inTransaction(TransactionOptions.defaults(), work);
  }

  /** Like {@link #inTransaction(SqlWork)}, with an isolation level, read-only mode or retries. */
  @CanIgnoreReturnValue
  public <T extends @Nullable Object> T inTransaction(TransactionOptions options, SqlWork<T> work)
      throws SQLException {
    Objects.requireNonNull(options, "options");
    Objects.requireNonNull(work, "work");
    return transactions.run(options, work);
  }

  /**
   * Starts the pool, and waits until {@code minimumIdle} connections are open, and at least one.
   *
   * @throws SQLTransientConnectionException if they are not open in time, with the last failure
   */
  public void awaitReady(Duration maxWait) throws SQLException {
    running().awaitReady(maxWait);
  }

  /** Replaces every connection: idle ones now, lent ones when they return. */
  public void retireAll() {
    EndpointPool running = pool;
    if (running != null) {
      running.retireAll();
    }
  }

  /** Closes a connection that this pool has lent, and replaces it. Ignores any other. */
  public void evictConnection(Connection connection) {
    EndpointPool running = pool;
    if (running != null) {
      running.evict(connection);
    }
  }

  /**
   * Stops lending and connecting until {@link #resume}. Borrowers wait, within their usual limits.
   *
   * @throws IllegalStateException unless {@code allowPoolSuspension} is set
   */
  public void suspend() {
    setSuspended(true);
  }

  /**
   * Undoes {@link #suspend}.
   *
   * @throws IllegalStateException unless {@code allowPoolSuspension} is set
   */
  public void resume() {
    setSuspended(false);
  }

  private void setSuspended(boolean suspend) {
    if (!isAllowPoolSuspension()) {
      throw new IllegalStateException(subject() + " cannot be suspended. Set allowPoolSuspension.");
    }
    lock.lock();
    try {
      suspended = suspend;
      if (pool != null) {
        pool.setSuspended(suspend);
      }
    } finally {
      lock.unlock();
    }
  }

  /**
   * Runs an action, on the borrower's thread, whenever a write has become durable or may have: by a
   * commit, in auto-commit mode, or with an unknown outcome. A request during which it never ran is
   * safe to repeat. The action must be quick; what it throws is logged. Does not start the pool.
   */
  public Registration onCommit(Runnable action) {
    return commits.add(Objects.requireNonNull(action, "action"));
  }

  /** Returns whether the pool has started, and is neither suspended nor closed. */
  public boolean isRunning() {
    EndpointPool running = pool;
    return running != null && !running.hasFailedToStart() && !suspended && !closed;
  }

  /** Returns whether {@link #close} has been called. */
  public boolean isClosed() {
    return closed;
  }

  @Override
  public String name() {
    return resolvedName();
  }

  @Override
  public PoolStats stats() {
    EndpointPool running = pool;
    return group
        .counts()
        .add(Stat.ABANDONED, running == null ? 0 : running.abandonedBackends())
        .set(Stat.MAX_SIZE, getMaximumPoolSize())
        .set(Stat.RESETS, resets.count())
        .build();
  }

  @Override
  public List<Holder> holders() {
    return group.holders();
  }

  @Override
  public boolean cancel(long holderId) {
    return group.cancel(holderId);
  }

  @Override
  public Registration addListener(PoolListener listener) {
    return group.addListener(listener);
  }

  /** Closes with no grace: running statements are cancelled, and all connections closed. */
  @Override
  public void close() {
    close(Duration.ZERO);
  }

  /**
   * Stops lending, and gives borrowers the grace period to finish. Then it cancels what is still
   * running, apart from commits, and closes every connection.
   */
  public void close(Duration grace) {
    Objects.requireNonNull(grace, "grace");
    EndpointPool running;
    List<Registration> listed;
    lock.lock();
    try {
      closed = true;
      running = pool;
      listed = listings;
    } finally {
      lock.unlock();
    }
    if (running != null) {
      running.close(grace);
    }
    listed.forEach(Registration::cancel);
  }

  private EndpointPool running() throws SQLException {
    EndpointPool running = pool;
    return running != null ? running : start();
  }

  private EndpointPool start() throws SQLException {
    lock.lock();
    try {
      if (closed) {
        throw new SQLNonTransientConnectionException(subject() + " is closed.", "08003");
      }
      EndpointPool running = pool;
      if (running == null) {
        running = newPool();
        running.setSuspended(suspended);
        pool = running;
        listings =
            List.of(
                PoolAccess.register(this),
                JmxRegistration.register(this, this::retireAll, this::suspend, this::resume));
      }
      return running;
    } finally {
      lock.unlock();
    }
  }

  private EndpointPool newPool() throws SQLException {
    // A change made before the pool exists waits here for it.
    CompletableFuture<EndpointPool> created = new CompletableFuture<>();
    AtomicReference<@Nullable DataSourceConfig> latest = new AtomicReference<>();
    DataSourceConfig first =
        seal(
            changed -> {
              latest.set(changed);
              if (created.isDone()) {
                created.join().reconfigure(changed);
              }
            });
    try {
      EndpointPool running =
          new EndpointPool(first, group, scheduler, resets, commits, this::dropAfterFailedStart);
      created.complete(running);
      Optional.ofNullable(latest.get()).ifPresent(running::reconfigure);
      return running;
    } catch (SQLException | RuntimeException | Error e) {
      unseal();
      throw e;
    }
  }

  /** Lets the settings be corrected, and the next borrower try again from the start. */
  private void dropAfterFailedStart(EndpointPool failed) {
    lock.lock();
    try {
      if (failed.equals(pool)) {
        pool = null;
        listings.forEach(Registration::cancel);
        unseal();
        scheduler.execute(() -> failed.close(Duration.ZERO));
      }
    } finally {
      lock.unlock();
    }
  }

  private String subject() {
    return "Pool \"" + name() + "\"";
  }

  /** Returns what was set, which has no effect; {@code connectTimeout} limits a login. */
  @Override
  public int getLoginTimeout() {
    return loginTimeoutSeconds;
  }

  /** Has no effect; {@code connectTimeout} limits a login. */
  @Override
  public void setLoginTimeout(int seconds) {
    loginTimeoutSeconds = seconds;
  }

  /** Returns what was set, which has no effect; Cistern logs through SLF4J. */
  @Override
  public @Nullable PrintWriter getLogWriter() {
    return logWriter;
  }

  /** Has no effect; Cistern logs through SLF4J. */
  @Override
  public void setLogWriter(@Nullable PrintWriter writer) {
    logWriter = writer;
  }

  @Override
  public java.util.logging.Logger getParentLogger() throws SQLFeatureNotSupportedException {
    throw new SQLFeatureNotSupportedException("Cistern logs through SLF4J");
  }

  /** Returns this data source if it is of that type, else the one that connections come from. */
  @Override
  public <T> T unwrap(Class<T> type) throws SQLException {
    if (type.isInstance(this)) {
      return type.cast(this);
    }
    DataSource source = source();
    if (source == null) {
      throw new SQLException(subject() + " wraps no " + type.getName());
    }
    return type.isInstance(source) ? type.cast(source) : source.unwrap(type);
  }

  @Override
  public boolean isWrapperFor(Class<?> type) throws SQLException {
    DataSource source = source();
    return type.isInstance(this)
        || (source != null && (type.isInstance(source) || source.isWrapperFor(type)));
  }

  private @Nullable DataSource source() {
    EndpointPool running = pool;
    return running == null ? getDataSource() : running.source();
  }

  @Override
  public String toString() {
    return "CisternDataSource (" + name() + ")";
  }
}
