package dev.cistern.jdbc.internal.handle;

import static java.util.Objects.requireNonNull;

import dev.cistern.Action;
import dev.cistern.Lease;
import dev.cistern.jdbc.CisternConnection;
import dev.cistern.jdbc.internal.dialect.ConnectionProperty;
import dev.cistern.jdbc.internal.session.CallKind;
import dev.cistern.jdbc.internal.session.Session;
import dev.cistern.jdbc.internal.session.SqlCall;
import dev.cistern.jdbc.internal.session.TransactionState;
import java.sql.Connection;
import java.sql.SQLClientInfoException;
import java.sql.SQLException;
import java.sql.SQLTimeoutException;
import java.sql.SQLTransactionRollbackException;
import java.sql.Savepoint;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** What a borrower holds as its connection. */
abstract class ConnectionHandle extends SessionBinding implements CisternConnection {
  ConnectionHandle(Lease<Session> lease, Session session) {
    super(lease, session);
  }

  final Connection raw() {
    return session.connection;
  }

  @Override
  public void expectLongHold() {
    markLongHold();
  }

  @Override
  public void discard() {
    end(false);
  }

  @Override
  public void close() {
    end(true);
  }

  @Override
  public void abort(@Nullable Executor executor) throws SQLException {
    if (executor == null && isOpen()) {
      throw new SQLException("abort needs an executor, and was given null", "HY009");
    }
    discard();
  }

  @Override
  public boolean isClosed() {
    return !isOpen();
  }

  @Override
  public boolean isValid(int seconds) throws SQLException {
    try {
      return call(
          CallKind.STATE,
          () -> {
            boolean valid = raw().isValid(seconds);
            if (!valid) {
              session.health.replaceOnReturn();
            }
            return valid;
          });
    } catch (SQLException e) {
      if (isOpen()) {
        throw e;
      }
      timeoutPending |= isLost() && e instanceof SQLTimeoutException;
      return false;
    }
  }

  // Transactions

  @Override
  public void commit() throws SQLException {
    if (!isEmptyTransaction()) {
      run(CallKind.COMMIT, raw()::commit);
    }
  }

  private boolean isEmptyTransaction() throws SQLException {
    return session.mode.defers() && !session.mode.autoCommit() && isOpen();
  }

  @Override
  public boolean getAutoCommit() throws SQLException {
    boolean wanted = session.mode.autoCommit();
    return knowsMode() ? wanted : call(CallKind.STATE, raw()::getAutoCommit);
  }

  @Override
  public boolean isReadOnly() throws SQLException {
    boolean wanted = session.mode.readOnly();
    return knowsMode() ? wanted : call(CallKind.STATE, raw()::isReadOnly);
  }

  @Override
  public int getTransactionIsolation() throws SQLException {
    int wanted = session.mode.isolation();
    // SQL may have set another level for the open transaction.
    return session.mode.defers() && isOpen()
        ? wanted
        : call(CallKind.STATE, raw()::getTransactionIsolation);
  }

  private boolean knowsMode() {
    return session.mode.isKnown() && isOpen();
  }

  @Override
  public void rollback() throws SQLException {
    if (!isEmptyTransaction()) {
      restoring(CallKind.ROLLBACK, session.transaction::rollback);
    }
    timeoutPending = false; // The borrower has given the transaction up.
  }

  @Override
  public void rollback(Savepoint savepoint) throws SQLException {
    restoring(
        CallKind.ROLLBACK,
        () -> {
          session.transaction.savepointUsed();
          raw().rollback(savepoint);
        });
  }

  @Override
  public void releaseSavepoint(Savepoint savepoint) throws SQLException {
    run(
        CallKind.STATE,
        () -> {
          session.transaction.savepointUsed();
          raw().releaseSavepoint(savepoint);
        });
  }

  @Override
  public Savepoint setSavepoint() throws SQLException {
    return savepoint(raw()::setSavepoint);
  }

  @Override
  public Savepoint setSavepoint(String name) throws SQLException {
    return savepoint(() -> raw().setSavepoint(name));
  }

  private Savepoint savepoint(SqlCall<Savepoint> setter) throws SQLException {
    return call(CallKind.READ, () -> session.transaction.savepoint(setter));
  }

  @Override
  public void setAutoCommit(boolean on) throws SQLException {
    TransactionState transaction = session.transaction;
    SQLException unsent = null;
    if (on && timeoutPending && isLost() && mayHaveWritten()) {
      throw session.failures.cutOffEarlier();
    }
    // Turning it on commits, so the rules of a commit apply; but it must not be refused.
    if (on
        && isOpen()
        && transaction.isOpen()
        && !(knowsMode() ? session.mode.autoCommit() : raw().getAutoCommit())) {
      unsent = transaction.isDoomed() && !transaction.isAborted() ? null : tryCommit();
      if (transaction.isDoomed()) {
        rollback();
      }
    }
    boolean unchanged = knowsMode() && on == session.mode.autoCommit();
    if (!unchanged && !defer(on, session.mode.readOnly(), session.mode.isolation())) {
      restoring(
          CallKind.STATE,
          () -> {
            session.mode.goDirect();
            transaction.setAutoCommit(on);
          });
    }
    if (unsent != null) {
      throw unsent;
    }
  }

  /** Commits. If the transaction is rolled back instead, and writes with it, returns the error. */
  private @Nullable SQLException tryCommit() throws SQLException {
    try {
      commit();
      return null;
    } catch (SQLTransactionRollbackException e) {
      return e;
    } catch (SQLException e) {
      if (!isOpen() || !session.transaction.isDoomed()) {
        throw e;
      }
      return mayHaveWritten() ? e : null;
    }
  }

  private boolean mayHaveWritten() {
    return session.transaction.hasWritten() || session.cleaner.isUnwrapped();
  }

  /**
   * Makes a call that frameworks make on their way out. Losing the connection has the same effect,
   * and an exception would hide the one that they are handling. If they were on their way in, their
   * next call throws it.
   */
  private void restoring(CallKind kind, Action<SQLException> action) throws SQLException {
    try {
      if (!isLost()) {
        run(kind, action);
      }
    } catch (SQLTimeoutException e) {
      if (!isLost()) {
        throw e;
      }
      timeoutPending = true;
    }
  }

  // State that is restored on return

  private void set(ConnectionProperty property, @Nullable Object value, Action<SQLException> setter)
      throws SQLException {
    restoring(CallKind.STATE, () -> session.cleaner.set(property, value, setter));
  }

  @Override
  public void setReadOnly(boolean readOnly) throws SQLException {
    if (!defer(session.mode.autoCommit(), readOnly, session.mode.isolation())) {
      set(ConnectionProperty.READ_ONLY, readOnly, () -> raw().setReadOnly(readOnly));
    }
  }

  final void refuseWrites() throws SQLException {
    if (!defer(session.mode.autoCommit(), true, session.mode.isolation())) {
      restoring(CallKind.STATE, session.cleaner::refuseWrites);
    }
  }

  @Override
  public void setTransactionIsolation(int level) throws SQLException {
    if (!isStandardLevel(level)
        || !defer(session.mode.autoCommit(), session.mode.readOnly(), level)) {
      set(ConnectionProperty.ISOLATION, level, () -> raw().setTransactionIsolation(level));
    }
  }

  static boolean isStandardLevel(int level) {
    return level == TRANSACTION_READ_UNCOMMITTED
        || level == TRANSACTION_READ_COMMITTED
        || level == TRANSACTION_REPEATABLE_READ
        || level == TRANSACTION_SERIALIZABLE;
  }

  @Override
  public void setCatalog(String catalog) throws SQLException {
    set(ConnectionProperty.CATALOG, catalog, () -> raw().setCatalog(catalog));
  }

  @Override
  public void setSchema(String schema) throws SQLException {
    set(ConnectionProperty.SCHEMA, schema, () -> raw().setSchema(schema));
  }

  @Override
  public void setNetworkTimeout(Executor executor, int millis) throws SQLException {
    set(
        ConnectionProperty.NETWORK_TIMEOUT,
        millis,
        () -> raw().setNetworkTimeout(executor, millis));
  }

  @Override
  public void setHoldability(int holdability) throws SQLException {
    set(ConnectionProperty.HOLDABILITY, holdability, () -> raw().setHoldability(holdability));
  }

  @Override
  public void setTypeMap(Map<String, Class<?>> map) throws SQLException {
    set(ConnectionProperty.TYPE_MAP, map, () -> raw().setTypeMap(map));
  }

  @Override
  public void setClientInfo(String name, String value) throws SQLClientInfoException {
    changeClientInfo(() -> raw().setClientInfo(name, value));
  }

  @Override
  public void setClientInfo(Properties properties) throws SQLClientInfoException {
    changeClientInfo(() -> raw().setClientInfo(properties));
  }

  private void changeClientInfo(Action<SQLException> setter) throws SQLClientInfoException {
    try {
      set(ConnectionProperty.CLIENT_INFO, null, setter);
    } catch (SQLClientInfoException e) {
      throw e;
    } catch (SQLException e) {
      throw new SQLClientInfoException(e.getMessage(), e.getSQLState(), Map.of(), e);
    }
  }

  @Override
  @SuppressWarnings("unchecked")
  public Map<String, Class<?>> getTypeMap() throws SQLException {
    return (Map<String, Class<?>>) copyOf(ConnectionProperty.TYPE_MAP);
  }

  @Override
  public Properties getClientInfo() throws SQLException {
    return (Properties) copyOf(ConnectionProperty.CLIENT_INFO);
  }

  @Override
  public String getClientInfo(String name) throws SQLException {
    return call(CallKind.STATE, () -> raw().getClientInfo(name));
  }

  private Object copyOf(ConnectionProperty property) throws SQLException {
    return call(CallKind.STATE, () -> requireNonNull(property.get(raw())));
  }

  final void replaceOnReturn() throws SQLException {
    checkOpen();
    session.health.replaceOnReturn();
  }

  @Override
  public <T> T unwrap(Class<T> type) throws SQLException {
    return Handles.unwrap(this, connection(), raw(), type);
  }

  @Override
  public boolean isWrapperFor(Class<?> type) throws SQLException {
    return Handles.isWrapperFor(this, this, raw(), type);
  }

  @Override
  public String toString() {
    return "CisternConnection@" + Integer.toHexString(hashCode()) + (isOpen() ? "" : " (closed)");
  }
}
