package dev.cistern.jdbc.internal.dialect;

import dev.cistern.jdbc.internal.sql.SqlEffects;
import java.sql.Connection;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * Tries the reset at a pool's start, since a server may speak a protocol and give the name of its
 * product without having its reset. Logins that begin before the verdict each try it.
 */
public final class ResetProof {
  /** Stops at a login trigger, whose work a reset would lose. */
  private static final Dialect.Setup BEFORE_INIT_SQL =
      new Dialect.Setup(null, SqlEffects.READ, true, true);

  private volatile boolean decided;
  private volatile @Nullable String fault;

  /** Returns whether {@link #passes} has yet to be asked, of this connection or another. */
  public boolean isDue(Connection connection) {
    if (!decided) {
      try {
        String product = String.valueOf(connection.getMetaData().getDatabaseProductName());
        return switch (GenericDialect.syntaxOf(product)) {
          case POSTGRESQL, MYSQL -> true;
          default -> false;
        };
      } catch (SQLException | RuntimeException e) {
        LoggerFactory.getLogger(ResetProof.class).debug("The database does not tell its name", e);
      }
    }
    return false;
  }

  /**
   * Takes a dialect of its own on a connection in auto-commit mode, before the init SQL. Returns
   * false if the reset has failed, which leaves that connection unfit to be lent.
   */
  public boolean passes(Dialect dialect) throws SQLException {
    boolean recorded = false;
    String found = null;
    try {
      dialect.record(BEFORE_INIT_SQL);
      recorded = true;
      found = dialect.tryReset();
    } catch (SQLException e) {
      if (dialect.isFatal(e) || dialect.isCancellation(e) || dialect.connection.isClosed()) {
        throw e;
      }
      // Why a session cannot even be recorded, each finds out and tells for itself.
      if (recorded) {
        found =
            "the server refuses the reset (SQLState %s, code %d)"
                .formatted(e.getSQLState(), e.getErrorCode());
      }
    }
    if (found != null) {
      fault = found;
    }
    decided = true;
    return found == null;
  }

  /** Has a new session's dialect refuse a reset that was found not to work. */
  public Dialect inform(Dialect dialect) {
    dialect.resetFault = fault;
    return dialect;
  }
}
