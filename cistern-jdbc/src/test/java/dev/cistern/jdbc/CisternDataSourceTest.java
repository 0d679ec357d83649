package dev.cistern.jdbc;

import static dev.cistern.jdbc.Rig.eventually;
import static dev.cistern.jdbc.Rig.execute;
import static dev.cistern.jdbc.Timing.expired;
import static dev.cistern.jdbc.Timing.spawn;
import static dev.cistern.jdbc.Timing.time;
import static dev.cistern.testbed.Database.text;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.cistern.Action;
import dev.cistern.Budget;
import dev.cistern.Deadline;
import dev.cistern.junit.FailOnLeak;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTimeoutException;
import java.sql.SQLTransientConnectionException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledForJreRange;

/** Starting, load and closing. */
class CisternDataSourceTest {
  @Test
  void aFailedStartGivesTheDriversErrorAndCanBeCorrected() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 2)) {
      rig.db.setPassword("wrong");
      assertThatThrownBy(rig.db::getConnection).hasFieldOrPropertyWithValue("SQLState", "28P01");
      assertThat(rig.db.isRunning()).isFalse();

      rig.db.setPassword(rig.database.password());
      rig.db.setConnectionInitSql("SET work_mem = 'hunter2'");
      assertThatThrownBy(rig.db::getConnection)
          .hasMessageContaining("connectionInitSql")
          .hasMessageNotContaining("hunter2");

      rig.db.setConnectionInitSql(null);
      assertThat(rig.text("SELECT 1")).isEqualTo("1");
    }
  }

  @Test
  @FailOnLeak
  void borrowersBeyondMaxWaitersAreRefusedAtOnce() throws Exception {
    try (Rig rig = new Rig(Target.H2, 1)) {
      rig.db.setMaxWaiters(5);
      Connection held = rig.db.getConnection();
      List<Future<String>> borrowers =
          Stream.generate(() -> spawn("borrower", () -> rig.text("SELECT 1"))).limit(200).toList();

      eventually(() -> borrowers.stream().filter(Future::isDone).count() == 195);
      held.close();

      assertThat(borrowers.stream().map(each -> catchThrowable(each::get)).filter(Objects::nonNull))
          .hasSize(195)
          .allMatch(e -> e.getCause() instanceof SQLTransientConnectionException);
    }
  }

  @Test
  @FailOnLeak
  void anExpiredDeadlineTakesAFreeConnectionAndWaitsForNone() throws Exception {
    try (Rig rig = new Rig(Target.H2, 1)) {
      eventually(() -> catchThrowable(() -> expired().call(rig.db::getConnection).close()) == null);

      rig.db.inTransaction(
          c ->
              assertThatThrownBy(() -> expired().call(rig.db::getConnection))
                  .isInstanceOf(SQLTimeoutException.class));
    }
  }

  @Test
  @FailOnLeak
  void failFastRefusesAtOnceWhileTheDatabaseIsDown() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 2)) {
      rig.db.setFailFast(true);
      rig.fill().admin.execute("ALTER ROLE " + rig.database.user() + " CONNECTION LIMIT 0");
      rig.terminateSessions();

      assertThat(
              time(
                  () ->
                      assertThatThrownBy(rig.db::getConnection)
                          .isInstanceOf(SQLTransientConnectionException.class)
                          .hasFieldOrPropertyWithValue("SQLState", "53300")))
          .isLessThan(ofSeconds(5));

      rig.admin.execute("ALTER ROLE " + rig.database.user() + " CONNECTION LIMIT -1");
      eventually(() -> catchThrowable(() -> rig.run("SELECT 1")) == null);
    }
  }

  @Test
  void interruptsAndTimeoutsNeverBreakTheCapOrLoseAPlace() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 5).fill()) {
      Set<String> lent = ConcurrentHashMap.newKeySet();
      List<Throwable> surprises = new CopyOnWriteArrayList<>();
      AtomicInteger served = new AtomicInteger();
      Deadline end = Deadline.after(ofSeconds(2));
      Action<SQLException> work =
          () -> {
            try (Connection connection = rig.db.getConnection()) {
              String session = text(connection, "SELECT pg_backend_pid(), pg_sleep(0.001)");
              assertThat(lent.add(session) && lent.size() <= 5).isTrue();
              LockSupport.parkNanos(200_000);
              lent.remove(session);
              served.incrementAndGet();
            }
          };
      List<Thread> threads = new ArrayList<>();
      for (int i = 0; i < 64; i++) {
        Random random = new Random(i);
        threads.add(
            new Thread(
                () -> {
                  while (!end.isExpired()) {
                    Deadline deadline = Deadline.after(ofMillis(random.nextInt(200)));
                    Throwable thrown = catchThrowable(() -> deadline.run(work));
                    if (!Thread.interrupted()
                        && thrown != null
                        && !(thrown instanceof SQLTimeoutException)) {
                      surprises.add(thrown);
                    }
                  }
                }));
      }

      threads.forEach(Thread::start);
      for (Random random = new Random(1); !end.isExpired(); Thread.sleep(2)) {
        threads.get(random.nextInt(64)).interrupt();
      }
      for (Thread thread : threads) {
        thread.join();
      }

      assertThat(surprises).isEmpty();
      assertThat(served).hasPositiveValue();
      rig.fill();
      eventually(() -> rig.sessions() == 5);
    }
  }

  @Test
  void waitersAreServedInTheOrderInWhichTheyCame() throws Exception {
    try (Rig rig = new Rig(Target.H2, 1)) {
      Connection held = rig.db.getConnection();
      List<Integer> order = new CopyOnWriteArrayList<>();
      for (int i = 1; i <= 8; i++) {
        int place = i;
        Future<?> unused = spawn("waiter", () -> rig.db.inTransaction(c -> order.add(place)));
        eventually(() -> rig.db.stats().waiting() == place);
      }

      held.close();
      rig.db.inTransaction(c -> order.add(9));

      assertThat(order).containsExactly(1, 2, 3, 4, 5, 6, 7, 8, 9);
    }
  }

  @Test
  @EnabledForJreRange(minVersion = 21)
  void thousandsOfVirtualThreadsAreAllServed() throws Exception {
    ExecutorService threads =
        (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
    try (Rig rig = new Rig(Target.H2, 10)) {
      Callable<String> borrow =
          () -> {
            try (Connection connection = rig.db.getConnection()) {
              Thread.sleep(1);
              return text(connection, "SELECT 1");
            }
          };

      for (Future<String> result : threads.invokeAll(Collections.nCopies(5000, borrow))) {
        assertThat(result.get()).isEqualTo("1");
      }
      assertThat(rig.db.stats().created()).isLessThanOrEqualTo(10);
    } finally {
      threads.shutdown();
    }
  }

  @Test
  void manyDatabasesStayWithinOneBudgetAndQuietOnesGiveWay() throws Exception {
    Budget budget = Budget.of(10);
    List<Rig> tenants = new ArrayList<>();
    try {
      while (tenants.size() < 15) {
        Rig tenant = new Rig(Target.H2, 3);
        tenants.add(tenant);
        tenant.db.setBudget(budget);
        tenant.run("SELECT 1");
        assertThat(sessions(tenants)).isLessThanOrEqualTo(10);
      }

      List<Connection> held = new ArrayList<>();
      for (int i = 0; i < 10; i++) {
        held.add(tenants.get(i / 3).db.getConnection());
      }

      assertThat(sessions(tenants.subList(4, 15))).isZero();
      for (Connection connection : held) {
        connection.close();
      }
    } finally {
      for (Rig tenant : tenants) {
        tenant.close();
      }
    }
  }

  private static int sessions(List<Rig> rigs) throws SQLException {
    int sessions = 0;
    for (Rig rig : rigs) {
      try (Connection own = rig.connect()) {
        sessions +=
            Integer.parseInt(text(own, "SELECT count(*) - 1 FROM information_schema.sessions"));
      }
    }
    return sessions;
  }

  @OnServers
  void closingLetsBorrowersFinishThenStopsWhatStillRuns(Target target) throws Exception {
    try (Rig rig = new Rig(target, 2).fill()) {
      Future<?> endless = spawn("endless", () -> rig.text(target.endlessQuery()));
      Connection finishing = rig.db.getConnection();
      eventually(() -> rig.running() == 1);

      Future<?> closing = spawn("closing", () -> time(() -> rig.db.close(ofSeconds(1))));
      eventually(rig.db::isClosed);
      execute(finishing, "INSERT INTO t VALUES (1)");
      assertThatThrownBy(rig.db::getConnection).hasFieldOrPropertyWithValue("SQLState", "08003");
      finishing.close();
      closing.get();

      assertThatThrownBy(endless::get).hasCauseInstanceOf(SQLException.class);
      eventually(() -> rig.sessions() == 0);
      assertThat(rig.rows()).containsExactly("1");
      assertThat(rig.log("WARN")).isEmpty();
    }
  }

  @OnServers
  void closingOnAFrozenNetworkEnds(Target target) throws Exception {
    try (Rig rig = new Rig(target, 2).fill()) {
      rig.relay.freeze();
      Future<?> stuck = spawn("stuck", () -> rig.text("SELECT 1"));
      eventually(() -> rig.db.stats().inUse() + rig.db.stats().waiting() == 1);

      assertThat(time(rig.db::close)).isLessThan(ofSeconds(4));

      assertThatThrownBy(stuck::get).hasCauseInstanceOf(SQLException.class);
    }
  }

  @OnAll
  void aFailingInitSqlKeepsItsLiteralsToItself(Target target) throws Exception {
    String quoted = target.isMariaDb() ? "\"hunter2\"" : "$$hunter2$$";
    try (Rig rig = new Rig(target, 1)) {
      for (String sql :
          List.of(
              "SELECT '', CAST('hunter2' AS int) FROM WHERE '', 'hunter2'",
              "SELECT '' 1 'hunter2'",
              "SELECT 1 1 'hunter2" + "x".repeat(200) + "'",
              "SELECT 1 " + quoted + " " + quoted + " FROM WHERE " + quoted)) {
        rig.db.setConnectionInitSql(sql);

        assertThatThrownBy(rig.db::getConnection)
            .hasMessageContaining("connectionInitSql failed")
            .hasMessageNotContaining("hunter");
      }
      rig.db.setConnectionInitSql("SELECT 'a', 'b' FROM missing WHERE 'c' = 'd'");
      assertThatThrownBy(rig.db::getConnection).hasMessageMatching("(?is).*missing.*");
    }
  }

  @Test
  void aMissingGraceClosesNothing() throws Exception {
    try (Rig rig = new Rig(Target.H2, 1).fill()) {
      assertThatThrownBy(() -> rig.db.close(null)).hasMessage("grace");

      assertThat(rig.db.isClosed()).isFalse();
    }
  }
}
