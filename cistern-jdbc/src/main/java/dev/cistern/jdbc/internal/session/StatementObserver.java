package dev.cistern.jdbc.internal.session;

import dev.cistern.jdbc.internal.dialect.Dialect;
import dev.cistern.jdbc.internal.sql.Routines;
import dev.cistern.jdbc.internal.sql.SqlEffects;
import java.sql.SQLException;
import java.sql.Statement;
import org.jspecify.annotations.Nullable;

/** What happens around each of a borrower's statements, so that it meets nothing of another's. */
final class StatementObserver {
  private final Dialect dialect;
  private final SessionCatalog catalog;
  private final LastResults results;
  private final SessionCleaner cleaner;
  private final TransactionState transaction;
  private final TransactionMode mode;
  private final SessionInterceptor interceptor;
  private final LaterSessions laterSessions;
  private final boolean enabled;
  private final boolean shared;

  StatementObserver(
      Dialect dialect,
      SessionCatalog catalog,
      LastResults results,
      SessionCleaner cleaner,
      TransactionState transaction,
      TransactionMode mode,
      SessionInterceptor interceptor,
      LaterSessions laterSessions,
      boolean enabled) {
    this.laterSessions = laterSessions;
    this.dialect = dialect;
    this.catalog = catalog;
    this.results = results;
    this.cleaner = cleaner;
    this.transaction = transaction;
    this.mode = mode;
    this.interceptor = interceptor;
    this.enabled = enabled;
    this.shared = interceptor.sharesServerSession();
  }

  /**
   * Behind a pooler a change cannot be undone afterwards, so the catalogue is checked beforehand.
   */
  boolean wantsCheckBefore(SqlEffects sql) throws SQLException {
    return shared && !dialect.inTransaction() && catalog.isUnsure(sql);
  }

  boolean checkBefore(SqlEffects sql) throws SQLException {
    catalog.endDefining();
    boolean current = catalog.check(sql);
    while (!interceptor.allowsTransactions() && catalog.isIncomplete()) {
      current = catalog.check(sql);
    }
    return current;
  }

  /** Returns all that the SQL may do, and notes what that leaves behind. Does no I/O. */
  @SuppressWarnings("ReferenceEquality") // It is the same object if nothing was added.
  SqlEffects judge(SqlEffects text) throws SQLException {
    SqlEffects sql = catalog.judge(text);
    if (shared) {
      sql = catalog.knowsCalls(text) ? sql : Routines.ABSENT.judge(sql);
      if (!dialect.inTransaction()) {
        results.metAnotherSession();
      }
    }
    if (sql != text && !sql.isClean()) {
      cleaner.noted(sql);
    }
    if (sql.mayWrite() && dialect.hasInitialTables()) {
      cleaner.forceReset();
    }
    return sql;
  }

  /** Returns whether a plain query needs none of the other methods. */
  @SuppressWarnings("ReferenceEquality")
  boolean passes(SqlEffects sql) {
    return !mode.differs()
        && !dialect.hasWorkBefore(sql)
        && !laterSessions.watchesEveryQuery()
        && catalog.judge(sql) == sql
        && results.passes();
  }

  /** Runs just before a call, under its deadline. */
  void before(CallKind kind, SqlEffects sql) throws SQLException {
    mode.sync();
    if (!kind.isWork) {
      return;
    }
    dialect.follow();
    if (sql.runsStatement()) {
      laterSessions.beforeWork();
    }
    if (kind == CallKind.BATCH || sql.callsProcedure()) {
      transaction.beforeSeveralSteps(kind == CallKind.BATCH, sql);
    }

    if (enabled && sql.runsStatement()) {
      if (!shared || transaction.isManual()) {
        results.before(sql);
        dialect.beforeStatement(sql);
      }
    }
  }

  void succeeded(SqlEffects sql, @Nullable Object result, @Nullable Statement statement)
      throws SQLException {
    if (sql.callsProcedure()) {
      transaction.procedureReturned(sql);
    }
    if (sql.mayWrite()) {
      transaction.writeSucceeded();
    }
    if (enabled) {
      results.succeeded(sql, result, statement);
      dialect.afterStatement(sql);
    }
  }

  /** A text of several statements may have done a part of its work. */
  void failed(SqlEffects sql, SQLException failure) {
    if (sql.mayWrite() && !transaction.isManual() && dialect.isCancellation(failure)) {
      dialect.writeCancelled(sql);
    }
    if (enabled) {
      results.failed();
      Quietly.attempt("drop the driver's caches", () -> dialect.afterStatement(sql));
    }
  }

  /** Runs when the transaction's state has caught up with a call. */
  void settled(SqlEffects sql) {
    if (!transaction.isPending() || sql.commitsImplicitly()) {
      catalog.endDefining();
    }
  }
}
