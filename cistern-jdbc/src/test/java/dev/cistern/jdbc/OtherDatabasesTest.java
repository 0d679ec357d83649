package dev.cistern.jdbc;

import static dev.cistern.jdbc.Rig.execute;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cistern.junit.FailOnLeak;
import dev.cistern.testbed.Database;
import dev.cistern.testbed.Firebird;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a trigger, view or temporary table leaves on a database that Cistern cannot reset. */
@FailOnLeak
class OtherDatabasesTest {
  static {
    System.setProperty("derby.stream.error.file", "target/derby.log");
  }

  private static CisternDataSource pool(String url) {
    Log.listen();
    CisternDataSource db = new CisternDataSource();
    db.setJdbcUrl(url);
    db.setMaximumPoolSize(1);
    return db;
  }

  private static void run(CisternDataSource db, String... sql) throws SQLException {
    try (Connection connection = db.getConnection()) {
      execute(connection, sql);
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "jdbc:derby:memory:plain;create=true",
        "jdbc:hsqldb:mem:plain",
        "jdbc:duckdb::memory:plain"
      })
  void withoutSuchCodeNoConnectionIsReplaced(String url) throws Exception {
    try (Connection direct = DriverManager.getConnection(url);
        CisternDataSource db = pool(url)) {
      execute(direct, "CREATE TABLE t (a int)", "CREATE VIEW v AS SELECT a FROM t");
      AtomicInteger replaced = Rig.countReplaced(db);
      run(db, "INSERT INTO t VALUES (1)");
      assertThat(Rig.text("SELECT a FROM v", db)).isEqualTo("1");
      assertThat(Rig.text("SELECT a FROM t", db)).isEqualTo("1");
      assertThat(replaced).hasValue(0);
    }
  }

  @Test
  void theRowsOfAGlobalTemporaryTableDoNotPassOn() throws Exception {
    String url = "jdbc:hsqldb:mem:temporary";
    try (Connection direct = DriverManager.getConnection(url);
        CisternDataSource db = pool(url)) {
      execute(direct, "CREATE GLOBAL TEMPORARY TABLE cart (a int) ON COMMIT PRESERVE ROWS");
      run(db, "INSERT INTO cart VALUES (1)");
      assertThat(Rig.text("SELECT count(*) FROM cart", db)).isEqualTo("0");
      assertThat(Log.start(db)).contains("WARN", "who writes", "CART", "sessionResetSql");
    }
  }

  @Test
  void aTriggerThatIsMadeThroughThePoolCountsAtOnce() throws Exception {
    try (CisternDataSource db = pool("jdbc:derby:memory:triggered;create=true")) {
      run(
          db,
          "CREATE TABLE t (a int)",
          "CREATE TRIGGER g AFTER INSERT ON t FOR EACH STATEMENT VALUES 1");
      assertThat(Rig.text("SELECT count(*) FROM t", db)).isEqualTo("0");
      long before = db.stats().created();
      assertThat(Rig.text("SELECT count(*) FROM t", db)).isEqualTo("0");
      run(db, "INSERT INTO t VALUES (1)");
      assertThat(Rig.text("SELECT count(*) FROM t", db)).isEqualTo("1");
      assertThat(db.stats().created()).isEqualTo(before + 1);
    }
  }

  @Test
  void aDatabaseThatHidesItsCodeCostsALoginForEachBorrower() throws Exception {
    UnknownDriver driver = new UnknownDriver();
    driver.instead.put("DatabaseMetaData.supportsStoredProcedures", () -> true);
    driver.instead.put(
        "Statement.executeQuery",
        () -> {
          throw new SQLException("No such table", "42S02");
        });
    try (CisternDataSource db = driver.pool(1)) {
      run(db, "SELECT 1");
      run(db, "SELECT 1");
      assertThat(db.stats().created()).isGreaterThan(1);
      assertThat(Log.start(db)).contains("WARN", "cannot be read", "sessionResetSql");
    }
  }

  @Test
  @Tag("wide")
  void whatFirebirdsViewsAndTriggersSetDoesNotPassOn() throws Exception {
    String set = "rdb$set_context('USER_SESSION', 'a', 1)";
    try (Firebird server = Firebird.start();
        CisternDataSource db = pool(server.database().url())) {
      Database database = server.database();
      database.execute(
          "CREATE TABLE t (id int)",
          "CREATE VIEW inside AS SELECT %s n FROM rdb$database".formatted(set),
          "CREATE VIEW outside AS SELECT n FROM inside",
          "CREATE PROCEDURE p RETURNS (n int) AS BEGIN n = %s; SUSPEND; END".formatted(set),
          "CREATE TRIGGER g FOR t BEFORE INSERT AS BEGIN %s; END".formatted(set));
      db.setUsername(database.user());
      db.setPassword(database.password());
      String read = "SELECT rdb$get_context('USER_SESSION', 'a') FROM rdb$database";
      Rig.text("SELECT n FROM outside", db);
      assertThat(Rig.text(read, db)).isEqualTo("null");
      Rig.text("SELECT n FROM p", db);
      assertThat(Rig.text(read, db)).isEqualTo("null");
      run(db, "INSERT INTO t VALUES (1)");
      assertThat(Rig.text(read, db)).isEqualTo("null");
      assertThat(Log.start(db)).doesNotContain("cannot be read");
    }
  }
}
