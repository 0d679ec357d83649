package dev.cistern.jdbc.internal.session;

import dev.cistern.jdbc.internal.dialect.ConnectionProperty;
import dev.cistern.jdbc.internal.dialect.Dialect;
import dev.cistern.jdbc.internal.sql.LiteralMasker;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.EnumMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Runs the init SQL in each server session to which a driver turns later, such as a replica's. */
final class LaterSessions {
  /** A driver copies these to the session to which it turns, where they outrank the init SQL's. */
  private static final List<ConnectionProperty> COPIED =
      List.of(ConnectionProperty.ISOLATION, ConnectionProperty.CATALOG, ConnectionProperty.SCHEMA);

  private final Dialect dialect;
  private final TransactionMode mode;
  private final @Nullable String initSql;
  private final Set<Object> initialised = new HashSet<>(2);

  LaterSessions(Dialect dialect, TransactionMode mode, @Nullable String initSql)
      throws SQLException {
    this.mode = mode;
    this.dialect = dialect;
    this.initSql = initSql;
    if (initSql != null) {
      initialised.add(dialect.activeSession());
    }
  }

  /** Returns whether even a plain query may meet a session that is new. */
  boolean watchesEveryQuery() {
    return initSql != null && dialect.turnsByItself();
  }

  void beforeWork() throws SQLException {
    String sql = initSql;
    if (sql == null || initialised.contains(dialect.activeSession())) {
      return;
    }
    try {
      // Or the borrower's rollback would undo it.
      dialect.withoutBeginning(() -> run(sql, dialect.connection()));
    } catch (SQLException e) {
      throw new SQLException(
          "connectionInitSql failed on the server to which the driver has turned, such as a replica: "
              + LiteralMasker.mask(sql, String.valueOf(e.getMessage())),
          e.getSQLState(),
          e.getErrorCode());
    }
    initialised.add(dialect.activeSession());
  }

  private void run(String sql, Connection connection) throws SQLException {
    Map<ConnectionProperty, @Nullable Object> borrowers = new EnumMap<>(ConnectionProperty.class);
    for (ConnectionProperty property : COPIED) {
      if (mode.hasBorrowers(property)) {
        borrowers.put(property, property.get(connection));
      }
    }
    dialect.execute(sql);
    for (var borrowed : borrowers.entrySet()) {
      borrowed.getKey().set(connection, borrowed.getValue());
    }
  }
}
