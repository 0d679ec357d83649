package dev.cistern.jdbc;

import static dev.cistern.jdbc.Rig.eventually;
import static dev.cistern.jdbc.Rig.execute;
import static dev.cistern.testbed.Database.text;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.mysql.cj.jdbc.JdbcConnection;
import dev.cistern.junit.FailOnLeak;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.postgresql.PGConnection;
import org.postgresql.core.BaseConnection;
import org.postgresql.jdbc.AutoSave;

/** The next borrower finds the session as it was after initialisation. */
@FailOnLeak
class SessionResetTest {
  // Each line: what a borrower runs, with && between statements | a query that would show it.
  private static final String POSTGRES =
      """
      SET statement_timeout = '9s' | SHOW statement_timeout
      SET search_path = other | SHOW search_path
      SET work_mem = '9MB' | SHOW work_mem
      SET lock_timeout = '9s' | SHOW lock_timeout
      SET application_name = 'intruder' | SHOW application_name
      SET app.tenant = 'intruder' | SHOW app.tenant
      SET app.other = 'intruder' | SELECT coalesce(current_setting('app.other', true), '')
      RESET ALL | SELECT concat(current_setting('work_mem'), current_setting('app.tenant'))
      DISCARD ALL | SELECT concat(current_user, current_setting('application_name'))
      RESET ROLE | SELECT current_user
      SET ROLE $other | SELECT current_user
      SET SESSION AUTHORIZATION DEFAULT | SELECT current_user
      SET TIME ZONE 'Asia/Tokyo' | SHOW timezone
      SET default_transaction_read_only = on | SHOW transaction_read_only
      SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL SERIALIZABLE | SHOW transaction_isolation
      SELECT set_config('work_mem', '9MB', false) | SHOW work_mem
      UPDATE pg_settings SET setting = '9000' WHERE name = 'work_mem' | SHOW work_mem
      CREATE TEMP TABLE scratch (a int) | SELECT to_regclass('scratch')
      SELECT 1 AS a INTO TEMP scratch | SELECT to_regclass('scratch')
      SELECT pg_advisory_lock(7) | SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()
      LISTEN news | SELECT count(*) FROM pg_listening_channels()
      DECLARE held CURSOR WITH HOLD FOR SELECT 1 | SELECT count(*) FROM pg_cursors WHERE is_holdable
      PREPARE mine AS SELECT 1 | SELECT count(*) FROM pg_prepared_statements WHERE from_sql
      BEGIN && INSERT INTO t VALUES (1) | SELECT count(*) FROM t
      SET work_mem = '9MB' && BEGIN && INSERT INTO t VALUES (1) | SELECT concat(count(*), current_setting('work_mem')) FROM t
      BEGIN && SET work_mem = '9MB' && COMMIT | SHOW work_mem
      /* a /* nested */ comment */ sEt work_mem = '9MB' | SHOW work_mem
      SELECT 1; SET work_mem = '9MB'; SELECT 2 | SHOW work_mem
      DO $$ BEGIN PERFORM set_config('work_mem', '9MB', false); END $$ | SHOW work_mem
      SELECT meddle() | SHOW work_mem
      SELECT * FROM meddle() | SHOW work_mem
      CALL meddling() | SHOW work_mem
      """;
  private static final String MARIADB =
      """
      SET time_zone = '+09:00' | SELECT @@time_zone
      SET sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES' | SELECT @@sql_mode
      SET NAMES utf8mb3 COLLATE utf8mb3_bin | SELECT concat(@@character_set_client, @@collation_connection, char_length('né'))
      SET div_precision_increment = 9 | SELECT @@div_precision_increment
      SET SESSION TRANSACTION ISOLATION LEVEL SERIALIZABLE | SELECT @@tx_isolation
      SET SESSION TRANSACTION READ ONLY | SELECT @@tx_read_only
      SET autocommit = 0 && INSERT INTO t VALUES (1) | SELECT concat(@@autocommit, count(*)) FROM t
      SET @tenant = 'intruder' | SELECT @tenant
      SET @other = 'intruder' | SELECT @other
      SELECT @other := 1 | SELECT @other
      SELECT 1 INTO @other | SELECT @other
      (SELECT 1) INTO @other | SELECT @other
      SET ROLE $other | SELECT CURRENT_ROLE()
      SET ROLE NONE | SELECT CURRENT_ROLE()
      USE information_schema | SELECT DATABASE()
      BEGIN && INSERT INTO t VALUES (1) && USE information_schema | SELECT count(*) FROM t
      CREATE TEMPORARY TABLE t (id int) SELECT 1 AS id | SELECT count(*) FROM t
      SELECT GET_LOCK(DATABASE(), 0) | SELECT IS_FREE_LOCK(DATABASE())
      LOCK TABLES t READ | SELECT count(*) FROM u
      PREPARE mine FROM 'SELECT 1' | EXECUTE mine
      BEGIN && INSERT INTO t VALUES (1) | SELECT concat(@@in_transaction, count(*)) FROM t
      SET @other = 1 && BEGIN && INSERT INTO t VALUES (1) | SELECT concat_ws(',', @other, count(*)) FROM t
      /*!40101 sEt @other = 1 */ | SELECT @other
      SELECT 1; SET @other = 1 | SELECT @other
      DO @other := 1 | SELECT @other
      SELECT meddle() | SELECT @other
      CALL meddling() | SELECT @other
      """;
  private static final String H2 =
      """
      SET @tenant = 'intruder' | SELECT @tenant
      SET @other = 1 | SELECT @other
      SELECT SET(@other, 1) | SELECT @other
      SET SCHEMA other | SELECT CURRENT_SCHEMA
      USE other | SELECT CURRENT_SCHEMA
      SET SCHEMA_SEARCH_PATH other | SELECT count(*) FROM u
      SET TIME ZONE '+09:00' | SELECT extract(TIMEZONE_HOUR FROM CURRENT_TIMESTAMP)
      SET LOCK_TIMEOUT 9 | SELECT LOCK_TIMEOUT()
      SET QUERY_TIMEOUT 9000 | SELECT setting_value FROM information_schema.settings WHERE setting_name = 'QUERY_TIMEOUT'
      SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL SERIALIZABLE | SELECT isolation_level FROM information_schema.sessions WHERE session_id = SESSION_ID()
      SET AUTOCOMMIT OFF && INSERT INTO t VALUES (1) | SELECT concat(AUTOCOMMIT(), count(*)) FROM t
      CREATE LOCAL TEMPORARY TABLE scratch (a int) | SELECT count(*) FROM scratch
      BEGIN && INSERT INTO t VALUES (1) | SELECT concat(AUTOCOMMIT(), count(*)) FROM t
      SELECT 1; /* c */ sEt @other = 1 | SELECT @other
      """;
  private static final String SQLITE =
      """
      PRAGMA foreign_keys = OFF | PRAGMA foreign_keys
      pRaGmA main.cache_size(9) | PRAGMA cache_size
      PRAGMA query_only = ON | PRAGMA query_only
      PRAGMA busy_timeout = 9 | PRAGMA busy_timeout
      PRAGMA journal_mode = OFF | PRAGMA journal_mode
      PRAGMA case_sensitive_like = ON | SELECT 'a' LIKE 'A'
      CREATE TEMP TABLE scratch (a int) | SELECT count(*) FROM scratch
      CREATE TEMP VIEW scratch AS SELECT 1 | SELECT count(*) FROM scratch
      ATTACH ':memory:' AS other | SELECT count(*) FROM other.sqlite_master
      BEGIN && INSERT INTO t VALUES (1) | SELECT count(*) FROM t
      SAVEPOINT a && INSERT INTO t VALUES (1) | SELECT count(*) FROM t
      """;

  /** Returns a pool whose sessions owe something to the URL, the settings and the init SQL. */
  private static Rig initialised(Target target) throws Exception {
    if (target.isPostgres()) {
      Rig rig = new Rig(target, 1, "ApplicationName=shop", "options=-c%20lock_timeout=7s");
      String user = rig.database.user();
      rig.admin.execute(
          "CREATE ROLE %1$s_init ROLE %1$s; CREATE ROLE %1$s_other ROLE %1$s".formatted(user),
          "GRANT ALL ON t TO PUBLIC",
          "CREATE FUNCTION meddle() RETURNS text LANGUAGE sql AS $$ SELECT set_config('work_mem', '9MB', false) $$",
          "CREATE PROCEDURE meddling() LANGUAGE sql AS 'SELECT meddle()'");
      rig.db.setConnectionInitSql(
          "SET work_mem = '7MB'; SET app.tenant = 'none'; SET ROLE " + user + "_init");
      return rig;
    }
    if (target.isMariaDb()) {
      Rig rig =
          new Rig(
              target, 1, "allowMultiQueries=true", "sessionVariables=div_precision_increment=7");
      String user = rig.database.user();
      rig.admin.execute(
          "CREATE ROLE %1$s_init, %1$s_other".formatted(user),
          "GRANT %1$s_init TO %1$s".formatted(user),
          "GRANT %1$s_other TO %1$s".formatted(user),
          "CREATE TABLE u (id int)");
      HiddenChangesTest.allowRoutines(rig);
      rig.directly(
          "CREATE FUNCTION meddle() RETURNS int RETURN @other := 1",
          "CREATE PROCEDURE meddling() SET @other = 1");
      rig.db.setConnectionInitSql(
          "SET time_zone = '+07:00', @tenant = 'none'; SET ROLE " + user + "_init");
      return rig;
    }
    Rig rig = new Rig(target, 1);
    if (target == Target.H2) {
      rig.directly("CREATE SCHEMA other", "CREATE TABLE other.u (id int)");
    }
    rig.db.setConnectionInitSql(
        target == Target.H2 ? "SET @tenant = 'none'" : "PRAGMA foreign_keys = ON");
    return rig;
  }

  private static String look(Connection connection, String probe) {
    try {
      return String.valueOf(text(connection, probe));
    } catch (SQLException e) {
      return "refused with " + e.getSQLState();
    }
  }

  private static String look(Rig rig, String probe) throws SQLException {
    try (Connection connection = rig.db.getConnection()) {
      return look(connection, probe);
    }
  }

  /** Asserts that a change shows, and is gone for the next borrower of the same connection. */
  private static void assertUndone(Rig rig, String probe, SqlWork<?> change) throws SQLException {
    String before = look(rig, probe);
    int replaced = rig.replaced();
    Connection connection = rig.db.getConnection();
    try (connection) {
      change.run(connection);
      assertThat(look(connection, probe)).as("the change itself").isNotEqualTo(before);
      long trips = rig.relay == null ? 0 : rig.relay.roundTrips();
      connection.close();
      if (rig.relay != null) {
        eventually(() -> rig.db.stats().idle() == 1);
        // The rollback, the reset, MySQL's role, and perhaps a check of the catalogue.
        int most = rig.target == Target.MYSQL_8 ? 5 : 4;
        assertThat(rig.relay.roundTrips() - trips).as("round trips").isLessThanOrEqualTo(most);
      }
    }
    assertThat(look(rig, probe)).isEqualTo(before);
    assertThat(rig.replaced()).as("connections replaced").isEqualTo(replaced);
  }

  private static SqlWork<?> running(String... statements) {
    return connection -> {
      execute(connection, statements);
      return null;
    };
  }

  @OnAll
  void whateverSqlDidIsUndoneWithoutReconnecting(Target target) throws Exception {
    String cases =
        target.isPostgres()
            ? POSTGRES
            : target.isMariaDb() ? MARIADB : target == Target.H2 ? H2 : SQLITE;
    if (target == Target.MYSQL_8) {
      cases = cases.replace("@@tx_", "@@transaction_").replace("@@in_transaction", "''");
    }
    SoftAssertions softly = new SoftAssertions();
    try (Rig rig = initialised(target)) {
      for (String line : cases.lines().toList()) {
        String[] cells = line.replace("$other", rig.db.getUsername() + "_other").split(" \\| ", 2);
        softly
            .assertThatCode(() -> assertUndone(rig, cells[1], running(cells[0].split(" && ", -1))))
            .as(cells[0])
            .doesNotThrowAnyException();
      }
    }
    softly.assertAll();
  }

  @OnAll
  void noRouteThroughJdbcHidesAChange(Target target) throws Exception {
    String[] cells =
        switch (target) {
          case POSTGRES, POSTGRES_TLS, POSTGRES_18 ->
              new String[] {"SET work_mem = '9MB'", "SHOW work_mem"};
          case MARIADB, MYSQL, MYSQL_8, H2 -> new String[] {"SET @other = 1", "SELECT @other"};
          case SQLITE -> new String[] {"PRAGMA cache_size = 9", "PRAGMA cache_size"};
        };
    String sql = cells[0];
    try (Rig rig = initialised(target)) {
      List<SqlWork<?>> routes =
          List.of(
              c -> c.createStatement().executeUpdate(sql),
              c -> c.createStatement().executeLargeUpdate(sql),
              c -> c.prepareStatement(sql).execute(),
              c -> c.getMetaData().getConnection().createStatement().execute(sql),
              c -> c.createStatement().executeQuery("SELECT 1").getStatement().execute(sql),
              c -> c.unwrap(Connection.class).createStatement().execute(sql),
              c ->
                  switch (target) {
                    case POSTGRES -> {
                      c.unwrap(BaseConnection.class).execSQLUpdate(sql);
                      yield true;
                    }
                    case MYSQL -> c.unwrap(JdbcConnection.class).createStatement().execute(sql);
                    default -> c.createStatement().execute(sql);
                  },
              c -> {
                Statement batch = c.createStatement();
                batch.addBatch("DELETE FROM t");
                batch.addBatch(sql);
                return batch.executeBatch();
              });
      for (SqlWork<?> route : routes) {
        assertUndone(rig, cells[1], route);
      }
      if (target.isServer()) {
        String call = target.isPostgres() ? "{call meddle()}" : "{call meddling()}";
        assertUndone(rig, cells[1], c -> c.prepareCall(call).execute());
      }
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"MARIADB", "MYSQL"})
  void theDatabaseIsRestoredWithTheRestEvenIfNoUseWasSeen(Target target) throws Exception {
    try (Rig rig = initialised(target)) {
      String probe = "SELECT concat(DATABASE(), @tenant, CURRENT_ROLE(), @@autocommit)";
      String before = rig.text(probe);

      for (String use : List.of("USE information_schema", "/*!40101 USE information_schema */")) {
        rig.run("SET @tenant = 1, ROLE NONE", use);
        assertThat(rig.text(probe)).isEqualTo(before);
      }
      try (Connection connection = rig.db.getConnection()) {
        execute(connection, "SET @tenant = 1");
        connection.setCatalog("information_schema");
      }

      assertThat(rig.text(probe)).isEqualTo(before);
      assertThat(rig.replaced()).isZero();
    }
  }

  @Test
  void aFailedTransactionIsEnded() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      assertUndone(rig, "SELECT 1", c -> catchThrowable(() -> execute(c, "BEGIN", "SELECT 1/0")));
    }
  }

  @Test
  void aNotificationForOneBorrowerNeverReachesTheNext() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      rig.run("LISTEN news", "NOTIFY news, 'secret'");

      try (Connection next = rig.db.getConnection()) {
        assertThat(next.unwrap(PGConnection.class).getNotifications()).isEmpty();
      }
    }
  }

  @Test
  void anUnfinishedCopyCostsTheConnection() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      try (Connection connection = rig.db.getConnection()) {
        connection.unwrap(PGConnection.class).getCopyAPI().copyIn("COPY t FROM STDIN");
      }

      assertThat(rig.text("SELECT count(*) FROM t")).isEqualTo("0");
    }
  }

  @OnServers
  void whatTheInitSqlCreatedIsThereAfterAReset(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      rig.db.setConnectionInitSql("CREATE TEMPORARY TABLE scratch (a int)");

      rig.run("CREATE TEMPORARY TABLE other (a int)", "INSERT INTO scratch VALUES (1)");

      assertThat(rig.text("SELECT count(*) FROM scratch")).isEqualTo("0");
      assertThat(rig.replaced()).isZero();
    }
  }

  @OnServers
  void aResetKeepsAutoCommitOffAndPreparedStatementsWorking(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1, "useServerPrepStmts=true", "cachePrepStmts=true")) {
      rig.db.setAutoCommit(false);
      for (int i = 0; i < 8; i++) {
        try (Connection connection = rig.db.getConnection();
            PreparedStatement insert = connection.prepareStatement("INSERT INTO t VALUES (?)")) {
          assertThat(connection.getAutoCommit()).isFalse();
          insert.setInt(1, 1);
          insert.execute();
          execute(connection, target.isPostgres() ? "SET work_mem = '9MB'" : "SET @a = 1");
        }
      }
      assertThat(rig.rows()).isEmpty();
      assertThat(rig.replaced()).isZero();
    }
  }

  @OnServers
  void ordinaryQueriesCostNoExtraRoundTrip(Target target) throws Exception {
    List<String> queries =
        List.of(
            "SELECT 1",
            "/* load Order */ select t1_0.id from t t1_0 where t1_0.id in (1,2) order by t1_0.id for update",
            "select count(t1_0.id),coalesce(sum(t1_0.id),0) from t t1_0 limit 5",
            "select exists (select 1 as one from t where t.id = cast(3 as decimal(5)))",
            "with c(n) as (select id from t) select n, row_number() over (order by n) from c",
            "insert into t (id) values (1)" + (target == Target.MYSQL_8 ? "" : " returning t.id"),
            "update t set id=2 where id=1",
            "delete from t where id=2");
    SqlWork<?> work =
        connection -> {
          for (String sql : queries) {
            try (PreparedStatement statement = connection.prepareStatement(sql)) {
              statement.execute();
            }
          }
          connection.setAutoCommit(false);
          execute(connection, "SELECT count(*) FROM t");
          connection.commit();
          connection.setAutoCommit(true);
          return null;
        };
    try (Rig rig = new Rig(target, 1);
        Connection bare = rig.database.at(rig.relay.port()).connect()) {
      long start = rig.relay.roundTrips();
      work.run(bare);
      long needed = rig.relay.roundTrips() - start;

      // A pause of the machine between two borrows has the connection validated.
      eventually(
          () -> {
            long before = rig.fill().relay.roundTrips();
            for (int i = 0; i < 20; i++) {
              try (Connection connection = rig.db.getConnection()) {
                work.run(connection);
              }
            }
            return rig.relay.roundTrips() - before <= 20 * needed;
          });
      assertThat(rig.db.stats().resets()).isZero();
    }
  }

  @Test
  void eachCallSiteIsToldOnceWhatWasDiscardedAndEveryResetIsCounted() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      for (int i = 0; i < 3; i++) {
        rig.run("SET app.token = 'hunter2'");
        rig.run("CREATE TEMP TABLE scratch (a int)");
      }

      assertThat(rig.settle().db.stats().resets()).isEqualTo(6);
      assertThat(rig.log("WARN"))
          .hasSize(2)
          .allMatch(line -> line.contains("SessionResetTest.java") && !line.contains("hunter2"))
          .anyMatch(line -> line.contains("app.token"))
          .anyMatch(line -> line.contains("temporary"));
    }
  }

  @Test
  void alwaysUndoesWhatATriggerDid() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      rig.directly(
          "CREATE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN SET work_mem = '9MB'; RETURN NEW; END $$",
          "CREATE TRIGGER meddle BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION meddle()");
      rig.db.setSessionReset(SessionReset.ALWAYS);

      assertUndone(rig, "SHOW work_mem", running("INSERT INTO t VALUES (1)"));
    }
  }

  @Test
  void neverKeepsSettingsAndStillEndsTransactions() throws Exception {
    try (Rig rig = new Rig(Target.POSTGRES, 1)) {
      rig.db.setSessionReset(SessionReset.NEVER);

      rig.run("SET work_mem = '9MB'", "BEGIN", "INSERT INTO t VALUES (1)");

      assertThat(rig.text("SHOW work_mem")).isEqualTo("9MB");
      assertThat(rig.text("SELECT count(*) FROM t")).isEqualTo("0");
      assertThat(rig.log("WARN")).isEmpty();
    }
  }

  @ParameterizedTest
  @CsvSource({"AUTO, , 1", "ALWAYS, , 1", "NEVER, 2, 0"})
  void onAnUnknownDatabaseAChangedSessionIsReplaced(SessionReset policy, String seen, int warnings)
      throws Exception {
    try (CisternDataSource db = new UnknownDriver().pool(1)) {
      db.setSessionReset(policy);
      for (String sql : List.of("SET @a = 1", "SET @a = 2")) {
        try (Connection connection = db.getConnection()) {
          execute(connection, sql);
          connection.setTransactionIsolation(Connection.TRANSACTION_SERIALIZABLE);
        }
      }

      try (Connection next = db.getConnection()) {
        assertThat(text(next, "SELECT @a")).isEqualTo(seen);
        assertThat(next.getTransactionIsolation()).isEqualTo(Connection.TRANSACTION_READ_COMMITTED);
      }
      assertThat(Log.lines(db, "WARN")).hasSize(warnings);
    }
  }

  @Test
  void droppingATemporaryTableOnH2SparesARealOneOfTheSameName() throws Exception {
    try (Rig rig = initialised(Target.H2)) {
      rig.run("INSERT INTO t VALUES (1)", "CREATE LOCAL TEMPORARY TABLE other.t (a int)");

      assertThat(rig.rows()).containsExactly("1");
      assertThatThrownBy(() -> rig.text("SELECT count(*) FROM other.t"))
          .hasMessageContaining("not found");
      assertThat(rig.replaced()).isZero();

      try (Connection connection = rig.db.getConnection()) {
        execute(connection, "CREATE LOCAL TEMPORARY TABLE later (a int)");
        rig.directly("CREATE TABLE later (a int) AS SELECT 7");
      }
      assertThat(rig.text("SELECT a FROM later")).isEqualTo("7");
    }
  }

  @Test
  void whatTheInitSqlAttachedIsThereAfterADetach() throws Exception {
    try (Rig rig = new Rig(Target.SQLITE, 1)) {
      rig.db.setConnectionInitSql("ATTACH ':memory:' AS other");

      rig.run("DETACH other");

      assertThat(rig.text("SELECT count(*) FROM other.sqlite_master")).isEqualTo("0");
    }
  }

  @Test
  void thePostgresDriversOwnSettersAreUndone() throws Exception {
    SqlWork<List<Object>> look =
        c -> {
          PGConnection driver = c.unwrap(PGConnection.class);
          return List.of(
              driver.getDefaultFetchSize(),
              driver.getPrepareThreshold(),
              driver.getAutosave(),
              driver.getAdaptiveFetch(),
              driver.getQueryTimeout());
        };
    try (Rig rig = new Rig(Target.POSTGRES, 1, "prepareThreshold=3")) {
      List<Object> before = rig.db.inTransaction(look);
      try (Connection connection = rig.db.getConnection()) {
        PGConnection driver = connection.unwrap(PGConnection.class);
        driver.setDefaultFetchSize(9);
        driver.setPrepareThreshold(9);
        driver.setAutosave(AutoSave.ALWAYS);
        driver.setAdaptiveFetch(true);
        driver.setQueryTimeout(9);
      }

      assertThat(rig.db.inTransaction(look)).isEqualTo(before);
      assertThat(rig.replaced()).isZero();
    }
  }

  @OnServers
  void aStatementThatTheDriverCachesComesBackWithoutItsBatch(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1, "useServerPrepStmts=true", "cachePrepStmts=true")) {
      for (int id = 1; id <= 3; id++) {
        try (Connection connection = rig.db.getConnection()) {
          PreparedStatement insert = connection.prepareStatement("INSERT INTO t VALUES (?)");
          insert.setInt(1, id);
          insert.addBatch();
          if (id == 1) {
            insert.close();
          } else if (id == 3) {
            insert.executeBatch();
          }
        }
      }
      assertThat(rig.rows()).containsExactly("3");
    }
  }

  @OnServers
  void aStatementThatTheDriverCachesComesBackWithoutItsLimits(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1, "useServerPrepStmts=true", "cachePrepStmts=true")) {
      for (int borrower = 0; borrower < 2; borrower++) {
        try (Connection connection = rig.db.getConnection();
            PreparedStatement query = connection.prepareStatement("SELECT id FROM t")) {
          assertThat(List.of(query.getMaxRows(), query.getQueryTimeout(), query.getFetchSize()))
              .containsOnly(0);
          query.setMaxRows(1);
          query.setQueryTimeout(9);
          query.setFetchSize(1);
          query.execute();
        }
      }
    }
  }

  @OnServers
  void aRowLimitHoldsForItsOwnStatementAcrossResets(Target target) throws Exception {
    try (Rig rig = new Rig(target, 1)) {
      rig.directly("INSERT INTO t VALUES (1), (2), (3)");
      for (int limit : new int[] {1, 1, 0}) {
        try (Connection connection = rig.db.getConnection();
            Statement query = connection.createStatement()) {
          query.setMaxRows(limit);
          ResultSet rows = query.executeQuery("SELECT id FROM t");
          int count = 0;
          while (rows.next()) {
            count++;
          }
          assertThat(count).isEqualTo(limit == 0 ? 3 : limit);
          query.execute(target.isPostgres() ? "SET work_mem = '9MB'" : "SET @other = 1");
        }
      }
    }
  }
}
