package dev.cistern.micrometer;

import static java.time.Duration.ofMillis;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.cistern.Bulkhead;
import dev.cistern.Deadline;
import dev.cistern.DeadlineExceededException;
import dev.cistern.Lease;
import dev.cistern.Operation;
import dev.cistern.Pool;
import dev.cistern.PoolUnavailableException;
import dev.cistern.Scope;
import dev.cistern.buffer.BufferPool;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.search.RequiredSearch;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.io.IOException;
import java.lang.ref.WeakReference;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

@SuppressWarnings("MustBeClosedChecker") // The scope closes them.
class CisternMetricsTest {
  private final MeterRegistry registry = new SimpleMeterRegistry();
  @AutoClose private final Scope scope = new Scope();

  private Pool<Object> pool(String name, int size) {
    return scope.own(Pool.builder(Object::new).name(name).maxSize(size).build());
  }

  private CisternMetrics bind(CisternMetrics metrics) {
    scope.own(metrics).bindTo(registry);
    return metrics;
  }

  private RequiredSearch meter(String name, String pool) {
    return registry.get("cistern.pool." + name).tag("pool", pool);
  }

  private double gauge(String name, String pool) {
    return meter(name, pool).gauge().value();
  }

  @Test
  void followsALeaseFromBorrowToDiscard() throws Exception {
    Pool<Object> pool = pool("p", 1);
    bind(CisternMetrics.of(pool));

    Lease<Object> lease = pool.borrow();
    assertThat(gauge("in.use", "p")).isEqualTo(1);
    assertThatThrownBy(() -> pool.borrow(ofMillis(50)))
        .isInstanceOf(PoolUnavailableException.class);
    lease.close();
    System.gc(); // The registry refers to the sources of gauges weakly.

    assertThat(gauge("in.use", "p")).isZero();
    assertThat(gauge("idle", "p")).isEqualTo(1);
    assertThat(meter("timeouts", "p").tag("reason", "timeout").counter().count()).isEqualTo(1);
    assertThat(meter("wait", "p").functionTimer().count()).isEqualTo(2);
    assertThat(meter("hold", "p").functionTimer().totalTime(MILLISECONDS)).isGreaterThan(45);
    assertThat(meter("wait.percentile", "p").tag("phi", "0.99").timeGauge().value(MILLISECONDS))
        .isGreaterThan(45);

    pool.borrow().discard();
    await().until(() -> meter("closed", "p").tag("reason", "discarded").counter().count() == 1);
    assertThat(meter("opened", "p").timer().count()).isPositive();
  }

  @Test
  void countsLeaks() throws Exception {
    Pool<Object> pool =
        scope.own(Pool.builder(Object::new).name("p").leakThreshold(ofMillis(10)).build());
    bind(CisternMetrics.of(pool));

    scope.own(pool.borrow());

    await().until(() -> meter("leaks", "p").functionCounter().count() == 1);
  }

  @Test
  void showsAnOutage() {
    Pool<Object> pool =
        scope.own(
            Pool.builder(
                    () -> {
                      throw new IOException("refused");
                    })
                .name("p")
                .build());
    bind(CisternMetrics.of(pool));
    assertThat(gauge("failing", "p")).isZero();

    assertThat(pool.tryBorrow()).isEmpty();

    await().until(() -> gauge("failing", "p") == 1);
    await().until(() -> meter("open.failures", "p").counter().count() > 0);
  }

  @Test
  void bindsBulkheadsAndBufferPools() throws Exception {
    Bulkhead bulkhead = Bulkhead.builder().name("calls").maxConcurrent(3).build();
    BufferPool buffers = scope.own(BufferPool.builder().name("bytes").build());
    bind(CisternMetrics.of(bulkhead, buffers).withHikariNames(true));

    buffers.borrow(4096).close();

    assertThat(bulkhead.call(() -> gauge("in.use", "calls"))).isEqualTo(1);
    assertThat(gauge("retained", "bytes")).isEqualTo(4096);
    assertThat(meter("hold", "bytes").functionTimer().count()).isEqualTo(1);
    assertThat(registry.find("hikaricp.connections").meters()).isEmpty();
  }

  @Test
  void ofAllBindsPresentAndFuturePoolsOnceEach() throws Exception {
    Pool<Object> before = pool("before", 2);
    bind(CisternMetrics.ofAll(before)).bindTo(registry);
    pool("after", 3);

    before.borrow().close();

    assertThat(gauge("max", "after")).isEqualTo(3);
    assertThat(meter("hold", "before").functionTimer().count()).isEqualTo(1);
    assertThat(registry.find("cistern.pool.max").tag("pool", "before#2").meters()).isEmpty();
  }

  @Test
  void successorTakesOverAClosedPoolsNameAndALiveTwinGetsItsOwn() {
    bind(CisternMetrics.ofAll());
    pool("p", 1).close();

    pool("p", 2);
    pool("p", 3);

    assertThat(gauge("max", "p")).isEqualTo(2);
    assertThat(gauge("max", "p#2")).isEqualTo(3);
  }

  @Test
  void whatIsDroppedWithoutBeingClosedIsNotKeptAliveByItsMeters() {
    bind(CisternMetrics.ofAll());
    List<WeakReference<Object>> dropped =
        List.of(
            new WeakReference<>(Bulkhead.builder().name("dropped").build()),
            new WeakReference<>(BufferPool.builder().name("dropped").build()),
            new WeakReference<>(Pool.builder(Object::new).name("dropped").build()));

    await()
        .until(
            () -> {
              System.gc();
              return dropped.stream().allMatch(pool -> pool.refersTo(null));
            });
    pool("next", 1);

    assertThat(registry.find("cistern.pool.max").tag("pool", t -> t.startsWith("dropped")).meters())
        .isEmpty();
  }

  @Test
  void closeRemovesEveryMeterAndStopsWatching() {
    pool("p", 1);
    CisternMetrics metrics = bind(CisternMetrics.ofAll());
    assertThat(registry.getMeters()).isNotEmpty();

    metrics.close();
    pool("later", 1);

    assertThat(registry.getMeters()).isEmpty();
  }

  @Test
  void countsExpiredDeadlinesAndCausesInSeriesThatNoOperationAddsTo() throws Exception {
    var prometheus = new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
    try (Pool<Object> pool = Pool.builder(Object::new).name("one").maxSize(1).build();
        CisternMetrics metrics = CisternMetrics.of(pool).withHistograms(true)) {
      metrics.bindTo(prometheus);
      int series = prometheus.getMeters().size();
      try (var held = pool.borrow();
          var named = Operation.named("GET /orders/7").enter()) {
        assertThatThrownBy(
                () -> Deadline.after(Duration.ofMillis(30)).run(() -> pool.borrow().close()))
            .isInstanceOf(DeadlineExceededException.class);
      }

      assertThat(prometheus.getMeters()).hasSize(series);
      assertThat(prometheus.scrape())
          .contains(
              "cistern_pool_deadlines_expired_total{phase=\"wait\",pool=\"one\"} 1",
              "cistern_pool_deadlines_expired_total{phase=\"call\",pool=\"one\"} 0",
              "cistern_pool_wait_seconds_bucket{pool=\"one\",le=\"30.0\"} 2",
              "cistern_pool_hold_seconds_bucket{pool=\"one\",le=\"0.025\"} 0")
          .containsPattern("cistern_pool_diagnoses_total.* 1");
    }
  }
}
