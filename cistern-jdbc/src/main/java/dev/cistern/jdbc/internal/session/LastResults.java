package dev.cistern.jdbc.internal.session;

import dev.cistern.jdbc.internal.dialect.Dialect;
import dev.cistern.jdbc.internal.sql.SqlEffects;
import dev.cistern.jdbc.internal.sql.SqlHint;
import java.sql.SQLException;
import java.sql.Statement;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a session's last ids and warnings from the next borrower. Clearing them takes a round trip,
 * so it starts when the pool first meets SQL that reads them.
 */
public final class LastResults {
  /** What one pool's SQL has been seen to read. */
  public static final class Readers {
    private volatile boolean ids;
    private volatile boolean diagnostics;
  }

  private final Dialect dialect;
  private final Readers readers;

  // Whether the session may hold an earlier borrower's, and whether it has this one's by now.
  private boolean foreignId;
  private boolean ownId;
  private boolean foreignDiagnostics;
  private boolean ownDiagnostics;
  private boolean mayHaveDrawn;

  LastResults(Dialect dialect, Readers readers) {
    this.dialect = dialect;
    this.readers = readers;
  }

  void before(SqlEffects sql) throws SQLException {
    boolean readsId = sql.has(SqlHint.READS_ID);
    if (readsId && !readers.ids) {
      readers.ids = true;
    }
    if (sql.has(SqlHint.READS_DIAGNOSTICS) && !readers.diagnostics) {
      readers.diagnostics = true;
    }
    if (foreignId && readers.ids && (readsId || mayDraw(sql)) && dialect.canForgetIds()) {
      if (!ownId) {
        dialect.forgetIds();
      }
      foreignId = false;
    }
    if (foreignDiagnostics && readers.diagnostics) {
      if (!ownDiagnostics) {
        dialect.forgetDiagnostics();
      }
      foreignDiagnostics = false;
    }
    ownDiagnostics = true;
    mayHaveDrawn |= mayDraw(sql);
  }

  private static boolean mayDraw(SqlEffects sql) {
    return sql.mayWrite() || sql.hasUnknownCalls() || sql.has(SqlHint.DRAWS_ID);
  }

  void succeeded(SqlEffects sql, @Nullable Object result, @Nullable Statement statement)
      throws SQLException {
    if (foreignId && !ownId && mayDraw(sql)) {
      boolean noRow =
          result instanceof Number count
              ? count.longValue() == 0
              : Boolean.FALSE.equals(result)
                  && statement != null
                  && statement.getUpdateCount() == 0;
      ownId = !noRow || sql.has(SqlHint.DRAWS_ID) || sql.mayCommitInParts();
    }
  }

  /** Notes that what follows runs in a server session that any client may have used. */
  void metAnotherSession() {
    foreignId = true;
    ownId = false;
  }

  void loanEnded() {
    foreignId |= mayHaveDrawn;
    foreignDiagnostics |= ownDiagnostics;
    mayHaveDrawn = false;
    ownId = false;
    ownDiagnostics = false;
  }

  /** Returns whether only a reset keeps the next borrower from reading an id. */
  boolean needsReset() {
    return foreignId && readers.ids && !dialect.canForgetIds();
  }

  void cleared() {
    foreignId = false;
  }
}
