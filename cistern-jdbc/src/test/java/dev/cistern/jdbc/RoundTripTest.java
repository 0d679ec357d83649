package dev.cistern.jdbc;

import static dev.cistern.jdbc.Rig.eventually;
import static dev.cistern.jdbc.Rig.look;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cistern.Action;
import dev.cistern.junit.FailOnLeak;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.Test;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.support.TransactionTemplate;

/** What a transaction costs under Spring, and that each statement still runs as it was asked to. */
@FailOnLeak
class RoundTripTest {
  private static final int[] LEVELS = {
    Connection.TRANSACTION_READ_COMMITTED,
    Connection.TRANSACTION_REPEATABLE_READ,
    Connection.TRANSACTION_SERIALIZABLE
  };

  private static double tripsEach(
      Rig rig, int isolation, BooleanSupplier readOnly, boolean statement) {
    TransactionTemplate transaction =
        new TransactionTemplate(new DataSourceTransactionManager(rig.db));
    transaction.setIsolationLevel(isolation);
    JdbcTemplate jdbc = new JdbcTemplate(rig.db);
    long before = 0;
    for (int i = -1; i < 200; i++) {
      before = i == 0 ? rig.relay.roundTrips() : before;
      transaction.setReadOnly(readOnly.getAsBoolean());
      transaction.executeWithoutResult(
          status -> {
            if (statement) {
              jdbc.queryForObject("SELECT count(*) FROM t", Long.class);
            }
          });
    }
    return (rig.relay.roundTrips() - before) / 200.0;
  }

  @OnServers
  void aRepeatedTransactionSendsItsStatementAndItsCommit(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      for (int isolation :
          new int[] {
            TransactionDefinition.ISOLATION_DEFAULT, Connection.TRANSACTION_SERIALIZABLE
          }) {
        assertThat(tripsEach(rig, isolation, () -> false, true)).isLessThanOrEqualTo(2.1);
        assertThat(tripsEach(rig, isolation, () -> true, true)).isLessThanOrEqualTo(2.1);
        assertThat(tripsEach(rig, isolation, () -> true, false)).isLessThan(0.02);
      }
      Random random = new Random(14);
      assertThat(
              tripsEach(
                  rig, TransactionDefinition.ISOLATION_DEFAULT, () -> random.nextInt(10) < 7, true))
          .isLessThanOrEqualTo(3);
    }
  }

  @Test
  void aGetterOpensNoTransactionInTheLastBorrowersMode() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      rig.db.inTransaction(c -> look(c, "SELECT 1"));
      try (Connection connection = rig.db.getConnection()) {
        assertThat(connection.getCatalog()).isEqualTo(rig.database.name());
      }
      assertThat(
              rig.db.<String>inTransaction(
                  TransactionOptions.defaults().withReadOnly(true), c -> look(c, "SELECT 1")))
          .isEqualTo("1");
    }
  }

  @Test
  void openingAPostgresConnectionTakesSix() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      Connection first = rig.db.getConnection();
      long before = rig.relay.roundTrips();
      rig.db.evictConnection(first);
      eventually(() -> rig.db.stats().idle() == 1);
      assertThat(rig.relay.roundTrips() - before).isLessThanOrEqualTo(6);
    }
  }

  @OnServers
  void everyStatementRunsAsOnANewConnectionWithTheSameSetters(Target target) throws Exception {
    String tx = target == Target.MYSQL_8 ? "@@transaction_" : "@@tx_";
    String probe =
        target.isPostgres()
            ? "SELECT concat(current_setting('transaction_isolation'), current_setting('transaction_read_only'), count(*)) FROM t"
            : "SELECT concat(%sisolation, %sread_only, @@autocommit, count(*)) FROM t"
                .formatted(tx, tx);
    Random seeds = Fuzz.random(14);
    try (Rig rig = new Rig(target, 1)) {
      int unwrapping = 0;
      for (int round = Fuzz.rounds(60); round > 0; round--) {
        long seed = seeds.nextLong();
        List<String> expected;
        try (Connection direct = rig.connect()) {
          expected = play(direct, new Random(seed), probe, direct.getClass());
          try (Connection pooled = rig.db.getConnection()) {
            assertThat(play(pooled, new Random(seed), probe, direct.getClass()))
                .isEqualTo(expected);
          }
        }
        unwrapping += expected.contains("unwrapped") ? 1 : 0;
      }
      assertThat(rig.settle().replaced()).isEqualTo(unwrapping);
    }
  }

  private static List<String> play(
      Connection c, Random random, String probe, Class<? extends Connection> driver)
      throws SQLException {
    List<String> seen = new ArrayList<>();
    boolean inTransaction = false;
    for (int left = 2 + random.nextInt(8); left > 0; left--) {
      int step = random.nextInt(inTransaction ? 5 : 12);
      boolean flag = random.nextBoolean();
      int level = LEVELS[random.nextInt(3)];
      switch (step) {
        case 0, 1 -> {
          boolean unwraps = random.nextInt(10) == 0;
          seen.add(unwraps ? "unwrapped" : "handle");
          seen.add(look(unwraps ? c.unwrap(driver) : c, probe));
        }
        case 2 -> {
          c.setAutoCommit(flag);
          inTransaction &= !flag;
        }
        case 3, 4 -> {
          if (!c.getAutoCommit()) {
            Action<SQLException> end = flag ? c::commit : c::rollback;
            end.run();
          }
          inTransaction = false;
        }
        case 5, 6 -> c.setReadOnly(flag);
        case 7, 8 -> c.setTransactionIsolation(level);
        case 9 -> c.setAutoCommit(flag);
        default ->
            seen.add(
                c.getAutoCommit() ? c.isReadOnly() + " " + c.getTransactionIsolation() : "manual");
      }
      inTransaction |= step <= 1 && !c.getAutoCommit();
      seen.add("step " + step + " " + flag);
    }
    seen.add(look(c, probe));
    return seen;
  }
}
