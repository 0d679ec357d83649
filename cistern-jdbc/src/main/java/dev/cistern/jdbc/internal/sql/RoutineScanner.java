package dev.cistern.jdbc.internal.sql;

import static dev.cistern.jdbc.internal.sql.SqlSyntax.MYSQL;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.cistern.jdbc.internal.sql.SqlEffects.Effect;
import java.util.HashSet;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * Reads a routine's body, in SQL, PL/pgSQL or MySQL's compound statements. It follows no control
 * flow: what stands anywhere may run. One pass is for the expressions, and one for the statements.
 */
final class RoutineScanner {
  private static final Set<String> WRITES =
      Lexer.words("insert update delete merge replace truncate copy refresh");

  /** On MySQL, SET is a clause of these. */
  private static final Set<String> HAVE_SET_CLAUSE =
      Lexer.words("insert update replace signal resignal alter");

  private static final Set<String> COMMITS = Lexer.words("commit start truncate drop");
  private static final Set<String> ENDS_WITH_TRANSACTION =
      Lexer.words("local constraints transaction");
  private static final Pattern DEFINING_TEXT =
      Pattern.compile(
          "(?i)\\b(create|replace)\\s++(trigger|function|procedure|view|rule|policy)\\b");

  private final TokenStream tokens;
  private final SqlSyntax syntax;
  private final SqlEffects.Builder found;
  private final Set<String> locals = new HashSet<>(Set.of("new"));

  /** The keyword whose list of names is being read, such as SET, DECLARE or INTO. */
  private String list = "";

  private boolean hasSetClause;
  private int depth;

  private RoutineScanner(TokenStream tokens, SqlSyntax syntax, SqlEffects.Builder found) {
    this.tokens = tokens;
    this.syntax = syntax;
    this.found = found;
  }

  static SqlEffects read(String body, SqlSyntax syntax) {
    SqlEffects.Builder found = new SqlEffects.Builder();
    Lexer lexer = read(body, syntax, syntax == MYSQL, found);
    if (lexer.sawEscapedQuote()) {
      read(body, syntax, syntax != MYSQL, found);
    }
    if (lexer.isCutShort() || lexer.isDoubtful()) {
      found.add(SessionChange.OPAQUE);
    }
    SqlEffects effects = found.build();
    boolean mayDefine = effects.has(SessionChange.OPAQUE) && DEFINING_TEXT.matcher(body).find();
    return mayDefine ? found.add(SqlHint.DEFINES).build() : effects;
  }

  @CanIgnoreReturnValue
  private static Lexer read(
      String body, SqlSyntax syntax, boolean backslashEscapes, SqlEffects.Builder found) {
    Lexer lexer = new Lexer(body, syntax, backslashEscapes);
    TokenStream expressions = new TokenStream(lexer, syntax);
    do {
      new ExpressionScanner(expressions, syntax, found).readCommand();
    } while (expressions.nextStatement());
    found.add(expressions.mentions.result());

    TokenStream statements = new TokenStream(new Lexer(body, syntax, backslashEscapes), syntax);
    RoutineScanner scanner = new RoutineScanner(statements, syntax, found);
    do {
      scanner.readPiece();
    } while (statements.nextStatement());
    return lexer;
  }

  /** Reads up to a semicolon, which may be the heads of several blocks and then one statement. */
  private void readPiece() {
    list = "";
    hasSetClause = false;
    depth = 0;
    for (; tokens.hasMore(); tokens.take()) {
      String token = tokens.current();
      boolean first = MentionScanner.BEFORE_STATEMENT.contains(tokens.previous());
      if (first && COMMITS.contains(token)) {
        found.add(Effect.WRITE).add(SqlHint.ROUTINE_COMMITS);
      } else if (token.equals("handler") && !first) {
        found.add(SqlHint.ROUTINE_CATCHES);
      } else if (WRITES.contains(token)
          && !tokens.next().equals("(")
          && !tokens.previous().equals("for")) {
        found.add(Effect.WRITE);
      } else if (token.equals("execute") || token.equals("prepare")) {
        found.add(SessionChange.OPAQUE);
      } else if (first && (token.equals("create") || token.equals("alter"))) {
        definition();
      }
      if (syntax == MYSQL) {
        onMySql(token, first);
      } else if (first && !tokens.next().matches(":=|=|end|else|when")) {
        onPostgres(token);
      } else if (token.equals("hold") && tokens.previous().equals("with")) {
        found.add(SessionChange.HELD_CURSOR);
      }
    }
  }

  private void definition() {
    found.add(Effect.WRITE);
    if (tokens.next().matches("temp|temporary|local|global")) {
      found.add(SessionChange.TEMP_OBJECT);
    } else {
      // OR REPLACE may stand before TEMPORARY.
      found.add(SqlHint.DEFINES).add(SessionChange.INDIRECT);
    }
  }

  private void onPostgres(String firstWord) {
    switch (firstWord) {
      case "set", "reset" -> {
        if (!ENDS_WITH_TRANSACTION.contains(tokens.next())) {
          found.add(SessionChange.SETTING);
        }
      }
      case "listen", "unlisten" -> found.add(SessionChange.LISTEN);
      case "load", "do" -> {
        if (tokens.next().startsWith("'") || tokens.next().equals("language")) {
          found.add(firstWord.equals("load") ? SessionChange.PERMANENT : SessionChange.OPAQUE);
        }
      }
      case "discard", "deallocate" -> found.add(SessionChange.OPAQUE);
      default -> {}
    }
  }

  private void onMySql(String token, boolean first) {
    String previous = tokens.previous();
    boolean listed = previous.equals(list) || (previous.equals(",") && depth == 0);
    hasSetClause =
        HAVE_SET_CLAUSE.contains(token) ? !tokens.next().equals("(") : hasSetClause && !first;
    if (token.startsWith("@") && isAssigned(listed)) {
      found.add(SessionChange.VARIABLE);
    } else if (listed && list.equals("declare")) {
      locals.add(Lexer.unquoted(token));
    } else if (listed && list.equals("set") && !locals.contains(Lexer.unquoted(token))) {
      found.add(SessionChange.SETTING);
    }
    switch (token) {
      case "(" -> depth++;
      case ")" -> depth--;
      case "declare", "call", "diagnostics" -> list = token;
      case "into", "from", "select", "values" ->
          list = depth > 0 || list.equals("set") ? list : token;
      case "set" -> {
        boolean clause = hasSetClause || previous.startsWith("char") || tokens.next().equals("(");
        list = !clause || tokens.next().startsWith("@") ? token : list;
      }
      case "xa", "lock", "handler" -> {
        if (first) {
          found.add(SessionChange.OPAQUE);
        }
      }
      default -> {}
    }
  }

  private boolean isAssigned(boolean listed) {
    return switch (list) {
      case "set", "into" -> listed;
      case "call", "diagnostics" -> true;
      default -> false;
    };
  }
}
