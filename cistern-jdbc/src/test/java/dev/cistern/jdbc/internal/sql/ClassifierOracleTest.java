package dev.cistern.jdbc.internal.sql;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cistern.jdbc.Fuzz;
import dev.cistern.testbed.Database;
import dev.cistern.testbed.Postgres;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Lets PostgreSQL judge the classifier, on statements that are disguised and mangled at random. */
class ClassifierOracleTest {
  private static final int ROUNDS = Fuzz.rounds(400);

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
      select g . pg_advisory_lock from generate_series ( 1::bigint , 1 ) g
      set local search_path = pg_temp ; create table x ( a int )
      set local search_path to 'pg_temp' ; select 1 into x
      select set_config ( 'search_path' , 'pg_temp' , true ) ; create table x ( a int )
      create temp sequence x
      create temp table x ( a int ) on commit delete rows
      create temp table x on commit drop as select #
      create type "pg_temp" . x as ( a int )
      explain analyze create temp table x as select 1
      explain analyze update pg_settings set setting = '5000' where name = 'work_mem'
      with s as ( select 1 ) update only pg_settings set setting = '5000' where name = 'work_mem'
      declare c cursor for select # ; fetch all from c
      select #
      select # from t order by #
      select a from t where # is not null limit length ( # )
      select * from t , lateral ( select # ) s
      select * from t join t u on # = #
      values ( # )
      with w as materialized ( select # from t ) table w
      update t set a = 1 returning #
      insert into t select 1 where # is null
      delete from t where # = 'never'
      merge into t using ( select # b ) s on b = 'never' when matched then delete
      explain ( analyze ) select #
      create table u as select # ; drop table u
      alter table t add b text default # ; alter table t drop b
      """
          .lines()
          .toList();

  /** What a "#" becomes: text, which may hold further ones. */
  private static final List<String> EXPRESSIONS =
      """
      'a'
      'b'
      lower ( # )
      coalesce ( null , # )
      ( select # )
      ( array [ # ] ) [ 1 ]
      case when true then # end
      cast ( # as varchar ( 9 ) )
      {fn ucase ( # ) }
      set_config ( 'app.tenant' , # , true )
      set_config ( 'app.tenant' , # , false )
      set_config ( 'app.tenant' , 'a' , null )
      set_config ( 'app.tenant' , 'a' , false = any ( array [ null , true ] ) )
      set_config ( 'app.tenant' , 'a' , 'true' = 'on' )
      pg_advisory_xact_lock ( 1 ) ::text
      pg_advisory_lock_shared ( 1 , 2 ) ::text
      pg_catalog . pg_try_advisory_lock_shared ( 1 ) ::text
      ( 1::bigint ) . pg_try_advisory_lock ::text
      query_to_xml ( 'select(pg_advisory_lock(1))' , true , true , '' ) ::text
      ( select count ( * ) from t , ts_stat ( 'select(pg_advisory_lock(1)::text::tsvector)' ) ) ::text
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

  private final Random random = Fuzz.random(3);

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
    List<String> missed = new ArrayList<>();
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
        SqlEffects verdict =
            Routines.ABSENT.judge(SqlClassifier.of(SqlSyntax.POSTGRESQL).classify(sql));
        boolean ran = runs(statement, sql);
        statement.execute("rollback");
        String after = Database.text(connection, SESSION);
        if (verdict.isClean()) {
          if (!after.equals(fresh)) {
            missed.add(sql);
            statement.execute("discard all");
          }
          cleanAndRan += ran ? 1 : 0;
        } else {
          changedTheSession += after.equals(fresh) ? 0 : 1;
          statement.execute("discard all");
        }
      }
    }
    assertThat(missed).as("called clean, but changed the session").isEmpty();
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
      for (String word : expand(pick(STATEMENTS)).split(" ", -1)) {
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

  private String expand(String template) {
    return Pattern.compile("#")
        .matcher(template)
        .replaceAll(hole -> Matcher.quoteReplacement(expand(pick(EXPRESSIONS))));
  }

  private String pick(List<String> choices) {
    return choices.get(random.nextInt(choices.size()));
  }
}
