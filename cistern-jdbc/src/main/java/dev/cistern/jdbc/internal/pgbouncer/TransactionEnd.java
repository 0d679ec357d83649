package dev.cistern.jdbc.internal.pgbouncer;

import dev.cistern.jdbc.internal.dialect.Dialect;
import dev.cistern.jdbc.internal.dialect.PostgresReset;
import dev.cistern.jdbc.internal.sql.SessionChange;
import dev.cistern.jdbc.internal.sql.SqlEffects;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/**
 * Ends a transaction that may have changed a shared server session, and resets that session in the
 * same round trip. The pooler takes the session back only when the whole text is done.
 */
final class TransactionEnd {
  /**
   * Deferred triggers run while an error still leaves the transaction open, and the session ours.
   */
  private static final String BEFORE_COMMIT = "SET CONSTRAINTS ALL IMMEDIATE; ";

  /** A commit that fails skips the reset, so the transaction takes over the session's locks. */
  private static final String HAND_OVER_LOCKS =
      """
      SELECT CASE
        WHEN objsubid = 1 AND mode = 'ShareLock' THEN pg_try_advisory_xact_lock_shared(a << 32 | b)
        WHEN objsubid = 1 THEN pg_try_advisory_xact_lock(a << 32 | b)
        WHEN mode = 'ShareLock' THEN pg_try_advisory_xact_lock_shared(classid::int4, objid::int4)
        ELSE pg_try_advisory_xact_lock(classid::int4, objid::int4) END
      FROM pg_catalog.pg_locks, LATERAL (SELECT classid::int8 a, objid::int8 b) k
      WHERE locktype = 'advisory' AND pid = pg_backend_pid();
      SELECT pg_catalog.pg_advisory_unlock_all();
      """;

  private final Dialect dialect;
  private final PostgresReset reset;
  private @Nullable SqlEffects changes;

  TransactionEnd(Dialect dialect, PostgresReset reset) {
    this.dialect = dialect;
    this.reset = reset;
  }

  void note(SqlEffects sql) {
    changes = changes == null ? sql : changes.merge(sql);
  }

  /** Returns what the open transaction may have changed; null if nothing. */
  @Nullable SqlEffects changes() throws SQLException {
    if (changes != null && !dialect.inTransaction()) {
      changes = null;
    }
    return changes;
  }

  /** Does nothing unless a reset is due. */
  void commit() throws SQLException {
    SqlEffects due = changes();
    if (due == null || dialect.isTransactionFailed()) {
      rollback();
      return;
    }
    boolean locks = due.has(SessionChange.SESSION_LOCK) || due.has(SessionChange.ROUTINE);
    try {
      dialect.execute(
          BEFORE_COMMIT + (locks ? HAND_OVER_LOCKS : "") + "COMMIT; " + reset.inOneText(due));
    } catch (SQLException e) {
      rollBackAfter(e);
      throw e;
    } finally {
      changes = null;
    }
  }

  /** Does nothing unless a reset is due. */
  void rollback() throws SQLException {
    SqlEffects due = changes();
    if (due != null) {
      changes = null;
      dialect.execute("ROLLBACK; " + reset.inOneText(due));
    }
  }

  /** Rolls back whatever is open, or else closes the connection. */
  void rollBackAfter(Exception failure) throws SQLException {
    try {
      if (dialect.inTransaction()) {
        rollback();
      }
      if (dialect.inTransaction()) {
        dialect.execute("ROLLBACK");
      }
    } catch (SQLException e) {
      failure.addSuppressed(e);
      dialect.connection().close();
    }
  }
}
