package dev.cistern.jdbc.internal.session;

import dev.cistern.Action;
import dev.cistern.jdbc.SessionReset;
import dev.cistern.jdbc.internal.config.DataSourceConfig;
import dev.cistern.jdbc.internal.dialect.Dialect;
import dev.cistern.jdbc.internal.sql.Routines;
import dev.cistern.jdbc.internal.sql.SqlClassifier;
import dev.cistern.jdbc.internal.sql.SqlEffects;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.sql.SQLTransientConnectionException;
import java.sql.Statement;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One physical connection, across all its loans: it wires up the parts, and runs its life cycle.
 *
 * <p>It never refers to a lease or a handle, so that the pool notices when those are collected. Its
 * plain fields belong to whoever is inside the {@link CallGate}, or has ended the loan and found
 * the gate empty.
 */
public final class Session {
  private static final Logger LOG = LoggerFactory.getLogger(Session.class);
  private static final int LONGEST_REMEMBERED_SQL = 16_384;

  /** What a loan leaves. */
  public enum Outcome {
    READY,
    /** {@link #finishCleanUp} has work to do, for which the borrower need not wait. */
    UNFINISHED,
    UNFIT
  }

  private record Classified(String sql, SqlEffects effects) {}

  public final CallGate gate = new CallGate();
  public final Connection connection;
  public final Dialect dialect;
  public final SessionHealth health;
  public final TransactionState transaction;
  public final WatchdogTimer timer;
  public final SessionCleaner cleaner;
  public final FailureClassifier failures;
  public final CallExecutor executor;
  public final SessionInterceptor interceptor;

  /** How long the server lets it idle. */
  public final Duration idleLimit;

  private final SessionOwner owner;
  private final SqlClassifier classifier;
  private final SessionCatalog catalog;
  private final SessionResetter resetter;
  private final LastResults results;
  private final boolean resets;
  private final boolean alwaysResets;
  private boolean checkDue;
  private final boolean requestBoundaries;
  private Classified last = new Classified("", SqlEffects.READ);
  private volatile @Nullable Action<SQLException> closeLeftovers;

  /** Takes an initialised connection in auto-commit mode, and records its state. */
  public Session(SessionOwner owner, Dialect dialect, SessionInterceptor interceptor)
      throws SQLException {
    DataSourceConfig settings = owner.settings();
    this.owner = owner;
    this.connection = dialect.connection();
    this.dialect = dialect;
    this.interceptor = interceptor;
    interceptor.adjust(dialect);
    classifier = SqlClassifier.of(dialect.syntax());
    requestBoundaries = settings.requestBoundaries();
    boolean protects = settings.sessionReset() != SessionReset.NEVER;
    boolean shared = interceptor.sharesServerSession();
    resets = protects && !shared;
    alwaysResets = settings.sessionReset() == SessionReset.ALWAYS;
    catalog = new SessionCatalog(dialect, owner.catalog(), protects);
    Dialect.Facts facts = facts();
    health = new SessionHealth(connection, dialect, owner.scheduler(), facts.writable());
    idleLimit = facts.idleLimit().orElse(DataSourceConfig.NO_LIMIT);
    resetter =
        new SessionResetter(dialect, settings, resets ? record(settings) : "it is not reset");
    if (resets && !resetter.isBuiltIn()) {
      prepareWithoutOwnReset();
    }
    results = new LastResults(dialect, owner.resultReaders());
    transaction = new TransactionState(connection, dialect);
    timer = new WatchdogTimer(health, dialect, owner);
    InitialProperties initial =
        new InitialProperties(dialect, settings, shared ? Map.of() : facts.properties());
    cleaner =
        new SessionCleaner(
            dialect,
            owner,
            health,
            transaction,
            timer,
            resets ? settings.sessionReset() : SessionReset.NEVER,
            resetter,
            initial);
    failures = new FailureClassifier(dialect, owner, health, transaction, cleaner, interceptor);
    StatementObserver observer =
        new StatementObserver(
            dialect, catalog, results, cleaner, transaction, interceptor, protects);
    executor =
        new CallExecutor(
            dialect, owner, health, transaction, timer, failures, interceptor, observer);
    if (!settings.autoCommit()) {
      transaction.setAutoCommit(false);
    }
    connection.clearWarnings();
  }

  /** A server that only speaks the dialect's protocol may not be able to answer. */
  private Dialect.Facts facts() throws SQLException {
    try {
      return dialect.facts();
    } catch (SQLException e) {
      LOG.debug("{}: the server does not answer as expected: {}", owner.subject(), harmless(e));
      return Dialect.Facts.UNKNOWN;
    }
  }

  /** Returns why the dialect cannot reset this session, or null if it can. */
  private @Nullable String record(DataSourceConfig settings) throws SQLException {
    String initSql = settings.connectionInitSql();
    Routines routines = catalog.routines();
    SqlEffects effects = SqlEffects.READ;
    if (initSql != null) {
      effects = routines.judge(classifier.classify(initSql));
      effects = catalog.knowsCalls(effects) ? effects : Routines.ABSENT.judge(effects);
    }
    try {
      dialect.record(
          new Dialect.Setup(initSql, effects, settings.autoCommit(), routines.mayChangeAtLogin()));
      return null;
    } catch (SQLFeatureNotSupportedException e) {
      return e.getMessage();
    } catch (SQLException e) {
      return "the server does not show the session's state (" + harmless(e) + ")";
    }
  }

  /** Describes an error, or throws it if it has cost the connection. */
  private String harmless(SQLException error) throws SQLException {
    if (dialect.isFatal(error) || connection.isClosed()) {
      throw error;
    }
    return SqlErrors.kindOf(error);
  }

  private void prepareWithoutOwnReset() throws SQLException {
    if (resetter.exists()) {
      catalog.suspectAllSql();
    } else if (catalog.isIncomplete() && owner.hasOpened()) {
      // Until it is read every used connection is replaced, so none comes back to read it.
      catalog.check(SqlEffects.READ);
    }
  }

  /** Returns why its dialect cannot reset it; null if it can. */
  public @Nullable String resetObstacle() {
    return resetter.obstacle();
  }

  public boolean hasCatalog() {
    return catalog.exists();
  }

  /** Starts a loan. */
  public void lent() {
    if (requestBoundaries) {
      Quietly.attempt("begin a request", connection::beginRequest);
    }
  }

  /** Judges SQL that is about to be prepared or sent, and notes what it will leave behind. */
  @SuppressWarnings("ReferenceEquality") // Comparing the text would take as long as the look-up.
  public SqlEffects classify(@Nullable String sql) {
    Classified known = last;
    SqlEffects effects = known.sql == sql ? known.effects : lookUp(sql);
    if (!effects.isClean() || effects.controlsTransaction() || effects.asksReadOnly()) {
      cleaner.noted(effects);
    }
    return effects;
  }

  private SqlEffects lookUp(@Nullable String sql) {
    if (sql == null) {
      return SqlEffects.READ; // For the driver to refuse.
    }
    SqlEffects effects = classifier.classify(sql);
    if (sql.length() <= LONGEST_REMEMBERED_SQL) {
      last = new Classified(sql, effects);
    }
    return effects;
  }

  /** Runs a borrower's call that may send a cancel, from inside the gate. */
  public void cancelling(Action<SQLException> cancel) throws SQLException {
    long stamp = gate.stamp();
    boolean alone = gate.running() == 1;
    health.countCancel(1);
    cancel.run();
    if (dialect.confirmsCancel() || (alone && gate.stamp() == stamp)) {
      health.countCancel(-1);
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
      results.loanEnded();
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
      timer.clear();
      catalog.endDefining();
      checkDue = catalog.wantsCheck();
      if (checkDue || cleaner.needsReset()) {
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
      cleanUpFailed(e);
      return false;
    }
  }

  private boolean resetIfNeeded() throws SQLException {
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
  private boolean isStale() {
    return resets && (catalog.isStale() || results.needsReset());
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
    connection.clearWarnings();
  }

  private boolean endRequest() {
    if (requestBoundaries) {
      Quietly.attempt("end a request", connection::endRequest);
    }
    return !health.isUnfit();
  }

  /** Takes note of what {@link #cleanUp} threw. */
  public void cleanUpFailed(Exception failure) {
    LOG.debug(
        "{} replaces a connection that it could not clean up: {}",
        owner.subject(),
        SqlErrors.kindOf(failure));
    if (!health.isSevered() && failure instanceof SQLException sql && dialect.isFatal(sql)) {
      owner.connectionLost(health, sql);
    }
  }

  /** Returns whether it has to be validated before it is lent. */
  public boolean isSuspect() {
    return health.isSuspect() || isStale() || dialect.hasUnreadInput();
  }

  public boolean validate() throws SQLException {
    boolean valid = isStale() ? resetIfNeeded() : interceptor.validateLocally() || answers();
    if (valid) {
      health.setSuspect(false);
    }
    return valid;
  }

  private boolean answers() throws SQLException {
    DataSourceConfig settings = owner.settings();
    String query = settings.connectionTestQuery();
    if (query == null) {
      // Rounded up, so that the pool's own limit comes first.
      return dialect.ping((int) Math.min(settings.validationTimeout().toSeconds(), 86_400) + 1);
    }
    try (Statement statement = connection.createStatement()) {
      statement.execute(query);
    }
    if (!settings.autoCommit()) {
      connection.rollback();
    }
    return true;
  }

  public String describe() {
    if (gate.isBusy()) {
      return transaction.isCommitting() ? "committing" : "running a query";
    }
    return transaction.isPending() ? "idle in transaction" : "idle";
  }

  /** Returns whether nobody can reach the connection except through a handle. */
  public boolean isReclaimable() {
    return !cleaner.isUnwrapped() && !gate.isBusy();
  }

  /** Takes the connection from whoever has it. Never blocks; {@link #stop} follows. */
  public void revoke() {
    gate.end(gate.generation());
    // A running statement is cancelled first, which some drivers cannot do once they are closed.
    if (!gate.isBusy()) {
      health.sever();
    }
  }

  /** Ends what is still running and rolls back, so that the connection can be closed. */
  public void stop() {
    timer.clear();
    catalog.endDefining();
    if (gate.isBusy() && !health.isLost()) {
      health.lose(); // First, so that what returns because of the cancel is not taken for a result.
      if (!transaction.isCommitting()) {
        awaitCancel();
      }
      health.sever();
    }
    if (health.isSevered() && !dialect.closeSocket()) {
      health.abortInDriver();
    }
    // Some drivers commit when they are closed.
    Quietly.attempt(
        "roll back before closing",
        () -> {
          if (!connection.isClosed() && (transaction.isPending() || !connection.getAutoCommit())) {
            dialect.rollback();
          }
        });
  }

  private void awaitCancel() {
    CountDownLatch sent = new CountDownLatch(1);
    Statement statement = executor.running();
    owner
        .scheduler()
        .execute(
            () -> {
              health.cancel(statement);
              sent.countDown();
            });
    try {
      if (!sent.await(3 * CallWatchdog.GRACE.toMillis(), TimeUnit.MILLISECONDS)) {
        LOG.debug(
            "{} closes a connection whose cancel request is still under way", owner.subject());
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  /** Takes what closes the statements of a loan that has ended without a clean-up. */
  public void closeIfRevived(Action<SQLException> closeChildren) {
    if (dialect.storage() == Dialect.Storage.PRIVATE_MEMORY) {
      closeLeftovers = closeChildren;
    }
  }

  /** Puts a stopped session back into service, because its database would end with it. */
  public void revive() throws SQLException {
    if (gate.isBusy()) {
      throw new SQLTransientConnectionException("The in-memory database's one connection is busy");
    }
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
