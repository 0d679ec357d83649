package dev.cistern.jdbc.internal.dialect;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.cistern.jdbc.internal.driver.DriverSocket;
import dev.cistern.jdbc.internal.sql.SessionChange;
import dev.cistern.jdbc.internal.sql.SqlEffects;
import dev.cistern.jdbc.internal.sql.SqlHint;
import dev.cistern.jdbc.internal.sql.SqlSyntax;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.sql.Statement;
import java.time.Duration;
import java.util.Collections;
import java.util.EnumSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * MariaDB and MySQL, apart from what depends on the driver.
 *
 * <p>A reset is the protocol's reset command, then one {@code SET}. The command rolls back, frees
 * locks and drops temporary tables, but it also loses what the driver set up, down to the character
 * set, and it keeps the current database and role.
 */
abstract class MySqlProtocolDialect extends Dialect {
  private static final Pattern WORD = Pattern.compile("[\\p{L}\\p{N}_$]+");
  private static final String WITHOUT_TRANSACTIONS =
      """
      SELECT COUNT(*) FROM information_schema.TABLES
      WHERE TABLE_SCHEMA NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema') AND TABLE_NAME IN ('%s')
        AND ENGINE IN ('MyISAM', 'MRG_MyISAM', 'Aria', 'MEMORY', 'CSV', 'ARCHIVE', 'FEDERATED')
      """;

  /** COM_RESET_CONNECTION. */
  static final int RESET_COMMAND = 0x1F;

  private static final int WRONG_VALUE = 1231;
  private static final int NO_ROUTINE_PRIVILEGE = 1370;
  private static final int NO_DATABASE = 1046;
  private static final int DEADLOCK = 1213;
  private static final int SNAPSHOT_CONFLICT = 1020;
  private static final int QUERY_INTERRUPTED = 1317;
  private static final int OPTION_PREVENTS_STATEMENT = 1290;
  private static final int READ_ONLY_MODE = 1836;
  private static final int READ_ONLY_TRANSACTION = 1792;
  // Shutdown in progress, connection killed, and disconnected for inactivity.
  private static final Set<Integer> FATAL_CODES = Set.of(1053, 1927, 4031);
  private static final Set<SessionChange> RECORDED =
      EnumSet.of(
          SessionChange.SETTING, SessionChange.ROLE, SessionChange.USE, SessionChange.VARIABLE);
  private static final Set<SessionChange> MAY_MAKE_TABLES =
      EnumSet.of(SessionChange.TEMP_OBJECT, SessionChange.INDIRECT, SessionChange.OPAQUE);

  // No at sign, after which ProxySQL would keep a server session for this client alone.
  private static final String FACTS =
      "SELECT CONNECTION_ID(), (SELECT HOST FROM information_schema.PROCESSLIST WHERE ID = CONNECTION_ID()) LIMIT 1";
  private static final List<String> READ_ONLY =
      List.of("read_only", "innodb_read_only", "tx_read_only", "transaction_read_only");
  private static final List<String> OF_SERVER = List.of("wait_timeout", "hostname", "port");

  private final boolean mariaDbServer;
  private String setAllButAutoCommit = "";
  private @Nullable String setRole;
  private @Nullable String replay;
  private String database = "";
  private boolean autoCommit;
  private boolean hasInitialTables;
  private boolean parsingChanged;
  private long partialWrites;
  private boolean orphanedStatements;

  MySqlProtocolDialect(Connection connection, DriverSocket socket) throws SQLException {
    super(connection, socket);
    mariaDbServer = connection.getMetaData().getDatabaseProductVersion().contains("MariaDB");
  }

  /** Records what the driver needs for a reset, or throws why it cannot send one. */
  abstract void recordDriver() throws SQLException;

  /** Returns the SQL that the driver's own settings have it run after the login. */
  abstract String driverInitSql() throws SQLException;

  /**
   * Closes the prepared statements that the driver keeps for reuse. Returns false if it could only
   * make the driver forget them, so that they stay on the server until the reset command.
   */
  abstract boolean dropCachedStatements() throws SQLException;

  /** Sends the reset command. */
  abstract void sendReset() throws SQLException;

  /** Runs the statements that follow a reset, and brings the driver's view up to date. */
  abstract void sendSetUp(List<String> statements, boolean autoCommit) throws SQLException;

  @Override
  public final SqlSyntax syntax() {
    return SqlSyntax.MYSQL;
  }

  @Override
  public final Facts facts() throws SQLException {
    Map<String, String> variables =
        variables(Stream.concat(READ_ONLY.stream(), OF_SERVER.stream()));
    for (String name : OF_SERVER) {
      if (!variables.containsKey(name)) {
        variables.putAll(variables(Stream.of(name))); // sql_select_limit has cut the list short.
      }
    }
    Backend backend = null;
    try (Statement statement = connection.createStatement();
        ResultSet row = statement.executeQuery(FACTS)) {
      row.next();
      if (row.getLong(1) == idAtLogin() && row.getString(2) != null) {
        String server = variables.get("hostname") + ":" + variables.get("port");
        backend = new Backend(syntax(), row.getLong(1), server, row.getString(2));
      }
    }
    return new Facts(
        isWritable(variables),
        Optional.ofNullable(variables.get("wait_timeout"))
            .filter(seconds -> seconds.matches("\\d{1,10}"))
            .map(seconds -> Duration.ofSeconds(Long.parseLong(seconds))),
        Map.of(),
        backend);
  }

  private Map<String, String> variables(Stream<String> names) throws SQLException {
    return pairs(names.collect(joining("', '", "SHOW VARIABLES WHERE Variable_name IN ('", "')")));
  }

  /** Returns the id that the other end gave in its greeting. */
  abstract long idAtLogin() throws SQLException;

  @Override
  public final boolean isWritable() throws SQLException {
    return isWritable(variables(READ_ONLY.stream()));
  }

  private static boolean isWritable(Map<String, String> variables) {
    return READ_ONLY.stream().allMatch(name -> variables.getOrDefault(name, "OFF").equals("OFF"));
  }

  @Override
  public final boolean seesTransactions() {
    return true;
  }

  @Override
  public final boolean defersSetters() {
    return true;
  }

  @Override
  public final void record(Setup setup) throws SQLException {
    requireWorkingReset();
    recordDriver();
    autoCommit = setup.autoCommit();
    MySqlVariables variables =
        new MySqlVariables(this, mariaDbServer, driverInitSql(), setup.effects());
    database = variables.database;
    String set = "SET " + variables.assignments;
    String role = currentRole();
    if (role != null && mariaDbServer) {
      set += ", ROLE " + (role.isEmpty() ? "NONE" : quoted(role, "`"));
    } else if (role != null) {
      setRole = "SET ROLE " + role;
    }
    setAllButAutoCommit = set + ", autocommit = ";
    replay = RECORDED.containsAll(setup.effects().changes()) ? null : setup.initSql();
    hasInitialTables = !Collections.disjoint(setup.effects().changes(), MAY_MAKE_TABLES);
  }

  @Override
  final @Nullable String tryReset() throws SQLException {
    execute("SET @cistern_proof = 1");
    reset(SqlEffects.OPAQUE);
    return text("SELECT @cistern_proof LIMIT 1").isEmpty()
        ? null
        : "the server's reset keeps user variables";
  }

  /** Returns null on a server that has no roles. */
  private @Nullable String currentRole() throws SQLException {
    try {
      return text("SELECT CURRENT_ROLE() LIMIT 1");
    } catch (SQLException e) {
      // Where no function has the name, it is looked for as a routine of the database.
      if (e.getErrorCode() == DOES_NOT_EXIST
          || e.getErrorCode() == NO_ROUTINE_PRIVILEGE
          || e.getErrorCode() == NO_DATABASE) {
        return null;
      }
      throw e;
    }
  }

  @Override
  public final boolean hasInitialTables() {
    return hasInitialTables;
  }

  @Override
  public final boolean canForgetIds() {
    return true;
  }

  @Override
  public final boolean forgetIds() throws SQLException {
    execute("DO LAST_INSERT_ID(0)");
    return true;
  }

  /** What it has written to a table without transactions stays, and the server does not say so. */
  @Override
  public final void writeCancelled(SqlEffects sql) {
    String words =
        WORD.matcher(String.valueOf(sql.masked(syntax())))
            .results()
            .map(MatchResult::group)
            .distinct()
            .collect(joining("', '"));
    try {
      partialWrites += Long.parseLong(text(WITHOUT_TRANSACTIONS.formatted(words)));
    } catch (SQLException e) {
      partialWrites++;
    }
  }

  @Override
  public final long finishedWrites() {
    return partialWrites;
  }

  @Override
  public final void forgetDiagnostics() throws SQLException {
    execute("SELECT 1 FROM (SELECT 1) one LIMIT 0"); // MariaDB keeps them until a table is read.
  }

  /** The server parses a prepared statement once, in the database and SQL mode of that time. */
  @Override
  public final void afterStatement(SqlEffects sql) throws SQLException {
    if (sql.has(SessionChange.USE) || (!sql.isClean() && sql.has(SqlHint.CHANGES_PARSING))) {
      parsingChanged = true;
      orphanedStatements |= !dropCachedStatements();
    }
  }

  @Override
  public final void afterTransaction(boolean loanEnded) throws SQLException {
    if (loanEnded && parsingChanged) {
      parsingChanged = false;
      orphanedStatements |= !dropCachedStatements();
    }
  }

  @Override
  public final boolean resetEndsTransaction() {
    return true;
  }

  @Override
  public final void reset(SqlEffects changes) throws SQLException {
    if (changes.changes().equals(Set.of(SessionChange.USE)) && !orphanedStatements) {
      if (inTransaction()) {
        rollback();
      }
      execute(use());
      return;
    }

    sendReset();
    orphanedStatements = false;
    String mode = autoCommit ? "1" : "0";
    if (changes.has(SessionChange.USE)
        || (replay != null && !database.isEmpty())
        || !setUpInPlace(mode)) {
      sendSetUp(setUp(mode, use()), autoCommit);
    }
  }

  /** Spares the round trip of a USE, with a SET that fails if the database is another. */
  private boolean setUpInPlace(String mode) throws SQLException {
    String name = HexFormat.of().withUpperCase().formatHex(database.getBytes(UTF_8));
    String check =
        "IF(HEX(DATABASE()) <=> %s, %s, 2)"
            .formatted(name.isEmpty() ? "NULL" : "'" + name + "'", mode);
    try {
      sendSetUp(setUp(check, null), autoCommit);
      return true;
    } catch (SQLException e) {
      if (e.getErrorCode() != WRONG_VALUE) {
        throw e;
      }
      return false;
    }
  }

  /** The database comes after the character set and the role, and before the init SQL. */
  private List<String> setUp(String mode, @Nullable String use) {
    return Stream.of(setAllButAutoCommit + mode, setRole, use, replay)
        .filter(Objects::nonNull)
        .toList();
  }

  private String use() throws SQLException {
    if (database.isEmpty()) {
      throw new SQLFeatureNotSupportedException("There is no way back to having no database");
    }
    return "USE " + quoted(database, "`");
  }

  @Override
  public final boolean endsTransaction(SQLException error) {
    return rollsBack(error);
  }

  /** The rest of a batch may begin a new transaction before {@link #survivedError} can ask. */
  static boolean rollsBack(SQLException error) {
    return error.getErrorCode() == DEADLOCK || error.getErrorCode() == SNAPSHOT_CONFLICT;
  }

  @Override
  public final boolean holdsWrites() throws SQLException {
    return inTransaction();
  }

  @Override
  public final boolean survivedError() throws SQLException {
    // An error packet has no status flags. This has, and leaves the borrower's warnings as they
    // are.
    execute("SHOW WARNINGS LIMIT 0");
    return inTransaction();
  }

  @Override
  public final boolean mark(boolean batch) throws SQLException {
    if (batch && !hidesErrorsInBatch()) {
      return false;
    }
    execute("SAVEPOINT cistern_mark");
    return true;
  }

  /** Returns whether the driver reports only a batch's first error, and runs the rest. */
  boolean hidesErrorsInBatch() {
    return false;
  }

  @Override
  public final boolean isMarked() throws SQLException {
    return releaseMySqlSavepoint("cistern_mark");
  }

  @Override
  public final boolean knowsColumnType(ResultSetMetaData columns, int column) {
    return true;
  }

  @Override
  public final boolean ping(int seconds) throws SQLException {
    // Unlike isValid, this tells why it fails. MySQL's driver turns it into the protocol's ping.
    execute("/* ping */ SELECT 1");
    return true;
  }

  @Override
  public final boolean isFatal(SQLException error) {
    // MySQL's driver also says "closed" to a rollback in auto-commit mode. isClosed tells which.
    return (isConnectionError(error) && !state(error).equals("08003"))
        || FATAL_CODES.contains(error.getErrorCode());
  }

  @Override
  public final boolean isRefusedWrite(SQLException error) {
    int code = error.getErrorCode();
    return code == OPTION_PREVENTS_STATEMENT
        || code == READ_ONLY_MODE
        || code == READ_ONLY_TRANSACTION;
  }

  @Override
  public final boolean confirmsCancel() {
    return true;
  }

  @Override
  public final int cancelRoundTrips() {
    return 9; // A login with TLS, the driver's set-up, and KILL.
  }

  @Override
  public final boolean isCancellation(SQLException error) {
    // Not the exception's type: MySQL's driver also throws that for a statement that had finished.
    return error.getErrorCode() == QUERY_INTERRUPTED;
  }

  @Override
  public final boolean buffersRows(Statement statement) throws SQLException {
    return statement.getFetchSize() == 0;
  }
}
