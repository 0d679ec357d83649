package dev.cistern.jdbc.internal.dialect;

import static java.util.Objects.requireNonNull;

import dev.cistern.jdbc.internal.driver.DriverReflection;
import dev.cistern.jdbc.internal.driver.DriverSocket;
import dev.cistern.jdbc.internal.sql.SqlEffects;
import java.lang.invoke.MethodHandle;
import java.net.Socket;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** MariaDB or MySQL through MariaDB Connector/J. */
final class MariaDbConnectorDialect extends MySqlProtocolDialect {
  private static final int IN_TRANSACTION = 1;

  private volatile DriverReflection driver;
  private DriverReflection client;
  private DriverReflection context;
  private MethodHandle currentContext;
  private MethodHandle serverStatus;
  private @Nullable Object resetCommand;
  private int isolation;

  MariaDbConnectorDialect(Connection connection, DriverSocket socket) throws SQLException {
    super(connection, socket);
    bind(unwrap("org.mariadb.jdbc.Connection"));
    client.field("socket").ifPresent(found -> socket.offer((Socket) found.target()));
  }

  @Override
  void bind(DriverReflection driver) throws SQLException {
    this.driver = driver;
    client = driver.get("getClient");
    context = driver.get("getContext");
    currentContext = driver.method("getContext");
    serverStatus = context.method("getServerStatus");
  }

  @Override
  @SuppressWarnings("ReferenceEquality")
  boolean hasChangedHost() throws SQLException {
    return DriverReflection.invoke(currentContext) != context.target();
  }

  @Override
  public boolean hasWorkBefore(SqlEffects sql) {
    return super.hasWorkBefore(sql) || resetCommand == null; // Then it may have several hosts.
  }

  @Override
  public boolean inTransaction() throws SQLException {
    return ((int) requireNonNull(DriverReflection.invoke(serverStatus)) & IN_TRANSACTION) != 0;
  }

  @Override
  public boolean lastStatementWarned() throws SQLException {
    return !Integer.valueOf(0).equals(context.call("getWarning"));
  }

  @Override
  long idAtLogin() throws SQLException {
    return (long) driver.get("getThreadId").target();
  }

  @Override
  boolean hidesErrorsInBatch() {
    return true;
  }

  @Override
  void recordDriver() throws SQLException {
    isolation = connection.getTransactionIsolation();
    if (!client.target().getClass().getSimpleName().equals("StandardClient")) {
      throw cannotReset("with several hosts, the driver would reconnect without what a reset sets");
    }
    // The driver's own reset() sends it only with useResetConnection, and never to MySQL.
    resetCommand = client.constant("org.mariadb.jdbc.message.client.ResetPacket", "INSTANCE");
  }

  @Override
  String driverInitSql() throws SQLException {
    DriverReflection settings = context.get("getConf");
    return "SET %s; %s"
        .formatted(
            settings.call("sessionVariables"),
            settings.field("initSql").map(DriverReflection::target).orElse(""));
  }

  @Override
  void dropCachedStatements() throws SQLException {
    Map<?, ?> cached =
        context
            .field("prepareCache")
            .map(cache -> (Map<?, ?>) cache.target())
            .orElseGet(HashMap::new);
    for (Object prepared : cached.values()) {
      new DriverReflection(prepared).call("unCache", client.target());
    }
    cached.clear();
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
