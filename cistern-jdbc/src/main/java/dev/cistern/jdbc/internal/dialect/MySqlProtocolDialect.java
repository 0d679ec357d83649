package dev.cistern.jdbc.internal.dialect;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cistern.jdbc.internal.driver.DriverSocket;
import dev.cistern.jdbc.internal.sql.SessionChange;
import dev.cistern.jdbc.internal.sql.SqlClassifier;
import dev.cistern.jdbc.internal.sql.SqlEffects;
import dev.cistern.jdbc.internal.sql.SqlSyntax;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import java.util.TreeMap;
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
  private static final int WRONG_VALUE = 1231;
  private static final int QUERY_INTERRUPTED = 1317;
  private static final int OPTION_PREVENTS_STATEMENT = 1290;
  private static final int READ_ONLY_MODE = 1836;
  private static final int READ_ONLY_TRANSACTION = 1792;
  // Shutdown in progress, connection killed, and disconnected for inactivity.
  private static final Set<Integer> FATAL_CODES = Set.of(1053, 1927, 4031);
  private static final Pattern ALWAYS_SET =
      Pattern.compile("character_set_(client|connection|results)|collation_connection");
  // They may differ from the global value without having been set, and most cannot be.
  private static final Pattern NEVER_SET =
      Pattern.compile(
          "autocommit|.*_database|max_allowed_packet|max_user_connections|net_buffer_length|.*gtid.*|(slave|sql)_.*skip_counter|max_relay_log_size");

  private final boolean mariaDbServer;
  private String setAllButAutoCommit = "";
  private @Nullable String setRole;
  private @Nullable String replay;
  private String database = "";
  private boolean autoCommit;

  MySqlProtocolDialect(Connection connection, DriverSocket socket) throws SQLException {
    super(connection, socket);
    mariaDbServer = connection.getMetaData().getDatabaseProductVersion().contains("MariaDB");
  }

  /** Records what the driver needs for a reset. */
  abstract void recordDriver() throws SQLException;

  /** Returns whether the driver can send the reset command and go on working. */
  abstract boolean canSendReset();

  /** Sends the reset command. */
  abstract void sendReset() throws SQLException;

  /** Runs the statements that follow a reset, and brings the driver's view up to date. */
  abstract void sendSetUp(List<String> statements, boolean autoCommit) throws SQLException;

  @Override
  public final SqlSyntax syntax() {
    return SqlSyntax.MYSQL;
  }

  @Override
  public final Optional<Duration> idleLimit() throws SQLException {
    return Optional.of(Duration.ofSeconds(Long.parseLong(text("SELECT @@session.wait_timeout"))));
  }

  @Override
  public final boolean isWritable() throws SQLException {
    return pairs(
            "SHOW VARIABLES WHERE Variable_name IN ('read_only', 'innodb_read_only', 'tx_read_only', 'transaction_read_only')")
        .values()
        .stream()
        .allMatch("OFF"::equals);
  }

  @Override
  public final boolean seesTransactions() {
    return true;
  }

  @Override
  public final boolean record(@Nullable String initSql, boolean autoCommit) throws SQLException {
    recordDriver();
    this.autoCommit = autoCommit;
    database = text("SELECT DATABASE()");
    String set = "SET " + assignments(variables());
    String role = text("SELECT CURRENT_ROLE()");
    if (mariaDbServer) {
      set += ", ROLE " + (role.isEmpty() ? "NONE" : quoted(role, "`"));
    } else {
      setRole = "SET ROLE " + role;
    }
    setAllButAutoCommit = set + ", autocommit = ";

    replay = initSql != null && leavesMoreThanVariables(initSql) ? initSql : null;
    return true;
  }

  /** Returns the variables that the reset command would lose. */
  private List<String> variables() throws SQLException {
    Map<String, String> global = pairs("SHOW GLOBAL VARIABLES");
    List<String> names = new ArrayList<>();
    // In the order of their names, so that a collation comes after its character set.
    new TreeMap<>(pairs("SHOW SESSION VARIABLES"))
        .forEach(
            (name, value) -> {
              boolean differs = !value.equals(global.getOrDefault(name, value));
              if (differs
                  ? !NEVER_SET.matcher(name).matches()
                  : ALWAYS_SET.matcher(name).matches()) {
                names.add("@@session." + name);
              }
            });
    if (mariaDbServer) {
      pairs("SELECT VARIABLE_NAME, '' FROM information_schema.USER_VARIABLES")
          .keySet()
          .forEach(name -> names.add("@" + quoted(name, "`")));
    }
    return names;
  }

  private String assignments(List<String> variables) throws SQLException {
    try (Statement statement = connection.createStatement();
        ResultSet row = statement.executeQuery("SELECT " + String.join(", ", variables))) {
      row.next();
      StringJoiner assignments = new StringJoiner(", ");
      for (int i = 0; i < variables.size(); i++) {
        assignments.add(variables.get(i) + " = " + literal(row.getObject(i + 1)));
      }
      return assignments.toString();
    }
  }

  /** Writes text in hexadecimal, which reads the same in every SQL mode and character set. */
  private static String literal(@Nullable Object value) {
    if (value instanceof byte[] bytes) {
      return "X'" + HexFormat.of().formatHex(bytes) + "'";
    }
    if (value instanceof String text) {
      return "_utf8mb4 " + literal(text.getBytes(UTF_8));
    }
    return String.valueOf(value);
  }

  private boolean leavesMoreThanVariables(String initSql) {
    Set<SessionChange> recorded =
        EnumSet.of(SessionChange.SETTING, SessionChange.ROLE, SessionChange.USE);
    if (mariaDbServer) {
      recorded.add(SessionChange.VARIABLE);
    }
    return !recorded.containsAll(SqlClassifier.of(SqlSyntax.MYSQL).classify(initSql).changes());
  }

  @Override
  public final boolean resetEndsTransaction() {
    return true;
  }

  @Override
  public final void reset(SqlEffects changes) throws SQLException {
    if (changes.changes().equals(Set.of(SessionChange.USE))) {
      if (inTransaction()) {
        rollback();
      }
      execute(use());
      return;
    }
    if (!canSendReset()) {
      throw new SQLFeatureNotSupportedException("The driver, as set up, cannot reset a session");
    }
    sendReset();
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
    return state(error).equals("40001");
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
  public final boolean isCancellation(SQLException error) {
    // Not the exception's type: MySQL's driver also throws that for a statement that had finished.
    return error.getErrorCode() == QUERY_INTERRUPTED;
  }

  @Override
  public final boolean buffersRows(Statement statement) throws SQLException {
    return statement.getFetchSize() == 0;
  }
}
