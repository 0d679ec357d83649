package dev.cistern.http.internal.connection;

import dev.cistern.Holder;
import dev.cistern.Lease;
import dev.cistern.http.internal.call.CallProgress;
import dev.cistern.http.internal.call.ClientConfig;
import dev.cistern.http.internal.spi.MultiplexedConnection;
import dev.cistern.internal.monitor.PoolMonitor;
import dev.cistern.internal.util.Stat;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Shares a route's HTTP/2 connections between calls.
 *
 * <p>A connection is borrowed from the route's pool for as long as it has a stream, so caps, idle
 * timeouts and the budget see it like any other. A call takes a free stream if there is one, and
 * otherwise queues in the pool. Whichever comes first ends that wait: a connection from the pool,
 * or a freed stream, with which this class completes the pool's future. So there is one queue, with
 * one set of limits and statistics.
 *
 * <p>While HTTP/2 is expected, calls also join a connection that is still being dialled, so that a
 * burst costs one handshake. If it turns out to have no room for them, they borrow again.
 *
 * <p>Nothing calls the pool or completes a future under this object's monitor.
 */
final class StreamSharing {
  /** The least that RFC 9113 recommends. */
  private static final int USUAL_LIMIT = 100;

  private final ClientConfig config;
  private final BooleanSupplier clientIsFull;
  private final PoolMonitor monitor;
  private final String poolName;
  private final Set<PooledConnection> idle = ConcurrentHashMap.newKeySet();
  private volatile boolean expectsHttp2 = true;
  private volatile boolean passedOverAged;

  // Guarded by this.
  private final List<SharedConnection> borrowed = new ArrayList<>();
  private final Map<CompletableFuture<Lease<PooledConnection>>, Waiting> waiters =
      new LinkedHashMap<>();
  private final Set<PooledConnection> dialling = new HashSet<>();
  private int expectedLimit = USUAL_LIMIT;

  private record Waiting(String threadName, long since) {}

  StreamSharing(
      ClientConfig config, BooleanSupplier clientIsFull, PoolMonitor monitor, String poolName) {
    this.config = config;
    this.clientIsFull = clientIsFull;
    this.monitor = monitor;
    this.poolName = poolName;
  }

  boolean expectsHttp2() {
    return expectsHttp2;
  }

  /** Returns a free stream, unless there is none or others are waiting for one. */
  @Nullable StreamLease tryJoin(String threadName) {
    StreamLease joined;
    synchronized (this) {
      joined = waiters.isEmpty() ? join(threadName, false) : null;
    }
    if (joined != null) {
      monitor.count(Stat.BORROWS, 1);
    }
    return joined;
  }

  /** Ends a wait in the pool with a stream, if one is freed first. */
  @SuppressWarnings({"FutureReturnValueIgnored", "CollectionUndefinedEquality"}) // By identity.
  void offerStreamsTo(CompletableFuture<Lease<PooledConnection>> wait, String threadName) {
    synchronized (this) {
      waiters.put(wait, new Waiting(threadName, config.scheduler().nanoTime()));
    }
    wait.whenComplete(
        (lease, failure) -> {
          synchronized (this) {
            waiters.remove(wait);
          }
        });
    serveWaiters();
  }

  /** Returns what a call is to hold, given what its wait ended with. */
  Lease<PooledConnection> adopt(Lease<PooledConnection> lease, String threadName) {
    PooledConnection connection = lease.get();
    boolean connected = connection.isConnected();
    if (lease instanceof StreamLease || (connected && connection.http2() == null)) {
      return lease;
    }
    StreamLease stream;
    synchronized (this) {
      stream = connected ? null : join(threadName, false);
      if (stream == null) {
        SharedConnection shared = new SharedConnection(lease, connection, new LinkedHashSet<>());
        borrowed.add(shared);
        idle.remove(connection);
        stream = addUser(shared, !connected, threadName);
        if (!connected) {
          dialling.add(connection);
        }
      }
    }
    if (stream.shared().lease() != lease) {
      lease.discard();
    }
    serveWaiters();
    return stream;
  }

  /** Returns whether dialling on this slot would add a socket while another sits idle. */
  boolean isRedundant(PooledConnection slot) {
    return !slot.isConnected() && !idle.isEmpty();
  }

  void destroyed(PooledConnection connection) {
    idle.remove(connection);
  }

  /** Ends the dialling of this lease's connection, well or not, for those who joined it. */
  void dialled(StreamLease dialler) {
    SharedConnection shared = dialler.shared();
    MultiplexedConnection http2 = shared.connection().http2();
    Map<StreamLease, Boolean> verdicts = new LinkedHashMap<>();
    synchronized (this) {
      if (!dialling.remove(shared.connection())) {
        return;
      }
      expectsHttp2 = http2 != null;
      expectedLimit = http2 == null ? expectedLimit : http2.maxStreams();
      int room = http2 == null ? 0 : http2.maxStreams() - 1;
      for (StreamLease user : List.copyOf(shared.users())) {
        if (user != dialler) {
          verdicts.put(user, room > 0);
          if (room-- <= 0) {
            shared.users().remove(user);
          }
        }
      }
    }
    if (http2 != null) {
      http2.onMoreRoom(this::serveWaiters);
    }
    verdicts.forEach((user, stays) -> user.usable().complete(stays));
    serveWaiters();
  }

  void leave(StreamLease user) {
    if (user.dials()) {
      dialled(user);
    }
    boolean last;
    // The stream goes to a waiter before the connection can go back to the pool.
    synchronized (this) {
      if (!user.shared().users().remove(user)) {
        return;
      }
      last = waiters.isEmpty() && retireIfUnused(user.shared());
    }
    if (!last) {
      serveWaiters();
      synchronized (this) {
        last = retireIfUnused(user.shared());
      }
    }
    if (last) {
      giveBack(user.shared());
    }
  }

  /** Returns the calls on each HTTP/2 connection, by the id of the connection's holder. */
  Map<Long, List<Holder>> holders() {
    List<StreamLease> users;
    synchronized (this) {
      users = borrowed.stream().flatMap(shared -> shared.users().stream()).toList();
    }
    return users.stream()
        .filter(user -> user.connection().http2() != null)
        .<Holder>mapMulti((user, sink) -> Optional.ofNullable(user.holder(user)).ifPresent(sink))
        .collect(Collectors.groupingBy(Holder::id));
  }

  /** Returns how far each call on the connection has come. */
  synchronized List<CallProgress> callsOn(PooledConnection connection) {
    return borrowed.stream()
        .filter(shared -> shared.connection() == connection)
        .flatMap(shared -> shared.users().stream())
        .<CallProgress>mapMulti(
            (user, sink) -> Optional.ofNullable(user.progress()).ifPresent(sink))
        .toList();
  }

  private void serveWaiters() {
    boolean full = passedOverAged && clientIsFull.getAsBoolean();
    while (true) {
      Map.Entry<CompletableFuture<Lease<PooledConnection>>, Waiting> first;
      StreamLease stream;
      synchronized (this) {
        if (waiters.isEmpty()) {
          return;
        }
        var entries = waiters.entrySet().iterator();
        var oldest = entries.next();
        first = Map.entry(oldest.getKey(), oldest.getValue());
        stream = join(first.getValue().threadName(), full);
        if (stream == null) {
          return;
        }
        entries.remove();
      }
      if (first.getKey().complete(stream)) {
        monitor.count(Stat.BORROWS, 1);
        monitor.waited(poolName, config.scheduler().nanoTime() - first.getValue().since());
      } else {
        undoJoin(stream);
      }
    }
  }

  private void undoJoin(StreamLease stream) {
    boolean last;
    synchronized (this) {
      stream.shared().users().remove(stream);
      last = retireIfUnused(stream.shared());
    }
    if (last) {
      giveBack(stream.shared());
    }
  }

  private boolean retireIfUnused(SharedConnection shared) {
    boolean retired =
        shared.users().isEmpty()
            && borrowed.removeIf(other -> other.connection() == shared.connection());
    if (retired && shared.connection().http2() != null) {
      idle.add(shared.connection());
    }
    return retired;
  }

  private void giveBack(SharedConnection shared) {
    PooledConnection connection = shared.connection();
    if (connection.isConnected() && !connection.isClosing()) {
      shared.lease().close();
    } else {
      idle.remove(connection);
      shared.lease().discard();
    }
  }

  /**
   * A busy connection never comes back for the pool to retire it, so one that has reached
   * maxLifetime is passed over, unless the caps leave no room for a successor.
   */
  private @Nullable StreamLease join(String threadName, boolean noRoomInClient) {
    SharedConnection aged = null;
    for (SharedConnection shared : borrowed) {
      if (shared.users().size() < capacity(shared.connection())) {
        if (!isAged(shared.connection())) {
          return addUser(shared, false, threadName);
        }
        aged = shared;
      }
    }
    passedOverAged = aged != null;
    boolean noRoom = noRoomInClient || borrowed.size() >= config.maxPerHost();
    return aged != null && noRoom ? addUser(aged, false, threadName) : null;
  }

  private boolean isAged(PooledConnection connection) {
    return !dialling.contains(connection)
        && config.scheduler().nanoTime() - connection.connectedAt() >= config.maxLifetime();
  }

  private StreamLease addUser(SharedConnection shared, boolean dials, String threadName) {
    StreamLease user = new StreamLease(this, shared, dials, threadName, config.scheduler());
    shared.users().add(user);
    if (dials || !dialling.contains(shared.connection())) {
      user.usable().complete(true); // It has no dependents yet.
    }
    return user;
  }

  private int capacity(PooledConnection connection) {
    MultiplexedConnection http2 = connection.http2();
    if (dialling.contains(connection)) {
      return expectsHttp2 ? expectedLimit : 0;
    }
    return http2 != null && http2.isOpen() ? http2.maxStreams() : 0;
  }
}
