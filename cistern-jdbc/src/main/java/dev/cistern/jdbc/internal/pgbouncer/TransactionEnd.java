package dev.cistern.jdbc.internal.pgbouncer;

import dev.cistern.jdbc.CommitOutcomeUnknownException;
import dev.cistern.jdbc.internal.dialect.Dialect;
import dev.cistern.jdbc.internal.dialect.PostgresReset;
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

  /**
   * A serializable commit may still fail, which skips the reset. So the transaction takes over the
   * session's locks.
   */
  private static final String HAND_OVER_LOCKS =
      """
      SELECT CASE
        WHEN objsubid = 1 AND mode = 'ShareLock' THEN pg_try_advisory_xact_lock_shared(a << 32 | b)
        WHEN objsubid = 1 THEN pg_try_advisory_xact_lock(a << 32 | b)
        WHEN mode = 'ShareLock' THEN pg_try_advisory_xact_lock_shared(classid::int4, objid::int4)
        ELSE pg_try_advisory_xact_lock(classid::int4, objid::int4) END
      FROM pg_catalog.pg_locks, LATERAL (SELECT classid::int8 a, objid::int8 b) k
      WHERE locktype = 'advisory' AND pid = pg_backend_pid() AND current_setting('transaction_isolation') = 'serializable';
      SELECT pg_catalog.pg_advisory_unlock_all() WHERE current_setting('transaction_isolation') = 'serializable';
      """;

  /**
   * A cancel can stop the reset that follows a commit, so the settings go inside the transaction. A
   * shared lock's key carries over the one that the commit itself reads.
   */
  static final String RESET_SETTINGS =
      """
      SELECT pg_catalog.pg_try_advisory_xact_lock_shared(%1$s, pg_catalog.array_position(%2$s, pg_catalog.current_setting('synchronous_commit')));
      SET SESSION AUTHORIZATION DEFAULT; RESET ROLE; RESET ALL;
      SELECT pg_catalog.set_config('synchronous_commit', (%2$s)[objid::int4], true) FROM pg_catalog.pg_locks
      WHERE locktype = 'advisory' AND objsubid = 2 AND classid = %1$s AND pid = pg_catalog.pg_backend_pid();
      """
          .formatted(0x62FFFFFF, "'{off,local,remote_write,on,remote_apply}'::text[]");

  private final Dialect dialect;
  private final PostgresReset reset;
  private @Nullable SqlEffects changes;

  /** Whether plans may have been made under settings that other clients do not have. */
  private boolean ownPlans;

  TransactionEnd(Dialect dialect, PostgresReset reset) {
    this.dialect = dialect;
    this.reset = reset;
  }

  void note(SqlEffects sql) {
    changes = changes == null ? sql : changes.merge(sql);
  }

  /** Returns what the open transaction may have changed; null if nothing. */
  @Nullable SqlEffects changes() throws SQLException {
    if (dialect.takeDiscardedPlans()) {
      note(SqlEffects.READ);
      ownPlans = true;
    }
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

    try {
      dialect.execute(
          BEFORE_COMMIT + HAND_OVER_LOCKS + RESET_SETTINGS + "COMMIT; " + resetSql(due));
    } catch (SQLException e) {
      boolean refused =
          dialect.inTransaction()
              || dialect.isFatal(e)
              || String.valueOf(e.getSQLState()).startsWith("40");
      rollBackAfter(e);
      throw refused
          ? e
          : new CommitOutcomeUnknownException(
              "The commit or the reset that follows it failed, so the outcome is unknown. Check whether the change was applied before you repeat it.",
              e);
    } finally {
      changes = null;
    }
  }

  /** Does nothing unless a reset is due. */
  void rollback() throws SQLException {
    SqlEffects due = changes();
    if (due != null) {
      changes = null;
      dialect.execute("ROLLBACK; " + resetSql(due));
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

  private String resetSql(SqlEffects due) {
    String plans = ownPlans ? "DISCARD PLANS; " : "";
    ownPlans = false;
    return plans + reset.inOneText(due);
  }
}
