package dev.cistern.jdbc;

import static dev.cistern.jdbc.Rig.eventually;
import static dev.cistern.jdbc.Rig.execute;
import static dev.cistern.jdbc.Timing.spawn;
import static dev.cistern.testbed.Database.text;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.mysql.cj.jdbc.JdbcConnection;
import com.mysql.cj.jdbc.JdbcStatement;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.StringReader;
import java.io.StringWriter;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGConnection;
import org.postgresql.PGStatement;
import org.postgresql.copy.CopyManager;
import org.postgresql.copy.PGCopyOutputStream;
import org.postgresql.core.BaseConnection;
import org.postgresql.core.Oid;
import org.postgresql.core.QueryExecutor;
import org.postgresql.fastpath.Fastpath;
import org.postgresql.jdbc.PgArray;
import org.postgresql.jdbc.PgConnection;
import org.postgresql.jdbc.PreferQueryMode;
import org.postgresql.largeobject.LargeObject;
import org.postgresql.largeobject.LargeObjectManager;
import org.postgresql.util.PGmoney;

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
      try (Connection first = rig.db.getConnection()) {
        driver = first.unwrap(JdbcConnection.class);
        assertThat(text(first, "SELECT CONNECTION_ID()")).isEqualTo(Long.toString(driver.getId()));
        assertThat(driver.getServerVersion().getMajor()).isPositive();
        assertThat(driver.isSameResource(driver)).isTrue();
        driver.ping();
        var unused = driver.lowerCaseTableNames();
        first.createStatement().unwrap(JdbcStatement.class).enableStreamingResults();
      }

      rig.db.inTransaction(
          next -> {
            next.unwrap(JdbcConnection.class);
            execute(next, "INSERT INTO t VALUES (1)");
            assertThatThrownBy(driver::rollback).hasFieldOrPropertyWithValue("SQLState", "08003");
            assertThatThrownBy(driver::getId).isInstanceOf(IllegalStateException.class);
            return true;
          });

      assertThat(rig.rows()).containsExactly("1");
      assertThat(rig.settle().replaced()).isZero();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"infile", "user", "property", "comment", "lock", "queryMode", "times"})
  void whatNoResetUndoesInTheDriverCostsTheConnection(String change) throws Exception {
    try (Rig rig = new Rig(change.matches("queryMode|times") ? Target.POSTGRES : Target.MYSQL, 1)) {
      try (Connection c = rig.db.getConnection()) {
        switch (change) {
          case "infile" ->
              c.createStatement()
                  .unwrap(JdbcStatement.class)
                  .setLocalInfileInputStream(new ByteArrayInputStream(new byte[1]));
          case "user" -> c.unwrap(JdbcConnection.class).changeUser("root", "");
          case "property" -> c.unwrap(JdbcConnection.class).getPropertySet();
          case "comment" -> c.unwrap(JdbcConnection.class).setStatementComment("tenant");
          case "times" -> c.unwrap(BaseConnection.class).getTimestampUtils();
          case "lock" -> c.unwrap(JdbcConnection.class).getConnectionLock();
          default ->
              c.unwrap(BaseConnection.class)
                  .getQueryExecutor()
                  .setPreferQueryMode(PreferQueryMode.SIMPLE);
        }
      }
      assertThat(rig.settle().replaced()).isOne();
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void theDriversOptionsAreRestoredWithAndWithoutAPooler(boolean pooler) throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      if (pooler) {
        rig.db.setPooler(Pooler.TRANSACTION);
      }
      try (Connection first = rig.db.getConnection()) {
        PGConnection driver = first.unwrap(PGConnection.class);
        driver.setDefaultFetchSize(7);
        driver.addDataType("inet", PGmoney.class);
      }
      try (Connection next = rig.db.getConnection()) {
        assertThat(next.createStatement().getFetchSize()).isZero();
        assertThat(next.unwrap(BaseConnection.class).getTypeInfo().getPGobject("inet")).isNull();
      }
      assertThat(rig.settle().replaced()).isZero();
    }
  }

  @Test
  void theDriversOwnClassesCanBeBuiltOnIt() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      PGCopyOutputStream copy;
      try (Connection connection = rig.db.getConnection()) {
        BaseConnection driver = connection.unwrap(BaseConnection.class);
        ResultSet elements = new PgArray(driver, Oid.INT4_ARRAY, "{4,5}").getResultSet();
        assertThat(elements.next()).isTrue();
        assertThat(elements.getInt(2)).isEqualTo(4);
        assertThat(driver.prepareStatement("SELECT 1")).isInstanceOf(PGStatement.class);

        Map<String, String> statuses = driver.getParameterStatuses();
        execute(connection, "SET application_name = 'mine'");
        assertThat(statuses).containsEntry("application_name", "mine");

        driver.getLargeObjectAPI();
        copy = new PGCopyOutputStream(driver, "COPY t FROM STDIN");
        copy.write('1');
        copy.endCopy();
      }
      assertThat(copy.getHandledRowCount()).isOne();
      copy.close();
      assertThat(rig.settle().replaced()).isZero();
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aCastWorksAndItsResultsNameItsStatements(boolean pooler) throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      if (pooler) {
        rig.db.setPooler(Pooler.TRANSACTION);
      }
      try (Connection connection = rig.db.getConnection()) {
        Connection cast = connection.unwrap(Connection.class);
        assertThat(cast).isInstanceOf(PGConnection.class);
        PreparedStatement statement = cast.prepareStatement("SELECT 1");
        assertThat(statement.executeQuery().getStatement()).isSameAs(statement);
      }
    }
  }

  /** For these the driver begins a transaction without its read-only mode. */
  @ParameterizedTest
  @CsvSource({
    "copy, false",
    "copy, true",
    "class, false",
    "objects, false",
    "objects, true",
    "blob, false",
    "blob, true"
  })
  void aReadOnlyTransactionIsOneWhateverBeginsIt(String first, boolean pooler) throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      if (pooler) {
        rig.db.setPooler(Pooler.TRANSACTION);
      }
      long stored =
          rig.db.inTransaction(c -> c.unwrap(PGConnection.class).getLargeObjectAPI().createLO());
      SqlWork<?> work =
          c -> {
            switch (first) {
              case "copy" -> copyOut(c.unwrap(PGConnection.class));
              case "class" -> copyOut(c.unwrap(PgConnection.class));
              case "objects" ->
                  c.unwrap(PGConnection.class)
                      .getLargeObjectAPI()
                      .open(stored, LargeObjectManager.READ);
              default -> c.prepareStatement("SELECT ?").setBlob(1, InputStream.nullInputStream());
            }
            return c.createStatement().execute("INSERT INTO t VALUES (1)");
          };
      assertThatThrownBy(
              () -> rig.db.inTransaction(TransactionOptions.defaults().withReadOnly(true), work))
          .hasFieldOrPropertyWithValue("SQLState", "25006");
    }
  }

  private static void copyOut(PGConnection driver) {
    assertThatCode(() -> driver.getCopyAPI().copyOut("COPY t TO STDOUT", new StringWriter()))
        .doesNotThrowAnyException();
  }

  @Test
  void aCopyThatTheLoanOutlivedDoesNotEndInSilence() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      PGCopyOutputStream copy;
      try (Connection connection = rig.db.getConnection()) {
        copy = new PGCopyOutputStream(connection.unwrap(PGConnection.class), "COPY t FROM STDIN");
        copy.write('1');
      }
      assertThatThrownBy(copy::close).isInstanceOf(IOException.class);
      assertThat(rig.rows()).isEmpty();
    }
  }

  @Test
  @SuppressWarnings("deprecation")
  void aKeptFastpathCannotRenumberTheNextBorrowersFunctions() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      Fastpath kept;
      try (Connection first = rig.db.getConnection()) {
        PGConnection driver = first.unwrap(PGConnection.class);
        kept = driver.getFastpathAPI();
        kept.addFunction("mine", 7);
        assertThat(driver.getFastpathAPI().getID("mine")).isEqualTo(7);
      }
      kept.addFunction("lo_creat", 0);
      long id =
          rig.db.inTransaction(c -> c.unwrap(PGConnection.class).getLargeObjectAPI().createLO());
      assertThat(id).isPositive();
    }
  }

  /** The server answers the cancelled query before it closes the request's own connection. */
  @Test
  void aCancelFromAnotherThreadMayFinish() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      for (int round = 0; round < 10; round++) {
        try (Connection connection = rig.db.getConnection()) {
          PGConnection driver = connection.unwrap(PGConnection.class);
          Future<Throwable> unused =
              spawn(
                  "cancel",
                  () -> {
                    eventually(() -> isSleeping(rig));
                    return catchThrowable(driver::cancelQuery);
                  });
          assertThatThrownBy(() -> execute(connection, "SELECT pg_sleep(60)"))
              .hasFieldOrPropertyWithValue("SQLState", "57014");
        }
      }
      // A starved machine may take longer over one than the pool waits.
      assertThat(rig.settle().replaced()).isLessThan(3);
    }
  }

  private static boolean isSleeping(Rig rig) {
    return rig.admin.number(
            "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'")
        == 1;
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
      eventually(() -> isSleeping(rig));

      connection.close();

      assertThat(call.get(10, TimeUnit.SECONDS)).isInstanceOf(SQLException.class);
      assertThat(rig.text("SELECT 1")).isEqualTo("1");
    }
  }
}
