package dev.cistern.jdbc;

import static dev.cistern.jdbc.Rig.eventually;
import static dev.cistern.jdbc.Rig.execute;
import static dev.cistern.jdbc.Timing.thrownInBudget;
import static dev.cistern.testbed.Database.text;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Timeout.ThreadMode.SEPARATE_THREAD;

import com.shop.ModularShop;
import dev.cistern.testbed.Database;
import dev.cistern.testbed.Firebird;
import dev.cistern.testbed.Relay;
import java.io.File;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTimeoutException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Deadline, reset, commit and healing, on each server through each kind of driver and URL. */
@Tag("wide")
@Timeout(value = 60, threadMode = SEPARATE_THREAD)
class MatrixTest {
  static {
    System.setProperty("p6spy.config.appender", "com.p6spy.engine.spy.appender.Slf4JLogger");
    System.setProperty("derby.stream.error.file", "target/derby.log");
  }

  @ParameterizedTest
  @CsvSource({
    "POSTGRES, postgresql:, 2",
    "POSTGRES_18, postgresql:, 2",
    "MARIADB, mariadb:sequential:, 2",
    "MARIADB, mariadb:replication:, 2",
    "MYSQL_8, mysql:, 2",
    "MYSQL_8, mysql:replication:, 2",
    "MYSQL_8, mysql:loadbalance:, 2",
    "POSTGRES, p6spy:postgresql:, 1",
    "MARIADB, p6spy:mariadb:, 1",
    "MYSQL_8, p6spy:mysql:, 1",
    "POSTGRES, otel:postgresql:, 1",
    "MYSQL_8, otel:mysql:, 1",
    "POSTGRES, aws-wrapper:postgresql:, 1",
    "MYSQL_8, aws-wrapper:mysql:, 1"
  })
  void withWrappersAndSeveralHosts(Target target, String scheme, int hosts) throws Exception {
    check(
        target,
        rig -> {
          rig.db.setJdbcUrl(
              "jdbc:%s//127.0.0.1:%d%s/%s"
                  .formatted(
                      scheme,
                      rig.relay.port(),
                      hosts == 1 ? "" : ",localhost:" + rig.relay.port(),
                      rig.database.name()));
          if (scheme.startsWith("otel")) {
            rig.db.setDriverClassName("io.opentelemetry.instrumentation.jdbc.OpenTelemetryDriver");
          }
        });
  }

  @ParameterizedTest
  @CsvSource({"MARIADB, mariadb", "MYSQL_8, mysql"})
  void theInitSqlReachesTheDriversReplica(Target target, String driver) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      rig.db.setJdbcUrl(
          "jdbc:%s:replication://127.0.0.1:%d,localhost:%2$d/%s"
              .formatted(driver, rig.relay.port(), rig.database.name()));
      rig.db.setConnectionInitSql("SET @runs = coalesce(@runs, 0) + 1");
      Set<String> sessions = new HashSet<>();
      for (boolean readOnly : new boolean[] {true, false, true}) {
        try (Connection connection = rig.db.getConnection()) {
          connection.setReadOnly(readOnly);
          connection.setAutoCommit(false);
          assertThat(text(connection, "SELECT @runs")).isEqualTo("1");
          sessions.add(text(connection, target.sessionIdQuery()));
        }
      }
      assertThat(sessions).hasSizeGreaterThan(1);
    }
  }

  @ParameterizedTest
  @CsvSource({"MARIADB, mariadb", "MYSQL_8, mysql"})
  void onAReplicaTheBorrowersSettersOutrankTheInitSql(Target target, String driver)
      throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      rig.db.setJdbcUrl(
          "jdbc:%s:replication://127.0.0.1:%d,localhost:%2$d/%s"
              .formatted(driver, rig.relay.port(), rig.database.name()));
      String level = target == Target.MARIADB ? "@@tx_isolation" : "@@transaction_isolation";
      rig.db.setConnectionInitSql(
          "SET %s = 'READ-COMMITTED'".formatted(level.replace("@@", "SESSION ")));
      try (Connection connection = rig.db.getConnection()) {
        connection.setTransactionIsolation(Connection.TRANSACTION_SERIALIZABLE);
        connection.setReadOnly(true);
        assertThat(text(connection, "SELECT " + level)).isEqualTo("SERIALIZABLE");
      }
    }
  }

  /** The test server has a certificate of its own making. */
  @ParameterizedTest
  @ValueSource(strings = {"sequential", "replication"})
  void overTlsWithSeveralHostsOnMariaDbsDriver(String mode) throws Exception {
    check(
        Target.MYSQL_8,
        rig ->
            rig.db.setJdbcUrl(
                "jdbc:mariadb:%s://127.0.0.1:%d,localhost:%2$d/%s?sslMode=trust"
                    .formatted(mode, rig.relay.port(), rig.database.name())));
  }

  @Test
  void aDeadlineOverTlsDoesNotTurnMariaDbsDriverAwayFromItsFirstHost() throws Exception {
    DropInDriversTest.assertFirstHostIsKept(Target.MYSQL_8, "?sslMode=trust");
  }

  @ParameterizedTest
  @CsvSource({
    "POSTGRES, org.postgresql.Driver, ''",
    "MARIADB, org.mariadb.jdbc.Driver, useServerPrepStmts=true",
    "MYSQL_8, com.mysql.cj.jdbc.Driver, ''"
  })
  void onTheModulePath(Target target, Class<?> driver, String parameter, @TempDir Path folder)
      throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      List<String> modules = new ArrayList<>(List.of(location(driver)));
      for (String type :
          List.of(
              "dev.cistern.Pool",
              "dev.cistern.jdbc.CisternDataSource",
              "org.HdrHistogram.Histogram",
              "org.jspecify.annotations.Nullable",
              "org.slf4j.Logger",
              "org.slf4j.simple.SimpleLogger")) {
        modules.add(location(Class.forName(type)));
      }
      Path output = folder.resolve("output");
      Process child =
          new ProcessBuilder(
                  Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                  "-XX:TieredStopAtLevel=1",
                  "--module-path=" + String.join(File.pathSeparator, modules),
                  "--add-modules=dev.cistern.jdbc",
                  "--class-path=" + location(ModularShop.class),
                  ModularShop.class.getName(),
                  rig.database.url(parameter),
                  rig.database.user(),
                  rig.database.password(),
                  target.endlessQuery())
              .redirectErrorStream(true)
              .redirectOutput(output.toFile())
              .start();
      try {
        child.waitFor(60, TimeUnit.SECONDS);
      } finally {
        child.destroyForcibly();
      }

      assertThat(Files.readAllLines(output))
          .containsSubsequence(
              "modules: true",
              "left over: nothing",
              "same session: true",
              "deadline: timed out in time",
              "broken commit: refused",
              "healed: true");
      assertThat(rig.rows()).containsExactly("2");
    }
  }

  private static String location(Class<?> type) throws Exception {
    return Path.of(type.getProtectionDomain().getCodeSource().getLocation().toURI()).toString();
  }

  @Test
  void onFirebird() throws Exception {
    try (Firebird server = Firebird.start();
        Relay relay = Relay.to(server.database().port());
        CisternDataSource db = new CisternDataSource()) {
      Database database = server.database();
      database.execute("CREATE TABLE t (id int)");
      db.setJdbcUrl(database.at(relay.port()).url());
      db.setUsername(database.user());
      db.setPassword(database.password());
      db.setMaximumPoolSize(1);
      AtomicInteger replaced = Rig.countReplaced(db);
      String context = "SELECT rdb$get_context('USER_SESSION', 'a') FROM rdb$database";

      for (int loan = 0; loan < 2; loan++) {
        try (Connection connection = db.getConnection()) {
          connection.setReadOnly(true);
          assertThatThrownBy(() -> execute(connection, "INSERT INTO t VALUES (8)"))
              .hasMessageContaining("read-only");
        }
      }
      assertThat(replaced).hasValue(0);

      Rig.text("SELECT rdb$set_context('USER_SESSION', 'a', 1) FROM rdb$database", db);
      assertThat(Rig.text(context, db)).as("reset").isEqualTo("null");

      try (Connection connection = db.getConnection()) {
        connection.setAutoCommit(false);
        execute(connection, "INSERT INTO t VALUES (1)");
        String endless = "SELECT count(*) FROM rdb$types a, rdb$types b, rdb$types c, rdb$types d";
        assertThat(thrownInBudget(() -> text(connection, endless)))
            .as("deadline")
            .isInstanceOf(SQLTimeoutException.class);
        assertThatThrownBy(connection::commit).isInstanceOf(SQLException.class);
      }
      db.inTransaction(c -> c.createStatement().execute("INSERT INTO t VALUES (2)"));
      assertThat(database.column("SELECT id FROM t")).as("commit").containsExactly("2");

      relay.reset();
      eventually(() -> Rig.text("SELECT id FROM t", db).equals("2"));
    }
  }

  @ParameterizedTest
  @CsvSource({
    "POSTGRES, old-postgresql.jar, org.postgresql.Driver",
    "POSTGRES_18, old-postgresql.jar, org.postgresql.Driver",
    "MYSQL_8, old-mysql.jar, com.mysql.cj.jdbc.Driver",
    "MARIADB, old-mariadb.jar, org.mariadb.jdbc.Driver"
  })
  void withOldDrivers(Target target, String jar, String driver) throws Exception {
    URL[] path = {Path.of("target", "dependency", jar).toUri().toURL()};
    Thread thread = Thread.currentThread();
    ClassLoader usual = thread.getContextClassLoader();
    try (URLClassLoader loader = new URLClassLoader(path, ClassLoader.getPlatformClassLoader())) {
      check(
          target,
          rig -> {
            thread.setContextClassLoader(loader);
            try {
              rig.db.setDriverClassName(driver);
              assertThat(Rig.text("SELECT 1", rig.db)).isEqualTo("1");
              // MariaDB's 2.7 has none of the classes through which a reset is sent.
              assertThat(Log.start(rig.db).contains("is replaced"))
                  .isEqualTo(target == Target.MARIADB);
            } finally {
              thread.setContextClassLoader(usual);
            }
          });
    }
  }

  @ParameterizedTest
  @CsvSource({"POSTGRES, postgresql", "MYSQL, mysql", "MARIADB, mariadb"})
  void aLoginThatHangsBehindAWrapperIsEnded(Target target, String driver) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      rig.db.setJdbcUrl(rig.db.getJdbcUrl().replaceFirst("jdbc:\\w+", "jdbc:p6spy:" + driver));
      rig.db.setConnectTimeout(2000);
      rig.db.setConnectionTimeout(500);
      rig.db.setInitializationFailTimeout(-1);
      rig.relay.freezeNew();
      assertThatThrownBy(rig.db::getConnection).isInstanceOf(SQLException.class);

      eventually(() -> rig.relay.accepted() > 4);
      rig.relay.thawNew();

      eventually(() -> catchThrowable(() -> rig.text("SELECT 1")) == null);
    }
  }

  @ParameterizedTest
  @CsvSource({"jdbc:derby:memory:matrix;create=true", "jdbc:hsqldb:mem:matrix", "jdbc:duckdb:"})
  void onEmbeddedDatabasesThatCisternDoesNotKnow(String url) throws Exception {
    try (CisternDataSource db = new CisternDataSource()) {
      db.setJdbcUrl(url);
      db.setMaximumPoolSize(1);
      db.inTransaction(c -> c.createStatement().execute("CREATE TABLE t (id int)"));
      try (Connection connection = db.getConnection()) {
        connection.setAutoCommit(false);
        execute(connection, "INSERT INTO t VALUES (1)");
        assertThatThrownBy(
                () -> Timing.expired().run(() -> execute(connection, "INSERT INTO t VALUES (2)")))
            .isInstanceOf(SQLTimeoutException.class);
        assertThatThrownBy(connection::commit).isInstanceOf(SQLException.class);
      }
      db.inTransaction(c -> c.createStatement().execute("INSERT INTO t VALUES (4)"));
      db.evictConnection(db.getConnection());

      assertThat(Rig.text("SELECT sum(id) FROM t", db)).isEqualTo("4");
    }
  }

  private static void check(Target target, Consumer<Rig> configure) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      configure.accept(rig);

      boolean postgres = target.isPostgres();
      rig.run(postgres ? "SET app.a = 1" : "SET @a = 1");
      assertThat(rig.text(postgres ? "SELECT current_setting('app.a', true)" : "SELECT @a"))
          .as("reset")
          .isNullOrEmpty();
      assertThat(rig.replaced() == 0 || Log.start(rig.db).contains("is replaced, because"))
          .as("reset in place, or else the start says why not")
          .isTrue();

      try (Connection connection = rig.db.getConnection()) {
        connection.setAutoCommit(false);
        execute(connection, "INSERT INTO t VALUES (1)");
        assertThat(thrownInBudget(() -> text(connection, target.endlessQuery())))
            .as("deadline")
            .isInstanceOf(SQLTimeoutException.class);
        assertThatThrownBy(connection::commit).isInstanceOf(SQLException.class);
      }
      rig.db.inTransaction(c -> c.createStatement().execute("INSERT INTO t VALUES (2)"));
      assertThat(rig.rows()).as("commit").containsExactly("2");

      rig.settle().terminateSessions();
      eventually(() -> catchThrowable(() -> rig.text("SELECT 1")) == null);

      // A driver in a class loader of its own cannot be given the pool's socket factory.
      if (rig.db.getDriverClassName() == null || rig.db.getJdbcUrl().contains(":otel:")) {
        try (Connection connection = rig.db.getConnection()) {
          rig.relay.freeze();
          assertThat(thrownInBudget(() -> text(connection, "SELECT 1")))
              .as("frozen link")
              .isInstanceOf(SQLTimeoutException.class);
          rig.relay.thaw();
        }
      }
    }
  }
}
