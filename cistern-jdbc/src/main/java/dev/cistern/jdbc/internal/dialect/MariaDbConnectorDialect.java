package dev.cistern.jdbc.internal.dialect;

import static java.util.Objects.requireNonNull;

import dev.cistern.jdbc.internal.driver.DriverReflection;
import dev.cistern.jdbc.internal.driver.DriverSocket;
import dev.cistern.jdbc.internal.sql.SqlEffects;
import java.lang.invoke.MethodHandle;
import java.net.Socket;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.sql.Statement;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** MariaDB or MySQL through MariaDB Connector/J. */
final class MariaDbConnectorDialect extends MySqlProtocolDialect {
  private static final int IN_TRANSACTION = 1;

  private final boolean failsOver;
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
    failsOver = !client.target().getClass().getSimpleName().equals("StandardClient");
    DriverReflection ofAllHosts = client;
    socket.closeDriverWith(() -> closeAfterCut(ofAllHosts));
  }

  private static void closeAfterCut(DriverReflection client) throws SQLException {
    // Over TLS the driver goes on to blame the host, and would send every login to another.
    client.set("deniedListTimeout", -1000L);
    client.call("close");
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
  public Object sessionIdentity() {
    return context.target();
  }

  @Override
  public boolean mayHaveReplicas() {
    return client.target().getClass().getSimpleName().contains("Replica");
  }

  @Override
  public boolean hasWorkBefore(SqlEffects sql) {
    return super.hasWorkBefore(sql) || failsOver;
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
    if (mayHaveReplicas()) {
      throw cannotReset("the driver keeps a second session on a replica");
    }
    try {
      // The driver's own reset() sends it only with useResetConnection, and never to MySQL.
      resetCommand = client.constant("org.mariadb.jdbc.message.client.ResetPacket", "INSTANCE");
    } catch (SQLFeatureNotSupportedException hiddenInItsModule) {
      resetCommand =
          client.implement(
              "org.mariadb.jdbc.message.ClientMessage",
              (self, encode, arguments) -> writeReset(new DriverReflection(arguments[0])));
    }
  }

  /** Returns the number of answers to expect. */
  private static int writeReset(DriverReflection writer) throws SQLException {
    writer.call("initPacket");
    writer.call("writeByte", RESET_COMMAND);
    writer.call("flush");
    return 1;
  }

  @Override
  String driverInitSql() throws SQLException {
    DriverReflection settings = context.get("getConf");
    String variables = "SET " + settings.call("sessionVariables");
    try {
      return variables + "; " + Objects.toString(settings.call("initSql"), "");
    } catch (SQLFeatureNotSupportedException olderThanThatSetting) {
      return variables;
    }
  }

  @Override
  boolean dropCachedStatements() throws SQLException {
    Optional<DriverReflection> cache = context.field("prepareCache");
    if (cache.isEmpty()) {
      context.call("resetPrepareCache");
      // With no cache at all, the field is within reach and null.
      return !context.target().getClass().getModule().isNamed();
    }
    Map<?, ?> cached = (Map<?, ?>) cache.get().target();
    for (Object prepared : cached.values()) {
      new DriverReflection(prepared).call("unCache", client.target());
    }
    cached.clear();
    return true;
  }

  @Override
  void sendReset() throws SQLException {
    client.call("execute", requireNonNull(resetCommand), true);
    // The client's reset() would also forget which settings a failover has to carry over.
    driver.get("getContext").call("resetPrepareCache");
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
    socket.cancelWith(() -> driver.call("cancelCurrentQuery"));
  }
}
