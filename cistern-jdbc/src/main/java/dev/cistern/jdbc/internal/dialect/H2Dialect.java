package dev.cistern.jdbc.internal.dialect;

import static java.util.Objects.requireNonNull;

import dev.cistern.jdbc.internal.driver.DriverReflection;
import dev.cistern.jdbc.internal.driver.DriverSocket;
import dev.cistern.jdbc.internal.sql.SessionChange;
import dev.cistern.jdbc.internal.sql.SqlEffects;
import dev.cistern.jdbc.internal.sql.SqlSyntax;
import java.lang.invoke.MethodHandle;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.sql.Statement;
import java.util.Collections;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** H2, which has no reset command, so each change that it shows is undone by itself. */
final class H2Dialect extends Dialect {
  private static final String STATE =
      "SELECT STATE_KEY, STATE_COMMAND FROM INFORMATION_SCHEMA.SESSION_STATE";
  private static final String SETTING =
      "SELECT SETTING_VALUE FROM INFORMATION_SCHEMA.SETTINGS WHERE SETTING_NAME = ";
  // A broken connection, a closed database, and one that is shutting down.
  private static final Set<Integer> FATAL_CODES = Set.of(90067, 90098, 90121);
  private static final int LOCK_TIMEOUT = 50200;

  /** The engine's side of a session, which is within reach if it runs in this JVM. */
  private record Embedded(
      MethodHandle cancel, MethodHandle lockWait, MethodHandle setLockWait, MethodHandle isLazy) {}

  private final Storage storage;
  private final DriverReflection session;
  private final @Nullable Embedded embedded;
  private int isolation;
  private Map<String, String> state = Map.of();
  private String timeouts = "";

  /** The init SQL, if it has made a temporary table. */
  private @Nullable String replay;

  H2Dialect(Connection connection, DriverSocket socket) throws SQLException {
    super(connection, socket);
    String url = connection.getMetaData().getURL();
    if (url.equals("jdbc:h2:mem:") || url.equals("jdbc:h2:.")) {
      storage = Storage.PRIVATE_MEMORY;
    } else {
      boolean ends = url.contains("mem:") && !text(SETTING + "'DB_CLOSE_DELAY'").equals("-1");
      storage = ends ? Storage.SHARED_MEMORY : Storage.DURABLE;
    }
    session = DriverReflection.unwrap(connection, "org.h2.jdbc.JdbcConnection").get("getSession");
    embedded =
        Boolean.TRUE.equals(session.call("isRemote"))
            ? null
            : new Embedded(
                session.method("cancel"),
                session.method("getLockTimeout"),
                session.setter("setLockTimeout"),
                session.method("isLazyQueryExecution"));
  }

  @Override
  public SqlSyntax syntax() {
    return SqlSyntax.H2;
  }

  @Override
  public Storage storage() {
    return storage;
  }

  @Override
  public boolean seesTransactions() {
    // BEGIN turns auto-commit off until the transaction ends.
    return true;
  }

  @Override
  public void record(Setup setup) throws SQLException {
    state = pairs(STATE);
    if (setup.initSql() != null && state.keySet().removeIf(key -> key.startsWith("TABLE "))) {
      replay = setup.initSql();
    }
    isolation = connection.getTransactionIsolation();
    String query = text(SETTING + "'QUERY_TIMEOUT'");
    timeouts =
        "SET QUERY_TIMEOUT %d; SET LOCK_TIMEOUT %d"
            .formatted(Integer.parseInt(query), Integer.parseInt(text("SELECT LOCK_TIMEOUT()")));
  }

  @Override
  public boolean hasInitialTables() {
    return replay != null;
  }

  @Override
  public boolean canForgetIds() {
    return embedded != null;
  }

  @Override
  public boolean forgetIds() throws SQLException {
    session.field("currentValueFor").ifPresent(values -> ((Map<?, ?>) values.target()).clear());
    session.set("lastIdentity", session.constant("org.h2.value.ValueNull", "INSTANCE"));
    return true;
  }

  @Override
  public void reset(SqlEffects changes) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      // The driver caches the query timeout, and only this makes it look again.
      statement.setQueryTimeout(0);
      statement.execute(timeouts);
    }
    connection.setTransactionIsolation(isolation);
    Map<String, String> now = pairs(STATE);
    for (String key : now.keySet()) {
      if (!state.containsKey(key)
          || (key.startsWith("TABLE ") && !now.get(key).equals(state.get(key)))) {
        execute(removal(key));
      }
    }
    for (Map.Entry<String, String> item : state.entrySet()) {
      if (!item.getValue().equals(now.get(item.getKey()))) {
        execute(item.getValue());
      }
    }
    if (replay != null) {
      execute(replay);
    }
    if (!isShown(changes) && storage != Storage.PRIVATE_MEMORY) {
      throw new SQLFeatureNotSupportedException("H2 does not show how to undo " + changes);
    }
  }

  private String removal(String key) throws SQLException {
    if (key.startsWith("@")) {
      return "SET @" + quoted(key.substring(1), "\"") + " = NULL";
    }
    if (key.startsWith("TABLE ")) {
      return "DROP TABLE " + qualified(key.substring("TABLE ".length())) + " CASCADE";
    }
    return switch (key) {
      case "TIME ZONE" -> "SET TIME ZONE LOCAL";
      case "SCHEMA" -> "SET SCHEMA PUBLIC";
      case "SCHEMA_SEARCH_PATH" -> "SET SCHEMA_SEARCH_PATH PUBLIC";
      default -> throw new SQLFeatureNotSupportedException("There is no way to undo " + key);
    };
  }

  /**
   * Names a temporary table beyond doubt. H2 prefers a real one of that name, and would drop it.
   */
  private String qualified(String table) throws SQLException {
    String schema =
        text(
            "SELECT TABLE_SCHEMA FROM INFORMATION_SCHEMA.TABLES WHERE TABLE_NAME = "
                + quoted(table, "'")
                + " GROUP BY TABLE_SCHEMA HAVING EVERY(TABLE_TYPE = 'LOCAL TEMPORARY')");
    if (schema.isEmpty()) {
      throw new SQLFeatureNotSupportedException("A real table hides a temporary one");
    }
    return quoted(schema, "\"") + "." + quoted(table, "\"");
  }

  /** Returns false for the settings of a session that H2 gives no way to read. */
  private static boolean isShown(SqlEffects changes) {
    Set<String> hidden =
        Set.of(
            "non_keywords",
            "variable_binary",
            "lazy_query_execution",
            "truncate_large_length",
            "throttle",
            "retention_time");
    return !changes.has(SessionChange.PREPARE)
        && Collections.disjoint(hidden, changes.names(SessionChange.SETTING));
  }

  @Override
  public boolean keepsQueryTimeout() {
    return true;
  }

  @Override
  public boolean isFatal(SQLException error) {
    return FATAL_CODES.contains(error.getErrorCode());
  }

  @Override
  public boolean endsTransaction(SQLException error) {
    return state(error).equals("40001");
  }

  @Override
  public boolean forgetsColumns() {
    return true;
  }

  @Override
  public boolean canCancel(@Nullable Statement statement) {
    return embedded != null || super.canCancel(statement);
  }

  @Override
  public void cancel(@Nullable Statement statement) throws SQLException {
    // A statement's own cancel does not reach into a text of several statements.
    if (embedded == null) {
      super.cancel(statement);
    } else {
      DriverReflection.invoke(embedded.cancel);
    }
  }

  @Override
  public int lockWait() throws SQLException {
    return embedded == null ? 0 : (int) requireNonNull(DriverReflection.invoke(embedded.lockWait));
  }

  @Override
  public boolean hasLockWait() {
    return embedded != null;
  }

  @Override
  public boolean buffersRows(Statement statement) throws SQLException {
    return embedded != null && Boolean.FALSE.equals(DriverReflection.invoke(embedded.isLazy));
  }

  @Override
  public void setLockWait(int millis) throws SQLException {
    DriverReflection.invoke(requireNonNull(embedded).setLockWait, millis);
  }

  @Override
  public boolean isLockTimeout(SQLException error) {
    return error.getErrorCode() == LOCK_TIMEOUT;
  }
}
