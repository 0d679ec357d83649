package dev.cistern.jdbc.internal.session;

import dev.cistern.Action;
import dev.cistern.internal.monitor.Inspectable;
import dev.cistern.jdbc.SessionReset;
import dev.cistern.jdbc.internal.config.DataSourceConfig;
import dev.cistern.jdbc.internal.dialect.Backend;
import dev.cistern.jdbc.internal.dialect.Dialect;
import dev.cistern.jdbc.internal.sql.SqlClassifier;
import dev.cistern.jdbc.internal.sql.SqlEffects;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTransientConnectionException;
import java.sql.Statement;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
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
public final class Session implements Inspectable {
  private static final Logger LOG = LoggerFactory.getLogger(Session.class);
  private static final int LONGEST_REMEMBERED_SQL = 16_384;

  private record Classified(String sql, SqlEffects effects) {}

  public final CallGate gate = new CallGate();
  public final Connection connection;
  public final Dialect dialect;
  public final SessionHealth health;
  public final TransactionState transaction;
  public final TransactionMode mode;
  public final WatchdogTimer timer;
  public final SessionCleaner cleaner;
  public final FailureClassifier failures;
  public final CallExecutor executor;
  public final SessionInterceptor interceptor;
  public final LoanCleanUp loans;
  public final LastResults results;
  public final CallInspector inspector;

  public final DriverAccess driverAccess;

  /** How long the server lets it idle. */
  public final Duration idleLimit;

  private final SessionOwner owner;
  private final SqlClassifier classifier;
  private final SessionSetup setup;
  private Classified last = new Classified("", SqlEffects.READ);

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
    boolean shared = interceptor.sharesServerSession();
    setup = new SessionSetup(owner, dialect, shared);
    Dialect.Facts facts = setup.facts;
    health = new SessionHealth(connection, dialect, owner.scheduler(), facts.writable());
    idleLimit = facts.idleLimit().orElse(DataSourceConfig.NO_LIMIT);
    driverAccess = new DriverAccess(owner, dialect, health);
    results = new LastResults(dialect, owner.resultReaders());
    transaction = new TransactionState(connection, dialect);
    timer = new WatchdogTimer(health, dialect, owner);
    InitialProperties initial =
        new InitialProperties(dialect, settings, shared ? Map.of() : facts.properties());
    mode = new TransactionMode(connection, transaction, initial, dialect.defersSetters());
    cleaner =
        new SessionCleaner(
            dialect,
            owner,
            health,
            transaction,
            mode,
            timer,
            setup.policy,
            setup.resetter,
            initial,
            driverAccess);
    failures = new FailureClassifier(dialect, owner, health, transaction, cleaner, interceptor);
    StatementObserver observer =
        new StatementObserver(
            dialect,
            setup.catalog,
            results,
            cleaner,
            transaction,
            mode,
            interceptor,
            new LaterSessions(dialect, mode, settings.connectionInitSql()),
            settings.sessionReset() != SessionReset.NEVER);
    executor =
        new CallExecutor(
            dialect, owner, health, transaction, timer, failures, interceptor, observer);
    loans =
        new LoanCleanUp(
            owner, dialect, health, timer, cleaner, setup.catalog, results, executor, setup.policy);
    inspector =
        new CallInspector(owner, dialect, gate, health, transaction, executor, facts.backend());
    dialect.endOwnTransaction();
    if (!settings.autoCommit()) {
      transaction.setAutoCommit(false);
    }
    connection.clearWarnings();
  }

  /** Returns why its dialect cannot reset it; null if it can. */
  public @Nullable String resetObstacle() {
    return setup.resetter.obstacle();
  }

  /** Returns whether the borrower could tell this session from a fresh one. */
  public boolean holdsState() throws SQLException {
    return transaction.isOpen()
        || cleaner.needsReset()
        || cleaner.isUnwrapped()
        || results.isWanted()
        || setup.catalog.mayHaveMissedAChange()
        || health.isUnfit()
        || health.expectsCancel();
  }

  public boolean hasCatalog() {
    return setup.catalog.exists();
  }

  /** Returns all that SQL may do which is about to be sent through the driver's own objects. */
  public SqlEffects judge(String sql) {
    return setup.catalog.judge(classifier.classify(sql));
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

  /** Returns whether it has to be validated before it is lent. */
  public boolean isSuspect() {
    return health.isSuspect() || loans.isStale() || dialect.hasUnreadInput();
  }

  public boolean validate() throws SQLException {
    boolean valid =
        loans.isStale() ? loans.resetIfNeeded() : interceptor.validateLocally() || answers();
    valid = valid && !loans.hasLostInitSql();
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
    if (!connection.getAutoCommit()) {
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

  public boolean isIdleOutsideTransaction() {
    return !gate.isBusy() && !transaction.isPending();
  }

  /** Returns whether nobody can reach the connection except through a handle. */
  public boolean isReclaimable() {
    return (!cleaner.isUnwrapped() || driverAccess.gaveOnlyFacades()) && !gate.isBusy();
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
    setup.catalog.endDefining();
    if (gate.isBusy() && !health.isLost()) {
      health.lose(); // First, so that what returns because of the cancel is not taken for a result.
      if (!transaction.isCommitting()) {
        awaitCancel();
      }
      health.abandon(executor.mayCommit());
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

  /** Puts a stopped session back into service, because its database would end with it. */
  public void revive() throws SQLException {
    if (gate.isBusy()) {
      throw new SQLTransientConnectionException("The in-memory database's one connection is busy");
    }
    loans.revive();
  }

  @Override
  public @Nullable String backendId() {
    Backend backend = inspector.backend();
    return backend == null ? null : Long.toString(backend.id());
  }

  @Override
  public @Nullable String blockedBy() {
    return inspector.blockedBy();
  }

  @Override
  public @Nullable String maskedSql() {
    return inspector.maskedSql();
  }

  @Override
  public long workCount() {
    return executor.workCount();
  }

  @Override
  public void findBlocker() {
    owner.findBlockers();
  }

  @Override
  public boolean cancelWork(BooleanSupplier stillHeld) {
    return inspector.cancel(stillHeld);
  }
}
