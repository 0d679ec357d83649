package dev.cistern.jdbc.internal.endpoint;

import dev.cistern.Deadline;
import dev.cistern.DeadlineExceededException;
import dev.cistern.Lease;
import dev.cistern.Lifecycle;
import dev.cistern.Pool;
import dev.cistern.PoolUnavailableException;
import dev.cistern.internal.access.PoolAccess;
import dev.cistern.internal.monitor.PoolGroup;
import dev.cistern.internal.util.LikelyCause;
import dev.cistern.internal.util.Nanos;
import dev.cistern.internal.util.Scheduler;
import dev.cistern.internal.util.Stat;
import dev.cistern.jdbc.CisternConnection;
import dev.cistern.jdbc.internal.catalog.Catalog;
import dev.cistern.jdbc.internal.config.DataSourceConfig;
import dev.cistern.jdbc.internal.dialect.Backend;
import dev.cistern.jdbc.internal.driver.DriverConnector;
import dev.cistern.jdbc.internal.fleet.FleetMember;
import dev.cistern.jdbc.internal.fleet.PermitIssuer;
import dev.cistern.jdbc.internal.handle.Handles;
import dev.cistern.jdbc.internal.handle.ReleasingConnection;
import dev.cistern.jdbc.internal.pgbouncer.PoolerSupport;
import dev.cistern.jdbc.internal.session.CancelLanes;
import dev.cistern.jdbc.internal.session.LastResults;
import dev.cistern.jdbc.internal.session.Link;
import dev.cistern.jdbc.internal.session.ResetLog;
import dev.cistern.jdbc.internal.session.Session;
import dev.cistern.jdbc.internal.session.SessionHealth;
import dev.cistern.jdbc.internal.session.SessionInterceptor;
import dev.cistern.jdbc.internal.session.SessionOwner;
import dev.cistern.jdbc.internal.session.SqlErrors;
import dev.cistern.jdbc.internal.watch.ServerWatch;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLNonTransientConnectionException;
import java.sql.SQLTransientConnectionException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Executor;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/**
 * The running pool behind a data source: it configures the engine, and translates its failures into
 * JDBC's.
 *
 * <p>Construction does no I/O. Until the first connection is open the pool is <i>starting</i>, and
 * a failure that {@code initializationFailTimeout} does not excuse is thrown at the borrowers as it
 * is, by turning on the engine's {@code failFast}. The data source then drops this pool.
 */
public final class EndpointPool implements SessionOwner {
  static final String LEAK_ADVICE =
      "Close the connection with try-with-resources, or use inTransaction.";

  private final @Nullable EarlyRelease earlyRelease;
  private final DriverConnector connector;
  private final Runnable onCommit;
  private final Consumer<EndpointPool> onFailedStart;
  private final PoolerSupport pooler;
  private final @Nullable FleetMember fleet;
  private final SessionFactory factory;
  private final ReadOnlyFailover failover;
  private final SessionRegistry registry;
  private final ResetLog resets;
  private final PoolGroup group;
  private final ServerWatch watch;
  private final CancelLanes cancels;
  private final Catalog catalog;
  private final LastResults.Readers resultReaders = new LastResults.Readers();
  private final AtomicBoolean opened = new AtomicBoolean();
  private final Scheduler scheduler;
  private final Deadline startDeadline;
  private final StartupGate first = new StartupGate();
  private final Pool<Session> engine;

  private volatile DataSourceConfig settings;
  private volatile Duration serverIdleLimit = DataSourceConfig.NO_LIMIT;
  private volatile boolean starting;
  private volatile boolean closed;
  private volatile @Nullable SQLException startFailure;

  /**
   * Starts to fill in the background.
   *
   * @param onCommit runs on a thread that has made a write durable, or may have
   * @param onFailedStart runs before a borrower is told that the start has failed
   */
  public EndpointPool(
      DataSourceConfig settings,
      PoolGroup group,
      Scheduler scheduler,
      ResetLog resets,
      Runnable onCommit,
      Consumer<EndpointPool> onFailedStart)
      throws SQLException {
    this.onFailedStart = onFailedStart;
    this.settings = settings;
    this.resets = resets;
    this.scheduler = scheduler;
    this.catalog = new Catalog(subject(), scheduler);
    this.registry = new SessionRegistry(scheduler, this::stopped);
    this.group = group;
    this.cancels = new CancelLanes(scheduler);
    this.earlyRelease = settings.earlyRelease() ? new EarlyRelease(this, group.monitor()) : null;
    this.onCommit = onCommit;
    this.connector = new DriverConnector(settings.source());
    this.pooler = new PoolerSupport(settings, connector, scheduler);
    Lifecycle<Session> sessions = new SessionLifecycle(this::open, registry);
    this.fleet =
        settings.fleetName() == null ? null : new FleetMember(settings, sessions, scheduler);
    this.factory = new SessionFactory(this, connector, this::admit);
    this.watch =
        new ServerWatch(
            this, factory::logInAside, this::links, this::setUnreachable, this::checkIdle);
    this.failover = new ReadOnlyFailover(this, factory, this::retireAll);
    this.starting = settings.initializationFailTimeout() >= 0;
    this.startDeadline =
        after(TimeUnit.MILLISECONDS.toNanos(settings.initializationFailTimeout() - 1));
    Pool.Builder<Session> builder =
        PoolAccess.builder(
                fleet == null ? sessions : fleet,
                group,
                "connection",
                "maximumPoolSize",
                LEAK_ADVICE)
            .name(settings.poolName());
    if (settings.budget() != null) {
      builder.budget(settings.budget());
    }
    ThreadFactory threads = settings.threadFactory();
    if (threads != null) {
      builder.executor(task -> threads.newThread(task).start());
    }
    // With no minimum yet, so that nothing is opened before this object is whole.
    this.engine = builder.build();
    apply();
  }

  /** Gives the engine the settings as they now stand. */
  private void apply() {
    engine.reconfigure(
        builder -> {
          DataSourceConfig now = settings;
          // A third, so that a late or failed keep-alive still leaves time for another.
          Duration keepAlive =
              serverIdleLimit.equals(DataSourceConfig.NO_LIMIT)
                  ? now.keepaliveTime()
                  : Collections.min(List.of(now.keepaliveTime(), serverIdleLimit.dividedBy(3)));
          if (fleet == null) {
            builder
                .maxSize(now.maximumPoolSize())
                // One attempt is enough to find out that the URL or the password is wrong.
                .minIdle(starting ? Math.min(1, now.minimumIdle()) : now.minimumIdle())
                .idleTimeout(now.idleTimeout());
          }
          builder
              .maxWait(now.connectionTimeout())
              .maxWaiters(now.maxWaiters())
              .fairShares(now.fairShares())
              .createTimeout(now.connectTimeout())
              .validationTimeout(pooler.checkTimeout(now.validationTimeout()))
              .maxLifetime(now.maxLifetime())
              .keepAlive(keepAlive)
              .leakThreshold(now.leakDetectionThreshold())
              .reclaimAfter(now.reclaimAfter())
              .borrowTraces(now.borrowTraces())
              .failFast(now.failFast() || startFailure != null);
        });
    if (fleet != null) {
      fleet.govern(engine, () -> settings);
    }
  }

  private SessionInterceptor admit(Connection connection) throws SQLException {
    if (fleet == null) {
      return pooler.admit(connection);
    }
    pooler.requireOwnSession(connection);
    return fleet.admit(connection);
  }

  private Session open() throws SQLException {
    if (!starting || first.hasEnded()) {
      return attempt(/* mayFailStart= */ true);
    }
    if (first.claim()) {
      try {
        return attempt(/* mayFailStart= */ true);
      } finally {
        first.end();
      }
    }
    boolean ended = first.awaitEnd();
    SQLException failedStart = startFailure;
    if (failedStart != null) {
      throw failedStart;
    }
    // A first attempt that is still under way may hold the server's last connection.
    return attempt(/* mayFailStart= */ ended);
  }

  private Session attempt(boolean mayFailStart) throws SQLException {
    Session session;
    try {
      // In a fleet, an abandoned backend holds on to its permit.
      session =
          fleet == null
              ? watch.abandoned.admit(registry::count, () -> registry.open(factory))
              : registry.open(factory);
    } catch (SQLException e) {
      boolean excused =
          settings.initializationFailTimeout() == 0
              && !(e instanceof SessionFactory.SetUpException);
      // An attempt that the engine cut short says nothing about the server.
      if (starting
          && mayFailStart
          && !excused
          && !(fleet != null && PermitIssuer.isFull(e))
          && startDeadline.isExpired()
          && Deadline.current().filter(Deadline::isExpired).isEmpty()) {
        startFailure = e;
        apply();
      }
      throw e;
    }
    session.timer.setStatementTimeout(settings.statementTimeoutMillis());
    failover.opened(session.health);
    boolean firstSession = opened.compareAndSet(false, true);
    if (firstSession) {
      StartReport.log(this, session, pooler);
      if (session.dialect.cancelRoundTrips() > 0) {
        watch.start();
      }
    }
    if (firstSession || starting || !session.idleLimit.equals(serverIdleLimit)) {
      serverIdleLimit = session.idleLimit;
      finishStarting();
    }
    return session;
  }

  private List<Link> links() {
    return registry.sessions().stream().<Link>map(session -> session.inspector).toList();
  }

  private void setUnreachable(@Nullable SQLException silence) {
    if (silence == null) {
      PoolAccess.reachable(engine);
    } else {
      PoolAccess.unreachable(engine, silence);
    }
  }

  private void checkIdle() {
    engine.suspectAll();
  }

  private void stopped(Session session) {
    Backend backend = session.inspector.backend();
    Boolean mayCommit = session.health.abandonedCommit();
    if (backend != null && mayCommit != null) {
      watch.abandoned.add(backend, mayCommit);
    } else if (mayCommit != null && session.interceptor.sharesServerSession()) {
      watch.abandoned.addHidden();
    }
  }

  /** Returns how many backends of closed connections the server may still be working on. */
  public int abandonedBackends() {
    return watch.abandoned.count();
  }

  private void finishStarting() {
    starting = false;
    startFailure = null;
    apply();
  }

  public Connection getConnection() throws SQLException {
    return earlyRelease == null ? borrow() : ReleasingConnection.open(earlyRelease);
  }

  boolean isClosed() {
    return closed;
  }

  /** Returns a connection that keeps its session until it is closed. */
  @SuppressWarnings("MustBeClosedChecker") // The handle owns the lease.
  public Connection borrow() throws SQLException {
    try {
      return Handles.lend(starting ? borrowAtStart() : engine.borrow());
    } catch (InterruptedException | PoolUnavailableException | DeadlineExceededException e) {
      SQLException failure = translate(e);
      if (fleet != null) {
        fleet.awaitedTurn().ifPresent(failure::addSuppressed); // For the starter's health check.
      }
      throw failure;
    } catch (IllegalStateException e) {
      // The pool closed, and took the lease back before it could be used.
      throw new SQLNonTransientConnectionException(subject() + " is closed.", "08003", e);
    }
  }

  /**
   * The first login may take longer than a borrower waits, as long as the server keeps answering.
   */
  @SuppressWarnings("MustBeClosedChecker")
  private Lease<Session> borrowAtStart() throws InterruptedException {
    while (true) {
      try {
        return engine.borrow();
      } catch (PoolUnavailableException e) {
        if (e.reason() != PoolUnavailableException.Reason.TIMEOUT
            || opened.get()
            || e.getCause() != null
            || !factory.hasHeardWithin(Nanos.of(settings.connectionTimeout()))) {
          throw e;
        }
      }
    }
  }

  public void awaitReady(Duration maxWait) throws SQLException {
    // The caller has said how long to keep trying.
    finishStarting();
    try {
      engine.awaitReady(maxWait);
    } catch (InterruptedException | PoolUnavailableException | DeadlineExceededException e) {
      throw translate(e);
    }
  }

  private SQLException translate(Exception failure) {
    if (failure instanceof PoolUnavailableException unavailable) {
      return unavailable(unavailable);
    }
    if (failure instanceof InterruptedException) {
      Thread.currentThread().interrupt();
      return new SQLException(subject() + ": interrupted while waiting for a connection.", failure);
    }
    Throwable wait = Objects.requireNonNullElse(failure.getCause(), failure);
    boolean refused =
        wait instanceof PoolUnavailableException cause
            && cause.reason() == PoolUnavailableException.Reason.OVERLOADED;
    return SqlErrors.timedOut(
        (refused
                ? "The deadline leaves too little time. "
                : "The deadline expired while waiting for a connection. ")
            + wait.getMessage()
            + advice(failure)
            + (fleet == null ? "" : fleet.explain()),
        failure);
  }

  private SQLException unavailable(PoolUnavailableException failure) {
    SQLException failedStart = startFailure;
    if (failedStart != null) {
      onFailedStart.accept(this);
      return failedStart;
    }
    if (failure.reason() == PoolUnavailableException.Reason.CLOSED) {
      return new SQLNonTransientConnectionException(failure.getMessage(), "08003", failure);
    }
    String message =
        failure.getMessage() + advice(failure) + (fleet == null ? "" : fleet.explain());
    if (failure.getCause() instanceof SQLException last) {
      SQLException timeout =
          new SQLTransientConnectionException(
              message, last.getSQLState(), last.getErrorCode(), failure);
      timeout.setNextException(last);
      return timeout;
    }
    return new SQLTransientConnectionException(message, failure);
  }

  /** Suggests earlyRelease if it would free most of the connections. */
  private String advice(Exception failure) {
    List<Session> sessions = registry.sessions();
    long unused = sessions.stream().filter(Session::isIdleOutsideTransaction).count();
    return earlyRelease == null
            && PoolAccess.likelyCause(failure) == LikelyCause.HELD_UNUSED
            && 2 * unused > sessions.size()
        ? "\nThey have no transaction open, as with open-in-view. With earlyRelease=true others could use them meanwhile."
        : "";
  }

  /** Returns whether the start has failed for good, so that the next borrower needs a new pool. */
  public boolean hasFailedToStart() {
    return startFailure != null;
  }

  public void reconfigure(DataSourceConfig changed) {
    boolean newCatalog = !Objects.equals(settings.catalog(), changed.catalog());
    boolean newNetworkTimeout = settings.networkTimeoutMillis() != changed.networkTimeoutMillis();
    boolean newLogin = !settings.source().configured().equals(changed.source().configured());
    settings = changed;
    if (newLogin) {
      factory.forgetRefusal();
    }
    registry
        .sessions()
        .forEach(session -> session.timer.setStatementTimeout(changed.statementTimeoutMillis()));
    apply();
    if (newCatalog || newNetworkTimeout) {
      retireSessions();
    }
  }

  public void retireAll() {
    factory.forgetRefusal();
    retireSessions();
  }

  private void retireSessions() {
    registry.sessions().forEach(session -> session.health.retire());
    engine.retireAll();
  }

  public void setSuspended(boolean suspended) {
    if (suspended) {
      engine.suspend();
    } else {
      engine.resume();
    }
  }

  /** Discards a connection that this pool has lent; does nothing for any other. */
  public void evict(Connection connection) {
    Session session = Handles.sessionOf(connection);
    if (session != null && registry.sessions().contains(session)) {
      ((CisternConnection) connection).discard();
    }
  }

  /** Returns the data source that connections come from, if they come from one. */
  public @Nullable DataSource source() {
    return connector.dataSource();
  }

  public void close(Duration grace) {
    closed = true;
    failover.close();
    watch.close();
    if (fleet != null) {
      fleet.leave();
    }
    engine.close(grace);
    registry.close();
  }

  @Override
  public DataSourceConfig settings() {
    return settings;
  }

  @Override
  public void connectionLost(SessionHealth session, @Nullable SQLException error) {
    pooler.suspectAll();
    if (registry.spreadSuspicion(session)) {
      engine.suspectAll(
          session.hasGoneSilent()
              ? "its link had gone silent under a call"
              : error == null ? "it did not stop when its time was up" : SqlErrors.kindOf(error));
    } else {
      engine.suspectAll();
    }
  }

  @Override
  public void foundReadOnly(SessionHealth session) {
    failover.foundReadOnly(session);
  }

  @Override
  public void committed() {
    onCommit.run();
  }

  @Override
  public ResetLog resets() {
    return resets;
  }

  @Override
  public Scheduler scheduler() {
    return scheduler;
  }

  @Override
  public boolean hasOpened() {
    return opened.get();
  }

  @Override
  public Catalog catalog() {
    return catalog;
  }

  @Override
  public LastResults.Readers resultReaders() {
    return resultReaders;
  }

  @Override
  public long cancelNanos() {
    return factory.cancelNanos();
  }

  @Override
  public void findBlockers() {
    watch.findBlockers();
  }

  @Override
  public void count(Stat stat) {
    group.monitor().count(stat, 1);
  }

  @Override
  public Executor cancels() {
    return cancels;
  }
}
