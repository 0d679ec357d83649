package dev.cistern.jdbc.session;

import dev.cistern.Action;
import dev.cistern.internal.monitor.CallSites;
import dev.cistern.jdbc.SessionReset;
import dev.cistern.jdbc.dialect.ConnectionProperty;
import dev.cistern.jdbc.dialect.Dialect;
import dev.cistern.jdbc.sql.Flavor;
import dev.cistern.jdbc.sql.Verdict;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * What a borrower has left on a session, and its removal. An ordinary borrower leaves nothing, and
 * then costs no round trip.
 */
public final class Residue {
  private final Session session;
  private final Connection connection;
  private final Dialect dialect;
  private final Baseline baseline;
  private final SessionReset policy;
  private final boolean resettable;
  private final AtomicInteger cancelsInDoubt = new AtomicInteger();

  /** Whether there is anything at all; the one field that an ordinary return reads. */
  boolean present;

  private Verdict sql = Verdict.READ;
  private @Nullable String site;
  private boolean statementState;
  private boolean refusedWrite;
  private boolean unfit;
  private volatile boolean escaped;

  Residue(Session session, Baseline baseline, boolean resettable) {
    this.session = session;
    this.connection = session.connection;
    this.dialect = session.dialect;
    this.baseline = baseline;
    this.policy =
        session.interceptor.sharesServerSession()
            ? SessionReset.NEVER
            : session.owner.settings().sessionReset();
    this.resettable = resettable;
    this.present = policy == SessionReset.ALWAYS;
  }

  /** Notes SQL that changes the session or controls the transaction, before it is sent. */
  void noted(Verdict verdict) {
    present = true;
    sql = sql.merge(verdict);
    if (site == null && !verdict.isClean() && policy != SessionReset.NEVER) {
      site = CallSites.caller().map(String::valueOf).orElse("an unknown place");
    }
  }

  /** Notes that the borrower has one of the driver's own objects, and can do anything unseen. */
  public void escaped() {
    escaped = true;
    noted(Verdict.OPAQUE);
    session.transaction.working(true);
    if (!session.transaction.manual) {
      session.owner.committed();
    }
  }

  public boolean hasEscaped() {
    return escaped;
  }

  /** Calls one of the connection's setters. */
  public void set(ConnectionProperty property, @Nullable Object value, Action<SQLException> setter)
      throws SQLException {
    if (property != ConnectionProperty.NETWORK_TIMEOUT) {
      // In a transaction, some drivers commit for a setter and others refuse it.
      session.transaction.dropIfDoomed();
    }
    boolean wasPresent = present;
    // Noted first, since a setter that fails may have done half its work.
    present = true;
    boolean first = baseline.changing(property);
    try {
      setter.run();
    } catch (SQLFeatureNotSupportedException e) {
      if (first) {
        baseline.unchanged(property);
      }
      throw e;
    }
    baseline.changed(property, value);
    present = wasPresent || baseline.hasChanges();
  }

  /** Makes the session read-only until it is returned. */
  public void refuseWrites() throws SQLException {
    set(ConnectionProperty.READ_ONLY, true, dialect::refuseWrites);
    baseline.pinReadOnly();
  }

  public void queryTimeoutSet() {
    if (dialect.keepsQueryTimeout()) {
      statementState = true;
      present = true;
    }
  }

  /** Has the connection replaced instead of lent again. */
  public void replaceOnReturn() {
    unfit = true;
    present = true;
  }

  /** Runs a borrower's call that may send a cancel, from inside the gate. */
  public void cancelling(Action<SQLException> cancel) throws SQLException {
    long stamp = session.gate.stamp();
    boolean alone = session.gate.running() == 1;
    present = true;
    cancelsInDoubt.incrementAndGet();
    cancel.run();
    if (dialect.confirmsCancel() || (alone && session.gate.stamp() == stamp)) {
      cancelSpent();
    }
  }

  void cancelSpent() {
    cancelsInDoubt.updateAndGet(count -> Math.max(0, count - 1));
  }

  void refusedWrite() {
    if (baseline.isReadOnly() || sql.asksReadOnly()) {
      return;
    }
    if (session.transaction.manual || !sql.isClean()) {
      // The borrower's own doing has to be undone before the server can be blamed.
      refusedWrite = true;
      present = true;
    } else {
      Background.attempt(
          "ask whether the server is read-only", () -> session.bounded(this::checkRole));
    }
  }

  private void checkRole() throws SQLException {
    if (!dialect.isWritable()) {
      session.owner.foundReadOnly(session);
    }
  }

  /** Returns whether there is no point in cleaning up, because the connection has to go. */
  boolean isUnfit() {
    return unfit
        || cancelsInDoubt.get() > 0
        || (escaped && dialect.isMidExchange())
        || (policy == SessionReset.ALWAYS && !resettable);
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
      if (reset || refusedWrite || escaped || baseline.needsAutoCommit()) {
        setAutoCommit(true);
      }
    }
    if (reset) {
      dialect.reset(policy == SessionReset.ALWAYS ? sql.merge(Verdict.OPAQUE) : sql);
      session.owner.resets().counted();
    }
    baseline.restore(escaped, reset);
    if (refusedWrite) {
      checkRole();
    }
    setAutoCommit(baseline.autoCommit);
    session.transaction.cleared(baseline.autoCommit);
    sql = Verdict.READ;
    site = null;
    statementState = false;
    refusedWrite = false;
    escaped = false;
    present = policy == SessionReset.ALWAYS;
  }

  private boolean mayBeInTransaction() throws SQLException {
    if (session.transaction.isOpen()) {
      return true;
    }
    boolean unseen = !sql.isClean() || sql.begins();
    return unseen
        && (dialect.inTransaction()
            || !connection.getAutoCommit()
            || (dialect.flavor() == Flavor.SQLITE));
  }

  private void setAutoCommit(boolean on) throws SQLException {
    if (connection.getAutoCommit() != on) {
      connection.setAutoCommit(on);
    }
  }

  private void report(boolean reset) {
    if (site != null) {
      String changes = escaped ? "anything done through unwrap" : sql.toString();
      if (reset) {
        session.owner.resets().discarded(session.owner, site, changes);
      } else {
        session.owner.resets().kept(session.owner, site, changes);
      }
    }
  }

  /** Gives another chance to a connection that cannot be replaced. */
  void forgive() {
    unfit = false;
    statementState = true; // So that a reset clears any cancel that is left over.
    cancelsInDoubt.set(0);
  }
}
