package dev.cistern.jdbc;

import static dev.cistern.jdbc.Rig.execute;
import static dev.cistern.jdbc.Rig.look;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.cistern.junit.FailOnLeak;
import dev.cistern.testbed.Database;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGConnection;
import org.postgresql.util.PGobject;
import org.sqlite.SQLiteConnection;

/**
 * What is left in a session without any setting being changed, and what a reset must bring back.
 */
@FailOnLeak
class FreshSessionTest {
  private static String createSerial(Target target) {
    return "CREATE TABLE s (id %s PRIMARY KEY, n int UNIQUE)"
        .formatted(
            target.isMariaDb()
                ? "int AUTO_INCREMENT"
                : target == Target.SQLITE ? "integer" : "serial");
  }

  private static String lastId(Target target) {
    return "SELECT "
        + (target.isPostgres()
            ? "lastval()"
            : target.isMariaDb() ? "LAST_INSERT_ID()" : "last_insert_rowid()");
  }

  @OnAll
  void theLastIdIsTheBorrowersOwn(Target target) throws Exception {
    boolean h2 = target == Target.H2;
    String insert =
        h2 ? "INSERT INTO s (n) SELECT NEXT VALUE FOR q + %d" : "INSERT INTO s (n) SELECT %d";
    String read = h2 ? "SELECT CURRENT VALUE FOR q" : lastId(target);
    String noRow = "INSERT INTO s (n) SELECT id FROM t WHERE id < 0";
    try (Rig rig = new Rig(target, 1)) {
      rig.directly(h2 ? "CREATE SEQUENCE q; CREATE TABLE s (n int)" : createSerial(target));
      String fresh;
      try (Connection direct = rig.connect()) {
        fresh = look(direct, read);
      }
      for (int round = 1; round <= 3; round++) {
        rig.run(insert.formatted(round * 10));
        try (Connection connection = rig.db.getConnection()) {
          // Later rounds add a row that has no id, which the first read alone cannot tell apart.
          execute(
              connection,
              round == 1 || target == Target.SQLITE
                  ? noRow
                  : "INSERT INTO t VALUES (" + round + ")");
          assertThat(look(connection, read)).isEqualTo(fresh);
          execute(connection, insert.formatted(round * 10 + 5));
          assertThat(look(connection, read)).isEqualTo("" + 2 * round);
        }
      }
      assertThat(rig.replaced()).isZero();
    }
  }

  @OnServers
  void theFirstReadOfAnIdKeepsTheBorrowersOwn(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      rig.directly(createSerial(target));
      rig.run("INSERT INTO s (n) VALUES (1)");
      try (Connection connection = rig.db.getConnection()) {
        String first = target.isPostgres() ? "DELETE FROM t; " : "";
        execute(connection, first + "INSERT INTO s (n) VALUES (2)");
        assertThat(look(connection, lastId(target))).isEqualTo("2");
      }
    }
  }

  @OnServers
  void theFirstReadOfAnIdOnMySqlIsNoOtherBorrowersAfterWritesThatDrewNone(Target target)
      throws Exception {
    assumeTrue(target.isMariaDb());
    for (String read : List.of(lastId(target), "SELECT @@session.identity")) {
      try (Rig rig = new Rig(target, 1)) {
        rig.directly(createSerial(target));
        rig.settle().run("INSERT INTO s (n) VALUES (1)");
        try (Connection connection = rig.db.getConnection();
            Statement batch = connection.createStatement()) {
          execute(connection, "UPDATE s SET n = 2");
          batch.addBatch("INSERT IGNORE INTO s (n) VALUES (2)");
          batch.executeBatch();
          assertThat(look(connection, read)).isEqualTo("0");
        }
      }
    }
  }

  @Test
  void clearingIdsDoesNotDisturbATransaction() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      rig.directly(createSerial(Target.POSTGRES));
      rig.run("INSERT INTO s (n) VALUES (1)", "SELECT lastval()");
      for (int n = 2; n <= 3; n++) {
        try (Connection connection = rig.db.getConnection()) {
          connection.setAutoCommit(false);
          if (n == 3) {
            execute(connection, "SAVEPOINT a");
            assertThat(look(connection, "SELECT 1 / 0")).startsWith("refused");
          }
          String first = n == 2 ? "SET TRANSACTION ISOLATION LEVEL SERIALIZABLE" : "ROLLBACK TO a";
          execute(connection, first + "; INSERT INTO s (n) VALUES (" + n + ")");
          assertThat(look(connection, "SELECT lastval()")).isEqualTo("" + n);
          connection.commit();
        }
      }
    }
  }

  @Test
  void sqliteGivesNoOtherBorrowersIdAsAGeneratedKey() throws Exception {
    try (Rig rig = new Rig(Target.SQLITE, 1)) {
      rig.run("INSERT INTO t VALUES (4711)");
      try (Connection connection = rig.db.getConnection();
          Statement statement = connection.createStatement()) {
        statement.executeUpdate(
            "INSERT OR IGNORE INTO t VALUES (4711)", Statement.RETURN_GENERATED_KEYS);
        ResultSet keys = statement.getGeneratedKeys();
        assertThat(keys.next() ? keys.getInt(1) : 0).isZero();
        assertThat(Database.column(connection, "SELECT name FROM sqlite_temp_master")).isEmpty();
      }
    }
  }

  @OnServers
  void theFirstReadOfWarningsShowsNoOtherBorrowers(Target target) throws Exception {
    assumeTrue(target.isMariaDb());
    for (String own : List.of("SELECT TRIM('x' FROM 'xax')", "SELECT CAST('1x' AS SIGNED)")) {
      try (Rig rig = new Rig(target, 1)) {
        rig.directly("INSERT INTO t VALUES (4711)");
        rig.settle().run("INSERT IGNORE INTO t VALUES (4711)");
        try (Connection connection = rig.db.getConnection()) {
          execute(connection, own);
          assertThat(Database.column(connection, "SHOW WARNINGS"))
              .hasSize(own.contains("CAST") ? 1 : 0);
        }
      }
    }
  }

  @Test
  void aTypeRegisteredWithTheDriverIsNotPassedOn() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      for (boolean registers : new boolean[] {true, false}) {
        try (Connection connection = rig.db.getConnection();
            Statement statement = connection.createStatement()) {
          if (registers) {
            connection.unwrap(PGConnection.class).addDataType("inet", Address.class);
          }
          ResultSet row = statement.executeQuery("SELECT '127.0.0.1'::inet");
          row.next();
          assertThat(row.getObject(1) instanceof Address).isEqualTo(registers);
        }
      }
      assertThat(rig.replaced()).isZero();
    }
  }

  public static final class Address extends PGobject {
    private static final long serialVersionUID = 1;
  }

  @Test
  void aFunctionAddedThroughSqlitesDriverIsNotPassedOn() throws Exception {
    try (Rig rig = new Rig(Target.SQLITE, 1)) {
      try (Connection connection = rig.db.getConnection()) {
        org.sqlite.Function.create(
            connection.unwrap(SQLiteConnection.class),
            "tenant",
            new org.sqlite.Function() {
              @Override
              protected void xFunc() throws SQLException {
                result(7);
              }
            });
        assertThat(look(connection, "SELECT tenant()")).isEqualTo("7");
      }
      assertThat(Rig.text("SELECT tenant()", rig.db)).startsWith("refused");
    }
  }

  @OnServers
  void warningsAndSequenceValuesAreNotPassedOn(Target target) throws Exception {
    assumeTrue(target.isMariaDb());
    try (Rig rig = new Rig(target, 1)) {
      rig.directly("INSERT INTO t VALUES (4711)");
      for (int round = 0; round < 2; round++) {
        rig.settle().run("INSERT IGNORE INTO t VALUES (4711)");
        try (Connection connection = rig.db.getConnection()) {
          execute(connection, round == 0 ? new String[0] : new String[] {"SELECT 1"});
          assertThat(Database.column(connection, "SHOW WARNINGS")).isEmpty();
          execute(connection, "INSERT IGNORE INTO t VALUES (4711)");
          assertThat(Database.column(connection, "SHOW WARNINGS")).hasSize(1);
        }
      }
    }
    try (Rig rig = new Rig(target, 1)) {
      if (target != Target.MYSQL_8) {
        rig.directly("CREATE SEQUENCE q");
        rig.settle().run("SELECT NEXT VALUE FOR q");
        assertThat(rig.text("SELECT PREVIOUS VALUE FOR q")).isNull();
      } else {
        rig.settle().run("EXPLAIN FORMAT=JSON INTO @z SELECT * FROM t");
        assertThat(rig.text("SELECT @z")).isNull();
        String group =
            "SELECT resource_group FROM performance_schema.threads WHERE processlist_id = CONNECTION_ID()";
        rig.admin.execute(
            "CREATE RESOURCE GROUP %s TYPE = USER".formatted(rig.database.name()),
            "GRANT RESOURCE_GROUP_USER, SELECT ON *.* TO " + rig.database.user());
        rig.db.retireAll();
        rig.run("SET RESOURCE GROUP " + rig.database.name());
        assertThat(rig.text(group)).isEqualTo("USR_default");
      }
    }
  }

  @OnAll
  void aTemporaryTableOfTheInitSqlIsAsAfterInitialisation(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      rig.db.setConnectionInitSql(
          "CREATE %s TABLE scratch AS SELECT 1 AS a"
              .formatted(target == Target.H2 ? "LOCAL TEMPORARY" : "TEMPORARY"));
      rig.settle().run("INSERT INTO scratch VALUES (2)");
      assertThat(rig.text("SELECT sum(a) FROM scratch")).isEqualTo("1");
    }
  }

  @OnServers
  void aStatementThatTheDriverCachesRunsInTheBorrowersDatabase(Target target) throws Exception {
    assumeTrue(target.isMariaDb());
    try (Rig rig = new Rig(target, 1, "useServerPrepStmts=true", "cachePrepStmts=true")) {
      String own = rig.database.name();
      rig.directly("INSERT INTO t VALUES (0)");
      for (int id = 1; id <= 2; id++) {
        rig.admin.execute(
            "CREATE DATABASE %s_%d".formatted(own, id),
            "CREATE TABLE %s_%d.t AS SELECT %d AS id".formatted(own, id, id),
            "GRANT ALL ON %s_%d.* TO %s".formatted(own, id, rig.database.user()));
      }
      for (int id : new int[] {0, 1, 2, 0, 2}) {
        try (Connection connection = rig.db.getConnection()) {
          execute(connection, id == 0 ? "SELECT 1" : "USE " + own + "_" + id);
          assertThat(prepared(connection, "SELECT id FROM t")).isEqualTo("" + id);
        }
      }
      assertThat(rig.replaced()).isZero();
    }
  }

  private static String prepared(Connection connection, String sql, Object... parameters)
      throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      for (int i = 0; i < parameters.length; i++) {
        statement.setObject(i + 1, parameters[i]);
      }
      ResultSet row = statement.executeQuery();
      row.next();
      return row.getString(1);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "SET search_path = ", "SET LOCAL search_path = "})
  void aTypeThatTheDriverCachesIsOfTheBorrowersSchema(String set) throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      for (String schema : List.of("a", "b", "public")) {
        rig.directly(
            "CREATE SCHEMA IF NOT EXISTS %1$s; CREATE TYPE %1$s.mood AS ENUM ('ok'); CREATE TABLE %1$s.m AS SELECT 'ok'::%1$s.mood AS m"
                .formatted(schema));
      }
      for (String schema : List.of("public", "a", "b", "public")) {
        try (Connection connection = rig.db.getConnection()) {
          connection.setAutoCommit(false);
          if (set.isEmpty() && !schema.equals("public")) {
            connection.setSchema(schema);
          } else if (!schema.equals("public")) {
            execute(connection, set + schema);
          }
          Object moods = connection.createArrayOf("mood", new String[] {"ok"});
          assertThat(prepared(connection, "SELECT count(*) FROM m WHERE m = ANY(?)", moods))
              .isEqualTo("1");
          connection.commit();
        }
      }
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"SET TIME ZONE '%s'", "SET LOCAL TIME ZONE '%s'", "SELECT zone('%s') FROM e"})
  void aPlanIsMadeUnderTheBorrowersOwnTimeZone(String set) throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      rig.directly(
          "CREATE TABLE e AS SELECT timestamptz '2025-12-31 20:00Z' AS at",
          "CREATE FUNCTION zone(name text) RETURNS text RETURN set_config('TimeZone', name, true)");
      rig.db.setConnectionInitSql("SET TIME ZONE 'UTC'");
      for (int borrower = 0; borrower < 24; borrower++) {
        boolean tokyo = borrower < 8 || borrower >= 16;
        try (Connection connection = rig.db.getConnection()) {
          connection.setAutoCommit(false);
          if (tokyo) {
            execute(connection, set.formatted("Asia/Tokyo"));
          }
          assertThat(prepared(connection, "SELECT count(*) FROM e WHERE at >= '2026-01-01'"))
              .as("borrower %d", borrower)
              .isEqualTo(tokyo ? "1" : "0");
          connection.commit();
        }
      }
    }
  }

  @Test
  void aPlanIsMadeUnderASettingThatTheServerDoesNotReport() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      for (int borrower = 0; borrower < 16; borrower++) {
        boolean on = borrower < 7 || borrower == 15;
        try (Connection connection = rig.db.getConnection()) {
          connection.setAutoCommit(false);
          execute(connection, on ? "SET LOCAL transform_null_equals = on" : "SELECT 1");
          assertThat(prepared(connection, "SELECT NULL::int = NULL")).isEqualTo(on ? "t" : null);
          connection.commit();
        }
      }
    }
  }

  @Test
  void whatTheInitSqlSetThroughRoutinesSurvivesAReset() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      rig.directly(
          "CREATE FUNCTION inner_one(name text) RETURNS text RETURN set_config('app' || '.' || name, 'eu', false)",
          "CREATE FUNCTION outer_one() RETURNS text RETURN inner_one('region')");
      rig.db.setConnectionInitSql("SELECT outer_one()");
      rig.settle().run("SELECT inner_one('other')");
      assertThat(rig.text("SHOW app.region")).isEqualTo("eu");
      assertThat(rig.replaced()).isZero();
    }
  }

  @Test
  @Tag("wide")
  void whatALoginTriggerSetIsThereForEveryBorrower() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES_18, 1)) {
      rig.admin.execute(
          "CREATE FUNCTION greet() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN SET app.region = 'eu'; END $$",
          "CREATE EVENT TRIGGER greet ON login EXECUTE FUNCTION greet()");
      rig.settle().run("SET work_mem = '9MB'");
      assertThat(rig.text("SHOW app.region")).isEqualTo("eu");
    }
  }

  @OnServers
  void whatWasSetUpOnMySqlSurvivesAReset(Target target) throws Exception {
    assumeTrue(target.isMariaDb());
    try (Rig rig = new Rig(target, 1, "sessionVariables=@app='shop'")) {
      String old = rig.admin.text("SELECT @@global.max_error_count");
      rig.admin.execute(
          "GRANT %s ON *.* TO %s"
              .formatted(
                  target == Target.MYSQL_8 ? "SESSION_VARIABLES_ADMIN" : "SUPER",
                  rig.database.user()));
      rig.db.setConnectionInitSql(
          "SET sql_log_bin = 0, max_error_count = "
              + old
              + ", time_zone = '+07:00', sql_select_limit = 1");
      String probe =
          "SELECT concat_ws(',', @app, @@sql_log_bin + 0, @@max_error_count, @@time_zone, @@sql_select_limit)";
      String fresh = "shop,0," + old + ",+07:00,1";
      assertThat(rig.text(probe)).isEqualTo(fresh);
      rig.admin.execute("SET GLOBAL max_error_count = 77");
      try {
        rig.run("SET @other = 1");
        assertThat(rig.text(probe)).isEqualTo(fresh);
      } finally {
        rig.admin.execute("SET GLOBAL max_error_count = " + old);
      }
      assertThat(rig.replaced()).isZero();
    }
  }

  @Test
  void aRandomSeedIsNotPassedOn() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      Set<String> seen = new HashSet<>();
      for (int i = 0; i < 2; i++) {
        rig.run("SELECT setseed(0.5)");
        seen.add(rig.text("SELECT random()"));
      }
      assertThat(seen).hasSize(2);
    }
  }

  @Test
  void aPlanDoesNotKeepATenantThatAnImmutableFunctionRead() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      rig.directly(
          "CREATE FUNCTION tenant() RETURNS text IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN RETURN current_setting('app.tenant'); END $$");
      for (int tenant = 0; tenant < 10; tenant++) {
        try (Connection connection = rig.db.getConnection()) {
          execute(connection, "SET app.tenant = " + tenant);
          assertThat(prepared(connection, "SELECT tenant()")).isEqualTo("" + tenant);
        }
      }
    }
  }

  @Test
  void aStatementIsPreparedForTheBorrowersOwnSchema() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      rig.directly(
          "CREATE SCHEMA a; CREATE TABLE a.t AS SELECT 'one' AS name; INSERT INTO t VALUES (1)");
      for (int borrower = 0; borrower < 9; borrower++) {
        boolean other = borrower < 8;
        String seen =
            rig.db.inTransaction(
                c -> {
                  execute(c, other ? "SELECT set_config('search_path', 'a', true)" : "SELECT 1");
                  return prepared(c, "SELECT * FROM t");
                });
        assertThat(seen).isEqualTo(other ? "one" : "1");
      }
    }
  }

  @OnServers
  void aVariableKeepsItsCollation(Target target) throws Exception {
    assumeTrue(target.isMariaDb());
    try (Rig rig = new Rig(target, 1)) {
      rig.db.setConnectionInitSql("SET @app = _latin1'acme' COLLATE latin1_german1_ci");
      rig.run("SET @other = 1");
      assertThat(rig.text("SELECT @app")).isEqualTo("acme");
      assertThat(rig.text("SELECT COLLATION(@app)")).isEqualTo("latin1_german1_ci");
    }
  }

  @OnServers
  void theCountOfFoundRowsIsNotPassedOn(Target target) throws Exception {
    assumeTrue(target.isMariaDb());
    try (Rig rig = new Rig(target, 1)) {
      rig.settle().run("SELECT 1 UNION SELECT 2 UNION SELECT 3");
      try (Connection connection = rig.db.getConnection()) {
        execute(connection, "INSERT INTO t VALUES (1)", "SHOW WARNINGS");
        assertThat(look(connection, "SELECT FOUND_ROWS()")).isNotEqualTo("3");
      }
    }
  }
}
