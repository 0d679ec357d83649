package dev.cistern.jdbc;

import static dev.cistern.jdbc.Rig.eventually;
import static dev.cistern.jdbc.Rig.execute;
import static dev.cistern.jdbc.Timing.BUDGET;
import static dev.cistern.jdbc.Timing.assertWithin;
import static dev.cistern.jdbc.Timing.expired;
import static dev.cistern.jdbc.Timing.overrun;
import static dev.cistern.jdbc.Timing.spawn;
import static dev.cistern.jdbc.Timing.thrownInBudget;
import static dev.cistern.testbed.Database.text;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import dev.cistern.Action;
import dev.cistern.Deadline;
import dev.cistern.jdbc.Timing.Overrun;
import dev.cistern.junit.FailOnLeak;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLTimeoutException;
import java.sql.Statement;
import java.time.Duration;
import java.util.Random;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** One budget holds over the whole operation, whatever the server and the network do. */
@FailOnLeak
@Execution(CONCURRENT)
class DeadlineTest {
  private static final long PROMISED_MILLIS = 150;

  private static Duration assertTimesOut(String phase, Duration budget, Action<Exception> work)
      throws Exception {
    Overrun overrun = overrun(budget, work);
    assertThat(overrun.thrown())
        .isInstanceOf(SQLTimeoutException.class)
        .hasMessageContaining(phase);
    return overrun.late();
  }

  @OnAll
  void aSlowQueryIsStoppedOnTheServerAndItsConnectionKept(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      assertWithin(
          PROMISED_MILLIS,
          () -> {
            int replaced = rig.fill().replaced();
            Duration late =
                assertTimesOut("running a statement", BUDGET, () -> rig.run(target.endlessQuery()));
            eventually(() -> !target.isServer() || rig.running() == 0);
            assertThat(rig.text("SELECT 1")).isEqualTo("1");
            // On a busy machine the cancel can outlast its grace, which costs the connection.
            return rig.replaced() == replaced ? late : Duration.ofDays(1);
          });
    }
  }

  @OnServers
  void theWaitForAConnectionAndTheQueryShareTheBudget(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      assertWithin(
          PROMISED_MILLIS,
          () -> {
            Connection held = rig.fill().db.getConnection();
            Deadline.after(ofMillis(300)).onExpiry(() -> ((CisternConnection) held).discard());
            return assertTimesOut("deadline", ofMillis(700), () -> rig.run(target.sleep(0.6)));
          });
    }
  }

  @OnServers
  void statementsShareTheBudget(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      String nap = target.sleep(0.2);
      assertWithin(
          PROMISED_MILLIS,
          () -> {
            rig.fill();
            return assertTimesOut("running a statement", BUDGET, () -> rig.run(nap, nap, nap));
          });
    }
  }

  @Test
  void theWaitForAConnectionEndsAndNamesTheHolder() throws Exception {
    try (Rig rig = new Rig(Target.H2, 1);
        Connection held = rig.db.getConnection()) {
      assertWithin(
          PROMISED_MILLIS,
          () -> assertTimesOut("waiting for a connection", BUDGET, rig.db::getConnection));
      assertThat(thrownInBudget(rig.db::getConnection))
          .hasMessageContaining("theWaitForAConnectionEndsAndNamesTheHolder");
      assertThat(held.isValid(1)).isTrue();
    }
  }

  @OnServers
  void theFirstConnectToASilentServerEnds(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      rig.relay.freeze();
      assertWithin(
          PROMISED_MILLIS,
          () -> assertTimesOut("waiting for a connection", BUDGET, rig.db::getConnection));
    }
  }

  @OnServers
  void aFrozenNetworkOnWhichTheCancelHangsTooEnds(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      assertWithin(
          PROMISED_MILLIS,
          () -> {
            try (Connection connection = rig.db.getConnection()) {
              rig.relay.freeze();
              Duration late =
                  assertTimesOut(
                      "running a statement",
                      BUDGET,
                      () -> {
                        try (connection) {
                          execute(connection, "SELECT 1");
                        }
                      });
              rig.relay.thawNew();
              return late;
            }
          });
      assertThat(rig.text("SELECT 1")).isEqualTo("1");
    }
  }

  @OnServers
  void aQueryWhoseOwnConnectionIsFrozenIsStillStoppedOnTheServer(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1);
        Connection connection = rig.db.getConnection()) {
      rig.relay.freezeAfter(0);
      rig.relay.thawNew();

      assertThat(thrownInBudget(() -> execute(connection, target.endlessQuery())))
          .isInstanceOf(SQLTimeoutException.class);

      eventually(() -> rig.running() == 0);
    }
  }

  @OnServers
  void aWriteThatFillsTheSocketOfAFrozenNetworkEnds(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1);
        Connection connection = rig.db.getConnection();
        PreparedStatement query = connection.prepareStatement("SELECT length(?)")) {
      query.setString(1, "x".repeat(12_000_000));
      rig.relay.freeze();

      assertThat(thrownInBudget(query::execute)).isInstanceOf(SQLTimeoutException.class);
    }
  }

  @OnAll
  void aBatchEnds(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      try (Connection connection = rig.db.getConnection();
          Statement batch = connection.createStatement()) {
        connection.setAutoCommit(false);
        batch.addBatch("INSERT INTO t VALUES (1)");
        batch.addBatch(target.endlessInsert());

        assertThat(thrownInBudget(batch::executeBatch))
            .isInstanceOf(SQLTimeoutException.class)
            .hasMessageContaining("running a batch");
      }
      assertThat(rig.rows()).isEmpty();
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          POSTGRES | 1 | SELECT pg_sleep(CASE WHEN n > 2 THEN 60 ELSE 0 END) FROM generate_series(1, 5) n
          MARIADB | 1 | SELECT repeat('x', 20000), SLEEP(IF(seq > 9, 60, 0)) FROM seq_1_to_20
          MYSQL | -2147483648 | SELECT repeat('x', 20000), SLEEP(IF(seq > 9, 60, 0)) FROM seq_1_to_20
          SQLITE | 1 | WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n LIMIT 200000000) SELECT x FROM n WHERE x < 3
          """)
  void fetchingMoreRowsEnds(Target target, int fetchSize, String sql) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      try (Connection connection = rig.db.getConnection();
          Statement statement = connection.createStatement()) {
        connection.setAutoCommit(false);
        statement.setFetchSize(fetchSize);
        ResultSet rows = statement.executeQuery(sql);
        AtomicInteger seen = new AtomicInteger();

        Throwable thrown =
            thrownInBudget(
                () -> {
                  while (rows.next()) {
                    seen.incrementAndGet();
                  }
                });

        assertThat(thrown)
            .isInstanceOf(SQLTimeoutException.class)
            .hasMessageContaining("fetching rows");
        assertThat(seen).hasPositiveValue();
      }
      assertThat(rig.text("SELECT 1")).isEqualTo("1");
    }
  }

  @OnServers
  void rowsThatHaveArrivedCanBeReadAfterTheDeadline(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1);
        Connection connection = rig.db.getConnection();
        Statement statement = connection.createStatement();
        ResultSet rows = statement.executeQuery("SELECT 7")) {
      assertThat(expired().call(() -> rows.next() + " " + rows.getObject(1))).isEqualTo("true 7");
    }
  }

  @OnAll
  void aWaitForALockEnds(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1);
        Connection rival = rig.connect()) {
      execute(rival, "INSERT INTO t VALUES (1)");
      rival.setAutoCommit(false);
      execute(rival, "UPDATE t SET id = 2");

      assertWithin(
          PROMISED_MILLIS,
          () -> {
            rig.fill();
            return assertTimesOut(
                "running a statement",
                BUDGET,
                () -> rig.db.inTransaction(c -> c.createStatement().execute("DELETE FROM t")));
          });

      // Without a deadline, the database's own patience is back.
      Future<?> patient = spawn("patient", () -> rig.db.inTransaction(DeadlineTest::deleteAll));
      Thread.sleep(500);
      rival.rollback();
      assertThat(patient.get()).isEqualTo(1);
    }
  }

  private static int deleteAll(Connection connection) throws SQLException {
    return connection.createStatement().executeUpdate("DELETE FROM t");
  }

  @OnAll
  void statementTimeoutCoversCodeThatSetsNoDeadline(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      rig.fill().db.setStatementTimeout(BUDGET.toMillis());

      assertThatThrownBy(() -> rig.run(target.endlessQuery()))
          .isInstanceOf(SQLTimeoutException.class)
          .hasMessageContaining("statementTimeout of 300 ms");
      eventually(() -> !target.isServer() || rig.running() == 0);
    }
  }

  @Test
  void aDeadlineTakesThePlaceOfStatementTimeout() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      rig.db.setStatementTimeout(50);

      assertThat(Deadline.after(ofSeconds(30)).call(() -> rig.text("SELECT 1, pg_sleep(0.3)")))
          .isEqualTo("1");
    }
  }

  @OnAll
  void aConnectionThatOutlivesADeadlineIsUnharmed(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1).fill()) {
      Deadline deadline = Deadline.after(ofSeconds(1));
      try (Connection connection = deadline.call(rig.db::getConnection)) {
        connection.setAutoCommit(false);
        deadline.run(() -> execute(connection, "INSERT INTO t VALUES (1)"));

        if (target.isServer()) {
          execute(connection, target.sleep(1.2));
        }
        eventually(deadline::isExpired);
        connection.commit();
      }
      assertThat(rig.rows()).containsExactly("1");
    }
  }

  @OnServers
  void aCancelThatComesLateNeverHitsTheNextBorrower(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      try (Connection connection = rig.db.getConnection()) {
        rig.relay.freezeNext();
        assertThat(thrownInBudget(() -> execute(connection, target.sleep(0.35))))
            .isInstanceOf(SQLTimeoutException.class);
      }

      assertUndisturbedByAThaw(rig);
    }
  }

  @Test
  void aCallerThatGoesOnDoesNotWaitForTheLateCancelPastItsDeadline() throws Exception {
    assertWithin(
        500,
        () -> {
          try (Rig rig = new Rig(Target.POSTGRES, 1);
              Connection connection = rig.db.getConnection()) {
            rig.relay.freezeNext();
            var overrun =
                overrun(
                    BUDGET,
                    () -> {
                      assertThatThrownBy(() -> execute(connection, rig.target.sleep(0.33)))
                          .isInstanceOf(SQLTimeoutException.class);
                      execute(connection, "SELECT 1");
                    });
            assertThat(overrun.thrown()).isInstanceOf(SQLException.class);
            return overrun.late();
          }
        });
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void norDoesTheBorrowersOwn(boolean byQueryTimeout) throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1, "cancelSignalTimeout=1")) {
      try (Connection connection = rig.db.getConnection();
          Statement statement = connection.createStatement()) {
        rig.relay.freezeNext();
        if (byQueryTimeout) {
          statement.setQueryTimeout(1);
          statement.execute("SELECT pg_sleep(1.5)");
        } else {
          Future<?> query = spawn("query", () -> statement.execute("SELECT pg_sleep(1)"));
          eventually(() -> rig.running() == 1);
          statement.cancel();
          query.get();
        }
      }

      assertUndisturbedByAThaw(rig);
    }
  }

  private static void assertUndisturbedByAThaw(Rig rig) throws Exception {
    try (Connection next = rig.db.getConnection()) {
      Deadline.after(ofMillis(150)).onExpiry(rig.relay::thaw);
      assertThat(text(next, rig.target.sleep(0.5))).isEqualTo(rig.target.isPostgres() ? "" : "0");
    }
  }

  @OnServers
  void cancelsThatRaceWithTheEndOfTheirStatementHitNobodyElse(Target target) throws Exception {
    Random random = new Random(17);
    try (Rig rig = new Rig(target, 1)) {
      int timeouts = 0;
      for (int i = 0; i < 25; i++) {
        try (Connection connection = rig.db.getConnection()) {
          Deadline.after(Duration.ofNanos(random.nextInt(8_000_000)))
              .run(() -> execute(connection, target.sleep(0.005)));
        } catch (SQLTimeoutException e) {
          timeouts++;
        }
        assertThat(rig.text(target.sleep(0.02))).isEqualTo(target.isPostgres() ? "" : "0");
      }
      assertThat(timeouts).isPositive();
    }
  }

  @Test
  void anUnknownDriverIsCancelledThroughJdbc() throws Exception {
    try (CisternDataSource db = new UnknownDriver().pool(1);
        Connection connection = db.getConnection()) {
      assertThat(thrownInBudget(() -> execute(connection, Target.H2.endlessQuery())))
          .isInstanceOf(SQLTimeoutException.class);
    }
  }

  @Test
  void anUnknownDriverWhoseCancelHangsIsAborted() throws Exception {
    UnknownDriver driver = new UnknownDriver();
    CountDownLatch aborted = new CountDownLatch(1);
    try (CisternDataSource db = driver.pool(1);
        Connection connection = db.getConnection()) {
      driver.instead.put("Statement.cancel", () -> aborted.await(60, TimeUnit.SECONDS));
      driver.instead.put(
          "Connection.abort",
          () -> {
            aborted.countDown();
            return null;
          });
      driver.instead.put(
          "Statement.execute",
          () -> {
            aborted.await();
            throw new SQLException("Socket closed", "08006");
          });

      assertThat(thrownInBudget(() -> execute(connection, "SELECT 1")))
          .isInstanceOf(SQLTimeoutException.class);
      assertThat(connection.isClosed()).isTrue();
    }
  }

  @OnServers
  void aNetworkThatFreezesBeforeATransactionBeginsIsATimeout(Target target) throws Exception {
    TransactionOptions strict =
        TransactionOptions.defaults().withIsolation(Connection.TRANSACTION_SERIALIZABLE);
    try (Rig rig = new Rig(target, 1).fill()) {
      rig.relay.freeze();

      assertThat(thrownInBudget(() -> rig.db.inTransaction(strict, c -> text(c, "SELECT 1"))))
          .isInstanceOf(SQLTimeoutException.class)
          .hasMessageContaining("deadline expired while waiting for");
    }
  }

  @Test
  void statementTimeoutCoversAPrepareOnTheServer() throws Exception {
    try (Rig rig = new Rig(Target.MYSQL, 1, "useServerPrepStmts=true")) {
      rig.db.setStatementTimeout(BUDGET.toMillis());
      try (Connection connection = rig.db.getConnection()) {
        rig.relay.freeze();

        Future<?> prepare = spawn("borrower", () -> connection.prepareStatement("SELECT ?"));

        assertThatThrownBy(() -> prepare.get(10, TimeUnit.SECONDS))
            .hasCauseInstanceOf(SQLTimeoutException.class);
      }
    }
  }

  @Test
  void aCancelBesideAnOpenResultLeavesAPrivateSqliteDatabaseUsable() throws Exception {
    try (CisternDataSource db = new CisternDataSource()) {
      db.setJdbcUrl("jdbc:sqlite::memory:");
      db.setMaximumPoolSize(1);
      db.setConnectionTimeout(5000);
      try (Connection connection = db.getConnection()) {
        execute(connection, "CREATE TABLE t AS SELECT 7 AS id");
        // While it is open, SQLite goes on cancelling every statement.
        connection.createStatement().executeQuery("SELECT 1 UNION ALL SELECT 2");
        thrownInBudget(() -> execute(connection, Target.SQLITE.endlessQuery()));
      }

      assertThat(db.<String>inTransaction(c -> text(c, "SELECT id FROM t"))).isEqualTo("7");
    }
  }
}
