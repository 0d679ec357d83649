package dev.cistern.examples.orders;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.read.ListAppender;
import dev.cistern.testbed.Database;
import dev.cistern.testbed.Postgres;
import dev.cistern.testbed.Programs;
import dev.cistern.testbed.Relay;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.slf4j.LoggerFactory;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import tools.jackson.databind.json.JsonMapper;

/**
 * Plays incidents against the service under load, and gives its real meters to the shipped alert
 * rules. A quarter of a second here is a scrape interval of 15 s there.
 */
@Tag("wide")
@Tag("deadline")
class IncidentsTest {
  private static final int SCRAPES = 40;
  private static final HttpClient CLIENT = HttpClient.newHttpClient();

  @RestController
  static class Reports {
    private final DataSource pool;
    private final Prices prices;

    Reports(DataSource pool, Prices prices) {
      this.pool = pool;
      this.prices = prices;
    }

    @GetMapping("/export")
    public String export() throws SQLException {
      return Database.text(pool.getConnection(), "select count(*) from orders");
    }

    @GetMapping("/yearly")
    public void yearly() {
      new JdbcTemplate(pool).execute("select pg_sleep(30), 'hunter2'");
    }

    @GetMapping("/reprice")
    @Transactional
    public int reprice() {
      return prices.centsFor("tea");
    }
  }

  @TempDir Path folder;
  private final Database database = Postgres.shared().newDatabase();
  @AutoClose private final Relay relay = Relay.to(database.port());
  @AutoClose private ServerSocket silentPrices;
  private final ListAppender<ILoggingEvent> log = new ListAppender<>();
  private final Map<String, List<String>> series = new TreeMap<>();
  private ConfigurableApplicationContext app;

  @BeforeEach
  void start() throws Exception {
    silentPrices = new ServerSocket(0, 500, InetAddress.getAllByName("127.0.0.1")[0]);
    app =
        new SpringApplicationBuilder(OrdersApplication.class, Reports.class)
            .run(
                "--server.port=0",
                "--prices.url=http://127.0.0.1:" + silentPrices.getLocalPort(),
                "--cistern.request-deadline=1s",
                "--cistern.shutdown-grace=0",
                "--spring.datasource.hikari.leak-detection-threshold=2000",
                "--spring.datasource.url=" + database.at(relay.port()).url(),
                "--spring.datasource.username=" + database.user(),
                "--spring.datasource.password=" + database.password());
    database.execute("insert into orders values (1, 'tea', 1, 450)");
    for (int i = 0; i < 20; i++) {
      await().pollDelay(Duration.ZERO).until(() -> get("/orders/1").join().statusCode() == 200);
    }
    log.list = new CopyOnWriteArrayList<>();
    log.start();
    ((Logger) LoggerFactory.getLogger("dev.cistern")).addAppender(log);
  }

  @AfterEach
  void stop() {
    ((Logger) LoggerFactory.getLogger("dev.cistern")).detachAppender(log);
    relay.thaw();
    app.close();
  }

  @Test
  void aLeak() throws Exception {
    play("/export");
    expect("leak", "leak", "Reports.export");
  }

  @Test
  void aSlowQuery() throws Exception {
    play("/yearly");
    expect("slow_work", "slow work", "Reports.yearly", "GET /yearly", "pg_sleep");
  }

  @Test
  void aLockHeldByAnotherProcess() throws Exception {
    try (Connection other = database.connect()) {
      other.setAutoCommit(false);
      String pid = Database.text(other, "select pg_backend_pid()");
      other.createStatement().execute("lock table orders");
      play("/orders/1");
      expect("blocked", "Likely a lock", "backend " + pid, "OrderController.find");
    }
  }

  @Test
  void aConnectionHeldOverARemoteCall() throws Exception {
    play("/reprice");
    expect("held_unused", "other work done while holding", "Reports.reprice");
  }

  @Test
  void aFrozenDatabase() throws Exception {
    relay.freeze();
    play("/orders/1");
    expect("unreachable", "found a dead connection");
    assertThat(log.list)
        .anyMatch(entry -> entry.getFormattedMessage().contains("unreachable server"));
  }

  /** Sends 20 ordinary requests a second, and 8 to the path, however they fare. */
  private void play(String path) throws InterruptedException {
    for (int scrape = 0; scrape < SCRAPES; scrape++) {
      app.getBean(PrometheusMeterRegistry.class)
          .scrape()
          .lines()
          .filter(line -> line.startsWith("cistern_") && line.contains("pool=\"orders\""))
          .map(line -> line.split(" ", -1))
          .forEach(part -> series.computeIfAbsent(part[0], name -> new ArrayList<>()).add(part[1]));
      for (int i = 0; i < 7; i++) {
        var unused = get(i % 4 == 0 ? path : "/orders/1");
        Thread.sleep(35);
      }
    }
  }

  private CompletableFuture<HttpResponse<Void>> get(String path) {
    String port = app.getEnvironment().getProperty("local.server.port");
    return CLIENT.sendAsync(
        HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + path)).build(),
        HttpResponse.BodyHandlers.discarding());
  }

  private void expect(String cause, String... firstEntryHas) throws Exception {
    List<String> entries =
        log.list.stream()
            .filter(entry -> entry.getLevel().isGreaterOrEqual(Level.WARN))
            .map(ILoggingEvent::getFormattedMessage)
            .toList();
    Files.write(Path.of("target/incident-" + cause + ".txt"), entries);
    assertThat(entries).hasSizeBetween(1, 6).noneMatch(entry -> entry.contains("hunter2"));
    assertThat(entries.get(0)).contains(firstEntryHas);
    assertOnlyAlert("{alertname=\"CisternTimeouts\", cause=\"" + cause + "\"}");
  }

  private void assertOnlyAlert(String labels) throws Exception {
    var firing =
        Map.of(
            "eval_time",
            15 * (SCRAPES - 1) + "s",
            "expr",
            "count by (alertname, cause) (ALERTS{alertstate=\"firing\"})",
            "exp_samples",
            List.of(Map.of("labels", labels, "value", 1)));
    var input =
        series.entrySet().stream()
            .map(
                each ->
                    Map.of("series", each.getKey(), "values", String.join(" ", each.getValue())))
            .toList();
    Path file = folder.resolve("incident.yml");
    new JsonMapper()
        .writeValue(
            file,
            Map.of(
                "rule_files",
                    List.of(Path.of("../../monitoring/alerts.yml").toRealPath().toString()),
                "evaluation_interval", "15s",
                "tests",
                    List.of(
                        Map.of(
                            "interval",
                            "15s",
                            "input_series",
                            input,
                            "promql_expr_test",
                            List.of(firing)))));
    String promtool = Programs.find("promtool", "prometheus").toString();
    Process run =
        new ProcessBuilder(promtool, "test", "rules", file.toString())
            .redirectErrorStream(true)
            .start();
    assertThat(new String(run.getInputStream().readAllBytes(), UTF_8)).contains("SUCCESS");
  }
}
