package dev.cistern.spring.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.cistern.spring.it.App.Answer;
import dev.cistern.testbed.Database;
import dev.cistern.testbed.Postgres;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.boot.actuate.info.Info;
import org.springframework.boot.actuate.info.InfoContributor;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;

@ExtendWith(OutputCaptureExtension.class)
class RequestDeadlineTest {
  private static Database database;
  private static Partner partner;
  private static App app;

  static class LimitInfo implements InfoContributor {
    @Override
    public void contribute(Info.Builder info) {
      info.withDetail("limit", Shop.limit());
    }
  }

  @BeforeAll
  static void start() throws IOException {
    database = Postgres.shared().newDatabase();
    database.execute("create table orders (note text)");
    partner = Partner.plain();
    app =
        App.with(
                "cistern.request-deadline=2s",
                "cistern.answer-unavailable=true",
                "cistern.request-deadline-exempt-paths=/reports/**",
                "cistern.http.enabled=true",
                "management.endpoints.web.base-path=/",
                "management.endpoints.web.exposure.include=info")
            .on(database)
            .beans(Shop.class, LimitInfo.class)
            .serve();
    // Class loading and connecting would eat into the first requests' time.
    await().until(() -> app.get("/read").status() == 200);
    await().until(() -> app.get("/fetch?url=" + partner.url("/hello")).body().equals("hello"));
    await().until(() -> app.pool().stats().idle() == 10);
  }

  @AfterAll
  static void stop() {
    app.close();
    partner.close();
  }

  /** The requests all wait for their deadline, so they are sent together. */
  private static Map<String, Integer> statuses(String... paths) {
    List<CompletableFuture<Map.Entry<String, Integer>>> calls =
        List.of(paths).stream()
            .map(
                path ->
                    CompletableFuture.supplyAsync(
                        () ->
                            Map.entry(
                                path.replaceAll("\\?.*", ""), app.send("POST", path).status()),
                        task -> new Thread(task).start()))
            .toList();
    return calls.stream()
        .map(CompletableFuture::join)
        .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue));
  }

  @Test
  void aRequestThatChangedNothingGets503(CapturedOutput output) {
    String silent = "?url=" + partner.url("/silent");

    assertThat(statuses("/slow", "/read-then-slow", "/uncommitted", "/fetch" + silent))
        .isEqualTo(
            Map.of("/slow", 503, "/read-then-slow", 503, "/uncommitted", 503, "/fetch", 503));
    assertThat(database.column("select note from orders")).doesNotContain("uncommitted");
    assertThat(
            database.number("select count(*) from pg_stat_activity where wait_event = 'PgSleep'"))
        .isZero();
    await()
        .untilAsserted(() -> assertThat(output).contains("503 to requests for /slow", "Shop.slow"));
    assertThat(output).doesNotContain("hunter2");
  }

  @Test
  void aRequestThatMayHaveChangedSomethingKeepsIts500() {
    String silent = "?url=" + partner.url("/silent");

    assertThat(statuses("/committed", "/auto-committed", "/handed-over", "/charge" + silent))
        .isEqualTo(
            Map.of("/committed", 500, "/auto-committed", 500, "/handed-over", 500, "/charge", 500));
    assertThat(database.column("select note from orders"))
        .containsExactlyInAnyOrder("committed", "auto-committed", "handed-over");
  }

  @Test
  void anUnsafeRequestGets503OnlyWhenAskedSinceItMayHavePublishedAMessage() {
    try (App plain =
        App.with("cistern.request-deadline=300ms").on(database).beans(Shop.class).serve()) {
      assertThat(plain.send("POST", "/slow").status()).isEqualTo(500);
      assertThat(plain.get("/slow").status()).isEqualTo(503);
    }
  }

  @Test
  void otherFailuresKeepTheir500() {
    assertThat(app.get("/broken").status()).isEqualTo(500);
  }

  @Test
  void streamsTheActuatorAndListedPathsAreExempt() {
    assertThat(app.get("/limit")).isEqualTo(new Answer(200, "limited"));
    assertThat(List.of("/reports/yearly", "/download", "/events", "/file", "/export", "/info"))
        .allSatisfy(
            path ->
                assertThat(app.get(path).body())
                    .contains("unlimited")
                    .doesNotContainPattern("\\blimited"));
  }

  @Test
  void asyncWorkDoesNotInheritIt() {
    assertThat(app.get("/async")).isEqualTo(new Answer(200, "unlimited"));
  }
}
