package dev.cistern.spring.internal.actuator;

import dev.cistern.Holder;
import dev.cistern.Monitored;
import dev.cistern.PoolStats;
import dev.cistern.Pools;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.actuate.endpoint.annotation.Endpoint;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.boot.actuate.endpoint.annotation.Selector;

/** Shows the pools and who holds their resources. */
@Endpoint(id = "cistern")
public final class PoolsEndpoint {
  private final List<Monitored> declared;

  public PoolsEndpoint(List<Monitored> declared) {
    this.declared = declared;
  }

  @ReadOperation
  public Map<String, List<PoolView>> pools() {
    return Map.of("pools", all().map(pool -> PoolView.of(pool, false)).toList());
  }

  /** Adds each holder's whole stack. Null answers 404. */
  @ReadOperation
  public @Nullable PoolView pool(@Selector String name) {
    return all()
        .filter(pool -> pool.name().equals(name))
        .findFirst()
        .map(pool -> PoolView.of(pool, true))
        .orElse(null);
  }

  private Stream<Monitored> all() {
    return Stream.concat(declared.stream(), Pools.all().stream()).distinct();
  }

  record PoolView(
      String name,
      int inUse,
      int idle,
      int waiting,
      int maxSize,
      boolean failing,
      long borrows,
      long timeouts,
      long leaks,
      long resets,
      long created,
      long destroyed,
      double waitP99Millis,
      List<HolderView> holders) {
    static PoolView of(Monitored pool, boolean stacks) {
      PoolStats stats = pool.stats();
      return new PoolView(
          pool.name(),
          stats.inUse(),
          stats.idle(),
          stats.waiting(),
          stats.maxSize(),
          stats.failing(),
          stats.borrows(),
          stats.timeouts(),
          stats.leaks(),
          stats.resets(),
          stats.created(),
          stats.destroyed(),
          stats.waitP99().toNanos() / 1e6,
          pool.holders().stream().map(holder -> HolderView.of(holder, stacks)).toList());
    }
  }

  record HolderView(
      String thread,
      long heldForMillis,
      String activity,
      @Nullable String callSite,
      List<String> stack) {
    static HolderView of(Holder holder, boolean stack) {
      return new HolderView(
          holder.threadName(),
          holder.heldFor().toMillis(),
          holder.activity(),
          holder.callSite().map(Object::toString).orElse(null),
          stack ? holder.borrowStack().stream().map(Object::toString).toList() : List.of());
    }
  }
}
