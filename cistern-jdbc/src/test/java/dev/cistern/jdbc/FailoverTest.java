package dev.cistern.jdbc;

import static dev.cistern.jdbc.Rig.eventually;
import static dev.cistern.jdbc.Timing.assertWithin;
import static dev.cistern.jdbc.Timing.time;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cistern.Action;
import dev.cistern.Deadline;
import dev.cistern.junit.FailOnLeak;
import dev.cistern.testbed.Database;
import dev.cistern.testbed.MariaDb;
import dev.cistern.testbed.Postgres;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The pool leaves a server that has become read-only, and stays on one that always was. */
@FailOnLeak
class FailoverTest {
  private static final String WRITE = "DELETE FROM t";

  private static Postgres primary;
  private static Postgres standby;

  @BeforeAll
  static void startServers() {
    primary = Postgres.start();
    standby = primary.startStandby();
  }

  @AfterAll
  static void stopServers() {
    standby.close();
    primary.close();
  }

  private static Rig onTheStandby(int size) throws Exception {
    Rig rig = new Rig(Target.POSTGRES, primary.newDatabase(), size);
    standby.catchUpWith(primary);
    rig.relay.retarget(standby.port());
    return rig;
  }

  private static boolean writes(Rig rig, boolean inTransaction) {
    try {
      if (inTransaction) {
        rig.db.inTransaction(c -> c.createStatement().execute(WRITE));
      } else {
        rig.run(WRITE);
      }
      return true;
    } catch (SQLException e) {
      assertThat(e.getMessage()).contains("read-only");
      return false;
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void sessionsThatTurnReadOnlyCostOneWrite(boolean inTransaction) throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, primary.newDatabase(), 5).fill()) {
      // A role's own setting wins, but only in sessions that start from now on.
      rig.admin.execute(
          "ALTER ROLE " + rig.database.user() + " SET default_transaction_read_only = off",
          "ALTER ROLE postgres SET default_transaction_read_only = off");
      primary
          .admin()
          .execute(
              "ALTER SYSTEM SET default_transaction_read_only = on", "SELECT pg_reload_conf()");
      try {
        eventually(() -> rig.text("SHOW transaction_read_only").equals("on"));

        assertThat(IntStream.range(0, 20).filter(i -> !writes(rig, inTransaction))).hasSize(1);

        eventually(() -> rig.replaced() == 5 && rig.db.stats().idle() == 5);
        assertThat(rig.log("WARN")).singleElement().asString().contains("read-only");
        assertThat(rig.log("INFO")).hasSize(1);
      } finally {
        primary.set("default_transaction_read_only", "off");
      }
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aPoolLeftOnAStandbyMovesOnWithinASecond(boolean inTransaction) throws Exception {
    assertWithin(
        1000,
        () -> {
          try (Rig rig = onTheStandby(3).fill()) {
            rig.relay.retarget(primary.port());

            assertThat(writes(rig, inTransaction)).isFalse();

            return time(() -> eventually(() -> writes(rig, inTransaction)));
          }
        });
  }

  @Test
  void aPoolLeftOnAStandbyMovesOnAfterAFullHeap() throws Exception {
    AtomicBoolean full = new AtomicBoolean();
    try (Rig rig = onTheStandby(1)) {
      rig.db.setCredentialsProvider(
          () -> {
            if (full.getAndSet(false)) {
              throw new OutOfMemoryError();
            }
            return Credentials.of(rig.database.user(), rig.database.password());
          });
      rig.fill();
      full.set(true);
      eventually(() -> !writes(rig, false) && !full.get());
      rig.relay.retarget(primary.port());

      eventually(() -> writes(rig, false));

      assertThat(rig.replaced()).isOne();
    }
  }

  @Test
  void aPoolThatPointsAtAReplicaDoesNotChurn() throws Exception {
    try (Rig rig = onTheStandby(3).fill()) {
      int connects = rig.relay.accepted();
      for (Deadline end = Deadline.after(ofMillis(1500)); !end.isExpired(); Thread.sleep(10)) {
        assertThat(writes(rig, false)).isFalse();
      }

      assertThat(rig.replaced()).isZero();
      assertThat(rig.relay.accepted()).isLessThanOrEqualTo(connects + 3);
      assertThat(rig.log("WARN")).hasSize(1);
    }
  }

  @OnServers
  void aBorrowerWhoAskedForReadOnlyTriggersNothing(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1).fill()) {
      int connects = rig.relay.accepted();
      String session =
          target.isPostgres()
              ? "SET default_transaction_read_only = on"
              : "SET SESSION TRANSACTION READ ONLY";
      List<Action<SQLException>> readers =
          List.of(
              () -> rig.run("START TRANSACTION READ ONLY", WRITE),
              () -> rig.run(session, WRITE),
              () ->
                  rig.db.inTransaction(
                      TransactionOptions.defaults().withReadOnly(true),
                      c -> c.createStatement().execute(WRITE)));

      for (Action<SQLException> reader : readers) {
        assertThatThrownBy(reader::run).isInstanceOf(SQLException.class);
      }

      rig.run(WRITE);
      assertThat(rig.relay.accepted()).isEqualTo(connects);
      assertThat(rig.log("WARN")).noneMatch(line -> line.contains("read-only server"));
    }
  }

  @Test
  void aMariaDbThatTurnsReadOnlyIsLeftForTheNewPrimary() throws Exception {
    try (MariaDb old = MariaDb.start()) {
      for (Target target : List.of(Target.MARIADB, Target.MYSQL)) {
        try (Rig rig = new Rig(target, 3)) {
          Database login = rig.database;
          old.admin()
              .execute(
                  "SET GLOBAL read_only = 0",
                  "CREATE DATABASE " + login.name(),
                  "CREATE TABLE %s.t (id int)".formatted(login.name()),
                  "GRANT ALL ON %s.* TO %s IDENTIFIED BY '%s'"
                      .formatted(login.name(), login.user(), login.password()));
          rig.relay.retarget(old.port());
          rig.fill();
          old.admin().execute("SET GLOBAL read_only = 1");

          // The name still leads to the old server, as it does until its record has changed.
          assertThat(writes(rig, false)).isFalse();
          rig.fill();
          assertThat(writes(rig, true)).isFalse();
          rig.relay.retarget(login.port());

          assertThat(time(() -> eventually(() -> writes(rig, false)))).isLessThan(ofSeconds(3));
        }
      }
    }
  }
}
