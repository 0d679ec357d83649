package dev.cistern.jdbc.internal.sql;

import static dev.cistern.jdbc.internal.sql.SqlSyntax.H2;
import static dev.cistern.jdbc.internal.sql.SqlSyntax.MYSQL;
import static dev.cistern.jdbc.internal.sql.SqlSyntax.POSTGRESQL;
import static dev.cistern.jdbc.internal.sql.SqlSyntax.SQLITE;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.cistern.jdbc.Fuzz;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class SqlClassifierTest {
  /**
   * Each line: flavor, or * for all | the changes, or - for none | SQL, in which ~ is a newline.
   */
  private static final String CHANGES =
      """
      * | - | select o1_0.id,o1_0.role,o1_0.temp from orders o1_0 where o1_0.name like ? escape '\\' and o1_0.x='a;b'
      * | INDIRECT | select count(*) from (select my_fn(a) from t) x
      * | INDIRECT | select exists (select 1 as "one" from "public"."t" where my_fn("t"."a"))
      * | INDIRECT | select (select my_fn(t.a)) from t
      * | INDIRECT | select * from (a join b on a.id = b.id) where my_fn(a.x)
      * | - | with recursive c(n) as (select 1 union all select n + 1 from c where n < 5) select * from c
      * | - | select v.a from (values (1, 2), (3, 4)) v(a, b)
      * | - | select cast(? as varchar(20)), coalesce(?, 1), current_timestamp(6)
      * | - | (select a from t) union (select a from u) order by 1
      * | - | /* insert for Order */ insert into temp (id, note) values (?, 'SET ROLE x; LISTEN y')
      * | INDIRECT | update t set role = ?, (a, b) = (1, 2) where id = my_fn(?)
      * | - | merge into t using (select ? a) s on (t.a = s.a) when matched then update set b = 1
      * | - | select {fn ucase(a)}, {d '2024-01-01'} from {oj t left outer join u on t.a = u.a}
      * | - | create table temp (id int primary key, t varchar(5)); alter table temp drop column t; drop table temp
      * | - | select 1 -- ; set a = 1
      * | - | ;;
      * | - | begin; savepoint a; rollback to savepoint a; release savepoint a; commit
      * | INDIRECT | select set_tenant(?)
      * | INDIRECT | select * from app.set_tenant(1) as result
      * | INDIRECT | select app.lower(1)
      * | INDIRECT | select coalesce((set_tenant(1)), 0) from dual
      * | INDIRECT | select set_tenant((select id from tenant))
      * | INDIRECT | select 1 is distinct from a, extract(year from b), set_tenant(1)
      * | INDIRECT | with x as (select set_tenant(1)) select * from x
      * | INDIRECT | values (set_tenant(1))
      * | INDIRECT | {call set_tenant(?)}
      * | INDIRECT | {? = call set_tenant(?)}
      * | OPAQUE | do something
      * | OPAQUE | execute p(1)
      * | OPAQUE | begin set_tenant(1); end
      * | OPAQUE | select 'never closed
      * | SETTING | select 1;/* a */ -- b~set a = 1
      * | ROLE | set role admin
      * | TEMP_OBJECT | create local temporary table t (a int)
      POSTGRESQL | - | select nextval('orders_seq')
      POSTGRESQL | - | select pg_catalog.current_setting('a'), pg_sleep(1), 1::numeric(5, 2), version()
      POSTGRESQL | - | set local statement_timeout = 5; set transaction read only; set constraints all deferred
      POSTGRESQL | - | select set_config('a.b', concat(?, 'false'), true), pg_advisory_xact_lock(1)
      POSTGRESQL | - | create temp table t (a int) on commit drop
      POSTGRESQL | - | declare c cursor without hold for select 1; fetch all from c; close c
      POSTGRESQL | - | select $a$ $$; set a = 1; $a$, E'\\'; set a = 1', $1 /* /* */ ; set a = 1 */
      POSTGRESQL | - | create function f() returns void as $$ set a = 1; $$ language sql
      POSTGRESQL | - | select name from pg_settings; lock table t; notify a; show all; explain select 1
      POSTGRESQL | SETTING | set local.tenant = 1
      POSTGRESQL | SETTING | set session characteristics as transaction read only
      POSTGRESQL | SETTING | reset all
      POSTGRESQL | SETTING | select a, pg_catalog."set_config"('a.b', 'true', ?) from t
      POSTGRESQL | SETTING | select set_config('a.b', '1', not true)
      POSTGRESQL | SETTING ROLE | select set_config('role', 'admin', false)
      POSTGRESQL | SETTING ROLE | update pg_catalog.pg_settings set setting = '1' where name = ?
      POSTGRESQL | SETTING | select 'a\\'; set a = 1; --'
      POSTGRESQL | SETTING | select 'a\\''; set a = 1; --'
      POSTGRESQL | SETTING | select E'a'~'\\'', 'b\\'; set a = 1; --'
      POSTGRESQL | SETTING | select 1 as a$$; set a = 1; --$$
      POSTGRESQL | SETTING | select 1 # 2; set time zone 'UTC'
      POSTGRESQL | ROLE | set session authorization admin
      POSTGRESQL | ROLE | reset role
      POSTGRESQL | TEMP_OBJECT | select * into temp x from t
      POSTGRESQL | TEMP_OBJECT | create table pg_temp.x (a int)
      POSTGRESQL | TEMP_OBJECT | explain (analyze) create global temp table x as select 1
      POSTGRESQL | SESSION_LOCK | delete from t where pg_try_advisory_lock(id)
      POSTGRESQL | SESSION_LOCK | select (id).pg_advisory_lock from t
      POSTGRESQL | SESSION_LOCK | select g.pg_advisory_lock from generate_series(1::bigint, 1) g
      POSTGRESQL | - | select a1_0.set_limit from account a1_0 where a1_0.note = 'pg_temp'
      POSTGRESQL | - | set local search_path = tenant, public
      POSTGRESQL | TEMP_OBJECT | set local search_path = pg_temp
      POSTGRESQL | TEMP_OBJECT | set local schema 'pg_temp'
      POSTGRESQL | TEMP_OBJECT | select set_config('search_path', 'pg_temp, public', true)
      POSTGRESQL | LOCK_RELEASE | select pg_advisory_unlock_all()
      POSTGRESQL | LISTEN | listen a
      POSTGRESQL | HELD_CURSOR | declare c no scroll cursor with hold for select 1
      POSTGRESQL | PREPARE | prepare transaction as select 1
      POSTGRESQL | PREPARE DISCARD | deallocate prepare all
      POSTGRESQL | SETTING ROLE LOCK_RELEASE DISCARD | discard all
      POSTGRESQL | INDIRECT OPAQUE | select U&"set_confi\\0067"('a.b', '1', false) from t
      POSTGRESQL | OPAQUE | select query_to_xml(q, true, true, '') from t
      MYSQL | - | select `get_lock`, 'it\\'s', "a;b", @a, @@time_zone, last_insert_id() # ; set @a = 1
      MYSQL | - | select /*+ max_execution_time(5) */ /*! straight_join */ a from t
      MYSQL | - | insert into t (a, b) values (@a, ?) on duplicate key update b = values(b)
      MYSQL | INDIRECT | set statement max_statement_time = 1 for select next value for s
      MYSQL | VARIABLE | explain format=json into @z select 1
      MYSQL | VARIABLE INDIRECT | call p(1, @out)
      MYSQL | PERMANENT | set resource group batch
      POSTGRESQL | PERMANENT | select setseed(0.5)
      POSTGRESQL | PERMANENT | load 'auto_explain'
      POSTGRESQL | - | insert into s.t as x (a) values (1) on conflict (a) do update set (a) = row(2); copy t (a) to stdout
      MYSQL | SETTING | set local sql_mode = ''
      MYSQL | SETTING | set transaction isolation level serializable
      MYSQL | SETTING | /*! set names latin1 */
      MYSQL | SETTING OPAQUE | /*!40101 set names latin1 */
      MYSQL | OPAQUE | select 1 /*M!100100 + 1 */
      MYSQL | VARIABLE | select 1 --1, @a := 2 from t
      MYSQL | VARIABLE | select 1 /* /* */ into @a
      MYSQL | VARIABLE | load data infile 'f' into table t (a, @b) set b = @b
      MYSQL | SESSION_LOCK | select a from t where get_lock('a', 0)
      MYSQL | SESSION_LOCK | lock tables t write
      MYSQL | LOCK_RELEASE | select release_lock('a')
      MYSQL | USE | use other
      H2 | - | call next value for s
      H2 | - | select id from final table (insert into t (a) values (?)) // ; set @a = 1
      H2 | - | create global temporary table t (a int)
      H2 | VARIABLE | select set(@a, 1) from t
      H2 | VARIABLE | update t set a = @n := 1
      H2 | SETTING | set schema other
      SQLITE | - | pragma foreign_keys; pragma table_info(t); pragma user_version = 3; select [a;b] from t
      SQLITE | PRAGMA | pragma foreign_keys(1) /* never closed
      SQLITE | TEMP_OBJECT | create table temp.t (a)
      SQLITE | ATTACH | attach 'b.db' as b
      GENERIC | - | select s.nextval from dual
      GENERIC | SETTING | alter session set current_schema = other
      """;

  record Case(SqlSyntax syntax, String changes, String sql) {}

  static List<Case> cases() {
    List<Case> cases = new ArrayList<>();
    for (String line : CHANGES.lines().toList()) {
      String[] cells = line.split(" \\| ", 3);
      for (SqlSyntax syntax : SqlSyntax.values()) {
        if (cells[0].equals("*") || cells[0].equals(syntax.name())) {
          cases.add(new Case(syntax, cells[1].replace("-", ""), cells[2].replace('~', '\n')));
        }
      }
    }
    return cases;
  }

  private static SqlEffects classify(SqlSyntax syntax, String sql) {
    return Routines.ABSENT.judge(SqlClassifier.of(syntax).classify(sql));
  }

  @Test
  void findsExactlyTheChangesInEitherLetterCase() {
    assertThat(cases())
        .allSatisfy(
            each -> {
              SqlEffects effects = classify(each.syntax, each.sql);
              assertThat(effects.changes().stream().map(Enum::name).collect(joining(" ")))
                  .isEqualTo(each.changes);
              assertThat(classify(each.syntax, each.sql.toUpperCase(Locale.ROOT)))
                  .isEqualTo(effects);
            });
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '^',
      textBlock =
          """
          POSTGRESQL | select a, replace(b, 'x', 'y') from t for no key update |
          POSTGRESQL | select nextval('s'), pg_sleep(1) |
          POSTGRESQL | with a as (select 1) select * from a for update |
          POSTGRESQL | select my_fn(a) from t | write
          POSTGRESQL | select setval('s', 1) | write
          POSTGRESQL | select * into u from t | write
          POSTGRESQL | with d as (delete from t returning a) select * from d | write
          POSTGRESQL | with a(n) as (select 1) update t set b = 1 | write
          POSTGRESQL | explain analyze delete from t | write
          POSTGRESQL | create table t (a int) | write
          POSTGRESQL | create function f() returns int begin atomic select 1; end | write
          POSTGRESQL | start transaction isolation level serializable, read only | begin readOnly
          POSTGRESQL | set transaction read only | readOnly
          POSTGRESQL | delete from t; end | write commit
          POSTGRESQL | prepare transaction 'a' | commit
          POSTGRESQL | abort; | rollback onlyRollback
          POSTGRESQL | rollback work to a | onlyRollback
          POSTGRESQL | rollback; delete from t | write rollback
          MYSQL | create table t (a int) | write implicit
          MYSQL | create temporary table t (a int) | write
          MYSQL | set a = 1, autocommit = 1 | commit
          MYSQL | select a into @a from t |
          H2 | select a from final table (insert into t values (1)) | write
          SQLITE | begin immediate | begin
          SQLITE | create trigger g after insert on t begin delete from u; end | write
          """)
  void tellsWhatHappensToDataAndTransaction(SqlSyntax syntax, String sql, String expected) {
    SqlEffects found = classify(syntax, sql);
    String effects =
        (found.mayWrite() ? "write " : "")
            + (found.begins() ? "begin " : "")
            + (found.commits() ? "commit " : "")
            + (found.commitsImplicitly() ? "implicit " : "")
            + (found.rollsBack() ? "rollback " : "")
            + (found.onlyRollsBack() ? "onlyRollback " : "")
            + (found.asksReadOnly() ? "readOnly" : "");
    assertThat(effects.strip()).isEqualTo(expected == null ? "" : expected);
  }

  @Test
  void namesWhatWasSetButNeverItsValue() {
    assertThat(
            classify(MYSQL, "SET @@session.SQL_MODE = 'x', @Tenant = concat('y', 1), local a = 1"))
        .hasToString("a setting (a, sql_mode), a user variable (tenant)");
    assertThat(classify(POSTGRESQL, "set app.token to 'secret'"))
        .hasToString("a setting (app.token)");
    assertThat(classify(H2, "set time zone 'UTC'").names(SessionChange.SETTING))
        .containsExactly("time zone");
    assertThat(classify(SQLITE, "pragma main.cache_size = 5").names(SessionChange.PRAGMA))
        .containsExactly("main.cache_size");
  }

  @Test
  void aNameThatIsUnsafeToRepeatMakesTheChangeOpaque() {
    SqlEffects effects = classify(SQLITE, "pragma \"a; drop table t\" = 1");

    assertThat(effects.names(SessionChange.PRAGMA)).isEmpty();
    assertThat(effects.has(SessionChange.OPAQUE)).isTrue();
  }

  @Test
  void aVerdictStaysSmallHoweverMuchIsSet() {
    SqlEffects effects =
        classify(
            H2, IntStream.range(0, 999).mapToObj(i -> "set @v" + i + " = 1;").collect(joining()));

    assertThat(effects.names(SessionChange.VARIABLE)).hasSize(SqlEffects.MAX_NAMES);
    assertThat(effects.has(SessionChange.OPAQUE)).isTrue();
  }

  @Test
  void statementsInOneStringGiveTheFindingsOfEach() {
    Random random = Fuzz.random(1);
    List<Case> cases =
        cases().stream().filter(each -> !each.sql.matches("(?s).*(never closed|\\\\).*")).toList();
    for (int i = 0; i < Fuzz.rounds(20_000); i++) {
      Case first = cases.get(random.nextInt(cases.size()));
      Case second = cases.get(random.nextInt(cases.size()));
      if (first.syntax == second.syntax) {
        String both = first.sql + "\n;" + second.sql;
        SqlEffects each =
            classify(first.syntax, first.sql).merge(classify(first.syntax, second.sql));
        // Only the two together can commit in parts.
        SqlEffects inParts = new SqlEffects.Builder().add(SqlEffects.Effect.IN_PARTS).build();
        assertThat(classify(first.syntax, both).merge(inParts))
            .as(both)
            .isEqualTo(each.merge(inParts));
      }
    }
  }

  @ParameterizedTest
  @EnumSource
  void noGarbageAfterAChangeHidesItOrRevealsItsLiteral(SqlSyntax syntax) {
    Random random = Fuzz.random(2);
    List<Case> cases = cases();
    String marks = "'\"`$\\/*-#!;()[]{}@:=.,?eE \n\0\u00e9";
    for (int i = 0; i < Fuzz.rounds(5_000); i++) {
      StringBuilder garbage = new StringBuilder(cases.get(random.nextInt(cases.size())).sql);
      for (int edits = random.nextInt(6); edits > 0; edits--) {
        garbage.insert(
            random.nextInt(garbage.length()), marks.charAt(random.nextInt(marks.length())));
      }
      garbage.setLength(1 + random.nextInt(garbage.length()));

      SqlEffects effects = classify(syntax, "set a = 'hunter2';" + garbage);

      assertThat(effects.names(SessionChange.SETTING)).as("%s", garbage).contains("a");
      assertThat(effects.toString()).doesNotContain("hunter2");
    }
  }

  /** Any of these would outlast the test's time limit by hours if the work were quadratic. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '^',
      textBlock =
          """
          POSTGRESQL | ^insert into t values ^ | (1, 'a\\\\b', now()), |
          POSTGRESQL | ^select ^ | ( | )
          POSTGRESQL | ^select ^ | /* | */
          POSTGRESQL | ^select ^ | ^$aaaaaaaa ^ |
          POSTGRESQL | | select 1; |
          MYSQL | ^select ^ | 'a\\'b\\'c', |
          SQLITE | ^select ^ | [aaaa], |
          """)
  void findsAChangeAtTheEndOfTenMegabytes(
      SqlSyntax syntax, String head, String open, String close) {
    String closing = close == null ? "" : close;
    int times = 10_000_000 / (open.length() + closing.length());
    String sql = (head == null ? "" : head) + open.repeat(times) + " " + closing.repeat(times);

    assertThat(classify(syntax, sql + "; use other").changes()).containsExactly(SessionChange.USE);
  }

  @Test
  void theClassifierLetsGoOfHugeTextsAtOnceAndOfOthersInTime() {
    List<WeakReference<String>> texts = new ArrayList<>();
    for (int length : new int[] {10, 5_000, 100_000}) {
      String sql = "select " + "a".repeat(length);
      classify(H2, sql);
      texts.add(new WeakReference<>(sql));
    }
    awaitCollection(texts.get(2));
    assertThat(texts.subList(0, 2)).noneMatch(text -> text.refersTo(null));

    String padding = " ".repeat(2_000);
    IntStream.range(0, 100_000).forEach(i -> classify(H2, "select " + i));
    IntStream.range(0, 5_000).forEach(i -> classify(H2, "select " + i + padding));

    texts.forEach(SqlClassifierTest::awaitCollection);
  }

  private static void awaitCollection(WeakReference<String> text) {
    await()
        .until(
            () -> {
              System.gc();
              return text.refersTo(null);
            });
  }

  @Test
  void theCacheKeepsRecentTextsAndNeverMixesUpThoseWithOneHash() {
    SqlEffectsCache cache = new SqlEffectsCache(16);
    cache.put("AaAa", SqlEffects.READ);
    cache.put("BBBB", SqlEffects.OPAQUE);

    assertThat(cache.get("AaAa")).isSameAs(SqlEffects.READ);
    assertThat(cache.get("BBBB")).isSameAs(SqlEffects.OPAQUE);
    assertThat(cache.get("AaBB")).isNull();

    cache.put("AaBB", SqlEffects.READ);
    assertThat(cache.get("AaAa")).isNull();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '^',
      textBlock =
          """
      POSTGRESQL | SELECT "Name", $1, -1.5e3, E'a\\'b', $x$ c $x$ -- d | SELECT "Name", $?, -?, ?, ?
      POSTGRESQL | SELECT 'a\\', 'secret' | SELECT ...
      MYSQL | SELECT `a`, "secret", 0xBEEF, x'BEEF' # d | SELECT `a`, ?, ?, x?
      GENERIC | SELECT q'[it's secret]' | SELECT ...
      GENERIC | ALTER USER a IDENTIFIED BY secret | ALTER USER a IDENTIFIED ...
      H2 | SELECT 'secret | SELECT ...
      POSTGRESQL | SET app.token = s3cret | SET app.token = ...
      GENERIC | SELECT [o'clock], 'secret' | SELECT [o...
      """)
  void maskedSqlHasNoLiteral(SqlSyntax syntax, String sql, String masked) {
    assertThat(classify(syntax, sql).masked(syntax)).isEqualTo(masked);
  }
}
