package dev.cistern.jdbc;

import static dev.cistern.jdbc.Rig.eventually;
import static dev.cistern.jdbc.Rig.execute;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cistern.junit.FailOnLeak;
import dev.cistern.testbed.Database;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.Driver;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.SQLTimeoutException;
import java.util.ArrayList;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Nothing switches the protection of sessions off, except the setting that is meant to. */
@FailOnLeak
class FailSafeTest {
  private static void assertProtected(Rig rig) throws SQLException {
    boolean postgres = rig.target.isPostgres();
    if (postgres) {
      rig.directly(
          "CREATE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN SET app.a = 1; RETURN NEW; END $$",
          "CREATE TRIGGER a BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION meddle()");
    } else {
      rig.directly("CREATE TRIGGER a BEFORE INSERT ON t FOR EACH ROW SET @a = 1");
    }
    for (String sql :
        List.of(postgres ? "SET app.a = 1" : "SET @a = 1", "INSERT INTO t VALUES (1)")) {
      rig.settle().run(sql);
      assertThat(rig.text(postgres ? "SELECT current_setting('app.a', true)" : "SELECT @a"))
          .as(sql)
          .isNullOrEmpty();
    }
  }

  private static void assertSaidOnce(Rig rig) {
    assertThat(Log.start(rig.db)).contains("WARN", "replaced", "sessionResetSql");
  }

  @Test
  void withBackslashEscapesInEveryString() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1, "options=-c%20standard_conforming_strings=off")) {
      rig.db.setConnectionInitSql("SET app.path = 'a\\\\b''c'");
      assertProtected(rig);
      assertThat(rig.text("SHOW app.path")).isEqualTo("a\\b'c");
      assertThat(rig.replaced()).isZero();
      assertThat(Log.start(rig.db)).contains("INFO", "PostgreSQL JDBC Driver");
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"POSTGRES", "MARIADB", "MYSQL"})
  void behindAWrapperThatHidesTheDriver(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      rig.db.setDataSource(Wrappers.of(() -> Wrappers.opaque(rig.connect())));
      assertProtected(rig);
      assertSaidOnce(rig);
    }
  }

  @ParameterizedTest
  @CsvSource({"MYSQL, mysql:", "MYSQL, mysql:loadbalance:", "MARIADB, mariadb:replication:"})
  void withSeveralHosts(Target target, String scheme) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      rig.db.setJdbcUrl(
          "jdbc:%s//127.0.0.1:%d,127.0.0.1:%d/%s"
              .formatted(scheme, rig.relay.port(), rig.database.port(), rig.database.name()));
      assertProtected(rig);
      assertSaidOnce(rig);
    }
  }

  /** As CockroachDB does. */
  @Test
  void onAServerThatRefusesAPartOfTheReset() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      rig.db.setDataSource(
          Wrappers.of(
              () ->
                  Wrappers.watching(
                      rig.connect(),
                      sql -> {
                        if (sql.contains("DISCARD TEMP")) {
                          throw new SQLException("unimplemented", "0A000");
                        }
                      })));
      assertThat(rig.text("SHOW lock_timeout")).as("left by the trial").isEqualTo("0");
      rig.run("SET app.a = 1");
      assertThat(rig.text("SELECT current_setting('app.a', true)")).isNull();
      assertSaidOnce(rig);
      assertThat(Log.start(rig.db)).contains("refuses the reset", "0A000");
    }
  }

  /** As Vitess does. */
  @Test
  void onAServerWhoseResetKeepsUserVariables() throws Exception {
    try (Rig rig = new Rig(Target.MYSQL, 1)) {
      rig.db.setDataSource(
          Wrappers.of(
              () -> {
                Connection server = rig.connect();
                List<String> kept = new ArrayList<>();
                return Wrappers.watching(
                    server,
                    sql -> {
                      if (sql.matches("SET @\\w.*")) {
                        kept.add(sql);
                      } else if (sql.contains(", autocommit = ")) {
                        Rig.execute(server, kept.toArray(String[]::new));
                      }
                    });
              }));
      assertProtected(rig);
      assertSaidOnce(rig);
      assertThat(Log.start(rig.db)).contains("keeps user variables");
    }
  }

  /** ProxySQL stops sharing a server session that has seen one. */
  @ParameterizedTest
  @EnumSource(names = {"MARIADB", "MYSQL"})
  void aPoolThatNeverResetsSendsNoAtSign(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      List<String> sent = new CopyOnWriteArrayList<>();
      rig.db.setSessionReset(SessionReset.NEVER);
      rig.db.setDataSource(Wrappers.of(() -> Wrappers.watching(rig.connect(), sent::add)));
      rig.settle();
      assertThat(sent).contains("SELECT 1").noneMatch(sql -> sql.contains("@"));
    }
  }

  @Test
  void onAServerThatHasNoRoles() throws Exception {
    try (Rig rig = new Rig(Target.MYSQL, 1)) {
      rig.db.setDataSource(
          Wrappers.of(
              () ->
                  Wrappers.watching(
                      rig.connect(),
                      sql -> {
                        if (sql.contains("ROLE")) {
                          throw new SQLException(
                              "FUNCTION CURRENT_ROLE does not exist", "42000", 1305);
                        }
                      })));
      assertProtected(rig);
      assertThat(rig.replaced()).isZero();
    }
  }

  @Test
  void withAnOldDriver() throws Exception {
    URL jar = Path.of("target/dependency/old-mariadb.jar").toUri().toURL();
    try (URLClassLoader loader =
            new URLClassLoader(new URL[] {jar}, ClassLoader.getPlatformClassLoader());
        Rig rig = new Rig(Target.MARIADB, 1)) {
      Driver driver =
          loader
              .loadClass("org.mariadb.jdbc.Driver")
              .asSubclass(Driver.class)
              .getConstructor()
              .newInstance();
      String url =
          rig.database.url("user=" + rig.database.user(), "password=" + rig.database.password());
      rig.db.setDataSource(Wrappers.of(() -> driver.connect(url, new Properties())));
      assertProtected(rig);
      assertSaidOnce(rig);
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"POSTGRES", "MARIADB", "MYSQL"})
  void eachConnectionOfAWrapperThatSwapsThemIsFollowed(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      rig.db.setDataSource(Wrappers.of(() -> Wrappers.splitting(rig.connect(), rig.connect())));
      try (Connection connection = rig.db.getConnection()) {
        connection.setReadOnly(true);
        execute(connection, target.isPostgres() ? "SET app.a = 1" : "SET @a = 1");
        connection.setReadOnly(false);
      }
      try (Connection connection = rig.db.getConnection()) {
        connection.setReadOnly(true);
        assertThat(
                Database.text(
                    connection,
                    target.isPostgres() ? "SELECT current_setting('app.a', true)" : "SELECT @a"))
            .isNullOrEmpty();
        assertThat(Timing.thrownInBudget(() -> execute(connection, target.endlessQuery())))
            .isInstanceOf(SQLTimeoutException.class);
      }
      eventually(() -> rig.running() == 0);
    }
  }

  @Test
  void sessionResetSqlResetsInPlaceAndTheInitSqlFollowsIt() throws Exception {
    UnknownDriver driver = new UnknownDriver();
    Properties settings = new Properties();
    settings.put("sessionResetSql", "SET @a = NULL; SET @b = NULL");
    settings.put("connectionInitSql", "SET @b = 7");
    try (CisternDataSource db = driver.pool(1, new CisternDataSource(settings))) {
      AtomicInteger replaced = Rig.countReplaced(db);
      Rig.text("SELECT SET(@a, 1) FROM dual", db);
      assertThat(Rig.text("SELECT concat(@a, @b)", db)).isEqualTo("7");
      assertThat(replaced).hasValue(0);
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "jdbc:duckdb:",
        "jdbc:duckdb::memory:kept",
        "jdbc:h2:mem:",
        "jdbc:h2:mem:kept",
        "jdbc:sqlite::memory:",
        "jdbc:hsqldb:mem:kept;shutdown=true"
      })
  void anInMemoryDatabaseIsNeverLost(String url) throws Exception {
    try (CisternDataSource db = new CisternDataSource()) {
      db.setDataSource(Wrappers.of(() -> Wrappers.opaque(DriverManager.getConnection(url))));
      db.setMaximumPoolSize(1);
      try (Connection connection = db.getConnection()) {
        execute(connection, "CREATE TABLE kept (a int)", "INSERT INTO kept VALUES (1)");
        assertThatThrownBy(() -> execute(connection, "SET anything = 1"))
            .isInstanceOf(SQLException.class);
      }
      assertThat(Rig.text("SELECT a FROM kept", db)).isEqualTo("1");
    }
  }
}
