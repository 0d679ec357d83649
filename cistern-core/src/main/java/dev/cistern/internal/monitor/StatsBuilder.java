package dev.cistern.internal.monitor;

import dev.cistern.PoolStats;
import dev.cistern.internal.util.Hidden;
import dev.cistern.internal.util.Stat;
import java.util.EnumMap;
import java.util.Map;

/** Collects the values of a {@link PoolStats}. Each starts at zero. */
public final class StatsBuilder {
  private static final Hidden BUILD = Hidden.method(PoolStats.class, "of", Map.class);

  private final Map<Stat, Long> values = new EnumMap<>(Stat.class);

  public long get(Stat stat) {
    return values.getOrDefault(stat, 0L);
  }

  public StatsBuilder set(Stat stat, long value) {
    values.put(stat, value);
    return this;
  }

  public StatsBuilder add(Stat stat, long value) {
    return set(stat, get(stat) + value);
  }

  public PoolStats build() {
    return BUILD.call(new EnumMap<>(values));
  }
}
