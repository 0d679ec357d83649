package dev.cistern.jdbc.internal.dialect;

import static java.util.Objects.requireNonNull;

import dev.cistern.jdbc.internal.driver.DriverSocket;
import dev.cistern.jdbc.internal.sql.SqlEffects;
import dev.cistern.jdbc.internal.sql.SqlSyntax;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.sql.SQLNonTransientConnectionException;
import java.sql.SQLRecoverableException;
import java.sql.Statement;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * What the pool knows about one connection's database and driver. This class is the generic
 * dialect: it uses JDBC alone and assumes the worst. Subclasses know more.
 */
public class Dialect {
  /** Where the data lives. */
  public enum Storage {
    /** It outlasts its connections. */
    DURABLE,
    /** It ends with the last connection. */
    SHARED_MEMORY,
    /** Each connection has a database of its own. */
    PRIVATE_MEMORY
  }

  // PostgreSQL's shutdowns, "disconnect error", and Sybase's closed and dead connection.
  private static final Set<String> FATAL_STATES =
      Set.of("57P01", "57P02", "57P03", "01002", "JZ0C0", "JZ0C1");
  // Redshift's lost connection, and Oracle's exceeded connect time.
  private static final Set<Integer> FATAL_CODES = Set.of(500150, 2399);
  // The SQLState classes that blame the statement: its syntax, data, constraints or transaction.
  private static final Pattern STATEMENT_AT_FAULT =
      Pattern.compile("(0[27A]|2[1-5]|3[DF]|4[024]|HYT).*");

  final Connection connection;
  final DriverSocket socket;
  Supplier<String> unlockSql = () -> "SELECT pg_catalog.pg_advisory_unlock_all()";

  Dialect(Connection connection, DriverSocket socket) {
    this.connection = connection;
    this.socket = socket;
  }

  public final Connection connection() {
    return connection;
  }

  public SqlSyntax syntax() {
    return SqlSyntax.GENERIC;
  }

  public Storage storage() {
    return Storage.DURABLE;
  }

  /** Returns how long the server lets this session idle; empty if for ever or unknown. */
  public Optional<Duration> idleLimit() throws SQLException {
    return Optional.empty();
  }

  /** Asks the server whether this session may write. */
  public boolean isWritable() throws SQLException {
    return true;
  }

  // Transactions

  /** Returns whether {@link #inTransaction} sees every transaction. */
  public boolean seesTransactions() {
    return false;
  }

  /** Returns whether the driver knows of an open transaction. Does no I/O. */
  public boolean inTransaction() throws SQLException {
    return false;
  }

  /** Returns whether the session is in auto-commit mode, also if SQL set that. Does no I/O. */
  public boolean autoCommits() throws SQLException {
    return connection.getAutoCommit();
  }

  /** Returns whether the open transaction has failed, so that a commit would roll it back. */
  public boolean isTransactionFailed() throws SQLException {
    return false;
  }

  /** Returns whether the server has rolled back with this error, and carries on in a new one. */
  public boolean endsTransaction(SQLException error) {
    return false;
  }

  /** Returns whether the database has rolled back, and would commit each later statement. */
  public boolean fellOutOfTransaction(SQLException error) {
    return false;
  }

  /** Makes the session read-only, until {@link ConnectionProperty#READ_ONLY} is restored. */
  public void refuseWrites() throws SQLException {
    connection.setReadOnly(true);
  }

  /** Rolls back, also if it was SQL that began the transaction. */
  public void rollback() throws SQLException {
    if (connection.getAutoCommit()) {
      execute("ROLLBACK");
    } else {
      connection.rollback();
    }
  }

  // The session

  /**
   * Records the state that {@link #reset} goes back to. Runs once, in auto-commit mode, after the
   * init SQL.
   *
   * @return whether this session can be reset
   */
  public boolean record(@Nullable String initSql, boolean autoCommit) throws SQLException {
    return false;
  }

  /** Has a reset on PostgreSQL free advisory locks with other SQL, which keeps some of them. */
  public final void unlockWith(Supplier<String> sql) {
    unlockSql = sql;
  }

  /** Returns whether {@link #reset} also rolls back, and restores auto-commit. */
  public boolean resetEndsTransaction() {
    return false;
  }

  /**
   * Undoes changes to the session. Unless {@link #resetEndsTransaction}, it runs in auto-commit
   * mode with no transaction open.
   *
   * @throws SQLException if something cannot be undone, which costs the connection
   */
  public void reset(SqlEffects changes) throws SQLException {
    throw new SQLFeatureNotSupportedException("This database has no session reset");
  }

  /** Returns whether {@link #reset} restores this property, in the driver as on the server. */
  public boolean resets(ConnectionProperty property) {
    return false;
  }

  /** Returns a property as the driver sees it, if possible without asking the server. */
  public @Nullable Object current(ConnectionProperty property) throws SQLException {
    return property.get(connection);
  }

  /** Puts a property back to the value that it had after initialisation. */
  public void restore(ConnectionProperty property, @Nullable Object value) throws SQLException {
    property.set(connection, value);
  }

  /** Returns whether a statement's query timeout stays on the session. */
  public boolean keepsQueryTimeout() {
    return false;
  }

  /** Puts back the limits of a statement that is about to be closed, if the driver reuses it. */
  public void restoreLimits(Statement statement) throws SQLException {}

  /** Returns whether the driver is in the midst of an exchange that only its caller could end. */
  public boolean isMidExchange() {
    return false;
  }

  /** Returns whether a result's metadata stops working when the result is closed. */
  public boolean forgetsColumns() {
    return false;
  }

  /** Returns whether the driver can give this column's type without asking the server. */
  public boolean knowsColumnType(ResultSetMetaData columns, int column) throws SQLException {
    return false;
  }

  // Health

  /** Returns whether the server has sent something unasked, as it does when it ends a session. */
  public boolean hasUnreadInput() {
    return false;
  }

  /** Returns whether the connection works; throws instead if that tells why it does not. */
  public boolean ping(int seconds) throws SQLException {
    return connection.isValid(seconds);
  }

  /** Returns whether this error means that the connection is gone. */
  public boolean isFatal(SQLException error) {
    return isConnectionError(error)
        || FATAL_STATES.contains(state(error))
        || FATAL_CODES.contains(error.getErrorCode());
  }

  /** Returns whether an error that is not fatal leaves no doubt about the connection. */
  public boolean isHarmless(SQLException error) {
    return syntax() != SqlSyntax.GENERIC
        || error instanceof SQLFeatureNotSupportedException
        || STATEMENT_AT_FAULT.matcher(state(error)).matches();
  }

  /** Returns whether a write was refused because something is read-only. */
  public boolean isRefusedWrite(SQLException error) {
    return false;
  }

  // Stopping a call

  /** Returns whether {@link #cancel} can do anything for a call on this statement, or on none. */
  public boolean canCancel(@Nullable Statement statement) {
    return statement != null;
  }

  /** Asks the server to stop the running call. May block for long. */
  public void cancel(@Nullable Statement statement) throws SQLException {
    requireNonNull(statement).cancel();
  }

  /** Returns whether a cancel that has returned normally can no longer hit a later statement. */
  public boolean confirmsCancel() {
    return false;
  }

  /** Returns whether this error says that the server stopped the statement and undid it. */
  public boolean isCancellation(SQLException error) {
    // The standard's "operation cancelled", that of DB2 and PostgreSQL, and Oracle's.
    return state(error).equals("HY008")
        || state(error).equals("57014")
        || (state(error).equals("72000") && error.getErrorCode() == 1013);
  }

  /**
   * Returns a count that grows with each finished write, if a cancel can also hit what the driver
   * runs after a statement. Does no I/O.
   */
  public long finishedWrites() {
    return 0;
  }

  /** Returns whether a cancel in auto-commit mode may have left a transaction open. */
  public boolean cancelLeftTransaction() {
    return false;
  }

  /** Returns the milliseconds for which a statement waits for a lock, if no cancel ends that. */
  public int lockWait() throws SQLException {
    return 0;
  }

  /** Changes a {@link #lockWait} that is not zero. */
  public void setLockWait(int millis) throws SQLException {}

  /** Returns whether the call had no effect, because its {@link #lockWait} ran out. */
  public boolean isLockTimeout(SQLException error) {
    return false;
  }

  /** Returns whether this statement's rows are all in memory once it has run. */
  public boolean buffersRows(Statement statement) throws SQLException {
    return false;
  }

  /** Closes the socket if the pool holds it, and returns whether it does. Never blocks. */
  public final boolean closeSocket() {
    socket.cut();
    return socket.hasSocket();
  }

  final void execute(String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      statement.execute(sql);
    }
  }

  /** Returns the first column of the first row. */
  final String text(String sql) throws SQLException {
    try (Statement statement = connection.createStatement();
        ResultSet rows = statement.executeQuery(sql)) {
      return rows.next() ? Objects.requireNonNullElse(rows.getString(1), "") : "";
    }
  }

  /** Returns the second column by the first, in the order of the rows. */
  final Map<String, String> pairs(String sql) throws SQLException {
    try (Statement statement = connection.createStatement();
        ResultSet rows = statement.executeQuery(sql)) {
      Map<String, String> pairs = new LinkedHashMap<>();
      while (rows.next()) {
        pairs.put(rows.getString(1), Objects.requireNonNullElse(rows.getString(2), ""));
      }
      return pairs;
    }
  }

  static String quoted(String text, String quote) {
    return quote + text.replace(quote, quote + quote) + quote;
  }

  static String state(SQLException error) {
    return Objects.requireNonNullElse(error.getSQLState(), "");
  }

  static boolean isConnectionError(SQLException error) {
    return state(error).startsWith("08")
        || error instanceof SQLNonTransientConnectionException
        || error instanceof SQLRecoverableException;
  }
}
