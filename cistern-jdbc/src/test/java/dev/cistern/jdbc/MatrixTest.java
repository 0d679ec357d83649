package dev.cistern.jdbc;

import static dev.cistern.jdbc.Rig.eventually;
import static dev.cistern.jdbc.Rig.execute;
import static dev.cistern.jdbc.Timing.thrownInBudget;
import static dev.cistern.testbed.Database.text;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTimeoutException;
import java.util.function.Consumer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Deadline, reset, commit and healing, on each server through each kind of driver and URL. */
@Tag("wide")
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
    "MYSQL_8, mysql:, 2",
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
          if (scheme.startsWith("aws")) {
            rig.db.addDataSourceProperty("wrapperPlugins", ""); // The others need a cluster.
          } else if (scheme.startsWith("otel")) {
            rig.db.setDriverClassName("io.opentelemetry.instrumentation.jdbc.OpenTelemetryDriver");
          }
        });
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
    }
  }
}
