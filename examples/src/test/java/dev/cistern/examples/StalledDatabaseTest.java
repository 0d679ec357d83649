package dev.cistern.examples;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofMillis;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.cistern.Bulkhead;
import dev.cistern.PoolUnavailableException;
import dev.cistern.Scope;
import dev.cistern.Work;
import dev.cistern.jdbc.CisternDataSource;
import dev.cistern.testbed.Database;
import dev.cistern.testbed.Postgres;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A web server with eight threads gets twenty requests while its database is stalled by a lock. */
class StalledDatabaseTest {
  private static final int WEB_THREADS = 8;
  private static final int REQUESTS = 20;

  @AutoClose private final Scope scope = new Scope();
  private final CisternDataSource db = new CisternDataSource();
  private final HttpClient client = HttpClient.newHttpClient();
  private final ThreadPoolExecutor threads =
      (ThreadPoolExecutor) Executors.newFixedThreadPool(WEB_THREADS);
  private final Bulkhead bulkhead =
      Bulkhead.builder().name("db").maxConcurrent(4).maxWaiters(2).maxWait(ofMillis(200)).build();
  private HttpServer server;
  private Connection stall;

  @BeforeEach
  void start() throws Exception {
    Database database = Postgres.shared().newDatabase();
    database.execute("create table orders (id int)");
    db.setJdbcUrl(database.url());
    db.setUsername(database.user());
    db.setPassword(database.password());
    db.setMaximumPoolSize(4);
    scope.own(db);

    stall = scope.own(database.connect());
    stall.setAutoCommit(false);
    try (Statement statement = stall.createStatement()) {
      statement.execute("lock table orders");
    }

    server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 100);
    server.setExecutor(threads);
    server.createContext("/health", exchange -> reply(exchange, () -> "up"));
    server.createContext("/bare", exchange -> reply(exchange, this::countOrders));
    server.createContext(
        "/guarded", exchange -> reply(exchange, () -> bulkhead.call(this::countOrders)));
    server.start();
    scope.defer(threads::shutdownNow);
    scope.defer(() -> server.stop(0));
  }

  @Test
  void withoutABulkheadTheHealthCheckStarves() throws Exception {
    var orders = flood("/bare");
    await().until(() -> threads.getQueue().size() == REQUESTS - WEB_THREADS);

    assertThatThrownBy(() -> get("/health").get(1, SECONDS)).isInstanceOf(TimeoutException.class);

    stall.rollback();
    assertThat(orders).allMatch(order -> order.join().statusCode() == 200);
  }

  @Test
  void withABulkheadTheHealthCheckAnswersThroughout() throws Exception {
    var orders = flood("/guarded");

    do {
      assertThat(get("/health").get(10, SECONDS).body()).isEqualTo("up");
    } while (orders.stream().filter(CompletableFuture::isDone).count() < REQUESTS - 4);
    assertThat(get("/health").get(10, SECONDS).body()).isEqualTo("up");
    assertThat(bulkhead.holders()).hasSize(4);

    stall.rollback();
    List<Integer> statuses = orders.stream().map(order -> order.join().statusCode()).toList();
    assertThat(statuses).containsOnly(200, 503).filteredOn(status -> status == 200).hasSize(4);
  }

  private String countOrders() throws SQLException {
    try (Connection connection = db.getConnection()) {
      return Database.text(connection, "select count(*) from orders");
    }
  }

  private static void reply(HttpExchange exchange, Work<String, ?> page) throws IOException {
    try (exchange) {
      try {
        byte[] body = page.run().getBytes(UTF_8);
        exchange.sendResponseHeaders(200, body.length);
        exchange.getResponseBody().write(body);
      } catch (Exception e) {
        exchange.sendResponseHeaders(e instanceof PoolUnavailableException ? 503 : 500, -1);
      }
    }
  }

  private List<CompletableFuture<HttpResponse<String>>> flood(String path) {
    return Stream.generate(() -> get(path)).limit(REQUESTS).toList();
  }

  private CompletableFuture<HttpResponse<String>> get(String path) {
    URI uri = URI.create("http://127.0.0.1:" + server.getAddress().getPort() + path);
    return client.sendAsync(HttpRequest.newBuilder(uri).build(), BodyHandlers.ofString());
  }
}
