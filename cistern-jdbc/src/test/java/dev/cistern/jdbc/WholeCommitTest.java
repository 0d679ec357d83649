package dev.cistern.jdbc;

import static dev.cistern.jdbc.Rig.eventually;
import static dev.cistern.jdbc.Rig.execute;
import static dev.cistern.jdbc.Rig.look;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.cistern.Registration;
import dev.cistern.junit.FailOnLeak;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.SQLTransactionRollbackException;
import java.sql.Savepoint;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A commit that returns has stored every write that succeeded in its transaction. */
@FailOnLeak
class WholeCommitTest {
  enum Means {
    COMMIT,
    AUTO_COMMIT_ON,
    SQL,
    BEGIN_AND_SQL,
    IN_TRANSACTION
  }

  private static void commit(CisternDataSource db, Means means, SqlWork<?> work)
      throws SQLException {
    if (means == Means.IN_TRANSACTION) {
      db.inTransaction(work);
      return;
    }
    try (Connection connection = db.getConnection()) {
      if (means == Means.BEGIN_AND_SQL) {
        execute(connection, "BEGIN");
      } else {
        connection.setAutoCommit(false);
      }
      work.run(connection);
      switch (means) {
        case COMMIT -> connection.commit();
        case AUTO_COMMIT_ON -> connection.setAutoCommit(true);
        default -> execute(connection, "COMMIT");
      }
    }
  }

  private static Object swallow(Connection connection, String sql) {
    return assertThatThrownBy(() -> execute(connection, sql)).isInstanceOf(SQLException.class);
  }

  private static void assertRolledBack(CisternDataSource db, Means means, SqlWork<?> work) {
    AtomicInteger commits = new AtomicInteger();
    Registration counting = db.onCommit(commits::incrementAndGet);
    assertThatThrownBy(() -> commit(db, means, work))
        .as("%s", means)
        .isInstanceOf(SQLTransactionRollbackException.class)
        .hasMessageContaining("rolled back")
        .hasCauseInstanceOf(SQLException.class);
    assertThat(commits).hasValue(0);
    counting.cancel();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void onPostgresAnErrorAfterAWriteFailsTheCommit(boolean wrapped) throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      if (wrapped) {
        rig.db.setDataSource(Wrappers.of(() -> Wrappers.opaque(rig.connect())));
      }
      for (Means means : Means.values()) {
        assertRolledBack(
            rig.db,
            means,
            c -> {
              execute(c, "INSERT INTO t VALUES (1)");
              return swallow(c, "SELECT 1/0");
            });
      }
      assertThat(rig.rows()).isEmpty();
    }
  }

  @ParameterizedTest
  @EnumSource
  void aCommitThatLosesNoWriteReturnsAndTellsNoListener(Means means) throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      AtomicInteger commits = new AtomicInteger();
      rig.db.onCommit(commits::incrementAndGet);
      commit(rig.db, means, c -> swallow(c, "INSERT INTO t VALUES (NULL)"));
      assertThat(commits).hasValue(0);
    }
  }

  @OnAll
  void anErrorThatUndidOnlyItsStatementSpoilsNothing(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      for (Means means : List.of(Means.COMMIT, Means.AUTO_COMMIT_ON, Means.IN_TRANSACTION)) {
        rig.directly("DELETE FROM t");
        commit(
            rig.db,
            means,
            c -> {
              execute(c, "INSERT INTO t VALUES (1)");
              Savepoint savepoint = target.isPostgres() ? c.setSavepoint() : null;
              swallow(c, "INSERT INTO t VALUES (1)");
              if (savepoint != null) {
                c.rollback(savepoint);
              }
              execute(c, "INSERT INTO t VALUES (2)");
              return null;
            });
        assertThat(rig.rows()).containsExactly("1", "2");
      }
    }
  }

  /** Writes row 1, loses a deadlock to a heavier transaction, and writes row 2. */
  static Object loseADeadlock(Rig rig, Connection connection) throws SQLException {
    return loseADeadlock(
        rig, connection, c -> swallow(c, "SELECT id FROM t WHERE id = 100 FOR UPDATE"));
  }

  private static Object loseADeadlock(Rig rig, Connection connection, SqlWork<?> lockingRow100)
      throws SQLException {
    execute(connection, "INSERT INTO t VALUES (1)");
    try (Connection rival = rig.connect()) {
      rival.setAutoCommit(false);
      execute(
          rival,
          "INSERT INTO t VALUES ("
              + IntStream.range(100, 150).mapToObj(Integer::toString).collect(joining("), ("))
              + ")");
      Future<?> blocked =
          Timing.spawn("rival", () -> look(rival, "SELECT id FROM t WHERE id = 1 FOR UPDATE"));
      lockingRow100.run(connection);
      eventually(blocked::isDone);
      rival.rollback();
    }
    execute(connection, "INSERT INTO t VALUES (2)");
    return null;
  }

  @OnServers
  void onMySqlADeadlockFailsTheCommitOfWhatFollowedIt(Target target) throws Exception {
    assumeTrue(target.isMariaDb());
    for (boolean wrapped : new boolean[] {false, true}) {
      try (Rig rig = new Rig(target, 1)) {
        if (wrapped) {
          rig.db.setDataSource(Wrappers.of(() -> Wrappers.opaque(rig.connect())));
        }
        for (Means means :
            List.of(Means.COMMIT, Means.AUTO_COMMIT_ON, Means.SQL, Means.IN_TRANSACTION)) {
          assertRolledBack(rig.db, means, c -> loseADeadlock(rig, c));
          assertThat(rig.rows()).isEmpty();
        }
      }
    }
  }

  @ParameterizedTest
  @CsvSource({"MARIADB, false", "MYSQL, false", "MARIADB, true"})
  void aSnapshotConflictFailsTheCommitAndIsRetried(Target target, boolean wrapped)
      throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      if (wrapped) {
        rig.db.setDataSource(Wrappers.of(() -> Wrappers.opaque(rig.connect())));
      }
      rig.directly("CREATE TABLE u (id int PRIMARY KEY, n int)", "INSERT INTO u VALUES (1, 0)");
      rig.db.setConnectionInitSql("SET innodb_snapshot_isolation = ON");
      AtomicInteger attempts = new AtomicInteger();
      SqlWork<?> work =
          c -> {
            execute(c, "SELECT * FROM u", "INSERT INTO t VALUES (1)");
            if (attempts.incrementAndGet() <= 2) {
              rig.directly("UPDATE u SET n = n + 1");
              swallow(c, "UPDATE u SET n = n + 1");
            }
            execute(c, "INSERT INTO t VALUES (2)");
            return null;
          };
      assertRolledBack(rig.db, Means.COMMIT, work);
      rig.db.inTransaction(TransactionOptions.defaults().withRetries(1), work);
      assertThat(rig.rows()).containsExactly("1", "2");
    }
  }

  @OnServers
  void aLockWaitTimeoutUndoesOneStatement(Target target) throws Exception {
    assumeTrue(target.isMariaDb());
    try (Rig rig = new Rig(target, 1);
        Connection rival = rig.connect()) {
      rival.setAutoCommit(false);
      execute(rival, "INSERT INTO t VALUES (9)");
      rig.db.inTransaction(
          c -> {
            execute(c, "INSERT INTO t VALUES (1)");
            return swallow(
                c,
                "SELECT id FROM t WHERE id = 9 FOR UPDATE"
                    + (target == Target.MYSQL_8 ? " NOWAIT" : " WAIT 0"));
          });
      rival.rollback();
      assertThat(rig.rows()).containsExactly("1");
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      jdbc:derby:memory:whole;create=true | CALL SYSCS_UTIL.SYSCS_SET_DATABASE_PROPERTY('derby.locks.waitTimeout', '0') | 1
      jdbc:hsqldb:mem:whole;hsqldb.tx=mvcc | SET DATABASE DEFAULT ISOLATION LEVEL SERIALIZABLE | 1
      jdbc:duckdb::memory:whole | SELECT 1 | 0
      """)
  void onOtherDatabasesAConflictFailsTheCommit(String url, String setUp, int retried)
      throws Exception {
    System.setProperty("derby.stream.error.file", "target/derby.log");
    try (Connection rival = DriverManager.getConnection(url);
        CisternDataSource db = new CisternDataSource()) {
      execute(
          rival,
          setUp,
          "CREATE TABLE t (id int)",
          "CREATE TABLE u (n int)",
          "INSERT INTO u VALUES (0)");
      db.setJdbcUrl(url);
      db.setMaximumPoolSize(1);
      AtomicInteger attempts = new AtomicInteger();
      SqlWork<?> work =
          c -> {
            attempts.incrementAndGet();
            execute(c, "INSERT INTO t VALUES (1)");
            rival.setAutoCommit(!url.contains("derby")); // Derby's conflict is a lock.
            execute(rival, "UPDATE u SET n = n + 1");
            swallow(c, "UPDATE u SET n = n + 1");
            rival.setAutoCommit(true);
            return null;
          };
      assertRolledBack(db, Means.COMMIT, work);
      assertThatThrownBy(() -> db.inTransaction(TransactionOptions.defaults().withRetries(1), work))
          .isInstanceOf(SQLTransactionRollbackException.class);
      assertThat(attempts).hasValue(2 + retried);
      assertThat(look(rival, "SELECT count(*) FROM t")).isEqualTo("0");
      db.inTransaction(
          c -> {
            execute(c, "INSERT INTO t VALUES (1)");
            return swallow(c, "SELEC");
          });
      assertThat(look(rival, "SELECT count(*) FROM t")).isEqualTo("1");
    }
  }

  @Test
  void aConnectionThatARuleKeepsAfterAFailoverHasLostItsTransaction() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      rig.db.setEvictionRule(error -> EvictionRule.Decision.KEEP);
      rig.db.setDataSource(
          Wrappers.of(
              () -> {
                Connection real = rig.connect();
                return Wrappers.watching(
                    real,
                    sql -> {
                      if (sql.equals("SELECT 'fail over'")) {
                        real.rollback();
                        throw new SQLException("Transaction resolution unknown", "08S02");
                      }
                    });
              }));
      assertRolledBack(
          rig.db,
          Means.IN_TRANSACTION,
          c -> {
            execute(c, "INSERT INTO t VALUES (1)");
            return swallow(c, "SELECT 'fail over'");
          });
    }
  }

  @OnServers
  void whateverARandomTransactionsCommitHeldIsStored(Target target) throws Exception {
    Random random = Fuzz.random(11);
    try (Rig rig = new Rig(target, 1)) {
      int returned = 0;
      int rounds = Fuzz.rounds(60);
      for (int round = 0; round < rounds; round++) {
        rig.directly("DELETE FROM t");
        List<String> held = new ArrayList<>();
        List<String> script = new ArrayList<>();
        Means means = Means.values()[random.nextInt(Means.values().length)];
        Throwable thrown =
            catchThrowable(() -> commit(rig.db, means, c -> play(rig, c, random, held, script)));
        assertThat(rig.rows())
            .as("%s, %s, %s", script, means, thrown)
            .containsExactlyInAnyOrderElementsOf(thrown == null ? held : List.of());
        returned += thrown == null ? 1 : 0;
      }
      assertThat(returned).isStrictlyBetween(rounds / 4, rounds);
    }
  }

  private static Object play(
      Rig rig, Connection connection, Random random, List<String> held, List<String> script)
      throws SQLException {
    List<String> atSavepoint = null;
    for (int id = 10; id < 16; id++) {
      int step = random.nextInt(12);
      if (step == 0
          && rig.target.isMariaDb()
          && !held.contains("1")
          && !script.contains("deadlock")) {
        script.add("deadlock");
        loseADeadlock(rig, connection);
        held.addAll(List.of("1", "2"));
        continue;
      }
      String sql =
          switch (step) {
            case 0, 1 -> "INSERT INTO t VALUES (NULL)";
            case 2 -> "SELECT * FROM missing";
            case 3, 4 -> "SAVEPOINT a";
            case 5, 6 -> "ROLLBACK TO SAVEPOINT a";
            default -> "INSERT INTO t VALUES (" + id + ")";
          };
      script.add(sql);
      if (catchThrowable(() -> execute(connection, sql)) != null) {
        continue;
      }
      if (step == 3 || step == 4) {
        atSavepoint = List.copyOf(held);
      } else if (step == 5 || step == 6) {
        held.retainAll(atSavepoint);
      } else {
        held.add("" + id);
      }
    }
    return null;
  }

  @OnServers
  void aRollbackInsideABatchOrAProcedureFailsTheCommit(Target target) throws Exception {
    assumeTrue(target.isMariaDb());
    String losing = "UPDATE t SET id = id WHERE id = 100";
    List<SqlWork<?>> ways =
        List.of(
            c -> c.createStatement().execute("CALL swallowing(0)"),
            c -> c.createStatement().execute("CALL swallowing(1)"),
            c -> {
              Statement batch = c.createStatement();
              for (String sql :
                  List.of("INSERT INTO t VALUES (NULL)", losing, "INSERT INTO t VALUES (300)")) {
                batch.addBatch(sql);
              }
              return catchThrowable(batch::executeBatch);
            });
    try (Rig rig = new Rig(target, 1)) {
      rig.directly(
          "CREATE PROCEDURE swallowing(more int) BEGIN DECLARE CONTINUE HANDLER FOR SQLEXCEPTION BEGIN END; "
              + losing
              + "; IF more THEN INSERT INTO t VALUES (300); END IF; END");
      for (SqlWork<?> way : ways) {
        assertThatThrownBy(() -> commit(rig.db, Means.COMMIT, c -> loseADeadlock(rig, c, way)))
            .isInstanceOf(SQLTransactionRollbackException.class);
        assertThat(rig.rows()).isEmpty();
      }
      rig.db.inTransaction(
          c -> {
            execute(c, "INSERT INTO t VALUES (1)");
            return ways.get(2).run(c);
          });
      assertThat(rig.rows()).containsExactly("1", "300");
    }
  }

  @OnServers
  void aProcedureThatCommitsAndFailsLeavesTheOutcomeUnknown(Target target) throws Exception {
    assumeTrue(target.isMariaDb());
    try (Rig rig = new Rig(target, 1)) {
      rig.directly("CREATE PROCEDURE p() BEGIN COMMIT; SIGNAL SQLSTATE '45000'; END");
      assertThatThrownBy(
              () ->
                  rig.db.inTransaction(
                      c -> {
                        execute(c, "INSERT INTO t VALUES (1)");
                        return swallow(c, "CALL p()");
                      }))
          .isInstanceOf(CommitOutcomeUnknownException.class);
    }
  }
}
