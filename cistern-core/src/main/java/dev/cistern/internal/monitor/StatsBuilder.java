package dev.cistern.internal.monitor;

import dev.cistern.PoolStats;
import dev.cistern.internal.util.Hidden;
import java.util.HashMap;
import java.util.Map;

/** Collects the values of a {@link PoolStats}. Each starts at zero. */
public final class StatsBuilder {
  private static final Hidden BUILD = Hidden.method(PoolStats.class, "of", Map.class);

  // The keys are stats, and the reasons of timeouts and of destroys.
  private final Map<Enum<?>, Long> values = new HashMap<>();

  public long get(Enum<?> stat) {
    return values.getOrDefault(stat, 0L);
  }

  public StatsBuilder set(Enum<?> stat, long value) {
    values.put(stat, value);
    return this;
  }

  public StatsBuilder add(Enum<?> stat, long value) {
    return set(stat, get(stat) + value);
  }

  void addTo(StatsBuilder sum) {
    values.forEach(sum::add);
  }

  public PoolStats build() {
    return BUILD.call(Map.copyOf(values));
  }
}
