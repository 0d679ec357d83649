package dev.cistern.jdbc;

import static dev.cistern.jdbc.Rig.execute;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.cistern.Action;
import dev.cistern.junit.FailOnLeak;
import dev.cistern.testbed.Database;
import dev.cistern.testbed.FakeScheduler;
import java.sql.Array;
import java.sql.Blob;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.SQLException;
import java.sql.SQLTimeoutException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Properties;
import java.util.Random;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class EarlyReleaseTest {
  @AutoClose("shutdown")
  private final ExecutorService other = Executors.newSingleThreadExecutor();

  private static Rig early(Target target, int size) throws Exception {
    Rig rig = new Rig(target, size);
    rig.db.setEarlyRelease(true);
    return rig;
  }

  @FailOnLeak
  @OnAll
  void aSessionIsHeldOnlyWhileSomethingIsOpen(Target target) throws Exception {
    try (Rig rig = early(target, 1);
        Connection connection = rig.db.getConnection()) {
      connection.setAutoCommit(false);
      execute(connection, "INSERT INTO t VALUES (1)");
      assertThat(rig.db.stats().inUse()).isOne();
      connection.commit();
      assertThat(rig.text("SELECT count(*) FROM t")).isEqualTo("1");
      assertThat(connection.getMetaData().supportsTransactions()).isTrue();
      connection.setAutoCommit(true);
      try (Statement statement = connection.createStatement()) {
        assertThat(statement.getConnection()).isSameAs(connection);
        assertThat(rig.db.stats().inUse()).isOne();
      }
      assertThat(rig.db.stats().inUse()).isZero();
      assertThat(connection.isClosed()).isFalse();
    }
  }

  @Test
  void aTransactionWhoseStatementGotNoSessionIsNotCommitted() throws Exception {
    try (Rig rig = early(Target.H2, 1);
        Connection connection = rig.db.getConnection()) {
      execute(connection, "SELECT 1");
      connection.setAutoCommit(false);
      try (Connection rival = rig.db.getConnection()) {
        assertThat(connection.isValid(1) && rival.isValid(1)).isTrue();
        assertThat(Timing.thrownInBudget(() -> execute(connection, "INSERT INTO t VALUES (1)")))
            .isInstanceOf(SQLTimeoutException.class);
      }
      assertThatThrownBy(connection::commit).hasFieldOrPropertyWithValue("SQLState", "25000");
      connection.rollback();
      execute(connection, "INSERT INTO t VALUES (2)");
    }
  }

  @Test
  void aConnectionThatIsNeverClosedIsALeakAllTheSame() throws Exception {
    FakeScheduler clock = new FakeScheduler();
    Log.listen();
    try (CisternDataSource db = new CisternDataSource(new Properties(), clock)) {
      db.setJdbcUrl("jdbc:h2:mem:neverClosed");
      db.setEarlyRelease(true);
      db.setMaximumPoolSize(1);
      db.setLeakDetectionThreshold(10_000);
      Rig.text("SELECT 1", db);
      Connection leaked = db.getConnection();
      execute(leaked, "SELECT 1");
      clock.advance(Duration.ofSeconds(11));
      assertThat(db.stats().leaks()).isOne();
      assertThat(Log.lines(db, "WARN")).singleElement().asString().contains("likely leak");
      assertThat(Log.text()).contains("aConnectionThatIsNeverClosedIsALeakAllTheSame");
    }
  }

  @Test
  void aTimeoutSuggestsItWhenConnectionsAreHeldOutsideTransactions() throws Exception {
    try (Rig rig = new Rig(Target.H2, 1);
        Connection held = other.submit(() -> rig.db.getConnection()).get()) {
      rig.db.setConnectionTimeout(250);
      execute(held, "SELECT 1");
      assertThatThrownBy(rig::run).hasMessageContaining("earlyRelease");
      held.setAutoCommit(false);
      execute(held, "SELECT 1");
      assertThatThrownBy(rig::run).hasMessageNotContaining("earlyRelease");
    }
  }

  @OnServers
  void aRandomProgramGetsTheSameAnswersOrAClearError(Target target) throws Exception {
    assumeTrue(target != Target.POSTGRES_TLS);
    Random seeds = Fuzz.random(25);
    int released = 0;
    try (Rig rig = new Rig(target, 1)) {
      boolean postgres = target.isPostgres();
      if (!postgres) {
        HiddenChangesTest.allowRoutines(rig);
      }
      rig.directly(
          "CREATE TABLE s (id %s PRIMARY KEY, n int)"
              .formatted(postgres ? "serial" : "int AUTO_INCREMENT"),
          postgres
              ? "CREATE FUNCTION enter(n int) RETURNS text RETURN set_config('app.tenant', n::text, false)"
              : "CREATE FUNCTION enter(n int) RETURNS int DETERMINISTIC RETURN @tenant := n");
      for (int round = Fuzz.rounds(30); round > 0; round--) {
        long seed = seeds.nextLong();
        List<String> expected = play(rig, rig.db, null, new Random(seed));
        // A new pool each time, which has not yet learnt what its SQL reads.
        try (CisternDataSource db = new CisternDataSource()) {
          db.setDataSource(Wrappers.of(rig::connect));
          db.setMaximumPoolSize(1);
          db.setEarlyRelease(true);
          AtomicInteger intrusions = new AtomicInteger();
          List<String> seen = play(rig, db, intrusions, new Random(seed));
          assertThat(seen).as("seed %d", seed).isEqualTo(expected.subList(0, seen.size()));
          released += intrusions.get();
        }
      }
    }
    assertThat(released).isGreaterThan(30);
  }

  /** Stops at the setting's clear error. Whenever the session is free, another borrower uses it. */
  private static List<String> play(
      Rig rig, CisternDataSource db, AtomicInteger intrusions, Random random) throws SQLException {
    boolean postgres = rig.target.isPostgres();
    rig.directly(postgres ? "TRUNCATE s RESTART IDENTITY" : "TRUNCATE s");
    String tenant =
        postgres ? "SELECT coalesce(current_setting('app.tenant', true), '')" : "SELECT @tenant";
    List<Object> kept = new ArrayList<>();
    List<String> seen = new ArrayList<>();
    try (Connection c = db.getConnection()) {
      for (int left = 12; left > 0; left--) {
        switch (random.nextInt(14)) {
          case 0, 1 -> execute(c, "INSERT INTO s (n) VALUES (1)");
          case 2 ->
              seen.add(
                  !kept.contains("wrote")
                      ? ""
                      : Database.text(
                          c, postgres ? "SELECT lastval()" : "SELECT LAST_INSERT_ID()"));
          case 3 -> execute(c, "SELECT enter(%d)".formatted(random.nextInt(9)));
          case 4, 5 -> seen.add("" + Database.text(c, tenant));
          case 6 -> c.setAutoCommit(random.nextBoolean());
          case 7, 8 -> {
            if (!c.getAutoCommit()) {
              Action<SQLException> end = random.nextBoolean() ? c::commit : c::rollback;
              end.run();
              c.setTransactionIsolation(Connection.TRANSACTION_SERIALIZABLE);
            }
          }
          case 9 -> seen.add(c.getAutoCommit() ? "" + c.getTransactionIsolation() : "manual");
          case 10 ->
              kept.add(postgres ? c.createArrayOf("int4", new Integer[] {1}) : c.createBlob());
          case 11 -> kept.add(c.getMetaData());
          default -> seen.add(Database.text(c, "SELECT count(*) FROM s"));
        }
        if (!kept.contains("wrote") && !Database.text(c, "SELECT count(*) FROM s").equals("0")) {
          kept.add("wrote");
        }
        if (intrusions != null && db.stats().inUse() == 0) {
          intrusions.incrementAndGet();
          Rig.text("SELECT enter(99)", db);
        }
      }
      for (Object object : kept) {
        seen.add(
            object instanceof DatabaseMetaData data
                ? data.getUserName()
                : object instanceof Blob blob
                    ? "" + blob.length()
                    : object instanceof Array array ? array.getBaseTypeName() : "");
      }
    } catch (SQLException e) {
      assertThat(e.getMessage()).contains("earlyRelease");
    }
    return seen;
  }
}
