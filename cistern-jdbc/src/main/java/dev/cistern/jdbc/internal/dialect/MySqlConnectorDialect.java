package dev.cistern.jdbc.internal.dialect;

import static java.util.Objects.requireNonNull;

import dev.cistern.Deadline;
import dev.cistern.Registration;
import dev.cistern.jdbc.internal.driver.DriverReflection;
import dev.cistern.jdbc.internal.driver.DriverSocket;
import java.lang.invoke.MethodHandle;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.sql.Statement;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** MariaDB or MySQL through MySQL Connector/J. */
final class MySqlConnectorDialect extends MySqlProtocolDialect {
  private static final Duration LONGEST_CANCEL = Duration.ofSeconds(10);

  private DriverReflection driver;
  private DriverReflection session;
  private DriverReflection server;
  private MethodHandle inTransaction;
  private MethodHandle autoCommits;

  /** For a driver that needs the reset command written for it. */
  private @Nullable Object oneByte;

  private final boolean cachesServerStatements;
  private final int maxRows;
  private final int maxFieldSize;
  private final int fetchSize;

  MySqlConnectorDialect(Connection connection, DriverSocket socket) throws SQLException {
    super(connection, socket);
    bind(unwrap("com.mysql.cj.jdbc.ConnectionImpl"));
    cachesServerStatements = isOn("useServerPrepStmts") && isOn("cachePrepStmts");
    try (Statement fresh = connection.createStatement()) {
      maxRows = fresh.getMaxRows();
      maxFieldSize = fresh.getMaxFieldSize();
      fetchSize = fresh.getFetchSize();
    }
  }

  @Override
  void bind(DriverReflection driver) throws SQLException {
    this.driver = driver;
    session = driver.get("getSession");
    server = session.get("getServerSession");
    inTransaction = server.method("inTransactionOnServer");
    autoCommits = server.method("isAutocommit");
  }

  @Override
  public boolean inTransaction() throws SQLException {
    return Boolean.TRUE.equals(DriverReflection.invoke(inTransaction));
  }

  @Override
  public boolean autoCommits() throws SQLException {
    // The JDBC getter only knows what its setter was told.
    return Boolean.TRUE.equals(DriverReflection.invoke(autoCommits));
  }

  @Override
  public boolean lastStatementWarned() throws SQLException {
    return !Integer.valueOf(0).equals(session.get("getProtocol").call("getWarningCount"));
  }

  @Override
  long idAtLogin() throws SQLException {
    return (long) driver.get("getId").target();
  }

  @Override
  void recordDriver() throws SQLException {
    try {
      session.method("resetSessionState");
    } catch (SQLFeatureNotSupportedException olderThanThatMethod) {
      session.method("getSharedSendPacket");
      oneByte = session.constant("com.mysql.cj.protocol.a.NativeConstants$IntegerDataType", "INT1");
    }
    if (cachesServerStatements && statementCache().isEmpty()) {
      throw cannotReset("the driver's cache of statements is out of reach");
    }
  }

  @Override
  String driverInitSql() throws SQLException {
    // The driver takes commas and semicolons alike.
    return "SET " + String.valueOf(property("sessionVariables")).replace(";", "; SET ");
  }

  @Override
  boolean dropCachedStatements() throws SQLException {
    Map<?, ?> cached = statementCache().orElseGet(HashMap::new);
    for (Object statement : List.copyOf(cached.values())) {
      // One that is not poolable is really closed, once it counts as open again.
      new DriverReflection(statement).set("isClosed", false);
      ((Statement) statement).setPoolable(false);
      ((Statement) statement).close();
    }
    cached.clear();
    return true;
  }

  @Override
  public void restoreLimits(Statement statement) throws SQLException {
    // Its cache holds the statement objects themselves.
    if (cachesServerStatements && !statement.isClosed()) {
      statement.setMaxRows(maxRows);
      statement.setFetchSize(fetchSize);
      statement.setQueryTimeout(0);
      if (statement.getMaxFieldSize() != maxFieldSize) {
        statement.setPoolable(false); // The setter may refuse the driver's own default.
      }
    }
  }

  private boolean isOn(String property) throws SQLException {
    return Boolean.TRUE.equals(property(property));
  }

  private @Nullable Object property(String name) throws SQLException {
    return new DriverReflection(
            requireNonNull(driver.get("getPropertySet").call("getProperty", name)))
        .call("getValue");
  }

  private Optional<Map<?, ?>> statementCache() {
    return driver.field("serverSideStatementCache").map(cache -> (Map<?, ?>) cache.target());
  }

  @Override
  void sendReset() throws SQLException {
    if (oneByte == null) {
      // The driver's resetServerState() follows the command with several round trips of its own.
      session.call("resetSessionState");
    } else {
      DriverReflection packet = session.get("getSharedSendPacket");
      packet.call("writeInteger", oneByte, (long) RESET_COMMAND);
      session.call("sendCommand", packet.target(), false, 0);
    }
    // The command has dropped these statements, and the driver would go on using them.
    Map<?, ?> cached = statementCache().orElseGet(HashMap::new);
    for (Object statement : cached.values()) {
      driver.call("unregisterStatement", statement);
    }
    cached.clear();
  }

  @Override
  void sendSetUp(List<String> statements, boolean autoCommit) throws SQLException {
    server.call("setAutoCommit", autoCommit);
    for (String sql : statements) {
      execute(sql);
    }
  }

  @Override
  public @Nullable Object current(ConnectionProperty property) throws SQLException {
    // The getters ask the server, where a reset has put right what the driver still remembers.
    if (property == ConnectionProperty.READ_ONLY) {
      return driver.call("isReadOnly", false);
    }
    Optional<DriverReflection> remembered =
        property == ConnectionProperty.ISOLATION
            ? driver.field("isolationLevel")
            : Optional.empty();
    return remembered.isPresent() ? remembered.get().target() : super.current(property);
  }

  @Override
  public void cancel(@Nullable Statement statement) throws SQLException {
    // The driver logs in again for it, and would wait for ever.
    DriverSocket second = new DriverSocket();
    Registration limit = Deadline.after(LONGEST_CANCEL).onExpiry(second::cut);
    try {
      second.connect(
          () -> {
            requireNonNull(statement).cancel();
            return true;
          });
    } finally {
      limit.cancel();
    }
  }

  @Override
  public boolean cancelNeedsConnection() {
    return true;
  }
}
