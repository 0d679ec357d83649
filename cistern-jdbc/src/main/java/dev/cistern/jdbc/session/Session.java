package dev.cistern.jdbc.session;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.cistern.Action;
import dev.cistern.Deadline;
import dev.cistern.jdbc.config.Settings;
import dev.cistern.jdbc.dialect.Dialect;
import dev.cistern.jdbc.sql.SqlClassifier;
import dev.cistern.jdbc.sql.Verdict;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTransientConnectionException;
import java.sql.Statement;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One physical connection, across all its loans.
 *
 * <p>It never refers to a lease or a handle, so that the pool notices when those are collected. Its
 * plain fields belong to whoever is inside the {@link Gate}, or has ended the loan and found the
 * gate empty.
 */
public final class Session {
  private static final Logger LOG = LoggerFactory.getLogger(Session.class);
  private static final int LONGEST_REMEMBERED_SQL = 16_384;

  private record Classified(String sql, Verdict verdict) {}

  public final Gate gate = new Gate();
  public final Connection connection;
  public final Dialect dialect;
  public final Transaction transaction;
  public final Residue residue;
  public final Calls calls;
  public final Interceptor interceptor;

  /** How long the server lets it idle. */
  public final Duration idleLimit;

  final Owner owner;
  final Alarm alarm = new Alarm();

  private final SqlClassifier classifier;
  private final boolean autoCommit;
  private final boolean requestBoundaries;
  private final boolean bornWritable;
  private Classified last = new Classified("", Verdict.READ);
  private volatile long statementTimeoutMillis;
  private volatile boolean suspect;
  private volatile boolean lost;
  private volatile boolean severed;
  private volatile boolean retired;
  private volatile @Nullable Action<SQLException> closeLeftovers;

  /** Takes an initialised connection in auto-commit mode, and records its state. */
  public Session(Owner owner, Connection connection, Dialect dialect, Interceptor interceptor)
      throws SQLException {
    Settings settings = owner.settings();
    this.owner = owner;
    this.connection = connection;
    this.dialect = dialect;
    this.interceptor = interceptor;
    interceptor.adjust(dialect);
    this.classifier = SqlClassifier.of(dialect.flavor());
    this.autoCommit = settings.autoCommit();
    this.requestBoundaries = settings.requestBoundaries();
    this.statementTimeoutMillis = settings.statementTimeoutMillis();
    this.transaction = new Transaction(connection, dialect);
    this.calls = new Calls(this);
    this.bornWritable = orElse(dialect::isWritable, true);
    this.idleLimit =
        orElse(dialect::idleLimit, Optional.<Duration>empty()).orElse(Settings.NO_LIMIT);
    boolean resettable =
        !interceptor.sharesServerSession() && orElse(() -> dialect.record(settings), false);
    this.residue = new Residue(this, new Baseline(connection, dialect, settings), resettable);
    if (!autoCommit) {
      transaction.setAutoCommit(false);
    }
    connection.clearWarnings();
  }

  /** Asks what a server that only speaks the dialect's protocol may not be able to answer. */
  private <R> R orElse(SqlCall<R> question, R otherwise) throws SQLException {
    try {
      return question.call();
    } catch (SQLException e) {
      if (dialect.isFatal(e) || connection.isClosed()) {
        throw e;
      }
      LOG.debug(
          "{}: the server does not answer as expected: {}", owner.subject(), Errors.kindOf(e));
      return otherwise;
    }
  }

  /** Returns whether the session could write when it was opened. */
  public boolean wasBornWritable() {
    return bornWritable;
  }

  /** Notes that the pool will not lend it again. */
  public void retire() {
    retired = true;
  }

  public boolean isRetired() {
    return retired;
  }

  public void reconfigure(Settings settings) {
    statementTimeoutMillis = settings.statementTimeoutMillis();
  }

  /** Starts a loan. */
  public void lent() {
    if (requestBoundaries) {
      Background.attempt("begin a request", connection::beginRequest);
    }
  }

  /** Judges SQL that is about to be prepared or sent, and notes what it will leave behind. */
  @SuppressWarnings("ReferenceEquality") // Comparing the text would take as long as the look-up.
  public Verdict classify(@Nullable String sql) {
    Classified known = last;
    Verdict verdict = known.sql == sql ? known.verdict : lookUp(sql);
    if (!verdict.isClean() || verdict.controlsTransaction() || verdict.asksReadOnly()) {
      residue.noted(verdict);
    }
    return verdict;
  }

  private Verdict lookUp(@Nullable String sql) {
    if (sql == null) {
      return Verdict.READ; // For the driver to refuse.
    }
    Verdict verdict = classifier.classify(sql);
    if (sql.length() <= LONGEST_REMEMBERED_SQL) {
      last = new Classified(sql, verdict);
    }
    return verdict;
  }

  /** Returns whether a call made now, on this thread, has a deadline. */
  public boolean isTimed() {
    return statementTimeoutMillis != 0 || Deadline.current().isPresent();
  }

  @Nullable Deadline deadline() {
    long timeout = statementTimeoutMillis;
    Optional<Deadline> current = Deadline.current();
    return current.isPresent() || timeout == 0
        ? current.orElse(null)
        : Deadline.after(Duration.ofMillis(timeout));
  }

  Watch watch(Deadline deadline, Phase phase, boolean commits, @Nullable Statement statement) {
    Watch watch = new Watch(this, deadline, phase, commits, statement);
    if (!alarm.start(watch)) {
      if (phase.isWork) {
        Background.run(watch::expire);
      } else {
        watch.expire(); // With nothing to cancel, it only starts the grace.
      }
    }
    return watch;
  }

  /**
   * Makes the connection fit for the next borrower, after a loan has ended with no call running.
   *
   * @param used whether the borrower called the driver at all
   * @param closeChildren closes what the borrower left open; null if there is nothing
   * @return whether it may be lent again
   */
  public boolean tidy(boolean used, @Nullable Action<SQLException> closeChildren)
      throws SQLException {
    if (used) {
      if (closeChildren != null
          || residue.present
          || transaction.manual == autoCommit
          || transaction.isOpen()) {
        if (!removeResidue(closeChildren)) {
          return false;
        }
      }
      connection.clearWarnings();
      alarm.clear();
    }
    if (requestBoundaries) {
      Background.attempt("end a request", connection::endRequest);
    }
    return !lost;
  }

  private boolean removeResidue(@Nullable Action<SQLException> closeChildren) throws SQLException {
    if (lost || residue.isUnfit()) {
      return false;
    }
    bounded(
        () -> {
          if (closeChildren != null) {
            closeChildren.run();
          }
          residue.remove();
        });
    return true;
  }

  /** Takes note of what {@link #tidy} threw. */
  public void failedToTidy(Exception failure) {
    LOG.debug(
        "{} replaces a connection that it could not clean up: {}",
        owner.subject(),
        Errors.kindOf(failure));
    if (!severed && failure instanceof SQLException sql && dialect.isFatal(sql)) {
      owner.connectionLost(this, sql);
    }
  }

  /** Runs the pool's own calls on a borrower's thread, which they must not keep for long. */
  void bounded(Action<SQLException> calls) throws SQLException {
    Duration limit = owner.settings().validationTimeout();
    Deadline deadline =
        Deadline.current()
            .filter(current -> current.remaining().compareTo(limit) < 0)
            .orElseGet(() -> Deadline.after(limit));
    Watch watch = watch(deadline, Phase.ROLLBACK, false, null);
    boolean interrupted = Thread.interrupted();
    try {
      calls.run();
    } finally {
      watch.end(true, null);
      alarm.stop(watch);
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  // Health

  /** Returns whether it has to be validated before it is lent. */
  public boolean isSuspect() {
    return suspect || dialect.hasUnreadInput();
  }

  public boolean validate() throws SQLException {
    boolean valid = interceptor.vouches() || answers();
    if (valid) {
      suspect = false;
    }
    return valid;
  }

  private boolean answers() throws SQLException {
    Settings settings = owner.settings();
    String query = settings.connectionTestQuery();
    if (query == null) {
      // Rounded up, so that the pool's own limit comes first.
      return dialect.ping((int) Math.min(settings.validationTimeout().toSeconds(), 86_400) + 1);
    }
    try (Statement statement = connection.createStatement()) {
      statement.execute(query);
    }
    if (!autoCommit) {
      connection.rollback();
    }
    return true;
  }

  public void suspect() {
    suspect = true;
  }

  /** Returns whether {@link #suspect} was called since it last passed a check. */
  public boolean isUnderSuspicion() {
    return suspect;
  }

  /** Takes note of a failure that a driver is not meant to have. */
  void distrust(Throwable failure) {
    if (failure instanceof Error) {
      // Running out of memory or stack can leave half an answer unread.
      residue.replaceOnReturn();
    } else {
      suspect();
    }
  }

  public boolean isLost() {
    return lost;
  }

  void lose() {
    lost = true;
  }

  public String describe() {
    if (gate.isBusy()) {
      return transaction.committing ? "committing" : "running a query";
    }
    return transaction.pending ? "idle in transaction" : "idle";
  }

  /** Returns whether nobody can reach the connection except through a handle. */
  public boolean isReclaimable() {
    return !residue.hasEscaped() && !gate.isBusy();
  }

  // The end

  /** Asks the server to stop the running call, and returns whether the request went out. */
  @CanIgnoreReturnValue
  boolean cancel(@Nullable Statement statement) {
    return dialect.canCancel(statement)
        && Background.attempt("cancel a statement", () -> dialect.cancel(statement));
  }

  /** Frees any thread that is stuck in the driver, at the cost of the connection. Never blocks. */
  void sever() {
    lost = true;
    severed = true;
    if (!dialect.cutWire()) {
      Background.run(this::abortInDriver);
    }
  }

  private void abortInDriver() {
    Background.attempt("abort a connection", () -> connection.abort(Runnable::run));
  }

  /** Takes the connection from whoever has it. Never blocks; {@link #stop} follows. */
  public void revoke() {
    gate.end(gate.generation());
    // A running statement is cancelled first, which some drivers cannot do once they are closed.
    if (!gate.isBusy()) {
      sever();
    }
  }

  /** Ends what is still running and rolls back, so that the connection can be closed. */
  public void stop() {
    alarm.clear();
    if (gate.isBusy() && !lost) {
      lost = true; // First, so that what returns because of the cancel is not taken for a result.
      if (!transaction.committing) {
        awaitCancel();
      }
      sever();
    }
    if (severed && !dialect.cutWire()) {
      abortInDriver();
    }
    // Some drivers commit when they are closed.
    Background.attempt(
        "roll back before closing",
        () -> {
          if (!connection.isClosed() && (transaction.pending || !connection.getAutoCommit())) {
            dialect.rollback();
          }
        });
  }

  private void awaitCancel() {
    CountDownLatch sent = new CountDownLatch(1);
    Statement statement = calls.running;
    Background.run(
        () -> {
          cancel(statement);
          sent.countDown();
        });
    try {
      if (!sent.await(3 * Watch.GRACE.toMillis(), TimeUnit.MILLISECONDS)) {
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
    lost = false;
    severed = false;
    Action<SQLException> leftovers = closeLeftovers;
    if (leftovers != null) {
      closeLeftovers = null;
      Background.attempt("close a borrower's statements", leftovers);
    }
    residue.forgive();
    residue.remove();
  }
}
