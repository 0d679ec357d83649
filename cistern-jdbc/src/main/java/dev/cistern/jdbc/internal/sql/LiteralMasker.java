package dev.cistern.jdbc.internal.sql;

import static java.util.stream.Collectors.toCollection;
import static java.util.stream.Collectors.toSet;

import java.util.HashSet;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Takes the literals out of SQL, or out of a server's message about it. */
public final class LiteralMasker {
  private static final Pattern WORD = Pattern.compile("[\\p{L}\\p{N}_]+");
  private static final Pattern UNBROKEN = Pattern.compile("[^\\s'\"`]+");
  private static final Set<String> SECRET_FOLLOWS = Set.of("identified");
  private static final Set<String> SETS = Set.of("set", "pragma", "alter");
  private static final int SHORTEST_FRAGMENT = 4;

  private LiteralMasker() {}

  /**
   * Servers quote a statement in part, cut short or escaped, so this goes by words. A word of the
   * SQL stays only if it stands outside quotes and comments by every database's rules.
   */
  public static String mask(String sql, String message) {
    Set<String> bare = bareWords(sql, SqlSyntax.GENERIC);
    for (SqlSyntax syntax : SqlSyntax.values()) {
      bare.retainAll(bareWords(sql, syntax));
    }
    Set<String> secret = words(sql).collect(toCollection(HashSet::new));
    secret.removeAll(bare);
    Set<String> fragments = secret.stream().flatMap(LiteralMasker::fragments).collect(toSet());
    return UNBROKEN
        .matcher(message)
        .replaceAll(
            run ->
                words(run.group())
                        .anyMatch(word -> !bare.contains(word) && isPart(word, secret, fragments))
                    ? "****"
                    : Matcher.quoteReplacement(run.group()));
  }

  /** A word that is made of fragments of secrets counts as part of one, which spares a search. */
  private static boolean isPart(String word, Set<String> secret, Set<String> fragments) {
    return secret.contains(word)
        || (word.length() >= SHORTEST_FRAGMENT && fragments(word).allMatch(fragments::contains));
  }

  private static Stream<String> fragments(String word) {
    return IntStream.rangeClosed(SHORTEST_FRAGMENT, word.length())
        .mapToObj(end -> word.substring(end - SHORTEST_FRAGMENT, end));
  }

  private static Set<String> bareWords(String sql, SqlSyntax syntax) {
    Lexer lexer = new Lexer(sql, syntax, syntax == SqlSyntax.MYSQL);
    Set<String> bare = new HashSet<>();
    for (String token = lexer.next(); !token.equals(Lexer.END); token = lexer.next()) {
      if (!token.startsWith("'") && !token.startsWith("\"")) {
        words(token).forEach(bare::add);
      }
    }
    return bare;
  }

  private static Stream<String> words(String text) {
    // Letter by letter, since the String's own method takes quadratic time on some.
    int[] lower = text.codePoints().map(Character::toLowerCase).toArray();
    return WORD.matcher(new String(lower, 0, lower.length)).results().map(MatchResult::group);
  }

  /**
   * Returns SQL with a question mark for each literal, and without comments. It stops where the
   * server might see a literal that the lexer does not.
   */
  static String maskSql(String sql, SqlSyntax syntax) {
    Lexer lexer = new Lexer(sql, syntax, syntax == SqlSyntax.MYSQL);
    boolean quotesStrings =
        syntax == SqlSyntax.MYSQL || syntax == SqlSyntax.SQLITE || syntax == SqlSyntax.GENERIC;
    StringBuilder masked = new StringBuilder();
    String previous = Lexer.END;
    int end = 0;
    String verb = Lexer.END;
    boolean inBrackets = false;
    for (String token = lexer.next();
        !token.equals(Lexer.END);
        previous = token, token = lexer.next()) {
      int start = lexer.start();
      masked.append(start > end && end > 0 ? " " : "");
      boolean inNumber = previous.equals("0") && start == end && Lexer.isName(token);
      end = lexer.end();
      verb = previous.equals(Lexer.END) || previous.equals(";") ? token : verb;
      inBrackets = token.equals("[") || (inBrackets && !token.equals("]"));
      // A setting takes a name for a string, and some databases let a bracketed name hold a quote.
      if ((SETS.contains(verb) && (previous.equals("=") || previous.equals("to")))
          || (syntax == SqlSyntax.GENERIC && inBrackets && token.startsWith("'"))) {
        return masked + "...";
      }
      if (lexer.sawEscapedQuote()
          || SECRET_FOLLOWS.contains(previous)
          || (syntax == SqlSyntax.GENERIC && token.matches("\\$|n?q"))) {
        return masked + "...";
      } else if (token.startsWith("'")
          || token.equals("0")
          || (quotesStrings && sql.charAt(start) == '"')) {
        masked.append('?');
      } else if (!inNumber) {
        masked.append(sql, start, end);
      }
    }
    return masked + (lexer.isCutShort() ? " ..." : "");
  }
}
