package dev.cistern.jdbc;

import static dev.cistern.jdbc.Rig.eventually;
import static dev.cistern.jdbc.Rig.execute;
import static dev.cistern.jdbc.Timing.BUDGET;
import static dev.cistern.jdbc.Timing.assertWithin;
import static dev.cistern.jdbc.Timing.spawn;
import static dev.cistern.jdbc.Timing.time;
import static dev.cistern.testbed.Database.text;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import dev.cistern.Action;
import dev.cistern.Deadline;
import dev.cistern.junit.FailOnLeak;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

@FailOnLeak
@Execution(CONCURRENT)
class TransactionsTest {
  private static final TransactionOptions RETRYING = TransactionOptions.defaults().withRetries(20);

  private static int insert(Connection connection, int id) throws SQLException {
    execute(connection, "INSERT INTO t VALUES (" + id + ")");
    return id;
  }

  @OnAll
  void commitsOnReturnAndRollsBackOnAnyThrowable(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      assertThat(rig.db.<Integer>inTransaction(c -> insert(c, 1))).isOne();

      assertThatThrownBy(() -> rig.db.inTransaction(c -> insert(c, 2) + insert(c, 1)))
          .isInstanceOf(SQLException.class);
      assertThatThrownBy(() -> rig.db.inTransaction(c -> insert(c, 3) + Integer.parseInt("")))
          .isInstanceOf(NumberFormatException.class);
      assertThatThrownBy(
              () ->
                  rig.db.inTransaction(
                      c -> {
                        throw new LinkageError("after " + insert(c, 4));
                      }))
          .isInstanceOf(LinkageError.class);

      assertThat(rig.rows()).containsExactly("1");
      assertThat(rig.db.stats().inUse()).isZero();
    }
  }

  @OnServers
  void aFailingRollbackIsSuppressedUnderTheCause(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      RuntimeException cause = new IllegalStateException("out of stock");

      Throwable thrown =
          catchThrowable(
              () ->
                  rig.db.inTransaction(
                      c -> {
                        insert(c, 1);
                        rig.terminateSessions();
                        throw cause;
                      }));

      assertThat(thrown).isSameAs(cause);
      assertThat(thrown.getSuppressed()).singleElement().isInstanceOf(SQLException.class);
      assertThat(rig.text("SELECT count(*) FROM t")).isEqualTo("0");
    }
  }

  @Test
  void aFailingCleanUpIsSuppressedUnderTheCauseAndNeverFailsACommit() throws Exception {
    UnknownDriver driver = new UnknownDriver();
    SQLException broken = new SQLException("Cannot close");
    RuntimeException cause = new IllegalStateException("out of stock");
    driver.instead.put(
        "Statement.close",
        () -> {
          throw broken;
        });
    try (CisternDataSource db = driver.pool(1)) {
      assertThat(db.<Boolean>inTransaction(c -> c.createStatement().execute("SELECT 1"))).isTrue();

      assertThatThrownBy(
              () ->
                  db.inTransaction(
                      c -> {
                        c.createStatement().execute("SELECT 1");
                        throw cause;
                      }))
          .isSameAs(cause)
          .hasSuppressedException(broken);
      assertThat(db.stats().inUse()).isZero();
    }
  }

  @OnAll
  void theOptionsHoldForOneTransaction(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      int usual = rig.db.inTransaction(Connection::getTransactionIsolation);
      TransactionOptions options =
          TransactionOptions.defaults()
              .withIsolation(Connection.TRANSACTION_READ_UNCOMMITTED)
              .withReadOnly(true);

      assertThat(rig.db.<Integer>inTransaction(options, Connection::getTransactionIsolation))
          .isEqualTo(Connection.TRANSACTION_READ_UNCOMMITTED);
      if (target != Target.H2) { // It has no read-only transactions.
        assertThatThrownBy(() -> rig.db.inTransaction(options, c -> insert(c, 1)))
            .hasMessageFindingMatch("(?i)read.?only");
      }

      rig.db.inTransaction(c -> insert(c, 2));
      assertThat(rig.db.<Integer>inTransaction(Connection::getTransactionIsolation))
          .isEqualTo(usual);
      assertThat(rig.replaced()).isZero();
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"POSTGRES", "MARIADB", "MYSQL", "H2"})
  void conflictsAreRetriedUntilEveryTransactionHasCounted(Target target) throws Exception {
    try (Rig rig = new Rig(target, 2)) {
      rig.directly(
          "CREATE TABLE counter (id int PRIMARY KEY, n int)", "INSERT INTO counter VALUES (1, 0)");
      CountDownLatch bothRead = new CountDownLatch(2);
      AtomicInteger attempts = new AtomicInteger();
      Callable<Boolean> increment =
          () ->
              rig.db.inTransaction(
                  RETRYING.withIsolation(Connection.TRANSACTION_SERIALIZABLE),
                  c -> {
                    attempts.incrementAndGet();
                    int n = Integer.parseInt(text(c, "SELECT n FROM counter"));
                    bothRead.countDown();
                    eventually(() -> bothRead.getCount() == 0);
                    return c.createStatement().execute("UPDATE counter SET n = " + (n + 1));
                  });

      Future<?> other = spawn("other", increment);
      increment.call();
      other.get();

      assertThat(rig.text("SELECT n FROM counter")).isEqualTo("2");
      assertThat(attempts).hasValueGreaterThan(2);
    }
  }

  @ParameterizedTest
  @CsvSource({"40001, 0, 1", "40001, 3, 4", "40P01, 3, 4", "23505, 3, 1", "08007, 3, 1"})
  void retriesAreOptInLimitedAndOnlyForConflicts(String state, int retries, int expected)
      throws Exception {
    try (Rig rig = new Rig(Target.H2, 1)) {
      AtomicInteger attempts = new AtomicInteger();

      assertThatThrownBy(
              () ->
                  rig.db.inTransaction(
                      RETRYING.withRetries(retries),
                      c -> {
                        throw new IllegalStateException(
                            new SQLException("attempt " + attempts.incrementAndGet(), state));
                      }))
          .hasRootCauseMessage("attempt " + expected);
    }
  }

  @Test
  void retriesBackOffAndEndWithTheDeadline() throws Exception {
    try (Rig rig = new Rig(Target.H2, 1).fill()) {
      AtomicInteger attempts = new AtomicInteger();
      SqlWork<?> conflict =
          c -> {
            throw new SQLException("attempt " + attempts.incrementAndGet(), "40001");
          };
      Action<SQLException> work = () -> rig.db.inTransaction(RETRYING.withRetries(9999), conflict);

      assertWithin(
          450,
          () -> {
            attempts.set(0);
            return time(
                () ->
                    assertThatThrownBy(() -> Deadline.after(BUDGET).run(work))
                        .isInstanceOf(SQLException.class));
          });

      assertThat(attempts).hasValueBetween(2, 40);
    }
  }

  @Test
  void aCommitWithUnknownOutcomeIsNeverRetried() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      AtomicInteger attempts = new AtomicInteger();

      assertThatThrownBy(
              () ->
                  rig.db.inTransaction(
                      RETRYING,
                      c -> {
                        insert(c, attempts.incrementAndGet());
                        rig.relay.freezeAfter(0);
                        return Deadline.after(BUDGET).onExpiry(rig.relay::reset);
                      }))
          .isInstanceOf(CommitOutcomeUnknownException.class);

      assertThat(attempts).hasValue(1);
    }
  }

  @OnAll
  void aNestedCallJoinsTheOuterTransaction(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      CisternDataSource db = rig.db;

      db.inTransaction(outer -> insert(outer, 1) + db.inTransaction(inner -> insert(inner, 2)));
      assertThatThrownBy(
              () ->
                  db.inTransaction(
                      outer -> db.inTransaction(inner -> insert(inner, 3)) + insert(outer, 1)))
          .isInstanceOf(SQLException.class);

      assertThat(rig.rows()).containsExactly("1", "2");
    }
  }

  @Test
  void aNestedCallThatFailedOrAsksForMoreIsNeverCommitted() throws Exception {
    try (Rig rig = new Rig(Target.H2, 1)) {
      CisternDataSource db = rig.db;
      TransactionOptions strict = RETRYING.withIsolation(Connection.TRANSACTION_SERIALIZABLE);

      assertThatThrownBy(
              () ->
                  db.inTransaction(
                      outer ->
                          catchThrowable(() -> db.inTransaction(c -> insert(c, 1) + insert(c, 1)))))
          .hasMessageContaining("rolled back");
      assertThatThrownBy(
              () -> db.inTransaction(outer -> db.inTransaction(strict, c -> insert(c, 1))))
          .hasMessageContaining("stricter isolation");

      assertThat(rig.rows()).isEmpty();
    }
  }

  @Test
  void aTransactionThatPostgresHasFailedIsNoSuccess() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      assertThatThrownBy(
              () -> rig.db.inTransaction(c -> catchThrowable(() -> insert(c, insert(c, 1)))))
          .hasMessageContaining("rolled back");
    }
  }

  @Test
  void norIsWhatFollowsASwallowedDeadlockOnMariaDb() throws Exception {
    try (Rig rig = new Rig(Target.MARIADB, 1);
        Connection rival = rig.connect()) {
      // The server sacrifices the transaction that has done less.
      execute(
          rival,
          "INSERT INTO t VALUES (50)",
          "BEGIN",
          "INSERT INTO t SELECT seq FROM seq_10_to_30");

      assertThatThrownBy(
              () ->
                  rig.db.inTransaction(
                      c -> {
                        insert(c, 1);
                        Future<?> unused = spawn("rival", () -> insert(rival, 1));
                        assertThatThrownBy(() -> insert(c, 10)).hasMessageContaining("Deadlock");
                        return insert(c, 100);
                      }))
          .hasMessageContaining("rolled back");

      assertThat(rig.rows()).containsExactly("50");
    }
  }

  @Test
  void onCommitHearsOfEveryDurableWriteAndNothingElse() throws Exception {
    try (Rig rig = new Rig(Target.H2, 1)) {
      AtomicInteger commits = new AtomicInteger();
      rig.db.onCommit(commits::incrementAndGet);

      rig.run("SELECT 1", "BEGIN", "INSERT INTO t VALUES (1)", "ROLLBACK");
      rig.db.inTransaction(c -> text(c, "SELECT 1"));
      assertThat(commits).hasValue(0);

      rig.run("INSERT INTO t VALUES (1)");
      rig.db.inTransaction(c -> insert(c, 2));
      assertThat(commits).hasValue(2);
    }
  }

  @Test
  void norIsWhatFollowsAConflictForWhichSqliteRolledBack() throws Exception {
    try (Rig rig = new Rig(Target.SQLITE, 1)) {
      assertThatThrownBy(
              () ->
                  rig.db.inTransaction(
                      c -> {
                        insert(c, 1);
                        assertThatThrownBy(() -> execute(c, "INSERT OR ROLLBACK INTO t VALUES (1)"))
                            .isInstanceOf(SQLException.class);
                        return insert(c, 2);
                      }))
          .isInstanceOf(SQLException.class);
      assertThat(rig.rows()).isEmpty();

      rig.db.inTransaction(c -> catchThrowable(() -> insert(c, insert(c, 1))));
      assertThat(rig.rows()).containsExactly("1");
    }
  }

  @Test
  void readOnlyEndsWithItsTransactionWhateverTheWorkSets() throws Exception {
    try (Rig rig = new Rig(Target.SQLITE, 1)) {
      rig.db.inTransaction(
          TransactionOptions.defaults().withReadOnly(true),
          c -> {
            c.setReadOnly(false);
            return null;
          });

      rig.run("INSERT INTO t VALUES (1)");
      assertThat(rig.rows()).containsExactly("1");
    }
  }
}
