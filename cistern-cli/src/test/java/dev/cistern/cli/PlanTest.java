package dev.cistern.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import dev.cistern.jdbc.CisternDataSource;
import dev.cistern.testbed.Database;
import dev.cistern.testbed.MariaDb;
import dev.cistern.testbed.PgBouncer;
import dev.cistern.testbed.Postgres;
import java.io.StringReader;
import java.util.Properties;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PlanTest {
  private static final String PLAN = "plan --max-connections 100 ";

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          --reserve 15 --instances 10             |  8 | 0 | 85 / 10 = 8
          --instances 10 --max-instances 40       |  2 | 0 | fleetBudget=85
          --instances 86                          |  0 | 1 | not even 1
          --instances 85                          |  1 | 0 | PgBouncer
          --instances 1 --reserve 100             |  0 | 1 | the reserve takes every connection
          --instances 10 --pool-size 80           | 80 | 1 | 800 connections, against 85
          --instances 10 --pool-size 8            |  8 | 0 | 80 of 85
          --instances 1000000 --pool-size 1000000 | 1000000 | 1 | 1000000000000 connections
          --instances 10 --surge 1                |  7 | 0 | 1 during a deploy = 11
          --instances 10 --surge 25%              |  6 | 0 | 3 during a deploy = 13
          --instances 2 --db-cores 4              |  8 | 0 | only queue inside the database
          --instances 2 --threads 12              | 11 | 0 | 12 request threads
          --instances 2 --threads 8 --pool-size 8 |  8 | 0 | not smaller
          --instances 2 --rate 400 --hold 20ms    | 10 | 0 | = 8 in use on average
          --instances 10 --rate 800 --hold 0.1s   |  8 | 0 | 8 in each
          --instances 10 --rate 801 --hold 100MS  |  8 | 1 | the load needs 9
          --instances 10 --idle-limit 1h,350s     |  8 | 0 | maxLifetime 5.25 min
          --instances 10 --idle-limit 20s         |  8 | 0 | too short
          """)
  void worksOutTheSizeAndShowsHow(String options, int size, int exitCode, String shown) {
    assertThat(Run.of(PLAN + options).exits(exitCode).out()).contains(shown);
    JsonObject json = Run.of(PLAN + options + " --json").exits(exitCode).json();
    assertThat(json.get("poolSize").getAsInt()).isEqualTo(size);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          --json                                | --instances is missing
          --instances 0                         | --instances is 0
          --instances 10 --max-instances 4      | --max-instances is 4
          --instances 10 --surge lots           | 25%
          --instances 10 --rate 5               | --rate and --hold
          --instances 10 --rate NaN --hold 1s   | --rate is NaN
          --instances 10 --rate 5 --hold 20     | 50ms
          --instances 10 --idle-limit 0s        | above zero
          --instances 10 --json --emit spring   | one of them
          """)
  void badInputNamesTheOption(String options, String hint) {
    assertThat(Run.of(PLAN + options).exits(2).err()).contains(hint);
  }

  @Test
  void emitsSettingsOnlyForAFleetThatFits() {
    assertThat(Run.of(PLAN + "--instances 10 --idle-limit 10m --emit spring").exits(0).out())
        .contains(
            "\nspring.datasource.hikari.maximum-pool-size=8\n",
            "\nspring.datasource.hikari.max-lifetime=540000");
    assertThat(Run.of(PLAN + "--instances 10 --emit properties").exits(0).out())
        .contains("\nmaximumPoolSize=8");
    assertThat(Run.of(PLAN + "--instances 99 --emit properties").exits(1).out()).isEmpty();
  }

  @Test
  void theDataSourceTakesTheEmittedProperties() throws Exception {
    Properties emitted = new Properties();
    emitted.load(
        new StringReader(
            Run.of(PLAN + "--instances 10 --idle-limit 100s --emit properties").out()));
    try (CisternDataSource pool = new CisternDataSource(emitted)) {
      assertThat(pool.getMaximumPoolSize()).isEqualTo(8);
      assertThat(pool.getMaxLifetime()).isEqualTo(90_000);
    }
  }

  @Test
  void readsTheLimitsOfPostgresAndOfTheRole() {
    Database db = Postgres.shared().newDatabase();
    assertThat(size(Run.on(db, "plan --instances 10 --json"))).isEqualTo((300 - 15) / 10);
    Postgres.shared()
        .admin()
        .execute(
            "ALTER ROLE " + db.user() + " CONNECTION LIMIT 40",
            "ALTER ROLE " + db.user() + " SET idle_session_timeout = '100s'");
    Run limited = Run.on(db, "plan --instances 10 --json");
    assertThat(size(limited)).isEqualTo(4);
    assertThat(limited.json().get("maxLifetimeMillis").getAsLong()).isEqualTo(90_000);
  }

  @Test
  void readsTheLimitsOfMariaDbAndOfTheUser() {
    Database db = MariaDb.shared().newDatabase();
    assertThat(size(Run.on(db, "plan --instances 10 --json"))).isEqualTo((300 - 15) / 10);
    MariaDb.shared().admin().execute("ALTER USER " + db.user() + " WITH MAX_USER_CONNECTIONS 40");
    assertThat(size(Run.on(db, "plan --instances 10 --json"))).isEqualTo(4);
  }

  @Test
  void pgBouncerRunsOnTheEmittedFile() {
    Database db = Postgres.shared().newDatabase();
    String line = "plan --instances 400 --idle-limit 350s --emit pgbouncer --listen-port ";
    try (PgBouncer pooler =
        PgBouncer.fromConfig(db, port -> Run.on(db, line + port).exits(0).out())) {
      assertThat(pooler.database().text("SELECT current_user")).isEqualTo(db.user());
      assertThat(pooler.log()).contains("max_client_conn: 4015").doesNotContain("ERROR");
    }
  }

  @Test
  void theEmittedPoolerAdmitsOlderDriversAndKeepsWithinTheIdleLimit() {
    assertThat(Run.of(PLAN + "--instances 9 --idle-limit 350s --emit pgbouncer").exits(0).out())
        .contains(
            "\nignore_startup_parameters = extra_float_digits\n", "\nserver_idle_timeout = 315");
  }

  @Test
  void sharingIsNoAnswerToALoadBeyondTheServer() {
    String line = PLAN + "--instances 100 --rate 5000 --hold 100ms";
    Run emitted = Run.of(line + " --emit pgbouncer").exits(1);
    assertThat(emitted.out()).isEmpty();
    assertThat(emitted.err()).contains("the load needs 500 connections, against 85");
    assertThat(Run.of(line).exits(1).out()).doesNotContain("fleetBudget");
  }

  private static int size(Run run) {
    return run.exits(0).json().get("poolSize").getAsInt();
  }
}
