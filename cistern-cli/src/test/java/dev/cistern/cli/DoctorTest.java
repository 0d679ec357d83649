package dev.cistern.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import dev.cistern.jdbc.CisternDataSource;
import dev.cistern.testbed.Database;
import dev.cistern.testbed.MariaDb;
import dev.cistern.testbed.MySql;
import dev.cistern.testbed.PgBouncer;
import dev.cistern.testbed.Postgres;
import dev.cistern.testbed.Relay;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class DoctorTest {
  @Test
  void countsConnectionsByApplicationUserAndHost() throws Exception {
    Database db = Postgres.shared().newDatabase();
    try (Connection first = db.connect("ApplicationName=billing");
        Connection second = db.connect("ApplicationName=billing")) {
      JsonObject report = Run.on(db, "doctor --json").exits(0).json();
      assertThat(group(report, "byApplication", "billing").get("idle").getAsInt()).isEqualTo(2);
      assertThat(group(report, "byUser", db.user()).get("connections").getAsInt()).isEqualTo(3);
      assertThat(group(report, "byHost", "127.0.0.1").get("connections").getAsInt()).isEqualTo(3);
      assertThat(report.get("pooler").getAsBoolean()).isFalse();
    }
  }

  @Test
  void namesThePostgresTransactionThatBlocksOthers() throws Exception {
    Database db = Postgres.shared().newDatabase();
    Database stranger = Postgres.shared().newDatabase();
    whileBlocked(
        db,
        "SELECT pg_backend_pid()",
        id -> {
          assertBlocker(db, id, "pg_terminate_backend(" + id + ")");
          assertThat(Run.on(stranger, "doctor").exits(0).out())
              .contains("Session " + id, "blocks 1 session", "GRANT pg_read_all_stats");
        });
  }

  @Test
  void namesTheMariaDbTransactionThatBlocksOthers() throws Exception {
    Database db = MariaDb.shared().newDatabase();
    whileBlocked(
        db,
        "SELECT connection_id()",
        id -> {
          assertBlocker(MariaDb.shared().admin(), id, "KILL " + id);
          assertThat(Run.on(db, "doctor").exits(0).out())
              .contains(db.user(), "PROCESS", "Nothing serious in what could be seen");
        });
  }

  @Test
  @Tag("wide")
  void namesTheMySqlTransactionThatBlocksOthers() throws Exception {
    Database admin = MySql.shared().admin();
    whileBlocked(
        MySql.shared().admin(onMySql()),
        "SELECT connection_id()",
        id -> assertBlocker(admin, id, "KILL " + id));
  }

  @Test
  @Tag("wide")
  void namesTheHolderOfAMySqlMetadataLock() throws Exception {
    Database db = MySql.shared().admin(onMySql());
    db.execute("CREATE TABLE t (v int)");
    CompletableFuture<Void> waiter;
    try (Connection reader = db.connect()) {
      String id = Database.text(reader, "SELECT connection_id()");
      reader.setAutoCommit(false);
      Database.column(reader, "SELECT v FROM t");
      waiter = CompletableFuture.runAsync(() -> db.execute("DROP TABLE t"));
      assertBlocker(db, id, "KILL " + id);
    }
    waiter.join();
  }

  @Test
  @Tag("wide")
  void logsInToMySqlWithAPasswordAndGivesAdviceThatItAccepts() {
    try (MySql server = MySql.start()) {
      Database db = throughBundledDriver(server.newDatabase());
      String out = Run.on(db, "doctor").exits(0).out();
      String advice = "SET PERSIST wait_timeout = 600";
      assertThat(out).contains("MySQL 8.4", advice).doesNotContain("idle_transaction_timeout");

      server.admin().execute(advice);
      assertThat(Run.on(db, "doctor").exits(0).out()).doesNotContain("forgotten transaction");
    }
  }

  private static Database onMySql() {
    return throughBundledDriver(MySql.shared().newDatabase());
  }

  private static Database throughBundledDriver(Database db) {
    return new Database("mariadb", db.port(), db.name(), db.user(), db.password());
  }

  @Test
  void aLimitThatIsNearlyOrFullyUsedIsSerious() throws Exception {
    Database db = Postgres.shared().newDatabase();
    Postgres.shared().admin().execute("ALTER ROLE " + db.user() + " CONNECTION LIMIT 2");
    try (Connection first = db.connect()) {
      assertThat(Run.on(db, "doctor").exits(1).out()).contains("2 of the 2", "cistern plan");
      Postgres.shared().admin().execute("ALTER ROLE " + db.user() + " CONNECTION LIMIT 1");
      assertThat(Run.on(db, "doctor").exits(1).out()).contains("too many connections", "superuser");
    } finally {
      Postgres.shared().terminateSessions(db);
    }
  }

  @Test
  void noticesAPoolerAndAnIdleLimit() {
    Database db = Postgres.shared().newDatabase();
    db.execute("ALTER ROLE " + db.user() + " SET idle_session_timeout = '90s'");
    try (PgBouncer pooler = PgBouncer.start(db, PgBouncer.Mode.STATEMENT)) {
      assertThat(Run.on(pooler.database(), "doctor").exits(0).out())
          .contains("Pooler in the path: yes", "idle for 90 s");
    }
  }

  @Test
  void showsAnUnprivilegedUserWhoHoldsWhatOfAFleet() throws Exception {
    Database db = Postgres.shared().newDatabase();
    Database stranger = Postgres.shared().newDatabase();
    try (CisternDataSource orders = member(db, "orders", 3, 30);
        CisternDataSource billing = member(db, "billing", 1, 400)) {
      await().until(() -> orders.stats().idle() == 3 && billing.stats().idle() == 1);
      Run run = Run.on(stranger, "doctor --fleet shop --json").exits(1);
      JsonObject fleet = run.json().getAsJsonArray("fleets").get(0).getAsJsonObject();
      JsonObject richest = fleet.getAsJsonArray("pools").get(0).getAsJsonObject();
      assertThat(fleet.get("name").getAsString()).isEqualTo("shop");
      assertThat(fleet.get("held").getAsInt()).isEqualTo(4);
      assertThat(richest.toString()).contains("orders", "\"held\":3", "\"budget\":30");
      assertThat(run.out()).contains("fleet-disagrees", "fleet-too-large");
      assertThat(Run.on(stranger, "doctor").exits(1).out()).contains("billing", "[30, 400]");
    }
  }

  private static CisternDataSource member(Database db, String name, int size, int budget)
      throws SQLException {
    CisternDataSource pool = new CisternDataSource();
    pool.setJdbcUrl(db.url("ApplicationName=" + name));
    pool.setUsername(db.user());
    pool.setPassword(db.password());
    pool.setMaximumPoolSize(size);
    pool.setFleetName("shop");
    pool.setFleetBudget(budget);
    pool.getConnection().close();
    return pool;
  }

  @Test
  void needsNoRightToWrite() {
    Database db = Postgres.shared().newDatabase();
    db.execute("ALTER ROLE " + db.user() + " SET default_transaction_read_only = on");
    assertThat(Run.on(db, "doctor").exits(0).out()).contains(db.user());
  }

  @Test
  void watchingOutlastsAnOutage() throws Exception {
    Database db = Postgres.shared().admin();
    StringWriter out = new StringWriter();
    PrintWriter writer = new PrintWriter(out);
    Relay relay = Relay.to(db.port());
    String line = "doctor --json --watch 50ms --user postgres --url " + db.at(relay.port()).url();
    CompletableFuture<Integer> watch =
        CompletableFuture.supplyAsync(
            () -> Main.commandLine(Map.of()).setOut(writer).execute(line.split(" ", -1)));
    await().until(() -> out.toString().lines().count() >= 2);
    relay.close();
    await().until(() -> out.toString().contains("\"unreachable\""));
    writer.close();
    assertThat(watch.get()).isEqualTo(1);
  }

  private static void assertBlocker(Database viewer, String id, String fix) {
    // MariaDB refreshes its view of transactions only after 100 ms without a reader.
    Run run =
        await()
            .pollInterval(Duration.ofMillis(200))
            .until(() -> Run.on(viewer, "doctor"), seen -> seen.exitCode() == 1);
    assertThat(run.out())
        .contains("Session " + id, "idle in a transaction", "blocks 1 session", fix)
        .doesNotContain("hunter2");
  }

  private static void whileBlocked(Database db, String idQuery, Consumer<String> check)
      throws SQLException {
    db.execute("CREATE TABLE t (v varchar(20))", "INSERT INTO t VALUES ('a')");
    CompletableFuture<Void> waiter;
    try (Connection blocker = db.connect()) {
      String id = Database.text(blocker, idQuery);
      blocker.setAutoCommit(false);
      blocker.createStatement().execute("UPDATE t SET v = 'hunter2'");
      waiter = CompletableFuture.runAsync(() -> db.execute("UPDATE t SET v = 'hunter2'"));
      check.accept(id);
    }
    waiter.join();
  }

  private static JsonObject group(JsonObject report, String by, String name) {
    List<JsonElement> groups = report.getAsJsonArray(by).asList();
    return groups.stream()
        .map(JsonElement::getAsJsonObject)
        .filter(group -> group.get("name").getAsString().equals(name))
        .findFirst()
        .orElseThrow();
  }
}
