package dev.cistern.jdbc;

import static dev.cistern.jdbc.Rig.execute;
import static dev.cistern.jdbc.Rig.look;
import static dev.cistern.jdbc.Timing.thrownInBudget;
import static dev.cistern.testbed.Database.text;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Timeout.ThreadMode.SEPARATE_THREAD;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import dev.cistern.testbed.Relay;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The guarantees hold with several hosts, behind wrappers and on less common databases. */
@Execution(CONCURRENT)
class DropInDriversTest {
  private static Rig twoHosts(Target target, String scheme) throws Exception {
    Rig rig = new Rig(target, 1);
    rig.db.setJdbcUrl(
        "jdbc:%s//127.0.0.1:%d,localhost:%2$d/%s"
            .formatted(scheme, rig.relay.port(), rig.database.name()));
    return rig;
  }

  @ParameterizedTest
  @ValueSource(strings = {"mysql:replication:", "mysql:loadbalance:"})
  void theLoginsTimeLimitDoesNotStayOnASecondHost(String scheme) throws Exception {
    try (Rig rig = twoHosts(Target.MYSQL, scheme)) {
      rig.db.setConnectTimeout(3000);
      try (Connection connection = rig.db.getConnection()) {
        connection.setReadOnly(true);
        assertThat(text(connection, "SELECT SLEEP(4.2)")).isEqualTo("0");
      }
    }
  }

  @ParameterizedTest
  @CsvSource({
    "POSTGRES, postgresql:",
    "MYSQL, mysql:",
    "MYSQL, mysql:replication:",
    "MYSQL, mysql:loadbalance:",
    "MARIADB, mariadb:sequential:",
    "MARIADB, mariadb:replication:"
  })
  void aDeadlineHoldsWithSeveralHosts(Target target, String scheme) throws Exception {
    try (Rig rig = twoHosts(target, scheme);
        Connection connection = rig.db.getConnection()) {
      assertThat(thrownInBudget(() -> text(connection, target.sleep(5))))
          .isInstanceOf(SQLTimeoutException.class);
    }
  }

  @ParameterizedTest
  @CsvSource({
    "POSTGRES, postgresql:",
    "MYSQL, mysql:",
    "MYSQL, mysql:replication:",
    "MYSQL, mysql:loadbalance:",
    "MARIADB, mariadb:",
    "MARIADB, mariadb:sequential:",
    "MARIADB, mariadb:replication:"
  })
  @Timeout(value = 20, threadMode = SEPARATE_THREAD)
  void aDeadlineHoldsWhenEveryHostIsFrozen(Target target, String scheme) throws Exception {
    try (Rig rig = twoHosts(target, scheme);
        Connection connection = rig.db.getConnection()) {
      rig.relay.freeze();
      assertThat(thrownInBudget(() -> text(connection, "SELECT 1")))
          .isInstanceOf(SQLTimeoutException.class);
      rig.relay.thaw();
    }
  }

  @Test
  @Timeout(value = 20, threadMode = SEPARATE_THREAD)
  void aDeadlineEndsTheDriversOwnFailover() throws Exception {
    try (Rig rig = twoHosts(Target.MARIADB, "mariadb:sequential:");
        Connection connection = rig.db.getConnection()) {
      rig.relay.freezeNew();
      rig.relay.reset();
      assertThat(thrownInBudget(() -> text(connection, "SELECT 1")))
          .isInstanceOf(SQLTimeoutException.class);
      rig.relay.thaw();
    }
  }

  @Test
  @Timeout(value = 20, threadMode = SEPARATE_THREAD)
  void aDeadlineDoesNotTurnTheDriverAwayFromItsFirstHost() throws Exception {
    assertFirstHostIsKept(Target.MARIADB, "");
  }

  static void assertFirstHostIsKept(Target target, String parameters) throws Exception {
    try (Rig rig = new Rig(target, 1);
        Relay second = Relay.to(rig.database.port())) {
      rig.db.setJdbcUrl(
          "jdbc:mariadb:sequential://127.0.0.1:%d,127.0.0.1:%d/%s%s"
              .formatted(rig.relay.port(), second.port(), rig.database.name(), parameters));
      try (Connection connection = rig.db.getConnection()) {
        connection.setAutoCommit(false);
        execute(connection, "INSERT INTO t VALUES (1)");
        rig.relay.freezeExisting();
        assertThat(thrownInBudget(() -> text(connection, "SELECT 1")))
            .isInstanceOf(SQLTimeoutException.class);
      }
      assertThat(rig.text("SELECT count(*) FROM t")).isEqualTo("0");
      assertThat(second.accepted()).isZero();
    }
  }

  @Test
  void aSessionThatWasResetInPlaceFailsOverInItsMode() throws Exception {
    try (Rig rig = twoHosts(Target.MARIADB, "mariadb:sequential:")) {
      rig.db.setAutoCommit(false);
      rig.db.setTransactionIsolation("TRANSACTION_SERIALIZABLE");
      rig.run("SET @a = 1");
      assertThat(rig.text("SELECT @a")).isNull();
      assertThat(rig.replaced()).isZero();

      try (Connection connection = rig.db.getConnection()) {
        rig.relay.reset();
        Rig.look(connection, "SELECT 1"); // The driver may report that it has reconnected.
        assertThat(text(connection, "SELECT concat(@@autocommit, @@tx_isolation)"))
            .isIn("0SERIALIZABLE", "OFFSERIALIZABLE");
      }
    }
  }

  @ParameterizedTest
  @CsvSource({
    "61000, 60",
    "72000, 8177",
    "40001, 1205",
    "42000, 1205",
    "S0005, 3960",
    "S0006, 3960"
  })
  void conflictsOnOracleAndSqlServerAreRetried(String state, int code) throws Exception {
    try (CisternDataSource db = new UnknownDriver().pool(1)) {
      AtomicInteger attempts = new AtomicInteger();
      db.inTransaction(
          TransactionOptions.defaults().withRetries(1),
          connection -> {
            if (attempts.incrementAndGet() == 1) {
              throw new SQLException("conflict", state, code);
            }
            return true;
          });
      assertThat(attempts).hasValue(2);
    }
  }

  @Test
  void postgresIsResetInPlaceWithoutPlPgSql() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      rig.admin.execute("DROP EXTENSION plpgsql");
      rig.run("PREPARE mine AS SELECT 1", "SET work_mem = '77MB'");

      assertThat(rig.text("SHOW work_mem")).isNotEqualTo("77MB");
      assertThatThrownBy(() -> rig.run("EXECUTE mine")).hasMessageContaining("does not exist");
      assertThat(rig.replaced()).isZero();
    }
  }

  @Test
  void duckDbKeepsItsInMemoryDatabase() throws Exception {
    try (CisternDataSource db = new CisternDataSource()) {
      db.setJdbcUrl("jdbc:duckdb:");
      db.setMaximumPoolSize(1);
      try (Connection connection = db.getConnection()) {
        execute(connection, "BEGIN; CREATE TABLE t AS SELECT 7 AS id; COMMIT");
      }
      try (Connection connection = db.getConnection()) {
        assertThatThrownBy(() -> connection.setClientInfo("ApplicationName", "mine"))
            .isInstanceOf(SQLException.class);
      }
      assertThat(Rig.text("SELECT id FROM t", db)).isEqualTo("7");
    }
  }

  /** Firebird's driver leaves one open for getClientInfo, and then refuses setReadOnly. */
  @Test
  void aTransactionThatThePoolsOwnGettersBeganIsEnded() throws Exception {
    UnknownDriver driver = new UnknownDriver();
    try (CisternDataSource db = driver.pool(1)) {
      db.getConnection().close();
      assertThat(driver.calls)
          .containsSubsequence("Connection.getClientInfo", "Connection.setAutoCommit");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"sequential", "replication"})
  void aSessionThatTheDriverOpensByItselfIsNotLentWithoutTheInitSql(String mode) throws Exception {
    try (Rig rig = new Rig(Target.MARIADB, 1)) {
      rig.db.setJdbcUrl(
          "jdbc:mariadb:%s://127.0.0.1:%d,localhost:%2$d/%s"
              .formatted(mode, rig.relay.port(), rig.database.name()));
      rig.db.setConnectionInitSql("SET time_zone = '+05:00'");
      try (Connection connection = rig.db.getConnection()) {
        connection.setReadOnly(true);
        look(connection, "SELECT 1");
      }
      assertThat(rig.settle().replaced()).isZero();
      try (Connection connection = rig.db.getConnection()) {
        connection.setReadOnly(mode.equals("sequential"));
        look(connection, "SELECT 1");
        rig.relay.reset();
        look(connection, "SELECT 1");
      }
      assertThat(rig.text("SELECT @@time_zone")).isEqualTo("+05:00");
    }
  }
}
