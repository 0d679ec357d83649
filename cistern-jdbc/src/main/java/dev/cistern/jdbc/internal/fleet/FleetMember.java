package dev.cistern.jdbc.internal.fleet;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.cistern.Deadline;
import dev.cistern.Lifecycle;
import dev.cistern.Pool;
import dev.cistern.internal.util.Scheduler;
import dev.cistern.jdbc.internal.config.DataSourceConfig;
import dev.cistern.jdbc.internal.session.Session;
import dev.cistern.jdbc.internal.session.SessionInterceptor;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Puts a pool under a fleet's budget, by standing between the engine and the pool's own lifecycle.
 * That lifecycle must have every connection {@linkplain #admit admitted}. A borrow costs nothing
 * more: all the work is in {@link Rebalancer}, and in opening a first connection.
 */
public final class FleetMember implements Lifecycle<Session>, Rebalancer.Connections {
  private static final long RECHECK = MILLISECONDS.toNanos(50);

  /** A create with less time than this left stops waiting, to report its reason itself. */
  private static final Duration LAST_MOMENT = Duration.ofMillis(100);

  private final PermitIssuer issuer;
  private final Lifecycle<Session> connections;
  private final Scheduler clock;
  private final HeldPermits permits;
  private final JoinBackoff joins;
  private final AtomicReference<@Nullable Thread> first = new AtomicReference<>();
  private volatile @Nullable Rebalancer balancer;
  private volatile @Nullable SQLException refusal;

  public FleetMember(DataSourceConfig settings, Lifecycle<Session> connections, Scheduler clock) {
    this.issuer =
        new PermitIssuer(
            settings.poolName(),
            Objects.requireNonNull(settings.fleetName()),
            settings.fleetBudget(),
            settings.pooler());
    this.connections = connections;
    this.permits = new HeldPermits(settings, clock);
    this.clock = clock;
    this.joins = new JoinBackoff(settings, clock.nanoTime());
  }

  /** Takes a permit for a new connection, or throws. The connection is in auto-commit mode. */
  public SessionInterceptor admit(Connection connection) throws SQLException {
    return issuer.admit(connection);
  }

  /**
   * Takes over the {@code maxSize}, {@code minIdle} and {@code idleTimeout} of a pool that has
   * opened nothing yet. Call it again whenever the settings change.
   */
  public synchronized void govern(Pool<Session> pool, Supplier<DataSourceConfig> latest) {
    permits.govern(pool, latest.get());
    if (balancer == null) {
      Rebalancer started = new Rebalancer(this, permits, pool, issuer.budget, clock);
      balancer = started;
      started.start();
    }
  }

  /** Stops balancing. Call it before the pool closes. */
  public void leave() {
    permits.close().forEach(this::drop);
    Optional.ofNullable(balancer).ifPresent(Rebalancer::stop);
  }

  /**
   * Returns why the pool holds nothing, if it waits for its turn. A stalled login may be an outage.
   */
  public Optional<SQLException> awaitedTurn() {
    return Optional.ofNullable(refusal)
        .filter(refused -> permits.count() == 0 && !joins.hasStalled(clock.nanoTime()));
  }

  /** Returns what the fleet has to do with a borrower's timeout, as a line to add; or nothing. */
  public String explain() {
    int held = permits.count();
    Rebalancer running = balancer;
    SQLException refused = awaitedTurn().orElse(null);
    if (refused != null) {
      return "\nThe pool is waiting for its turn: %s. Raise fleetBudget, or run fewer instances."
          .formatted(refused.getMessage());
    }
    if (held == 0 || running == null || held >= permits.settings().maximumPoolSize()) {
      return "";
    }
    PermitCounts census = running.census();
    return "\nIts size is its share of fleet \"%s\", not maximumPoolSize: %d of %d permits, with %d free and %d other pools."
        .formatted(issuer.name, held, issuer.budget, census.free(), census.others().size());
  }

  /**
   * Takes a parked connection, or else waits out the {@link JoinBackoff} and connects. The engine
   * takes that wait for a stalled login and calls again. Such a second call steps in only if a
   * login really has stalled, and the engine ends it when the first succeeds.
   */
  @Override
  public Session create() throws Exception {
    try {
      return enter();
    } finally {
      first.compareAndSet(Thread.currentThread(), null);
    }
  }

  @SuppressWarnings("ReferenceEquality")
  private Session enter() throws Exception {
    while (true) {
      Optional<Session> parked = permits.unpark();
      if (parked.isPresent()) {
        return parked.get();
      }
      SQLException refused = refusal;
      if (refused != null && isOutOfTime()) {
        throw refused;
      }
      first.compareAndSet(null, Thread.currentThread());
      boolean mayAsk = first.get() == Thread.currentThread() || joins.isUnderWay();
      long wait = mayAsk ? joins.tryEnter(clock.nanoTime()) : RECHECK;
      if (wait > 0) {
        NANOSECONDS.sleep(Math.min(wait, RECHECK));
        continue;
      }
      Session connection = attempt();
      if (connection != null) {
        permits.add(connection);
        return connection;
      }
    }
  }

  /** Returns null if the fleet or the server is full, which is no outage and so no failure. */
  private @Nullable Session attempt() throws Exception {
    SQLException refused = null;
    try {
      return connections.create();
    } catch (SQLException e) {
      if (!PermitIssuer.isFull(e)) {
        throw e;
      }
      refused = e;
      return null;
    } finally {
      refusal = refused;
      if (refused == null) {
        joins.ended(clock.nanoTime());
      } else {
        joins.refused(clock.nanoTime());
      }
    }
  }

  private static boolean isOutOfTime() {
    return Deadline.current().filter(d -> d.remaining().compareTo(LAST_MOMENT) < 0).isPresent();
  }

  @Override
  public boolean validate(Session connection) throws Exception {
    if (!connections.validate(connection)) {
      return false;
    }
    AdvisoryPermit.of(connection).confirm();
    return true;
  }

  @Override
  public void reset(Session connection) throws Exception {
    connections.reset(connection);
    AdvisoryPermit.of(connection).confirm();
  }

  @Override
  public void destroy(Session connection) throws Exception {
    permits.remove(connection);
    connections.destroy(connection);
  }

  @Override
  public void abort(Session connection) {
    permits.remove(connection);
    connections.abort(connection);
  }

  @Override
  public boolean isSuspect(Session connection) {
    return AdvisoryPermit.of(connection).isLost() || connections.isSuspect(connection);
  }

  @Override
  public String describe(Session connection) {
    return connections.describe(connection);
  }

  @Override
  public boolean isBusy(Session connection) {
    return connections.isBusy(connection);
  }

  @Override
  public boolean isReclaimable(Session connection) {
    return connections.isReclaimable(connection);
  }

  /** Opens a connection outside the engine, under the time limit that the engine would set. */
  @Override
  public Session open() throws Exception {
    return Deadline.after(permits.settings().connectTimeout()).call(connections::create);
  }

  /** Closes a connection that the engine does not have. */
  @Override
  public void drop(Session connection) {
    try {
      destroy(connection);
    } catch (Exception e) {
      abort(connection);
    }
  }

  @Override
  public void gaveWay(long now) {
    refusal = new PermitIssuer.Refusal("it has given its last permit to another pool");
    joins.gaveWay(now);
  }
}
