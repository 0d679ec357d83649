package dev.cistern.jdbc.internal.sql;

import java.util.Arrays;
import java.util.HashSet;
import java.util.Set;

/** Sees every token once, whatever statement it is in, and collects the {@link Mentions}. */
final class MentionScanner {
  /** What may stand before a statement, also in a routine's body. */
  static final Set<String> BEFORE_STATEMENT =
      Set.of(Lexer.END, ";", "begin", "atomic", "then", "else", "loop", "do", "repeat");

  private static final Set<String> ID_FUNCTIONS =
      Lexer.words("lastval currval last_insert_rowid changes identity_val_local");
  private static final Set<String> DIAGNOSTICS =
      Lexer.words(
          "@@warning_count @@error_count warning_count error_count found_rows row_count diagnostics");
  private static final Set<String> PARSER_SETTINGS =
      Lexer.words(
          """
      transform_null_equals array_nulls backslash_quote lc_monetary timezone_abbreviations xmloption xml
      sql_mode @@sql_mode names charset character character_set_client character_set_connection collation_connection
      """);
  private static final Set<String> NAME_SETTINGS =
      Lexer.words("search_path schema role authorization session_authorization all");

  private final SqlSyntax syntax;
  private final Set<Long> names = new HashSet<>();
  private final Set<Long> unknownCalls = new HashSet<>();
  private int hints;
  private int hintsIfItSets;
  private boolean everything;
  private boolean inProcedureName;
  private boolean sets;
  private boolean readsTable;
  private boolean readsVariable;

  MentionScanner(SqlSyntax syntax) {
    this.syntax = syntax;
  }

  void see(String previous, String token, String next) {
    inProcedureName =
        previous.equals("call") || (inProcedureName && (previous.equals(".") || token.equals(".")));
    if (token.startsWith("'")) {
      add(SqlHint.HAS_LITERAL);
      seeSetting(token.substring(1));
      // SHOW VARIABLES LIKE 'last_insert_id'
      addIf(previous.equals("like") && token.equals("'last_insert_id"), SqlHint.READS_ID);
    } else if (token.equals("(")) {
      addIf(previous.equals("last_insert_id") && !next.equals(")"), SqlHint.DRAWS_ID);
      // SQL Server's is the usual end of an INSERT's text, and then reads that one's id.
      boolean reads =
          previous.equals("identity")
              || (previous.equals("scope_identity") && !names.contains(Mentions.word("insert")));
      addIf(reads && next.equals(")"), SqlHint.READS_ID);
    } else if (Lexer.isName(token) || token.startsWith("@@")) {
      String name = Lexer.unquoted(token);
      boolean called = next.equals("(") || inProcedureName;
      keep(names, Mentions.word(name));
      if (called) {
        keep(names, Mentions.call(name));
        everything |= name.isEmpty(); // Too long for the lexer to keep.
      }
      seeWord(previous, name, called);
      seeSetting(name);
    }
  }

  private void seeWord(String previous, String word, boolean called) {
    boolean postgres = syntax == SqlSyntax.POSTGRESQL;
    switch (word) {
      case "set", "reset" -> sets |= BEFORE_STATEMENT.contains(previous);
      case "set_config" -> sets = true;
      case "from", "into", "update" -> readsTable = true;
      case "pg_backend_pid", "connection_id", "session_id" -> addIf(called, SqlHint.READS_IDENTITY);
      case "nextval", "setval" -> add(SqlHint.DRAWS_ID);
      case "@@identity", "@@last_insert_id" -> add(SqlHint.READS_ID);
      case "@@session", "@@local" -> readsVariable = true;

      case "identity", "last_insert_id" ->
          addIf(
              (called && !word.equals("identity"))
                  || (syntax == SqlSyntax.MYSQL && previous.equals(".") && readsVariable),
              SqlHint.READS_ID);
      case "value" -> {
        addIf(previous.equals("next"), SqlHint.DRAWS_ID);
        addIf(previous.equals("current") || previous.equals("previous"), SqlHint.READS_ID);
      }
      case "warnings", "errors" ->
          addIf(
              syntax == SqlSyntax.MYSQL && (previous.equals("show") || previous.equals(")")),
              SqlHint.READS_DIAGNOSTICS);
      default -> {
        addIf(called && word.equals("found_rows"), SqlHint.READS_FOUND_ROWS);
        addIf(
            ID_FUNCTIONS.contains(word) && (called || (previous.equals(".") && !postgres)),
            SqlHint.READS_ID);
        addIf(
            syntax == SqlSyntax.MYSQL
                && DIAGNOSTICS.contains(word)
                && (called
                    || word.startsWith("@@")
                    || previous.equals(".")
                    || word.equals("diagnostics")),
            SqlHint.READS_DIAGNOSTICS);
      }
    }
  }

  private void seeSetting(String name) {
    if (PARSER_SETTINGS.contains(name)) {
      hintsIfItSets |= SqlHint.CHANGES_PARSING.bit();
    } else if (NAME_SETTINGS.contains(name)) {
      hintsIfItSets |= SqlHint.CHANGES_NAMES.bit();
    }
  }

  void addUnknownCall(String name) {
    keep(unknownCalls, Mentions.call(name));
  }

  void add(SqlHint hint) {
    hints |= hint.bit();
  }

  private void addIf(boolean condition, SqlHint hint) {
    hints |= condition ? hint.bit() : 0;
  }

  private void keep(Set<Long> hashes, long hash) {
    if (hashes.size() <= Mentions.MAX_NAMES) {
      hashes.add(hash);
    }
  }

  Mentions result() {
    addIf(sets, SqlHint.SETS);
    addIf(sets && !readsTable && unknownCalls.isEmpty(), SqlHint.ONLY_SETS);
    return new Mentions(
        sorted(names), sorted(unknownCalls), hints | (sets ? hintsIfItSets : 0), everything);
  }

  private static long[] sorted(Set<Long> hashes) {
    long[] array = new long[hashes.size()];
    int filled = 0;
    for (long hash : hashes) {
      array[filled++] = hash;
    }
    Arrays.sort(array);
    return array;
  }
}
