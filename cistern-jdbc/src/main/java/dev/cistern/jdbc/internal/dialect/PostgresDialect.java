package dev.cistern.jdbc.internal.dialect;

import static java.util.Objects.requireNonNull;

import dev.cistern.jdbc.internal.driver.DriverReflection;
import dev.cistern.jdbc.internal.driver.DriverSocket;
import dev.cistern.jdbc.internal.driver.PgjdbcApis;
import dev.cistern.jdbc.internal.sql.SqlEffects;
import dev.cistern.jdbc.internal.sql.SqlSyntax;
import java.io.IOException;
import java.io.InputStream;
import java.lang.invoke.MethodHandle;
import java.lang.reflect.Method;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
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

  private static final Set<String> OF_THE_CONNECTION =
      Set.of("PGConnection", "BaseConnection", "QueryExecutor", "TypeInfo");

  private static final String FACTS =
      """
      SELECT current_setting('transaction_read_only') = 'off',
        (SELECT setting FROM pg_catalog.pg_settings WHERE name = 'idle_session_timeout'
         AND current_setting('idle_session_timeout', true) <> '0'),
        current_setting('transaction_isolation'), current_schema(),
        format('SELECT pg_catalog.set_config(''search_path'', %L, false)', current_setting('search_path')),
        pg_backend_pid(), extract(epoch FROM clock_timestamp())::text, current_database(),
      """
          + Backend.POSTGRES_SERVER;
  private static final Map<String, Integer> LEVELS =
      Map.of(
          "read uncommitted", Connection.TRANSACTION_READ_UNCOMMITTED,
          "read committed", Connection.TRANSACTION_READ_COMMITTED,
          "repeatable read", Connection.TRANSACTION_REPEATABLE_READ,
          "serializable", Connection.TRANSACTION_SERIALIZABLE);

  private static final String DEFAULT_SEQUENCE =
      """
      SELECT substring(pg_get_expr(adbin, adrelid) FROM '^nextval[(]''([^'']+)')
      FROM pg_catalog.pg_attrdef JOIN pg_catalog.pg_attribute ON attrelid = adrelid AND attnum = adnum
      WHERE adrelid = ?::regclass AND attname = ?
      """;

  /** A cast to regclass would fail the transaction on a schema that the user may not use. */
  private static final String VISIBLE_NAME =
      """
      SELECT relname FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
      WHERE relname = ?::name AND nspname || '.' || relname = ? AND pg_catalog.pg_table_is_visible(c.oid)
      """;

  private static final String UNLIKELY_MILLIS = "86400017";

  private record Option(String name, MethodHandle getter, Object value) {}

  private final List<Option> options = new ArrayList<>();
  private final PostgresCaches caches = new PostgresCaches();
  private DriverReflection driver;
  private volatile DriverReflection executor;
  private MethodHandle transactionState;
  private @Nullable InputStream buffered;
  private boolean encrypted;
  private boolean direct;
  private boolean askedForLargeObjects;
  private boolean discardedShared;
  private @Nullable PostgresReset reset;
  private @Nullable String searchPathSql;

  PostgresDialect(Connection connection, DriverSocket socket) throws SQLException {
    super(connection, socket);
    bind(unwrap("org.postgresql.core.BaseConnection"));
    for (String name : OPTIONS) {
      try {
        MethodHandle getter = driver.method("get" + name);
        options.add(new Option(name, getter, requireNonNull(DriverReflection.invoke(getter))));
      } catch (SQLFeatureNotSupportedException e) {
        LoggerFactory.getLogger(Dialect.class).debug("This driver is older than its {}", name);
      }
    }
  }

  @Override
  void bind(DriverReflection driver) throws SQLException {
    this.driver = driver;
    caches.bind(driver);
    PgjdbcApis.precede(driver, () -> {});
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
  public Facts facts() throws SQLException {
    try (Statement statement = connection.createStatement();
        ResultSet row = statement.executeQuery(FACTS)) {
      row.next();
      Map<ConnectionProperty, Object> properties = new EnumMap<>(ConnectionProperty.class);
      Optional.ofNullable(LEVELS.get(row.getString(3)))
          .ifPresent(level -> properties.put(ConnectionProperty.ISOLATION, level));
      Optional.ofNullable(row.getString(4))
          .ifPresent(schema -> properties.put(ConnectionProperty.SCHEMA, schema));
      properties.put(ConnectionProperty.CATALOG, row.getString(8));
      searchPathSql = row.getString(5);
      direct = row.getString(6).equals(String.valueOf(driver.call("getBackendPID")));
      return new Facts(
          row.getBoolean(1),
          Optional.ofNullable(row.getString(2)).map(Long::valueOf).map(Duration::ofMillis),
          properties,
          direct
              ? new Backend(syntax(), row.getLong(6), row.getString(9), row.getString(7))
              : null);
    }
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
  public boolean defersSetters() {
    return !shared; // There they cost nothing as it is.
  }

  @Override
  public boolean inTransaction() throws SQLException {
    return !transactionState().equals("IDLE");
  }

  @Override
  public boolean isTransactionFailed() throws SQLException {
    return transactionState().equals("FAILED");
  }

  @Override
  public boolean holdsWrites() throws SQLException {
    return inTransaction();
  }

  @Override
  public boolean survivedError() throws SQLException {
    return inTransaction();
  }

  private String transactionState() throws SQLException {
    return String.valueOf(DriverReflection.invoke(transactionState));
  }

  @Override
  public void record(Setup setup) throws SQLException {
    requireWorkingReset();
    reset = new PostgresReset(connection, setup);
  }

  @Override
  @Nullable String tryReset() throws SQLException {
    execute("SET lock_timeout = " + UNLIKELY_MILLIS);
    reset(SqlEffects.OPAQUE);
    return text("SHOW lock_timeout").startsWith(UNLIKELY_MILLIS)
        ? "the server's reset keeps settings"
        : null;
  }

  @Override
  public boolean hasInitialTables() {
    return reset != null && reset.hasInitialTables;
  }

  @Override
  public boolean canForgetIds() {
    return true;
  }

  @Override
  public boolean forgetIds() throws SQLException {
    if (isTransactionFailed()) {
      return false; // The borrower's SQL may be about to roll back to a savepoint.
    }
    if (shared) {
      execute("DISCARD SEQUENCES");
    } else {
      withoutBeginning(() -> execute("DISCARD SEQUENCES")); // It may yet set its isolation level.
    }
    return true;
  }

  @Override
  public @Nullable ResultSetMetaData describe(PreparedStatement statement) throws SQLException {
    return shared ? UnnamedDescribe.of(statement, executor) : statement.getMetaData();
  }

  @Override
  public Optional<String> defaultSequence(String table, String column) throws SQLException {
    return firstText(DEFAULT_SEQUENCE, table, column);
  }

  @Override
  public String withoutNeedlessSchema(String name) throws SQLException {
    return firstText(VISIBLE_NAME, name.substring(name.indexOf('.') + 1), name).orElse(name);
  }

  private Optional<String> firstText(String sql, String first, String second) throws SQLException {
    try (PreparedStatement query = connection.prepareStatement(sql)) {
      query.setString(1, first);
      query.setString(2, second);
      try (ResultSet row = query.executeQuery()) {
        return Optional.ofNullable(row.next() ? row.getString(1) : null);
      }
    }
  }

  @Override
  public boolean hasWorkBefore(SqlEffects sql) {
    return super.hasWorkBefore(sql) || hasStalePlans(sql);
  }

  @Override
  public boolean hasStalePlans(SqlEffects sql) {
    return caches.hasStalePlans(sql);
  }

  @Override
  public void beforeStatement(SqlEffects sql) throws SQLException {
    if (caches.hasStalePlans(sql) && !isTransactionFailed()) {
      execute("DISCARD PLANS");
      // In a shared session, other clients' plans come back with every transaction.
      discardedShared = shared;
      caches.plansDiscarded(shared);
    }
  }

  @Override
  public boolean takeDiscardedPlans() {
    boolean discarded = discardedShared;
    discardedShared = false;
    return discarded;
  }

  @Override
  public void afterStatement(SqlEffects sql) {
    caches.ran(sql);
  }

  @Override
  public void afterSetter(ConnectionProperty property) {
    if (property == ConnectionProperty.SCHEMA) {
      caches.namesChanged();
    }
  }

  @Override
  public void afterTransaction(boolean loanEnded) {
    caches.settingsReverted(loanEnded);
  }

  @Override
  public boolean canRestoreDriver() {
    return !shared && !isWrapped();
  }

  /** Jdbi asks for the large object API on every borrow, and the first time takes a query. */
  @Override
  public void beforeUnwrap() throws SQLException {
    if (!askedForLargeObjects && connection.getAutoCommit() && !inTransaction()) {
      askedForLargeObjects = true;
      try {
        driver.call("getLargeObjectAPI");
      } catch (SQLException e) {
        if (isFatal(e)) {
          throw e;
        }
        LoggerFactory.getLogger(Dialect.class).debug("This server has no large objects");
      }
    }
  }

  @Override
  public void restoreDriver() throws SQLException {
    caches.restoreClasses();
    for (Option option : options) {
      if (!option.value.equals(DriverReflection.invoke(option.getter))) {
        driver.call("set" + option.name, option.value);
      }
    }
  }

  @Override
  public void beforeDriverCall(String method) throws SQLException {
    if (PgjdbcApis.beginsByItself(method)) {
      PgjdbcApis.beginIfReadOnly(driver);
    }
  }

  @Override
  public boolean changesDriverForGood(Method method) {
    String name = method.getName();
    return OF_THE_CONNECTION.contains(method.getDeclaringClass().getSimpleName())
        && (name.startsWith("set") || name.startsWith("add") || name.startsWith("remove"))
        && !name.equals("addDataType")
        && !OPTIONS.contains(name.substring("set".length()));
  }

  @Override
  public void reset(SqlEffects changes) throws SQLException {
    requireNonNull(reset).run(connection, unlockSql.get(), changes);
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
    if (property == ConnectionProperty.SCHEMA && searchPathSql != null && !shared) {
      execute(searchPathSql);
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
    // What isValid sends, but it keeps the server's reason to itself.
    withoutBeginning(() -> execute(""));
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

  /** The server closes the request's socket when it has signalled the backend; a pooler may not. */
  @Override
  public boolean acknowledgesCancel() {
    return direct;
  }

  @Override
  public int cancelRoundTrips() {
    return 2;
  }

  @Override
  public boolean buffersRows(Statement statement) throws SQLException {
    return statement.getFetchSize() == 0;
  }
}
