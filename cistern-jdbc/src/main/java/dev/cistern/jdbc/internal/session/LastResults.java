package dev.cistern.jdbc.internal.session;

import dev.cistern.jdbc.internal.dialect.Dialect;
import dev.cistern.jdbc.internal.sql.SqlEffects;
import dev.cistern.jdbc.internal.sql.SqlHint;
import java.sql.SQLException;
import java.sql.SQLNonTransientException;
import java.sql.Statement;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a session's {@link LastIds} and warnings from the next borrower. Clearing them takes a
 * round trip, so it starts when the pool first meets SQL that reads them.
 */
public final class LastResults {
  /** What one pool's SQL has been seen to read. */
  public static final class Readers {
    private final LastIds.Habits ids = new LastIds.Habits();
    private volatile boolean diagnostics;
  }

  private final Dialect dialect;
  private final Readers readers;
  private final LastIds ids;

  // Whether the session may hold an earlier borrower's, and whether it has this one's by now.
  private boolean foreignDiagnostics;
  private boolean ownDiagnostics;
  private boolean ownQuery;
  private boolean replacedWarnings;

  // What the borrower has left in a session that it gave back early, and whether it knows this one.
  private boolean leftId;
  private boolean leftDiagnostics;
  private boolean identified;

  LastResults(Dialect dialect, Readers readers) {
    this.dialect = dialect;
    this.readers = readers;
    this.ids = new LastIds(dialect, readers.ids);
  }

  void before(SqlEffects sql) throws SQLException {
    boolean readsId = sql.has(SqlHint.READS_ID);
    if (readsId && !readers.ids.reads) {
      readers.ids.reads = true;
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
    ids.before(sql);
    if (foreignDiagnostics && readers.diagnostics && wouldShowForeignDiagnostics(sql)) {
      dialect.forgetDiagnostics();
      foreignDiagnostics = false;
    }
    replacedWarnings |= sql.mayWrite() && !sql.hasUnknownCalls();
    ownDiagnostics = true;
    ownQuery |=
        sql.has(SqlHint.EVALUATES)
            && !sql.hasWord("show")
            && (!sql.mayWrite() || sql.hasUnknownCalls());
  }

  /** MariaDB keeps the warnings until a statement uses a table, fails or has one of its own. */
  private boolean wouldShowForeignDiagnostics(SqlEffects sql) throws SQLException {
    if (sql.has(SqlHint.READS_FOUND_ROWS)) {
      return !ownQuery;
    }
    return !ownDiagnostics
        || (sql.has(SqlHint.READS_DIAGNOSTICS)
            && !sql.hasWord("row_count")
            && !replacedWarnings
            && !dialect.lastStatementWarned());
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

  void succeeded(SqlEffects sql, @Nullable Object result, @Nullable Statement statement)
      throws SQLException {
    ids.succeeded(sql, result, statement);
  }

  void failed() {
    replacedWarnings = true;
  }

  /** Runs between borrowers, with no statement open. */
  void tidy() throws SQLException {
    ids.tidy();
  }

  /** Notes that what follows runs in a server session that any client may have used. */
  void metAnotherSession() {
    ids.metAnotherSession();
  }

  void loanEnded() {
    ids.loanEnded();
    foreignDiagnostics |= ownDiagnostics;
    ownDiagnostics = false;
    ownQuery = false;
    replacedWarnings = false;
    leftId = false;
    leftDiagnostics = false;
    identified = false;
  }

  public boolean mayHaveId() {
    return ids.mayHaveDrawn() || leftId;
  }

  /** Notes that this loan goes on from one in another session, whose results are out of reach. */
  public void continueFrom(boolean hadId) {
    leftId = hadId;
    leftDiagnostics = true;
  }

  /** Returns whether this borrower may yet read something that only this session has. */
  boolean isWanted() {
    return identified
        || (readers.ids.reads && ids.mayHaveDrawn())
        || (readers.diagnostics && ownDiagnostics);
  }

  /** Returns whether only a reset keeps the next borrower from reading an id. */
  boolean needsReset() {
    return ids.needsReset();
  }

  void cleared() {
    ids.cleared();
  }
}
