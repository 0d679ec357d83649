package dev.cistern.cli.doctor;

import dev.cistern.cli.database.Server;
import dev.cistern.cli.database.ServerLimits;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** How one kind of server is examined, and how its faults are mended. */
interface ServerInspector {
  Snapshot examine(Server server, ServerLimits limits) throws SQLException;

  /** Returns the SQL that ends a session. */
  String terminate(long session);

  /** Returns the SQL that makes the server end sessions that idle in a transaction. */
  String limitIdleTransactions();

  /** Runs a query for pairs of a blocking and a waiting session, and groups by the first. */
  static Map<Long, List<Long>> waitersByBlocker(Server server, String sql) throws SQLException {
    return server.rows(sql, row -> Map.entry(row.getLong(1), row.getLong(2))).stream()
        .collect(
            Collectors.groupingBy(
                Map.Entry::getKey, Collectors.mapping(Map.Entry::getValue, Collectors.toList())));
  }
}
