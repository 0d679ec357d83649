package dev.cistern.jdbc.internal.sql;

import static java.util.stream.Collectors.toSet;

import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Finds the plain forms in which SQL draws or reads an id, in the start that {@link SqlEffects}
 * keeps. What it does not find counts as unknown. Names are in lower case and unquoted.
 */
public final class IdClauses {
  private static final Pattern DRAWS = sequenceAfter("nextval", "next");
  private static final Pattern READS = sequenceAfter("currval", "(?:current|previous)");
  private static final Pattern INSERT =
      Pattern.compile(
          """
          (?ix) (?: ^ | [;()]\\s* ) (?:insert|replace) \\s+ (ignore\\s+)? (?:into\\s+)? ([\\w$."`\\[\\]]++) (?:\\s+as\\s+\\w+)? \\s*
          (?: \\( ([^()]*+) \\) \\s* )? (values?|select|default|set) \\b \\s* (?: \\( ((?:[^()]|\\(\\))*+) )?""");
  private static final Pattern ANY_READ =
      Pattern.compile(
          "(?i)lastval|currval|@@|(?:current|previous)\\s++value|(?:last_insert_(?:row)?id|identity(?:_val_local)?)\\s*+\\(\\s*+\\)");
  private static final Pattern SETS_LAST_ID =
      Pattern.compile("(?i)last_insert_id\\s*+\\(\\s*+[^)]");
  private static final Pattern SUBQUERY =
      Pattern.compile("(?i)\\(\\s*+(?:select|with|values|insert|update|delete)\\b");

  /** With one of these, a statement can succeed without evaluating all of its text. */
  private static final Set<String> CONDITIONS =
      Lexer.words(
          "coalesce case if ifnull nvl and or in limit fetch having conflict duplicate merge explain");

  private static final Set<String> LAST_ID_WORDS =
      Lexer.words(
          "last_insert_id @@last_insert_id last_insert_rowid identity @@identity scope_identity identity_val_local");

  /**
   * An INSERT.
   *
   * @param nested whether it stands inside another statement, whose count of rows is not its own
   * @param table as it was written
   * @param columns those that it lists; null if it has no list
   * @param firstRow the values of its first row, up to the first that has an argument
   */
  public record Insert(
      boolean nested,
      String table,
      boolean ignores,
      @Nullable List<String> columns,
      String keyword,
      List<String> firstRow) {
    /** Returns whether it adds a row or fails. */
    public boolean alwaysAdds() {
      return !ignores && !keyword.equals("select");
    }

    /** Returns whether it leaves a column, at this index of the table, to the database. */
    public boolean leavesOut(String column, int index) {
      int at = columns == null ? index : columns.indexOf(column);
      return at < 0
          || keyword.equals("default")
          || (keyword.startsWith("value")
              && at < firstRow.size()
              && firstRow.get(at).matches("default|null"));
    }
  }

  /** {@code lastId} tells that the SQL sets MySQL's, by giving {@code LAST_INSERT_ID} a value. */
  public record Draws(Set<String> sequences, boolean lastId) {}

  private IdClauses() {}

  /** Also takes the table in {@code pg_get_serial_sequence('table', ...)}. */
  private static Pattern sequenceAfter(String function, String word) {
    return Pattern.compile(
        "(?i)\\b%1$s\\s*\\(\\s*(?:[\\w.]++\\s*\\(\\s*)?([^,):]*)|\\b([\\w$]++)\"?\\.%1$s\\b(?!\\s*\\()|\\b%2$s\\s+value\\s+for\\s+([\\w$.\"`]+)"
            .formatted(function, word));
  }

  /** Returns what its text draws. */
  public static Draws draws(SqlEffects sql) {
    return drawsOf(sql.source);
  }

  /** Returns what its text draws before it first reads an id. */
  public static Draws drawsBeforeItReads(SqlEffects sql) {
    return drawsOf(beforeFirstRead(sql.source));
  }

  /** Returns whether its text reads an id before it has drawn from any sequence. */
  public static boolean readsBeforeItDraws(SqlEffects sql) {
    return ANY_READ.matcher(sql.source).find() && drawsBeforeItReads(sql).sequences.isEmpty();
  }

  private static String beforeFirstRead(String text) {
    Matcher read = ANY_READ.matcher(text);
    return read.find() ? text.substring(0, read.start()) : text;
  }

  private static Draws drawsOf(String text) {
    return new Draws(sequences(DRAWS, text), SETS_LAST_ID.matcher(text).find());
  }

  /** Returns whether all the ids that it reads are those of sequences that it names. */
  public static boolean readsOnlySequences(SqlEffects sql) {
    return !sequencesRead(sql).isEmpty() && LAST_ID_WORDS.stream().noneMatch(sql::hasWord);
  }

  public static Set<String> sequencesRead(SqlEffects sql) {
    return sequences(READS, sql.source);
  }

  /**
   * Returns whether its own text draws an id whenever it succeeds.
   *
   * @param counted whether the server has reported a row for it
   */
  public static boolean alwaysDraws(SqlEffects sql, boolean counted) {
    return sql.has(SqlHint.DRAWS_ID)
        && (sql.hasWord("last_insert_id") || !draws(sql).sequences.isEmpty())
        && CONDITIONS.stream().noneMatch(sql::hasWord)
        && !SUBQUERY.matcher(sql.source).find()
        && (counted || sql.hasWord("dual") || !(sql.hasWord("from") || sql.hasWord("where")));
  }

  /** Returns whether it starts with an INSERT, and reads an id only in a later statement. */
  public static boolean insertsBeforeItReads(SqlEffects sql, SqlSyntax syntax) {
    return sql.source.stripLeading().regionMatches(true, 0, "insert", 0, 6)
        && !sql.isOneStatement()
        && beforeFirstRead(String.valueOf(sql.masked(syntax))).contains(";");
  }

  private static Set<String> sequences(Pattern pattern, String text) {
    return pattern
        .matcher(text)
        .results()
        .flatMap(found -> Stream.of(found.group(1), found.group(2), found.group(3)))
        .filter(Objects::nonNull)
        .map(IdClauses::plain)
        .collect(toSet());
  }

  public static Optional<Insert> firstInsert(SqlEffects sql, SqlSyntax syntax) {
    return INSERT
        .matcher(Objects.requireNonNullElse(sql.masked(syntax), ""))
        .results()
        .findFirst()
        .map(IdClauses::insert);
  }

  private static Insert insert(MatchResult found) {
    return new Insert(
        found.group().startsWith("("),
        found.group(2),
        found.group(1) != null,
        found.group(3) == null ? null : list(found.group(3)),
        plain(found.group(4)),
        found.group(5) == null ? List.of() : list(found.group(5)));
  }

  private static List<String> list(String text) {
    return Stream.of(text.split(",", -1)).map(IdClauses::plain).toList();
  }

  /** Strips a name of its quotes and case. */
  public static String plain(String name) {
    return name.replaceAll("[\\s'\"`\\[\\]]", "").toLowerCase(Locale.ROOT);
  }
}
