package dev.cistern.benchmarks.faults;

import static dev.cistern.benchmarks.faults.Trial.execute;

import dev.cistern.Action;
import dev.cistern.Use;
import java.sql.Array;
import java.sql.Blob;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.stream.Stream;

/** What reaches the next borrower of a pool of one. */
final class Bleeding {
  private record Change(Use<Connection, ?, SQLException> make, String probe) {}

  private static final String SET = "SET work_mem = '9MB'";
  private static final String SHOW = "SHOW work_mem";

  private Bleeding() {}

  private static Change sql(String sql, String probe) {
    return new Change(connection -> execute(connection, sql), probe);
  }

  private static Change setter(Setter setter, String probe) {
    return new Change(
        connection -> {
          setter.set(connection);
          return true;
        },
        probe);
  }

  private interface Setter {
    void set(Connection connection) throws SQLException;
  }

  static String kinds(Trial trial) throws SQLException {
    String role = trial.login.user() + "_other";
    trial.admin.execute("CREATE ROLE %s ROLE %s".formatted(role, trial.login.user()));
    return count(
        trial,
        sql("SET statement_timeout = '9s'", "SHOW statement_timeout"),
        sql("SET application_name = 'other'", "SHOW application_name"),
        sql("SET TIME ZONE 'Asia/Tokyo'", "SHOW timezone"),
        sql("SET app.tenant = 'other'", "SELECT coalesce(current_setting('app.tenant', true), '')"),
        sql("CREATE TEMP TABLE scratch (a int)", "SELECT to_regclass('scratch')"),
        sql(
            "SELECT pg_advisory_lock(1)",
            "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()"),
        sql("LISTEN news", "SELECT count(*) FROM pg_listening_channels()"),
        sql(
            "DECLARE held CURSOR WITH HOLD FOR SELECT 1",
            "SELECT count(*) FROM pg_cursors WHERE is_holdable"),
        sql(
            "PREPARE mine AS SELECT 1",
            "SELECT count(*) FROM pg_prepared_statements WHERE from_sql"),
        sql("BEGIN; INSERT INTO t VALUES (1)", "SELECT count(*) FROM t"),
        sql("BEGIN; SELECT 1 / 0", "SELECT 1"),
        sql("SET ROLE " + role, "SELECT current_user"),
        sql("SET search_path = other", "SHOW search_path"),
        setter(c -> c.setSchema("other"), "SHOW search_path"),
        setter(
            c -> c.setTransactionIsolation(Connection.TRANSACTION_SERIALIZABLE),
            "SHOW transaction_isolation"),
        setter(
            c -> {
              c.setAutoCommit(false);
              execute(c, "INSERT INTO t VALUES (1)");
            },
            "SELECT count(*) FROM t"));
  }

  static String routes(Trial trial) throws SQLException, ClassNotFoundException {
    Class<?> driver = Class.forName("org.postgresql.PGConnection");
    trial.login.execute(
        "CREATE FUNCTION meddle() RETURNS text LANGUAGE sql AS $$ SELECT set_config('work_mem', '9MB', false) $$");
    return count(
        trial,
        sql("/* comment */ " + SET, SHOW),
        sql("sEt WORK_mem TO '9MB'", SHOW),
        sql("SELECT 1; " + SET, SHOW),
        sql("SELECT set_config('work_mem', '9MB', false)", SHOW),
        sql("DO $$ BEGIN " + SET + "; END $$", SHOW),
        sql("SELECT meddle()", SHOW),
        sql("SELECT 1 AS a INTO TEMP scratch", "SELECT to_regclass('scratch')"),
        new Change(c -> c.prepareStatement(SET).execute(), SHOW),
        new Change(c -> c.prepareCall("{call meddle()}").execute(), SHOW),
        new Change(c -> execute((Connection) c.unwrap(driver), SET), SHOW),
        setter(
            c -> {
              Statement batch = c.createStatement();
              batch.addBatch(SET);
              batch.executeBatch();
            },
            SHOW));
  }

  static String initSql(Trial trial) throws SQLException {
    String probe = "SHOW lock_timeout";
    return count(
        trial, sql("SET lock_timeout = '9s'", probe), sql("RESET ALL", probe), sql(SET, probe));
  }

  private static String count(Trial trial, Change... changes) throws SQLException {
    int bled = 0;
    for (Change change : changes) {
      String before = trial.look(change.probe);
      try (Connection connection = trial.pool.getConnection()) {
        attempt(() -> change.make.apply(connection));
      }
      bled += trial.look(change.probe).equals(before) ? 0 : 1;
      Stream.of("ROLLBACK", "DISCARD ALL", Contender.INIT_SQL).forEach(trial::works);
    }
    return bled + " of " + changes.length;
  }

  static String roundTrips(Trial trial) throws SQLException {
    trial.fill();
    long before = trial.relay.roundTrips();
    for (int i = 0; i < 200; i++) {
      trial.works("SELECT 1");
    }
    return Long.toString(trial.relay.roundTrips() - before - 200);
  }

  static String staleHandles(Trial trial) throws SQLException {
    Connection old = trial.pool.getConnection();
    old.setAutoCommit(false);
    Statement statement = old.createStatement();
    PreparedStatement prepared = old.prepareStatement("SELECT 1");
    ResultSet rows = statement.executeQuery("SELECT lo_from_bytea(0, 'abc'), ARRAY['1'::money]");
    rows.next();
    Blob blob = rows.getBlob(1);
    Array array = rows.getArray(2);
    ResultSetMetaData columns =
        old.createStatement().executeQuery("SELECT id FROM t").getMetaData();
    DatabaseMetaData metadata = old.getMetaData();
    old.commit();
    old.close();
    List<Action<SQLException>> calls =
        List.of(
            () -> execute(old, "SELECT 1"),
            old::commit,
            old::rollback,
            () -> old.setAutoCommit(true),
            () -> old.isValid(1),
            () -> statement.execute("SELECT 1"),
            () -> execute(statement.getConnection(), "SELECT 1"),
            prepared::execute,
            () -> rows.getStatement().execute("SELECT 1"),
            () -> columns.isNullable(1),
            metadata::getSchemas,
            () -> execute(metadata.getConnection(), "SELECT 1"),
            blob::length,
            array::getBaseTypeName,
            () -> old.abort(Runnable::run));
    int reached = 0;
    for (Action<SQLException> call : calls) {
      Connection next = trial.pool.getConnection();
      next.setAutoCommit(false);
      execute(next, "SELECT 1");
      long before = trial.relay.roundTrips();
      attempt(call);
      reached += trial.relay.roundTrips() > before || !next.isValid(1) ? 1 : 0;
      attempt(next::close);
    }
    return reached + " of " + calls.size();
  }

  private static void attempt(Action<SQLException> call) {
    try {
      call.run();
    } catch (SQLException | RuntimeException refused) {
      // Only the effect on the next borrower counts.
    }
  }
}
