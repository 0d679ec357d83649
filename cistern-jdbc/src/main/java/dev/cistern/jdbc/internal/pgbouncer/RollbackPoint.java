package dev.cistern.jdbc.internal.pgbouncer;

import dev.cistern.jdbc.internal.dialect.Dialect;
import dev.cistern.jdbc.internal.sql.SessionChange;
import dev.cistern.jdbc.internal.sql.SqlEffects;
import dev.cistern.jdbc.internal.sql.SqlHint;
import java.sql.SQLException;
import java.util.EnumSet;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * Lets a reset run before the rollback, on a server that has no {@code ROLLBACK AND CHAIN}. There,
 * a cancel between {@code ROLLBACK} and {@code BEGIN} would give the session away as it is.
 *
 * <p>A failed transaction runs nothing until it is back at a savepoint. So a transaction gets one
 * before its first change that a rollback would not undo, or before the borrower's first savepoint,
 * which could otherwise take this one with it. Without one the reset fails, which costs the
 * session.
 */
final class RollbackPoint {
  private static final Set<SessionChange> UNDONE_BY_ROLLBACK =
      EnumSet.of(
          SessionChange.SETTING,
          SessionChange.ROLE,
          SessionChange.TEMP_OBJECT,
          SessionChange.LISTEN,
          SessionChange.HELD_CURSOR);

  /** A transaction's mode cannot be set after a savepoint. */
  private static final Pattern SETS_MODE =
      Pattern.compile("(?i)\\bset\\s++(?:local\\s++|session\\s++)?transaction\\s++\\w");

  private final Dialect dialect;
  private final OwnSql own;
  private boolean set;

  RollbackPoint(Dialect dialect, OwnSql own) {
    this.own = own;
    this.dialect = dialect;
  }

  static boolean outlastsRollback(SqlEffects changes) {
    // What a transaction defines, it may run unnoticed.
    return changes.has(SqlHint.DEFINES) || !UNDONE_BY_ROLLBACK.containsAll(changes.changes());
  }

  /** Takes SQL that runs in a transaction, or with which the driver begins one. */
  void before(SqlEffects sql) throws SQLException {
    dropIfEnded();
    if (sql.commits() || sql.rollsBack()) {
      set = false;
    } else if ((outlastsRollback(sql) || sql.usesSavepoint() || dialect.hasStalePlans(sql))
        && !sql.begins()
        && !SETS_MODE.matcher(String.valueOf(sql.masked(dialect.syntax()))).find()) {
      set();
    }
  }

  void set() throws SQLException {
    if (!set && !dialect.isTransactionFailed()) {
      own.execute("SAVEPOINT cistern_start");
      set = true;
    }
  }

  void dropIfEnded() throws SQLException {
    set &= dialect.inTransaction();
  }

  String rollbackWith(String resetSql) throws SQLException {
    return (set && dialect.isTransactionFailed() ? "ROLLBACK TO cistern_start; " : "")
        + resetSql
        + "; ROLLBACK";
  }
}
