package dev.cistern;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cistern.PoolUnavailableException.Reason;
import dev.cistern.Things.Thing;
import dev.cistern.internal.monitor.Inspectable;
import dev.cistern.internal.monitor.PoolGroup;
import dev.cistern.internal.monitor.TraceIds;
import dev.cistern.internal.state.PoolConfig.Terms;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.Test;

class OperationTest extends FakeClockTest {
  private static final Operation REPORT = Operation.named("GET /report");
  private static final Operation ORDER = Operation.named("GET /order");

  /** A connection that is running a blocked statement. */
  static class Backend implements Inspectable {
    volatile long work;
    volatile int cancels;

    @Override
    public String backendId() {
      return "4711";
    }

    @Override
    public String blockedBy() {
      return "42";
    }

    @Override
    public String maskedSql() {
      return "update accounts set balance = ?";
    }

    @Override
    public long workCount() {
      return work;
    }

    @Override
    public boolean cancelWork(BooleanSupplier stillHeld) {
      cancels = stillHeld.getAsBoolean() ? 1 : 0;
      return cancels == 1;
    }
  }

  @Test
  @SuppressWarnings("MustBeClosedChecker")
  void theInnerOneHoldsAndNoneOutlivesItsOuter() {
    assertThat(Operation.named("GET /report")).isSameAs(REPORT);
    assertThat(REPORT.call(() -> ORDER.call(Operation::current))).containsSame(ORDER);
    Operation.Entered forgotten = REPORT.call(ORDER::enter);

    assertThat(Operation.current()).isEmpty();
    assertThatThrownBy(() -> CompletableFuture.runAsync(forgotten::close).join())
        .hasMessageContaining("must be left there");
    assertThatThrownBy(() -> Operation.named(" ")).hasMessageContaining("blank");
  }

  @Test
  void namesPastAThousandCountAsOne() throws Exception {
    // In a loader of its own, since names are kept for good.
    URL[] classes = {Operation.class.getProtectionDomain().getCodeSource().getLocation()};
    try (var loader = new URLClassLoader(classes, null)) {
      var named = loader.loadClass(Operation.class.getName()).getMethod("named", String.class);
      Set<String> names = new HashSet<>();
      for (int i = 0; i < 1500; i++) {
        names.add(named.invoke(null, "GET /orders/" + i).toString());
      }

      assertThat(names).hasSize(1001).contains("GET /orders/999", "(other)");
      assertThat(named.invoke(null, "GET /orders/7")).hasToString("GET /orders/7");
    }
  }

  @Test
  void everyHolderHasItsOwnOperationEvenInAHotLoop() throws Exception {
    Pool<Thing> pool = start(builder().maxSize(1).borrowTraces(BorrowTraces.NEVER));
    for (int i = 0; i < 10; i++) {
      REPORT.call(() -> hold(pool)).close();
    }
    Lease<Thing> unnamed = hold(pool);
    assertThat(pool.holders().get(0).operation()).isEmpty();

    var later = ORDER.call(pool::borrowAsync);
    unnamed.close();
    resultOf(later);
    assertThat(pool.holders().get(0).operation()).containsSame(ORDER);
  }

  @Test
  void theTraceIdAndTheSqlAreInTheHolderAndInNoMessage() throws Exception {
    Pool<Backend> pool = start(builder(Backend::new).maxSize(1));
    TraceIds.setSource(() -> "4bf92f35");
    try {
      REPORT.call(() -> hold(pool));
    } finally {
      TraceIds.setSource(() -> null);
    }

    PoolUnavailableException timeout = timeOut(pool, 100);
    Holder holder = timeout.holders().get(0);
    assertThat(holder.traceId()).contains("4bf92f35");
    assertThat(holder.sql()).contains("update accounts set balance = ?");
    assertThat(List.of(timeout.getMessage(), holder.toString()))
        .allSatisfy(
            text ->
                assertThat(text)
                    .contains("GET /report", "blocked by backend 42")
                    .doesNotContain("4bf92f35", "accounts"));
  }

  @Test
  void cancellingReachesOnlyTheHolderWithThatId() throws Exception {
    PoolGroup group = new PoolGroup(clock);
    Pool<Backend> pool = start(builder(Backend::new).layer(group, Terms.POOL).maxSize(1));
    Lease<Backend> first = hold(pool);
    long stale = pool.holders().get(0).id();
    first.close();
    assertThat(group.cancel(stale)).isFalse();
    Backend backend = hold(pool).get();

    assertThat(group.cancel(stale)).isFalse();
    assertThat(backend.cancels).isZero();
    assertThat(group.cancel(pool.holders().get(0).id())).isTrue();
    assertThat(backend.cancels).isOne();
  }

  @Test
  void statisticsCountByReason() throws Exception {
    Pool<Thing> pool = start(builder().maxSize(1));
    hold(pool).discard();
    hold(pool);
    timeOut(pool, 100);

    PoolStats stats = pool.stats();
    assertThat(stats.destroyed(DestroyReason.DISCARDED)).isOne();
    assertThat(stats.destroyed(DestroyReason.IDLE)).isZero();
    assertThat(stats.timeouts(Reason.TIMEOUT)).isOne();
    assertThat(stats.timeouts(Reason.OVERLOADED)).isZero();
  }
}
