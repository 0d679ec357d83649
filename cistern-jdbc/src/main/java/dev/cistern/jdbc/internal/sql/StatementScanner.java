package dev.cistern.jdbc.internal.sql;

import static dev.cistern.jdbc.internal.sql.SqlSyntax.GENERIC;
import static dev.cistern.jdbc.internal.sql.SqlSyntax.H2;
import static dev.cistern.jdbc.internal.sql.SqlSyntax.MYSQL;
import static dev.cistern.jdbc.internal.sql.SqlSyntax.POSTGRESQL;
import static dev.cistern.jdbc.internal.sql.SqlSyntax.SQLITE;

import dev.cistern.jdbc.internal.sql.SqlEffects.Effect;
import java.util.Set;

/**
 * Judges each statement by its first words, and leaves its expressions to {@link
 * ExpressionScanner}. A statement that is not listed here is opaque.
 */
final class StatementScanner {
  private static final Set<String> EXPLAINABLE =
      Lexer.words(
          "select with values table insert update delete merge replace create declare execute refresh");
  private static final Set<String> TRANSACTION_MODES =
      Lexer.words(
          "work tran transaction isolation read not deferrable deferred immediate exclusive");
  private static final Set<String> CREATE_MODIFIERS =
      Lexer.words("or replace local global temp temporary cached memory force private volatile");

  private static final Set<String> DEFINING = Lexer.words("alter drop rename grant revoke comment");

  private final TokenStream tokens;
  private final SqlSyntax syntax;
  private SqlEffects.Builder found = new SqlEffects.Builder();

  /** Whether a routine's BEGIN is open, so that the next END is not a commit. */
  private boolean inRoutine;

  private StatementScanner(TokenStream tokens, SqlSyntax syntax) {
    this.tokens = tokens;
    this.syntax = syntax;
  }

  /** Leaves out a last statement that ends inside quotes, since no server runs it. */
  static SqlEffects read(Lexer lexer, SqlSyntax syntax) {
    TokenStream tokens = new TokenStream(lexer, syntax);
    StatementScanner statements = new StatementScanner(tokens, syntax);
    SqlEffects.Builder all = new SqlEffects.Builder();
    boolean more;
    boolean wrote = false;
    do {
      if (wrote && tokens.hasMore() && syntax != POSTGRESQL) {
        all.add(Effect.IN_PARTS);
      }
      SqlEffects effects = statements.statement();
      wrote |= effects.mayWrite() || effects.calls();
      more = tokens.nextStatement();
      if (more || !lexer.isCutShort()) {
        all.add(effects);
      }
    } while (more);
    return all.add(tokens.mentions.result()).build();
  }

  private SqlEffects statement() {
    found = new SqlEffects.Builder();
    if (tokens.at("rollback") || tokens.at("abort")) {
      found.add(Effect.MORE_THAN_COMMIT);
      rollback();
    } else if (tokens.hasMore()) {
      found.add(Effect.WORK);
      if (!tokens.at("commit") && !tokens.at("end")) {
        found.add(Effect.MORE_THAN_COMMIT);
      }
      skipPrefixes();
      work();
    }
    return found.build();
  }

  /** Skips what may stand before a statement that still runs. */
  private void skipPrefixes() {
    if (tokens.accept("?")) {
      tokens.accept("=");
    }
    if (syntax == MYSQL && tokens.at("set") && tokens.next().equals("statement")) {
      while (tokens.hasMore() && !tokens.accept("for")) {
        tokens.take();
      }
    }
    if (tokens.at("explain") || tokens.at("describe") || tokens.at("desc")) {
      while (tokens.hasMore()
          && !EXPLAINABLE.contains(tokens.current())
          && !(syntax == SQLITE && tokens.at("pragma"))) {
        if (tokens.take().equals("into") && tokens.current().startsWith("@")) {
          found.add(SessionChange.VARIABLE, tokens.current().substring(1));
        }
      }
    }
  }

  private void work() {
    switch (tokens.current()) {
      case "", ";" -> {}
      case "select", "with", "values", "table", "(" -> query();
      case "show", "help" -> new ExpressionScanner(tokens, syntax, found).readCommand();
      case "insert", "update", "delete", "merge", "replace", "upsert", "copy", "notify" -> write();
      case "create" -> create();
      case "alter",
          "drop",
          "truncate",
          "rename",
          "comment",
          "grant",
          "revoke",
          "analyze",
          "vacuum",
          "reindex",
          "refresh",
          "cluster",
          "reassign",
          "security",
          "optimize",
          "repair",
          "checkpoint" ->
          define();
      case "call" -> call();
      case "load" -> load();
      case "lock" -> lock();
      case "declare" -> declare();
      case "fetch", "move", "close" -> opaqueUnless(syntax == POSTGRESQL);
      case "begin", "start" -> begin();
      case "commit" -> commit();
      case "end" -> end();
      case "savepoint", "release" -> savepoint();
      case "xa" -> found.add(SessionChange.OPAQUE).add(Effect.COMMIT);
      case "set", "reset", "pragma" -> new SetStatementScanner(tokens, syntax, found).read();
      case "prepare", "deallocate" -> prepare();
      case "discard" -> discard();
      case "listen", "unlisten" -> found.add(SessionChange.LISTEN);
      case "unlock" -> found.add(SessionChange.LOCK_RELEASE).add(Effect.IMPLICIT_COMMIT);
      case "use" -> found.add(SessionChange.USE).add(SqlHint.CHANGES_NAMES);
      case "attach", "detach" -> found.add(SessionChange.ATTACH);
      default -> found.add(SqlEffects.OPAQUE).add(SqlHint.DEFINES);
    }
  }

  private void query() {
    new ExpressionScanner(tokens, syntax, found).readQuery();
  }

  private void write() {
    found.add(Effect.WRITE);
    new ExpressionScanner(tokens, syntax, found).readCommand();
  }

  private void define() {
    if (tokens.at("drop") && tokens.next().equals("prepare")) {
      found.add(SessionChange.PREPARE);
    } else if (tokens.at("drop") && tokens.next().equals("temporary")) {
      found.add(SessionChange.TEMP_OBJECT);
    } else if (tokens.at("alter") && tokens.next().equals("session")) {
      found.add(SessionChange.SETTING);
    } else {
      if (DEFINING.contains(tokens.current())) {
        found.add(SqlHint.DEFINES);
      }
      commitsImplicitly();
      new ExpressionScanner(tokens, syntax, found.add(Effect.WRITE)).readDefinition();
    }
  }

  private void commitsImplicitly() {
    if (syntax == MYSQL || syntax == H2) {
      found.add(Effect.IMPLICIT_COMMIT);
    }
  }

  private void create() {
    tokens.take();
    boolean temporary = false;
    boolean global = false;
    while (CREATE_MODIFIERS.contains(tokens.current())) {
      String modifier = tokens.take();
      temporary |= modifier.startsWith("temp") || modifier.equals("volatile");
      global |= modifier.equals("global");
    }
    ExpressionScanner body = new ExpressionScanner(tokens, syntax, found.add(Effect.WRITE));
    body.readDefinition();
    if (!temporary) {
      found.add(SqlHint.DEFINES);
    }
    inRoutine |= body.opensBlock();
    // A global temporary table belongs to the schema, except that PostgreSQL ignores the word.
    if (temporary && !body.dropsOnCommit() && (!global || syntax == POSTGRESQL)) {
      found.add(SessionChange.TEMP_OBJECT);
    }
    if (!(temporary && syntax == MYSQL)) {
      commitsImplicitly();
    }
  }

  /** H2's CALL evaluates any expression, and is how its sequences are often read. */
  private void call() {
    if (syntax == H2) {
      query();
      return;
    }
    tokens.take();
    String name = tokens.takeName();
    tokens.mentions.addUnknownCall(name.substring(name.lastIndexOf('.') + 1));
    found.add(Effect.WRITE).add(Effect.IN_PARTS).add(Effect.PROCEDURE);
    new ExpressionScanner(tokens, syntax, found).readAssigningLists();
  }

  /** Elsewhere it loads a library into the session. */
  private void load() {
    if (syntax != MYSQL) {
      found.add(SessionChange.PERMANENT);
    }
    new ExpressionScanner(tokens, syntax, found.add(Effect.WRITE)).readAssigningLists();
  }

  private void commit() {
    found.add(Effect.COMMIT);
    tokens.take();
    if (!tokens.accept("work")) {
      tokens.accept("transaction");
    }
    if (tokens.hasMore()) {
      found.add(Effect.MORE_THAN_COMMIT);
    }
  }

  private void lock() {
    if (syntax == MYSQL) {
      found.add(SessionChange.SESSION_LOCK).add(Effect.IMPLICIT_COMMIT);
    }
  }

  private void declare() {
    if (syntax != POSTGRESQL) {
      found.add(syntax == H2 ? SessionChange.TEMP_OBJECT : SessionChange.OPAQUE);
      return;
    }
    while (tokens.hasMore() && !tokens.accept("for")) {
      if (tokens.take().equals("with") && tokens.at("hold")) {
        found.add(SessionChange.HELD_CURSOR);
      }
    }
    query();
  }

  private void begin() {
    boolean start = tokens.take().equals("start");
    boolean transaction =
        start
            ? tokens.at("transaction")
            : !tokens.hasMore()
                || (TRANSACTION_MODES.contains(tokens.current())
                    && !tokens.next().equals("atomic"));
    opaqueUnless(transaction);
    if (transaction) {
      found.add(Effect.BEGIN);
      if (syntax == MYSQL) {
        found.add(Effect.IMPLICIT_COMMIT);
      }
      new SetStatementScanner(tokens, syntax, found).readTransactionModes();
    }
  }

  private void end() {
    if (inRoutine) {
      inRoutine = false;
    } else if (syntax == POSTGRESQL || syntax == SQLITE) {
      commit();
    } else {
      found.add(SessionChange.OPAQUE);
    }
  }

  /** On SQLite the outermost savepoint is the transaction. */
  private void savepoint() {
    found.add(Effect.SAVEPOINT);
    if (syntax == SQLITE) {
      found.add(tokens.at("savepoint") ? Effect.BEGIN : Effect.IMPLICIT_COMMIT);
    }
  }

  private void rollback() {
    tokens.take();
    if (!tokens.accept("work")) {
      tokens.accept("transaction");
    }
    if (tokens.at("prepared")) {
      found.add(Effect.WORK).add(Effect.WRITE);
      return;
    }
    found.add(tokens.at("to") ? Effect.SAVEPOINT : Effect.ROLLBACK);
    if (tokens.at("and") && tokens.next().equals("chain")) {
      found.add(Effect.BEGIN);
    }
    while (syntax == GENERIC && tokens.hasMore()) {
      // Some databases need no semicolon before the next statement.
      opaqueUnless(!EXPLAINABLE.contains(tokens.take()));
    }
  }

  private void prepare() {
    boolean deallocate = tokens.take().equals("deallocate");
    if (!deallocate
        && (tokens.at("commit") || (tokens.at("transaction") && tokens.next().startsWith("'")))) {
      found.add(Effect.COMMIT);
      return;
    }
    found.add(SessionChange.PREPARE);
    tokens.accept("prepare");
    if (deallocate && tokens.at("all")) {
      found.add(SessionChange.DISCARD);
    }
  }

  private void discard() {
    found.add(SessionChange.DISCARD);
    if (tokens.next().equals("all")) {
      found.add(SessionChange.SETTING).add(SessionChange.ROLE).add(SessionChange.LOCK_RELEASE);
    }
  }

  private void opaqueUnless(boolean known) {
    if (!known) {
      found.add(SqlEffects.OPAQUE);
    }
  }
}
