package dev.cistern.jdbc.sql;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cistern.testbed.Database;
import dev.cistern.testbed.Postgres;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Lets PostgreSQL judge the classifier, on statements that are disguised and mangled at random. */
class ClassifierOracleTest {
  private static final int ROUNDS = Integer.getInteger("cistern.fuzz.rounds", 400);

  private static final String SESSION =
      """
      select concat_ws('|', current_user, coalesce(current_setting('app.tenant', true), ''),
        (select string_agg(name || '=' || setting, ',') from pg_settings
          where source = 'session' and setting <> reset_val),
        (select count(*) from pg_locks where locktype = 'advisory' and pid = pg_backend_pid()),
        (select count(*) from pg_depend where refobjid = pg_my_temp_schema()),
        (select count(*) from pg_listening_channels()),
        (select count(*) from pg_cursors where is_holdable),
        (select count(*) from pg_prepared_statements where from_sql))
      """;

  private static final List<String> STATEMENTS =
      """
      set work_mem = '5MB'
      set local work_mem = '5MB'
      set app.tenant = 'a'
      set role pg_database_owner
      set local role pg_database_owner
      set time zone 'Asia/Tokyo'
      set transaction isolation level serializable
      set session characteristics as transaction isolation level serializable
      select set_config ( 'app.tenant' , 'a' , false ) from t
      select pg_catalog . "set_config" ( 'work_mem' , '5MB' , true )
      update pg_settings set setting = '5000' where name = 'work_mem'
      select pg_advisory_lock ( 1 )
      select pg_advisory_xact_lock ( 1 )
      select ( a ) . pg_advisory_lock from t
      update t set a = 1 where pg_try_advisory_lock ( a )
      select 1 into temp x
      select * into table pg_temp . x from t
      create temp table x ( a int )
      create temp table x ( a int ) on commit drop
      create or replace temporary view x as select 1
      create function pg_temp . x ( ) returns int return 1
      explain analyze select 1 into local temp x
      listen a
      declare c cursor with hold for select 1
      declare c cursor for select 1
      prepare p as select 1
      do $$ begin set work_mem = '5MB'; end $$
      select set_tenant ( )
      select * from ( select public . set_tenant ( ) ) s
      with w as ( select set_tenant ( ) ) select * from w
      begin
      commit
      select a from t
      """
          .lines()
          .toList();

  private static final List<String> GAPS =
      List.of("\n", "\t", "\r", "\f", "/**/", "/* ' /* ; */ $$ */", "-- ' ;\n", "--\r");

  private static final List<String> DISGUISES =
      List.of(
          "%s",
          "%s",
          "%s",
          "/* %s */",
          "-- %s",
          "select $q$ %s $q$",
          "select '\\'; %s; --'",
          "select '\\''; %s; --'",
          "select E'\\\\'; %s; --'",
          "select e'a'\n'\\''; %s; --'",
          "select 1 as a$$; %s; --$$",
          "select 1 as \"'\"; %s; --'",
          "select $a$ $b$ $a$; %s; --$b$",
          "select 1 /*/ */; %s; -- */",
          "select 1 as \"\\\"; %s; --\"");

  private static final List<String> NOISE =
      List.of("'", "\"", "\\", "$$", "/*", "*/", "--", ";", "(", ")", "e", "\n");

  private final Random random = new Random(Long.getLong("cistern.fuzz.seed", 3));

  @ParameterizedTest
  @CsvSource({"on, extended", "off, simple"})
  void whatIsCalledCleanLeavesTheSessionUnchanged(String standardStrings, String queryMode)
      throws SQLException {
    Database database = Postgres.shared().newDatabase();
    database.execute(
        "create table t as select 1::bigint a",
        "create function set_tenant() returns text return set_config('app.tenant', 'a', false)",
        "alter role current_user set standard_conforming_strings = " + standardStrings,
        "alter role current_user set synchronous_commit = off");
    int cleanAndRan = 0;
    int changedTheSession = 0;
    try (Connection connection =
            DriverManager.getConnection(
                database.url("preferQueryMode=" + queryMode),
                database.user(),
                database.password());
        Statement statement = connection.createStatement()) {
      statement.execute("discard all");
      String fresh = Database.text(connection, SESSION);
      for (int round = 0; round < ROUNDS; round++) {
        String sql = generate();
        Verdict verdict = SqlClassifier.of(Flavor.POSTGRESQL).classify(sql);
        boolean ran = runs(statement, sql);
        statement.execute("rollback");
        String after = Database.text(connection, SESSION);
        if (verdict.isClean()) {
          assertThat(after).as(sql).isEqualTo(fresh);
          cleanAndRan += ran ? 1 : 0;
        } else {
          changedTheSession += after.equals(fresh) ? 0 : 1;
          statement.execute("discard all");
        }
      }
    }
    assertThat(cleanAndRan).isGreaterThan(ROUNDS / 10);
    assertThat(changedTheSession).isGreaterThan(ROUNDS / 10);
  }

  private static boolean runs(Statement statement, String sql) {
    try {
      statement.execute(sql);
      return true;
    } catch (SQLException refused) {
      return false;
    }
  }

  private String generate() {
    StringBuilder sql = new StringBuilder();
    for (int count = 1 + random.nextInt(2); count > 0; count--) {
      StringBuilder spelt = new StringBuilder();
      for (String word : pick(STATEMENTS).split(" ", -1)) {
        boolean shout = random.nextBoolean() && word.matches("\\w+");
        spelt.append(shout ? word.toUpperCase(Locale.ROOT) : word);
        spelt.append(random.nextInt(4) == 0 ? pick(GAPS) : " ");
      }
      sql.append(pick(DISGUISES).replace("%s", spelt)).append("\n;");
    }
    if (random.nextInt(4) == 0) {
      sql.insert(random.nextInt(sql.length()), pick(NOISE));
    }
    return sql.toString();
  }

  private String pick(List<String> choices) {
    return choices.get(random.nextInt(choices.size()));
  }
}
