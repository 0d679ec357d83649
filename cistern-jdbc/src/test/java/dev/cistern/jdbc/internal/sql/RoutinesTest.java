package dev.cistern.jdbc.internal.sql;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cistern.jdbc.Fuzz;
import dev.cistern.jdbc.internal.sql.Definition.Trigger;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class RoutinesTest {
  private static String changes(SqlSyntax syntax, String sql, Definition... catalog) {
    List<RoutineSummary> all =
        Stream.of(catalog).map(entry -> new RoutineSummary(entry, syntax)).toList();
    SqlEffects judged =
        Routines.of(all, syntax != SqlSyntax.MYSQL).judge(SqlClassifier.of(syntax).classify(sql));
    return judged.changes().stream().map(Enum::name).collect(joining(" "));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '^',
      textBlock =
          """
      POSTGRESQL |           | begin update t set a = 1; set local work_mem = 99; reset := true; return 'set a = 1'; end
      POSTGRESQL |           | select set_config('a.b', '1', true), case when a then load else listen end
      POSTGRESQL |           | declare a int; load numeric; begin merge into t using u on true when matched then do nothing; end
      POSTGRESQL | ROUTINE   | begin if a then set role admin; end if; end
      POSTGRESQL | ROUTINE   | begin perform 1; exception when others then reset all; end
      POSTGRESQL | ROUTINE   | <<l>> loop perform pg_advisory_lock(1); end loop
      POSTGRESQL | INDIRECT  | begin perform pg_advisory_lock(1); perform pg_advisory_unlock(1); end
      POSTGRESQL | INDIRECT  | begin for r in execute q loop null; end loop; end
      POSTGRESQL | INDIRECT  | begin create temp table a (b int); end
      POSTGRESQL | INDIRECT  | begin return 'never closed; end
      POSTGRESQL | PERMANENT | select setseed(0)
      MYSQL      |           | declare a; begin declare b, c char(1) character set latin1; declare continue handler for not found set b = 1; set a = @x, c = (select 1, 2); end
      MYSQL      |           | begin update t set a = case when b then 1 end, c = @x; signal sqlstate '45000' set message_text = 'no'; end
      MYSQL      | ROUTINE   | declare a; set a = case when b then 1 end, @t = 2
      MYSQL      | ROUTINE   | if (select 1 from t for update) then set sql_mode = ''; end if
      MYSQL      | ROUTINE   | declare exit handler for 1062 set @failed = 1
      MYSQL      | ROUTINE   | get diagnostics condition 1 @state = returned_sqlstate
      MYSQL      | INDIRECT  | begin prepare s from 'select 1'; execute s; end
      MYSQL      | INDIRECT  | return hidden_from_this_user(1)
      """)
  void aBodyIsJudgedByWhatStandsAnywhereInIt(SqlSyntax syntax, String expected, String body) {
    assertThat(changes(syntax, "select F(1) from t", new Definition(Trigger.CALL, "f", body)))
        .isEqualTo(Objects.requireNonNullElse(expected, ""));
  }

  @Test
  void aRiskPassesThroughCyclesViewsAndWrites() {
    Definition[] catalog = {
      new Definition(Trigger.CALL, "ping", "select pong()"),
      new Definition(Trigger.CALL, "pong", "select ping(); set a.b = 1"),
      new Definition(Trigger.NAME, "v", "ping()"),
      new Definition(Trigger.WRITE, "trigger a", "v"),
      new Definition(Trigger.CALL, "put", "delete from t"),
      new Definition(Trigger.NAME, "w", "put()")
    };
    assertThat(changes(SqlSyntax.POSTGRESQL, "select * from w", catalog)).isEqualTo("INDIRECT");
    assertThat(changes(SqlSyntax.POSTGRESQL, "select ping, pong from t", catalog)).isEmpty();
  }

  @Test
  void aLongChainOfCallsNeedsNoDeepStack() {
    Definition[] chain =
        IntStream.range(0, 50_000)
            .mapToObj(
                i ->
                    new Definition(
                        Trigger.CALL,
                        "f" + i,
                        i == 49_999 ? "listen a" : "select f" + (i + 1) + "()"))
            .toArray(Definition[]::new);
    assertThat(changes(SqlSyntax.POSTGRESQL, "select f0()", chain)).isEqualTo("ROUTINE");
  }

  @Test
  void sqlWithTooManyNamesCountsAsNamingEverything() {
    String sql =
        IntStream.range(0, 5000)
            .mapToObj(i -> "c" + i)
            .collect(joining(", ", "select ", ", enter(1)"));
    assertThat(
            changes(
                SqlSyntax.POSTGRESQL, sql, new Definition(Trigger.CALL, "enter", "set a.b = 1")))
        .isEqualTo("INDIRECT");
  }

  @ParameterizedTest
  @EnumSource(names = {"POSTGRESQL", "MYSQL"})
  void aChangeIsFoundAmongAnyOtherStatements(SqlSyntax syntax) {
    List<String> words =
        List.of(
            "begin", "end", "if", "then", "else", "(", ")", ",", ";", "update", "set", "declare",
            "a", "into", "from", "'x'", "@v", "=", "call", "select", "/* c */", ".", "with");
    Random random = Fuzz.random(3);
    for (int round = Fuzz.rounds(2000); round > 0; round--) {
      String noise =
          random
              .ints(random.nextInt(30), 0, words.size())
              .mapToObj(words::get)
              .collect(joining(" "));
      String body = noise + "; set time_zone = 'x'; " + noise;
      assertThat(changes(syntax, "select f()", new Definition(Trigger.CALL, "f", body)))
          .as(body)
          .contains("ROUTINE");
    }
  }
}
