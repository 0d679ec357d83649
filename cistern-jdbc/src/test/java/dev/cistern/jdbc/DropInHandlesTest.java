package dev.cistern.jdbc;

import static dev.cistern.jdbc.Rig.execute;
import static dev.cistern.jdbc.Timing.spawn;
import static dev.cistern.jdbc.Timing.thrownInBudget;
import static dev.cistern.testbed.Database.text;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import java.io.Reader;
import java.io.StringReader;
import java.io.StringWriter;
import java.math.BigDecimal;
import java.net.URLConnection;
import java.sql.Array;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Types;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGConnection;
import org.postgresql.PGResultSetMetaData;
import org.postgresql.PGStatement;
import org.postgresql.copy.CopyManager;
import org.postgresql.core.BaseConnection;
import org.postgresql.util.PGobject;

/** What applications do with a driver's objects on other pools. */
@Execution(CONCURRENT)
class DropInHandlesTest {
  private static ResultSet row(Connection connection, String sql) throws SQLException {
    ResultSet rows = connection.createStatement().executeQuery(sql);
    rows.next();
    return rows;
  }

  private static String bound(Rig rig, String sql, Array array) throws SQLException {
    try (Connection connection = rig.db.getConnection();
        PreparedStatement query = connection.prepareStatement(sql)) {
      query.setArray(1, array);
      ResultSet rows = query.executeQuery();
      rows.next();
      return rows.getString(1);
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"POSTGRES", "H2"})
  void anArrayOutlastsItsConnection(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      rig.directly("INSERT INTO t VALUES (1), (2), (3)");
      Array array;
      Array decimals;
      try (Connection connection = rig.db.getConnection()) {
        array = connection.createArrayOf("integer", new Integer[] {1, 3, 5});
        decimals = connection.createArrayOf("numeric", new BigDecimal[] {new BigDecimal("2.00")});
        rig.db.evictConnection(connection);
      }

      ((Object[]) array.getArray())[0] = 2;

      assertThat((Object[]) array.getArray()).containsExactly(1, 3, 5);
      assertThat((Object[]) array.getArray(2, 2)).containsExactly(3, 5);
      assertThatThrownBy(() -> array.getArray(3, 2)).isInstanceOf(SQLException.class);
      assertThat(array.getBaseType()).isEqualTo(Types.INTEGER);
      assertThat(bound(rig, "SELECT sum(id) FROM t WHERE id = ANY(?)", array)).isEqualTo("4");
      assertThat(bound(rig, "SELECT sum(id) FROM t WHERE id = ANY(?)", decimals)).isEqualTo("2");
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "'[0:1]={7,NULL}'::int[]",
        "'{{a,\"b,c\"},{NULL,\"NULL\"}}'::text[]",
        "'{infinity,2024-03-31 02:30:00.123456}'::timestamp[]",
        "'{sad}'::mood[]"
      })
  void anArrayThatWasReadIsBoundLaterAsItWas(String literal) throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      rig.directly("CREATE TYPE mood AS ENUM ('sad')");
      Array array;
      try (Connection connection = rig.db.getConnection()) {
        array = row(connection, "SELECT " + literal).getArray(1);
        rig.db.evictConnection(connection);
      }

      assertThat(bound(rig, "SELECT ? = " + literal, array)).isEqualTo("t");
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      value = {
        "jdbc:             | '{NaN,1}'::numeric[]",
        "jdbc:             | '{1234.56}'::money[]",
        "jdbc:aws-wrapper: | '{12:00:00.123456}'::time[]",
        "jdbc:aws-wrapper: | '[0:1]={1,2}'::int[]"
      })
  void anArrayThatJavasTypesCannotHoldIsBoundLaterAsItWas(String scheme, String literal)
      throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      rig.db.setJdbcUrl(rig.db.getJdbcUrl().replace("jdbc:", scheme));
      Array array;
      try (Connection connection = rig.db.getConnection()) {
        array = row(connection, "SELECT " + literal).getArray(1);
        assertThat(connection.createArrayOf("date", new String[] {"today"})).isNotNull();
      }

      assertThat(bound(rig, "SELECT ? = " + literal, array)).isEqualTo("t");
    }
  }

  @Test
  void anArrayOfAnotherDatabaseIsNotRoundedWhenBoundLater() throws Exception {
    try (CisternDataSource db = new CisternDataSource()) {
      db.setJdbcUrl("jdbc:hsqldb:mem:arrays");
      Array array;
      try (Connection connection = db.getConnection()) {
        array = row(connection, "VALUES (ARRAY[1.25, 2.5])").getArray(1);
      }
      try (Connection connection = db.getConnection();
          PreparedStatement query =
              connection.prepareStatement(
                  "SELECT 1 FROM (VALUES (0)) WHERE ARRAY[1.25, 2.5] = ?")) {
        query.setArray(1, array);
        assertThat(query.executeQuery().next()).isTrue();
      }
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "POSTGRES | false | ARRAY[7, NULL, 9]",
        "POSTGRES | true  | ARRAY[7, NULL, 9]",
        "POSTGRES | false | ARRAY['7', NULL, '9']",
        "POSTGRES | false | ARRAY[7.5, NULL, 9]",
        "H2       | false | ARRAY[7, NULL, 9]"
      })
  void anArraysRowsReadAfterTheCloseAsBeforeIt(Target target, boolean early, String literal)
      throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      rig.db.setEarlyRelease(early);
      Array array;
      List<Object> before;
      try (Connection connection = rig.db.getConnection()) {
        array = row(connection, "SELECT " + literal).getArray(1);
        before = read(array);
      }
      rig.db.close();

      assertThat(read(array)).hasSizeGreaterThan(20).isEqualTo(before);
      assertThatThrownBy(() -> array.getResultSet().getInt(2)).isInstanceOf(SQLException.class);
      assertThatThrownBy(() -> array.getResultSet(3, 2)).isInstanceOf(SQLException.class);
    }
  }

  private static List<Object> read(Array array) throws SQLException {
    List<Object> seen = new ArrayList<>();
    for (ResultSet rows : List.of(array.getResultSet(), array.getResultSet(2, 2))) {
      seen.add(rows.getMetaData().getColumnCount());
      seen.add(rows.getMetaData().getColumnType(2));
      while (rows.next()) {
        Collections.addAll(seen, rows.getRow(), rows.getLong(1), rows.getObject("value"));
        Collections.addAll(seen, rows.getString(2), rows.getInt(2), rows.wasNull());
        Collections.addAll(seen, rows.getDouble(2), rows.getBigDecimal(2));
      }
      rows.close();
      seen.add(rows.isClosed());
    }
    return seen;
  }

  @Test
  void theRowsOfAClosedMatrixAreArrays() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      Array array;
      try (Connection connection = rig.db.getConnection()) {
        array = row(connection, "SELECT '{{1,2},{3,4}}'::int[]").getArray(1);
      }
      ResultSet rows = array.getResultSet();

      assertThat(rows.last()).isTrue();
      assertThat((Object[]) rows.getArray(2).getArray()).containsExactly(3, 4);
      assertThat(bound(rig, "SELECT (?::int[])[2]", rows.getArray(2))).isEqualTo("4");
    }
  }

  @Test
  void anArrayDoesNotKeepAnEarlyReleasedSession() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      rig.db.setEarlyRelease(true);
      rig.db.setConnectionTimeout(5000);
      rig.settle();
      try (Connection connection = rig.db.getConnection()) {
        Array array = connection.createArrayOf("int4", new Integer[] {4});

        assertThat(bound(rig, "SELECT (?::int[])[1]", array)).isEqualTo("4");
        ResultSet elements = array.getResultSet();
        elements.next();
        assertThat(elements.getInt(2)).isEqualTo(4);
      }
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void castsToADriversInterfacesWorkAndStayGuarded(boolean earlyRelease) throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      rig.db.setEarlyRelease(earlyRelease);
      rig.directly("INSERT INTO t VALUES (1)");
      Connection cast;
      try (Connection connection = rig.db.getConnection()) {
        cast = connection.unwrap(Connection.class);
        assertThat(text(cast, "SELECT pg_backend_pid()"))
            .isEqualTo(String.valueOf(((PGConnection) cast).getBackendPID()));
        var columns = (PGResultSetMetaData) row(cast, "SELECT id AS x FROM t").getMetaData();
        assertThat(columns.getBaseColumnName(1)).isEqualTo("id");
        assertThat(cast.prepareStatement("SELECT 1").unwrap(PreparedStatement.class))
            .isInstanceOf(PGStatement.class);
        ((PGConnection) cast).getCopyAPI().copyIn("COPY t FROM STDIN", new StringReader("2"));
      }

      assertThat(rig.rows()).containsExactly("1", "2");
      assertThatThrownBy(cast::createStatement).hasFieldOrPropertyWithValue("SQLState", "08003");
      assertThatThrownBy(((PGConnection) cast)::getCopyAPI)
          .hasFieldOrPropertyWithValue("SQLState", "08003");
    }
  }

  @Test
  void streamsCanBeMarked() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1);
        Connection connection = rig.db.getConnection()) {
      ResultSet row = row(connection, "SELECT 'GIF89a and so on'::bytea, 'abc'");
      assertThat(URLConnection.guessContentTypeFromStream(row.getBinaryStream(1)))
          .isEqualTo("image/gif");

      Reader letters = row.getCharacterStream(2);
      assertThat(letters.ready()).isTrue();
      letters.mark(3);
      assertThat(letters.skip(2)).isEqualTo(2);
      letters.reset();
      assertThat(letters.read()).isEqualTo('a');
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"POSTGRES", "POSTGRES_TLS"})
  void unwrappingIsFreeUntilSomethingIsSent(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      AtomicInteger commits = new AtomicInteger();
      rig.db.onCommit(commits::incrementAndGet);
      rig.settle();
      for (int i = 0; i < 3; i++) {
        try (Connection connection = rig.db.getConnection()) {
          connection.unwrap(PGConnection.class).addDataType("vector", PGobject.class);
          execute(connection, "SELECT 1");
        }
      }
      assertThat(rig.settle().db.stats().resets()).isZero();
      assertThat(commits).hasValue(0);
      assertThat(rig.log("WARN")).isEmpty();

      try (Connection connection = rig.db.getConnection()) {
        connection.unwrap(BaseConnection.class).execSQLUpdate("SET work_mem = '77MB'");
      }
      assertThat(rig.text("SHOW work_mem")).isNotEqualTo("77MB");
      assertThat(commits).hasPositiveValue();
    }
  }

  @Test
  void whatTheDriversSettersChangeWithoutSendingIsUndone() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      try (Connection connection = rig.db.getConnection()) {
        Connection driver = (Connection) connection.unwrap(PGConnection.class);
        driver.setNetworkTimeout(Runnable::run, 9000);
        driver.setAutoCommit(false);
        execute(connection, "INSERT INTO t VALUES (1)");
      }

      try (Connection next = rig.db.getConnection()) {
        assertThat(next.getNetworkTimeout()).isZero();
        execute(next, "INSERT INTO t VALUES (2)");
      }
      assertThat(rig.rows()).containsExactly("2");
    }
  }

  @OnServers
  void threadsThatShareAConnectionDoNotCostIt(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      for (int loan = 0; loan < 3; loan++) {
        try (Connection connection = rig.db.getConnection()) {
          List<Future<Boolean>> threads =
              Stream.generate(() -> spawn("sharer", () -> query(connection))).limit(4).toList();
          for (Future<Boolean> thread : threads) {
            thread.get();
          }
        }
      }
      assertThat(rig.settle().replaced()).isZero();
    }
  }

  private static boolean query(Connection connection) throws SQLException {
    for (int i = 0; i < 25; i++) {
      try (Statement statement = connection.createStatement()) {
        statement.execute("SELECT 1");
      }
    }
    return true;
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT getdatabaseencoding()",
        "SELECT * FROM {oj (VALUES (1)) a(id) LEFT OUTER JOIN t ON a.id = t.id}"
      })
  void harmlessSqlCostsNoReset(String sql) throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      rig.settle().run(sql);
      assertThat(rig.settle().db.stats().resets()).isZero();
      assertThat(rig.log("WARN")).isEmpty();
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aCopyEndsAtItsDeadline(boolean in) throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      rig.directly(
          "CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(5); RETURN NEW; END'",
          "CREATE TRIGGER slow BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION slow()");
      try (Connection connection = rig.db.getConnection()) {
        connection.setAutoCommit(false);
        CopyManager copy = connection.unwrap(PGConnection.class).getCopyAPI();

        Throwable thrown =
            thrownInBudget(
                () -> {
                  if (in) {
                    copy.copyIn("COPY t FROM STDIN", new StringReader("1"));
                  } else {
                    copy.copyOut("COPY (SELECT pg_sleep(5)) TO STDOUT", new StringWriter());
                  }
                });

        assertThat(thrown).isInstanceOf(SQLException.class);
        assertThatThrownBy(connection::commit).isInstanceOf(SQLException.class);
      }
      assertThat(rig.text("SELECT count(*) FROM t")).isEqualTo("0");
    }
  }
}
