package dev.cistern.opentelemetry.internal;

import dev.cistern.Monitored;
import dev.cistern.PoolStats;
import dev.cistern.Pools;
import dev.cistern.Scope;
import io.opentelemetry.api.common.Attributes;
import io.opentelemetry.api.metrics.Meter;
import java.net.http.HttpClient;
import java.util.HashMap;
import java.util.Map;
import java.util.function.ToIntFunction;

/** Counts that are read at each collection from the pools that are open then. */
public record PoolGauges(Meter meter, Scope installed) {
  public void observeHttpClients() {
    String state = "http.connection.state";
    observe(
        HttpClient.class,
        SpanEvents.POOL,
        "http.client.open_connections",
        "{connection}",
        Map.of(with(state, "active"), PoolStats::inUse, with(state, "idle"), PoolStats::idle));
    observe(
        HttpClient.class,
        SpanEvents.POOL,
        "http.client.active_requests",
        "{request}",
        Map.of(Attributes.empty(), stats -> stats.inUse() + stats.waiting()));
  }

  static Attributes with(String key, String value) {
    return Attributes.builder().put(key, value).build();
  }

  /** Pools of one name are added up, since the SDK would keep only the first. */
  void observe(
      Class<?> kind,
      String poolKey,
      String name,
      String unit,
      Map<Attributes, ToIntFunction<PoolStats>> series) {
    installed.own(
        meter
            .upDownCounterBuilder(name)
            .setUnit(unit)
            .buildWithCallback(
                out -> {
                  Map<Attributes, Long> sums = new HashMap<>();
                  for (Monitored pool : Pools.all().stream().filter(kind::isInstance).toList()) {
                    PoolStats stats = pool.stats();
                    series.forEach(
                        (more, count) ->
                            sums.merge(
                                more.toBuilder().put(poolKey, pool.name()).build(),
                                (long) count.applyAsInt(stats),
                                Long::sum));
                  }
                  sums.forEach((attributes, sum) -> out.record(sum, attributes));
                }));
  }
}
