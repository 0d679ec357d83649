package dev.cistern.jdbc;

import static dev.cistern.jdbc.Rig.eventually;
import static dev.cistern.jdbc.Rig.execute;
import static dev.cistern.jdbc.Timing.BUDGET;
import static dev.cistern.jdbc.Timing.assertWithin;
import static dev.cistern.jdbc.Timing.expired;
import static dev.cistern.jdbc.Timing.overrun;
import static dev.cistern.jdbc.Timing.spawn;
import static dev.cistern.jdbc.Timing.thrownInBudget;
import static dev.cistern.jdbc.Timing.time;
import static dev.cistern.testbed.Database.text;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Assumptions.assumeTrue;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import com.mysql.cj.jdbc.exceptions.MySQLStatementCancelledException;
import dev.cistern.Deadline;
import dev.cistern.junit.FailOnLeak;
import dev.cistern.testbed.Postgres;
import java.io.StringReader;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLTimeoutException;
import java.sql.SQLTransientException;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledForJreRange;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyManager;
import org.springframework.dao.QueryTimeoutException;
import org.springframework.dao.TransientDataAccessException;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.transaction.support.TransactionTemplate;
import org.sqlite.SQLiteCommitListener;
import org.sqlite.SQLiteConnection;

/** A deadline never costs data: nothing half done is committed, and no doubt passes for a fact. */
@FailOnLeak
@Execution(CONCURRENT)
class DeadlineDataTest {
  private static final String INSERT = "INSERT INTO t VALUES (1)";

  private static Connection begin(Rig rig) throws SQLException {
    Connection connection = rig.db.getConnection();
    connection.setAutoCommit(false);
    execute(connection, INSERT);
    return connection;
  }

  private static void assertUnknown(Throwable thrown) {
    assertThat(thrown)
        .isInstanceOf(CommitOutcomeUnknownException.class)
        .isNotInstanceOf(SQLTransientException.class)
        .hasFieldOrPropertyWithValue("SQLState", "08007");
  }

  @OnAll
  void aRefusedStatementLeavesOnlyRollback(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1);
        Connection connection = begin(rig)) {
      assertThatThrownBy(() -> expired().run(() -> execute(connection, "DELETE FROM t")))
          .isInstanceOf(SQLTimeoutException.class);

      assertThatThrownBy(connection::commit).hasMessageContaining("only be rolled back");
      assertThatThrownBy(() -> execute(connection, "COMMIT")).isInstanceOf(SQLException.class);
      connection.rollback();

      execute(connection, "INSERT INTO t VALUES (2)");
      connection.commit();
      assertThat(rig.rows()).containsExactly("2");
    }
  }

  @OnAll
  void aCutStatementLeavesOnlyRollback(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      try (Connection connection = begin(rig)) {
        assertThat(thrownInBudget(() -> execute(connection, target.endlessInsert())))
            .isInstanceOf(SQLTimeoutException.class);

        assertThatThrownBy(connection::commit).isInstanceOf(SQLException.class);
        connection.rollback();
        if (!connection.isClosed()) {
          // SQLite has rolled back by itself, and must not have fallen into auto-commit mode.
          execute(connection, "INSERT INTO t VALUES (2)");
        }
      }
      assertThat(rig.rows()).isEmpty();
    }
  }

  @OnServers
  void aCutProcedureThatMayHaveCommittedHasAnUnknownOutcome(Target target) throws Exception {
    assumeTrue(target.isMariaDb());
    try (Rig rig = new Rig(target, 1)) {
      rig.directly("CREATE PROCEDURE p() BEGIN COMMIT; " + target.endlessInsert() + "; END");
      try (Connection connection = begin(rig)) {
        assertUnknown(thrownInBudget(() -> execute(connection, "CALL p()")));
      }
    }
  }

  @OnServers
  void aCutWriteToATableWithoutTransactionsHasAnUnknownOutcome(Target target) throws Exception {
    assumeTrue(target.isMariaDb());
    try (Rig rig = new Rig(target, 1)) {
      rig.directly("CREATE TABLE m (n int) ENGINE=MyISAM", "INSERT INTO m VALUES (0), (30), (31)");
      try (Connection connection = rig.db.getConnection()) {
        assertUnknown(thrownInBudget(() -> execute(connection, "UPDATE m SET n = SLEEP(n) + 1")));
      }
    }
  }

  @OnAll
  void turningAutoCommitOnDoesNotCommitWhatADeadlineBroke(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1);
        Connection connection = begin(rig)) {
      assertThatThrownBy(() -> expired().run(() -> execute(connection, "SELECT 1")))
          .isInstanceOf(SQLTimeoutException.class);

      connection.setAutoCommit(true);

      assertThat(rig.rows()).isEmpty();
    }
  }

  @OnAll
  void aTransactionBegunInSqlIsProtectedToo(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1);
        Connection connection = rig.db.getConnection()) {
      execute(connection, "BEGIN", INSERT);
      assertThatThrownBy(() -> expired().run(() -> execute(connection, "SELECT 1")))
          .isInstanceOf(SQLTimeoutException.class);

      assertThatThrownBy(() -> execute(connection, "COMMIT")).hasMessageContaining("rolled back");
      execute(connection, "ROLLBACK", "INSERT INTO t VALUES (2)");

      assertThat(rig.rows()).containsExactly("2");
    }
  }

  @OnAll
  void aCommitWhoseDeadlineHasPassedIsNotSent(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      try (Connection connection = begin(rig)) {
        assertThatThrownBy(() -> expired().run(connection::commit))
            .isInstanceOf(SQLTimeoutException.class)
            .hasMessageContaining("before committing");
      }
      try (Connection connection = begin(rig)) {
        assertThatThrownBy(() -> expired().run(() -> connection.setAutoCommit(true)))
            .isInstanceOf(SQLTimeoutException.class);
      }
      assertThat(rig.rows()).isEmpty();
    }
  }

  @OnAll
  void theWayOutIsOpenAfterTheDeadlineAndOnAnInterruptedThread(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      Connection connection = begin(rig);
      Thread.currentThread().interrupt();

      expired()
          .run(
              () -> {
                connection.rollback();
                connection.setAutoCommit(true);
                connection.setReadOnly(false);
                connection.setTransactionIsolation(Connection.TRANSACTION_SERIALIZABLE);
                connection.close();
              });

      assertThat(Thread.interrupted()).isTrue();
      assertThat(rig.rows()).isEmpty();
    }
  }

  @Test
  @EnabledForJreRange(minVersion = 21)
  void anInterruptedVirtualThreadRollsBackAndKeepsItsConnection() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      Connection connection = begin(rig);
      FutureTask<Boolean> leave =
          new FutureTask<>(
              () -> {
                Thread.currentThread().interrupt();
                connection.rollback();
                connection.close();
                return Thread.interrupted();
              });

      Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, leave);

      assertThat(leave.get()).isTrue();
      assertThat(rig.text("SELECT count(*) FROM t")).isEqualTo("0");
      assertThat(rig.replaced()).isZero();
    }
  }

  @OnServers
  void aRollbackThatHangsHasItsSocketClosedBeforeAnythingCanCommit(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      assertWithin(
          150,
          () -> {
            Connection connection = begin(rig);
            rig.relay.freeze();
            Duration took =
                time(
                    () ->
                        expired()
                            .run(
                                () -> {
                                  connection.rollback();
                                  connection.setAutoCommit(true);
                                  connection.close();
                                }));
            rig.relay.thaw();
            return took;
          });

      rig.run("INSERT INTO t VALUES (1)", "DELETE FROM t");
      assertThat(rig.rows()).isEmpty();
    }
  }

  @OnServers
  void closingOnAFrozenNetworkEndsWithoutAnyDeadline(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      Connection connection = begin(rig);
      rig.db.setValidationTimeout(250);
      rig.relay.freezeExisting();

      assertThat(time(connection::close)).isLessThan(ofSeconds(3));

      assertThat(rig.text("SELECT count(*) FROM t")).isEqualTo("0");
    }
  }

  @OnServers
  void aCommitCutOffInFlightIsUnknown(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1);
        Connection connection = begin(rig)) {
      rig.relay.freezeAfter(0);

      assertUnknown(thrownInBudget(connection::commit));

      assertThat(rig.rows()).containsExactly("1");
    }
  }

  @OnServers
  void aCommitWhoseConnectionBreaksIsUnknown(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1);
        Connection connection = begin(rig)) {
      rig.relay.freezeAfter(0);
      Deadline.after(BUDGET).onExpiry(rig.relay::reset);

      assertUnknown(catchThrowable(connection::commit));
    }
  }

  @OnServers
  void anAutoCommitWriteCutOffInFlightIsUnknown(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1);
        Connection connection = rig.db.getConnection()) {
      rig.relay.freezeAfter(0);

      // Before an execute, MySQL's driver asks the server whether the session is read-only.
      assertUnknown(thrownInBudget(() -> connection.createStatement().executeUpdate(INSERT)));

      eventually(() -> rig.rows().equals(List.of("1")));
    }
  }

  /** Asserts a plain timeout, which a cancel that is slower than its grace cannot give. */
  private static void assertConfirmedCancel(Rig rig, String sql) {
    eventually(
        () -> {
          rig.fill();
          Throwable thrown = thrownInBudget(() -> rig.run(sql));
          // If its KILL returns first, MySQL's driver throws its own error in place of the
          // server's.
          boolean hidden =
              thrown instanceof CommitOutcomeUnknownException
                  && thrown.getCause().getCause() instanceof MySQLStatementCancelledException;
          return hidden || thrown instanceof SQLTimeoutException;
        });
  }

  @OnAll
  void anAutoCommitWriteThatTheServerCancelledIsATimeout(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      assertConfirmedCancel(rig, target.endlessInsert());

      assertThat(rig.rows()).isEmpty();
    }
  }

  @Test
  void aWriteWhoseCancelMySqlsDriverHasLostIsStillStopped() throws Exception {
    String running =
        "SELECT count(*) FROM information_schema.PROCESSLIST WHERE DB = '%s' AND INFO LIKE 'INSERT%%'";
    try (Rig rig = new Rig(Target.MYSQL, 1).fill();
        Connection connection = rig.db.getConnection()) {
      rig.relay.freezeNext();
      assertUnknown(
          thrownInBudget(
              () -> connection.createStatement().executeUpdate(rig.target.endlessInsert())));

      eventually(() -> rig.admin.number(running.formatted(rig.database.name())) == 0);

      assertThat(rig.rows()).isEmpty();
    }
  }

  @Test
  void soIsACallOfAFunctionButNotOfAProcedureWhichCanCommit() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      rig.directly(
          "CREATE FUNCTION f() RETURNS void LANGUAGE sql AS 'INSERT INTO t VALUES (1); SELECT pg_sleep(60)'",
          "CREATE PROCEDURE p() LANGUAGE plpgsql AS 'BEGIN INSERT INTO t VALUES (2); COMMIT; PERFORM pg_sleep(60); END'");

      assertConfirmedCancel(rig, "SELECT f()");
      rig.fill();
      assertUnknown(thrownInBudget(() -> rig.run("CALL p()")));

      assertThat(rig.rows()).containsExactly("2");
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"MARIADB", "H2"})
  void aCancelDoesNotVouchForEarlierStatementsOfTheSameText(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1, "allowMultiQueries=true").fill()) {
      assertUnknown(thrownInBudget(() -> rig.run(INSERT + "; " + target.endlessInsert())));

      assertThat(rig.rows()).containsExactly("1");
    }
  }

  @Test
  void noWriteThatASynchronousStandbyLacksIsReportedAsDone() throws Exception {
    try (Postgres server = Postgres.start();
        Rig rig = new Rig(Target.POSTGRES, server.newDatabase(), 5)) {
      Spring spring = new Spring(rig);
      spring.transact("SELECT 1"); // Loading its classes could take the whole budget.
      server.loseSynchronousStandby();

      try (Connection connection = begin(rig)) {
        assertUnknown(thrownInBudget(connection::commit));
      }
      assertThat(server.log()).doesNotContain("canceling wait for synchronous replication");

      rig.fill();
      assertUnknown(thrownInBudget(() -> rig.run("INSERT INTO t VALUES (2)")));
      rig.fill();
      assertUnknown(thrownInBudget(() -> rig.run("BEGIN", "INSERT INTO t VALUES (3)", "COMMIT")));
      rig.fill();
      assertThat(thrownInBudget(() -> spring.transact("INSERT INTO t VALUES (4)")))
          .isNotInstanceOf(TransientDataAccessException.class)
          .hasCauseInstanceOf(CommitOutcomeUnknownException.class);

      long waiting = rig.fill().running();
      Connection abandoned = rig.db.getConnection();
      Future<?> write =
          spawn("write", () -> text(abandoned, "INSERT INTO t VALUES (5) RETURNING id"));
      eventually(() -> rig.running() > waiting);
      abandoned.close();
      assertUnknown(catchThrowable(write::get).getCause());
    }
  }

  private record Spring(JdbcTemplate jdbc, TransactionTemplate transactions) {
    Spring(Rig rig) {
      this(new JdbcTemplate(rig.db), new TransactionTemplate(new JdbcTransactionManager(rig.db)));
    }

    void transact(String... statements) {
      transactions.executeWithoutResult(status -> List.of(statements).forEach(jdbc::execute));
    }
  }

  @OnAll
  void springRollsBackWhatADeadlineCut(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1).fill()) {
      Spring spring = new Spring(rig);

      assertThat(thrownInBudget(() -> spring.transact(INSERT, target.endlessInsert())))
          .isInstanceOf(QueryTimeoutException.class);

      spring.transact("INSERT INTO t VALUES (2)");
      assertThat(rig.rows()).containsExactly("2");
    }
  }

  @OnAll
  void springCommitsNothingAfterASwallowedTimeout(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      Spring spring = new Spring(rig);

      assertThatThrownBy(
              () ->
                  spring.transactions.executeWithoutResult(
                      status -> {
                        spring.jdbc.execute(INSERT);
                        assertThatThrownBy(
                                () -> expired().run(() -> spring.jdbc.execute("DELETE FROM t")))
                            .isInstanceOf(QueryTimeoutException.class);
                      }))
          .rootCause()
          .hasMessageContaining("only be rolled back");

      assertThat(rig.rows()).isEmpty();
    }
  }

  @OnServers
  void springKeepsTheApplicationsExceptionWhenItsRollbackHangs(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1).fill()) {
      Spring spring = new Spring(rig);
      RuntimeException own = new IllegalStateException("out of stock");

      Throwable thrown =
          overrun(
                  ofSeconds(1),
                  () ->
                      spring.transactions.executeWithoutResult(
                          status -> {
                            spring.jdbc.execute(INSERT);
                            rig.relay.freeze();
                            throw own;
                          }))
              .thrown();
      rig.relay.thaw();

      assertThat(thrown).isSameAs(own);
      rig.run(INSERT, "DELETE FROM t");
    }
  }

  @OnAll
  void aSetterNeitherCommitsWhatADeadlineBrokeNorFailsForIt(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1);
        Connection connection = begin(rig)) {
      assertThatThrownBy(() -> expired().run(() -> execute(connection, "SELECT 1")))
          .isInstanceOf(SQLTimeoutException.class);

      // H2 commits for this, and PostgreSQL refuses it in a transaction.
      connection.setTransactionIsolation(Connection.TRANSACTION_SERIALIZABLE);

      assertThatThrownBy(connection::commit).hasMessageContaining("only be rolled back");
      assertThat(rig.rows()).isEmpty();
    }
  }

  @Test
  void turningAutoCommitOnTooLateTellsOfWritesMadeThroughTheDriver() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1);
        Connection connection = rig.db.getConnection()) {
      CopyManager copy = connection.unwrap(PGConnection.class).getCopyAPI();
      connection.setAutoCommit(false);
      copy.copyIn("COPY t FROM STDIN", new StringReader("1"));

      assertThatThrownBy(() -> expired().run(() -> connection.setAutoCommit(true)))
          .isInstanceOf(SQLException.class);

      assertThat(rig.rows()).isEmpty();
    }
  }

  @Test
  void turningAutoCommitOnTellsOfWritesThatWentWithASetter() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1);
        Connection connection = begin(rig)) {
      rig.relay.freeze();
      expired().run(() -> connection.setSchema("public"));

      assertThatThrownBy(() -> connection.setAutoCommit(true))
          .isInstanceOf(SQLTimeoutException.class);
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"POSTGRES", "SQLITE"})
  void aDeadlineOnTheResultOfAnAutoCommitWriteDoesNotDenyTheWrite(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      try (Connection connection = rig.db.getConnection();
          Statement statement = connection.createStatement()) {
        statement.setFetchSize(10);
        ResultSet keys = statement.executeQuery(INSERT + " RETURNING id");

        assertUnknown(catchThrowable(() -> expired().run(keys::next)));
      }
      assertThat(rig.rows()).containsExactly("1");
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"MARIADB", "MYSQL", "H2"})
  void aTransactionIsProtectedWhenSqlTurnedAutoCommitOff(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1);
        Connection connection = rig.db.getConnection()) {
      execute(connection, "SET autocommit = FALSE", INSERT, "COMMIT", "DELETE FROM t");
      assertThatThrownBy(() -> expired().run(() -> execute(connection, "SELECT 1")))
          .isInstanceOf(SQLTimeoutException.class);

      assertThatThrownBy(() -> execute(connection, "COMMIT")).hasMessageContaining("rolled back");

      assertThat(rig.rows()).containsExactly("1");
    }
  }

  @Test
  void aCancelThatHitsWhatSqlitesDriverRunsAfterAWriteDoesNotDenyTheWrite() throws Exception {
    try (Rig rig = new Rig(Target.SQLITE, 1)) {
      try (Connection connection = rig.db.getConnection()) {
        // An open result keeps a cancel alive for the driver's next statement.
        connection.createStatement().executeQuery("SELECT 1 UNION ALL SELECT 2");
        Deadline deadline = Deadline.after(BUDGET);
        connection
            .unwrap(SQLiteConnection.class)
            .addCommitListener(
                new SQLiteCommitListener() {
                  @Override
                  public void onCommit() {
                    Deadline cancelled = Deadline.after(deadline.remaining().plusMillis(60));
                    while (!cancelled.isExpired()) {
                      LockSupport.parkNanos(1_000_000);
                    }
                  }

                  @Override
                  public void onRollback() {}
                });

        Throwable thrown = catchThrowable(() -> deadline.run(() -> execute(connection, INSERT)));

        // On a busy machine the deadline can come before the write, or the cancel after it.
        assertThat(thrown instanceof SQLTimeoutException).isEqualTo(rig.rows().isEmpty());
      }
    }
  }

  @Test
  void noWriteDisappearsInATransactionThatACancelLeftOpenOnSqlite() throws Exception {
    try (Rig rig = new Rig(Target.SQLITE, 1);
        Connection connection = rig.db.getConnection()) {
      // The driver follows a statement with BEGIN and COMMIT, and a cancel can come between them.
      execute(connection.unwrap(SQLiteConnection.class), "BEGIN");
      thrownInBudget(() -> execute(connection, Target.SQLITE.endlessQuery()));

      boolean accepted = catchThrowable(() -> execute(connection, INSERT)) == null;

      assertThat(rig.rows()).hasSize(accepted ? 1 : 0);
    }
  }
}
