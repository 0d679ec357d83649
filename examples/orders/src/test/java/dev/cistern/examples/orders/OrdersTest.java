package dev.cistern.examples.orders;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpServer;
import dev.cistern.testbed.Database;
import dev.cistern.testbed.Postgres;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.SpringApplication;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.jdbc.core.JdbcTemplate;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** The build runs this class twice: with Cistern's jars on the class path, and without them. */
@ParameterizedClass
@ValueSource(strings = {"H2", "PostgreSQL"})
class OrdersTest {
  private static final String POOL = System.getProperty("expected.pool", "CisternDataSource");
  private static final HttpClient CLIENT = HttpClient.newHttpClient();

  private static HttpServer prices;
  private static ConfigurableApplicationContext app;

  @Parameter String engine;

  @BeforeParameterizedClassInvocation
  static void start(String engine) throws IOException {
    prices = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    prices.createContext("/silent.json", exchange -> {});
    prices.createContext(
        "/tea.json",
        exchange -> {
          try (exchange) {
            exchange.getResponseHeaders().add("Content-Type", "application/json");
            exchange.sendResponseHeaders(200, 0);
            exchange.getResponseBody().write("{\"cents\":450}".getBytes(StandardCharsets.UTF_8));
          }
        });
    prices.start();

    List<String> arguments = new ArrayList<>();
    arguments.add("--server.port=0");
    arguments.add("--prices.url=http://127.0.0.1:" + prices.getAddress().getPort());
    arguments.add("--cistern.request-deadline=4s"); // The first request loads many classes.
    if (engine.equals("PostgreSQL")) {
      Database database = Postgres.shared().newDatabase();
      arguments.add("--spring.datasource.url=" + database.url());
      arguments.add("--spring.datasource.username=" + database.user());
      arguments.add("--spring.datasource.password=" + database.password());
    }
    app = SpringApplication.run(OrdersApplication.class, arguments.toArray(String[]::new));
  }

  @AfterParameterizedClassInvocation
  static void stop() {
    prices.stop(0);
    if (app != null) {
      app.close();
    }
  }

  @Test
  void runsOnTheExpectedPoolAndDatabase() throws Exception {
    DataSource pool = app.getBean(DataSource.class);

    assertThat(pool.getClass().getSimpleName()).isEqualTo(POOL);
    try (var connection = pool.getConnection()) {
      assertThat(connection.getMetaData().getDatabaseProductName()).isEqualTo(engine);
    }
  }

  @Test
  void orderIsPricedStoredAndFound() {
    HttpResponse<String> placed = place("tea", 3).join();

    assertThat(placed.statusCode()).isEqualTo(201);
    JsonNode order = json(placed);
    assertThat(order.get("totalCents").asLong()).isEqualTo(1350);
    assertThat(json(get("/orders/" + order.get("id")))).isEqualTo(order);
    assertThat(get("/orders/0").statusCode()).isEqualTo(404);
  }

  @Test
  void badOrderIsRefusedAndStoresNothing() {
    long before = count();

    assertThat(place("tea", 0).join().statusCode()).isEqualTo(400);
    assertThat(place("unheard-of", 1).join().body()).contains("no price");

    assertThat(count()).isEqualTo(before);
  }

  @Test
  void servesMoreCustomersAtOnceThanItHasConnections() {
    long before = count();
    assertThat(place("tea", 1).join().statusCode()).isEqualTo(201);

    var orders = Stream.generate(() -> place("tea", 1)).limit(15).toList();

    assertThat(orders).allMatch(order -> order.join().statusCode() == 201);
    assertThat(count()).isEqualTo(before + 16);
  }

  @Test
  void healthAndHikariMetersReflectTheSettings() {
    assertThat(json(get("/actuator/health")).get("status").asString()).isEqualTo("UP");
    for (String meter :
        List.of("hikaricp.connections.max?tag=pool:orders", "jdbc.connections.max")) {
      assertThat(json(get("/actuator/metrics/" + meter)).at("/measurements/0/value").asInt())
          .as(meter)
          .isEqualTo(4);
    }
  }

  @Test
  @Tag("deadline") // Left out of the run on HikariCP, which has none.
  void silentPriceServiceCostsOnlyTheDeadline() {
    long before = count();

    assertThat(place("silent", 1).join().statusCode()).isEqualTo(503);

    assertThat(count()).isEqualTo(before);
  }

  private static long count() {
    return app.getBean(JdbcTemplate.class)
        .queryForObject("select count(*) from orders", long.class);
  }

  private static CompletableFuture<HttpResponse<String>> place(String product, int quantity) {
    String body = "{\"product\":\"%s\",\"quantity\":%d}".formatted(product, quantity);
    return send(
        request("/orders")
            .header("Content-Type", "application/json")
            .POST(BodyPublishers.ofString(body)));
  }

  private static HttpResponse<String> get(String path) {
    return send(request(path)).join();
  }

  private static HttpRequest.Builder request(String path) {
    String port = app.getEnvironment().getProperty("local.server.port");
    return HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + path))
        .timeout(Duration.ofSeconds(20));
  }

  private static CompletableFuture<HttpResponse<String>> send(HttpRequest.Builder request) {
    return CLIENT.sendAsync(request.build(), BodyHandlers.ofString());
  }

  private static JsonNode json(HttpResponse<String> response) {
    return JsonMapper.shared().readTree(response.body());
  }
}
