package dev.cistern.jdbc;

import static dev.cistern.jdbc.Rig.eventually;
import static dev.cistern.jdbc.Rig.execute;
import static dev.cistern.jdbc.Timing.spawn;
import static dev.cistern.testbed.Database.text;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cistern.BorrowTraces;
import dev.cistern.Holder;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLTransientConnectionException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.postgresql.PGConnection;
import org.postgresql.jdbc.PgConnection;
import org.springframework.jdbc.datasource.DataSourceUtils;

/** A timeout or a leak names its culprit. Some of these tests leak on purpose. */
class HoldersTest {
  private static Connection holdForExport(Rig rig) throws SQLException {
    return DataSourceUtils.getConnection(rig.db);
  }

  @Test
  void theTimeoutNamesEachHolderAndWhatItIsDoing() throws Exception {
    try (Rig rig = new Rig(Target.H2, 2).fill();
        Connection writer = spawn("exporter", () -> holdForExport(rig)).get();
        Connection reader = spawn("reporter", () -> rig.db.getConnection()).get()) {
      writer.setAutoCommit(false);
      execute(writer, "INSERT INTO t VALUES (1)");
      Future<?> unused = spawn("query", () -> text(reader, Target.H2.endlessQuery()));
      eventually(() -> activities(rig).contains("running a query"));
      rig.db.setConnectionTimeout(250);

      assertThatThrownBy(rig.db::getConnection)
          .isInstanceOf(SQLTransientConnectionException.class)
          .message()
          .contains("2 of 2 in use")
          .containsPattern("HoldersTest.holdForExport.* held \\d.*idle in transaction, by exporter")
          .containsPattern("HoldersTest.lambda.* held \\d.*running a query, by reporter");

      writer.commit();
      assertThat(activities(rig)).contains("idle");
    }
  }

  private static List<String> activities(Rig rig) {
    return rig.db.holders().stream().map(Holder::activity).toList();
  }

  @Test
  void holdersThatAllWaitForASecondConnectionAreCalledADeadlock() throws Exception {
    try (Rig rig = new Rig(Target.H2, 4).fill()) {
      rig.db.setConnectionTimeout(1000);
      CyclicBarrier allHold = new CyclicBarrier(4);
      Callable<String> nest =
          () -> {
            try (Connection first = rig.db.getConnection()) {
              allHold.await();
              return rig.text("SELECT 1") + first.isClosed();
            } catch (SQLTransientConnectionException e) {
              return e.getMessage();
            }
          };

      List<String> outcomes = new ArrayList<>();
      for (Future<String> outcome : Stream.generate(() -> spawn("nest", nest)).limit(4).toList()) {
        outcomes.add(outcome.get());
      }

      assertThat(outcomes).anyMatch(text -> text.matches("(?s).*deadlock.*4 x HoldersTest.*"));
      assertThat(rig.db.<String>inTransaction(c -> rig.text("SELECT 1"))).isEqualTo("1");
    }
  }

  private static void collectUntil(Callable<Boolean> condition) {
    eventually(
        () -> {
          System.gc();
          return condition.call();
        });
  }

  private static String dropAConnection(Rig rig, String... statements) throws SQLException {
    Connection dropped = rig.db.getConnection();
    execute(dropped, statements);
    return text(dropped, "SELECT pg_backend_pid()");
  }

  @Test
  void droppedConnectionsAreReportedDestroyedAndReplaced() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 2)) {
      rig.db.setBorrowTraces(BorrowTraces.ALWAYS);
      List<String> dropped =
          List.of(dropAConnection(rig), dropAConnection(rig, "BEGIN", "INSERT INTO t VALUES (1)"));

      collectUntil(() -> rig.db.stats().leaks() == 2);

      assertThat(rig.text("SELECT pg_backend_pid()")).isNotIn(dropped);
      rig.run("INSERT INTO t VALUES (1)");
      assertThat(rig.log("WARN")).isNotEmpty().allMatch(line -> line.contains("dropped"));
      assertThat(Log.text()).contains("HoldersTest.dropAConnection");
    }
  }

  @Test
  void aConnectionThatCanStillBeReachedIsNeverReclaimed() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 3)) {
      rig.db.setBorrowTraces(BorrowTraces.ALWAYS);
      ResultSet rows = rig.db.getConnection().createStatement().executeQuery("SELECT 1");
      Connection escaped = rig.db.getConnection().unwrap(PgConnection.class);
      dropAConnection(rig);

      collectUntil(() -> rig.db.stats().leaks() == 2 && rig.db.stats().destroyed() > 0);

      assertThat(text(escaped, "SELECT 1")).isEqualTo("1");
      assertThat(rows.getStatement().execute("SELECT 1")).isTrue();
      assertThat(rig.db.stats().inUse()).isEqualTo(2);
    }
  }

  /** As every connection that Jdbi has had. */
  @Test
  void aDroppedConnectionWhoseInterfaceWasUnwrappedIsReclaimed() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      rig.db.setBorrowTraces(BorrowTraces.ALWAYS);
      rig.db.getConnection().unwrap(PGConnection.class).getLargeObjectAPI();

      collectUntil(() -> rig.db.stats().destroyed() > 0);

      assertThat(rig.text("SELECT 1")).isEqualTo("1");
    }
  }

  @Test
  void aLongHoldIsALeakUnlessItIsBusyOrExpected() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 3).fill();
        Connection expected = rig.db.getConnection();
        Connection busy = rig.db.getConnection()) {
      expected.unwrap(CisternConnection.class).expectLongHold();
      Future<?> unused = spawn("query", () -> text(busy, Target.POSTGRES.endlessQuery()));
      eventually(() -> rig.running() == 1);
      rig.db.setLeakDetectionThreshold(2000);

      try (Connection idle = holdForExport(rig)) {
        eventually(() -> rig.db.stats().leaks() > 0);
        assertThat(idle.isValid(5)).isTrue();
      }

      assertThat(rig.db.stats().leaks()).isOne();
      assertThat(rig.log("WARN")).hasSize(1);
      assertThat(Log.text())
          .containsPattern("(?s)" + rig.db.name() + ". has a likely leak.*idle.*holdForExport");
      assertThat(rig.log("INFO")).singleElement().asString().contains("holdForExport");
    }
  }

  @Test
  void reclaimAfterTakesAConnectionBackAndRollsItBack() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1).fill();
        Connection hogged = rig.db.getConnection()) {
      hogged.setAutoCommit(false);
      execute(hogged, "INSERT INTO t VALUES (1)");

      rig.db.setReclaimAfter(2000);

      assertThat(rig.text("SELECT count(*) FROM t")).isEqualTo("0");
      assertThatThrownBy(hogged::commit).hasFieldOrPropertyWithValue("SQLState", "08003");
    }
  }
}
