package dev.cistern.jdbc.internal.session;

import dev.cistern.Action;
import dev.cistern.internal.monitor.CallSites;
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
  private final WatchdogTimer timer;
  private final InitialProperties initial;
  private final SessionReset policy;
  private final boolean resettable;

  /** Whether there is anything to undo; the one field that an ordinary return reads. */
  private boolean present;

  private SqlEffects sql = SqlEffects.READ;
  private @Nullable String site;
  private boolean statementState;
  private boolean refusedWrite;
  private volatile boolean unwrapped;

  SessionCleaner(
      Dialect dialect,
      SessionOwner owner,
      SessionHealth health,
      TransactionState transaction,
      WatchdogTimer timer,
      SessionReset policy,
      boolean resettable) {
    this.connection = dialect.connection();
    this.dialect = dialect;
    this.owner = owner;
    this.health = health;
    this.transaction = transaction;
    this.timer = timer;
    this.initial = new InitialProperties(connection, dialect, owner.settings());
    this.policy = policy;
    this.resettable = resettable;
    this.present = policy == SessionReset.ALWAYS;
  }

  boolean hasWork() throws SQLException {
    return present || transaction.isManual() == initial.autoCommit || transaction.isOpen();
  }

  /** Notes SQL that changes the session or controls the transaction, before it is sent. */
  void noted(SqlEffects effects) {
    present = true;
    sql = sql.merge(effects);
    if (site == null && !effects.isClean() && policy != SessionReset.NEVER) {
      site = CallSites.caller().map(String::valueOf).orElse("an unknown place");
    }
  }

  /** Notes that the borrower has one of the driver's own objects, and can do anything unseen. */
  public void markUnwrapped() {
    unwrapped = true;
    noted(SqlEffects.OPAQUE);
    transaction.working(true);
    if (!transaction.isManual()) {
      owner.committed();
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
    if (initial.isReadOnly() || sql.asksReadOnly()) {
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

  /** Returns whether there is no point in cleaning up, because the connection has to go. */
  boolean isUnfit() {
    return (unwrapped && dialect.isMidExchange()) || (policy == SessionReset.ALWAYS && !resettable);
  }

  /** Rolls back, resets the session if need be, and restores what JDBC's setters changed. */
  void remove() throws SQLException {
    boolean dirty = !sql.isClean() || statementState;
    boolean reset =
        resettable && (policy == SessionReset.ALWAYS || (dirty && policy == SessionReset.AUTO));
    report(reset);
    if (!(reset && dialect.resetEndsTransaction())) {
      if (mayBeInTransaction()) {
        dialect.rollback();
      }
      // Or the clean-up itself would begin a transaction, and be undone with it.
      if (reset || refusedWrite || unwrapped || initial.needsAutoCommit()) {
        setAutoCommit(true);
      }
    }
    if (reset) {
      dialect.reset(policy == SessionReset.ALWAYS ? sql.merge(SqlEffects.OPAQUE) : sql);
      owner.resets().counted();
    }
    initial.restore(unwrapped, reset);
    if (refusedWrite) {
      checkRole();
    }
    setAutoCommit(initial.autoCommit);
    transaction.cleared(initial.autoCommit);
    sql = SqlEffects.READ;
    site = null;
    statementState = false;
    refusedWrite = false;
    unwrapped = false;
    present = policy == SessionReset.ALWAYS;
  }

  private boolean mayBeInTransaction() throws SQLException {
    if (transaction.isOpen()) {
      return true;
    }
    boolean unseen = !sql.isClean() || sql.begins();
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

  private void report(boolean reset) {
    if (site != null) {
      String changes = unwrapped ? "anything done through unwrap" : sql.toString();
      if (reset) {
        owner.resets().discarded(owner.subject(), site, changes);
      } else {
        owner.resets().kept(owner.subject(), site, changes);
      }
    }
  }

  /** Has the next clean-up reset the session, which also clears any cancel that is left over. */
  void forceReset() {
    statementState = true;
  }
}
