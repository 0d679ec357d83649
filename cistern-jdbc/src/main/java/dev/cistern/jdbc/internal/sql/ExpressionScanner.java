package dev.cistern.jdbc.internal.sql;

import static dev.cistern.jdbc.internal.sql.SqlSyntax.H2;
import static dev.cistern.jdbc.internal.sql.SqlSyntax.MYSQL;
import static dev.cistern.jdbc.internal.sql.SqlSyntax.POSTGRESQL;
import static dev.cistern.jdbc.internal.sql.SqlSyntax.SQLITE;

import dev.cistern.jdbc.internal.sql.SqlEffects.Effect;
import java.util.Arrays;

/**
 * Reads the rest of a statement for what can hide in expressions: session functions, assignments to
 * variables, SELECT INTO, and writes nested in a query.
 *
 * <p>A function that is not built in is noted for {@link Routines} to judge. Each open parenthesis
 * has one byte of flags. Nothing recurses, so no depth of nesting overflows the stack.
 */
final class ExpressionScanner {
  /** SELECT was seen at this level, so FROM here is a clause and not part of a function. */
  private static final int SELECTS = 1;

  /** This level is between WITH and its main statement. */
  private static final int IN_WITH = 2;

  private static final int PAST_FROM = 4;
  private static final int IS_SET_CONFIG = 8;
  private static final int MAY_SET_ROLE = 16;

  private final TokenStream tokens;
  private final SqlSyntax syntax;
  private final SqlEffects.Builder found;
  private byte[] enclosing = new byte[8];
  private int depth;
  private int level;
  private boolean command;

  /** Whether a name here is the table that is written, and its parenthesis a list of columns. */
  private boolean expectsTarget;

  /** Whether a name before a parenthesis is mostly that of a table, index or type. */
  private boolean definition;

  /** Whether a variable in a list is assigned to, as by LOAD DATA and by CALL. */
  private boolean listsAssign;

  private boolean dropsOnCommit;
  private boolean opensBlock;

  ExpressionScanner(TokenStream tokens, SqlSyntax syntax, SqlEffects.Builder found) {
    this.tokens = tokens;
    this.syntax = syntax;
    this.found = found;
  }

  /** Reads a query to its end. */
  void readQuery() {
    tokens.mentions.add(SqlHint.EVALUATES);
    while (tokens.hasMore()) {
      step();
    }
    while (depth > 0) {
      close();
    }
  }

  /** Reads a statement that is no query. */
  void readCommand() {
    command = true;
    readQuery();
  }

  void readDefinition() {
    definition = true;
    readCommand();
  }

  void readAssigningLists() {
    listsAssign = true;
    readCommand();
  }

  /** Reads an assigned value, and returns whether a comma ended it. */
  boolean readValue() {
    while (tokens.hasMore() && !(depth == 0 && tokens.at(","))) {
      if (tokens.at("(")) {
        tokens.mentions.add(SqlHint.EVALUATES);
      }
      step();
    }
    return tokens.accept(",");
  }

  boolean dropsOnCommit() {
    return dropsOnCommit;
  }

  boolean opensBlock() {
    return opensBlock;
  }

  private void step() {
    String token = tokens.current();
    boolean target = expectsTarget;
    expectsTarget = false;
    if (token.equals("(")) {
      open();
    } else if (token.equals(")")) {
      close();
    } else if (token.equals(".")) {
      expectsTarget = target;
    } else if (token.equals(":=") && (syntax == MYSQL || syntax == H2)) {
      variable(tokens.previous());
    } else if (token.startsWith("@")
        && syntax == MYSQL
        && listsAssign
        && tokens.previous().matches("[(,]")) {
      variable(token);
    } else if (is(IS_SET_CONFIG) && mentionsTempSchema(token)) {
      found.add(SessionChange.TEMP_OBJECT);
    } else if (Lexer.isName(token) && !keyword(token)) {
      name(Lexer.unquoted(token), target);
    }
    tokens.take();
  }

  /** While that schema is on the search path, a plain CREATE can make a temporary object. */
  static boolean mentionsTempSchema(String token) {
    return token.contains("pg_temp");
  }

  private void open() {
    int inner = 0;
    if (syntax == POSTGRESQL && Lexer.unquoted(tokens.previous()).equals("set_config")) {
      String name = tokens.next();
      boolean other = name.startsWith("'") && !name.matches("'|'role|'session_authorization");
      inner |= other ? IS_SET_CONFIG : IS_SET_CONFIG | MAY_SET_ROLE;
    }
    if (depth == enclosing.length) {
      enclosing = Arrays.copyOf(enclosing, depth * 2);
    }
    enclosing[depth++] = (byte) level;
    level = inner;
  }

  private void close() {
    if (depth == 0) {
      return;
    }
    int inner = level;
    level = enclosing[--depth] & 0xFF;
    if ((inner & IS_SET_CONFIG) != 0 && !endsWithTrue()) {
      found.add(SessionChange.SETTING);
      if ((inner & MAY_SET_ROLE) != 0) {
        found.add(SessionChange.ROLE);
      }
    }
  }

  private boolean endsWithTrue() {
    return tokens.beforePrevious().equals(",") && tokens.previous().matches("'?true|'t|'on");
  }

  /** Follows the query's structure, and returns whether the word was part of it. */
  private boolean keyword(String word) {
    String previous = tokens.previous();
    if (previous.equals(".")) {
      return false;
    }
    switch (word) {
      case "with" -> level |= is(SELECTS) || !isFirst() ? 0 : IN_WITH;
      case "select", "values" -> {
        level = (level | SELECTS) & ~(IN_WITH | PAST_FROM);
        definition = false;
      }
      case "from" -> level |= is(SELECTS) && !previous.equals("distinct") ? PAST_FROM : 0;
      case "join", "lateral", "only" -> {}
      case "into" -> into();
      case "insert", "update", "delete", "merge", "replace" -> {
        if (tokens.next().equals("(") || !(isFirst() || is(IN_WITH))) {
          return false;
        }
        found.add(Effect.WRITE);
        level &= ~IN_WITH;
      }
      case "drop" ->
          dropsOnCommit |= previous.equals("commit") && tokens.beforePrevious().equals("on");
      case "begin" ->
          opensBlock |= depth == 0 && (syntax != POSTGRESQL || tokens.next().equals("atomic"));
      default -> {
        return false;
      }
    }
    return true;
  }

  /** Returns whether a statement, nested or not, could start at the current token. */
  private boolean isFirst() {
    return (level == 0 && depth == 0) ? !command : tokens.previous().equals("(");
  }

  private void into() {
    expectsTarget = true;
    String target = tokens.next();
    // On MySQL it may also follow a query in parentheses, VALUES or TABLE.
    if (target.startsWith("@") && syntax != SQLITE && (is(SELECTS) || syntax == MYSQL)) {
      variable(target);
      return;
    }
    if (!is(SELECTS)) {
      return;
    }
    found.add(Effect.WRITE);
    if (target.matches("temp|temporary|local|global|#")) {
      found.add(SessionChange.TEMP_OBJECT);
    }
  }

  private void variable(String token) {
    found.add(SessionChange.VARIABLE, token.startsWith("@") ? token.substring(1) : "");
  }

  private void name(String name, boolean target) {
    String next = tokens.next();
    boolean qualified = tokens.previous().equals(".");
    if (syntax == POSTGRESQL) {
      postgresName(name, qualified);
    } else if (syntax == SQLITE && command && name.equals("temp") && next.equals(".")) {
      found.add(SessionChange.TEMP_OBJECT);
    } else if (syntax == MYSQL
        && (name.equals("nextval") || (name.equals("next") && next.equals("value")))) {
      found.add(SessionChange.INDIRECT); // Only a reset makes MariaDB forget a sequence's value.
    } else if (syntax == H2 && name.equals("set") && next.equals("(")) {
      // SET(@a, 1) assigns; UPDATE t SET (a, b) = ... does not. The next step tells which.
      tokens.take();
      if (tokens.next().startsWith("@")) {
        variable(tokens.next());
      }
      open();
      return;
    }
    if (next.equals("(") && !target) {
      call(name, qualified);
    }
    expectsTarget = target ? next.equals(".") || name.equals("table") : isWriteVerb(name);
  }

  /** INTO is optional on some databases. */
  private boolean isWriteVerb(String word) {
    return command
        && level == 0
        && depth == 0
        && (word.equals("copy") || word.equals("insert"))
        && !tokens.next().equals("(");
  }

  private void postgresName(String name, boolean qualified) {
    if (name.equals("pg_temp") || name.startsWith("pg_temp_")) {
      found.add(SessionChange.TEMP_OBJECT);
    } else if (name.equals("pg_settings") && !is(SELECTS)) {
      // An update of this view is a SET.
      found.add(SessionChange.SETTING).add(SessionChange.ROLE);
    } else if (qualified && (tokens.beforePrevious().equals(")") || !name.equals("set_limit"))) {
      // x.f is another way to write f(x). Only one such name is likely to be a column's.
      BuiltInFunctions.sessionChange(syntax, name).ifPresent(found::add);
    }
  }

  private void call(String name, boolean qualified) {
    BuiltInFunctions.sessionChange(syntax, name).ifPresent(found::add);
    if (definition || is(IN_WITH) || (!qualified && isAliasOrType())) {
      return;
    }
    boolean ours = !qualified || Lexer.unquoted(tokens.beforePrevious()).equals("pg_catalog");
    if (ours && BuiltInFunctions.writes(name)) {
      found.add(Effect.WRITE);
    } else if (!ours || !BuiltInFunctions.isBuiltIn(syntax, name)) {
      found.add(Effect.CALL);
      tokens.mentions.addUnknownCall(name);
    }
  }

  private boolean isAliasOrType() {
    String previous = tokens.previous();
    return previous.equals("as")
        || (previous.equals(":") && tokens.beforePrevious().equals(":"))
        || ((is(PAST_FROM) || command) && (previous.equals(")") || previous.equals("ordinality")));
  }

  private boolean is(int flag) {
    return (level & flag) != 0;
  }
}
