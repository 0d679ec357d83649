package dev.cistern.jdbc.internal.sql;

import static dev.cistern.jdbc.internal.sql.SqlSyntax.GENERIC;
import static dev.cistern.jdbc.internal.sql.SqlSyntax.H2;
import static dev.cistern.jdbc.internal.sql.SqlSyntax.MYSQL;
import static dev.cistern.jdbc.internal.sql.SqlSyntax.POSTGRESQL;
import static dev.cistern.jdbc.internal.sql.SqlSyntax.SQLITE;

import java.util.Arrays;
import java.util.Locale;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * Splits SQL into tokens where the server would, in one pass.
 *
 * <p>A token is a string in lower case whose first character tells its kind: a word is itself, a
 * quoted name starts with {@code "}, a literal with {@code '}, a variable with {@code @}, every
 * number is {@code 0}, and a symbol is itself. Comments and the braces of JDBC escapes give none.
 */
final class Lexer {
  /** The token after the last. */
  static final String END = "";

  /** Nothing is asked of a longer literal's or quoted name's content. */
  private static final int LONGEST_KEPT = 64;

  /** No server has longer names, and the JDK takes quadratic time to lower some letters. */
  private static final int LONGEST_WORD = 256;

  private static final String[] SYMBOLS =
      IntStream.range(0, 128).mapToObj(Character::toString).toArray(String[]::new);

  private final String sql;
  private final SqlSyntax syntax;
  private final boolean backslashEscapes;
  private int at;
  private int tokenStart;
  private boolean inExecutableComment;
  private boolean afterEscapeString;
  private boolean cutShort;
  private boolean escapedQuote;
  private boolean doubtful;

  Lexer(String sql, SqlSyntax syntax, boolean backslashEscapes) {
    this.sql = sql;
    this.syntax = syntax;
    this.backslashEscapes = backslashEscapes;
  }

  /** Returns whether the text ended inside quotes or a comment. */
  boolean isCutShort() {
    return cutShort;
  }

  /** Returns whether a backslash stood before a quote that a server setting decides on. */
  boolean sawEscapedQuote() {
    return escapedQuote;
  }

  /** Returns whether the text holds something whose meaning the tokens do not show. */
  boolean isDoubtful() {
    return doubtful;
  }

  /** Returns where the last token began. */
  int start() {
    return tokenStart;
  }

  int end() {
    return Math.min(at, sql.length());
  }

  String next() {
    skipBlanks();
    tokenStart = at;
    // PostgreSQL joins adjacent literals, and the first one's E prefix covers them all.
    boolean continuesEscapeString = afterEscapeString;
    afterEscapeString = false;
    if (at >= sql.length()) {
      return END;
    }
    char c = sql.charAt(at);
    if (syntax == POSTGRESQL && continuesEscapeString && c == '\'') {
      return escapeString();
    } else if (syntax == POSTGRESQL && (c | ' ') == 'e' && charAt(at + 1) == '\'') {
      at++;
      return escapeString();
    } else if (c == '\'') {
      return quoted("'", c, backslashEscapes);
    } else if (c == '"') {
      return quoted("\"", c, backslashEscapes && syntax == MYSQL);
    } else if (c == '`' && syntax != POSTGRESQL) {
      return quoted("\"", c, false);
    } else if (c == '[' && syntax == SQLITE) {
      int start = at + 1;
      skipPast("]", start);
      return content("\"", start, at - 1);
    } else if (c == '$' && (syntax == POSTGRESQL || syntax == H2) && skipDollarQuoted()) {
      return "'";
    } else if (c == '@' && syntax != POSTGRESQL) {
      return word(charAt(at + 1) == '@' ? 2 : 1);
    } else if (isDigit(c)) {
      return number();
    } else if (startsWord(c)) {
      // A name spelt in Unicode escapes could be any name.
      doubtful |= (c | ' ') == 'u' && sql.startsWith("&\"", at + 1);
      return word(1);
    } else if (c == ':' && charAt(at + 1) == '=') {
      at += 2;
      return ":=";
    }
    at++;
    return SYMBOLS[c];
  }

  private String word(int prefix) {
    int start = at;
    at += prefix;
    while (continuesWord(charAt(at))) {
      at++;
    }
    return lower(start, Math.min(at, start + LONGEST_WORD));
  }

  private String number() {
    while (isDigit(charAt(at)) || charAt(at) == '.') {
      at++;
    }
    if ((charAt(at) | ' ') == 'e' && isDigit(charAt(at + 1))) {
      do {
        at++;
      } while (isDigit(charAt(at)));
    }
    return "0";
  }

  private String escapeString() {
    boolean before = escapedQuote;
    String token = quoted("'", '\'', true);
    escapedQuote = before;
    afterEscapeString = true;
    return token;
  }

  private String quoted(String kind, char quote, boolean escapes) {
    int start = ++at;
    while (at < sql.length()) {
      char c = sql.charAt(at++);
      if (c == '\\') {
        escapedQuote |= charAt(at) == quote;
        if (escapes || charAt(at) == '\\') {
          at++;
        }
      } else if (c == quote) {
        if (charAt(at) != quote) {
          return content(kind, start, at - 1);
        }
        at++;
      }
    }
    cutShort = true;
    return END;
  }

  private String content(String kind, int from, int to) {
    return to - from > LONGEST_KEPT || cutShort ? kind : kind.concat(lower(from, to));
  }

  private boolean skipDollarQuoted() {
    int end = at + 1;
    while (syntax == POSTGRESQL
        && (startsWord(charAt(end)) || (end > at + 1 && isDigit(charAt(end))))) {
      end++;
    }
    if (charAt(end) != '$') {
      return false;
    }
    // A tag holds "$" only at its ends, so the search cannot go back over the same text.
    skipPast(sql.substring(at, end + 1), end + 1);
    return true;
  }

  private void skipPast(String close, int from) {
    int found = sql.indexOf(close, from);
    cutShort |= found < 0;
    at = found < 0 ? sql.length() : found + close.length();
  }

  private void skipBlanks() {
    while (at < sql.length()) {
      char c = sql.charAt(at);
      char next = charAt(at + 1);
      if (isSpace(c) || c == '{' || c == '}') {
        at++;
      } else if (startsLineComment(c, next)) {
        skipLine();
      } else if (c == '/' && next == '*') {
        skipComment();
      } else if (inExecutableComment && c == '*' && next == '/') {
        inExecutableComment = false;
        at += 2;
      } else {
        return;
      }
    }
  }

  private boolean startsLineComment(char c, char next) {
    return switch (c) {
      case '-' ->
          next == '-' && (syntax != MYSQL || charAt(at + 2) <= ' ' || charAt(at + 2) == 127);
      case '#' -> syntax == MYSQL;
      case '/' -> next == '/' && syntax == H2;
      default -> false;
    };
  }

  private void skipLine() {
    boolean returnEndsLine = syntax != MYSQL && syntax != SQLITE;
    while (at < sql.length() && charAt(at) != '\n' && !(returnEndsLine && charAt(at) == '\r')) {
      at++;
    }
  }

  private void skipComment() {
    at += 2;
    if (syntax == MYSQL && (charAt(at) == '!' || sql.startsWith("M!", at))) {
      // Whether this is code or a comment may depend on the server's make and version.
      doubtful |= charAt(at) == 'M' || isDigit(charAt(at + 1));
      at += charAt(at) == 'M' ? 2 : 1;
      while (isDigit(charAt(at))) {
        at++;
      }
      inExecutableComment = true;
      return;
    }
    int depth = 1;
    while (depth > 0 && at < sql.length()) {
      if (sql.startsWith("*/", at)) {
        depth--;
        at += 2;
      } else if (syntax != MYSQL && syntax != SQLITE && sql.startsWith("/*", at)) {
        doubtful |= syntax == GENERIC; // Some databases nest comments and some do not.
        depth++;
        at += 2;
      } else {
        at++;
      }
    }
    // SQLite lets the end of the text end a comment, and runs the statement.
    cutShort |= depth > 0 && syntax != SQLITE;
  }

  private String lower(int from, int to) {
    return sql.substring(from, to).toLowerCase(Locale.ROOT);
  }

  private char charAt(int index) {
    return index < sql.length() ? sql.charAt(index) : '\0';
  }

  private boolean isSpace(char c) {
    return c <= ' ' || (c > 127 && syntax == H2 && Character.isSpaceChar(c));
  }

  private boolean startsWord(char c) {
    return isLetter(c) && !isSpace(c);
  }

  private boolean continuesWord(char c) {
    return startsWord(c) || isDigit(c) || c == '$';
  }

  private static boolean isLetter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c > 127;
  }

  private static boolean isDigit(char c) {
    return c >= '0' && c <= '9';
  }

  /** Returns whether the token is a word or a quoted name. */
  static boolean isName(String token) {
    return !token.isEmpty() && (isLetter(token.charAt(0)) || token.charAt(0) == '"');
  }

  /** Returns a name's token without the mark of its quotes. */
  static String unquoted(String token) {
    return token.startsWith("\"") ? token.substring(1) : token;
  }

  /** Splits a list of keywords at its white space. */
  static Set<String> words(String list) {
    return Set.copyOf(Arrays.asList(list.strip().split("\\s+")));
  }
}
