package dev.cistern.examples.frameworks;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.Statement;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import liquibase.integration.spring.SpringLiquibase;
import org.flywaydb.core.Flyway;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.core.io.DefaultResourceLoader;

/** Each migration waits for a table lock that the test holds until past the leak threshold. */
class MigrationTest extends OnPostgres {
  private static final Duration LEAK_THRESHOLD = Duration.ofSeconds(2);
  private static final String MIGRATION = "insert into item (name) values ('migrated');";

  @TempDir Path folder;

  @BeforeEach
  void detectLeaksEarly() {
    pool.setLeakDetectionThreshold(LEAK_THRESHOLD.toMillis());
    pool.setReclaimAfter(LEAK_THRESHOLD.toMillis());
  }

  @ParameterizedTest
  @ValueSource(strings = {"true", "false"})
  void longFlywayMigrationKeepsItsLockAndIsNoLeak(String transactionalLock) throws Exception {
    Files.writeString(folder.resolve("V2__fill.sql"), MIGRATION);
    Flyway flyway =
        Flyway.configure()
            .configuration(Map.of("flyway.postgresql.transactional.lock", transactionalLock))
            .dataSource(pool)
            .locations("filesystem:" + folder)
            .baselineOnMigrate(true)
            .load();

    migrateSlowly(
        flyway::migrate, "select count(*) from pg_locks where locktype = 'advisory' and granted");
  }

  @Test
  void whatFlywayDoesToItsSessionsIsResetWithoutBlamingTheApplication() throws Exception {
    ByteArrayOutputStream log = new ByteArrayOutputStream();
    PrintStream console = System.err;
    System.setErr(new PrintStream(log, true, UTF_8));
    try {
      Flyway.configure().dataSource(pool).baselineOnMigrate(true).load().migrate();
      await().until(() -> pool.stats().resets() > 0);
      assertThat(log.toString(UTF_8)).doesNotContain("discarded on return");

      pool.inTransaction(connection -> connection.createStatement().execute("set work_mem = 99"));
      await().until(() -> log.toString(UTF_8).contains("discarded on return"));
    } finally {
      System.setErr(console);
    }
  }

  @Test
  void longLiquibaseMigrationKeepsItsLockAndIsNoLeak() throws Exception {
    Path changes = folder.resolve("changes.sql");
    Files.writeString(changes, "--liquibase formatted sql\n--changeset shop:1\n" + MIGRATION);
    SpringLiquibase liquibase = new SpringLiquibase();
    liquibase.setDataSource(pool);
    liquibase.setResourceLoader(new DefaultResourceLoader());
    liquibase.setChangeLog(changes.toUri().toString());

    migrateSlowly(
        () -> {
          liquibase.afterPropertiesSet();
          return null;
        },
        "select count(*) from databasechangeloglock where locked");
  }

  private void migrateSlowly(Callable<Object> tool, String countLocks) throws Exception {
    FutureTask<Object> migration = new FutureTask<>(tool);
    try (Connection blocker = database.connect();
        Statement statement = blocker.createStatement()) {
      blocker.setAutoCommit(false);
      statement.execute("lock table item in share mode");
      new Thread(migration).start();
      await()
          .atMost(Duration.ofSeconds(60))
          .failFast(() -> migration.isDone() && migration.get() != null)
          .until(() -> database.number("select count(*) from pg_locks where not granted") == 1);

      pool.retireAll();
      await()
          .during(LEAK_THRESHOLD.plusSeconds(1))
          .atMost(Duration.ofSeconds(60))
          .failFast(() -> assertThat(pool.stats().leaks()).isZero())
          .pollInterval(Duration.ofMillis(500))
          .until(() -> database.number(countLocks) == 1);
    }
    migration.get();

    assertThat(database.column("select name from item")).containsExactly("migrated");
    assertThat(database.number(countLocks)).isZero();
    assertThat(pool.stats().leaks()).isZero();
  }
}
