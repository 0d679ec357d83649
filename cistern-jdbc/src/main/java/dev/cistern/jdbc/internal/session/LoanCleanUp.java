package dev.cistern.jdbc.internal.session;

import dev.cistern.Action;
import dev.cistern.jdbc.SessionReset;
import dev.cistern.jdbc.internal.dialect.Dialect;
import dev.cistern.jdbc.internal.sql.SqlEffects;
import java.sql.Connection;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** Takes a session from one borrower to the next: what is done at once, and what on a worker. */
public final class LoanCleanUp {
  /** What a loan leaves. */
  public enum Outcome {
    READY,
    /** {@link #finishCleanUp} has work to do, for which the borrower need not wait. */
    UNFINISHED,
    UNFIT
  }

  private final SessionOwner owner;
  private final Connection connection;
  private final Dialect dialect;
  private final SessionHealth health;
  private final WatchdogTimer timer;
  private final SessionCleaner cleaner;
  private final SessionCatalog catalog;
  private final LastResults results;
  private final CallExecutor executor;
  private final boolean resets;
  private final boolean alwaysResets;
  private final boolean requestBoundaries;

  /** The server session in which the init SQL ran; null without any. */
  private final @Nullable Object initialised;

  private boolean checkDue;
  private volatile @Nullable Action<SQLException> closeLeftovers;

  LoanCleanUp(
      SessionOwner owner,
      Dialect dialect,
      SessionHealth health,
      WatchdogTimer timer,
      SessionCleaner cleaner,
      SessionCatalog catalog,
      LastResults results,
      CallExecutor executor,
      SessionReset policy) {
    this.executor = executor;
    this.owner = owner;
    this.connection = dialect.connection();
    this.dialect = dialect;
    this.health = health;
    this.timer = timer;
    this.cleaner = cleaner;
    this.catalog = catalog;
    this.results = results;
    this.resets = policy != SessionReset.NEVER;
    this.alwaysResets = policy == SessionReset.ALWAYS;
    this.initialised =
        owner.settings().connectionInitSql() == null ? null : dialect.sessionIdentity();
    this.requestBoundaries = owner.settings().requestBoundaries();
  }

  /** Starts a loan. */
  public void begin() {
    if (requestBoundaries) {
      Quietly.attempt("begin a request", connection::beginRequest);
    }
  }

  /**
   * Ends a loan on the borrower's thread, with no call running: rolls back, and restores what takes
   * no reset.
   *
   * @param used whether the borrower called the driver at all
   * @param closeChildren closes what the borrower left open; null if there is nothing
   */
  public Outcome cleanUp(boolean used, @Nullable Action<SQLException> closeChildren)
      throws SQLException {
    if (health.isUnfit()) {
      return Outcome.UNFIT;
    }
    if (used) {
      if (hasLostInitSql()) {
        return Outcome.UNFIT;
      }
      results.loanEnded();
      executor.loanEnded();
      if (alwaysResets) {
        cleaner.forceReset();
      }
      noteStaleness();
      if (closeChildren != null || cleaner.hasWork()) {
        if (cleaner.isUnfit()) {
          return Outcome.UNFIT;
        }
        timer.bounded(() -> undo(closeChildren));
      }

      catalog.endDefining();
      checkDue = catalog.wantsCheck();
      if (checkDue || cleaner.needsReset() || health.expectsCancel()) {
        return health.isUnfit() ? Outcome.UNFIT : Outcome.UNFINISHED;
      }
      tidy();
    }
    return endRequest() ? Outcome.READY : Outcome.UNFIT;
  }

  private void undo(@Nullable Action<SQLException> closeChildren) throws SQLException {
    if (closeChildren != null) {
      closeChildren.run();
    }
    if (cleaner.needsReset()) {
      cleaner.endTransaction();
    } else {
      cleaner.remove();
    }
  }

  /** Resets the session and checks the catalogue, and returns whether it may be lent again. */
  public boolean finishCleanUp() {
    try {
      health.settleCancel();
      boolean fit = resetIfNeeded();
      if (fit && checkDue) {
        checkDue = false;
        // The reset comes first, so that the catalogue is read in the pool's own role.
        if (!catalog.check(SqlEffects.READ) && catalog.hasRunSql()) {
          cleaner.forceReset();
        }
        fit = resetIfNeeded();
      }
      tidy();
      return fit && endRequest();
    } catch (SQLException | RuntimeException e) {
      failed(e);
      return false;
    }
  }

  boolean resetIfNeeded() throws SQLException {
    noteStaleness();
    if (!cleaner.needsReset()) {
      return true;
    }
    if (health.isUnfit() || cleaner.isUnfit()) {
      return false;
    }
    dialect.afterTransaction(true);
    cleaner.remove();
    catalog.wasReset();
    if (!dialect.knowsDriver()) {
      results.cleared();
    }
    return true;
  }

  /** Returns whether what the pool has learnt since makes its earlier SQL a change. */
  boolean isStale() {
    return resets && (catalog.isStale() || results.needsReset());
  }

  /** Returns whether the driver has failed over by itself. A turn to a replica is not that. */
  @SuppressWarnings("ReferenceEquality")
  boolean hasLostInitSql() throws SQLException {
    if (initialised == null) {
      return false;
    }
    dialect.follow();
    return dialect.sessionIdentity() != initialised
        && !(dialect.mayHaveReplicas() && connection.isReadOnly());
  }

  private void noteStaleness() {
    if (isStale()) {
      cleaner.forceReset();
      if (results.needsReset() && dialect.knowsDriver()) {
        health.replaceOnReturn(); // Its reset keeps the ids.
      }
    }
  }

  private void tidy() throws SQLException {
    dialect.afterTransaction(true);
    results.tidy();
    connection.clearWarnings();
  }

  private boolean endRequest() {
    if (requestBoundaries) {
      Quietly.attempt("end a request", connection::endRequest);
    }
    return !health.isUnfit();
  }

  /** Takes note of what {@link #cleanUp} threw. */
  public void failed(Exception failure) {
    LoggerFactory.getLogger(LoanCleanUp.class)
        .debug(
            "{} replaces a connection that it could not clean up: {}",
            owner.subject(),
            SqlErrors.kindOf(failure));
    if (!health.isSevered() && failure instanceof SQLException sql && dialect.isFatal(sql)) {
      owner.connectionLost(health, sql);
    }
  }

  /** Takes what closes the statements of a loan that has ended without a clean-up. */
  public void closeIfRevived(Action<SQLException> closeChildren) {
    if (dialect.storage() == Dialect.Storage.PRIVATE_MEMORY) {
      closeLeftovers = closeChildren;
    }
  }

  void revive() throws SQLException {
    health.revive();
    Action<SQLException> leftovers = closeLeftovers;
    if (leftovers != null) {
      closeLeftovers = null;
      Quietly.attempt("close a borrower's statements", leftovers);
    }
    cleaner.forceReset();
    cleaner.remove();
    catalog.wasReset();
  }
}
