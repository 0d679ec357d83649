package dev.cistern.jdbc.internal.session;

import dev.cistern.Action;
import dev.cistern.jdbc.internal.config.DataSourceConfig;
import dev.cistern.jdbc.internal.dialect.Dialect;
import dev.cistern.jdbc.internal.sql.SessionChange;
import dev.cistern.jdbc.internal.sql.SqlEffects;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** How one session is reset: by its dialect, by {@code sessionResetSql}, or not at all. */
final class SessionResetter {
  private final Dialect dialect;
  private final @Nullable String obstacle;
  private final @Nullable String resetSql;
  private final @Nullable String initSql;

  /** Takes why the dialect cannot reset this session, or null if it can. */
  SessionResetter(Dialect dialect, DataSourceConfig settings, @Nullable String obstacle) {
    this.dialect = dialect;
    this.obstacle = obstacle;
    this.resetSql = obstacle == null ? null : settings.sessionResetSql();
    this.initSql = settings.connectionInitSql();
  }

  @Nullable String obstacle() {
    return obstacle;
  }

  /** Returns whether the dialect does it. */
  boolean isBuiltIn() {
    return obstacle == null;
  }

  boolean exists() {
    return obstacle == null || resetSql != null;
  }

  boolean canUndo(SqlEffects changes) {
    // After a swap, the change may be in a session that is out of reach.
    return exists() && !changes.has(SessionChange.PERMANENT) && !dialect.hasSwapped();
  }

  /** Resets the session, and has JDBC's properties restored at the right moment. */
  void reset(SqlEffects changes, Action<SQLException> restoreProperties) throws SQLException {
    if (resetSql == null) {
      dialect.reset(changes);
      restoreProperties.run();
    } else {
      dialect.execute(resetSql);
      restoreProperties.run();
      if (initSql != null) {
        dialect.execute(initSql);
      }
    }
  }
}
