package dev.cistern.jdbc.internal.session;

import dev.cistern.jdbc.internal.dialect.Dialect;
import dev.cistern.jdbc.internal.sql.SqlEffects;
import dev.cistern.jdbc.internal.sql.SqlHint;
import java.sql.SQLException;
import java.sql.SQLNonTransientException;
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
  private boolean ownQuery;
  private boolean mayHaveDrawn;

  // What the borrower has left in a session that it gave back early, and whether it knows this one.
  private boolean leftId;
  private boolean leftDiagnostics;
  private boolean identified;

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
    if ((readsId && leftId) || (leftDiagnostics && sql.has(SqlHint.READS_DIAGNOSTICS))) {
      throw new SQLNonTransientException(
          "This SQL reads the last id, row count or warnings, and earlyRelease has given back the session of an earlier statement on this connection. From now on the pool keeps such sessions, so try again; or use getGeneratedKeys.",
          "55000");
    }
    identified |= sql.has(SqlHint.READS_IDENTITY);
    if (foreignId && readers.ids && (readsId || mayDraw(sql)) && dialect.canForgetIds()) {
      if (!ownId) {
        dialect.forgetIds();
      }
      foreignId = false;
    }
    if (foreignDiagnostics && readers.diagnostics) {
      if (sql.has(SqlHint.READS_FOUND_ROWS) ? !ownQuery : !ownDiagnostics) {
        dialect.forgetDiagnostics();
      }
      foreignDiagnostics = false;
    }
    ownDiagnostics = true;
    ownQuery |= sql.has(SqlHint.EVALUATES) && (!sql.mayWrite() || sql.hasUnknownCalls());
    mayHaveDrawn |= mayDraw(sql);
  }

  /** Takes the place of {@link #before} for a plain query, unless it returns false. */
  boolean passes() {
    if (foreignDiagnostics && readers.diagnostics) {
      return false;
    }
    ownDiagnostics = true;
    ownQuery = true;
    return true;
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
    ownQuery = false;
    leftId = false;
    leftDiagnostics = false;
    identified = false;
  }

  public boolean mayHaveId() {
    return mayHaveDrawn || leftId;
  }

  /** Notes that this loan goes on from one in another session, whose results are out of reach. */
  public void continueFrom(boolean hadId) {
    leftId = hadId;
    leftDiagnostics = true;
  }

  /** Returns whether this borrower may yet read something that only this session has. */
  boolean isWanted() {
    return identified || (readers.ids && mayHaveDrawn) || (readers.diagnostics && ownDiagnostics);
  }

  /** Returns whether only a reset keeps the next borrower from reading an id. */
  boolean needsReset() {
    return foreignId && readers.ids && !dialect.canForgetIds();
  }

  void cleared() {
    foreignId = false;
  }
}
