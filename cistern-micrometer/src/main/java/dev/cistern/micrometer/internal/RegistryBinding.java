package dev.cistern.micrometer.internal;

import dev.cistern.Monitored;
import dev.cistern.Pools;
import dev.cistern.Scope;
import io.micrometer.core.instrument.MeterRegistry;
import java.lang.ref.WeakReference;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import javax.sql.DataSource;

/** The pools that one binder publishes in one registry, each under a tag of its own. */
public final class RegistryBinding implements AutoCloseable {
  private final MeterRegistry registry;
  private final boolean hikariNames;
  private final boolean histograms;

  // Guarded by this.
  private final Map<String, Published> byTag = new HashMap<>();
  private boolean closed;

  /** The pool is held weakly, as {@link Pools} holds it, since it may be dropped unclosed. */
  private record Published(
      WeakReference<Monitored> pool, String tag, Scope meters, boolean whileListed) {}

  public RegistryBinding(MeterRegistry registry, boolean hikariNames, boolean histograms) {
    this.registry = registry;
    this.hikariNames = hikariNames;
    this.histograms = histograms;
  }

  /** Publishes a pool until this binding closes. */
  public void add(Monitored pool) {
    publish(pool, false);
  }

  /** Publishes a pool while it is listed. Pools that have left go first, to free their names. */
  public void follow(Monitored pool) {
    List<Published> followed;
    synchronized (this) {
      followed = byTag.values().stream().filter(Published::whileListed).toList();
    }
    // Outside our lock: Pools may call us under its own.
    Set<Monitored> listed = new HashSet<>(Pools.all());
    followed.stream().filter(each -> !listed.contains(each.pool.get())).forEach(this::remove);
    publish(pool, true);
  }

  private synchronized void publish(Monitored pool, boolean whileListed) {
    if (closed || byTag.values().stream().anyMatch(each -> each.pool.refersTo(pool))) {
      return;
    }
    // A registry answers a second gauge of one name and tag with the first, hiding this pool.
    String tag = pool.name();
    for (int twin = 2; byTag.containsKey(tag); twin++) {
      tag = pool.name() + "#" + twin;
    }
    Published published = new Published(new WeakReference<>(pool), tag, new Scope(), whileListed);
    byTag.put(tag, published);
    MeterFactory meters = new MeterFactory(registry, pool, tag, published.meters);
    PoolMeters.register(meters, histograms);
    if (hikariNames && pool instanceof DataSource) {
      HikariMeters.register(meters);
    }
  }

  private synchronized void remove(Published published) {
    if (byTag.remove(published.tag, published)) {
      published.meters.close();
    }
  }

  @Override
  public synchronized void close() {
    closed = true;
    List.copyOf(byTag.values()).forEach(this::remove);
  }
}
