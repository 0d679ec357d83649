package dev.cistern.jdbc.internal.session;

import dev.cistern.jdbc.internal.dialect.Dialect;
import dev.cistern.jdbc.internal.sql.SqlEffects;
import dev.cistern.jdbc.internal.sql.SqlHint;
import dev.cistern.jdbc.internal.sql.SqlSyntax;
import java.sql.SQLException;
import java.sql.SQLNonTransientException;
import java.sql.Statement;
import java.util.Arrays;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a session's last ids and warnings from the next borrower. Clearing them takes a round trip,
 * so it starts when the pool first meets SQL that reads them.
 *
 * <p>That first read comes after the write whose id it wants. If the borrower has added a row by
 * then, the id is left alone: to refuse the read or clear the id would fail correct programs.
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
  private boolean replacedWarnings;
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
      foreignId = !ownId && !dialect.forgetIds();
    }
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
    mayHaveDrawn |= mayDraw(sql);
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

  private static boolean mayDraw(SqlEffects sql) {
    return sql.mayWrite() || sql.hasUnknownCalls() || sql.has(SqlHint.DRAWS_ID);
  }

  void succeeded(SqlEffects sql, @Nullable Object result, @Nullable Statement statement)
      throws SQLException {
    if (foreignId && !ownId && mayDraw(sql) && !cannotHaveDrawn(sql)) {
      ownId =
          !hasNoRow(result, statement)
              || !sql.isOneStatement()
              || sql.has(SqlHint.DRAWS_ID)
              || sql.mayCommitInParts();
    }
  }

  /** On MySQL the id that a trigger draws ends with that trigger. */
  private boolean cannotHaveDrawn(SqlEffects sql) {
    return dialect.syntax() == SqlSyntax.MYSQL
        && (sql.hasWord("update") || sql.hasWord("delete"))
        && Stream.of("insert", "replace", "load", "last_insert_id").noneMatch(sql::hasWord)
        && !sql.hasUnknownCalls();
  }

  private static boolean hasNoRow(@Nullable Object result, @Nullable Statement statement)
      throws SQLException {
    if (result instanceof int[] counts) {
      return Arrays.stream(counts).allMatch(count -> count == 0);
    } else if (result instanceof long[] counts) {
      return Arrays.stream(counts).allMatch(count -> count == 0);
    } else if (result instanceof Number count) {
      return count.longValue() == 0;
    }
    return Boolean.FALSE.equals(result) && statement != null && statement.getUpdateCount() == 0;
  }

  void failed() {
    replacedWarnings = true;
  }

  /** Runs between borrowers, with no statement open. */
  void tidy() throws SQLException {
    if (foreignId && dialect.driverReadsIds()) {
      foreignId = !dialect.forgetIds();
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
    replacedWarnings = false;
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
