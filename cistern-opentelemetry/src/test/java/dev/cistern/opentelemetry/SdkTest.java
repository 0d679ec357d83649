package dev.cistern.opentelemetry;

import static io.opentelemetry.api.common.AttributeKey.stringKey;
import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.sun.net.httpserver.HttpServer;
import dev.cistern.Deadline;
import dev.cistern.Scope;
import dev.cistern.http.CisternHttpClient;
import dev.cistern.jdbc.CisternDataSource;
import io.opentelemetry.api.trace.Span;
import io.opentelemetry.sdk.OpenTelemetrySdk;
import io.opentelemetry.sdk.metrics.SdkMeterProvider;
import io.opentelemetry.sdk.metrics.data.HistogramPointData;
import io.opentelemetry.sdk.metrics.data.LongPointData;
import io.opentelemetry.sdk.metrics.data.MetricData;
import io.opentelemetry.sdk.testing.exporter.InMemoryMetricReader;
import io.opentelemetry.sdk.testing.exporter.InMemorySpanExporter;
import io.opentelemetry.sdk.trace.ReadableSpan;
import io.opentelemetry.sdk.trace.SdkTracerProvider;
import io.opentelemetry.sdk.trace.export.SimpleSpanProcessor;
import java.lang.ref.WeakReference;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.BodyHandlers;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class SdkTest {
  private static final String OPT_IN = "otel.semconv-stability.opt-in";

  private final InMemoryMetricReader reader = InMemoryMetricReader.create();
  @AutoClose private final Scope scope = new Scope();
  private final OpenTelemetrySdk sdk =
      OpenTelemetrySdk.builder()
          .setTracerProvider(
              SdkTracerProvider.builder()
                  .addSpanProcessor(SimpleSpanProcessor.create(InMemorySpanExporter.create()))
                  .build())
          .setMeterProvider(SdkMeterProvider.builder().registerMetricReader(reader).build())
          .build();

  private static CisternDataSource database() {
    CisternDataSource db = new CisternDataSource();
    db.setJdbcUrl("jdbc:h2:mem:");
    db.setPoolName("orders");
    db.setMaximumPoolSize(1);
    return db;
  }

  /**
   * Returns lines such as {@code name unit [attribute values] value}; a histogram's is its count.
   */
  private List<String> collect() {
    List<String> lines = new ArrayList<>();
    for (MetricData metric : reader.collectAllMetrics()) {
      for (var point : metric.getData().getPoints()) {
        lines.add(
            "%s %s %s %s"
                .formatted(
                    metric.getName(),
                    metric.getUnit(),
                    List.copyOf(point.getAttributes().asMap().values()),
                    point instanceof LongPointData sum
                        ? sum.getValue()
                        : ((HistogramPointData) point).getCount()));
      }
    }
    return lines;
  }

  @Test
  void publishesTheCurrentConventionsWhenAskedTo() throws SQLException {
    System.setProperty(OPT_IN, "http, database");
    scope.defer(() -> System.clearProperty(OPT_IN));
    scope.own(CisternTelemetry.install(sdk));
    CisternDataSource db = scope.own(database());
    db.getConnection().close();
    scope.own(db.getConnection());
    db.setConnectionTimeout(250);
    assertThatThrownBy(db::getConnection).isInstanceOf(SQLException.class);

    assertThat(collect())
        .containsExactlyInAnyOrder(
            "db.client.connection.count {connection} [orders, used] 1",
            "db.client.connection.count {connection} [orders, idle] 0",
            "db.client.connection.max {connection} [orders] 1",
            "db.client.connection.limit {connection} [orders] 1",
            "db.client.connection.idle.min {connection} [orders] 1",
            "db.client.connection.pending_requests {request} [orders] 0",
            "db.client.connection.timeouts {timeout} [orders] 1",
            "db.client.connection.wait_time s [orders] 3",
            "db.client.connection.use_time s [orders] 1",
            "db.client.connection.create_time s [orders] 1");
  }

  @Test
  void addsUpNamesakesAndStopsWhenClosed() throws SQLException {
    CisternDataSource before = scope.own(database());
    before.getConnection().close();
    CisternTelemetry telemetry = CisternTelemetry.install(sdk);
    scope.own(database()).getConnection().close();
    assertThat(collect()).contains("db.client.connections.max {connections} [orders] 2");

    telemetry.close();
    before.getConnection().close();
    assertThat(collect())
        .contains("db.client.connections.use_time ms [orders] 1")
        .noneMatch(line -> line.contains(".max"));
  }

  @Test
  void keepsNoClosedPoolAlive() throws SQLException {
    scope.own(CisternTelemetry.install(sdk));
    WeakReference<CisternDataSource> gone = usedAndClosed();
    await()
        .until(
            () -> {
              System.gc();
              return gone.refersTo(null);
            });
  }

  private static WeakReference<CisternDataSource> usedAndClosed() throws SQLException {
    try (CisternDataSource db = database()) {
      db.getConnection().close();
      return new WeakReference<>(db);
    }
  }

  @Test
  void countsAnHttpClientsConnections() throws Exception {
    scope.own(CisternTelemetry.install(sdk));
    HttpServer server =
        HttpServer.create(new InetSocketAddress(InetAddress.getAllByName("127.0.0.1")[0], 0), 0);
    server.start();
    scope.defer(() -> server.stop(0));
    server.createContext(
        "/",
        exchange -> {
          exchange.sendResponseHeaders(204, -1);
          exchange.close();
        });
    CisternHttpClient client = scope.own(CisternHttpClient.newBuilder().name("prices").build());
    URI url = URI.create("http://127.0.0.1:" + server.getAddress().getPort());
    client.send(HttpRequest.newBuilder(url).build(), BodyHandlers.discarding());

    assertThat(collect())
        .containsExactlyInAnyOrder(
            "http.client.open_connections {connection} [prices, idle] 1",
            "http.client.open_connections {connection} [prices, active] 0",
            "http.client.active_requests {request} [prices] 0");
  }

  @Test
  void theSpanLearnsOfWaitsRefusalsAndDeadlinesAndTheHolderOfTheTrace() throws Exception {
    scope.own(CisternTelemetry.install(sdk));
    CisternDataSource db = scope.own(database());
    Span span = sdk.getTracer("test").spanBuilder("request").startSpan();
    try (var current = span.makeCurrent()) {
      Connection held = db.getConnection();
      assertThat(db.holders().get(0).traceId()).hasValue(span.getSpanContext().getTraceId());
      Deadline deadline = Deadline.after(ofMillis(100));
      assertThatThrownBy(() -> deadline.call(db::getConnection)).isInstanceOf(SQLException.class);
      db.setMaxWaiters(0);
      assertThatThrownBy(db::getConnection).isInstanceOf(SQLException.class);
      deadline.run(held::close);
    }

    assertThat(((ReadableSpan) span).toSpanData().getEvents())
        .allMatch(
            event -> "orders".equals(event.getAttributes().get(stringKey("cistern.pool.name"))))
        .map(event -> event.getName() + " " + event.getAttributes())
        .satisfiesExactly(
            event -> assertThat(event).contains("cistern.pool.wait", "served"),
            event -> assertThat(event).contains("cistern.deadline.expired", "phase=\"wait"),
            event -> assertThat(event).contains("cistern.pool.refused", "queue_full"),
            event -> assertThat(event).contains("cistern.deadline.expired", "phase=\"hold"));
  }
}
