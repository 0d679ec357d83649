package dev.cistern.jdbc;

import static dev.cistern.jdbc.Rig.eventually;
import static dev.cistern.jdbc.Rig.execute;
import static dev.cistern.jdbc.Rig.look;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.cistern.Deadline;
import dev.cistern.Holder;
import dev.cistern.junit.FailOnLeak;
import dev.cistern.testbed.Postgres;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTimeoutException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Locks that are held for long, links that die, and servers that are far away. */
@FailOnLeak
class StallTest {
  @Test
  void commitsThatWaitForALockNeverBuryTheServer() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 3);
        Connection rival = rig.connect()) {
      rig.directly("CREATE TABLE u (n int UNIQUE DEFERRABLE INITIALLY DEFERRED)");
      rival.setAutoCommit(false);
      execute(rival, "INSERT INTO u VALUES (1)");
      rig.fill();
      AtomicBoolean going = new AtomicBoolean(true);
      List<Future<?>> callers = new ArrayList<>();
      for (int i = 0; i < 6; i++) {
        callers.add(
            Timing.spawn(
                "caller",
                () -> {
                  while (going.get()) {
                    var unused =
                        catchThrowable(
                            () ->
                                Deadline.after(Duration.ofMillis(200))
                                    .run(
                                        () ->
                                            rig.db.inTransaction(
                                                c ->
                                                    c.createStatement()
                                                        .execute("INSERT INTO u VALUES (1)"))));
                    LockSupport.parkNanos(10_000_000);
                  }
                  return null;
                }));
      }
      eventually(() -> rig.db.stats().unknownCommits() >= 6);
      long most = 0;
      for (Deadline end = Deadline.after(Duration.ofSeconds(2)); !end.isExpired(); ) {
        most = Math.max(most, rig.running());
      }
      going.set(false);
      for (Future<?> caller : callers) {
        caller.get();
      }
      assertThat(most).isLessThanOrEqualTo(2 * 3 + 1);
      assertThat(rig.db.stats().abandoned()).isGreaterThanOrEqualTo(6);
      assertThatThrownBy(() -> Deadline.after(Duration.ofSeconds(1)).run(rig::run))
          .hasMessageContaining("closed in mid-call");

      rival.rollback();

      assertThat(Timing.time(rig::run)).isLessThan(Duration.ofSeconds(2));
      rig.fill();
      eventually(() -> rig.db.stats().abandoned() == 0);
    }
  }

  @OnServers
  void aBackendThatLostItsClientIsEndedAndFreesItsLocks(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1);
        Connection connection = rig.db.getConnection()) {
      connection.setAutoCommit(false);
      execute(connection, "INSERT INTO t VALUES (1)");
      rig.relay.freezeExisting();

      assertThat(Timing.thrownInBudget(() -> execute(connection, "SELECT 1")))
          .isInstanceOf(SQLTimeoutException.class);

      Deadline.after(Duration.ofSeconds(10)).run(() -> rig.run("INSERT INTO t VALUES (1)"));
      assertThat(rig.db.stats().callsCut()).isOne();
    }
  }

  @OnServers
  void aCancelThatIsSlowBecauseTheServerIsFarKeepsTheConnection(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      rig.relay.delay(Duration.ofMillis(120));
      rig.fill();
      assertThat(Timing.thrownInBudget(() -> rig.run(target.endlessQuery())))
          .hasMessageContaining("was cancelled");
      assertThat(rig.text("SELECT 1")).isEqualTo("1");
      assertThat(rig.replaced()).isZero();
    }
  }

  @Test
  void aStatementThatEndsBeforeItsCancelArrivesKeepsTheConnection() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      rig.fill().relay.freezeNext();
      assertThat(Timing.thrownInBudget(() -> rig.run(rig.target.sleep(0.33))))
          .isInstanceOf(SQLTimeoutException.class);
      rig.relay.thaw();
      rig.run(rig.target.sleep(0.2));
      assertThat(rig.replaced()).isZero();
    }
  }

  @OnServers
  void aShortWaitDoesNotLimitTheLogin(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      rig.relay.delay(Duration.ofMillis(80));
      rig.db.setConnectionTimeout(250);
      eventually(() -> catchThrowable(rig::run) == null);
    }
  }

  @ParameterizedTest
  @CsvSource({
    "POSTGRES, postgresql:, ?sslmode=disable",
    "MYSQL, mysql:, ''",
    "MARIADB, mariadb:sequential:, ''"
  })
  void theSecondHostServesWhenTheFirstIsSilent(Target target, String scheme, String query)
      throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      rig.relay.freeze();
      rig.db.setJdbcUrl(
          "jdbc:%s//127.0.0.1:%d,127.0.0.1:%d/%s%s"
              .formatted(
                  scheme, rig.relay.port(), rig.database.port(), rig.database.name(), query));
      rig.db.setConnectionTimeout(10_000);
      assertThat(rig.text("SELECT 1")).isEqualTo("1");
    }
  }

  /** The scenarios run side by side, because each takes half a minute of real time. */
  @OnServers
  @Tag("wide")
  void aDeadLinkEndsItsCallAndALongQueryIsLeftAlone(Target target) throws Exception {
    assumeTrue(target != Target.MYSQL && target != Target.POSTGRES_18);
    try (Rig link = new Rig(target, 1);
        Rig server = new Rig(target, 1);
        Rig slow = new Rig(target, 1);
        Rig noLogins = new Rig(target, 2)) {
      noLogins.fill().relay.freezeNew();
      Future<?> alsoLong = Timing.spawn("slow", () -> noLogins.text(target.sleep(40)));
      Future<?> longQuery = Timing.spawn("slow", () -> slow.text(target.sleep(40)));
      List<Future<Throwable>> calls = new ArrayList<>();
      for (Rig rig : List.of(link, server)) {
        Connection connection = rig.db.getConnection();
        rig.relay.freezeExisting();
        calls.add(
            Timing.spawn("silent", () -> catchThrowable(() -> execute(connection, "SELECT 1"))));
      }
      server.relay.freezeNew();
      Deadline promised = Deadline.after(Duration.ofSeconds(45));

      await().atMost(Duration.ofSeconds(20)).until(() -> server.db.stats().failing());
      server.db.setConnectionTimeout(250);
      assertThatThrownBy(server::run).hasMessageContaining("unreachable");
      assertThat(link.db.stats().failing()).isFalse();
      for (Future<Throwable> call : calls) {
        assertThat(call.get(promised.remaining().toMillis(), MILLISECONDS))
            .hasMessageContaining("gone silent");
      }
      longQuery.get();
      alsoLong.get();
      assertThat(slow.replaced()).isZero();
    }
  }

  @OnServers
  void aHolderShowsItsBackendItsBlockerAndItsSqlAndCanBeCancelled(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1);
        Connection rival = rig.connect()) {
      if (target.isMariaDb()) {
        rig.admin.execute("GRANT PROCESS, SELECT, EXECUTE ON *.* TO " + rig.database.user());
      }
      rig.db.setConnectionTimeout(250);
      rig.db.awaitReady(Duration.ofSeconds(30));
      String backend = rig.text(target.sessionIdQuery());
      rival.setAutoCommit(false);
      execute(rival, "INSERT INTO t VALUES (4711)");
      Future<Throwable> blocked =
          Timing.spawn(
              "blocked",
              () ->
                  catchThrowable(
                      () ->
                          rig.run("INSERT INTO t /* hunter2 */ SELECT 4711 WHERE 'secret' > ''")));
      eventually(() -> rig.running() == 1);

      assertThatThrownBy(rig::run).hasMessageNotContaining("INSERT");
      eventually(() -> rig.db.holders().get(0).blockedBy().isPresent());

      Holder holder = rig.db.holders().get(0);
      assertThat(holder.backendId()).contains(backend);
      assertThat(holder.blockedBy()).contains(look(rival, target.sessionIdQuery()));
      assertThat(holder.sql()).contains("INSERT INTO t SELECT ? WHERE ? > ?");
      assertThat(rig.db.cancel(holder.id())).isTrue();
      assertThat(blocked.get()).isInstanceOf(SQLException.class);
      assertThat(rig.settle().text(target.sessionIdQuery())).isEqualTo(backend);
    }
  }

  @Test
  void aCancelledWriteThatTheStandbyLacksIsNotReportedAsDone() throws Exception {
    try (Postgres server = Postgres.start();
        Rig rig = new Rig(Target.POSTGRES, server.newDatabase(), 1)) {
      rig.fill();
      server.loseSynchronousStandby();
      Future<Throwable> write =
          Timing.spawn("write", () -> catchThrowable(() -> rig.run("INSERT INTO t VALUES (1)")));
      eventually(
          () ->
              rig.admin.number("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'SyncRep'")
                  == 1);

      assertThat(rig.db.cancel(rig.db.holders().get(0).id())).isTrue();

      assertThat(write.get()).isInstanceOf(CommitOutcomeUnknownException.class);
    }
  }

  @Test
  @Tag("wide")
  void aBurstOfShortBorrowsCausesFewLogins() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 50)) {
      rig.db.setMinimumIdle(2);
      rig.db.awaitReady(Duration.ofSeconds(30));
      for (int i = 0; i < 2000; i++) {
        rig.text("SELECT 1"); // Until the code is warm, a borrow is not short.
      }
      CountDownLatch start = new CountDownLatch(1);
      List<Future<String>> burst =
          IntStream.range(0, 50)
              .mapToObj(
                  i ->
                      Timing.spawn(
                          "burst",
                          () -> {
                            start.await();
                            return rig.text("SELECT 1");
                          }))
              .toList();
      long before = rig.relay.accepted();
      start.countDown();
      for (Future<String> borrow : burst) {
        borrow.get();
      }
      eventually(() -> rig.db.stats().opening() == 0);
      assertThat(rig.relay.accepted() - before).isLessThanOrEqualTo(8);
    }
  }

  @Test
  void aHolderNeverShowsAnEarlierBorrowersSql() throws Exception {
    try (Rig rig = new Rig(Target.H2, 1)) {
      rig.run("SELECT 1");
      try (Connection next = rig.db.getConnection()) {
        assertThat(rig.db.holders().get(0).sql()).isEmpty();
        execute(next, "SELECT id FROM t");
        assertThat(rig.db.holders().get(0).sql()).contains("SELECT id FROM t");
      }
    }
  }
}
