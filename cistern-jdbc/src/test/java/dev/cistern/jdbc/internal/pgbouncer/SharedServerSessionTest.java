package dev.cistern.jdbc.internal.pgbouncer;

import static dev.cistern.jdbc.internal.pgbouncer.Bouncer.ask;
import static dev.cistern.jdbc.internal.pgbouncer.Bouncer.execute;
import static dev.cistern.jdbc.internal.pgbouncer.Bouncer.prepareOften;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.cistern.jdbc.CisternDataSource;
import dev.cistern.jdbc.Pooler;
import dev.cistern.testbed.Database;
import dev.cistern.testbed.Postgres;
import java.io.StringReader;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.concurrent.FutureTask;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyManager;
import org.postgresql.core.BaseConnection;
import org.postgresql.jdbc.PgConnection;

/** Two pools on one server connection: neither ever finds what the other did. */
class SharedServerSessionTest {
  private static final String TENANT =
      "SELECT concat(current_setting('app.tenant', true), current_setting('TimeZone'), current_user)";
  private static final List<String> CHANGES =
      List.of(
          "SET app.tenant = 1",
          "SELECT enter(1)",
          "SELECT enter(1) FROM pg_database",
          "SELECT set_config('TimeZone', 'Asia/Kathmandu', false)",
          "SELECT pg_advisory_lock(1)",
          "CREATE TEMP TABLE scratch (n int)",
          "PREPARE p AS SELECT 1",
          "LISTEN news");

  @AutoClose final Bouncer bouncer;

  SharedServerSessionTest() {
    bouncer = new Bouncer(server(), Pooler.TRANSACTION, 1);
  }

  Postgres server() {
    return Postgres.shared();
  }

  CisternDataSource pool(Pooler declared, String... urlParameters) {
    bouncer.direct.execute(
        "CREATE OR REPLACE FUNCTION enter(n int) RETURNS text LANGUAGE sql AS $$ SELECT set_config('app.tenant', n::text, false) $$",
        "CREATE TABLE IF NOT EXISTS t (n int UNIQUE DEFERRABLE INITIALLY DEFERRED)");
    CisternDataSource pool = bouncer.pool(urlParameters);
    pool.setPooler(declared);
    return pool;
  }

  @ParameterizedTest
  @EnumSource(names = {"NONE", "SESSION", "TRANSACTION"})
  void aChangeInATransactionEndsWithIt(Pooler declared) throws Exception {
    CisternDataSource pool = pool(declared);
    CisternDataSource other = pool(declared);
    String fresh = ask(other, TENANT);
    int stored = 0;
    for (String change : CHANGES) {
      for (String end :
          List.of("commit", "rollback", "autoCommit", "COMMIT", "ROLLBACK", "failure", "close")) {
        try (Connection connection = pool.getConnection()) {
          connection.setAutoCommit(false);
          execute(connection, change);
          execute(connection, "INSERT INTO t VALUES (" + stored + ")");
          switch (end) {
            case "commit" -> connection.commit();
            case "rollback" -> connection.rollback();
            case "autoCommit" -> connection.setAutoCommit(true);
            case "close" -> {}
            case "failure" -> {
              execute(connection, "INSERT INTO t VALUES (" + stored + ")");
              assertThatThrownBy(connection::commit)
                  .hasFieldOrPropertyWithValue("SQLState", "23505");
            }
            default -> execute(connection, end);
          }
          stored += end.toLowerCase(Locale.ROOT).contains("commit") ? 1 : 0;
          if (!end.equals("close")) {
            assertThat(ask(other, TENANT)).as("%s, %s", change, end).isEqualTo(fresh);
          }
        }
        assertThat(bouncer.leftovers()).as("%s, %s", change, end).isEmpty();
        assertThat(ask(pool, TENANT)).isEqualTo(fresh);
        assertThat(ask(pool, "SELECT count(*) FROM t")).isEqualTo("" + stored);
      }
    }
    assertThat(pool.stats().destroyed()).isZero();
    assertThat(prepareOften(pool)).isEqualTo(prepareOften(other));
  }

  @ParameterizedTest
  @EnumSource(names = {"NONE", "TRANSACTION"})
  void aChangeOutsideATransactionIsRefusedWithTheAlternative(Pooler declared) throws Exception {
    try (Connection connection = pool(declared).getConnection()) {
      for (String change : CHANGES) {
        assertThatThrownBy(() -> execute(connection, change))
            .as(change)
            .hasFieldOrPropertyWithValue("SQLState", "0A000")
            .hasMessageContainingAll("Instead", "SharedServerSessionTest.java");
      }
      assertThatThrownBy(() -> execute(connection, "BEGIN; SET app.tenant = 1; COMMIT"))
          .hasMessageContaining("Instead");
      execute(connection, "BEGIN; SET LOCAL app.tenant = 1; COMMIT");
      assertThatThrownBy(() -> execute(connection, "SELECT lastval()"))
          .hasMessageContaining("RETURNING");
    }
    assertThat(bouncer.leftovers()).isEmpty();
  }

  @Test
  void whatOnlyMayChangeTheSessionRunsAndLeavesNothing() throws Exception {
    CisternDataSource pool = pool(Pooler.TRANSACTION);
    bouncer.direct.execute(
        "CREATE FUNCTION a() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM enter(1); RETURN NEW; END $$",
        "CREATE TRIGGER a BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION a()");
    String fresh = ask(pool, TENANT);
    for (String sql :
        List.of("INSERT INTO t VALUES (1)", "DO $$ BEGIN PERFORM enter(1); END $$", "VACUUM t")) {
      try (Connection connection = pool.getConnection()) {
        execute(connection, sql);
        assertThat(ask(bouncer.pool(), TENANT)).as(sql).isEqualTo(fresh);
      }
    }
    assertThat(ask(pool, "SELECT count(*) FROM t")).isEqualTo("1");
  }

  @Test
  void theStrictSettingAlsoRefusesARoutineInATransaction() {
    CisternDataSource pool = pool(Pooler.NONE);
    pool.setStrictPooler(true);
    assertThatThrownBy(() -> pool.inTransaction(c -> Database.text(c, "SELECT enter(1)")))
        .hasMessageContaining("strictPooler");
  }

  @Test
  void anotherClientsIdIsNotRead() throws Exception {
    bouncer.direct.execute("CREATE SEQUENCE q");
    ask(pool(Pooler.TRANSACTION), "SELECT nextval('q')");
    CisternDataSource pool = pool(Pooler.TRANSACTION);
    assertThatThrownBy(() -> pool.inTransaction(c -> Database.text(c, "SELECT lastval()")))
        .hasFieldOrPropertyWithValue("SQLState", "55000");
    assertThat(
            pool.<String>inTransaction(
                c ->
                    Database.text(c, "SELECT nextval('q')") + Database.text(c, "SELECT lastval()")))
        .isEqualTo("22");
    assertThatThrownBy(() -> ask(pool, "SELECT lastval(), nextval('q')"))
        .hasMessageContaining("RETURNING");
    assertThat(ask(pool, "SELECT nextval('q'), lastval()")).isEqualTo("3");
  }

  @ParameterizedTest
  @CsvSource({"SESSION, 1", "SESSION, 3", "TRANSACTION, 3", "STATEMENT, 1"})
  void theModeOfAnUndeclaredPoolerIsFound(Pooler mode, int serverConnections) throws Exception {
    try (Bouncer second = new Bouncer(server(), mode, serverConnections)) {
      CisternDataSource pool = second.pool();
      pool.setPooler(Pooler.NONE);
      try (Connection connection = pool.getConnection()) {
        assertThat(catchThrowable(() -> execute(connection, "SET work_mem = '9MB'")) == null)
            .isEqualTo(mode == Pooler.SESSION);
        assertThat(catchThrowable(() -> connection.setAutoCommit(false)) == null)
            .isEqualTo(mode != Pooler.STATEMENT);
      }
      assertThat(second.warnings(pool))
          .filteredOn(line -> line.contains("pooler=" + mode))
          .hasSize(1);
    }
  }

  @Test
  void aWriteOutsideATransactionDoesNotGetAnotherClientsId() throws Exception {
    bouncer.direct.execute("CREATE SEQUENCE q");
    CisternDataSource pool = pool(Pooler.TRANSACTION);
    ask(pool(Pooler.TRANSACTION), "SELECT nextval('q')");
    assertThatThrownBy(() -> ask(pool, "INSERT INTO t VALUES (currval('q')) RETURNING n"))
        .hasFieldOrPropertyWithValue("SQLState", "55000");
  }

  @Test
  void aRoutinesPlanIsNotPassedOnUnderAnotherTimeZone() throws Exception {
    bouncer.direct.execute(
        "CREATE FUNCTION new_year() RETURNS text LANGUAGE plpgsql AS $$ BEGIN RETURN extract(epoch FROM timestamptz '2026-01-01'); END $$");
    CisternDataSource tokyo = pool(Pooler.TRANSACTION);
    CisternDataSource utc = pool(Pooler.TRANSACTION);
    utc.setConnectionInitSql("SET TIME ZONE 'UTC'");
    for (int i = 0; i < 2; i++) {
      assertThat(
              tokyo.<String>inTransaction(
                  c -> {
                    execute(c, "SET LOCAL TIME ZONE 'Asia/Tokyo'");
                    return Database.text(c, "SELECT new_year()");
                  }))
          .startsWith("1767193200");
      assertThat(ask(utc, "SELECT new_year()")).startsWith("1767225600");
    }
  }

  @Test
  void whatATransactionDefinesAndRunsIsUndone() throws Exception {
    bouncer.direct.execute("CREATE FUNCTION f() RETURNS text LANGUAGE sql AS 'SELECT NULL::text'");
    CisternDataSource pool = pool(Pooler.TRANSACTION);
    String fresh = ask(pool, TENANT);
    pool.inTransaction(
        c -> {
          execute(
              c, "CREATE OR REPLACE FUNCTION f() RETURNS text LANGUAGE sql AS 'SELECT enter(1)'");
          return Database.text(c, "SELECT f()");
        });
    assertThat(ask(pool, TENANT)).isEqualTo(fresh);
    try (Connection connection = pool.getConnection()) {
      execute(connection, "GRANT EXECUTE ON FUNCTION enter(int) TO PUBLIC");
    }
  }

  @Test
  void aChangeBeforeASavepointEndsWithTheCommit() throws Exception {
    try (Connection connection = pool(Pooler.TRANSACTION).getConnection()) {
      connection.setAutoCommit(false);
      for (String change : CHANGES) {
        execute(connection, change);
        execute(connection, "SAVEPOINT a");
        connection.commit();
        assertThat(bouncer.leftovers()).as(change).isEmpty();
      }
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void whatARedefinedRoutineLocksAndPreparesIsUndone(boolean commits) throws Exception {
    bouncer.direct.execute("CREATE FUNCTION f() RETURNS void LANGUAGE sql AS ''");
    try (Connection connection = pool(Pooler.TRANSACTION).getConnection()) {
      connection.setAutoCommit(false);
      execute(
          connection,
          "CREATE OR REPLACE FUNCTION f() RETURNS void LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_advisory_lock(1); EXECUTE 'PREPARE p AS SELECT 1'; END $$");
      execute(connection, "SELECT f()");
      execute(connection, commits ? "COMMIT" : "ROLLBACK");
      assertThat(bouncer.leftovers()).isEmpty();
    }
  }

  @Test
  void aTriggersLockDoesNotOutliveACommitThatFails() throws Exception {
    CisternDataSource pool = pool(Pooler.TRANSACTION);
    bouncer.direct.execute(
        "CREATE FUNCTION a() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_advisory_lock(NEW.n) WHERE NEW.n = 1; RETURN NEW; END $$",
        "CREATE TRIGGER a BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION a()");
    try (Connection loser = pool.getConnection();
        Connection winner = bouncer.direct.connect()) {
      int n = 1;
      for (Connection connection : List.of(loser, winner)) {
        connection.setTransactionIsolation(Connection.TRANSACTION_SERIALIZABLE);
        connection.setAutoCommit(false);
        execute(connection, "SELECT count(*) FROM t; INSERT INTO t VALUES (" + n++ + ")");
      }
      winner.commit();
      assertThatThrownBy(loser::commit).hasFieldOrPropertyWithValue("SQLState", "40001");
    }
    assertThat(bouncer.leftovers()).isEmpty();
  }

  @Test
  void whatIsSentThroughAnUnwrappedConnectionDoesNotReachAnotherClient() throws Exception {
    CisternDataSource pool = pool(Pooler.TRANSACTION);
    CisternDataSource other = pool(Pooler.TRANSACTION);
    String fresh = ask(other, TENANT);
    try (Connection connection = pool.getConnection()) {
      PGConnection driver = connection.unwrap(PGConnection.class);
      assertThat(driver.getCopyAPI().copyIn("COPY t FROM STDIN", new StringReader("1"))).isOne();
      assertThatThrownBy(() -> execute((Connection) driver, "SET app.tenant = 1"))
          .hasMessageContaining("SET LOCAL");
      assertThatThrownBy(() -> ((BaseConnection) driver).execSQLUpdate("SET app.tenant = 1"))
          .hasMessageContaining("use a Statement");
      assertThatThrownBy(() -> driver.getCopyAPI().copyOut("COPY (SELECT enter(7)) TO STDOUT"))
          .hasMessageContaining("in a transaction");
      assertThat(connection.isWrapperFor(PgConnection.class)).isFalse();
      assertThatThrownBy(() -> connection.unwrap(PgConnection.class))
          .hasMessageContaining("PGConnection");
    }
    try (Connection connection = pool.getConnection()) {
      execute(
          connection,
          "CREATE FUNCTION a() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM enter(NEW.n); RETURN NEW; END $$;"
              + "CREATE TRIGGER a BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION a()");
    }
    ask(pool, "SELECT 1");
    try (Connection connection = pool.getConnection()) {
      PGConnection driver = connection.unwrap(PGConnection.class);
      CopyManager copier = new CopyManager(connection.unwrap(BaseConnection.class));
      assertThatThrownBy(() -> copier.copyIn("COPY t FROM STDIN", new StringReader("9")))
          .hasMessageContaining("in a transaction");
      connection.setAutoCommit(false);
      for (int n = 2; n <= 3; n++) {
        copier.copyIn("COPY t FROM STDIN", new StringReader("" + n));
        ((Connection) driver).commit();
        assertThat(ask(other, TENANT)).isEqualTo(fresh);
      }
    }
    assertThat(ask(pool, "SELECT count(*) FROM t")).isEqualTo("3");
  }

  @Test
  void aPreparedStatementEndsWithItsTransactionWithoutPlPgSql() throws Exception {
    bouncer.direct.as("postgres", "").execute("DROP EXTENSION plpgsql");
    CisternDataSource pool = pool(Pooler.TRANSACTION);
    try (Connection connection = pool.getConnection()) {
      connection.setAutoCommit(false);
      execute(connection, "PREPARE p AS SELECT 1");
      connection.commit();
    }
    assertThat(bouncer.leftovers()).isEmpty();
  }

  /** A reset that follows the transaction's end could be cancelled with the session given away. */
  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aCancelAtAnyMomentLeavesNothing(boolean commits) throws Exception {
    CisternDataSource pool = pool(Pooler.TRANSACTION);
    String fresh = ask(pool, TENANT);
    Random random = new Random(1);
    try (Connection admin = bouncer.direct.connect()) {
      for (int i = 0; i < 150; i++) {
        try (Connection connection = pool.getConnection()) {
          connection.setAutoCommit(false);
          execute(connection, String.join("; ", CHANGES));
          String pid = Database.text(connection, "SELECT pg_backend_pid()");
          FutureTask<Object> cancel =
              new FutureTask<>(
                  () -> {
                    LockSupport.parkNanos(random.nextInt(1_500_000));
                    execute(admin, "SELECT pg_cancel_backend(" + pid + ")");
                    return null;
                  });
          new Thread(cancel).start();
          var unused = catchThrowable(commits ? connection::commit : connection::rollback);
          cancel.get();
        }
        assertThat(ask(pool, TENANT)).isEqualTo(fresh);
        assertThat(bouncer.leftovers()).isEmpty();
      }
    }
  }

  /** A lock and a prepared statement outlast a rollback, and a failed transaction runs nothing. */
  @ParameterizedTest
  @ValueSource(strings = {"none", "released", "rolled back to", "released by SQL"})
  void aFailedTransactionLeavesNothingAndItsConnectionGoesOn(String savepoint) throws Exception {
    CisternDataSource pool = pool(Pooler.TRANSACTION);
    try (Connection connection = pool.getConnection()) {
      connection.setAutoCommit(false);
      for (int round = 0; round < 2; round++) {
        execute(connection, "SET app.tenant = 1");
        execute(connection, "SET TRANSACTION ISOLATION LEVEL SERIALIZABLE");
        String change = "SELECT pg_advisory_lock(1); PREPARE p AS SELECT 1";
        switch (savepoint) {
          case "none" -> execute(connection, change);
          case "released by SQL" -> {
            execute(connection, "SAVEPOINT a");
            execute(connection, change);
            execute(connection, "RELEASE a");
          }
          default -> {
            Savepoint before = connection.setSavepoint();
            execute(connection, change);
            if (savepoint.equals("released")) {
              connection.releaseSavepoint(before);
            } else {
              connection.rollback(before);
            }
          }
        }
        execute(connection, "INSERT INTO t VALUES (1)");
        assertThatThrownBy(() -> execute(connection, "SELECT 1 / 0"))
            .hasFieldOrPropertyWithValue("SQLState", "22012");
        connection.rollback();
        assertThat(bouncer.leftovers()).isEmpty();
      }
      connection.setAutoCommit(true);
      assertThatThrownBy(
              () ->
                  execute(
                      connection, "DO $$ BEGIN PERFORM pg_advisory_lock(1); PERFORM 1 / 0; END $$"))
          .hasFieldOrPropertyWithValue("SQLState", "22012");
      assertThat(bouncer.leftovers()).isEmpty();
      assertThat(Database.text(connection, "SELECT count(*) FROM t")).isEqualTo("0");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"autosave=never", "autosave=conservative", "autosave=always"})
  void aFailedWriteThatFiresATriggerKeepsItsErrorAndItsConnection(String option) throws Exception {
    CisternDataSource pool = pool(Pooler.TRANSACTION, option);
    bouncer.direct.execute(
        "CREATE TABLE g (transaction int UNIQUE)",
        "CREATE FUNCTION a() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM enter(1), pg_advisory_lock(1); RETURN NEW; END $$",
        "CREATE TRIGGER a BEFORE INSERT ON g FOR EACH ROW EXECUTE FUNCTION a()");
    String twice = "INSERT INTO g (transaction) VALUES (1), (1)";
    try (Connection connection = pool.getConnection()) {
      assertThatThrownBy(() -> execute(connection, twice))
          .hasFieldOrPropertyWithValue("SQLState", "23505");
      execute(connection, "BEGIN; SAVEPOINT a");
      for (String sql : List.of("INSERT INTO g VALUES (1)", "RELEASE a", "ROLLBACK")) {
        execute(connection, sql);
      }
      connection.setAutoCommit(false);
      for (String first : List.of(twice, "SELECT 1 / 0")) {
        assertThatThrownBy(() -> execute(connection, first)).isInstanceOf(SQLException.class);
        assertThatThrownBy(() -> execute(connection, twice)).isInstanceOf(SQLException.class);
        connection.rollback();
      }
      execute(connection, "INSERT INTO g VALUES (1); INSERT INTO t VALUES (1), (1)");
      assertThatThrownBy(connection::commit).hasFieldOrPropertyWithValue("SQLState", "23505");
      assertThat(bouncer.leftovers()).isEmpty();
      assertThat(Database.text(connection, "SELECT count(*) FROM g")).isEqualTo("0");
    }
  }

  @Test
  void aCommitKeepsTheDurabilityThatItsTransactionAskedFor() throws Exception {
    try (Connection direct = bouncer.direct.connect()) {
      direct.setAutoCommit(false);
      execute(direct, "SET LOCAL synchronous_commit = remote_apply; SET app.tenant = 1");
      execute(direct, TransactionEnd.beforeCommit("RESET ALL"));
      assertThat(
              Database.text(
                  direct,
                  "SELECT current_setting('synchronous_commit') || current_setting('app.tenant')"))
          .isEqualTo("remote_apply");
    }
  }
}
