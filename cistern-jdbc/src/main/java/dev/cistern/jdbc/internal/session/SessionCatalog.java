package dev.cistern.jdbc.internal.session;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.cistern.jdbc.SessionReset;
import dev.cistern.jdbc.internal.catalog.Catalog;
import dev.cistern.jdbc.internal.catalog.CatalogReader;
import dev.cistern.jdbc.internal.config.DataSourceConfig;
import dev.cistern.jdbc.internal.dialect.Dialect;
import dev.cistern.jdbc.internal.sql.Routines;
import dev.cistern.jdbc.internal.sql.SqlEffects;
import dev.cistern.jdbc.internal.sql.SqlHint;
import dev.cistern.jdbc.internal.sql.SqlSyntax;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** One session's side of the pool's {@link Catalog}: by what knowledge its SQL was judged. */
final class SessionCatalog {
  private static final int NONE = -1;

  private final Catalog catalog;
  private final @Nullable CatalogReader reader;
  private final Connection connection;
  private final AtomicBoolean defining = new AtomicBoolean();
  private Routines withoutCatalog;

  /** The epoch of the first SQL since the last reset. */
  private int ranIn = NONE;

  private boolean ranInLoan;

  /** Whether the routines of the database cannot be read, so that every call counts as a change. */
  private final boolean blind;

  /** SQL that calls something which the catalogue did not have. */
  private @Nullable SqlEffects unsettled;

  /** Takes a connection in auto-commit mode. */
  SessionCatalog(Dialect dialect, Catalog catalog, DataSourceConfig settings) throws SQLException {
    boolean enabled = settings.sessionReset() != SessionReset.NEVER;
    this.catalog = catalog;
    this.connection = dialect.connection();
    this.blind = dialect.syntax() == SqlSyntax.GENERIC;
    // A reset of the user's own follows all SQL there, and a private database cannot be replaced.
    boolean needless =
        blind
            && (settings.sessionResetSql() != null
                || dialect.storage() == Dialect.Storage.PRIVATE_MEMORY);
    this.reader = enabled && !needless ? CatalogReader.of(connection, dialect.syntax()) : null;
    this.withoutCatalog = enabled ? Routines.ABSENT : Routines.IGNORED;
    if (reader != null) {
      catalog.begin(reader);
    }
  }

  boolean exists() {
    return reader != null;
  }

  /** Where there is no catalogue, has all SQL count as a change, and not only a call. */
  void suspectAllSql() {
    withoutCatalog = Routines.UNREAD;
  }

  Routines routines() {
    return reader == null ? withoutCatalog : catalog.routines();
  }

  /** Returns the effects of SQL that is about to run, with those of its routines. */
  SqlEffects judge(SqlEffects sql) {
    if (reader == null) {
      return withoutCatalog.judge(sql);
    }
    SqlEffects judged = blind ? Routines.ABSENT.judge(sql) : sql;
    if (sql.has(SqlHint.EVALUATES)) {
      ranInLoan = true;
      ranIn = ranIn == NONE ? catalog.epoch() : ranIn;
      if (!blind && !catalog.knowsCalls(sql)) {
        unsettled = unsettled == null ? sql : unsettled.merge(sql);
        judged = Routines.IGNORED.judge(sql);
      }
    }
    judged = catalog.routines().judge(judged);
    if (judged.has(SqlHint.DEFINES) && defining.compareAndSet(false, true)) {
      catalog.beginDefining();
    }
    return judged;
  }

  /** Returns whether {@link #judge} may be wrong about this SQL until a {@link #check}. */
  boolean isUnsure(SqlEffects sql) {
    return reader != null
        && sql.has(SqlHint.EVALUATES)
        && !(catalog.isTrusted() && catalog.knowsCalls(sql));
  }

  boolean knowsCalls(SqlEffects sql) {
    return reader == null || catalog.knowsCalls(sql);
  }

  /** Notes that whatever DDL the borrower ran is committed or undone. */
  void endDefining() {
    if (defining.get() && defining.compareAndSet(true, false)) {
      catalog.endDefining();
    }
  }

  /** Ends a loan, and returns whether {@link #check} has to run before the next. */
  boolean wantsCheck() {
    if (!ranInLoan) {
      return false;
    }
    ranInLoan = false;
    return (unsettled != null && !catalog.isHidden()) || catalog.wantsCheck();
  }

  /**
   * Checks the catalogue, outside any transaction.
   *
   * @param next SQL that is about to run
   * @return whether the SQL so far was judged by knowledge that is up to date
   */
  @CanIgnoreReturnValue
  boolean check(SqlEffects next) throws SQLException {
    SqlEffects calling = unsettled == null ? next : unsettled.merge(next);
    unsettled = null;
    boolean autoCommit = connection.getAutoCommit();
    if (!autoCommit) {
      connection.setAutoCommit(true);
    }
    boolean current = catalog.check(requireNonNull(reader), calling);
    if (!autoCommit) {
      connection.setAutoCommit(false);
    }
    return current;
  }

  /** Returns whether the catalogue is being read, page by page. */
  boolean isIncomplete() {
    return isUnread() && !catalog.isHidden();
  }

  boolean isUnread() {
    return reader != null && !catalog.isRead();
  }

  /** Returns whether SQL of this loan may have changed the session without being judged so. */
  boolean mayHaveMissedAChange() {
    return blind || unsettled != null || isStale();
  }

  boolean hasRunSql() {
    return ranIn != NONE;
  }

  /** Returns whether SQL since the last reset may have changed the session after all. */
  boolean isStale() {
    return ranIn != NONE && ranIn != catalog.epoch();
  }

  void wasReset() {
    ranIn = NONE;
  }
}
