package dev.cistern.micrometer.internal;

import dev.cistern.Monitored;
import dev.cistern.PoolListener;
import dev.cistern.PoolStats;
import dev.cistern.Scope;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.FunctionTimer;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.TimeGauge;
import io.micrometer.core.instrument.Timer;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.ToDoubleFunction;
import java.util.stream.LongStream;

/**
 * Registers the meters and listeners of one pool, and leaves their removal to a scope. That scope
 * must not reach this object, or it would keep the pool alive.
 */
final class MeterFactory {
  private static final double[] PERCENTILES = {0.5, 0.95, 0.99};
  private static final Duration[] BUCKETS =
      LongStream.of(1, 2, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 30_000)
          .mapToObj(Duration::ofMillis)
          .toArray(Duration[]::new);

  private final MeterRegistry registry;
  private final Monitored pool;
  private final Tags tags;
  private final Scope scope;

  MeterFactory(MeterRegistry registry, Monitored pool, String tag, Scope scope) {
    this.registry = registry;
    this.pool = pool;
    this.scope = scope;
    this.tags = Tags.of("pool", tag);
  }

  Monitored pool() {
    return pool;
  }

  void gauge(String name, String description, ToDoubleFunction<PoolStats> value) {
    keep(
        Gauge.builder(name, pool, p -> value.applyAsDouble(p.stats()))
            .description(description)
            .tags(tags)
            .register(registry));
  }

  <T> void bytes(String name, String description, T source, ToDoubleFunction<T> value) {
    keep(
        Gauge.builder(name, source, value)
            .description(description)
            .baseUnit("bytes")
            .tags(tags)
            .register(registry));
  }

  void total(
      String name, String description, ToDoubleFunction<PoolStats> value, String... moreTags) {
    keep(
        FunctionCounter.builder(name, pool, p -> value.applyAsDouble(p.stats()))
            .description(description)
            .tags(tags.and(moreTags))
            .register(registry));
  }

  Counter counter(String name, String description, String... moreTags) {
    return keep(
        Counter.builder(name).description(description).tags(tags.and(moreTags)).register(registry));
  }

  Timer timer(String name, String description) {
    return keep(Timer.builder(name).description(description).tags(tags).register(registry));
  }

  /** The registry refers to the result weakly, so a listener must keep it. */
  Consumer<Duration> durations(String name, String description, boolean buckets) {
    DurationHistogram durations = new DurationHistogram(registry.config().clock());
    for (double phi : PERCENTILES) {
      keep(
          TimeGauge.builder(
                  name + ".percentile", durations, TimeUnit.NANOSECONDS, d -> d.percentile(phi))
              .description(description + ", recent percentiles")
              .tags(tags.and("phi", Double.toString(phi)))
              .register(registry));
    }
    if (buckets) {
      Timer.Builder timer = Timer.builder(name).description(description).tags(tags);
      Consumer<Duration> exact =
          keep(timer.serviceLevelObjectives(BUCKETS).register(registry))::record;
      return exact.andThen(durations::record);
    }
    keep(
        FunctionTimer.builder(
                name,
                durations,
                DurationHistogram::count,
                DurationHistogram::totalNanos,
                TimeUnit.NANOSECONDS)
            .description(description)
            .tags(tags)
            .register(registry));
    return durations::record;
  }

  void listen(PoolListener listener) {
    scope.defer(pool.addListener(listener)::cancel);
  }

  private <M extends Meter> M keep(M meter) {
    MeterRegistry owner = registry;
    scope.defer(() -> owner.remove(meter));
    return meter;
  }
}
