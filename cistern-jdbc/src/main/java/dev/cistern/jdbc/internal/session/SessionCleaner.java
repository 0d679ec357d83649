package dev.cistern.jdbc.internal.session;

import dev.cistern.Action;
import dev.cistern.jdbc.SessionReset;
import dev.cistern.jdbc.internal.dialect.ConnectionProperty;
import dev.cistern.jdbc.internal.dialect.Dialect;
import dev.cistern.jdbc.internal.sql.SqlEffects;
import dev.cistern.jdbc.internal.sql.SqlSyntax;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import org.jspecify.annotations.Nullable;

/**
 * Records what a borrower changes in a session, and undoes it. An ordinary borrower changes
 * nothing, and then costs no round trip.
 */
public final class SessionCleaner {
  private final Connection connection;
  private final Dialect dialect;
  private final SessionOwner owner;
  private final SessionHealth health;
  private final TransactionState transaction;
  private final TransactionMode mode;
  private final WatchdogTimer timer;
  private final InitialProperties initial;
  private final SessionReset policy;
  private final SessionResetter resetter;
  private final DriverAccess driverAccess;

  /** Whether there is anything to undo; the one field that an ordinary return reads. */
  private boolean present;

  private SqlEffects sql = SqlEffects.READ;
  private @Nullable String site;
  private boolean statementState;
  private boolean refusedWrite;
  private volatile boolean unwrapped;
  private boolean sentUnseen;

  SessionCleaner(
      Dialect dialect,
      SessionOwner owner,
      SessionHealth health,
      TransactionState transaction,
      TransactionMode mode,
      WatchdogTimer timer,
      SessionReset policy,
      SessionResetter resetter,
      InitialProperties initial,
      DriverAccess driverAccess) {
    this.driverAccess = driverAccess;
    this.connection = dialect.connection();
    this.dialect = dialect;
    this.owner = owner;
    this.health = health;
    this.transaction = transaction;
    this.mode = mode;
    this.timer = timer;
    this.initial = initial;
    this.policy = policy;
    this.resetter = resetter;
  }

  /** Ends a loan, and returns whether there is anything to undo. */
  boolean hasWork() throws SQLException {
    return mode.loanEnded()
        || present
        || transaction.isManual() == initial.autoCommit
        || transaction.isOpen();
  }

  /** Notes SQL that changes the session or controls the transaction, before it is sent. */
  void noted(SqlEffects effects) {
    present = true;
    mode.goDirect();
    sql = sql.merge(effects);
    if (site == null && policy != SessionReset.NEVER && effects.hasDefiniteChange()) {
      site = owner.resets().findSite();
    }
  }

  /** Notes that the borrower has one of the driver's own objects, and can do anything unseen. */
  public void markUnwrapped() {
    unwrapped = true;
    sentUnseen = true;
    noted(SqlEffects.OPAQUE);
    transaction.workingUnseen();
    if (!transaction.isManual()) {
      owner.committed();
    }
  }

  /** Like {@link #markUnwrapped}, where {@link #sentUnseen} will tell of whatever is sent. */
  public void markExposed() {
    unwrapped = true;
    present = true;
    mode.goDirect();
  }

  /** Notes a write to the socket that no handle has made, or perhaps none. */
  public void sentUnseen(boolean certain) {
    if (!sentUnseen) {
      markUnwrapped();
    } else if (certain) {
      transaction.workingUnseen();
    }
  }

  public boolean isUnwrapped() {
    return unwrapped;
  }

  /** Calls one of the connection's setters. */
  public void set(ConnectionProperty property, @Nullable Object value, Action<SQLException> setter)
      throws SQLException {
    if (property != ConnectionProperty.NETWORK_TIMEOUT) {
      // In a transaction, some drivers commit for a setter and others refuse it.
      transaction.dropIfDoomed();
    }
    mode.goDirect();
    boolean wasPresent = present;
    // Noted first, since a setter that fails may have done half its work.
    present = true;
    boolean first = initial.changing(property);
    try {
      setter.run();
    } catch (SQLFeatureNotSupportedException e) {
      if (first) {
        initial.unchanged(property);
      }
      throw e;
    }
    initial.changed(property, value);
    dialect.follow();
    dialect.afterSetter(property);
    present = wasPresent || initial.hasChanges();
  }

  /** Makes the session read-only until it is returned. */
  public void refuseWrites() throws SQLException {
    set(ConnectionProperty.READ_ONLY, true, dialect::refuseWrites);
    initial.pinReadOnly();
  }

  public void queryTimeoutSet() {
    if (dialect.keepsQueryTimeout()) {
      statementState = true;
      present = true;
    }
  }

  void refusedWrite() {
    if (initial.isReadOnly() || mode.readOnly() || sql.asksReadOnly()) {
      return;
    }
    if (transaction.isManual() || !sql.isClean()) {
      // The borrower's own doing has to be undone before the server can be blamed.
      refusedWrite = true;
      present = true;
    } else {
      Quietly.attempt("ask whether the server is read-only", () -> timer.bounded(this::checkRole));
    }
  }

  private void checkRole() throws SQLException {
    if (!dialect.isWritable()) {
      owner.foundReadOnly(health);
    }
  }

  boolean needsReset() {
    return policy != SessionReset.NEVER && (statementState || !sql.isClean());
  }

  /** Returns whether there is no point in cleaning up, because the connection has to go. */
  boolean isUnfit() throws SQLException {
    dialect.follow();
    if (unwrapped && driverAccess.cutOff()) {
      return true;
    }
    boolean replace =
        needsReset()
            && !resetter.canUndo(sql)
            && dialect.storage() != Dialect.Storage.PRIVATE_MEMORY;
    if (replace) {
      report(true);
    }
    return replace;
  }

  /** Frees what an open transaction holds, before a reset that comes later. */
  void endTransaction() throws SQLException {
    if (mayBeInTransaction()) {
      dialect.rollback();
      transaction.ended();
    }
  }

  /** Rolls back, resets the session if need be, and restores what JDBC's setters changed. */
  void remove() throws SQLException {
    boolean reset = needsReset() && resetter.exists();
    report(reset);
    if (unwrapped && driverAccess.isGuarded()) {
      dialect.restoreDriver();
    }
    mode.beforeRestore();
    if (!(reset && resetter.isBuiltIn() && dialect.resetEndsTransaction())) {
      if (mayBeInTransaction()) {
        dialect.rollback();
      }
      // Or the clean-up itself would begin a transaction, and be undone with it.
      if (reset || refusedWrite || unwrapped || initial.needsAutoCommit()) {
        setAutoCommit(true);
      }
    }
    if (reset) {
      boolean builtIn = resetter.isBuiltIn();
      resetter.reset(
          statementState ? sql.merge(SqlEffects.OPAQUE) : sql,
          () -> initial.restore(unwrapped || !builtIn, builtIn));
      owner.resets().counted();
    } else {
      if (unwrapped && !sentUnseen) {
        initial.findLocalChanges();
      }
      initial.restore(sentUnseen, false);
    }
    if (refusedWrite) {
      checkRole();
    }
    setAutoCommit(initial.autoCommit);
    transaction.cleared(initial.autoCommit);
    mode.restored();
    sql = SqlEffects.READ;
    site = null;
    statementState = false;
    refusedWrite = false;

    unwrapped = false;
    sentUnseen = false;
    present = false;
  }

  private boolean mayBeInTransaction() throws SQLException {
    if (transaction.isOpen()) {
      return true;
    }
    boolean unseen = unwrapped || !sql.isClean() || sql.begins();
    return unseen
        && (dialect.inTransaction()
            || !connection.getAutoCommit()
            || (dialect.syntax() == SqlSyntax.SQLITE));
  }

  private void setAutoCommit(boolean on) throws SQLException {
    if (connection.getAutoCommit() != on) {
      connection.setAutoCommit(on);
    }
  }

  private void report(boolean discarded) {
    if (site != null && discarded) {
      owner.resets().discarded(owner.subject(), site, sql.toString());
    } else if (site != null) {
      owner.resets().kept(owner.subject(), site, sql.toString());
    }
  }

  /** Has the next clean-up reset the session, which also clears any cancel that is left over. */
  void forceReset() {
    statementState = true;
    present = true;
  }
}
