package dev.cistern.spring.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.cistern.DestroyReason;
import dev.cistern.spring.it.App.Answer;
import java.sql.Connection;
import java.sql.SQLException;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;

/** A web application with no request deadline, whose only connection the test holds. */
@Tag(App.WITHOUT_HIKARI)
@ExtendWith(OutputCaptureExtension.class)
class SaturationTest {
  private static App app;
  private static Connection held;

  @BeforeAll
  static void startAndHoldTheConnection() throws SQLException {
    app =
        App.with(
                "spring.datasource.name=orders",
                "spring.datasource.hikari.maximum-pool-size=1",
                "spring.datasource.cistern.borrow-traces=always",
                "server.tomcat.threads.max=1",
                "server.tomcat.threads.min-spare=1")
            .beans(Shop.class)
            .serve();
    held = app.pool().getConnection();
    app.pool().setConnectionTimeout(250);
  }

  @AfterAll
  static void stop() throws SQLException {
    held.close();
    app.close();
  }

  @Test
  void healthIsUpAndDoesNotQueue() {
    long timeouts = app.pool().stats().timeouts();

    Answer health = app.get("/actuator/health/db");

    assertThat(health.status()).isEqualTo(200);
    assertThat(health.body()).contains("\"UP\"", "\"state\":\"saturated\"");
    assertThat(app.pool().stats().timeouts()).isEqualTo(timeouts);
  }

  @Test
  void onlyASafeRequestGets503WhileNoDeadlineIsSet() {
    assertThat(app.get("/limit").body()).isEqualTo("unlimited");
    assertThat(app.get("/read").status()).isEqualTo(503);
    assertThat(app.send("POST", "/read").status()).isEqualTo(500);
  }

  @Test
  void theEndpointShowsPoolsAndHolders() {
    assertThat(app.get("/actuator/cistern").body())
        .contains("\"name\":\"orders\"", "\"inUse\":1", "\"thread\":\"main\"");
    assertThat(app.get("/actuator/cistern/orders").body()).contains("startAndHoldTheConnection");
    assertThat(app.get("/actuator/cistern/other").status()).isEqualTo(404);
  }

  @Test
  void theEndpointActsOnlyWhenAllowedTo() throws SQLException {
    assertThat(app.send("POST", "/actuator/cistern/orders/resize", "{\"size\":5}").status())
        .isIn(404, 405);
    assertThat(app.pool().getMaximumPoolSize()).isEqualTo(1);

    try (App open =
        App.with("spring.datasource.name=open", "management.endpoint.cistern.access=unrestricted")
            .serve()) {
      String path = "/actuator/cistern/open/";
      open.pool().getConnection().close();
      assertThat(open.send("POST", path + "resize", "{\"size\":5}").status()).isEqualTo(200);
      assertThat(open.send("POST", path + "resize", "{\"size\":-1}").status()).isEqualTo(400);
      assertThat(open.send("POST", path + "drain", "{}").status()).isEqualTo(400);
      assertThat(open.pool().getMaximumPoolSize()).isEqualTo(5);
      assertThat(open.send("POST", path + "cancel", "{\"holder\":\"1\"}").body()).contains("false");
      assertThat(open.send("POST", path + "retire", "{}").status()).isEqualTo(200);
      await().until(() -> open.pool().stats().destroyed(DestroyReason.RETIRED) > 0);
    }
  }

  @Test
  void theStartWarnedThatThePoolIsNotTheSmaller(CapturedOutput output) {
    assertThat(output).contains("maximumPoolSize is 1 but server.tomcat.threads.max is 1");
  }
}
