package dev.cistern.spring.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.cistern.jdbc.CisternDataSource;
import dev.cistern.jdbc.Credentials;
import dev.cistern.spring.it.App.Answer;
import dev.cistern.testbed.Database;
import dev.cistern.testbed.Postgres;
import dev.cistern.testbed.Relay;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;

/** The pool's own limits are an hour, so an answer that waited for one would fail the test. */
@ExtendWith(OutputCaptureExtension.class)
class HealthTest {
  private static Database database;
  private static Relay relay;
  private static App app;

  @BeforeAll
  static void start() {
    database = Postgres.shared().newDatabase();
    relay = Relay.to(database.port());
    app =
        App.with(
                "spring.datasource.hikari.maximum-pool-size=2",
                "spring.datasource.hikari.connection-timeout=1h",
                "spring.datasource.hikari.validation-timeout=1h",
                "cistern.request-deadline=500ms")
            .on(database.at(relay.port()))
            .beans(Shop.class)
            .serve();
  }

  @AfterAll
  static void stop() {
    app.close();
    relay.close();
  }

  private static Answer health() {
    return app.get("/actuator/health/db");
  }

  @BeforeEach
  void healthRecovers() {
    await().until(() -> health().body().contains("\"state\":\"available\""));
  }

  private static void assertDown() {
    Answer health = health();
    assertThat(health.status()).isEqualTo(503);
    assertThat(health.body())
        .contains("\"DOWN\"", "\"state\":\"unreachable\"")
        .doesNotContain(database.password());
  }

  @Test
  @SuppressWarnings("try")
  void isUpWhileItWaitsForItsTurnInAFleet() throws SQLException {
    Database shared = Postgres.shared().newDatabase();
    try (App waiting =
            App.with(
                    "spring.datasource.cistern.fleet-name=turns",
                    "spring.datasource.cistern.fleet-budget=1",
                    "cistern.health-timeout=200ms")
                .on(shared)
                .start();
        CisternDataSource other = new CisternDataSource()) {
      other.setJdbcUrl(shared.url());
      other.setCredentials(Credentials.of(shared.user(), shared.password()));
      other.setFleetName("turns");
      other.setFleetBudget(1);
      try (Connection onlyPermit = other.getConnection()) {
        await()
            .atMost(Duration.ofSeconds(20))
            .untilAsserted(
                () -> assertThat(Version.health(waiting, "db")).contains("UP", "state=saturated"));
      }
    }
  }

  @Test
  void isDownWhileTheNetworkIsFrozen() {
    relay.freeze();
    try {
      assertDown();
    } finally {
      relay.thaw();
    }
  }

  @Test
  @SuppressWarnings("try")
  void isDownWhileTheDatabaseRefusesEvenThoughAConnectionIsLent() throws SQLException {
    Database admin = Postgres.shared().admin();
    try (Connection held = app.pool().getConnection()) {
      admin.execute("alter database " + database.name() + " allow_connections false");
      Postgres.shared().terminateSessions(database);
      assertDown();
      assertDown();
    } finally {
      admin.execute("alter database " + database.name() + " allow_connections true");
    }
  }

  @Test
  @SuppressWarnings("try")
  void anExhaustedPoolIsUpAndAnswers503AtTheDeadline(CapturedOutput output) throws SQLException {
    try (Connection first = app.pool().getConnection();
        Connection second = app.pool().getConnection()) {
      assertThat(health().body()).contains("\"UP\"", "\"state\":\"saturated\"");
      assertThat(app.get("/read").status()).isEqualTo(503);
      await().untilAsserted(() -> assertThat(output).contains("2 of 2 in use"));
      assertThat(output).doesNotContain("server.tomcat.threads.max");
    }
  }
}
