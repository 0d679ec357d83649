package dev.cistern.jdbc;

import static org.assertj.core.api.Assertions.assertThat;

import com.zaxxer.hikari.HikariDataSource;
import dev.cistern.jdbc.internal.driver.DriverSocket;
import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.io.Reader;
import java.io.StringReader;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.math.BigDecimal;
import java.sql.Array;
import java.sql.Blob;
import java.sql.CallableStatement;
import java.sql.Clob;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.JDBCType;
import java.sql.NClob;
import java.sql.ParameterMetaData;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.SQLType;
import java.sql.SQLXML;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.Executor;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Calls every method of the JDBC interfaces on Cistern and on HikariCP, each on a fresh loan. */
@Tag("wide")
class HikariDifferenceTest {
  private static Map<Class<?>, SqlWork<Object>> subjects(boolean postgres) {
    Map<Class<?>, SqlWork<Object>> all = new LinkedHashMap<>();
    all.put(Connection.class, c -> c);
    all.put(DatabaseMetaData.class, Connection::getMetaData);
    all.put(Statement.class, Connection::createStatement);
    all.put(PreparedStatement.class, HikariDifferenceTest::prepare);
    all.put(CallableStatement.class, HikariDifferenceTest::call);
    all.put(ParameterMetaData.class, c -> prepare(c).getParameterMetaData());
    all.put(ResultSet.class, c -> row(c, "SELECT id FROM t"));
    all.put(ResultSetMetaData.class, c -> row(c, "SELECT id FROM t").getMetaData());
    String large = postgres ? "SELECT lo_from_bytea(0, 'abc')" : "SELECT 'abc'";
    all.put(Blob.class, c -> row(c, large).getBlob(1));
    all.put(Clob.class, c -> row(c, large).getClob(1));
    if (postgres) {
      all.put(Array.class, c -> row(c, "SELECT ARRAY[1, 2]").getArray(1));
      all.put(SQLXML.class, c -> row(c, "SELECT '<a/>'").getSQLXML(1));
    } else {
      all.put(NClob.class, c -> row(c, large).getNClob(1));
    }
    return all;
  }

  private static PreparedStatement prepare(Connection connection) throws SQLException {
    PreparedStatement query = connection.prepareStatement("SELECT id FROM t WHERE id = ?");
    query.setInt(1, 1);
    return query;
  }

  private static CallableStatement call(Connection connection) throws SQLException {
    CallableStatement call = connection.prepareCall("{? = call one()}");
    call.registerOutParameter(1, java.sql.Types.INTEGER);
    call.execute();
    return call;
  }

  private static ResultSet row(Connection connection, String sql) throws SQLException {
    ResultSet rows =
        connection
            .createStatement(ResultSet.TYPE_SCROLL_INSENSITIVE, ResultSet.CONCUR_UPDATABLE)
            .executeQuery(sql);
    rows.next();
    return rows;
  }

  private static Object argument(Method method, Class<?> type) {
    Map<Class<?>, Object> samples = new HashMap<>();
    samples.put(int.class, 1);
    samples.put(long.class, 1L);
    samples.put(boolean.class, true);
    samples.put(
        String.class,
        method.getName().matches("execute.*|prepare.*|addBatch|nativeSQL") ? "SELECT 1" : "id");
    samples.put(byte[].class, new byte[] {'b'});
    samples.put(Object.class, 1);
    samples.put(Object[].class, new Object[] {1});
    samples.put(BigDecimal.class, BigDecimal.ONE);
    samples.put(Class.class, String.class);
    samples.put(SQLType.class, JDBCType.INTEGER);
    samples.put(Map.class, new HashMap<>());
    samples.put(Properties.class, new Properties());
    samples.put(InputStream.class, new ByteArrayInputStream(new byte[] {'1'}));
    samples.put(Reader.class, new StringReader("1"));
    samples.put(Executor.class, (Executor) Runnable::run);
    return samples.getOrDefault(
        type, java.lang.reflect.Array.get(java.lang.reflect.Array.newInstance(type, 1), 0));
  }

  private static String outcome(DataSource pool, SqlWork<Object> subject, Method method)
      throws Exception {
    Connection connection = pool.getConnection();
    try {
      connection.setAutoCommit(false);
      Object[] arguments =
          Stream.of(method.getParameterTypes()).map(type -> argument(method, type)).toArray();
      return shown(method.invoke(subject.run(connection), arguments));
    } catch (InvocationTargetException e) {
      return e.getCause() instanceof SQLException sql
          ? sql.getClass().getSimpleName() + " " + sql.getSQLState()
          : e.getCause().getClass().getSimpleName();
    } finally {
      // HikariCP would pass some of these on to the next call.
      if (pool instanceof HikariDataSource hikari
          && method.getDeclaringClass() == Connection.class
          && method.getName().matches("set.*|abort")) {
        hikari.evictConnection(connection);
      } else {
        connection.close();
      }
    }
  }

  private static String shown(Object value) throws SQLException {
    if (value instanceof ResultSet rows) {
      return "rows of " + rows.getMetaData().getColumnCount();
    }
    if (value != null && value.getClass().isArray()) {
      return Arrays.deepToString(new Object[] {value});
    }
    return value == null || value instanceof Comparable || value instanceof Map
        ? String.valueOf(value)
        : "an object";
  }

  @ParameterizedTest
  @EnumSource(names = {"POSTGRES", "MARIADB"})
  void everyMethodAnswersAlike(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1);
        HikariDataSource hikari = new HikariDataSource()) {
      rig.directly(
          "INSERT INTO t VALUES (1)",
          target.isPostgres()
              ? "CREATE FUNCTION one() RETURNS int LANGUAGE sql AS 'SELECT 1'"
              : "CREATE FUNCTION one() RETURNS int DETERMINISTIC RETURN 1");
      rig.db.setJdbcUrl(rig.database.url());
      hikari.setJdbcUrl(rig.database.url());
      hikari.setUsername(rig.database.user());
      hikari.setPassword(rig.database.password());
      hikari.setMaximumPoolSize(1);

      List<String> differences = new ArrayList<>();
      int calls = 0;
      for (var subject : subjects(target.isPostgres()).entrySet()) {
        for (Method method : methodsOf(subject.getKey())) {
          String ours = outcome(rig.db, subject.getValue(), method);
          // MariaDB's driver shows its properties in the URL.
          ours = ours.replace("&socketFactory=" + DriverSocket.FACTORY, "");
          String theirs = outcome(hikari, subject.getValue(), method);
          calls++;
          if (!ours.equals(theirs)) {
            differences.add(
                "%s.%s: %s, not %s"
                    .formatted(subject.getKey().getSimpleName(), method.getName(), ours, theirs));
          }
        }
      }

      assertThat(calls).isGreaterThan(800);
      assertThat(differences).isEmpty();
    }
  }

  private static List<Method> methodsOf(Class<?> type) {
    return Stream.of(type.getMethods())
        .filter(method -> !Modifier.isStatic(method.getModifiers()))
        .sorted(Comparator.comparing(Method::toString))
        .toList();
  }
}
