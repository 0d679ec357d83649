package dev.cistern.jdbc.internal.session;

import dev.cistern.jdbc.internal.dialect.Dialect;
import dev.cistern.jdbc.internal.sql.LiteralMasker;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.HashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Runs the init SQL in each server session to which a driver turns later, such as a replica's. */
final class LaterSessions {
  private final Dialect dialect;
  private final @Nullable String initSql;
  private final Set<Object> initialised = new HashSet<>(2);

  LaterSessions(Dialect dialect, @Nullable String initSql) throws SQLException {
    this.dialect = dialect;
    this.initSql = initSql;
    if (initSql != null) {
      initialised.add(dialect.activeSession());
    }
  }

  void beforeWork() throws SQLException {
    if (initSql == null || initialised.contains(dialect.activeSession())) {
      return;
    }
    Connection connection = dialect.connection();
    // Or the borrower's rollback would undo it.
    boolean toggles =
        dialect.seesTransactions() && !connection.getAutoCommit() && !dialect.inTransaction();
    try {
      if (toggles) {
        connection.setAutoCommit(true);
      }
      dialect.execute(initSql);
    } catch (SQLException e) {
      throw new SQLException(
          "connectionInitSql failed on the server to which the driver has turned, such as a replica: "
              + LiteralMasker.mask(initSql, String.valueOf(e.getMessage())),
          e.getSQLState(),
          e.getErrorCode());
    } finally {
      if (toggles && !connection.isClosed()) {
        connection.setAutoCommit(false);
      }
    }
    initialised.add(dialect.activeSession());
  }
}
