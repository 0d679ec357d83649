package dev.cistern.jdbc.internal.fleet;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.cistern.Deadline;
import dev.cistern.Lifecycle;
import dev.cistern.Pool;
import dev.cistern.jdbc.internal.config.DataSourceConfig;
import dev.cistern.jdbc.internal.session.Session;
import dev.cistern.jdbc.internal.session.SessionInterceptor;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Puts a pool under a fleet's budget, by standing between the engine and the pool's own lifecycle.
 * That lifecycle must have every connection {@linkplain #admit admitted}. A borrow costs nothing
 * more: all the work is in {@link Rebalancer}, and in opening a first connection.
 */
public final class FleetMember implements Lifecycle<Session> {
  private static final long RECHECK = MILLISECONDS.toNanos(50);

  /** A create with less time than this left stops waiting, to report its reason itself. */
  private static final Duration LAST_MOMENT = Duration.ofMillis(100);

  private final PermitIssuer membership;
  private final Lifecycle<Session> connections;
  private final HeldPermits holdings;
  private final JoinBackoff entrance;
  private final AtomicReference<@Nullable Thread> first = new AtomicReference<>();
  private volatile @Nullable Rebalancer balancer;
  private volatile @Nullable SQLException refusal;

  public FleetMember(DataSourceConfig settings, Lifecycle<Session> connections) {
    this.membership =
        new PermitIssuer(
            settings.poolName(),
            Objects.requireNonNull(settings.fleetName()),
            settings.fleetBudget(),
            settings.pooler());
    this.connections = connections;
    this.holdings = new HeldPermits(settings);
    this.entrance = new JoinBackoff(settings, System.nanoTime());
  }

  /** Takes a permit for a new connection, or throws. The connection is in auto-commit mode. */
  public SessionInterceptor admit(Connection connection) throws SQLException {
    return membership.admit(connection);
  }

  /**
   * Takes over the {@code maxSize}, {@code minIdle} and {@code idleTimeout} of a pool that has
   * opened nothing yet. Call it again whenever the settings change.
   */
  public synchronized void govern(Pool<Session> pool, Supplier<DataSourceConfig> latest) {
    DataSourceConfig settings = latest.get();
    holdings.govern(pool, settings);
    if (balancer == null) {
      ThreadFactory daemons =
          task -> {
            Thread thread = new Thread(task, "cistern-fleet-" + settings.poolName());
            thread.setDaemon(true);
            return thread;
          };
      ThreadFactory threads = Objects.requireNonNullElse(settings.threadFactory(), daemons);
      Rebalancer started = new Rebalancer(this, holdings, pool, membership.budget, threads);
      balancer = started;
      started.start();
    }
  }

  /** Stops balancing. Call it before the pool closes. */
  public void leave() {
    holdings.close().forEach(this::drop);
    Rebalancer running = balancer;
    try {
      if (running != null) {
        running.stop();
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  /** Returns what the fleet has to do with a borrower's timeout, as a line to add; or nothing. */
  public String explain() {
    int held = holdings.count();
    Rebalancer running = balancer;
    SQLException refused = refusal;
    // The starter's health check knows these words. A stalled login may be an outage instead.
    if (held == 0 && refused != null && !entrance.hasStalled(System.nanoTime())) {
      return "\nThe pool is waiting for its turn: %s. Raise fleetBudget, or run fewer instances."
          .formatted(refused.getMessage());
    }
    if (held == 0 || running == null || held >= holdings.settings().maximumPoolSize()) {
      return "";
    }
    PermitCounts census = running.census();
    return "\nIts size is its share of fleet \"%s\", not maximumPoolSize: %d of %d permits, with %d free and %d other pools."
        .formatted(membership.name, held, membership.budget, census.free(), census.others().size());
  }

  /**
   * Takes a parked connection, or else waits at the entrance. The engine takes that wait for a
   * stalled login and calls again. Such a second call steps in only if a login really has stalled,
   * and the engine ends it when the first succeeds.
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
      Optional<Session> parked = holdings.unpark();
      if (parked.isPresent()) {
        return parked.get();
      }
      SQLException refused = refusal;
      if (refused != null && isOutOfTime()) {
        throw refused;
      }
      first.compareAndSet(null, Thread.currentThread());
      boolean mayAsk = first.get() == Thread.currentThread() || entrance.isUnderWay();
      long wait = mayAsk ? entrance.tryEnter(System.nanoTime()) : RECHECK;
      if (wait > 0) {
        NANOSECONDS.sleep(Math.min(wait, RECHECK));
        continue;
      }
      Session connection = attempt();
      if (connection != null) {
        holdings.add(permitOf(connection));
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
        entrance.ended(System.nanoTime());
      } else {
        entrance.refused(System.nanoTime());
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
    permitOf(connection).confirm();
    return true;
  }

  @Override
  public void reset(Session connection) throws Exception {
    connections.reset(connection);
    permitOf(connection).confirm();
  }

  @Override
  public void destroy(Session connection) throws Exception {
    holdings.remove(permitOf(connection));
    connections.destroy(connection);
  }

  @Override
  public void abort(Session connection) {
    holdings.remove(permitOf(connection));
    connections.abort(connection);
  }

  @Override
  public boolean isSuspect(Session connection) {
    return permitOf(connection).isLost() || connections.isSuspect(connection);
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

  AdvisoryPermit permitOf(Session connection) {
    return (AdvisoryPermit) connection.interceptor;
  }

  /** Opens a connection outside the engine, under the time limit that the engine would set. */
  Session open() throws Exception {
    return Deadline.after(holdings.settings().connectTimeout()).call(connections::create);
  }

  void park(Session connection) {
    if (!holdings.park(connection, permitOf(connection))) {
      drop(connection);
    }
  }

  /** Closes a connection that the engine does not have. */
  void drop(Session connection) {
    try {
      destroy(connection);
    } catch (Exception e) {
      abort(connection);
    }
  }

  void gaveWay(long now) {
    refusal = new PermitIssuer.Refusal("it has given its last permit to another pool");
    entrance.gaveWay(now);
  }
}
