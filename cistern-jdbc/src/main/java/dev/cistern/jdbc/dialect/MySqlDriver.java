package dev.cistern.jdbc.dialect;

import static java.util.Objects.requireNonNull;

import dev.cistern.jdbc.socket.Wire;
import dev.cistern.jdbc.sql.SessionChange;
import dev.cistern.jdbc.sql.Verdict;
import java.lang.invoke.MethodHandle;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;

/** MariaDB or MySQL through MySQL Connector/J. */
final class MySqlDriver extends MySqlFamily {
  private final DriverObject driver;
  private final DriverObject session;
  private final DriverObject server;
  private final MethodHandle inTransaction;
  private boolean cachesServerStatements;

  MySqlDriver(Connection connection, Wire wire) throws SQLException {
    super(connection, wire);
    driver = DriverObject.unwrap(connection, "com.mysql.cj.jdbc.ConnectionImpl");
    session = driver.get("getSession");
    server = session.get("getServerSession");
    inTransaction = server.method("inTransactionOnServer");
  }

  @Override
  public boolean inTransaction() throws SQLException {
    return Boolean.TRUE.equals(DriverObject.invoke(inTransaction));
  }

  @Override
  void recordDriver() throws SQLException {
    cachesServerStatements = isOn("useServerPrepStmts") && isOn("cachePrepStmts");
  }

  private boolean isOn(String property) throws SQLException {
    Object setting = driver.get("getPropertySet").call("getBooleanProperty", property);
    return Boolean.TRUE.equals(new DriverObject(requireNonNull(setting)).call("getValue"));
  }

  @Override
  boolean canSendReset() {
    // The command drops those statements, and the driver would go on using them.
    return !cachesServerStatements;
  }

  @Override
  void sendReset(List<String> statements, boolean autoCommit) throws SQLException {
    // The driver's resetServerState() follows the command with several round trips of its own.
    session.call("resetSessionState");
    server.call("setAutoCommit", autoCommit);
    for (String sql : statements) {
      execute(sql);
    }
  }

  @Override
  boolean mayHaveLeft(String database, Verdict changes) {
    return changes.has(SessionChange.USE)
        || changes.has(SessionChange.OPAQUE)
        || changes.has(SessionChange.PREPARE);
  }
}
