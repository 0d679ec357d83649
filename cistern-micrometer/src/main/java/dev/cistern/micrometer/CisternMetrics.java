package dev.cistern.micrometer;

import dev.cistern.Monitored;
import dev.cistern.Pools;
import dev.cistern.Scope;
import dev.cistern.micrometer.internal.RegistryBinding;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.binder.MeterBinder;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Publishes pools, bulkheads, buffer pools, data sources and HTTP clients as {@code cistern.pool.*}
 * meters, tagged {@code pool} with their names. Binding never starts a pool.
 *
 * <pre>{@code
 * CisternMetrics.ofAll().bindTo(registry);
 * }</pre>
 */
public final class CisternMetrics implements MeterBinder, AutoCloseable {
  private final List<Monitored> pools;
  private final boolean all;
  private final boolean hikariNames;
  private final boolean histograms;
  private final Set<MeterRegistry> registries = ConcurrentHashMap.newKeySet();
  private final Scope bindings = new Scope();

  private CisternMetrics(
      List<Monitored> pools, boolean all, boolean hikariNames, boolean histograms) {
    this.pools = pools;
    this.all = all;
    this.hikariNames = hikariNames;
    this.histograms = histograms;
  }

  /** Returns a binder for these pools only. */
  public static CisternMetrics of(Monitored... pools) {
    return new CisternMetrics(List.of(pools), false, false, false);
  }

  /**
   * Returns a binder for every present and future entry of {@link Pools}. The meters of a pool that
   * has closed, or was garbage collected, are removed when the next pool appears.
   *
   * @param notYetStarted pools to publish at once, though they enter {@code Pools} on first use
   */
  public static CisternMetrics ofAll(Monitored... notYetStarted) {
    return new CisternMetrics(List.of(notYetStarted), true, false, false);
  }

  /** Returns a new binder that also publishes each data source under HikariCP's meter names. */
  public CisternMetrics withHikariNames(boolean enabled) {
    return new CisternMetrics(pools, all, enabled, histograms);
  }

  /**
   * Returns a new binder whose wait and hold times are timers with buckets, which add up across
   * instances. They cost each borrow more than the default does.
   */
  public CisternMetrics withHistograms(boolean enabled) {
    return new CisternMetrics(pools, all, hikariNames, enabled);
  }

  /**
   * Registers the meters. Does nothing the second time for one registry.
   *
   * @throws IllegalStateException if this binder is closed
   */
  @Override
  public void bindTo(MeterRegistry registry) {
    if (registries.add(registry)) {
      RegistryBinding binding =
          bindings.own(new RegistryBinding(registry, hikariNames, histograms));
      pools.forEach(binding::add);
      if (all) {
        bindings.defer(Pools.watch(binding::follow)::cancel);
      }
    }
  }

  /** Removes the meters, and stops listening to the pools. */
  @Override
  public void close() {
    bindings.close();
  }
}
