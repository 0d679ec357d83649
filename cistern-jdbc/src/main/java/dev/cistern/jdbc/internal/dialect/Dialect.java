package dev.cistern.jdbc.internal.dialect;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.cistern.Action;
import dev.cistern.jdbc.internal.driver.DriverReflection;
import dev.cistern.jdbc.internal.driver.DriverSocket;
import dev.cistern.jdbc.internal.driver.Traffic;
import dev.cistern.jdbc.internal.sql.SqlEffects;
import dev.cistern.jdbc.internal.sql.SqlSyntax;
import java.lang.reflect.Method;
import java.sql.Connection;
import java.sql.PreparedStatement;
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
 * What the pool knows about one connection's database and driver. The defaults use JDBC alone and
 * assume the worst.
 */
public abstract class Dialect {
  /** MySQL's error for a missing savepoint or routine. */
  static final int DOES_NOT_EXIST = 1305;

  private static final Pattern LEAVES_DRIVER_ALONE =
      Pattern.compile(
          "(get|is|has|supports|stores|lowerCase|versionMeets).*|ping|(en|dis)ableStreamingResults");

  /**
   * What a new connection tells of itself.
   *
   * @param idleLimit how long the server lets it idle; empty if for ever or unknown
   * @param properties those that the driver would have to ask the server for
   */
  public record Facts(
      boolean writable,
      Optional<Duration> idleLimit,
      Map<ConnectionProperty, Object> properties,
      @Nullable Backend backend) {
    public static final Facts UNKNOWN = new Facts(true, Optional.empty(), Map.of(), null);
  }

  /**
   * How a session was initialised.
   *
   * @param effects of the init SQL, with those of the routines that it calls
   * @param loginMayChange whether a login trigger, if there is one, may change the session
   */
  public record Setup(
      @Nullable String initSql, SqlEffects effects, boolean autoCommit, boolean loginMayChange) {
    public static final Setup NONE = new Setup(null, SqlEffects.READ, true, false);
  }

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

  final Connection connection;
  final DriverSocket socket;
  boolean shared;
  Supplier<String> unlockSql = () -> "SELECT pg_catalog.pg_advisory_unlock_all()";

  /** The class of the driver's connection, if a wrapper stands before it. */
  private @Nullable Class<?> wrappedType;

  private Object physical;
  private Action<SQLException> beforeRollback = () -> {};
  private volatile boolean swapped;

  /** What {@link ResetProof} has found wrong with this server's reset. */
  @Nullable String resetFault;

  Dialect(Connection connection, DriverSocket socket) {
    this.physical = connection;
    this.connection = connection;
    this.socket = socket;
  }

  public final Connection connection() {
    return connection;
  }

  public abstract SqlSyntax syntax();

  /** Returns whether the driver's own state is within reach. */
  public boolean knowsDriver() {
    return true;
  }

  /** Returns the driver's own connection, which {@link #follow} watches from then on. */
  @SuppressWarnings("ReferenceEquality")
  final DriverReflection unwrap(String type) throws SQLException {
    DriverReflection driver = DriverReflection.unwrap(connection, type);
    physical = driver.target();
    wrappedType = physical == connection ? null : physical.getClass();
    return driver;
  }

  /** Turns to the connection that a wrapper now sends its calls to, if that is another. */
  @SuppressWarnings("ReferenceEquality")
  public final void follow() throws SQLException {
    Object now = wrappedType == null ? physical : connection.unwrap(wrappedType);
    if (now != physical || hasChangedHost()) {
      physical = now;
      swapped = true;
      socket.forget();
      bind(new DriverReflection(now));
    }
  }

  /** Returns whether the driver itself has moved to another server since {@link #bind}. */
  boolean hasChangedHost() throws SQLException {
    return false;
  }

  /** Takes what it needs from the driver's own connection. */
  void bind(DriverReflection driver) throws SQLException {}

  /** Returns whether more than one session has stood behind this connection. */
  public final boolean hasSwapped() {
    return swapped;
  }

  /** Returns something that stays the same while the same server session gets the calls. */
  public Object sessionIdentity() {
    return physical;
  }

  /**
   * Like {@link #sessionIdentity}, but for {@code equals}, and also where the driver is out of
   * reach.
   */
  public Object activeSession() throws SQLException {
    return sessionIdentity();
  }

  /** Returns whether read-only work may go to another session by design. */
  public boolean mayHaveReplicas() {
    return isWrapped();
  }

  public Storage storage() {
    return Storage.DURABLE;
  }

  /** Asks the server, once, after the init SQL. */
  public Facts facts() throws SQLException {
    return Facts.UNKNOWN;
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

  /**
   * Returns whether a session may idle in any mode, and its setters wait for the next statement.
   */
  public boolean defersSetters() {
    return false;
  }

  /** Returns whether the open transaction has failed, so that a commit would roll it back. */
  public boolean isTransactionFailed() throws SQLException {
    return false;
  }

  /** Returns false if the writes that have succeeded are known not to wait for a commit. */
  public boolean holdsWrites() throws SQLException {
    return true;
  }

  /**
   * Returns whether a transaction that had written is still open after an error. It is asked before
   * any further work, and may ask the server.
   */
  public boolean survivedError() throws SQLException {
    return true;
  }

  /**
   * Marks the open transaction before a batch or a procedure, if one of its steps could roll back
   * unreported and the next begin anew. Returns whether it did.
   */
  public boolean mark(boolean batch) throws SQLException {
    return false;
  }

  /** Returns whether the open transaction is the one that was marked, and removes the mark. */
  public boolean isMarked() throws SQLException {
    return true;
  }

  /** Returns whether the savepoint was still there. */
  public final boolean releaseMySqlSavepoint(String name) throws SQLException {
    try {
      execute("RELEASE SAVEPOINT " + name);
      return true;
    } catch (SQLException e) {
      if (e.getErrorCode() != DOES_NOT_EXIST) {
        throw e;
      }
      return false;
    }
  }

  /** Returns whether plans were discarded in a shared session since this was last asked. */
  public boolean takeDiscardedPlans() {
    return false;
  }

  /** Ends a transaction that the driver has begun for the pool's getters, in auto-commit mode. */
  public void endOwnTransaction() throws SQLException {}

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
    beforeRollback.run();
    if (connection.getAutoCommit()) {
      execute("ROLLBACK");
    } else {
      connection.rollback();
    }
  }

  /** Notes that other clients use the server session, and how their pooler wants a rollback. */
  public final void shareSession(Action<SQLException> beforeRollback) {
    this.shared = true;
    this.beforeRollback = beforeRollback;
  }

  // The session

  /**
   * Records the state that {@link #reset} goes back to. Runs once, in auto-commit mode, after the
   * init SQL.
   *
   * @throws SQLFeatureNotSupportedException with the reason why this session cannot be reset
   */
  public abstract void record(Setup setup) throws SQLException;

  /** Changes a recorded session and resets it. Returns what is wrong with the result, or null. */
  @Nullable String tryReset() throws SQLException {
    return null;
  }

  final void requireWorkingReset() throws SQLException {
    if (resetFault != null) {
      throw cannotReset(resetFault);
    }
  }

  /** Returns whether the init SQL may have made a temporary table, which any write may fill. */
  public boolean hasInitialTables() {
    return false;
  }

  /** Returns whether {@link #forgetIds} works. */
  public boolean canForgetIds() {
    return false;
  }

  /** Makes the session forget the ids that it has generated, and returns whether it could now. */
  public boolean forgetIds() throws SQLException {
    return false;
  }

  /** Returns the columns that a statement gives, or null. */
  public @Nullable ResultSetMetaData describe(PreparedStatement statement) throws SQLException {
    return statement.getMetaData();
  }

  /** Returns the sequence that gives a column its default. Takes the table as SQL names it. */
  public Optional<String> defaultSequence(String table, String column) throws SQLException {
    return Optional.empty();
  }

  /**
   * Returns the name of a table or sequence without its schema, if it is known to mean the same.
   */
  public String withoutNeedlessSchema(String name) throws SQLException {
    return name;
  }

  /** Returns whether the driver makes its generated keys from the session's last id. */
  public boolean driverReadsIds() {
    return false;
  }

  /** Returns false only if the session's last statement is known to have had no warning. */
  public boolean lastStatementWarned() throws SQLException {
    return true;
  }

  /** Makes the session forget the warnings and row counts of its last statement. */
  public void forgetDiagnostics() throws SQLException {}

  /** Returns false if a query needs neither {@link #follow} nor {@link #beforeStatement}. */
  public boolean hasWorkBefore(SqlEffects sql) {
    return wrappedType != null;
  }

  /** Returns whether the driver may turn to another server session with no setter called. */
  public boolean turnsByItself() {
    return false;
  }

  /** Runs SQL outside a transaction, unless one is open. With pgjdbc that costs no more I/O. */
  public final void withoutBeginning(Action<SQLException> sql) throws SQLException {
    boolean toggles = seesTransactions() && !connection.getAutoCommit() && !inTransaction();
    if (toggles) {
      connection.setAutoCommit(true);
    }
    try {
      sql.run();
    } finally {
      if (toggles && !connection.isClosed()) {
        connection.setAutoCommit(false);
      }
    }
  }

  /** Drops what the driver or the server has cached, if this SQL would read it otherwise. */
  public void beforeStatement(SqlEffects sql) throws SQLException {}

  /** Returns whether {@link #beforeStatement} would drop the server's plans. */
  public boolean hasStalePlans(SqlEffects sql) {
    return false;
  }

  /** Drops what the driver has cached under a setting that this SQL may have changed. */
  public void afterStatement(SqlEffects sql) throws SQLException {}

  /** Does the same for a property that one of the connection's setters has changed. */
  public void afterSetter(ConnectionProperty property) throws SQLException {}

  /** Does the same for the settings that end with a transaction, or with a loan. */
  public void afterTransaction(boolean loanEnded) throws SQLException {}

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
    return true;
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

  /** Returns whether a cancel that is under way is lost when its connection is closed. */
  public boolean cancelNeedsConnection() {
    return false;
  }

  /** Returns whether a cancel that the server has acknowledged is spent once a ping is answered. */
  public boolean acknowledgesCancel() {
    return confirmsCancel();
  }

  /** Returns how many round trips a cancel takes beyond the one that any answer takes. */
  public int cancelRoundTrips() {
    return 0;
  }

  /** See {@link DriverSocket#blockedIn}. */
  public final long blockedIn() {
    return socket.blockedIn();
  }

  public final long answers() {
    return socket.answers();
  }

  /** See {@link DriverSocket#tell}. */
  @CanIgnoreReturnValue
  public final boolean tell(Traffic traffic) {
    return socket.tell(traffic);
  }

  /**
   * Returns whether a borrower who sends nothing through the driver's own objects can change only
   * what JDBC's getters show and what {@link #restoreDriver} puts back.
   */
  public boolean canRestoreDriver() {
    return false;
  }

  /** Undoes the driver's own setters. Does no I/O. */
  public void restoreDriver() throws SQLException {}

  /** Runs before a borrower's call of a method that the driver adds to JDBC's. */
  public void beforeDriverCall(String method) throws SQLException {}

  /** Returns whether a method of the driver's own may change it in a way that nothing undoes. */
  public boolean changesDriverForGood(Method method) {
    return !LEAVES_DRIVER_ALONE.matcher(method.getName()).matches();
  }

  /** Has the driver make the queries of its own that it would make for the first who unwraps it. */
  public void beforeUnwrap() throws SQLException {}

  /** Returns whether a wrapper stands before the driver's connection. */
  final boolean isWrapped() {
    return wrappedType != null;
  }

  /** Returns whether this error says that the server stopped the statement and undid it. */
  public boolean isCancellation(SQLException error) {
    // The standard's "operation cancelled", that of DB2 and PostgreSQL, and Oracle's.
    return state(error).equals("HY008")
        || state(error).equals("57014")
        || (state(error).equals("72000") && error.getErrorCode() == 1013);
  }

  /**
   * Returns a count that grows with each write that a cancel may have failed to undo, as when it
   * hits what the driver runs after a statement. Does no I/O.
   */
  public long finishedWrites() {
    return 0;
  }

  /** Runs when an auto-commit write has ended in the error of a cancel, still under its timer. */
  public void writeCancelled(SqlEffects sql) {}

  /** Returns whether a cancel in auto-commit mode may have left a transaction open. */
  public boolean cancelLeftTransaction() {
    return false;
  }

  /** Returns whether a wait for a lock may be one that no cancel ends. */
  public boolean hasLockWait() {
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

  public final void execute(String sql) throws SQLException {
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

  static SQLException cannotReset(String reason) {
    return new SQLFeatureNotSupportedException(reason);
  }

  static boolean isConnectionError(SQLException error) {
    return state(error).startsWith("08")
        || error instanceof SQLNonTransientConnectionException
        || error instanceof SQLRecoverableException;
  }
}
