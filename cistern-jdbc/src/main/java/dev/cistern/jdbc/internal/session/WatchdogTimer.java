package dev.cistern.jdbc.internal.session;

import static java.util.Objects.requireNonNull;

import dev.cistern.Action;
import dev.cistern.Deadline;
import dev.cistern.Registration;
import dev.cistern.internal.util.Nanos;
import dev.cistern.jdbc.internal.dialect.Dialect;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Starts a {@link CallWatchdog} for each call under a deadline, and wakes the one that is running
 * when the deadline expires. The calls of a borrow nearly always share one deadline, so they share
 * one timer: setting it costs more than fetching a row.
 */
public final class WatchdogTimer {
  private final SessionHealth health;
  private final Dialect dialect;
  private final SessionOwner owner;
  private final AtomicReference<@Nullable CallWatchdog> watched = new AtomicReference<>();

  /** The timers of calls that run beside the watched one, on other threads. */
  private final Map<CallWatchdog, Registration> others = new ConcurrentHashMap<>(2);

  private volatile long statementTimeoutMillis;

  // Written by the call that holds "watched", and when no call can run.
  private @Nullable Deadline setFor;
  private @Nullable Registration timer;

  WatchdogTimer(SessionHealth health, Dialect dialect, SessionOwner owner) {
    this.health = health;
    this.dialect = dialect;
    this.owner = owner;
  }

  public void setStatementTimeout(long millis) {
    statementTimeoutMillis = millis;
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
        : owner.after(TimeUnit.MILLISECONDS.toNanos(timeout));
  }

  CallWatchdog start(
      Deadline deadline, CallKind kind, boolean commits, @Nullable Statement statement) {
    CallWatchdog watch =
        new CallWatchdog(health, dialect, owner, deadline, kind, commits, statement);
    if (!watched.compareAndSet(null, watch)) {
      others.put(watch, deadline.onExpiry(watch::expire));
    } else if (!deadline.equals(setFor)) {
      clear();
      setFor = deadline;
      timer = deadline.onExpiry(() -> expire(deadline));
    }
    // Read after the watch is in place: a timer that fired without seeing it means expiry.
    if (deadline.isExpired()) {
      if (kind.isWork) {
        owner.scheduler().execute(watch::expire);
      } else {
        watch.expire(); // With nothing to cancel, it only starts the grace period.
      }
    }
    return watch;
  }

  void stop(CallWatchdog watch) {
    if (watch.equals(watched.get())) {
      watched.setRelease(null);
    } else {
      requireNonNull(others.remove(watch)).cancel();
    }
  }

  /** Runs the pool's own calls within validationTimeout and the thread's deadline. */
  void bounded(Action<SQLException> calls) throws SQLException {
    Duration limit = owner.settings().validationTimeout();
    Deadline deadline =
        Deadline.current()
            .filter(current -> current.remaining().compareTo(limit) < 0)
            .orElseGet(() -> owner.after(Nanos.of(limit)));
    CallWatchdog watch = start(deadline, CallKind.ROLLBACK, false, null);
    boolean interrupted = Thread.interrupted();
    try {
      calls.run();
    } finally {
      watch.end(true, null);
      stop(watch);
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  void clear() {
    Registration running = timer;
    if (running != null) {
      running.cancel();
      timer = null;
      setFor = null;
    }
  }

  private void expire(Deadline deadline) {
    CallWatchdog watch = watched.get();
    if (watch != null && watch.deadline.equals(deadline)) {
      watch.expire();
    }
  }
}
