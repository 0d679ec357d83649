package dev.cistern.http.internal.connection;

import dev.cistern.Budget;
import dev.cistern.Deadline;
import dev.cistern.Holder;
import dev.cistern.Lease;
import dev.cistern.Lifecycle;
import dev.cistern.Pool;
import dev.cistern.Work;
import dev.cistern.http.Phase;
import dev.cistern.http.internal.call.CallProgress;
import dev.cistern.http.internal.call.ClientConfig;
import dev.cistern.http.internal.call.HttpCall;
import dev.cistern.http.internal.call.Route;
import dev.cistern.internal.access.Deadlines;
import dev.cistern.internal.access.PoolAccess;
import dev.cistern.internal.monitor.PoolGroup;
import dev.cistern.internal.util.Nanos;
import java.io.IOException;
import java.lang.ref.WeakReference;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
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

  private static final Duration NEVER = ChronoUnit.FOREVER.getDuration();

  /** A collected channel keeps its descriptor, so a pool must outlive its connections. */
  private static final Set<Host> LIVE = ConcurrentHashMap.newKeySet();

  private final ClientConfig config;
  private final PoolGroup group;
  private final Budget budget;
  private final int reserve;
  private final Map<Route, Host> hosts = new ConcurrentHashMap<>();
  private volatile @Nullable WeakReference<Object> owner;

  public RoutePools(ClientConfig config, PoolGroup group) {
    this.config = config;
    this.group = group;
    // Hosts that hang could otherwise take every connection, and lock out a healthy one.
    this.reserve = Math.min(config.maxTotal() / 10, config.maxTotal() - config.maxPerHost());
    this.budget = PoolAccess.budget(config.maxTotal(), reserve);
  }

  /** Has idle connections closed at their next check once the user is unreachable. */
  public void closeIdleWhenDropped(Object user) {
    owner = new WeakReference<>(user);
  }

  /**
   * Gives the call a transport on the route, which may not be connected yet. The future fails with
   * an {@link IOException}. Aborting the call leaves the queue.
   */
  public CompletableFuture<Transport> borrow(HttpCall call, Route route) throws IOException {
    call.progress().enter(Phase.POOL_WAIT);
    call.check();
    Host host = retain(route);
    String thread = Thread.currentThread().getName();
    CompletableFuture<Transport> held =
        enqueue(call, host, thread)
            .handle(
                (lease, failure) -> {
                  try {
                    if (failure != null) {
                      throw new CompletionException(
                          PoolWaitErrors.explain(call, failure, thread, () -> crowding(host)));
                    }
                    return hold(
                        call, host.sharing == null ? lease : host.sharing.adopt(lease, thread));
                  } finally {
                    host.release();
                  }
                });
    return host.sharing == null
        ? held
        : held.thenCompose(given -> awaitDialler(call, route, given));
  }

  /** Returns who holds a connection, or on HTTP/2 a stream, the longest-held first. */
  public List<Holder> holders() {
    Map<Long, List<Holder>> streams = new HashMap<>();
    hosts.values().forEach(host -> streams.putAll(host.streams()));
    return group.holders().stream()
        .flatMap(holder -> streams.getOrDefault(holder.id(), List.of(holder)).stream())
        .sorted(Comparator.comparing(Holder::heldFor).reversed())
        .toList();
  }

  private CompletableFuture<Lease<PooledConnection>> enqueue(
      HttpCall call, Host host, String thread) {
    StreamSharing sharing = host.sharing;
    StreamLease free = sharing == null ? null : sharing.tryJoin(thread);
    if (free != null) {
      return CompletableFuture.completedFuture(free);
    }
    Duration limit = Duration.ofNanos(waitLimit(call, host));
    Work<CompletableFuture<Lease<PooledConnection>>, RuntimeException> borrow =
        () -> host.pool.borrowAsync(limit);
    CompletableFuture<Lease<PooledConnection>> wait;
    if (sharing != null && sharing.expectsHttp2()) {
      // How long shared connections are held says nothing about the wait for a stream.
      wait = Deadline.detached(borrow);
    } else if (call.hasDeadline() && !call.limits().endsAtHeaders()) {
      // So that an overloaded pool refuses the call while it has time left.
      wait = Deadlines.after(call.remaining(), call.scheduler()).call(borrow);
    } else {
      wait = borrow.run();
    }
    if (!wait.isDone()) {
      call.onAbort(reason -> wait.cancel(false));
      if (sharing != null) {
        sharing.offerStreamsTo(wait, thread);
      }
    }
    return wait;
  }

  private static Transport hold(HttpCall call, Lease<PooledConnection> lease) {
    Transport transport = lease instanceof StreamLease stream ? stream : lease.get();
    call.hold(new HttpCall.Held(lease, transport));
    return transport;
  }

  private CompletableFuture<Transport> awaitDialler(HttpCall call, Route route, Transport given) {
    if (!(given instanceof StreamLease stream) || stream.usable().getNow(false)) {
      return CompletableFuture.completedFuture(given);
    }
    call.progress().enter(Phase.CONNECT);
    return stream
        .usable()
        .thenCompose(
            usable -> {
              if (usable) {
                return CompletableFuture.completedFuture(given);
              }
              call.release();
              try {
                return borrow(call, route);
              } catch (IOException over) {
                return CompletableFuture.failedFuture(over);
              }
            });
  }

  private Host retain(Route route) {
    Host host = hosts.get(route);
    while (host == null || !host.retain()) {
      if (host != null) {
        hosts.remove(route, host);
      }
      host = hosts.computeIfAbsent(route, Host::new);
    }
    return host;
  }

  public int size() {
    return hosts.size();
  }

  public void close() {
    hosts.values().forEach(Host::close);
    hosts.clear();
  }

  private long waitLimit(HttpCall call, Host host) {
    long waitLimit = call.limits().maxWait();
    if (waitLimit < SLOT_CREATION_GRACE
        && !host.isFull()
        && (budget.used() < config.maxTotal() || !isFull())) {
      waitLimit = SLOT_CREATION_GRACE;
    }
    return Math.max(0, Math.min(call.remaining(), waitLimit));
  }

  private boolean isFull() {
    int shared = config.maxTotal() - reserve;
    return budget.used() >= shared && group.stats().inUse() >= shared;
  }

  private PoolWaitErrors.Crowding crowding(Host host) {
    return new PoolWaitErrors.Crowding(
        host.streams().values().stream().flatMap(List::stream).toList(),
        !host.isFull() && isFull() ? holders() : List.of(),
        config.maxTotal(),
        budget.used() < config.maxTotal());
  }

  private final class Host implements Lifecycle<PooledConnection> {
    private static final int RETIRED = Integer.MIN_VALUE / 2;

    private final Route route;
    private final AtomicInteger uses = new AtomicInteger();
    private final Pool<PooledConnection> pool;
    private final @Nullable StreamSharing sharing;

    Host(Route route) {
      String name = config.name() + " " + route.origin();
      this.route = route;
      this.sharing =
          route.offersHttp2()
              ? new StreamSharing(config, RoutePools.this::isFull, group.monitor(), name)
              : null;
      this.pool =
          PoolAccess.expectDeadResources(
                  PoolAccess.builder(
                      this,
                      group,
                      "connection",
                      "maxPerHost",
                      "Read each response to its end, or close it."))
              .name(name)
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
        config.scheduler().execute(this::close);
      }
    }

    Map<Long, List<Holder>> streams() {
      return sharing == null ? Map.of() : sharing.holders();
    }

    void close() {
      pool.close();
      LIVE.remove(this);
    }

    boolean isFull() {
      return uses.get() > config.maxPerHost() && pool.holders().size() >= config.maxPerHost();
    }

    @Override
    public PooledConnection create() {
      uses.incrementAndGet();
      LIVE.add(this);
      return new PooledConnection();
    }

    @Override
    public boolean isSuspect(PooledConnection connection) {
      return !connection.isUsable() || (sharing != null && sharing.isRedundant(connection));
    }

    @Override
    public boolean validate(PooledConnection connection) {
      WeakReference<Object> user = owner;
      return !isSuspect(connection) && (user == null || !user.refersTo(null));
    }

    @Override
    public void destroy(PooledConnection connection) {
      connection.abort();
      if (sharing != null) {
        sharing.destroyed(connection);
      }
      release();
    }

    @Override
    public void abort(PooledConnection connection) {
      connection.abort();
    }

    @Override
    public String describe(PooledConnection connection) {
      if (sharing != null && connection.http2() != null) {
        return "HTTP/2 streams: " + sharing.callsOn(connection).size();
      }
      CallProgress progress = connection.progress();
      return progress == null ? "" : progress.activity();
    }

    @Override
    public boolean isBusy(PooledConnection connection) {
      if (sharing != null && connection.http2() != null) {
        return !sharing.callsOn(connection).stream().allMatch(CallProgress::isUnread);
      }
      CallProgress progress = connection.progress();
      return progress == null || !progress.isUnread();
    }
  }
}
