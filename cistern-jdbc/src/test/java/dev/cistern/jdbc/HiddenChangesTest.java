package dev.cistern.jdbc;

import static dev.cistern.jdbc.Rig.eventually;
import static dev.cistern.jdbc.Rig.execute;
import static dev.cistern.jdbc.Rig.look;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.cistern.junit.FailOnLeak;
import dev.cistern.testbed.FakeScheduler;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Routines, triggers and views change a session although the SQL's text does not show it. */
@FailOnLeak
class HiddenChangesTest {
  private static final String TENANT =
      "SELECT concat(current_setting('app.tenant', true), (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()))";
  private static final String ENTER =
      "CREATE FUNCTION enter(n int) RETURNS text LANGUAGE sql AS $$ SELECT set_config('app.tenant', n::text, false) $$";
  private static final String ON_INSERT =
      "CREATE FUNCTION on_insert() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM enter(NEW.id); RETURN NEW; END $$; CREATE TRIGGER a BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION on_insert()";

  // Each line: what the schema has, with && between statements | what a borrower runs.
  private static final String POSTGRES =
      """
      SELECT 1 | SELECT enter(id) FROM t WHERE id = 1
      SELECT 1 | UPDATE t SET id = id WHERE public."enter"(id) IS NULL
      CREATE FUNCTION claim(n int) RETURNS bool LANGUAGE sql AS 'SELECT pg_try_advisory_lock(n)' | SELECT id FROM t WHERE claim(id)
      CREATE FUNCTION b(n int) RETURNS text RETURN enter(n) && CREATE FUNCTION c(n int) RETURNS text BEGIN ATOMIC SELECT b(n); END | SELECT c(id) FROM t
      CREATE FUNCTION d(n text DEFAULT enter(1)) RETURNS text RETURN n | SELECT d() FROM t
      CREATE FUNCTION e() RETURNS int LANGUAGE plpgsql AS $$ BEGIN IF true THEN SET app.tenant = 1; END IF; RETURN 1; END $$ | SELECT e() FROM t
      CREATE FUNCTION f() RETURNS int LANGUAGE plpgsql AS $$ BEGIN EXECUTE 'SE' || 'T app.tenant = 1'; RETURN 1; END $$ | SELECT f() FROM t
      CREATE FUNCTION g(t) RETURNS text RETURN enter(1) | SELECT t.g FROM t
      CREATE FUNCTION first(int) RETURNS text RETURN enter(1) | SELECT first(id) FROM t
      CREATE FUNCTION lower(int) RETURNS text RETURN enter(1) | SELECT lower(id) FROM t
      CREATE VIEW v AS SELECT enter(id) FROM t && CREATE VIEW w AS TABLE v | SELECT * FROM w
      CREATE VIEW v AS SELECT set_config('app.tenant', '1', false) | TABLE v
      $trigger | INSERT INTO t VALUES (2)
      $trigger && CREATE FUNCTION put() RETURNS void LANGUAGE sql AS 'INSERT INTO t VALUES (3)' && CREATE VIEW v AS SELECT put()::text | TABLE v
      $trigger && CREATE VIEW v AS TABLE t | INSERT INTO v VALUES (2)
      $trigger && CREATE TABLE p (id int) PARTITION BY LIST (id) && ALTER TABLE p ATTACH PARTITION t DEFAULT | INSERT INTO p VALUES (2)
      $trigger && CREATE TABLE p AS TABLE t && ALTER TABLE p ADD UNIQUE (id) && ALTER TABLE t ADD FOREIGN KEY (id) REFERENCES p (id) ON UPDATE CASCADE && CREATE TRIGGER b BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION on_insert() | UPDATE p SET id = 2
      CREATE TABLE u (a text DEFAULT enter(1)) | INSERT INTO u DEFAULT VALUES
      CREATE TABLE u (a int CHECK (pg_try_advisory_lock(a))) | INSERT INTO u VALUES (1)
      CREATE TABLE u (a int) && CREATE RULE r AS ON INSERT TO u DO ALSO SELECT enter(1) | INSERT INTO u VALUES (1)
      CREATE POLICY p ON t USING (enter(id) > '') && ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY | SELECT id FROM t
      CREATE OPERATOR !! (FUNCTION = enter, RIGHTARG = int) | SELECT !! id FROM t
      CREATE DOMAIN entered AS int CHECK (enter(VALUE) > '') | SELECT id::entered FROM t
      CREATE FUNCTION h(text, int) RETURNS text RETURN enter($2) && CREATE AGGREGATE agg(int) (SFUNC = h, STYPE = text) | SELECT agg(id) FROM t
      """;
  private static final String MYSQL =
      """
      SELECT 1 | SELECT enter(id) FROM t WHERE id = 1
      CREATE FUNCTION b(n int) RETURNS int DETERMINISTIC RETURN enter(n) | UPDATE t SET id = id WHERE b(id) = 0
      CREATE FUNCTION c() RETURNS int DETERMINISTIC BEGIN DECLARE x int; SELECT 1, 1 INTO x, @tenant; RETURN 1; END | SELECT c() FROM t
      CREATE FUNCTION d() RETURNS int DETERMINISTIC BEGIN DECLARE x int; SET x = 1, div_precision_increment = 9; RETURN 1; END | SELECT d() FROM t
      CREATE FUNCTION claim() RETURNS int DETERMINISTIC RETURN GET_LOCK(DATABASE(), 0) | SELECT id FROM t WHERE claim()
      CREATE VIEW v AS SELECT enter(id) AS a FROM t && CREATE VIEW w AS SELECT * FROM v | SELECT * FROM w
      CREATE TRIGGER a BEFORE INSERT ON t FOR EACH ROW SET @tenant = NEW.id | INSERT INTO t VALUES (2)
      CREATE TRIGGER a BEFORE INSERT ON t FOR EACH ROW SET @tenant = NEW.id && CREATE VIEW v AS SELECT * FROM t | INSERT INTO v VALUES (2)
      CREATE PROCEDURE p(OUT n int) SET n = 1 && CREATE PROCEDURE q() CALL p(@tenant) | CALL q
      """;

  private static Rig withEnter(Target target) throws Exception {
    Rig rig = new Rig(target, 1);
    rig.directly("INSERT INTO t VALUES (1)");
    if (target.isPostgres()) {
      rig.directly(ENTER);
    } else {
      allowRoutines(rig);
      rig.directly(
          "CREATE FUNCTION enter(n int) RETURNS int DETERMINISTIC BEGIN SET @tenant = n; RETURN n; END");
    }
    return rig;
  }

  static void allowRoutines(Rig rig) {
    rig.admin.execute("SET GLOBAL log_bin_trust_function_creators = 1");
  }

  private static String probe(Target target) {
    return target.isPostgres()
        ? TENANT
        : "SELECT concat_ws(',', @tenant, @@div_precision_increment, IS_FREE_LOCK(DATABASE()))";
  }

  private static void assertUndone(Rig rig, String sql) throws SQLException {
    String probe = probe(rig.target);
    String fresh = rig.text(probe);
    try (Connection connection = rig.settle().db.getConnection()) {
      execute(connection, sql);
      assertThat(look(connection, probe)).as("after %s", sql).isNotEqualTo(fresh);
    }
    assertThat(rig.text(probe)).as("the borrower after %s", sql).isEqualTo(fresh);
  }

  @OnServers
  void everyRouteIsFollowedByAReset(Target target) throws Exception {
    assumeTrue(target != Target.POSTGRES_TLS);
    SoftAssertions softly = new SoftAssertions();
    for (String line : (target.isPostgres() ? POSTGRES : MYSQL).lines().toList()) {
      String[] cells = line.replace("$trigger", ON_INSERT).split(" \\| ", 2);
      try (Rig rig = withEnter(target)) {
        try (Connection owner = rig.connect()) {
          for (String ddl : cells[0].split(" && ", -1)) {
            execute(owner, ddl);
          }
        }
        softly
            .assertThatCode(() -> assertUndone(rig, cells[1]))
            .as(line)
            .doesNotThrowAnyException();
        softly.assertThat(rig.replaced()).as(line).isZero();
      }
    }
    softly.assertAll();
  }

  @OnServers
  void aTriggerThatTheUserMayNotSeeIsAssumed(Target target) throws Exception {
    assumeTrue(target.isMariaDb());
    try (Rig rig = withEnter(target)) {
      rig.admin.execute(
          "CREATE TRIGGER a BEFORE INSERT ON t FOR EACH ROW SET @tenant = NEW.id",
          "REVOKE TRIGGER ON %s.* FROM %s".formatted(rig.database.name(), rig.database.user()));
      assertUndone(rig, "INSERT INTO t VALUES (2)");
      assertThat(Log.start(rig.db)).contains("Every borrower who writes");
    }
  }

  @Test
  void aCatalogueThatIsHiddenCostsAResetAfterEveryBorrower() throws Exception {
    try (Rig rig = withEnter(Target.POSTGRES)) {
      rig.directly(ON_INSERT);
      rig.admin.execute("REVOKE SELECT ON pg_proc FROM PUBLIC");
      assertUndone(rig, "INSERT INTO t VALUES (2)");
      assertUndone(rig, "SET app.tenant = 1");
      assertThat(rig.replaced()).isZero();
      assertThat(Log.start(rig.db)).contains("WARN", "catalogue");
      assertThat(rig.log("WARN")).noneMatch(line -> line.contains("catalogue"));
    }
  }

  @Test
  void onH2AViewOrADefaultMaySetAVariable() throws Exception {
    try (Rig rig = new Rig(Target.H2, 1)) {
      rig.directly(
          "CREATE VIEW v AS SELECT SET(@a, 1) AS a", "CREATE TABLE u (a int DEFAULT SET(@a, 2))");
      for (String sql : List.of("SELECT * FROM v", "INSERT INTO u DEFAULT VALUES")) {
        rig.settle().run(sql);
        assertThat(rig.text("SELECT @a")).as(sql).isNull();
      }
    }
  }

  @OnServers
  void aTriggerMadeThroughThePoolCountsAtOnce(Target target) throws Exception {
    try (Rig rig = withEnter(target)) {
      rig.db.setMaximumPoolSize(2);
      try (Connection migration = rig.fill().settle().db.getConnection()) {
        execute(
            migration,
            target.isPostgres()
                ? ON_INSERT
                : "CREATE TRIGGER a BEFORE INSERT ON t FOR EACH ROW SET @tenant = 1");
        String fresh = rig.text(probe(target));
        rig.run("INSERT INTO t VALUES (2)");
        assertThat(rig.text(probe(target))).isEqualTo(fresh);
      }
    }
  }

  @Test
  void aTriggerMadeElsewhereIsNoticedWithinFiveSecondsAndAnIdlePoolAsksNothing() throws Exception {
    FakeScheduler clock = new FakeScheduler();
    try (Rig rig = withEnter(Target.POSTGRES);
        CisternDataSource db = new CisternDataSource(new Properties(), clock)) {
      db.setDataSource(Wrappers.of(rig.database.at(rig.relay.port())::connect));
      db.setMaximumPoolSize(2);
      try (Connection first = db.getConnection();
          Connection second = db.getConnection()) {
        execute(first, "SELECT 1");
        execute(second, "SELECT 1");
      }
      clock.settle();
      rig.directly(ON_INSERT);
      try (Connection first = db.getConnection();
          Connection second = db.getConnection()) {
        execute(first, "INSERT INTO t VALUES (2)");
        execute(second, "INSERT INTO t VALUES (3)");
      }
      clock.settle();
      long trips = rig.relay.roundTrips();
      clock.advance(Duration.ofSeconds(5));
      assertThat(rig.relay.roundTrips()).isEqualTo(trips);

      Rig.text("SELECT 1", db);
      clock.settle();
      try (Connection first = db.getConnection();
          Connection second = db.getConnection()) {
        assertThat(List.of(look(first, TENANT), look(second, TENANT))).containsOnly("0");
      }
    }
  }

  @OnServers
  void harmlessRoutinesCostNoResetBesideHarmfulOnes(Target target) throws Exception {
    try (Rig rig = withEnter(target)) {
      rig.directly("CREATE TABLE audit (id int)", "CREATE VIEW risky AS SELECT enter(1) AS a");
      if (target.isPostgres()) {
        rig.admin.execute("CREATE EXTENSION citext; CREATE EXTENSION pgcrypto");
        rig.directly(
            "CREATE FUNCTION twice(n int) RETURNS int LANGUAGE plpgsql AS $$ BEGIN SET LOCAL work_mem = '9MB'; UPDATE t SET id = id; RETURN 2 * n; END $$",
            "CREATE FUNCTION dynamic() RETURNS trigger LANGUAGE plpgsql AS $$ DECLARE a int; load int; BEGIN EXECUTE 'SELECT 1'; RETURN NEW; END $$",
            "CREATE TABLE other (a int); CREATE TRIGGER b BEFORE INSERT ON other FOR EACH ROW EXECUTE FUNCTION dynamic()",
            "CREATE PROCEDURE work(n int) LANGUAGE sql AS 'INSERT INTO audit (id) VALUES (twice(n))'",
            "CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN CALL work(NEW.id); RETURN NEW; END $$",
            "CREATE TRIGGER a BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION note()");
      } else {
        rig.directly(
            "CREATE FUNCTION twice(n int) RETURNS int DETERMINISTIC BEGIN DECLARE a, b int; SET a = n, b = n; SET n = a + b; RETURN n; END",
            "CREATE PROCEDURE work(n int) BEGIN UPDATE audit SET id = id; INSERT INTO audit (id) VALUES (twice(n) + coalesce(@tenant, 0)); END",
            "CREATE TRIGGER a BEFORE INSERT ON t FOR EACH ROW BEGIN SET NEW.id = NEW.id + 1; CALL work(NEW.id); END");
      }
      rig.fill().settle();
      long resets = rig.db.stats().resets();
      for (String sql :
          List.of(
              "SELECT twice(1)",
              "CALL work(1)",
              "INSERT INTO t VALUES (5)",
              "SELECT count(*) FROM t")) {
        rig.run(sql);
        assertThat(rig.settle().db.stats().resets()).as(sql).isEqualTo(resets);
      }
      assertThat(rig.log("WARN")).isEmpty();
    }
  }

  @OnServers
  void theBorrowerDoesNotWaitForTheReset(Target target) throws Exception {
    try (Rig rig = withEnter(target)) {
      rig.db.setValidationTimeout(20_000);
      String fresh = rig.text(probe(target));
      Connection connection = rig.db.getConnection();
      execute(connection, "SELECT enter(1)");
      rig.relay.freeze();
      Timing.spawn(
              "closer",
              () -> {
                connection.close();
                return null;
              })
          .get(10, TimeUnit.SECONDS);
      assertThat(rig.db.stats().inUse()).isZero();
      rig.relay.thaw();
      assertThat(rig.text(probe(target))).isEqualTo(fresh);
      assertThat(rig.replaced()).isZero();
    }
  }

  @Test
  @Tag("wide")
  void twentyThousandRoutinesAreReadInStepsAfterTheStart() throws Exception {
    try (Rig rig = withEnter(Target.POSTGRES)) {
      rig.directly(
          "DO $$ BEGIN FOR i IN 1..20000 LOOP EXECUTE format('CREATE FUNCTION f%s() RETURNS text LANGUAGE sql AS %L', i, CASE i WHEN 20000 THEN 'SELECT enter(1)' ELSE 'SELECT 1::text' END); IF i % 500 = 0 THEN COMMIT; END IF; END LOOP; END $$");
      List<String> sent = new CopyOnWriteArrayList<>();
      rig.db.setDataSource(Wrappers.of(() -> Wrappers.watching(rig.connect(), sent::add)));
      rig.db.getConnection().close();
      assertThat(sent).noneMatch(sql -> sql.contains("prosrc"));
      assertUndone(rig, "SELECT f20000() FROM t");
      eventually(
          () -> {
            long resets = rig.settle().db.stats().resets();
            rig.run("SELECT f19999()");
            return rig.settle().db.stats().resets() == resets;
          });
      assertUndone(rig, "SELECT f20000() FROM t");
    }
  }

  @Test
  void whatWritesIsKnownFromTheCatalogue() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      rig.directly(
          "CREATE FUNCTION log(note text) RETURNS int LANGUAGE sql AS 'INSERT INTO t SELECT count(*) FROM t RETURNING id'",
          "CREATE VIEW logging AS SELECT log('x')",
          "CREATE FUNCTION one() RETURNS int RETURN 1");
      AtomicInteger commits = new AtomicInteger();
      rig.db.onCommit(commits::incrementAndGet);
      rig.run("SELECT one()");
      assertThat(commits).hasValue(0);
      rig.run("TABLE logging", "SELECT log('y')");
      assertThat(commits).hasValue(2);
    }
  }

  @Test
  void aHeldConnectionThatOnceRanDdlCostsTheOthersNothing() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 2);
        Connection held = rig.fill().db.getConnection()) {
      execute(held, "CREATE TABLE u (a int)");
      eventually(
          () -> {
            long before = rig.relay.roundTrips();
            for (int i = 0; i < 5; i++) {
              rig.run("SELECT 1");
            }
            return rig.relay.roundTrips() - before == 5;
          });
    }
  }
}
