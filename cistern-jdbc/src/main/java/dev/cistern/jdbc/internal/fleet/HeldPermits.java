package dev.cistern.jdbc.internal.fleet;

import dev.cistern.Pool;
import dev.cistern.internal.util.Nanos;
import dev.cistern.internal.util.Scheduler;
import dev.cistern.jdbc.internal.config.DataSourceConfig;
import dev.cistern.jdbc.internal.session.Session;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The connections for which a pool has permits, and the size of the pool that follows from them.
 *
 * <p>The engine's {@code maxSize} is the number of permits in hand, and at least one. So the engine
 * never opens a second connection by itself: the fleet opens one, parks it here and raises the
 * size, and the engine's next {@code create} finds it. A connection that is destroyed lowers the
 * size before its place is free, so that it is replaced only if the {@link FairSharePolicy} allow.
 */
final class HeldPermits {
  private record Shape(int maxSize, int minIdle, Duration idleTimeout) {}

  private final Scheduler clock;
  private final Set<AdvisoryPermit> permits = new HashSet<>();
  private final Deque<Session> parked = new ArrayDeque<>();
  private DataSourceConfig settings;
  private @Nullable Pool<Session> pool;
  private @Nullable Shape applied;
  private int cap = FairSharePolicy.NO_CAP;
  private long idleLimit = Nanos.FOREVER;
  private boolean closed;
  private long since;

  HeldPermits(DataSourceConfig settings, Scheduler clock) {
    this.settings = settings;
    this.clock = clock;
  }

  /** Sizes the pool by these settings from now on. */
  synchronized void govern(Pool<Session> governed, DataSourceConfig current) {
    pool = governed;
    settings = current;
    reshape();
  }

  synchronized void add(Session connection) {
    since = permits.isEmpty() ? clock.nanoTime() : since;
    permits.add(AdvisoryPermit.of(connection));
    reshape();
  }

  synchronized void remove(Session connection) {
    permits.remove(AdvisoryPermit.of(connection));
    reshape();
  }

  /** Leaves a connection for the engine, and returns false if it is too late for that. */
  synchronized boolean park(Session connection) {
    if (!closed) {
      parked.add(connection);
      add(connection);
    }
    return !closed;
  }

  synchronized Optional<Session> unpark() {
    Optional<Session> next = Optional.ofNullable(parked.poll());
    reshape();
    return next;
  }

  /** Takes out a parked connection for which the engine has no place, since the size fell. */
  synchronized Optional<Session> unparkSurplus() {
    return permits.size() > size() ? unpark() : Optional.empty();
  }

  synchronized void obey(int newCap, long newIdleLimit) {
    cap = newCap;
    idleLimit = newIdleLimit;
    reshape();
  }

  /** Returns the connections that the engine never took. */
  synchronized List<Session> close() {
    closed = true;
    List<Session> left = List.copyOf(parked);
    parked.clear();
    return left;
  }

  synchronized boolean isClosed() {
    return closed;
  }

  synchronized Set<AdvisoryPermit> permits() {
    return new HashSet<>(permits);
  }

  synchronized int count() {
    return permits.size();
  }

  /** Returns since when the pool has had at least one permit. */
  synchronized long since() {
    return since;
  }

  synchronized DataSourceConfig settings() {
    return settings;
  }

  private int size() {
    return Math.max(1, Math.min(permits.size(), Math.min(cap, settings.maximumPoolSize())));
  }

  /** The engine's lock is taken inside this monitor, never the other way round. */
  private void reshape() {
    boolean tight = idleLimit != Nanos.FOREVER;
    // The last connection stays, since counting needs one; none is opened without a borrower.
    int spares = tight ? Math.min(1, permits.size()) : Math.min(size(), settings.minimumIdle());
    Duration idle = tight ? Duration.ofNanos(idleLimit) : settings.idleTimeout();
    Shape shape = new Shape(size(), parked.isEmpty() ? spares : size(), idle);
    if (pool != null && !closed && !shape.equals(applied)) {
      applied = shape;
      pool.reconfigure(
          builder ->
              builder.maxSize(shape.maxSize).minIdle(shape.minIdle).idleTimeout(shape.idleTimeout));
    }
  }
}
