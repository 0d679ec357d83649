package dev.cistern.jdbc.internal.dialect;

import static java.util.Objects.requireNonNull;

import dev.cistern.jdbc.internal.driver.DriverReflection;
import dev.cistern.jdbc.internal.driver.DriverSocket;
import dev.cistern.jdbc.internal.sql.SessionChange;
import dev.cistern.jdbc.internal.sql.SqlEffects;
import dev.cistern.jdbc.internal.sql.SqlSyntax;
import java.lang.invoke.MethodHandle;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.sql.Statement;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** SQLite, which has no reset command, so pragmas, attachments and temporary objects are undone. */
final class SqliteDialect extends Dialect {
  private static final int BUSY = 5;
  private static final int INTERRUPTED = 9;
  // Also no memory, an I/O error, a full disk, and a constraint with ON CONFLICT ROLLBACK.
  private static final Set<Integer> MAY_ROLL_BACK = Set.of(BUSY, INTERRUPTED, 7, 10, 13, 19);
  // The pragmas that belong to a connection and can be read. The others change the database.
  private static final List<String> PRAGMAS =
      List.of(
          ("query_only analysis_limit automatic_index busy_timeout cache_size cache_spill cell_size_check checkpoint_fullfsync count_changes "
                  + "defer_foreign_keys foreign_keys full_column_names fullfsync ignore_check_constraints journal_size_limit legacy_alter_table locking_mode "
                  + "max_page_count mmap_size read_uncommitted recursive_triggers reverse_unordered_selects secure_delete short_column_names synchronous "
                  + "temp_store threads trusted_schema wal_autocheckpoint writable_schema")
              .split(" ", -1));
  private static final String TEMPORARY =
      "SELECT name, type FROM sqlite_temp_master WHERE name NOT LIKE 'sqlite\\_%' ESCAPE '\\'";
  private static final String ATTACHED =
      "SELECT name, file FROM pragma_database_list WHERE name <> 'temp'";

  private static final String EXTENSIONS =
      """
      SELECT (SELECT count(*) FROM pragma_function_list) + (SELECT count(*) FROM pragma_collation_list)
      """;

  private final Storage storage;
  private final Statement interrupter;
  private final MethodHandle busyTimeout;
  private final MethodHandle totalChanges;
  private String firstQueryOnly = "0";
  private String journalMode = "";

  private String extensions = "";
  private final Map<String, String> pragmas = new LinkedHashMap<>();
  private Set<String> temporary = Set.of();

  /** The init SQL, if it has made a temporary table. */
  private @Nullable String replay;

  private Map<String, String> attached = Map.of();

  SqliteDialect(Connection connection, DriverSocket socket) throws SQLException {
    super(connection, socket);
    interrupter = connection.createStatement();
    DriverReflection database =
        DriverReflection.unwrap(connection, "org.sqlite.SQLiteConnection").get("getDatabase");
    busyTimeout = database.setter("busy_timeout");
    totalChanges = database.method("total_changes");
    if (!pairs(ATTACHED).getOrDefault("main", "").isEmpty()) {
      storage = Storage.DURABLE;
    } else {
      storage =
          connection.getMetaData().getURL().contains("cache=shared")
              ? Storage.SHARED_MEMORY
              : Storage.PRIVATE_MEMORY;
    }
  }

  @Override
  public SqlSyntax syntax() {
    return SqlSyntax.SQLITE;
  }

  @Override
  public Storage storage() {
    return storage;
  }

  @Override
  public Facts facts() throws SQLException {
    firstQueryOnly = pragma("query_only");
    return Facts.UNKNOWN;
  }

  @Override
  public void rollback() throws SQLException {
    try {
      super.rollback();
    } catch (SQLException e) {
      // The driver can tell neither that SQL began a transaction, nor that a cancel ended one.
      if (!saysNoTransaction(e)) {
        throw e;
      }
      if (!connection.getAutoCommit()) {
        execute("BEGIN");
      }
    }
  }

  private static boolean saysNoTransaction(SQLException error) {
    return String.valueOf(error.getMessage()).contains("no transaction is active");
  }

  @Override
  public boolean cancelLeftTransaction() {
    // The driver follows a statement with BEGIN and COMMIT, and a cancel can come between them.
    try {
      execute("ROLLBACK");
      return true;
    } catch (SQLException e) {
      return !saysNoTransaction(e);
    }
  }

  @Override
  public long finishedWrites() {
    try {
      return ((Number) requireNonNull(DriverReflection.invoke(totalChanges))).longValue();
    } catch (SQLException closed) {
      return -1;
    }
  }

  @Override
  public boolean fellOutOfTransaction(SQLException error) {
    try {
      if (!MAY_ROLL_BACK.contains(error.getErrorCode()) || connection.getAutoCommit()) {
        return false;
      }
      execute("BEGIN"); // The only way to ask: it fails inside a transaction.
      return true;
    } catch (SQLException stillInside) {
      return false;
    }
  }

  @Override
  public void refuseWrites() throws SQLException {
    // The driver's setter refuses any change.
    execute("PRAGMA query_only = 1");
  }

  @Override
  public void restore(ConnectionProperty property, @Nullable Object value) throws SQLException {
    if (property == ConnectionProperty.READ_ONLY) {
      execute("PRAGMA query_only = " + firstQueryOnly);
    } else {
      super.restore(property, value);
    }
  }

  @Override
  public void record(Setup setup) throws SQLException {
    for (String pragma : PRAGMAS) {
      pragmas.put(pragma, pragma(pragma));
    }
    pragmas.put("case_sensitive_like", pragma("case_sensitive_like"));
    journalMode = pragma("journal_mode");
    Map<String, String> objects = pairs(TEMPORARY);
    replay = objects.containsValue("table") ? setup.initSql() : null;
    temporary = replay == null ? objects.keySet() : Set.of();
    attached = pairs(ATTACHED);
    extensions = text(EXTENSIONS);
  }

  @Override
  public boolean hasInitialTables() {
    return replay != null;
  }

  @Override
  public boolean canForgetIds() {
    return true;
  }

  @Override
  public boolean driverReadsIds() {
    return true;
  }

  /** Only an insert sets the last id, and only another write the count of changes. */
  @Override
  public boolean forgetIds() throws SQLException {
    String queryOnly = pragma("query_only");
    try (Statement statement = connection.createStatement()) {
      statement.executeUpdate(
          """
          PRAGMA query_only = 0;
          CREATE TEMP TABLE cistern_last_id (unused);
          INSERT INTO temp.cistern_last_id (rowid) VALUES (0);
          DELETE FROM temp.cistern_last_id WHERE 0;
          DROP TABLE temp.cistern_last_id;
          PRAGMA query_only =\s"""
              + queryOnly);
    }
    if (!connection.getAutoCommit()) {
      connection.commit();
    }
    return true;
  }

  private String pragma(String name) throws SQLException {
    if (name.equals("case_sensitive_like")) {
      return text("SELECT 'a' NOT LIKE 'A'");
    }
    try (Statement statement = connection.createStatement()) {
      // One that this build or this kind of database lacks gives nothing.
      if (!statement.execute("PRAGMA " + name)) {
        return "";
      }
      ResultSet row = statement.getResultSet();
      return row.next() ? row.getString(1) : "";
    }
  }

  @Override
  public void reset(SqlEffects changes) throws SQLException {
    for (Map.Entry<String, String> pragma : pragmas.entrySet()) {
      if (!pragma(pragma.getKey()).equals(pragma.getValue())) {
        execute("PRAGMA " + pragma.getKey() + " = " + pragma.getValue());
      }
    }
    // Write-ahead logging belongs to the database, and the other modes to a connection.
    if (!journalMode.equals("wal")
        && !List.of(journalMode, "wal").contains(pragma("journal_mode"))) {
      execute("PRAGMA journal_mode = " + journalMode);
    }
    for (Map.Entry<String, String> object : pairs(TEMPORARY).entrySet()) {
      if (!temporary.contains(object.getKey())) {
        execute("DROP " + object.getValue() + " IF EXISTS temp." + quoted(object.getKey(), "\""));
      }
    }
    for (String name : pairs(ATTACHED).keySet()) {
      if (!attached.containsKey(name)) {
        execute("DETACH " + quoted(name, "\""));
      }
    }
    if (replay != null) {
      execute(replay);
    }
    if (storage != Storage.PRIVATE_MEMORY && !attached.equals(pairs(ATTACHED))) {
      throw new SQLFeatureNotSupportedException("A database of the init SQL has been detached");
    }
    if (storage != Storage.PRIVATE_MEMORY
        && changes.has(SessionChange.OPAQUE)
        && !extensions.equals(text(EXTENSIONS))) {
      throw new SQLFeatureNotSupportedException("A function or collation has been added");
    }
  }

  @Override
  public boolean isFatal(SQLException error) {
    return false;
  }

  @Override
  public boolean forgetsColumns() {
    return true;
  }

  @Override
  public int lockWait() throws SQLException {
    return Integer.parseInt(pragma("busy_timeout"));
  }

  @Override
  public boolean hasLockWait() {
    return true;
  }

  @Override
  public void setLockWait(int millis) throws SQLException {
    // Not the pragma, which a cancel could hit.
    DriverReflection.invoke(busyTimeout, millis);
  }

  @Override
  public boolean isLockTimeout(SQLException error) {
    return error.getErrorCode() == BUSY;
  }

  @Override
  public boolean canCancel(@Nullable Statement statement) {
    return true;
  }

  @Override
  public void cancel(@Nullable Statement statement) throws SQLException {
    // Any statement's cancel interrupts whatever its connection is running.
    interrupter.cancel();
  }

  @Override
  public boolean confirmsCancel() {
    return true;
  }

  @Override
  public boolean isCancellation(SQLException error) {
    return error.getErrorCode() == INTERRUPTED;
  }
}
