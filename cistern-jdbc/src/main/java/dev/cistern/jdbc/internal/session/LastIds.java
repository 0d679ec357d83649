package dev.cistern.jdbc.internal.session;

import dev.cistern.jdbc.internal.dialect.Dialect;
import dev.cistern.jdbc.internal.sql.SqlEffects;
import dev.cistern.jdbc.internal.sql.SqlHint;
import java.sql.SQLException;
import java.sql.SQLNonTransientException;
import java.sql.Statement;
import java.util.Arrays;
import java.util.BitSet;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a session's last ids from the next borrower. Clearing them takes a round trip, and wastes a
 * sequence's cached values, so it becomes the rule only when the pool meets SQL that reads them.
 *
 * <p>That first read comes after the write whose id it wants. So ids are also cleared before a
 * write that is new to the pool. After a known write, the first read passes if {@link DrawnIds}
 * shows that it gets the borrower's own id, and is refused otherwise.
 */
final class LastIds {
  /** What one pool's SQL has been seen to do. */
  static final class Habits {
    private static final int SLOTS = 4096;

    volatile boolean reads;

    /** By {@link #slot}: writes that have been through a loan. A stale false costs a round trip. */
    private final boolean[] known = new boolean[SLOTS];

    private static int slot(SqlEffects sql) {
      return Math.floorMod(sql.shape(), SLOTS);
    }
  }

  private final Dialect dialect;
  private final Habits habits;
  private final DrawnIds drawn;

  /** They count as known only after the loan, which may yet read an id. */
  private final BitSet newWrites = new BitSet(0);

  // Whether the session may hold an earlier borrower's id, and whether it may have this one's too.
  private boolean foreign;
  private boolean own;
  private boolean mayHaveDrawn;

  LastIds(Dialect dialect, Habits habits) {
    this.dialect = dialect;
    this.habits = habits;
    this.drawn = new DrawnIds(dialect);
  }

  void before(SqlEffects sql) throws SQLException {
    boolean reads = sql.has(SqlHint.READS_ID);
    // Whatever the pool sends would replace the row count that this SQL is after.
    boolean mayAsk = !sql.has(SqlHint.READS_DIAGNOSTICS);
    boolean draws = mayDraw(sql);
    mayHaveDrawn |= draws;
    if (!foreign || !(reads || (draws && (habits.reads ? !own : mayAsk && isNew(sql))))) {
      return;
    }
    if (dialect.canForgetIds() && (!own || (mayAsk && drawn.areNone())) && dialect.forgetIds()) {
      foreign = false;
    } else if (reads && !(mayAsk && drawn.cover(sql))) {
      throw new SQLNonTransientException(
          "This SQL reads the session's last id, which may be an earlier borrower's. It was not sent, and earlier statements stand. From now on the pool clears ids between borrowers; getGeneratedKeys never meets this.",
          "55000");
    }
  }

  private static boolean mayDraw(SqlEffects sql) {
    return sql.mayWrite() || sql.hasUnknownCalls() || sql.has(SqlHint.DRAWS_ID);
  }

  private boolean isNew(SqlEffects sql) {
    return !habits.known[Habits.slot(sql)] && !addsNoRow(sql);
  }

  private static boolean addsNoRow(SqlEffects sql) {
    return (sql.hasWord("update") || sql.hasWord("delete"))
        && !(sql.hasWord("insert") || sql.hasWord("replace") || sql.hasWord("load"))
        && !sql.has(SqlHint.DRAWS_ID)
        && !sql.hasUnknownCalls();
  }

  void succeeded(SqlEffects sql, @Nullable Object result, @Nullable Statement statement)
      throws SQLException {
    if (!mayDraw(sql)) {
      return;
    }
    if (!habits.reads && !habits.known[Habits.slot(sql)]) {
      newWrites.set(Habits.slot(sql));
    }
    if (foreign && !addsNoRow(sql)) {
      boolean single = sql.isOneStatement();
      long rows = rows(result, statement);
      if (rows != 0 || !single || sql.has(SqlHint.DRAWS_ID) || sql.mayCommitInParts()) {
        own = true;
        drawn.add(sql, single && rows > 0);
      }
    }
  }

  /** Returns a negative number if the count is not known. */
  private static long rows(@Nullable Object result, @Nullable Statement statement)
      throws SQLException {
    if (result instanceof int[] counts) {
      return Arrays.stream(counts).filter(count -> count != 0).max().orElse(0);
    } else if (result instanceof long[] counts) {
      return Arrays.stream(counts).filter(count -> count != 0).max().orElse(0);
    } else if (result instanceof Number count) {
      return count.longValue();
    }
    return Boolean.FALSE.equals(result) && statement != null ? statement.getUpdateCount() : -1;
  }

  /** Runs between borrowers, with no statement open. */
  void tidy() throws SQLException {
    if (foreign && dialect.driverReadsIds()) {
      foreign = !dialect.forgetIds();
    }
  }

  void metAnotherSession() {
    foreign = true;
    own = false;
    drawn.clear();
  }

  void loanEnded() {
    if (mayHaveDrawn || own) {
      metAnotherSession();
      mayHaveDrawn = false;
    }
    if (!newWrites.isEmpty()) {
      newWrites.stream().forEach(slot -> habits.known[slot] = true);
      newWrites.clear();
    }
  }

  boolean mayHaveDrawn() {
    return mayHaveDrawn;
  }

  /** Returns whether only a reset keeps the next borrower from reading an id. */
  boolean needsReset() {
    return foreign && habits.reads && !dialect.canForgetIds();
  }

  void cleared() {
    foreign = false;
  }
}
