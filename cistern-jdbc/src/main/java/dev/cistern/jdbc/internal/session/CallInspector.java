package dev.cistern.jdbc.internal.session;

import dev.cistern.jdbc.internal.dialect.Backend;
import dev.cistern.jdbc.internal.dialect.Dialect;
import java.sql.Statement;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** Tells other threads what a session's borrower is doing, and lets them stop it. */
public final class CallInspector implements Link {
  private record Blocked(String by, long work) {}

  private final SessionOwner owner;
  private final Dialect dialect;
  private final CallGate gate;
  private final SessionHealth health;
  private final TransactionState transaction;
  private final CallExecutor executor;
  private final @Nullable Backend backend;
  private volatile @Nullable Blocked blocked;

  CallInspector(
      SessionOwner owner,
      Dialect dialect,
      CallGate gate,
      SessionHealth health,
      TransactionState transaction,
      CallExecutor executor,
      @Nullable Backend backend) {
    this.owner = owner;
    this.dialect = dialect;
    this.gate = gate;
    this.health = health;
    this.transaction = transaction;
    this.executor = executor;
    this.backend = backend;
  }

  @Override
  public @Nullable Backend backend() {
    return dialect.hasSwapped() ? null : backend;
  }

  @Override
  public long silentIn() {
    return gate.isBusy() ? dialect.blockedIn() : 0;
  }

  @Override
  public long answers() {
    return dialect.answers();
  }

  @Override
  public void setBlockedBy(@Nullable String backends) {
    blocked = backends == null ? null : new Blocked(backends, executor.workCount());
  }

  @Nullable String blockedBy() {
    Blocked found = blocked;
    return found != null && gate.isBusy() && found.work == executor.workCount() ? found.by : null;
  }

  /** Returns the SQL that the borrower ran last. */
  @Nullable String maskedSql() {
    return executor.lastSql().masked(dialect.syntax());
  }

  @Override
  public void endSilentCall() {
    health.wentSilent();
    health.abandon(executor.mayCommit());
    owner.connectionLost(health, null);
  }

  /** Cancels the running statement, but never a commit. */
  boolean cancel(BooleanSupplier stillHeld) {
    Statement statement = executor.running();
    long work = executor.workCount();
    if (!gate.isBusy() || !dialect.canCancel(statement)) {
      return false;
    }
    CompletableFuture<Boolean> sent = new CompletableFuture<>();
    // First, so that whatever follows this call waits until the request can no longer hit it.
    health.expectCancel(sent);
    boolean running =
        gate.isBusy()
            && work == executor.workCount()
            && !transaction.isCommitting()
            && stillHeld.getAsBoolean();
    if (running) {
      health.cancelFromOutside();
    }
    sent.complete(!running || health.cancel(statement));
    return running;
  }
}
