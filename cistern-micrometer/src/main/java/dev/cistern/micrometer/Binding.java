package dev.cistern.micrometer;

import dev.cistern.Monitored;
import dev.cistern.Pools;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import javax.sql.DataSource;

/** The pools that one binder publishes in one registry, each under a tag of its own. */
final class Binding implements AutoCloseable {
  private final MeterRegistry registry;
  private final boolean hikariNames;

  // Guarded by this.
  private final Map<Monitored, Meters> published = new HashMap<>();
  private final Set<Monitored> followed = new HashSet<>();
  private final Set<String> tags = new HashSet<>();
  private boolean closed;

  Binding(MeterRegistry registry, boolean hikariNames) {
    this.registry = registry;
    this.hikariNames = hikariNames;
  }

  /** Publishes a pool until this binding closes, and returns whether it was new. */
  synchronized boolean add(Monitored pool) {
    if (closed || published.containsKey(pool)) {
      return false;
    }
    // A registry answers a second gauge of one name and tag with the first, hiding this pool.
    String tag = pool.name();
    for (int twin = 2; !tags.add(tag); twin++) {
      tag = pool.name() + "#" + twin;
    }
    Meters meters = new Meters(registry, pool, tag);
    published.put(pool, meters);
    PoolMeters.register(meters);
    if (hikariNames && pool instanceof DataSource) {
      HikariMeters.register(meters);
    }
    return true;
  }

  /** Publishes a pool while it is listed. Pools that have left go first, to free their names. */
  void follow(Monitored pool) {
    Set<Monitored> gone;
    synchronized (this) {
      gone = new HashSet<>(followed);
    }
    Pools.all().forEach(gone::remove); // Outside our lock: Pools may call us under its own.
    synchronized (this) {
      gone.forEach(this::remove);
      if (add(pool)) {
        followed.add(pool);
      }
    }
  }

  private void remove(Monitored pool) {
    followed.remove(pool);
    Meters meters = published.remove(pool);
    if (meters != null) {
      tags.remove(meters.tag());
      meters.close();
    }
  }

  @Override
  public synchronized void close() {
    closed = true;
    Set.copyOf(published.keySet()).forEach(this::remove);
  }
}
