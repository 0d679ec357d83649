package dev.cistern.jdbc.internal.dialect;

import static java.util.Objects.requireNonNull;

import dev.cistern.jdbc.internal.driver.DriverReflection;
import dev.cistern.jdbc.internal.driver.DriverSocket;
import java.lang.invoke.MethodHandle;
import java.net.Socket;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.sql.Statement;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** MariaDB or MySQL through MariaDB Connector/J. */
final class MariaDbConnectorDialect extends MySqlProtocolDialect {
  private static final int IN_TRANSACTION = 1;

  private final DriverReflection driver;
  private final DriverReflection client;
  private final DriverReflection context;
  private final MethodHandle serverStatus;
  private @Nullable Object resetCommand;
  private int isolation;

  MariaDbConnectorDialect(Connection connection, DriverSocket socket) throws SQLException {
    super(connection, socket);
    driver = DriverReflection.unwrap(connection, "org.mariadb.jdbc.Connection");
    client = driver.get("getClient");
    context = driver.get("getContext");
    serverStatus = context.method("getServerStatus");
    client.field("socket").ifPresent(found -> socket.offer((Socket) found.target()));
  }

  @Override
  public boolean inTransaction() throws SQLException {
    return ((int) requireNonNull(DriverReflection.invoke(serverStatus)) & IN_TRANSACTION) != 0;
  }

  @Override
  void recordDriver() throws SQLException {
    isolation = connection.getTransactionIsolation();
    // A client that fails over between hosts would come back without what the reset puts in place.
    if (client.target().getClass().getSimpleName().equals("StandardClient")) {
      try {
        // The driver's own reset() sends it only with useResetConnection, and never to MySQL.
        resetCommand = client.constant("org.mariadb.jdbc.message.client.ResetPacket", "INSTANCE");
      } catch (SQLFeatureNotSupportedException e) {
        LoggerFactory.getLogger(Dialect.class).debug("Changed sessions will be replaced", e);
      }
    }
  }

  @Override
  boolean canSendReset() {
    return resetCommand != null;
  }

  @Override
  void sendReset() throws SQLException {
    client.call("execute", requireNonNull(resetCommand), true);
    client.call("reset");
  }

  @Override
  void sendSetUp(List<String> statements, boolean autoCommit) throws SQLException {
    // The driver sends a batch without waiting in between.
    try (Statement batch = connection.createStatement()) {
      for (String sql : statements) {
        batch.addBatch(sql);
      }
      batch.executeBatch();
    }
    context.call("setTransactionIsolationLevel", isolation);
  }

  @Override
  public void restore(ConnectionProperty property, @Nullable Object value) throws SQLException {
    if (property == ConnectionProperty.CLIENT_INFO) {
      // The setter only adds, and the getter gives the driver's own collection.
      connection.getClientInfo().clear();
    }
    super.restore(property, value);
  }

  @Override
  public boolean canCancel(@Nullable Statement statement) {
    return true;
  }

  @Override
  public void cancel(@Nullable Statement statement) throws SQLException {
    driver.call("cancelCurrentQuery");
  }
}
