package dev.cistern.jdbc.internal.pgbouncer;

import static dev.cistern.jdbc.internal.pgbouncer.Bouncer.ask;
import static dev.cistern.jdbc.internal.pgbouncer.Bouncer.execute;
import static dev.cistern.jdbc.internal.pgbouncer.Bouncer.prepareOften;
import static java.sql.Connection.TRANSACTION_READ_COMMITTED;
import static java.sql.Connection.TRANSACTION_SERIALIZABLE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.cistern.Deadline;
import dev.cistern.jdbc.CisternDataSource;
import dev.cistern.jdbc.Pooler;
import dev.cistern.jdbc.SessionReset;
import dev.cistern.testbed.Database;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.SQLTimeoutException;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.postgresql.ds.PGSimpleDataSource;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.support.TransactionTemplate;

/** With one server connection, so that every client meets whatever another has left. */
class TransactionModeTest {
  private static final String ISOLATION = "SHOW transaction_isolation";
  private static final Map<String, String> CANNOT_WORK =
      Map.of(
          "SET work_mem = '13MB'", "SET LOCAL",
          "CREATE TEMP TABLE IF NOT EXISTS scratch (n int)", "ON COMMIT DROP",
          "SELECT pg_advisory_lock(4242)", "pg_advisory_xact_lock",
          "LISTEN news", "listen on a direct URL",
          "DECLARE c CURSOR WITH HOLD FOR SELECT 1; CLOSE c", "without WITH HOLD",
          "PREPARE p AS SELECT 1; DEALLOCATE p", "PreparedStatement");

  @AutoClose private final Bouncer bouncer = new Bouncer(Pooler.TRANSACTION, 1);

  @Test
  void preparedStatementsOfTwoClientsDoNotCollide() throws Exception {
    PGSimpleDataSource readyMade = new PGSimpleDataSource();
    readyMade.setUrl(bouncer.process.database().url());
    CisternDataSource second = bouncer.pool();
    second.setDataSource(readyMade);

    assertThat(prepareOften(bouncer.pool())).isEqualTo(28);
    assertThat(prepareOften(second)).isEqualTo(28);
    assertThat(bouncer.leftovers()).isEmpty();
  }

  @Test
  void aCollisionSaysWhatToChange() throws Exception {
    prepareOften(bouncer.pool("prepareThreshold=5"));
    assertThatThrownBy(() -> prepareOften(bouncer.pool("prepareThreshold=5")))
        .hasMessageContainingAll("Remove prepareThreshold", "max_prepared_statements");

    CisternDataSource undeclared = bouncer.pool();
    undeclared.setPooler(Pooler.NONE);
    assertThat(prepareOften(undeclared)).isEqualTo(28);
  }

  @Test
  void anOrdinaryApplicationWorksAndLeavesNothing() throws Exception {
    bouncer.direct.execute("CREATE TABLE t (id serial, n int)");
    CisternDataSource pool = bouncer.pool();
    pool.setStrictPooler(true);
    JdbcTemplate jdbc = new JdbcTemplate(pool);
    jdbc.setFetchSize(2);
    TransactionTemplate transaction =
        new TransactionTemplate(new DataSourceTransactionManager(pool));
    transaction.setIsolationLevel(TransactionDefinition.ISOLATION_REPEATABLE_READ);
    for (int i = 0; i < 7; i++) {
      transaction.executeWithoutResult(
          status -> {
            jdbc.execute("SET LOCAL work_mem = '13MB'");
            jdbc.execute("CREATE TEMP TABLE brief (n int) ON COMMIT DROP");
            jdbc.execute("SELECT pg_advisory_xact_lock(1)");
            jdbc.batchUpdate(
                "INSERT INTO t (n) VALUES (?)", List.of(new Object[] {1}, new Object[] {2}));
            assertThat(jdbc.queryForList("SELECT n FROM t", Integer.class)).contains(1, 2);
            assertThat(jdbc.queryForObject(ISOLATION, String.class)).isEqualTo("repeatable read");
          });
      try (Connection connection = pool.getConnection();
          PreparedStatement insert =
              connection.prepareStatement("INSERT INTO t (n) VALUES (?)", new String[] {"id"})) {
        insert.setInt(1, 3);
        insert.addBatch();
        insert.addBatch();
        assertThat(insert.executeBatch()).containsExactly(1, 1);
        assertThat(connection.getMetaData().getColumns(null, null, "t", null).next()).isTrue();
        execute(connection, "DO $$BEGIN END$$");
      }
    }
    assertThat(bouncer.direct.number("SELECT count(*) FROM t")).isEqualTo(28);
    assertThat(bouncer.leftovers()).isEmpty();
    assertThat(bouncer.warnings(pool)).isEmpty();
    assertThat(pool.stats().created()).isEqualTo(1);
    assertThat(pool.stats().resets()).isZero();
  }

  @Test
  void isolationAndReadOnlyApplyToEachTransactionAndToNoOtherClient() throws Exception {
    CisternDataSource pool = bouncer.pool();
    CisternDataSource other = bouncer.pool();
    try (Connection connection = pool.getConnection()) {
      connection.setTransactionIsolation(TRANSACTION_SERIALIZABLE);
      connection.setReadOnly(true);
      connection.setAutoCommit(false);
      for (int i = 0; i < 2; i++) {
        assertThat(connection.getTransactionIsolation()).isEqualTo(TRANSACTION_SERIALIZABLE);
        connection.setSavepoint();
        assertThat(Database.text(connection, ISOLATION)).isEqualTo("serializable");
        assertThat(Database.text(connection, "SHOW transaction_read_only")).isEqualTo("on");
        assertThatThrownBy(() -> connection.setTransactionIsolation(TRANSACTION_READ_COMMITTED))
            .hasFieldOrPropertyWithValue("SQLState", "25001");
        connection.commit();
        assertThat(ask(other, ISOLATION)).isEqualTo("read committed");
        assertThat(ask(other, "SHOW transaction_read_only")).isEqualTo("off");
      }
    }
    assertThat(ask(pool, ISOLATION)).isEqualTo("read committed");
    assertThat(bouncer.leftovers()).isEmpty();
  }

  @Test
  void aConfiguredIsolationAlsoHoldsInAutoCommitMode() throws Exception {
    bouncer.direct.execute("CREATE TABLE t (n int PRIMARY KEY)");
    CisternDataSource pool = bouncer.pool();
    pool.setTransactionIsolation("TRANSACTION_SERIALIZABLE");
    try (Connection connection = pool.getConnection()) {
      assertThat(Database.text(connection, ISOLATION)).isEqualTo("serializable");
      execute(connection, "INSERT INTO t VALUES (1)");
      assertThatThrownBy(() -> execute(connection, "INSERT INTO t VALUES (1)"))
          .hasFieldOrPropertyWithValue("SQLState", "23505");
      execute(connection, "VACUUM t");
      execute(connection, "BEGIN");
      execute(connection, "INSERT INTO t VALUES (2)");
      assertThat(Database.text(connection, ISOLATION)).isEqualTo("serializable");
      execute(connection, "ROLLBACK");
      assertThat(bouncer.process.database().text(ISOLATION)).isEqualTo("read committed");
    }
    assertThat(bouncer.direct.column("SELECT n FROM t")).containsExactly("1");
  }

  @Test
  void anotherSchemaIsRefusedClearly() throws Exception {
    bouncer.direct.execute("CREATE SCHEMA tenant");
    CisternDataSource pool = bouncer.pool();
    try (Connection connection = pool.getConnection()) {
      connection.setSchema(connection.getSchema());
      assertThatThrownBy(() -> connection.setSchema("tenant"))
          .hasMessageContaining("SET LOCAL search_path");
    }
    assertThat(ask(bouncer.pool(), "SELECT current_schema")).isEqualTo("public");
    assertThat(bouncer.leftovers()).isEmpty();
    assertThat(pool.stats().destroyed()).isZero();
  }

  @Test
  void withoutResetsWhatCannotWorkGetsOneWarningForEachCallSite() throws Exception {
    CisternDataSource pool = bouncer.pool();
    pool.setSessionReset(SessionReset.NEVER);
    for (int i = 0; i < 3; i++) {
      try (Connection connection = pool.getConnection();
          Statement statement = connection.createStatement()) {
        for (String sql : CANNOT_WORK.keySet()) {
          statement.execute(sql);
        }
        statement.execute("LISTEN elsewhere");
      }
    }
    List<String> warnings = bouncer.warnings(pool);
    assertThat(warnings)
        .hasSize(CANNOT_WORK.size() + 1)
        .allSatisfy(
            line ->
                assertThat(line)
                    .contains("TransactionModeTest.java:", "migrations a direct URL")
                    .doesNotContain("13MB"));
    assertThat(String.join("\n", warnings)).contains(CANNOT_WORK.values());
    assertThat(bouncer.leftovers()).contains("work_mem", "scratch", "advisory", "news");
  }

  @Test
  void theStrictSettingRefusesItBeforeItIsSent() throws Exception {
    CisternDataSource pool = bouncer.pool();
    pool.setStrictPooler(true);
    try (Connection connection = pool.getConnection();
        Statement batch = connection.createStatement()) {
      CANNOT_WORK.forEach(
          (sql, alternative) -> {
            assertThatThrownBy(() -> execute(connection, sql)).hasMessageContaining(alternative);
            assertThatThrownBy(() -> connection.prepareStatement(sql).execute())
                .hasFieldOrPropertyWithValue("SQLState", "0A000");
          });
      batch.addBatch("LISTEN news");
      assertThatThrownBy(batch::executeBatch).hasMessageContaining("strictPooler");
    }
    assertThat(bouncer.leftovers()).isEmpty();
    assertThat(pool.stats().destroyed()).isZero();
  }

  @Test
  void aSettingThatThePoolerKeepsForTheClientDoesNotReachTheNextBorrower() throws Exception {
    CisternDataSource pool = bouncer.pool("ApplicationName=orders");
    pool.setSessionReset(SessionReset.NEVER);
    String zone = ask(pool, "SHOW TIME ZONE");
    try (Connection connection = pool.getConnection()) {
      execute(connection, "SET TIME ZONE 'Asia/Kathmandu'");
    }
    try (Connection connection = pool.getConnection()) {
      connection.setClientInfo("ApplicationName", "report");
    }
    assertThat(ask(pool, "SHOW TIME ZONE")).isEqualTo(zone);
    assertThat(ask(pool, "SHOW application_name")).isEqualTo("orders");
  }

  @Test
  void settingsThatWouldChangeTheSessionFailAtStart() throws Exception {
    Map<String, Consumer<CisternDataSource>> settings =
        Map.of(
            "schema", pool -> pool.setSchema("tenant"),
            "connectionInitSql", pool -> pool.setConnectionInitSql("SET work_mem = '13MB'"),
            "sessionReset", pool -> pool.setSessionReset(SessionReset.ALWAYS),
            "readOnlyMode", pool -> pool.addDataSourceProperty("readOnlyMode", "always"),
            "PostgreSQL's driver", pool -> pool.setJdbcUrl("jdbc:h2:mem:pooled"),
            "fleetBudget",
                pool -> {
                  pool.setFleetName("orders");
                  pool.setFleetBudget(5);
                });
    settings.forEach(
        (name, setting) -> {
          CisternDataSource pool = bouncer.pool();
          setting.accept(pool);
          assertThatThrownBy(pool::getConnection).hasMessageContainingAll(name, "TRANSACTION");
        });
    assertThat(bouncer.leftovers()).isEmpty();

    CisternDataSource harmless = bouncer.pool();
    harmless.setConnectionInitSql("SELECT 1");
    assertThat(ask(harmless, "SELECT 2")).isEqualTo("2");
  }

  @Test
  void aStartUpParameterThatThePoolerRefusesIsNamed() {
    assertThatThrownBy(bouncer.pool("currentSchema=tenant")::getConnection)
        .hasMessageContainingAll("currentSchema", "ALTER ROLE ... SET search_path");
    assertThatThrownBy(bouncer.pool("options=-c%20work_mem=13MB")::getConnection)
        .hasMessageContainingAll("start-up parameter", "ALTER ROLE");
  }

  @Test
  void aFullPoolerCostsNoConnection() throws Exception {
    CisternDataSource pool = bouncer.pool();
    pool.setValidationTimeout(250);
    ask(pool, "SELECT 1");
    try (Connection hog = bouncer.process.database().connect()) {
      hog.setAutoCommit(false);
      execute(hog, "SELECT 1");
      Thread.sleep(800); // Idle for long enough to be checked.
      pool.getConnection().close();
    }
    assertThat(ask(pool, "SELECT 1")).isEqualTo("1");
    assertThat(pool.stats().created()).isEqualTo(1);
    assertThat(pool.stats().destroyed()).isZero();
  }

  @Test
  void aDeadlineEndsTheWaitInThePoolersQueueAndTheOthersOutlastIt() throws Exception {
    CisternDataSource pool = bouncer.pool();
    pool.setMaximumPoolSize(3);
    pool.setValidationTimeout(250);
    pool.awaitReady(Duration.ofSeconds(20));
    try (Connection hog = bouncer.process.database().connect()) {
      hog.setAutoCommit(false);
      execute(hog, "SELECT 1");
      try (Connection connection = pool.getConnection()) {
        assertThatThrownBy(
                () ->
                    Deadline.after(Duration.ofMillis(100))
                        .run(() -> execute(connection, "SELECT 1")))
            .isInstanceOf(SQLTimeoutException.class);
      }
      // The loss has the other two checked by the server, for which they queue.
      Thread.sleep(1000);
    }
    await().until(() -> pool.stats().idle() == 3);
    assertThat(pool.stats().destroyed()).isEqualTo(1);
  }

  @Test
  void aRestartOfThePoolerIsNoticedBeforeABorrowerIs() throws SQLException, InterruptedException {
    CisternDataSource pool = bouncer.pool();
    ask(pool, "SELECT 1");
    bouncer.process.restart();
    Thread.sleep(800);
    assertThat(ask(pool, "SELECT 1")).isEqualTo("1");
  }
}
