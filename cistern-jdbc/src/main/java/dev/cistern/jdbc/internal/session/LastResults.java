package dev.cistern.jdbc.internal.session;

import dev.cistern.jdbc.internal.dialect.Dialect;
import dev.cistern.jdbc.internal.sql.SqlEffects;
import dev.cistern.jdbc.internal.sql.SqlHint;
import java.sql.SQLException;
import java.sql.SQLNonTransientException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a session's last ids and warnings from the next borrower. Clearing them takes a round trip,
 * so it starts when the pool first meets SQL that reads them.
 *
 * <p>That first read comes after the write whose id it wants. So ids are also cleared before any
 * write that the pool has not yet seen go unread. Where that is not enough to tell whose result the
 * session holds, the read is refused, and from then on every borrower's is cleared in time.
 */
public final class LastResults {
  private static final int MAX_SHAPES = 10_000;
  private static final int MAX_WRITES = 16;

  /** What one pool's SQL has been seen to read. */
  public static final class Readers {
    private volatile boolean ids;
    private volatile boolean diagnostics;

    /** The shapes of writes after which a loan has ended with no id read. */
    private final Set<Long> unread = ConcurrentHashMap.newKeySet();

    private boolean mayFollow(SqlEffects write) {
      return ids || !(unread.contains(write.shape()) || unread.size() >= MAX_SHAPES);
    }
  }

  private final Dialect dialect;
  private final Readers readers;

  // Whether the session may hold an earlier borrower's, and whether it has this one's by now.
  private boolean foreignId;

  private boolean foreignDiagnostics;
  private boolean ownDiagnostics;
  private boolean ownQuery;
  private boolean mayHaveDrawn;

  /** Whether an id of this borrower's may have been cleared along with the earlier one's. */
  private boolean lostId;

  /** Whether a statement has replaced the warnings, which on MariaDB takes a table or an error. */
  private boolean replacedDiagnostics;

  /** The borrower's first writes that may have drawn an id. */
  private final List<SqlEffects> ownWrites = new ArrayList<>();

  private final Set<Long> newShapes = new HashSet<>();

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
    if (readsId || mayDraw(sql)) {
      keepIdsApart(sql, readsId);
    }
    if (foreignDiagnostics && readers.diagnostics) {
      keepDiagnosticsApart(sql);
    }
    replacedDiagnostics |= sql.usesTable();
    ownDiagnostics = true;
    ownQuery |= sql.has(SqlHint.EVALUATES) && (!sql.mayWrite() || sql.hasUnknownCalls());
    mayHaveDrawn |= mayDraw(sql);
  }

  private void keepIdsApart(SqlEffects sql, boolean reads) throws SQLException {
    if (foreignId && readers.ids && ownWrites.stream().anyMatch(this::madeId)) {
      foreignId = false;
    }
    if (foreignId && !dialect.canForgetIds()) {
      if (reads && !sql.mayWrite() && !sql.has(SqlHint.DRAWS_ID)) {
        throw notKnownToBeOwn("id");
      }
    } else if (foreignId && (dialect.driverReadsIds() || readers.mayFollow(sql))) {
      dialect.forgetIds();
      lostId = !ownWrites.isEmpty();
      foreignId = false;
      ownWrites.clear();
    }
    if (reads && lostId && (ownWrites.isEmpty() || dialect.showsNoId())) {
      throw notKnownToBeOwn("id");
    }
  }

  private boolean madeId(SqlEffects write) {
    return GeneratedIds.madeBy(write, dialect);
  }

  private void keepDiagnosticsApart(SqlEffects sql) throws SQLException {
    boolean foundRows = sql.has(SqlHint.READS_FOUND_ROWS);
    boolean foreign = foundRows ? !ownQuery : !replacedDiagnostics;
    if (foreign) {
      dialect.forgetDiagnostics();
    }
    foreignDiagnostics = false;
    if (foreign && !foundRows && ownDiagnostics && sql.has(SqlHint.READS_DIAGNOSTICS)) {
      throw notKnownToBeOwn("warnings or row count");
    }
  }

  private static SQLException notKnownToBeOwn(String what) {
    return new SQLNonTransientException(
        "This SQL reads the session's last %s, which may be an earlier borrower's, since no SQL in this pool had read such a thing before. From now on the pool clears it between borrowers, so try again."
            .formatted(what),
        "55000");
  }

  /** Takes the place of {@link #before} for a plain query, unless it returns false. */
  boolean passes(SqlEffects sql) {
    if (foreignDiagnostics && readers.diagnostics) {
      return false;
    }
    replacedDiagnostics |= sql.usesTable();
    ownDiagnostics = true;
    ownQuery = true;
    return true;
  }

  private static boolean mayDraw(SqlEffects sql) {
    return sql.mayWrite() || sql.hasUnknownCalls() || sql.has(SqlHint.DRAWS_ID);
  }

  void succeeded(SqlEffects sql, @Nullable Object result, @Nullable Statement statement)
      throws SQLException {
    if (!mayDraw(sql)) {
      return;
    }
    boolean unfamiliar = !readers.ids && dialect.canForgetIds() && readers.mayFollow(sql);
    if (unfamiliar || ((foreignId || lostId) && ownWrites.size() < MAX_WRITES)) {
      boolean noRow =
          result instanceof Number count
              ? count.longValue() == 0
              : Boolean.FALSE.equals(result)
                  && statement != null
                  && statement.getUpdateCount() == 0;
      if ((!noRow || sql.has(SqlHint.DRAWS_ID) || sql.mayCommitInParts())
          && ownWrites.size() < MAX_WRITES) {
        ownWrites.add(sql);
      }
      // A program may read the id only when its insert has added a row.
      if (unfamiliar && !(noRow && sql.hasWord("insert")) && newShapes.size() < MAX_SHAPES) {
        newShapes.add(sql.shape());
      }
    }
  }

  void failed() {
    replacedDiagnostics = true;
  }

  /** Notes that what follows runs in a server session that any client may have used. */
  void metAnotherSession() {
    foreignId = true;
    ownWrites.clear();
    lostId = false;
  }

  void loanEnded() {
    if (mayHaveDrawn) {
      foreignId = true;
      readers.unread.addAll(newShapes);
      newShapes.clear();
      ownWrites.clear();
    }
    lostId = false;
    replacedDiagnostics = false;
    foreignDiagnostics |= ownDiagnostics;
    mayHaveDrawn = false;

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
