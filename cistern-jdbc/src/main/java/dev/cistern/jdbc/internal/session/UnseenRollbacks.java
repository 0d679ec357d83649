package dev.cistern.jdbc.internal.session;

import dev.cistern.jdbc.internal.dialect.Dialect;
import dev.cistern.jdbc.internal.sql.SqlSyntax;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import org.jspecify.annotations.Nullable;

/**
 * Finds out whether MySQL has given a transaction up for an error that only the driver's own object
 * saw. The next statement would begin another as if nothing had happened.
 *
 * <p>Each transaction gets a savepoint. If that is gone at the commit, the session's counters tell
 * whether the server took it or the borrower's own SQL may have.
 */
final class UnseenRollbacks {
  private static final String COUNTERS =
      "SHOW SESSION STATUS WHERE Variable_name REGEXP '^(Handler_rollback|Com_(commit|rollback|release_savepoint|begin|create|alter|drop|truncate|rename|lock_tables))'";

  private record Counts(long undone, long ends) {}

  private final Dialect dialect;
  private boolean watching;
  private @Nullable Counts atMark;

  /** Only a savepoint that is older than the mark can take the mark with it. */
  private boolean olderSavepoint;

  UnseenRollbacks(Dialect dialect) {
    this.dialect = dialect;
  }

  /** Starts for this loan, and returns whether the database needs it. */
  boolean watch() {
    watching = dialect.syntax() == SqlSyntax.MYSQL;
    return watching;
  }

  boolean wantsMark() {
    return watching && atMark == null;
  }

  boolean mark() throws SQLException {
    Counts counts = count();
    dialect.execute("SAVEPOINT cistern_unseen");
    atMark = counts;
    return true;
  }

  boolean happened() throws SQLException {
    Counts before = atMark;
    if (before == null) {
      return false;
    }
    Counts now = count();
    if (now.undone == before.undone || now.ends != before.ends) {
      return false;
    }
    atMark = null;
    return !dialect.releaseMySqlSavepoint("cistern_unseen");
  }

  void savepointSet() {
    olderSavepoint |= atMark == null;
  }

  void transactionEnded() {
    atMark = null;
    olderSavepoint = false;
  }

  void loanEnded() {
    watching = false;
  }

  private Counts count() throws SQLException {
    long undone = 0;
    long ends = 0;
    try (Statement statement = dialect.connection().createStatement();
        ResultSet rows = statement.executeQuery(COUNTERS)) {
      while (rows.next()) {
        String counter = rows.getString(1);
        if (counter.startsWith("Handler")) {
          undone += rows.getLong(2);
        } else if (olderSavepoint || !counter.endsWith("savepoint")) {
          ends += rows.getLong(2);
        }
      }
    }
    return new Counts(undone, ends);
  }
}
