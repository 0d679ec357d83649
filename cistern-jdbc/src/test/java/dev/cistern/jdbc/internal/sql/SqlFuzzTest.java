package dev.cistern.jdbc.internal.sql;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.junit.jupiter.api.Timeout.ThreadMode.SEPARATE_THREAD;

import dev.cistern.jdbc.Fuzz;
import dev.cistern.jdbc.internal.sql.Definition.Trigger;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * The long inputs take a fraction of a second, and would take minutes if the work were quadratic.
 */
class SqlFuzzTest {
  private static final List<String> PIECES =
      List.of(
          """
          select insert update delete with into from values set reset call create temp function begin
          end atomic declare for hold handler execute prepare explain statement local transaction
          rollback commit pragma load do then to identified set_config pg_temp nextval next value as
          on drop true q e E u& U&" f g t 1 1e5 1. ' '' " ` [ ] ( ) { } ; , . : := :: = ? @ @@ @a $ $$
          $a$ $1 \\ \\' /* */ /*! /*!50000 /*M! -- # // \0 \u007f \u00a0 \u0130 \u03a3 \ud83d \ufeff
          """
              .split("[ \n]"));
  private static final List<String> GAPS = List.of("", " ", " ", " ", "\n", "\r");

  private static String soup(Random random) {
    return random
        .ints(random.nextInt(16), 0, PIECES.size())
        .mapToObj(piece -> PIECES.get(piece) + GAPS.get(random.nextInt(GAPS.size())))
        .collect(joining());
  }

  private static <T> T any(Random random, T[] choices) {
    return choices[random.nextInt(choices.length)];
  }

  private static String numbered(int count, IntFunction<String> piece) {
    return IntStream.range(0, count).mapToObj(piece).collect(joining());
  }

  private static RoutineSummary routine(SqlSyntax syntax, String name, String body) {
    return new RoutineSummary(new Definition(Trigger.CALL, name, body), syntax);
  }

  private static SqlEffects judge(SqlSyntax syntax, List<RoutineSummary> catalog, String sql) {
    return Routines.of(catalog, true).judge(SqlClassifier.of(syntax).classify(sql));
  }

  @ParameterizedTest
  @EnumSource
  void noTextMakesAReaderThrow(SqlSyntax syntax) {
    Random random = Fuzz.random(31);
    for (int round = Fuzz.rounds(1000); round > 0; round--) {
      String sql = soup(random);
      Trigger trigger = any(random, Trigger.values());
      assertThatCode(
              () -> {
                var entry = new RoutineSummary(new Definition(trigger, "f", sql), syntax);
                var unused = judge(syntax, List.of(entry), sql).masked(syntax);
                unused = LiteralMasker.mask(sql, "Error near " + sql);
              })
          .as(sql)
          .doesNotThrowAnyException();
    }
  }

  @ParameterizedTest
  @EnumSource
  void nothingAfterALiteralRevealsIt(SqlSyntax syntax) {
    Random random = Fuzz.random(32);
    for (int round = Fuzz.rounds(500); round > 0; round--) {
      String sql = "select 'hunter2" + (random.nextBoolean() ? "' " : " ") + soup(random);

      assertThat(SqlClassifier.of(syntax).classify(sql).masked(syntax)).doesNotContain("hunt");
      assertThat(LiteralMasker.mask(sql, sql + " near hunter")).as(sql).doesNotContain("hunt");
    }
  }

  /** The model is a search of the graph for a routine that sets something. */
  @Test
  void aCallChangesTheSessionJustIfItCanReachAChange() {
    Random random = Fuzz.random(33);
    for (int round = Fuzz.rounds(200); round > 0; round--) {
      int size = random.nextInt(1, 12);
      int[][] callees = new int[size][];
      boolean[] changes = new boolean[size];
      List<RoutineSummary> catalog = new ArrayList<>();
      for (int i = 0; i < size; i++) {
        int[] own = random.ints(random.nextInt(3), 0, size).toArray();
        callees[i] = own;
        changes[i] = random.nextInt(8) == 0;
        String calls = numbered(own.length, n -> "perform f" + own[n] + "();");
        catalog.add(
            routine(SqlSyntax.POSTGRESQL, "f" + i, calls + (changes[i] ? "set a = 1" : "")));
      }
      Collections.shuffle(catalog, random);
      for (int step = 0; step < size * size; step++) {
        changes[step % size] |= IntStream.of(callees[step % size]).anyMatch(i -> changes[i]);
      }

      for (int i = 0; i < size; i++) {
        assertThat(judge(SqlSyntax.POSTGRESQL, catalog, "select f" + i + "()").isClean())
            .isEqualTo(!changes[i]);
      }
    }
  }

  @ParameterizedTest
  @Timeout(value = 60, threadMode = SEPARATE_THREAD)
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '^',
      textBlock =
          """
          POSTGRESQL | (
          POSTGRESQL | /*
          POSTGRESQL | $a
          POSTGRESQL | ^$a$ $b$ ^
          POSTGRESQL | ^e'\\\\' ^
          POSTGRESQL | a.
          POSTGRESQL | \u0130
          POSTGRESQL | \u03a3
          MYSQL      | '\\'
          MYSQL      | /*!1
          MYSQL      | ^declare a,^
          SQLITE     | [
          H2         | $$a
          """)
  void aMegabyteOfOnePieceIsReadInLinearTime(SqlSyntax syntax, String piece) {
    expectToReadAMegabyte(syntax, piece);
  }

  @Test
  void soIsOneOfAnyPiece() {
    Random random = Fuzz.random(34);
    for (int round = Fuzz.rounds(1); round > 0; round--) {
      SqlSyntax syntax = any(random, SqlSyntax.values());
      expectToReadAMegabyte(syntax, soup(random) + PIECES.get(random.nextInt(PIECES.size())) + " ");
    }
  }

  private static void expectToReadAMegabyte(SqlSyntax syntax, String piece) {
    String sql = "set a = 1; select " + piece.repeat(1_000_000 / piece.length());

    assertThat(SqlClassifier.of(syntax).classify(sql).isClean()).isFalse();
    assertThat(judge(syntax, List.of(routine(syntax, "f", sql)), "select f()").isClean()).isFalse();
  }

  @Test
  @Timeout(value = 60, threadMode = SEPARATE_THREAD)
  void aLongMessageAboutLongSqlIsMaskedInLinearTime() {
    String sql =
        "select '" + numbered(150_000, i -> "s" + i + " ") + "\u0130".repeat(500_000) + "'";
    String message = numbered(150_000, i -> "m" + i + "x ");

    assertThat(LiteralMasker.mask(sql, message + "49999")).isEqualTo(message + "****");
  }

  @Test
  @Timeout(value = 60, threadMode = SEPARATE_THREAD)
  void manyOverloadsThatAllCallEachOtherAreLinkedInLinearTime() {
    RoutineSummary overload = routine(SqlSyntax.POSTGRESQL, "f", "insert into t select f(), g()");
    List<RoutineSummary> catalog =
        Stream.concat(
                Collections.nCopies(100_000, overload).stream(),
                Stream.of(routine(SqlSyntax.POSTGRESQL, "g", "listen a")))
            .toList();

    assertThat(judge(SqlSyntax.POSTGRESQL, catalog, "select f()").isClean()).isFalse();
  }

  @Test
  void aBodyWithTooManyNamesMayChangeTheSession() {
    for (int names : new int[] {Mentions.MAX_NAMES - 1, Mentions.MAX_NAMES}) {
      String body = "select 1" + numbered(names, i -> ", c" + i);
      List<RoutineSummary> catalog = List.of(routine(SqlSyntax.POSTGRESQL, "f", body));

      assertThat(judge(SqlSyntax.POSTGRESQL, catalog, "select f()").isClean())
          .isEqualTo(names < Mentions.MAX_NAMES);
    }
  }

  @Test
  void tooManySettingsOrTooLongANameCannotBeUndoneByName() {
    SqlClassifier classifier = SqlClassifier.of(SqlSyntax.MYSQL);
    String most = numbered(SqlEffects.MAX_NAMES, i -> "set s" + i + " = 1;");

    assertThat(classifier.classify(most).has(SessionChange.OPAQUE)).isFalse();
    assertThat(classifier.classify(most + "set t = 1").has(SessionChange.OPAQUE)).isTrue();
    assertThat(classifier.classify("set @" + "a".repeat(999) + " = 1").has(SessionChange.OPAQUE))
        .isTrue();
  }
}
