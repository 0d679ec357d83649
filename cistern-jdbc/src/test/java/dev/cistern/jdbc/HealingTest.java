package dev.cistern.jdbc;

import static dev.cistern.jdbc.Rig.eventually;
import static dev.cistern.jdbc.Rig.execute;
import static dev.cistern.jdbc.Timing.assertWithin;
import static dev.cistern.jdbc.Timing.overrun;
import static dev.cistern.jdbc.Timing.spawn;
import static dev.cistern.jdbc.Timing.time;
import static dev.cistern.testbed.Database.text;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import dev.cistern.junit.FailOnLeak;
import dev.cistern.testbed.Postgres;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTimeoutException;
import java.sql.SQLTransientConnectionException;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Dead and silent connections cost borrowers as little as they can, and are replaced. */
@FailOnLeak
@Execution(CONCURRENT)
class HealingTest {
  private static int failuresIn(int queries, Rig rig) {
    return (int)
        IntStream.range(0, queries)
            .filter(i -> catchThrowable(() -> rig.run("SELECT 1")) != null)
            .count();
  }

  private static void assertOneOutageLogged(Rig rig) {
    eventually(() -> !rig.log("INFO").isEmpty());
    assertThat(rig.log("WARN")).hasSize(1);
    assertThat(rig.log("INFO")).hasSize(1);
  }

  @OnServers
  void connectionsKilledJustAfterUseAreNotLent(Target target) throws Exception {
    try (Rig rig = new Rig(target, 10)) {
      // Direct, since a relay passes the news on in its own time.
      rig.db.setJdbcUrl(rig.database.url());
      rig.fill().terminateSessions();

      assertThat(failuresIn(10, rig)).isLessThanOrEqualTo(target.isPostgres() ? 0 : 1);

      eventually(() -> rig.sessions() == 10);
      assertOneOutageLogged(rig);
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"POSTGRES", "POSTGRES_TLS"})
  void thatHoldsForADataSourceMadeElsewhere(Target target) throws Exception {
    try (Rig rig = new Rig(target, 3)) {
      org.postgresql.ds.PGSimpleDataSource source = new org.postgresql.ds.PGSimpleDataSource();
      source.setURL(rig.database.url());
      rig.db.setDataSource(source);
      rig.fill().terminateSessions();

      assertThat(failuresIn(3, rig)).isLessThanOrEqualTo(target == Target.POSTGRES ? 0 : 1);
    }
  }

  @OnServers
  void backendsKilledUnderLoadFailNoLaterBorrower(Target target) throws Exception {
    int threads = 3;
    try (Rig rig = new Rig(target, 6)) {
      // Direct, since a relay passes the news on in its own time.
      rig.db.setJdbcUrl(rig.database.url());
      rig.fill();
      AtomicBoolean killed = new AtomicBoolean();
      Callable<Integer> load =
          () -> {
            int failures = 0;
            for (int later = 0; later < 50; ) {
              int counts = killed.get() ? 1 : 0;
              failures += counts * failuresIn(1, rig);
              later += counts;
              Thread.sleep(1);
            }
            return failures;
          };
      List<Future<Integer>> workers =
          Stream.generate(() -> spawn("load", load)).limit(threads).toList();

      rig.terminateSessions();
      killed.set(true);

      for (Future<Integer> worker : workers) {
        assertThat(worker.get()).isLessThanOrEqualTo(target.isPostgres() ? 0 : 1);
      }
      assertThatCode(rig::fill).doesNotThrowAnyException();
    }
  }

  @Test
  void aRestartCostsNoBorrowerAndTwoLogLines() throws Exception {
    try (Postgres server = Postgres.start();
        Rig rig = new Rig(Target.POSTGRES, server.newDatabase(), 5).fill()) {
      server.stop();
      Future<String> waiting = spawn("waiting", () -> rig.text("SELECT 1"));
      eventually(() -> rig.db.stats().failing());
      server.startAgain();

      assertThat(waiting.get()).isEqualTo("1");
      assertThat(failuresIn(10, rig)).isZero();
      assertOneOutageLogged(rig);

      rig.fill();
      server.crash();
      server.startAgain();
      assertThat(failuresIn(10, rig)).isZero();
    }
  }

  @OnServers
  void lentConnectionsThatDiedTogetherAreOneOutage(Target target) throws Exception {
    try (Rig rig = new Rig(target, 2);
        Connection first = rig.db.getConnection();
        Connection second = rig.db.getConnection()) {
      rig.terminateSessions();

      for (Connection dead : List.of(first, second)) {
        assertThatThrownBy(() -> execute(dead, "SELECT 1")).isInstanceOf(SQLException.class);
        // Its place is free although its borrower has not closed it.
        assertThat(rig.text("SELECT 1")).isEqualTo("1");
      }

      assertOneOutageLogged(rig);
    }
  }

  @ParameterizedTest
  @CsvSource({"POSTGRES, 1", "POSTGRES, 40", "POSTGRES_TLS, 5", "MARIADB, 10", "MYSQL, 10"})
  void idleConnectionsThatWentSilentDelayABorrowerUnderASecond(Target target, int size)
      throws Exception {
    try (Rig rig = new Rig(target, size)) {
      assertWithin(
          1000,
          () -> {
            rig.fill().relay.freezeExisting();
            Thread.sleep(650);
            Duration took = time(() -> rig.run("SELECT 1"));
            rig.db.retireAll(); // Or another try would meet those that the reset kills.
            rig.relay.reset();
            return took;
          });
    }
  }

  @OnServers
  void afterATotalFreezeThePoolServesWithinASecond(Target target) throws Exception {
    try (Rig rig = new Rig(target, 2)) {
      assertWithin(
          1000,
          () -> {
            rig.db.setConnectionTimeout(30_000);
            rig.fill().relay.freeze();
            Thread.sleep(650);
            // Long enough for more attempts to hang than the pool has places.
            assertThat(overrun(ofMillis(3500), rig.db::getConnection).thrown())
                .isInstanceOf(SQLTimeoutException.class)
                .hasMessageContaining("unreachable");

            rig.relay.thawNew();
            Duration took = time(() -> rig.run("SELECT 1"));
            rig.db.retireAll(); // Or another try would meet those that the reset kills.
            rig.relay.reset();
            return took;
          });
    }
  }

  @OnServers
  void oneHungConnectDoesNotStopRefillingAndItsLateSuccessKeepsTheCap(Target target)
      throws Exception {
    try (Rig rig = new Rig(target, 2)) {
      rig.relay.freezeNext();

      assertThat(time(() -> rig.run("SELECT 1"))).isLessThan(ofSeconds(10));

      rig.relay.thaw();
      rig.fill();
      eventually(() -> rig.relay.open() == 2 && rig.sessions() == 2);
    }
  }

  @ParameterizedTest
  @CsvSource({"POSTGRES_TLS, 1", "POSTGRES_TLS, 200", "POSTGRES, 10", "MARIADB, 10", "MYSQL, 10"})
  void connectTimeoutCoversTheHandshakeAndTheLogin(Target target, int bytes) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      rig.relay.freezeNewAfter(bytes);

      assertGivesUpOnItsConnects(rig);
    }
  }

  @OnServers
  void connectTimeoutCoversTheInitSql(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      rig.db.setConnectionInitSql(target.sleep(8));

      assertGivesUpOnItsConnects(rig);
    }
  }

  private static void assertGivesUpOnItsConnects(Rig rig) throws Exception {
    rig.db.setConnectTimeout(400);
    rig.db.setConnectionTimeout(1000);

    assertThatThrownBy(rig.db::getConnection)
        .isInstanceOf(SQLTransientConnectionException.class)
        .hasMessageContaining("no answer");
    // Attempts that lived on would pile up, two or more a second.
    eventually(() -> rig.relay.accepted() > 4 && rig.db.stats().abandoned() == 0);
  }

  @OnServers
  void connectTimeoutDoesNotLimitQueries(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      rig.db.setConnectTimeout(1000);

      assertThatCode(() -> rig.run(target.sleep(1.2))).doesNotThrowAnyException();
    }
  }

  @Test
  void aDriverThatHangsInIsValidAndCloseDoesNotKeepABorrower() throws Exception {
    UnknownDriver driver = new UnknownDriver();
    Semaphore never = new Semaphore(0);
    Callable<Boolean> hang =
        () -> {
          never.acquireUninterruptibly();
          throw new SQLException("Too late", "08006");
        };
    try (CisternDataSource db = driver.pool(1)) {
      db.getConnection().close();
      db.setConnectionTimeout(300);
      List.of(
              "Connection.isValid",
              "Connection.close",
              "Connection.abort",
              "Connection.getMetaData")
          .forEach(method -> driver.instead.put(method, hang));
      Thread.sleep(650);

      assertWithin(
          450,
          () ->
              time(
                  () ->
                      assertThatThrownBy(db::getConnection)
                          .isInstanceOf(SQLTransientConnectionException.class)));

      driver.instead.clear();
      never.release(100);
      db.setConnectionTimeout(10_000);
      db.getConnection().close();
    }
  }

  @OnServers
  void connectionsAreKeptAliveWithinTheServersIdleLimit(Target target) throws Exception {
    try (Rig rig = new Rig(target, 2)) {
      rig.db.setConnectionInitSql(
          target.isPostgres() ? "SET idle_session_timeout = '2s'" : "SET wait_timeout = 2");
      rig.fill();

      Thread.sleep(3000);

      assertThat(rig.sessions()).isEqualTo(2);
      assertThat(rig.fill().replaced()).isZero();
    }
  }

  @OnServers
  void aConnectionThatTheServerCutIsLoggedOnceWithTheCause(Target target) throws Exception {
    try (Rig rig = new Rig(target, 3).fill()) {
      rig.terminateSessions();
      Thread.sleep(650);

      assertThat(failuresIn(3, rig)).isZero();

      assertThat(rig.log("WARN"))
          .singleElement()
          .asString()
          .containsPattern("administrator command|Socket error|link failure");
    }
  }

  @OnServers
  void timeoutsLockErrorsAndViolationsNeverEvict(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1);
        Connection rival = rig.connect()) {
      execute(
          rival, "INSERT INTO t VALUES (1)", "BEGIN", "SELECT * FROM t WHERE id = 1 FOR UPDATE");
      List<SqlWork<?>> failures =
          List.of(
              c -> text(c, "SELECT * FROM t FOR UPDATE NOWAIT"),
              c -> c.createStatement().execute("INSERT INTO t VALUES (2), (2)"),
              c -> text(c, "SELECT nonsense FROM"),
              c -> {
                Statement statement = c.createStatement();
                statement.setQueryTimeout(1);
                return statement.execute(target.endlessInsert());
              });

      for (SqlWork<?> failure : failures) {
        assertThatThrownBy(() -> rig.db.inTransaction(failure))
            .isInstanceOf(SQLException.class)
            .hasNoSuppressedExceptions();
      }

      assertThat(rig.fill().replaced()).isZero();
    }
  }

  @ParameterizedTest
  @CsvSource({"08006, DEFAULT, 1", "08006, KEEP, 0", "23505, DEFAULT, 0", "23505, EVICT, 1"})
  void anEvictionRuleOverrulesThePool(String state, EvictionRule.Decision decision, int evicted)
      throws Exception {
    UnknownDriver driver = new UnknownDriver();
    try (CisternDataSource db = driver.pool(1)) {
      db.setEvictionRule(error -> decision);

      assertThat(replacedAfterFailing(driver, db, state)).isEqualTo(evicted);
    }
  }

  @Test
  void anErrorOfUnknownMeaningHasTheConnectionValidated() throws Exception {
    UnknownDriver driver = new UnknownDriver();
    try (CisternDataSource db = driver.pool(1)) {
      driver.instead.put("Connection.isValid", () -> false);

      assertThat(replacedAfterFailing(driver, db, "XX123")).isOne();
    }
  }

  private static int replacedAfterFailing(UnknownDriver driver, CisternDataSource db, String state)
      throws SQLException {
    AtomicInteger replaced = Rig.countReplaced(db);
    SQLException error = new SQLException("Refused", state);
    driver.instead.put(
        "Statement.executeQuery",
        () -> {
          throw error;
        });
    try (Connection connection = db.getConnection()) {
      assertThatThrownBy(() -> text(connection, "SELECT 1")).isSameAs(error);
    }
    db.getConnection().close();
    return replaced.get();
  }

  @Test
  void credentialsAreFetchedForEachConnectAndARefusedLoginIsNotHammered() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 3)) {
      String user = rig.database.user();
      AtomicReference<String> password = new AtomicReference<>(rig.database.password());
      rig.db.setCredentialsProvider(
          () -> Credentials.of(user, password.get()).withProperty("ApplicationName", "fresh"));
      rig.fill().admin.execute("ALTER ROLE " + user + " PASSWORD 'rotated'");
      int connects = rig.relay.accepted();

      rig.db.retireAll();
      assertThat(overrun(ofSeconds(2), rig.db::getConnection).thrown())
          .hasMessageContaining("password authentication failed");
      assertThat(rig.relay.accepted() - connects).isLessThanOrEqualTo(6);

      password.set("rotated");
      assertThat(rig.text("SHOW application_name")).isEqualTo("fresh");
      assertThat(Log.text()).doesNotContain(rig.database.password());
    }
  }

  @OnServers
  void aRollbackInAutoCommitModeIsNoOutage(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1);
        Connection connection = rig.db.getConnection()) {
      // MySQL's driver refuses it with the SQLState of a closed connection.
      Throwable refusal = catchThrowable(connection::rollback);

      assertThat(connection.isClosed()).as("closed after %s", refusal).isFalse();
      assertThat(rig.log("WARN")).isEmpty();
    }
  }
}
