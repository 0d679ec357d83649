package dev.cistern.jdbc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.cistern.junit.FailOnLeak;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;

/** After a random first borrower, the second reads what it would on a new connection. */
@FailOnLeak
class SecondBorrowerTest {
  private static final String POSTGRES_SCHEMA =
      """
      CREATE TABLE s (id serial, n int); CREATE TABLE watched (n int); CREATE SCHEMA other
      CREATE TABLE secret AS SELECT 1 AS tenant; ALTER TABLE secret ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY
      CREATE POLICY p ON secret USING (tenant::text = current_setting('app.tenant', true))
      CREATE FUNCTION enter(n int) RETURNS text RETURN set_config('app.tenant', n::text, false)
      CREATE FUNCTION claim(n int) RETURNS bool RETURN pg_try_advisory_lock(n)
      CREATE FUNCTION run(q text) RETURNS int LANGUAGE plpgsql AS $$ BEGIN EXECUTE q; RETURN 1; END $$
      CREATE FUNCTION twice(n int) RETURNS int RETURN 2 * n
      CREATE VIEW entering AS SELECT enter(1)
      """;
  private static final String POSTGRES_TRIGGER =
      "CREATE FUNCTION a() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM enter(1); RETURN NEW; END $$; CREATE TRIGGER a BEFORE INSERT ON watched FOR EACH ROW EXECUTE FUNCTION a()";
  private static final String POSTGRES_STEPS =
      """
      SET app.tenant = 1
      SET LOCAL app.tenant = 1
      SET TIME ZONE 'Asia/Tokyo'
      SET LOCAL TIME ZONE 'Asia/Tokyo'
      SET search_path = other
      SELECT pg_advisory_lock(1)
      SELECT run('PREPARE mine AS SELECT 1') FROM t
      SELECT run('CREATE TEMP TABLE scratch (a int)') FROM t
      SELECT run('LISTEN news') FROM t
      SELECT run('SET work_mem = 9999') FROM t
      SELECT nextval('s_id_seq')
      SELECT '2026-01-01'::timestamptz - '2026-01-01Z'::timestamptz
      """;
  private static final String POSTGRES_PROBES =
      """
      SELECT lastval()
      SELECT count(*) FROM secret
      SELECT '2026-01-01'::timestamptz - '2026-01-01Z'::timestamptz
      SELECT string_agg(name || setting, ' ') FROM pg_settings WHERE name !~ 'application_name|plpgsql'
      SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()
      SELECT concat(to_regclass('scratch'), (SELECT count(*) FROM pg_listening_channels()), (SELECT count(*) FROM pg_prepared_statements WHERE from_sql))
      """;
  private static final String MYSQL_SCHEMA =
      """
      CREATE TABLE s (id int AUTO_INCREMENT PRIMARY KEY, n int)
      CREATE TABLE watched (n int)
      CREATE FUNCTION enter(n int) RETURNS int DETERMINISTIC RETURN @tenant := n
      CREATE FUNCTION claim(n int) RETURNS int DETERMINISTIC RETURN GET_LOCK(DATABASE(), 0)
      CREATE FUNCTION twice(n int) RETURNS int DETERMINISTIC RETURN 2 * n
      CREATE PROCEDURE scratching() CREATE TEMPORARY TABLE scratch (a int)
      CREATE VIEW entering AS SELECT enter(1) AS a
      """;
  private static final String MYSQL_TRIGGER =
      "CREATE TRIGGER a BEFORE INSERT ON watched FOR EACH ROW SET @tenant = 1";
  private static final String MYSQL_STEPS =
      """
      SET @tenant = 1
      SET time_zone = '+09:00'
      SET sql_mode = 'PIPES_AS_CONCAT'
      SET autocommit = 0
      USE information_schema
      CALL scratching()
      LOCK TABLES t READ
      INSERT IGNORE INTO t VALUES (1)
      SELECT 1 || 0
      """;
  private static final String MYSQL_PROBES =
      """
      SHOW WARNINGS
      SELECT LAST_INSERT_ID()
      SELECT 1 || 0
      SELECT concat_ws(',', @tenant, @@time_zone, @@sql_mode, @@autocommit, DATABASE(), IS_USED_LOCK(DATABASE()) <=> CONNECTION_ID())
      SELECT count(*) FROM scratch
      SELECT count(*) >= 0 FROM s
      """;
  private static final String STEPS =
      """
      SELECT enter(id) FROM t
      SELECT * FROM entering
      SELECT id FROM t WHERE claim(id)
      SELECT twice(id) FROM t
      INSERT INTO watched VALUES (1)
      INSERT INTO s (n) VALUES (1)
      INSERT INTO t VALUES (1)
      SELECT * FROM missing
      BEGIN
      COMMIT
      """;
  private static final List<SqlWork<?>> SETTERS =
      List.of(
          setter(c -> c.setAutoCommit(false)),
          setter(Connection::commit),
          setter(Connection::rollback),
          setter(c -> c.setReadOnly(true)),
          setter(c -> c.setTransactionIsolation(Connection.TRANSACTION_SERIALIZABLE)),
          setter(c -> c.setSchema("other")),
          setter(c -> c.setCatalog("information_schema")));

  private interface Setter {
    void call(Connection connection) throws SQLException;
  }

  private static SqlWork<?> setter(Setter setter) {
    return connection -> {
      setter.call(connection);
      return null;
    };
  }

  @OnServers
  void readsWhatItWouldOnANewConnection(Target target) throws Exception {
    assumeTrue(target != Target.POSTGRES_TLS);
    boolean postgres = target.isPostgres();
    List<String> steps = (STEPS + (postgres ? POSTGRES_STEPS : MYSQL_STEPS)).lines().toList();
    List<String> probes = (postgres ? POSTGRES_PROBES : MYSQL_PROBES).lines().toList();
    Random random = Fuzz.random(7);
    try (Rig rig =
        new Rig(
            target, 1, "useServerPrepStmts=true", "cachePrepStmts=true", "prepareThreshold=1")) {
      if (!postgres) {
        HiddenChangesTest.allowRoutines(rig);
      }
      rig.directly((postgres ? POSTGRES_SCHEMA : MYSQL_SCHEMA).split("\n"));
      rig.directly("INSERT INTO t VALUES (1)");
      List<Object> fresh;
      try (Connection direct =
          DriverManager.getConnection(
              rig.db.getJdbcUrl(), rig.database.user(), rig.database.password())) {
        fresh = read(direct, probes);
      }
      int rounds = Fuzz.rounds(100);
      for (int round = 0; round < rounds; round++) {
        if (round == rounds / 2) {
          rig.run(postgres ? POSTGRES_TRIGGER : MYSQL_TRIGGER);
        }
        List<Object> script = new ArrayList<>();
        try (Connection first = rig.db.getConnection()) {
          for (int left = random.nextInt(4); left >= 0; left--) {
            int step = random.nextInt(steps.size() + SETTERS.size());
            if (step < steps.size()) {
              script.add(steps.get(step) + ": " + ask(first, steps.get(step)));
            } else {
              int setter = step - steps.size();
              script.add(
                  "setter " + setter + ": " + catchThrowable(() -> SETTERS.get(setter).run(first)));
            }
          }
        }
        try (Connection second = rig.db.getConnection()) {
          assertThat(read(second, probes)).as("after %s", script).isEqualTo(fresh);
        }
      }
      assertThat(rig.replaced()).isZero();
    }
  }

  private static List<Object> read(Connection connection, List<String> probes) throws SQLException {
    List<Object> seen = new ArrayList<>();
    probes.forEach(probe -> seen.add(ask(connection, probe)));
    seen.addAll(
        List.of(
            connection.getAutoCommit(),
            connection.isReadOnly(),
            connection.getTransactionIsolation(),
            "" + connection.getSchema()));
    return seen;
  }

  private static String ask(Connection connection, String sql) {
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      ResultSet rows = statement.execute() ? statement.getResultSet() : null;
      return rows != null && rows.next() ? "" + rows.getString(1) : "no row";
    } catch (SQLException e) {
      return "refused with " + e.getSQLState();
    }
  }
}
