package dev.cistern.jdbc.internal.dialect;

import static java.util.Objects.requireNonNull;

import dev.cistern.jdbc.internal.driver.DriverReflection;
import dev.cistern.jdbc.internal.driver.DriverSocket;
import dev.cistern.jdbc.internal.sql.SqlEffects;
import dev.cistern.jdbc.internal.sql.SqlSyntax;
import java.io.IOException;
import java.io.InputStream;
import java.lang.invoke.MethodHandle;
import java.sql.Connection;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** PostgreSQL through pgjdbc. */
final class PostgresDialect extends Dialect {
  // Booleans, bytes, text, numbers, times, UUID and JSON, which the driver knows from the start.
  private static final Set<Object> BUILT_IN_TYPES =
      Set.of(
          16, 17, 19, 20, 21, 23, 25, 114, 700, 701, 1042, 1043, 1082, 1083, 1114, 1184, 1700,
          2950);

  /** What the driver's own setters change on a connection. */
  private static final List<String> OPTIONS =
      List.of("DefaultFetchSize", "PrepareThreshold", "Autosave", "AdaptiveFetch", "QueryTimeout");

  private record Option(String name, MethodHandle getter, Object value) {}

  private final List<Option> options = new ArrayList<>();
  private final DriverReflection driver;
  private final DriverReflection executor;
  private final MethodHandle transactionState;
  private final @Nullable InputStream buffered;
  private final boolean encrypted;
  private @Nullable PostgresReset reset;

  PostgresDialect(Connection connection, DriverSocket socket) throws SQLException {
    super(connection, socket);
    driver = DriverReflection.unwrap(connection, "org.postgresql.core.BaseConnection");
    executor = driver.get("getQueryExecutor");
    transactionState = executor.method("getTransactionState");
    Optional<DriverReflection> stream = executor.field("pgStream");
    buffered =
        stream
            .flatMap(found -> found.field("pgInput"))
            .map(input -> (InputStream) input.target())
            .orElse(null);
    encrypted =
        stream.isEmpty() || stream.get().call("getSocket") instanceof javax.net.ssl.SSLSocket;
  }

  @Override
  public SqlSyntax syntax() {
    return SqlSyntax.POSTGRESQL;
  }

  @Override
  public Optional<Duration> idleLimit() throws SQLException {
    String millis =
        text(
            "SELECT setting FROM pg_catalog.pg_settings WHERE name = 'idle_session_timeout' AND setting <> '0'");
    return millis.isEmpty()
        ? Optional.empty()
        : Optional.of(Duration.ofMillis(Long.parseLong(millis)));
  }

  @Override
  public boolean isWritable() throws SQLException {
    // On for a standby as for a server that was switched to read-only.
    return text("SHOW transaction_read_only").equals("off");
  }

  @Override
  public boolean seesTransactions() {
    return true;
  }

  @Override
  public boolean inTransaction() throws SQLException {
    return !transactionState().equals("IDLE");
  }

  @Override
  public boolean isTransactionFailed() throws SQLException {
    return transactionState().equals("FAILED");
  }

  private String transactionState() throws SQLException {
    return String.valueOf(DriverReflection.invoke(transactionState));
  }

  @Override
  public boolean record(@Nullable String initSql, boolean autoCommit) throws SQLException {
    reset = new PostgresReset(connection, initSql);
    for (String name : OPTIONS) {
      try {
        MethodHandle getter = driver.method("get" + name);
        options.add(new Option(name, getter, requireNonNull(DriverReflection.invoke(getter))));
      } catch (SQLFeatureNotSupportedException e) {
        LoggerFactory.getLogger(Dialect.class).debug("This driver is older than its {}", name);
      }
    }
    return true;
  }

  @Override
  public void reset(SqlEffects changes) throws SQLException {
    for (Option option : options) {
      if (!option.value.equals(DriverReflection.invoke(option.getter))) {
        driver.call("set" + option.name, option.value);
      }
    }
    execute(requireNonNull(reset).sql(unlockSql.get()));
    // Takes the notifications that came before the UNLISTEN out of the driver, without I/O.
    executor.call("getNotifications");
  }

  @Override
  public boolean resets(ConnectionProperty property) {
    return property == ConnectionProperty.ISOLATION || property == ConnectionProperty.SCHEMA;
  }

  @Override
  public void restore(ConnectionProperty property, @Nullable Object value) throws SQLException {
    // setSchema would cut a path of several schemas down to its first.
    if (property == ConnectionProperty.SCHEMA && reset != null) {
      execute(reset.searchPathSql());
    } else {
      super.restore(property, value);
    }
  }

  @Override
  public boolean isMidExchange() {
    // An unfinished COPY. Any other call would wait for it, and not on the socket.
    return executor.field("lockedFor").isPresent();
  }

  @Override
  public boolean knowsColumnType(ResultSetMetaData columns, int column) throws SQLException {
    Object field =
        new DriverReflection(columns).field("fields").map(DriverReflection::target).orElse(null);
    return field instanceof Object[] fields
        && column >= 1
        && column <= fields.length
        && BUILT_IN_TYPES.contains(new DriverReflection(fields[column - 1]).call("getOID"));
  }

  @Override
  public boolean hasUnreadInput() {
    try {
      // The server's FATAL message may have arrived with the last result, and be in pgjdbc's
      // buffer. That buffer looks at the socket too, unless TLS is in between.
      return (buffered != null && buffered.available() > 0)
          || ((encrypted || buffered == null) && socket.hasInput());
    } catch (IOException e) {
      return true;
    }
  }

  @Override
  public boolean ping(int seconds) throws SQLException {
    // What isValid sends, but it keeps the server's reason to itself. Auto-commit costs no I/O.
    boolean autoCommit = connection.getAutoCommit();
    connection.setAutoCommit(true);
    execute("");
    connection.setAutoCommit(autoCommit);
    return true;
  }

  @Override
  public boolean isFatal(SQLException error) {
    return switch (state(error)) {
      case "08P01" -> false; // Also given for a wrong number of parameters.
      case "57P04", "57P05", "25P03", "25P04" -> true;
      default -> super.isFatal(error);
    };
  }

  @Override
  public boolean isRefusedWrite(SQLException error) {
    return state(error).equals("25006");
  }

  @Override
  public boolean canCancel(@Nullable Statement statement) {
    return true;
  }

  @Override
  public void cancel(@Nullable Statement statement) throws SQLException {
    // Statement.cancel would hold the executing thread until the request is through.
    socket.cancelWith(() -> executor.call("sendQueryCancel"));
  }

  @Override
  public boolean buffersRows(Statement statement) throws SQLException {
    return statement.getFetchSize() == 0;
  }
}
