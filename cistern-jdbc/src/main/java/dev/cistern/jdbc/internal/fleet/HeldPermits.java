package dev.cistern.jdbc.internal.fleet;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.cistern.Pool;
import dev.cistern.jdbc.internal.config.DataSourceConfig;
import dev.cistern.jdbc.internal.session.Session;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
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
  private static final Duration IDLE_WHEN_TIGHT = Duration.ofMillis(500);

  private record Shape(int maxSize, int minIdle, Duration idleTimeout) {}

  // The engine's lock is taken inside this one, never the other way round.
  private final ReentrantLock lock = new ReentrantLock();
  private final Set<AdvisoryPermit> permits = new HashSet<>();
  private final Deque<Session> parked = new ArrayDeque<>();
  private DataSourceConfig settings;
  private @Nullable Pool<Session> pool;
  private @Nullable Shape applied;
  private int cap = FairSharePolicy.NO_CAP;
  private boolean tight;
  private boolean closed;
  private long heldSince;

  HeldPermits(DataSourceConfig settings) {
    this.settings = settings;
  }

  /** Sizes the pool by these settings from now on, whatever it was set to meanwhile. */
  void govern(Pool<Session> governed, DataSourceConfig current) {
    change(
        () -> {
          pool = governed;
          settings = current;
          applied = null;
        });
  }

  void add(AdvisoryPermit permit) {
    change(
        () -> {
          if (permits.isEmpty()) {
            heldSince = System.nanoTime();
          }
          permits.add(permit);
        });
  }

  void remove(AdvisoryPermit permit) {
    change(() -> permits.remove(permit));
  }

  /** Leaves a connection for the engine, and returns false if it is too late for that. */
  boolean park(Session connection, AdvisoryPermit permit) {
    return locked(
        () -> {
          if (!closed) {
            parked.add(connection);
            add(permit);
          }
          return !closed;
        });
  }

  Optional<Session> unpark() {
    return locked(() -> Optional.ofNullable(parked.poll()));
  }

  /** Takes out a parked connection for which the engine has no place, since the size fell. */
  Optional<Session> unparkSurplus() {
    return locked(() -> permits.size() > size() ? unpark() : Optional.<Session>empty());
  }

  void obey(int newCap, boolean isTight) {
    change(
        () -> {
          cap = newCap;
          tight = isTight;
        });
  }

  /** Returns the connections that the engine never took. */
  List<Session> close() {
    List<Session> left = new ArrayList<>();
    change(
        () -> {
          closed = true;
          left.addAll(parked);
          parked.clear();
        });
    return left;
  }

  Set<AdvisoryPermit> permits() {
    return locked(() -> new HashSet<>(permits));
  }

  int count() {
    return locked(permits::size);
  }

  /** Returns since when the pool has had at least one permit. */
  long heldSince() {
    return locked(() -> heldSince);
  }

  DataSourceConfig settings() {
    return locked(() -> settings);
  }

  private void change(Runnable change) {
    locked(
        () -> {
          change.run();
          return true;
        });
  }

  @CanIgnoreReturnValue
  private <R> R locked(Supplier<R> work) {
    lock.lock();
    try {
      R result = work.get();
      reshape();
      return result;
    } finally {
      lock.unlock();
    }
  }

  private int size() {
    return Math.max(1, Math.min(permits.size(), Math.min(cap, settings.maximumPoolSize())));
  }

  private void reshape() {
    int size = size();
    int minIdle;
    if (!parked.isEmpty()) {
      minIdle = size;
    } else if (tight) {
      // The last connection stays, since counting needs one; none is opened without a borrower.
      minIdle = Math.min(1, permits.size());
    } else {
      minIdle = Math.min(size, settings.minimumIdle());
    }
    Shape shape = new Shape(size, minIdle, tight ? IDLE_WHEN_TIGHT : settings.idleTimeout());
    if (pool != null && !closed && !shape.equals(applied)) {
      applied = shape;
      pool.reconfigure(
          builder ->
              builder.maxSize(shape.maxSize).minIdle(shape.minIdle).idleTimeout(shape.idleTimeout));
    }
  }
}
