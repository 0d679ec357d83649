package dev.cistern.jdbc.internal.pgbouncer;

import dev.cistern.jdbc.internal.dialect.Dialect;
import dev.cistern.jdbc.internal.dialect.PostgresReset;
import dev.cistern.jdbc.internal.sql.SqlEffects;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/**
 * Ends a transaction that may have changed a shared server session, and resets that session in the
 * same round trip.
 *
 * <p>The reset always runs inside a transaction, and nothing follows the end of that one. So an
 * error or a cancel that stops it leaves the session with this client, which tries again or
 * disconnects. A pooler drops the session of a client that leaves in mid-transaction.
 */
final class TransactionEnd {
  private static final int ATTEMPTS = 3;

  /** Deferred triggers run before the reset, and session locks last until the commit is done. */
  private static final String BEFORE_RESET =
      """
      SET CONSTRAINTS ALL IMMEDIATE;
      SELECT CASE
        WHEN objsubid = 1 AND mode = 'ShareLock' THEN pg_catalog.pg_try_advisory_xact_lock_shared(a << 32 | b)
        WHEN objsubid = 1 THEN pg_catalog.pg_try_advisory_xact_lock(a << 32 | b)
        WHEN mode = 'ShareLock' THEN pg_catalog.pg_try_advisory_xact_lock_shared(classid::int4, objid::int4)
        ELSE pg_catalog.pg_try_advisory_xact_lock(classid::int4, objid::int4) END
      FROM pg_catalog.pg_locks, LATERAL (SELECT classid::int8 a, objid::int8 b) k
      WHERE locktype = 'advisory' AND pid = pg_catalog.pg_backend_pid();
      """;

  /**
   * The commit itself reads {@code synchronous_commit}. No setting outlasts a reset, so the value
   * waits in the key of a shared lock, which the manual names.
   */
  private static final String KEEPING_DURABILITY =
      """
      SELECT pg_catalog.pg_try_advisory_xact_lock_shared(%1$s, pg_catalog.array_position(%2$s, pg_catalog.current_setting('synchronous_commit')));
      %%s;
      SELECT pg_catalog.set_config('synchronous_commit', (%2$s)[objid::int4], true) FROM pg_catalog.pg_locks
      WHERE locktype = 'advisory' AND objsubid = 2 AND classid = %1$s AND pid = pg_catalog.pg_backend_pid();
      """
          .formatted(0x62FFFFFF, "'{off,local,remote_write,on,remote_apply}'::text[]");

  /** At another level, the reset's first query might wait for a safe snapshot. */
  private static final String START_ANEW =
      "ROLLBACK AND CHAIN; SET TRANSACTION ISOLATION LEVEL READ COMMITTED; ";

  private final Dialect dialect;
  private final OwnSql own;
  private final PostgresReset reset;

  /** Null on a server that can chain transactions. */
  final @Nullable RollbackPoint point;

  private @Nullable SqlEffects changes;

  /** Whether plans may have been made under settings that other clients do not have. */
  private boolean ownPlans;

  TransactionEnd(Dialect dialect, OwnSql own, PostgresReset reset) throws SQLException {
    this.own = own;
    this.dialect = dialect;
    this.reset = reset;
    boolean chains = dialect.connection().getMetaData().getDatabaseMajorVersion() >= 12;
    this.point = chains ? null : new RollbackPoint(dialect, own);
  }

  void note(SqlEffects sql) {
    changes = changes == null ? sql : changes.merge(sql);
  }

  /** Returns whether the transaction has failed, so that the server will not run this SQL. */
  boolean ignores(SqlEffects sql) throws SQLException {
    return dialect.isTransactionFailed() && !sql.controlsTransaction();
  }

  /** Returns what the open transaction may have changed; null if nothing. */
  @Nullable SqlEffects changes() throws SQLException {
    if (dialect.takeDiscardedPlans()) {
      note(SqlEffects.READ);
      ownPlans = true;
    }
    if (changes != null && !dialect.inTransaction()) {
      ended();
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
      own.execute(beforeCommit(withPlans(reset.inOneText(due))) + "COMMIT");
    } catch (SQLException e) {
      rollBackAfter(e);
      throw e;
    } finally {
      ended();
    }
  }

  static String beforeCommit(String resetSql) {
    return BEFORE_RESET + KEEPING_DURABILITY.formatted(resetSql);
  }

  /** Does nothing unless a reset is due. Closes the connection if that cannot be done. */
  void rollback() throws SQLException {
    for (int attempt = 1; ; attempt++) {
      SqlEffects due = changes();
      if (due == null) {
        return;
      }
      try {
        own.execute(rollbackSql(due));
      } catch (SQLException e) {
        if (attempt == ATTEMPTS || !dialect.isCancellation(e)) {
          ended();
          dialect.connection().close();
          throw e;
        }
      }
    }
  }

  /** Rolls back whatever is open, or else closes the connection. */
  void rollBackAfter(Exception failure) throws SQLException {
    try {
      rollback();
      if (dialect.inTransaction()) {
        own.execute("ROLLBACK");
      }
    } catch (SQLException e) {
      failure.addSuppressed(e);
      dialect.connection().close();
    }
  }

  private String rollbackSql(SqlEffects due) throws SQLException {
    if (point == null) {
      return START_ANEW + withPlans(reset.inOneText(due)) + "; COMMIT";
    }
    return ownPlans || RollbackPoint.outlastsRollback(due)
        ? point.rollbackWith(withPlans(reset.beforeRollback(due)))
        : "ROLLBACK";
  }

  private String withPlans(String resetSql) {
    return (ownPlans ? "DISCARD PLANS; " : "") + resetSql;
  }

  private void ended() {
    changes = null;
    ownPlans = false;
  }
}
