package dev.cistern.jdbc;

import static dev.cistern.jdbc.Rig.eventually;
import static dev.cistern.jdbc.Rig.execute;
import static dev.cistern.jdbc.Timing.spawn;
import static dev.cistern.testbed.Database.text;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.mysql.cj.jdbc.JdbcConnection;
import java.io.StringReader;
import java.io.StringWriter;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyManager;
import org.postgresql.core.BaseConnection;
import org.postgresql.core.QueryExecutor;
import org.postgresql.jdbc.PgConnection;
import org.postgresql.largeobject.LargeObject;
import org.postgresql.largeobject.LargeObjectManager;

/** What {@code unwrap} gives for one of the driver's interfaces, and all that comes from it. */
class DriverInterfacesTest {
  @Test
  void nothingKeptReachesABorrowerWhoUnwrapsToo() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      List<ThrowingCallable> kept;
      Map<String, String> statuses;
      try (Connection first = rig.db.getConnection()) {
        BaseConnection driver = first.unwrap(BaseConnection.class);
        CopyManager copier = driver.getCopyAPI();
        CopyManager ownCopier = new CopyManager(driver);
        LargeObjectManager objects = driver.getLargeObjectAPI();
        QueryExecutor executor = driver.getQueryExecutor();
        statuses = driver.getParameterStatuses();
        kept =
            List.of(
                driver::rollback,
                driver::cancelQuery,
                driver::getNotifications,
                () -> driver.execSQLUpdate("ROLLBACK"),
                () -> copier.copyIn("COPY t FROM STDIN", new StringReader("2")),
                () -> ownCopier.copyOut("COPY t TO STDOUT", new StringWriter()),
                objects::createLO,
                executor::sendQueryCancel);
      }

      try (Connection next = rig.db.getConnection()) {
        next.unwrap(PGConnection.class);
        next.setAutoCommit(false);
        execute(next, "SET LOCAL application_name = 'next'", "INSERT INTO t VALUES (1)");
        assertThat(kept)
            .allSatisfy(
                call -> assertThatThrownBy(call).hasFieldOrPropertyWithValue("SQLState", "08003"));
        assertThat(statuses.get("APPLICATION_NAME")).isNotNull().isNotEqualTo("next");
        next.commit();
      }

      assertThat(rig.rows()).containsExactly("1");
      assertThat(rig.settle().replaced()).isZero();
    }
  }

  @Test
  void theSameHoldsForMySqlsDriver() throws Exception {
    try (Rig rig = new Rig(Target.MYSQL, 1)) {
      JdbcConnection driver;
      PreparedStatement statement;
      try (Connection first = rig.db.getConnection()) {
        driver = first.unwrap(JdbcConnection.class);
        assertThat(text(first, "SELECT CONNECTION_ID()")).isEqualTo(Long.toString(driver.getId()));
        statement = driver.clientPrepareStatement("INSERT INTO t VALUES (?)");
        statement.setInt(1, 1);
        statement.executeUpdate();
      }

      rig.db.inTransaction(
          next -> {
            next.unwrap(JdbcConnection.class);
            execute(next, "INSERT INTO t VALUES (2)");
            assertThatThrownBy(driver::rollback).hasFieldOrPropertyWithValue("SQLState", "08003");
            assertThatThrownBy(statement::execute).hasFieldOrPropertyWithValue("SQLState", "08003");
            assertThatThrownBy(driver::getId).isInstanceOf(IllegalStateException.class);
            return true;
          });

      assertThat(rig.rows()).containsExactly("1", "2");
      assertThat(rig.settle().replaced()).isZero();
    }
  }

  @Test
  void copiesLargeObjectsArraysAndNotificationsWorkAndKeepTheConnection() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      try (Connection connection = rig.db.getConnection()) {
        PGConnection driver = connection.unwrap(PGConnection.class);
        execute(connection, "LISTEN news", "NOTIFY news, 'hello'");
        assertThat(driver.getNotifications()[0].getParameter()).isEqualTo("hello");

        connection.setAutoCommit(false);
        LargeObjectManager objects = driver.getLargeObjectAPI();
        long id = objects.createLO();
        try (LargeObject object = objects.open(id)) {
          object.write("stored".getBytes(UTF_8));
        }
        assertThat(text(connection, "SELECT encode(lo_get(" + id + "), 'escape')"))
            .isEqualTo("stored");

        driver.getCopyAPI().copyIn("COPY t FROM STDIN", new StringReader("1\n2"));
        PreparedStatement insert = connection.prepareStatement("INSERT INTO t SELECT unnest(?)");
        insert.setArray(1, driver.createArrayOf("int4", new int[] {3, 4}));
        insert.execute();
        StringWriter rows = new StringWriter();
        driver.getCopyAPI().copyOut("COPY t TO STDOUT", rows);
        assertThat(rows).hasToString("1\n2\n3\n4\n");
        connection.commit();
      }
      assertThat(rig.rows()).hasSize(4);
      assertThat(rig.settle().replaced()).isZero();
    }
  }

  /** As Jdbi does on every borrow. */
  @Test
  void askingForTheLargeObjectApiSendsNothing() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      rig.settle();
      for (int n = 0; n < 3; n++) {
        try (Connection connection = rig.db.getConnection()) {
          connection.unwrap(PGConnection.class).getLargeObjectAPI();
        }
      }
      assertThat(rig.settle().db.stats().resets()).isZero();
      assertThat(rig.replaced()).isZero();
    }
  }

  @Test
  void theWayBackToTheDriversClassCostsTheConnection() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      PgConnection kept;
      try (Connection connection = rig.db.getConnection()) {
        kept = connection.unwrap(BaseConnection.class).unwrap(PgConnection.class);
      }
      rig.settle();
      assertThatThrownBy(() -> execute(kept, "SELECT 1")).isInstanceOf(SQLException.class);
    }
  }

  @Test
  void aCallThatOutlastsTheLoanEndsWithTheConnection() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      Connection connection = rig.db.getConnection();
      PGConnection driver = connection.unwrap(PGConnection.class);
      connection.setAutoCommit(false);
      Future<Throwable> call =
          spawn(
              "call",
              () ->
                  catchThrowable(
                      () -> ((BaseConnection) driver).execSQLUpdate("SELECT pg_sleep(60)")));
      eventually(
          () ->
              rig.admin.number(
                      "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'")
                  == 1);

      connection.close();

      assertThat(call.get(10, TimeUnit.SECONDS)).isInstanceOf(SQLException.class);
      assertThat(rig.text("SELECT 1")).isEqualTo("1");
    }
  }
}
