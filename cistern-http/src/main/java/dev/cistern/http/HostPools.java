package dev.cistern.http;

import dev.cistern.Budget;
import dev.cistern.DeadlineExceededException;
import dev.cistern.Lease;
import dev.cistern.Lifecycle;
import dev.cistern.Pool;
import dev.cistern.PoolUnavailableException;
import dev.cistern.internal.access.PoolAccess;
import dev.cistern.internal.monitor.PoolGroup;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * One pool for each route in use, all under one budget.
 *
 * <p>A pool lives while a caller is borrowing from it or it has a connection, and is closed by
 * whichever goes last. Connections are capped, so the number of pools is too, however many hosts
 * are called.
 */
final class HostPools {
  /** How soon an idle socket that the server has closed is closed here too. */
  private static final Duration IDLE_CHECK = Duration.ofSeconds(2);

  /** A free place is made on another thread, which must not fail a call with a maxWait of zero. */
  private static final long TO_MAKE_A_PLACE = Times.millis(250);

  private static final int HOLDERS_SHOWN = 5;
  private static final Duration NEVER = ChronoUnit.FOREVER.getDuration();

  private final Settings settings;
  private final PoolGroup group;
  private final Budget budget;
  private final Map<Route, Host> hosts = new ConcurrentHashMap<>();

  HostPools(Settings settings, PoolGroup group) {
    this.settings = settings;
    this.group = group;
    this.budget = Budget.of(settings.maxTotal());
  }

  /** Gives the call a connection of the route, which may not be connected yet. */
  Connection borrow(Call call, Route route) throws IOException {
    call.progress().enter(Phase.POOL_WAIT);
    Host host = hosts.get(route);
    while (host == null || !host.retain()) {
      if (host != null) {
        hosts.remove(route, host);
      }
      host = hosts.computeIfAbsent(route, Host::new);
    }
    long maxWait = call.limits().maxWait();
    call.poolWait().enter();
    try {
      // Only now, since a cancellation before this point had no thread to wake.
      call.check();
      @SuppressWarnings("MustBeClosedChecker") // The call closes it.
      Lease<Connection> lease = host.pool.borrow(Duration.ofNanos(patience(call, host)));
      Connection connection = lease.get();
      call.hold(new Call.Held(host.pool, lease, connection));
      return connection;
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException();
    } catch (DeadlineExceededException e) {
      throw Errors.expired(call, diagnosis(host, e.getCause()), e.getCause());
    } catch (PoolUnavailableException e) {
      if (e.reason() == PoolUnavailableException.Reason.CLOSED) {
        throw new IOException("the client is closed", e);
      }
      throw call.remaining() <= 0
          ? Errors.expired(call, diagnosis(host, e), e)
          : Errors.timeout(
              call,
              "no connection was free within the maxWait of " + Times.format(maxWait),
              diagnosis(host, e),
              e);
    } finally {
      call.poolWait().leave();
      host.release();
    }
  }

  int size() {
    return hosts.size();
  }

  void close() {
    hosts.values().forEach(host -> host.pool.close());
    hosts.clear();
  }

  private long patience(Call call, Host host) {
    // An asynchronous call has been waiting since it was made, in its lane.
    long patience = call.limits().maxWait() - call.takeQueuedTime();
    if (patience < TO_MAKE_A_PLACE && !host.isFull() && !isFull()) {
      patience = TO_MAKE_A_PLACE;
    }
    return Math.max(0, Math.min(call.remaining(), patience));
  }

  private boolean isFull() {
    return budget.used() >= settings.maxTotal() && group.stats().inUse() >= settings.maxTotal();
  }

  /** The pool knows its own holders, but not those of other hosts that use up the budget. */
  private String diagnosis(Host host, @Nullable Throwable cause) {
    StringBuilder text = new StringBuilder(cause == null ? "" : "\n" + cause.getMessage());
    if (!host.isFull() && isFull()) {
      text.append(
          "\nAll %d connections of maxTotal are in use. Close each response, or raise maxTotal."
              .formatted(settings.maxTotal()));
      text.append(" Held longest:");
      group.holders().stream()
          .limit(HOLDERS_SHOWN)
          .forEach(
              holder -> {
                text.append("\n   ").append(holder.activity());
                holder.callSite().ifPresent(site -> text.append(", borrowed at ").append(site));
              });
    }
    return text.toString();
  }

  private final class Host implements Lifecycle<Connection> {
    private static final int RETIRED = Integer.MIN_VALUE / 2;

    private final Route route;
    private final AtomicInteger uses = new AtomicInteger();
    private final Pool<Connection> pool;

    Host(Route route) {
      this.route = route;
      this.pool =
          PoolAccess.builder(
                  this,
                  group,
                  "connection",
                  "maxPerHost",
                  "Read each response to its end, or close it.")
              .name(settings.name() + " " + route.origin())
              .maxSize(settings.maxPerHost())
              .budget(budget)
              .idleTimeout(settings.idleTimeout())
              .maxLifetime(settings.maxLifetime())
              .keepAlive(IDLE_CHECK)
              .validateAfterIdle(NEVER)
              .leakThreshold(NEVER)
              .build();
    }

    boolean retain() {
      return uses.incrementAndGet() > 0;
    }

    void release() {
      if (uses.decrementAndGet() == 0 && uses.compareAndSet(0, RETIRED)) {
        hosts.remove(route, this);
        // Closing waits for destroy, which may be our caller.
        Workers.SHARED.execute(pool::close);
      }
    }

    boolean isFull() {
      return uses.get() > settings.maxPerHost() && pool.holders().size() >= settings.maxPerHost();
    }

    @Override
    public Connection create() {
      uses.incrementAndGet();
      return new Connection();
    }

    @Override
    public boolean isSuspect(Connection connection) {
      return !connection.isUsable();
    }

    @Override
    public boolean validate(Connection connection) {
      return connection.isUsable();
    }

    @Override
    public void destroy(Connection connection) {
      connection.close();
      release();
    }

    @Override
    public void abort(Connection connection) {
      connection.close();
    }

    @Override
    public String describe(Connection connection) {
      Progress progress = connection.progress();
      return progress == null ? "" : progress.activity();
    }

    @Override
    public boolean isBusy(Connection connection) {
      Progress progress = connection.progress();
      return progress == null || !progress.isUnread();
    }
  }
}
