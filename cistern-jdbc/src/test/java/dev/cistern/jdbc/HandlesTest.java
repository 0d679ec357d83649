package dev.cistern.jdbc;

import static dev.cistern.jdbc.Rig.eventually;
import static dev.cistern.jdbc.Rig.execute;
import static dev.cistern.jdbc.Timing.spawn;
import static dev.cistern.testbed.Database.text;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import dev.cistern.Action;
import dev.cistern.junit.FailOnLeak;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.Reader;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.sql.Array;
import java.sql.Blob;
import java.sql.CallableStatement;
import java.sql.Clob;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Types;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGConnection;

/** Closing a connection tidies up after its borrower, and cuts off all that it gave out. */
@FailOnLeak
@Execution(CONCURRENT)
class HandlesTest {
  @OnAll
  void closingRollsBackAndClosesWhatWasLeftOpen(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      Connection connection = rig.db.getConnection();
      connection.setAutoCommit(false);
      Statement statement = connection.createStatement();
      statement.execute("INSERT INTO t VALUES (1)");
      ResultSet rows = statement.executeQuery("SELECT 1");

      connection.close();

      assertThat(List.of(connection.isClosed(), statement.isClosed(), rows.isClosed()))
          .containsOnly(true);

      assertThat(rig.text("SELECT count(*) FROM t")).isEqualTo("0");
      assertThat(rig.replaced()).isZero();
    }
  }

  @Test
  void everyStatementIsClosedInWhateverOrderTheOthersWere() throws Exception {
    UnknownDriver driver = new UnknownDriver();
    try (CisternDataSource db = driver.pool(1)) {
      try (Connection connection = db.getConnection()) {
        driver.calls.clear();
        List<Statement> open = new ArrayList<>();
        Random random = new Random(3);
        for (int i = 0; i < 300; i++) {
          open.add(connection.createStatement());
          if (random.nextBoolean()) {
            open.remove(random.nextInt(open.size())).close();
          }
        }
      }

      assertThat(driver.calls).filteredOn("Statement.close"::equals).hasSize(300);
    }
  }

  private static List<Object> state(Connection c) throws SQLException {
    return Arrays.asList(
        c.getAutoCommit(),
        c.isReadOnly(),
        c.getTransactionIsolation(),
        c.getCatalog(),
        c.getSchema(),
        c.getNetworkTimeout(),
        c.getHoldability(),
        catchThrowable(c::getTypeMap) == null ? c.getTypeMap() : null,
        c.getClientInfo(),
        c.getWarnings(),
        c.createStatement().getQueryTimeout());
  }

  @ParameterizedTest
  @MethodSource("targetsAndRoutes")
  void everySetterIsUndone(Target target, boolean unwrapped, boolean autoCommit) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      rig.db.setAutoCommit(autoCommit);
      if (unwrapped && target.isServer()) {
        rig.db.setSessionReset(SessionReset.NEVER); // Or the connection would be replaced.
      }
      List<Object> before;
      Class<? extends Connection> driver;
      try (Connection direct = rig.connect();
          Connection connection = rig.db.getConnection()) {
        driver = direct.getClass();
        before = state(connection);
      }

      try (Connection handle = rig.db.getConnection()) {
        Connection c = unwrapped ? handle.unwrap(driver) : handle;
        List<Action<SQLException>> setters =
            List.of(
                () -> c.setTransactionIsolation(Connection.TRANSACTION_READ_UNCOMMITTED),
                () -> c.setReadOnly(true),
                () -> c.setNetworkTimeout(Runnable::run, 9000),
                () -> c.setHoldability(3 - c.getHoldability()),
                () -> c.setTypeMap(new HashMap<>(Map.of("point", String.class))),
                () -> c.setClientInfo("ApplicationName", "intruder"),
                () -> c.setCatalog("information_schema"),
                () -> c.setSchema("INFORMATION_SCHEMA"),
                () -> c.createStatement().setQueryTimeout(9),
                () -> c.setAutoCommit(!autoCommit));
        // Each driver refuses some.
        assertThat(setters.stream().filter(setter -> catchThrowable(setter::run) == null))
            .hasSizeGreaterThan(5);
      }

      try (Connection next = rig.db.getConnection()) {
        assertThat(state(next)).isEqualTo(before);
        execute(next, "INSERT INTO t VALUES (1)");
      }
      assertThat(rig.rows()).hasSize(autoCommit ? 1 : 0);
      assertThat(rig.replaced()).isEqualTo(unwrapped && !target.isServer() ? 1 : 0);
    }
  }

  static Stream<Object[]> targetsAndRoutes() {
    return Stream.of(Target.POSTGRES, Target.MARIADB, Target.MYSQL, Target.H2, Target.SQLITE)
        .flatMap(
            target ->
                Stream.of(
                    new Object[] {target, false, true},
                    new Object[] {target, false, false},
                    new Object[] {target, true, true}));
  }

  @Test
  void aSearchPathOfSeveralSchemasSurvivesSetSchema() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1, "currentSchema=a,b,public")) {
      try (Connection connection = rig.db.getConnection()) {
        connection.setSchema("public");
      }

      assertThat(rig.text("SHOW search_path")).isEqualTo("a,b,public");
    }
  }

  @Test
  void theConfiguredDefaultsApply() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      rig.db.setAutoCommit(false);
      rig.db.setReadOnly(true);
      rig.db.setTransactionIsolation("TRANSACTION_SERIALIZABLE");
      rig.db.setSchema("pg_catalog");
      rig.db.setNetworkTimeout(9000);
      rig.db.setConnectionTestQuery("SELECT 1");

      for (int i = 0; i < 2; i++) {
        try (Connection connection = rig.db.getConnection()) {
          assertThat(state(connection))
              .startsWith(false, true, 8, rig.database.name(), "pg_catalog", 9000);
          execute(connection, "RESET ALL");
          connection.commit();
        }
      }
    }
  }

  /** Returns one of everything that can be reached through a connection, by its interface. */
  private static Map<Class<?>, Object> everything(Target target, Connection c) throws Exception {
    Map<Class<?>, Object> all = new LinkedHashMap<>();
    c.setAutoCommit(false);
    PreparedStatement query = c.prepareStatement("SELECT id AS label FROM t");
    query.setFetchSize(target == Target.MYSQL ? 0 : 1);
    ResultSet rows = query.executeQuery();
    rows.next();
    all.put(Connection.class, c);
    all.put(Statement.class, c.getMetaData().getConnection().createStatement());
    all.put(PreparedStatement.class, query);
    all.put(ResultSet.class, rows);
    all.put(ResultSetMetaData.class, rows.getMetaData());
    all.put(DatabaseMetaData.class, c.getMetaData());
    if (target.isPostgres()) {
      execute(c, "DECLARE cur CURSOR FOR SELECT 1");
      ResultSet values =
          c.createStatement()
              .executeQuery(
                  "SELECT lo_from_bytea(0, 'abcdef'), ARRAY['1'::money], 'cur'::refcursor");
      values.next();
      all.put(Blob.class, values.getBlob(1));
      all.put(InputStream.class, values.getBlob(1).getBinaryStream());
      all.put(OutputStream.class, values.getBlob(1).setBinaryStream(1));
      all.put(Clob.class, values.getClob(1));
      all.put(Reader.class, values.getClob(1).getCharacterStream());
      all.put(Array.class, values.getObject(2));
      all.put(ResultSet.class, values.getObject(3));
      all.put(CallableStatement.class, c.prepareCall("{call now()}"));
      all.put(java.sql.ParameterMetaData.class, query.getParameterMetaData());
    }
    return all;
  }

  private static Object argument(Class<?> type) {
    Map<Class<?>, Object> samples =
        Map.of(
            int.class,
            1,
            long.class,
            1L,
            boolean.class,
            true,
            String.class,
            "DELETE FROM t",
            byte[].class,
            new byte[2],
            char[].class,
            new char[2],
            Class.class,
            PGConnection.class,
            java.util.concurrent.Executor.class,
            (java.util.concurrent.Executor) Runnable::run);
    return samples.containsKey(type)
        ? samples.get(type)
        : java.lang.reflect.Array.get(java.lang.reflect.Array.newInstance(type, 1), 0);
  }

  @OnAll
  void noMethodOfAStaleHandleTouchesTheNextBorrower(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      rig.directly("INSERT INTO t VALUES (1), (2), (3)");
      Map<Class<?>, Object> stale;
      try (Connection connection = rig.db.getConnection()) {
        stale = everything(target, connection);
      }

      try (Connection next = rig.db.getConnection()) {
        next.setAutoCommit(false);
        execute(next, "INSERT INTO t VALUES (4)");
        List<Object> before = state(next);
        long trips = target.isServer() ? rig.relay.roundTrips() + rig.relay.accepted() : 0;
        int refused = 0;
        for (Map.Entry<Class<?>, Object> handle : stale.entrySet()) {
          for (Method method : handle.getKey().getMethods()) {
            if (method.getDeclaringClass() != Object.class
                && !Modifier.isStatic(method.getModifiers())) {
              refused += isRefused(handle.getValue(), method) ? 1 : 0;
            }
          }
          assertThat(handle.getValue().toString()).isNotEmpty();
        }

        assertThat(refused).isGreaterThan(500);
        if (target.isServer()) {
          assertThat(rig.relay.roundTrips() + rig.relay.accepted()).isEqualTo(trips);
        }
        assertThat(state(next)).isEqualTo(before);
        assertThat(text(next, "SELECT count(*) FROM t")).isEqualTo("4");
        next.rollback();
        assertThat(rig.db.stats().inUse()).isOne();
      }
      assertThat(rig.rows()).hasSize(3);
      assertThat(rig.replaced()).isZero();
    }
  }

  private static boolean isRefused(Object handle, Method method) throws IllegalAccessException {
    try {
      method.invoke(
          handle, Stream.of(method.getParameterTypes()).map(HandlesTest::argument).toArray());
      return false;
    } catch (InvocationTargetException e) {
      return e.getCause() instanceof SQLException sql && "08003".equals(sql.getSQLState());
    }
  }

  @OnAll
  void gettersThatNeedNoServerKeepWorking(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      ResultSetMetaData columns;
      DatabaseMetaData database;
      try (Connection connection = rig.db.getConnection()) {
        columns =
            connection.createStatement().executeQuery("SELECT id AS label FROM t").getMetaData();
        database = connection.getMetaData();
      }

      assertThat(columns.getColumnCount()).isOne();
      assertThat(columns.getColumnLabel(1)).isEqualToIgnoringCase("label");
      assertThat(columns.getColumnName(1)).isNotEmpty();
      assertThat(columns.getColumnType(1)).isEqualTo(Types.INTEGER);
      assertThatThrownBy(() -> columns.getColumnLabel(2)).isInstanceOf(SQLException.class);
      assertThat(database.getDatabaseProductName()).isNotEmpty();
    }
  }

  @Test
  void whatAHandleGivesLeadsBackToHandles() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1);
        Connection connection = rig.db.getConnection();
        PreparedStatement query = connection.prepareStatement("SELECT ?")) {
      query.setArray(1, connection.createArrayOf("int", new Integer[] {1, 2}));
      ResultSet rows = query.executeQuery();
      rows.next();

      assertThat(rows.getStatement()).isSameAs(query);
      assertThat((Integer[]) rows.getArray(1).getArray()).containsExactly(1, 2);
      assertThat(
              List.of(
                  query.getConnection(),
                  rows.getArray(1).getResultSet().getStatement().getConnection(),
                  connection.getMetaData().getSchemas().getStatement().getConnection(),
                  connection.unwrap(Connection.class).createStatement().getConnection(),
                  connection.unwrap(CisternConnection.class)))
          .containsOnly(connection);
    }
  }

  @OnServers
  void closingUnderARunningQueryStopsItAndCostsTheConnection(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      Connection connection = rig.db.getConnection();
      String session = text(connection, target.sessionIdQuery());
      Future<?> query = spawn("query", () -> text(connection, target.endlessQuery()));
      eventually(() -> rig.running() == 1);

      connection.close();

      assertThatThrownBy(query::get).hasCauseInstanceOf(SQLException.class);
      assertThat(rig.text(target.sessionIdQuery())).isNotEqualTo(session);
      eventually(() -> rig.running() == 0);
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "jdbc:h2:mem:kept",
        "jdbc:h2:mem:",
        "jdbc:sqlite::memory:",
        "jdbc:sqlite:file:kept?mode=memory&cache=shared"
      })
  void noEvictionEndsAnInMemoryDatabase(String url) throws Exception {
    try (CisternDataSource db = new CisternDataSource()) {
      db.setJdbcUrl(url);
      db.setMaximumPoolSize(1);
      db.setSessionReset(SessionReset.ALWAYS);
      db.inTransaction(c -> c.createStatement().execute("CREATE TABLE t (id int)"));
      List<Action<SQLException>> evictions =
          List.of(
              db::retireAll,
              () -> db.getConnection().abort(Runnable::run),
              () -> db.evictConnection(db.getConnection()),
              () -> {
                Connection connection = db.getConnection();
                connection.setAutoCommit(false);
                execute(connection, "INSERT INTO t VALUES (1)");
                connection.unwrap(CisternConnection.class).discard();
              });

      for (Action<SQLException> eviction : evictions) {
        long destroyed = db.stats().destroyed();
        eviction.run();
        eventually(() -> db.stats().destroyed() > destroyed);

        assertThat(db.<String>inTransaction(c -> text(c, "SELECT count(*) FROM t"))).isEqualTo("0");
      }
    }
  }

  @Test
  void eachPrivateInMemoryDatabaseIsKept() throws Exception {
    try (CisternDataSource db = new CisternDataSource()) {
      db.setJdbcUrl("jdbc:sqlite::memory:");
      db.setMaximumPoolSize(2);
      try (Connection one = db.getConnection();
          Connection two = db.getConnection()) {
        execute(one, "PRAGMA user_version = 1");
        execute(two, "PRAGMA user_version = 2");
        db.retireAll();
      }

      try (Connection one = db.getConnection();
          Connection two = db.getConnection()) {
        assertThat(List.of(text(one, "PRAGMA user_version"), text(two, "PRAGMA user_version")))
            .containsExactlyInAnyOrder("1", "2");
      }
    }
  }

  @Test
  void closingRollsBackWhatASavepointBeganOnSqlite() throws Exception {
    try (Rig rig = new Rig(Target.SQLITE, 1)) {
      try (Connection connection = rig.db.getConnection()) {
        connection.setSavepoint(); // The driver turns auto-commit off for it.
        connection.createStatement().execute("INSERT INTO t VALUES (1)");
      }

      assertThat(rig.text("SELECT count(*) FROM t")).isEqualTo("0");
    }
  }

  @Test
  void whatADiscardedConnectionLeftOpenDoesNotLockItsPrivateDatabase() throws Exception {
    try (CisternDataSource db = new CisternDataSource()) {
      db.setJdbcUrl("jdbc:sqlite::memory:");
      db.setMaximumPoolSize(1);
      try (Connection connection = db.getConnection()) {
        execute(connection, "CREATE TABLE t AS SELECT 7 AS id");
        connection.createStatement().executeQuery("SELECT id FROM t");
        db.evictConnection(connection);
      }

      try (Connection next = db.getConnection()) {
        execute(next, "DROP TABLE t");
        assertThat(text(next, "SELECT count(*) FROM sqlite_master")).isEqualTo("0");
      }
    }
  }

  private static CisternDataSource privateH2() {
    CisternDataSource db = new CisternDataSource();
    db.setJdbcUrl("jdbc:h2:mem:");
    db.setMaximumPoolSize(1);
    return db;
  }

  @Test
  void aSpareThatWasNeverLentDoesNotTakeThePlaceOfAPrivateDatabase() throws Exception {
    try (CisternDataSource db = privateH2()) {
      db.setMaximumPoolSize(2);
      db.awaitReady(Duration.ofSeconds(30));
      try (Connection connection = db.getConnection()) {
        execute(connection, "CREATE TABLE t AS SELECT 7 AS id");
        db.setMaximumPoolSize(1);
        eventually(() -> db.stats().destroyed() > 0);
        db.evictConnection(connection);
      }

      assertThat(db.<String>inTransaction(c -> text(c, "SELECT id FROM t"))).isEqualTo("7");
    }
  }

  @Test
  void norDoesANewConnectionWhileItsOwnIsSlowToStop() throws Exception {
    try (CisternDataSource db = privateH2()) {
      try (Connection connection = db.getConnection()) {
        execute(
            connection,
            "CREATE ALIAS nap FOR 'java.lang.Thread.sleep(long)'",
            "CREATE TABLE t AS SELECT 7 AS id");
        connection.setAutoCommit(false);
        Future<?> unused = spawn("napper", () -> text(connection, "CALL nap(1500)"));
        eventually(() -> db.holders().toString().contains("running a query"));
        Thread.sleep(100);
      }

      assertThat(db.<String>inTransaction(c -> text(c, "SELECT id FROM t"))).isEqualTo("7");
    }
  }
}
