package dev.cistern.jdbc.internal.sql;

import static dev.cistern.jdbc.internal.sql.SqlSyntax.GENERIC;
import static dev.cistern.jdbc.internal.sql.SqlSyntax.MYSQL;
import static dev.cistern.jdbc.internal.sql.SqlSyntax.POSTGRESQL;

import dev.cistern.jdbc.internal.sql.SqlEffects.Effect;
import java.util.Set;

/** Reads SET, RESET and PRAGMA, for what they name and how long it lasts. */
final class SetStatementScanner {
  private static final Set<String> SCOPES =
      Lexer.words("session local global persist persist_only");
  private static final Set<String> ROLES = Lexer.words("role authorization session_authorization");
  private static final Set<String> READ_ONLY_SETTINGS =
      Lexer.words("transaction_read_only default_transaction_read_only tx_read_only query_only");

  /** Their argument says what to report on. */
  private static final Set<String> REPORTING_PRAGMAS =
      Lexer.words(
          """
          table_info table_xinfo table_list index_info index_xinfo index_list foreign_key_list
          foreign_key_check integrity_check quick_check
          """);

  /** They change the file, so undoing one would undo the borrower's work. */
  private static final Set<String> STORING_PRAGMAS =
      Lexer.words(
          "user_version application_id schema_version optimize wal_checkpoint incremental_vacuum");

  private final TokenStream tokens;
  private final SqlSyntax syntax;
  private final SqlEffects.Builder found;

  SetStatementScanner(TokenStream tokens, SqlSyntax syntax, SqlEffects.Builder found) {
    this.tokens = tokens;
    this.syntax = syntax;
    this.found = found;
  }

  void read() {
    String verb = tokens.take();
    if (verb.equals("pragma")) {
      pragma();
    } else if (verb.equals("reset") && syntax != POSTGRESQL) {
      found.add(SessionChange.OPAQUE);
    } else if (verb.equals("set") && endsWithTransaction()) {
      readTransactionModes();
    } else {
      ExpressionScanner values = new ExpressionScanner(tokens, syntax, found);
      do {
        target();
      } while (values.readValue() && syntax == MYSQL);
    }
  }

  /**
   * Elsewhere LOCAL means the session, and SET TRANSACTION lasts for the session or waits for the
   * next transaction, whoever runs it.
   */
  private boolean endsWithTransaction() {
    return (syntax == POSTGRESQL && (tokens.accept("local") || tokens.accept("transaction")))
        || ((syntax == POSTGRESQL || syntax == GENERIC) && tokens.accept("constraints"));
  }

  /** Reads the rest of the statement for a request to be read-only, or for the temporary schema. */
  void readTransactionModes() {
    while (tokens.hasMore()) {
      String word = tokens.take();
      if ((word.equals("read") && tokens.at("only")) || READ_ONLY_SETTINGS.contains(word)) {
        found.add(Effect.ASK_READ_ONLY);
      } else if (syntax == POSTGRESQL && ExpressionScanner.mentionsTempSchema(word)) {
        found.add(SessionChange.TEMP_OBJECT);
      }
    }
  }

  private void target() {
    if (tokens.current().startsWith("@@")) {
      String first = tokens.take().substring(2);
      setting(tokens.accept(".") ? tokens.takeName() : first);
    } else if (tokens.current().startsWith("@")) {
      found.add(SessionChange.VARIABLE, tokens.take().substring(1));
    } else {
      while (SCOPES.contains(tokens.current()) && Lexer.isName(tokens.next())) {
        tokens.take();
      }
      String name = tokens.takeName();
      setting(name.equals("time") && tokens.at("zone") ? "time zone" : name);
    }
  }

  private void setting(String name) {
    if (ROLES.contains(name)) {
      found.add(SessionChange.ROLE);
    } else if (name.equals(syntax == MYSQL ? "resource" : "seed")) {
      found.add(SessionChange.PERMANENT);
    } else if (name.equals("characteristics") || name.equals("transaction")) {
      found.add(SessionChange.SETTING, "transaction");
      readTransactionModes();
    } else {
      named(SessionChange.SETTING, name);
    }
    if (name.equals("autocommit")) {
      found.add(Effect.COMMIT);
    } else if (name.equals("password") && syntax != POSTGRESQL) {
      found.add(Effect.WRITE).add(Effect.IMPLICIT_COMMIT);
    }
  }

  private void pragma() {
    String name = tokens.takeName();
    String bare = name.substring(name.indexOf('.') + 1);
    if (STORING_PRAGMAS.contains(bare)) {
      found.add(Effect.WRITE);
    } else if (tokens.hasMore() && !REPORTING_PRAGMAS.contains(bare)) {
      named(SessionChange.PRAGMA, name);
    }
  }

  private void named(SessionChange change, String name) {
    found.add(change, name);
    if (READ_ONLY_SETTINGS.contains(name)) {
      found.add(Effect.ASK_READ_ONLY);
    }
  }
}
