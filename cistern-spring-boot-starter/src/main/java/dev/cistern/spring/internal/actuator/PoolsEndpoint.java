package dev.cistern.spring.internal.actuator;

import dev.cistern.Holder;
import dev.cistern.Monitored;
import dev.cistern.Operation;
import dev.cistern.PoolStats;
import dev.cistern.Pools;
import dev.cistern.jdbc.CisternDataSource;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.actuate.endpoint.Access;
import org.springframework.boot.actuate.endpoint.InvalidEndpointRequestException;
import org.springframework.boot.actuate.endpoint.annotation.Endpoint;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.boot.actuate.endpoint.annotation.Selector;
import org.springframework.boot.actuate.endpoint.annotation.WriteOperation;

/** Shows the pools and who holds their resources. It acts on them only if access is granted. */
@Endpoint(id = "cistern", defaultAccess = Access.READ_ONLY)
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
    return find(name).map(pool -> PoolView.of(pool, true)).orElse(null);
  }

  /** Cancels a holder's statement, retires all connections or resizes. */
  // Spring Boot 3 knows an optional parameter only by Spring's own annotation.
  @WriteOperation
  public Map<String, Boolean> act(
      @Selector String name,
      @Selector String action,
      @org.springframework.lang.Nullable @Nullable Long holder,
      @org.springframework.lang.Nullable @Nullable Integer size) {
    Monitored pool =
        find(name).orElseThrow(() -> invalid("There is no pool \"%s\".".formatted(name)));
    if (action.equals("cancel") && holder != null) {
      return Map.of("done", pool.cancel(holder));
    }
    if (!(pool instanceof CisternDataSource source)) {
      throw invalid("Pool \"%s\" is no data source, so it can only cancel.".formatted(name));
    }
    if (action.equals("retire")) {
      source.retireAll();
    } else if (action.equals("resize") && size != null) {
      try {
        source.setMaximumPoolSize(size);
      } catch (IllegalArgumentException refused) {
        throw invalid(String.valueOf(refused.getMessage()));
      }
    } else {
      throw invalid("The actions are cancel with a holder, retire, and resize with a size.");
    }
    return Map.of("done", true);
  }

  private static InvalidEndpointRequestException invalid(String problem) {
    return new InvalidEndpointRequestException(problem, problem);
  }

  private Optional<Monitored> find(String name) {
    return all().filter(pool -> pool.name().equals(name)).findFirst();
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
      String id,
      String thread,
      @Nullable String operation,
      @Nullable String traceId,
      @Nullable String backendId,
      @Nullable String blockedBy,
      @Nullable String sql,
      long heldForMillis,
      String activity,
      @Nullable String callSite,
      List<String> stack) {
    static HolderView of(Holder holder, boolean stack) {
      return new HolderView(
          Long.toString(holder.id()), // As a number, JavaScript and jq would round it.
          holder.threadName(),
          holder.operation().map(Operation::name).orElse(null),
          holder.traceId().orElse(null),
          holder.backendId().orElse(null),
          holder.blockedBy().orElse(null),
          holder.sql().orElse(null),
          holder.heldFor().toMillis(),
          holder.activity(),
          holder.callSite().map(Object::toString).orElse(null),
          stack ? holder.borrowStack().stream().map(Object::toString).toList() : List.of());
    }
  }
}
