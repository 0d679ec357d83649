package dev.cistern.jdbc.internal.pgbouncer;

import static dev.cistern.jdbc.internal.pgbouncer.Bouncer.execute;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cistern.jdbc.CisternDataSource;
import dev.cistern.jdbc.Pooler;
import dev.cistern.testbed.Database;
import java.io.ByteArrayInputStream;
import java.io.StringReader;
import java.io.StringWriter;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGConnection;

/** What the driver sends by itself, where clients share server sessions. */
class DriversOwnSqlTest {
  @AutoClose private final Bouncer bouncer = new Bouncer(Pooler.TRANSACTION, 2);

  @Test
  void aDescribedStatementNeverRunsAnotherClientsSql() throws Exception {
    try (Connection a = bouncer.pool().getConnection();
        Connection b = bouncer.pool().getConnection();
        PreparedStatement ofA = a.prepareStatement("SELECT 'a'");
        PreparedStatement ofB = b.prepareStatement("SELECT 'b'")) {
      for (PreparedStatement statement : List.of(ofA, ofB)) {
        statement.getConnection().setAutoCommit(false);
        execute(statement.getConnection(), "SELECT 1");
        assertThat(statement.getMetaData().getColumnCount()).isOne();
      }
      for (int round = 0; round < 2; round++) {
        a.commit();
        b.commit();
        assertThat(first(ofA) + first(ofB)).isEqualTo("ab");
      }
    }
  }

  private static String first(PreparedStatement statement) throws SQLException {
    try (ResultSet row = statement.executeQuery()) {
      row.next();
      return row.getString(1);
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"TRANSACTION", "STATEMENT"})
  void describingLeavesNothingAndAnswersAsTheDriverDoes(Pooler mode) throws Exception {
    try (Bouncer single = new Bouncer(mode, 1);
        Connection connection = single.pool().getConnection()) {
      execute(connection, "CREATE TABLE s (id serial, name text)");
      try (PreparedStatement query = connection.prepareStatement("SELECT * FROM s WHERE id = ?");
          PreparedStatement delete = connection.prepareStatement("DELETE FROM s");
          PreparedStatement wrong = connection.prepareStatement("SELECT * FROM absent");
          PreparedStatement insert =
              connection.prepareStatement(
                  "INSERT INTO s (name) VALUES ('a')", Statement.RETURN_GENERATED_KEYS)) {
        ResultSetMetaData columns = query.getMetaData();
        assertThat(columns.getColumnName(2)).isEqualTo("name");
        assertThat(columns.isAutoIncrement(1)).isTrue();
        insert.executeUpdate();
        insert.getMetaData();
        assertThat(insert.getGeneratedKeys().next()).isTrue();
        assertThat(delete.getMetaData()).isNull();
        assertThatThrownBy(wrong::getMetaData).hasFieldOrPropertyWithValue("SQLState", "42P01");
      }
      assertThat(single.leftovers()).isEmpty();
      assertThat(Database.text(connection, "SELECT count(*) FROM s")).isEqualTo("1");
    }
  }

  @Test
  void theProofOfAnIdLeavesNothing() throws Exception {
    bouncer.direct.execute("CREATE TABLE s (id serial, n int)");
    CisternDataSource pool = bouncer.pool();
    for (String read : List.of("SELECT 1", "SELECT 1", "SELECT lastval()")) {
      pool.inTransaction(
          c -> {
            execute(c, "INSERT INTO s (n) VALUES (1)");
            return Database.text(c, read);
          });
    }
    assertThat(bouncer.leftovers()).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"setBlob", "largeObject", "copy", "keywords", "columns", "savepoint"})
  void whateverBeginsATransactionGivesItItsLevel(String first) throws Exception {
    bouncer.direct.execute("CREATE TABLE t (n int)");
    try (Connection connection = bouncer.pool().getConnection();
        PreparedStatement statement = connection.prepareStatement("SELECT n, ?::oid FROM t")) {
      PGConnection driver = connection.unwrap(PGConnection.class);
      ResultSetMetaData columns = statement.getMetaData();
      connection.setTransactionIsolation(Connection.TRANSACTION_SERIALIZABLE);
      connection.setAutoCommit(false);
      for (int round = 0; round < 2; round++) {
        switch (first) {
          case "setBlob" -> statement.setBlob(1, new ByteArrayInputStream(new byte[3]));
          case "largeObject" -> driver.getLargeObjectAPI().createLO();
          case "copy" -> driver.getCopyAPI().copyIn("COPY t FROM STDIN", new StringReader("1"));
          case "keywords" -> connection.getMetaData().getMaxColumnsInIndex();
          case "columns" -> columns.isNullable(1);
          default -> connection.setSavepoint();
        }
        assertThat(Database.text(connection, "SHOW transaction_isolation"))
            .isEqualTo("serializable");
        connection.commit();
      }
    }
    assertThat(
            bouncer.direct.number(
                "SELECT (SELECT count(*) FROM t) + count(*) FROM pg_largeobject_metadata"))
        .isEqualTo(List.of("setBlob", "largeObject", "copy").contains(first) ? 2 : 0);
  }

  @Test
  void aSetterAfterALookUpTakesEffect() throws Exception {
    try (Connection connection = bouncer.pool().getConnection()) {
      connection.setTransactionIsolation(Connection.TRANSACTION_SERIALIZABLE);
      connection.setAutoCommit(false);
      connection.createArrayOf("int4", new Integer[] {1});
      connection.setReadOnly(true);
      connection.getMetaData().getMaxColumnsInIndex();
      connection.setClientInfo("ApplicationName", "job");
      assertThat(
              Database.text(
                  connection,
                  "SELECT string_agg(current_setting(s), ' ') FROM unnest('{application_name,transaction_read_only,transaction_isolation}'::text[]) s"))
          .isEqualTo("job on serializable");
    }
  }

  @Test
  void aCopyThatWouldRunAtAWeakerLevelIsRefused() throws Exception {
    try (Connection connection = bouncer.pool().getConnection()) {
      connection.setTransactionIsolation(Connection.TRANSACTION_SERIALIZABLE);
      var copier = connection.unwrap(PGConnection.class).getCopyAPI();
      assertThatThrownBy(() -> copier.copyOut("COPY (SELECT 1) TO STDOUT", new StringWriter()))
          .hasMessageContainingAll("SERIALIZABLE", "in a transaction");
    }
  }
}
