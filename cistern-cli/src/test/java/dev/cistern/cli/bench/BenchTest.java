package dev.cistern.cli.bench;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import dev.cistern.cli.Run;
import dev.cistern.testbed.Database;
import dev.cistern.testbed.MariaDb;
import dev.cistern.testbed.PgBouncer;
import dev.cistern.testbed.Postgres;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class BenchTest {
  private static final String QUICK = "bench --threads 2 --sizes 2 --duration 250ms";

  @Test
  void recommendsTheSmallestSizeWithinFivePercentOfTheBest() {
    List<Measurement> results =
        List.of(at(1, 500), at(2, 949), at(4, 950), at(8, 1000), at(16, 700));
    Outcome outcome = Outcome.of("", 16, at(0, 95), results, List.of());
    assertThat(outcome.recommendedSize()).isEqualTo(4);
    assertThat(outcome.verdict()).contains("10.0x");
    assertThat(outcome.notes()).isEmpty();
    assertThat(Outcome.of("", 16, at(0, 0), results.subList(0, 2), List.of()).notes())
        .singleElement()
        .asString()
        .contains("still rising at the largest size tried");
  }

  @Test
  void recommendsNothingWhereTheDifferencesAreNoise() {
    for (List<Measurement> results :
        List.of(List.of(at(1, 980), at(2, 1000)), List.of(at(1, 85), at(2, 100)))) {
      Outcome outcome = Outcome.of("", 16, at(0, 9), results, List.of());
      assertThat(outcome.recommendedSize()).isNull();
      assertThat(outcome.html()).contains("No size stands out").doesNotContain("\"chosen\"");
    }
  }

  @Test
  void theOverloadCurveStaysUpPastCapacity(@TempDir Path folder) throws Exception {
    Path page = folder.resolve("curve.html");
    String line = "bench --sizes 2 --hold 50ms --rate 200,5 --deadline 500ms --duration 1s --json";
    JsonArray results =
        Run.on(Postgres.shared().newDatabase(), line, "--report", page.toString())
            .exits(0)
            .json()
            .getAsJsonArray("results");

    assertThat(results.get(0).getAsJsonObject().get("refused").getAsDouble()).isZero();
    JsonObject overloaded = results.get(1).getAsJsonObject();
    assertThat(overloaded.get("inTime").getAsDouble()).isBetween(10.0, 60.0);
    assertThat(overloaded.get("refused").getAsDouble()).isGreaterThan(50);
    assertThat(overloaded.get("errors").getAsInt()).isZero();
    assertThat(Files.readString(page)).contains("offered rate", "<polyline");
    assertThat(Run.of("bench --rate 50 --duration 200ms --sql", "SELECT nonsense").failure())
        .containsIgnoringCase("nonsense");
  }

  @Test
  void aSizeThatTheThreadsCannotFillNeverWins() {
    List<Measurement> results = List.of(at(1, 400), at(2, 600), at(8, 1000));
    Outcome outcome = Outcome.of("", 2, at(0, 9), results, List.of());
    assertThat(outcome.recommendedSize()).isEqualTo(2);
    assertThat(outcome.notes())
        .singleElement()
        .asString()
        .contains("2 threads use at most 2 connections");
    assertThat(Outcome.of("", 2, at(0, 9), results.subList(1, 3), List.of()).recommendedSize())
        .isNull();
  }

  @Test
  void aFailedStatementIsExplainedWithoutItsLiterals() {
    assertThat(Run.of(QUICK, "--sql", "SELECT CAST('hunter2' AS INT)").failure())
        .contains("conversion")
        .doesNotContain("hunter2");
  }

  @ParameterizedTest
  @ValueSource(strings = {"", " --rate 200"})
  void failuresBesideSuccessesAreExplainedOnce(String rate) {
    String sql = "SELECT CAST(CASE WHEN rand() < 0.5 THEN 'hunter2' ELSE '1' END AS INT)";
    Run run = Run.of(QUICK + rate, "--sql", sql).exits(0);
    assertThat(run.err()).containsOnlyOnce("conversion").doesNotContain("hunter2");
  }

  @Test
  void aStepInWhichEverythingFailsDoesNotCostTheOthers() {
    Database db = Postgres.shared().newDatabase();
    // Only a connection that is used again gets past the division.
    String sql =
        "SELECT 1 / (now() - backend_start > '100 ms')::int FROM pg_stat_get_activity(pg_backend_pid())";
    JsonObject json = Run.on(db, QUICK + " --json", "--sql", sql).exits(0).json();
    assertThat(json.getAsJsonObject("unpooled").get("errors").getAsInt()).isPositive();
    assertThat(json.get("recommendedSize").getAsInt()).isEqualTo(2);
  }

  @Test
  void failuresThatAreQuickerThanAnySuccessDoNotEndTheRun() {
    String line = "bench --threads 16 --sizes 16 --duration 500ms --hold 400ms";
    Run run = Run.of(line, "--sql", "SELECT 1 / CAST(rand() AS INT)");
    assertThat(run.exits(0).out()).contains("ecommended pool size");
  }

  @Test
  void aDeadlineThatNothingMeetsIsPointedOut() {
    assertThat(Run.of(QUICK + " --rate 20 --hold 50ms --deadline 10ms").exits(0).out())
        .contains("Raise --deadline");
  }

  @Test
  void runsOnTheEmbeddedDatabaseByDefault() {
    Run run = Run.of("bench --threads 3 --duration 0.15").exits(0);
    assertThat(run.out()).contains("H2", "no pool", "ecommended pool size");
    assertThat(run.err()).contains("pool of 1", "pool of 2", "pool of 3");
  }

  @Test
  void aPoolThatIsTooSmallShowsAsWaiting() {
    String line = "bench --threads 4 --sizes 4,1 --duration 400ms --json";
    Database db = Postgres.shared().newDatabase();
    JsonObject json = Run.on(db, line, "--sql", "SELECT pg_sleep(0.04)").exits(0).json();
    JsonArray results = json.getAsJsonArray("results");
    JsonObject single = results.get(0).getAsJsonObject();
    assertThat(json.get("recommendedSize").getAsInt()).isEqualTo(4);
    assertThat(single.get("throughput").getAsDouble()).isBetween(1.0, 28.0);
    assertThat(single.get("waitP99Millis").getAsDouble()).isGreaterThan(40);
  }

  @Test
  void theReportIsSelfContainedAndKeepsTextAsText(@TempDir Path folder) throws Exception {
    Path page = folder.resolve("report.html");
    Run.of(
            QUICK,
            "--url",
            "jdbc:h2:mem:<script>;PASSWORD=hunter2",
            "--sql",
            "SELECT 'hunter2'",
            "--report",
            page.toString())
        .exits(0);
    assertThat(Files.readString(page))
        .contains("<polyline", "Use a pool of 2", "&lt;script&gt;")
        .doesNotContain("<script", "hunter2", "src=", "href=");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "DELETE FROM t",
        "/* select */ drop table t",
        "-- select\nTRUNCATE t",
        "SELECT 1; COMMIT; DELETE FROM t",
        "SELECT 1 INTO OUTFILE 'x'",
        ""
      })
  void refusesWhatIsNotAQuery(String sql) {
    assertThat(Run.of(QUICK, "--sql", sql).failure()).contains("--allow-writes");
  }

  @Test
  void aWriteHiddenInAQueryNeedsPermission() {
    Database db = Postgres.shared().newDatabase();
    db.execute("CREATE TABLE t (n int)");
    String sql = "WITH w AS (INSERT INTO t VALUES (1) RETURNING n) SELECT * FROM w;";
    assertThat(Run.on(db, QUICK, "--sql", sql).failure()).contains("read-only");
    assertThat(db.number("SELECT count(*) FROM t")).isZero();
    Run.on(db, QUICK + " --allow-writes", "--sql", sql).exits(0);
    assertThat(db.number("SELECT count(*) FROM t")).isPositive();
  }

  @Test
  void aTableWithoutTransactionsIsProtectedToo() {
    Database db = MariaDb.shared().newDatabase();
    db.execute(
        "CREATE TABLE t (n int) ENGINE = MyISAM",
        "CREATE FUNCTION f() RETURNS int BEGIN INSERT INTO t VALUES (1); RETURN 1; END");
    assertThat(Run.on(db, QUICK, "--sql", "SELECT f()").failure()).contains("READ ONLY");
    assertThat(db.number("SELECT count(*) FROM t")).isZero();
  }

  @Test
  void refusesMoreConnectionsThanAreFree() {
    Database db = Postgres.shared().newDatabase();
    Postgres.shared().admin().execute("ALTER ROLE " + db.user() + " CONNECTION LIMIT 5");
    assertThat(Run.on(db, "bench --sizes 2,6").failure()).contains("a pool of 6", "the 5");
  }

  @Test
  void aQueryLongerThanTheStepIsCancelled() {
    Database db = Postgres.shared().newDatabase();
    assertThat(
            Run.on(db, "bench --threads 1 --duration 20ms", "--sql", "SELECT pg_sleep(60)")
                .exits(2)
                .err())
        .contains("Raise --duration");
    assertThat(db.number("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"))
        .isZero();
  }

  @Test
  void aWrongPasswordOrUrlGivesOneLine() {
    Database db = Postgres.shared().newDatabase();
    assertThat(Run.on(db.as(db.user(), "hunter2"), QUICK).failure()).contains("CISTERN_PASSWORD");
    assertThat(Run.of(QUICK + " --url jdbc:postgres://localhost/x").failure())
        .contains("jdbc:postgresql://");
  }

  @Test
  void worksThroughATransactionPooler() {
    Database db = Postgres.shared().newDatabase();
    try (PgBouncer pooler =
        PgBouncer.start(db, PgBouncer.Mode.TRANSACTION, "default_pool_size=1")) {
      JsonObject json = Run.on(pooler.database(), QUICK + " --json").exits(0).json();
      assertThat(json.getAsJsonArray("results").get(0).getAsJsonObject().get("errors").getAsInt())
          .isZero();
    }
  }

  @Test
  void badOptionsFailBeforeAnythingRuns() {
    assertThat(Run.of("bench --sizes 4,0").failure()).contains("--sizes is 0");
    assertThat(Run.of("bench --rate 0").failure()).contains("--rate is 0");
    assertThat(Run.of("bench --deadline 1s").failure()).contains("--deadline needs --rate");
    assertThat(Run.of("bench --rate 5 --sizes 2,4").failure()).contains("--sizes is [2, 4]");
    assertThat(Run.of("bench --threads 100000").failure()).contains("--threads is 100000");
    assertThat(Run.of("bench --report no/such/folder.html").failure()).contains("--report");
  }

  private static Measurement at(int size, long throughput) {
    return new Measurement(size, throughput, 10, 1, 2, 0, 1, throughput, 0);
  }
}
