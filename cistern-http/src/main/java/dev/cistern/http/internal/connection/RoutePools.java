package dev.cistern.http.internal.connection;

import dev.cistern.Budget;
import dev.cistern.DeadlineExceededException;
import dev.cistern.Lease;
import dev.cistern.Lifecycle;
import dev.cistern.Pool;
import dev.cistern.PoolUnavailableException;
import dev.cistern.http.Phase;
import dev.cistern.http.internal.call.CallErrors;
import dev.cistern.http.internal.call.CallProgress;
import dev.cistern.http.internal.call.ClientConfig;
import dev.cistern.http.internal.call.HttpCall;
import dev.cistern.http.internal.call.Route;
import dev.cistern.internal.access.PoolAccess;
import dev.cistern.internal.monitor.PoolGroup;
import dev.cistern.internal.util.Nanos;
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
public final class RoutePools {
  /** How soon an idle socket that the server has closed is closed here too. */
  private static final Duration IDLE_CHECK = Duration.ofSeconds(2);

  /** The pool creates a slot on another thread, which must not fail a maxWait of zero. */
  private static final long SLOT_CREATION_GRACE = 250 * Nanos.MILLI;

  private static final int HOLDERS_SHOWN = 5;
  private static final Duration NEVER = ChronoUnit.FOREVER.getDuration();

  private final ClientConfig config;
  private final PoolGroup group;
  private final Budget budget;
  private final Map<Route, Host> hosts = new ConcurrentHashMap<>();

  public RoutePools(ClientConfig config, PoolGroup group) {
    this.config = config;
    this.group = group;
    this.budget = Budget.of(config.maxTotal());
  }

  /** Gives the call a connection of the route, which may not be connected yet. */
  public PooledConnection borrow(HttpCall call, Route route) throws IOException {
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
      Lease<PooledConnection> lease = host.pool.borrow(Duration.ofNanos(waitLimit(call, host)));
      PooledConnection connection = lease.get();
      call.hold(new HttpCall.Held(lease, connection));
      return connection;
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException();
    } catch (DeadlineExceededException e) {
      throw CallErrors.expired(call, diagnosis(host, e.getCause()), e.getCause());
    } catch (PoolUnavailableException e) {
      if (e.reason() == PoolUnavailableException.Reason.CLOSED) {
        throw new IOException("the client is closed", e);
      }
      throw call.remaining() <= 0
          ? CallErrors.expired(call, diagnosis(host, e), e)
          : CallErrors.timeout(
              call,
              "no connection was free within the maxWait of " + Nanos.format(maxWait),
              diagnosis(host, e),
              e);
    } finally {
      call.poolWait().leave();
      host.release();
    }
  }

  public int size() {
    return hosts.size();
  }

  public void close() {
    hosts.values().forEach(host -> host.pool.close());
    hosts.clear();
  }

  private long waitLimit(HttpCall call, Host host) {
    // An asynchronous call has been waiting since it was made, in its lane.
    long waitLimit = call.limits().maxWait() - call.takeQueuedTime();
    if (waitLimit < SLOT_CREATION_GRACE && !host.isFull() && !isFull()) {
      waitLimit = SLOT_CREATION_GRACE;
    }
    return Math.max(0, Math.min(call.remaining(), waitLimit));
  }

  private boolean isFull() {
    return budget.used() >= config.maxTotal() && group.stats().inUse() >= config.maxTotal();
  }

  /** The pool knows its own holders, but not those of other hosts that use up the budget. */
  private String diagnosis(Host host, @Nullable Throwable cause) {
    StringBuilder text = new StringBuilder(cause == null ? "" : "\n" + cause.getMessage());
    if (!host.isFull() && isFull()) {
      text.append(
          "\nAll %d connections of maxTotal are in use. Close each response, or raise maxTotal."
              .formatted(config.maxTotal()));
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

  private final class Host implements Lifecycle<PooledConnection> {
    private static final int RETIRED = Integer.MIN_VALUE / 2;

    private final Route route;
    private final AtomicInteger uses = new AtomicInteger();
    private final Pool<PooledConnection> pool;

    Host(Route route) {
      this.route = route;
      this.pool =
          PoolAccess.builder(
                  this,
                  group,
                  "connection",
                  "maxPerHost",
                  "Read each response to its end, or close it.")
              .name(config.name() + " " + route.origin())
              .maxSize(config.maxPerHost())
              .budget(budget)
              .idleTimeout(Duration.ofNanos(config.idleTimeout()))
              .maxLifetime(Duration.ofNanos(config.maxLifetime()))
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
        config.scheduler().execute(pool::close);
      }
    }

    boolean isFull() {
      return uses.get() > config.maxPerHost() && pool.holders().size() >= config.maxPerHost();
    }

    @Override
    public PooledConnection create() {
      uses.incrementAndGet();
      return new PooledConnection();
    }

    @Override
    public boolean isSuspect(PooledConnection connection) {
      return !connection.isUsable();
    }

    @Override
    public boolean validate(PooledConnection connection) {
      return connection.isUsable();
    }

    @Override
    public void destroy(PooledConnection connection) {
      connection.close();
      release();
    }

    @Override
    public void abort(PooledConnection connection) {
      connection.close();
    }

    @Override
    public String describe(PooledConnection connection) {
      CallProgress progress = connection.progress();
      return progress == null ? "" : progress.activity();
    }

    @Override
    public boolean isBusy(PooledConnection connection) {
      CallProgress progress = connection.progress();
      return progress == null || !progress.isUnread();
    }
  }
}
