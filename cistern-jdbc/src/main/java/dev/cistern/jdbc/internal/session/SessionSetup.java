package dev.cistern.jdbc.internal.session;

import dev.cistern.jdbc.SessionReset;
import dev.cistern.jdbc.internal.config.DataSourceConfig;
import dev.cistern.jdbc.internal.dialect.Dialect;
import dev.cistern.jdbc.internal.sql.Routines;
import dev.cistern.jdbc.internal.sql.SqlClassifier;
import dev.cistern.jdbc.internal.sql.SqlEffects;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What is found out about a new connection, after its init SQL and before its first loan. */
final class SessionSetup {
  private static final Logger LOG = LoggerFactory.getLogger(SessionSetup.class);

  final SessionCatalog catalog;
  final Dialect.Facts facts;
  final SessionResetter resetter;

  /** Never behind a pooler that shares server sessions, whose interceptor undoes the changes. */
  final SessionReset policy;

  private final SessionOwner owner;
  private final Dialect dialect;

  SessionSetup(SessionOwner owner, Dialect dialect, boolean shared) throws SQLException {
    DataSourceConfig settings = owner.settings();
    this.owner = owner;
    this.dialect = dialect;
    policy = shared ? SessionReset.NEVER : settings.sessionReset();
    catalog = new SessionCatalog(dialect, owner.catalog(), settings);
    facts = facts();
    boolean resets = policy != SessionReset.NEVER;
    resetter =
        new SessionResetter(dialect, settings, resets ? record(settings) : "it is not reset");
    if (resets && !resetter.isBuiltIn()) {
      prepareWithoutOwnReset();
    }
  }

  /** A server that only speaks the dialect's protocol may not be able to answer. */
  private Dialect.Facts facts() throws SQLException {
    try {
      return dialect.facts();
    } catch (SQLException e) {
      LOG.debug("{}: the server does not answer as expected: {}", owner.subject(), harmless(e));
      return Dialect.Facts.UNKNOWN;
    }
  }

  /** Returns why the dialect cannot reset this session, or null if it can. */
  private @Nullable String record(DataSourceConfig settings) throws SQLException {
    String initSql = settings.connectionInitSql();
    Routines routines = catalog.routines();
    SqlEffects effects = SqlEffects.READ;
    if (initSql != null) {
      effects = routines.judge(SqlClassifier.of(dialect.syntax()).classify(initSql));
      effects = catalog.knowsCalls(effects) ? effects : Routines.ABSENT.judge(effects);
    }
    try {
      dialect.record(
          new Dialect.Setup(initSql, effects, settings.autoCommit(), routines.mayChangeAtLogin()));
      return null;
    } catch (SQLFeatureNotSupportedException e) {
      return e.getMessage();
    } catch (SQLException e) {
      return "the server does not show the session's state (" + harmless(e) + ")";
    }
  }

  /** Describes an error, or throws it if it has cost the connection. */
  private String harmless(SQLException error) throws SQLException {
    if (dialect.isFatal(error) || dialect.connection().isClosed()) {
      throw error;
    }
    return SqlErrors.kindOf(error);
  }

  private void prepareWithoutOwnReset() throws SQLException {
    if (resetter.exists()) {
      catalog.suspectAllSql();
    } else if (catalog.isUnread() && owner.hasOpened()) {
      // Until it is read every used connection is replaced, so none comes back to read it.
      catalog.check(SqlEffects.READ);
    }
  }
}
