package dev.cistern.jdbc.internal.session;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.cistern.Action;
import dev.cistern.Deadline;
import dev.cistern.Registration;
import dev.cistern.internal.access.Deadlines;
import dev.cistern.internal.util.Nanos;
import dev.cistern.jdbc.internal.dialect.Dialect;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Gives a {@link CallWatchdog} to each call that is still running when its deadline draws near.
 *
 * <p>Nearly every call ends long before that, and must cost no clock, timer or atomic operation. So
 * the session has one {@link Period}, which ends before the deadlines that it covers, and a call
 * only writes the period's id into {@link #active}. When the period ends, it is withdrawn, and a
 * little later, when both writes are visible to all, the timer adopts the call that is still there.
 * A call that finds its period withdrawn asks, under the lock, whether it was adopted.
 *
 * <p>A call whose deadline is too near for a period, or that runs beside another, is watched from
 * its start.
 */
public final class WatchdogTimer {
  /** The token of a call that has no deadline. */
  static final long UNTIMED = 0;

  /** In place of a token: the deadline has expired, and the call is work. */
  static final long REFUSED = Long.MIN_VALUE;

  /** How much earlier than a deadline its period ends, which is how late the timer may be. */
  private static final long MARGIN = MILLISECONDS.toNanos(30);

  private static final long UNTIL_VISIBLE = MILLISECONDS.toNanos(2);
  private static final long LONGEST_PERIOD = SECONDS.toNanos(1);
  private static final CallKind[] KINDS = CallKind.values();
  private static final int COMMITS = 1 << 8;
  private static final int DURABLE = 1 << 9;
  private static final VarHandle ACTIVE = CallGate.field(MethodHandles.lookup(), "active");

  /** It covers the deadlines that expire after {@code safeUntil}. */
  private record Period(long id, long safeUntil) {}

  private record Watched(CallWatchdog watchdog, Registration timer) {}

  private final SessionHealth health;
  private final Dialect dialect;
  private final SessionOwner owner;

  private volatile @Nullable Period period;
  private volatile long statementTimeoutMillis;

  // The call that is running in a period. The write to "active" publishes the others.
  private volatile long active;
  private @Nullable Deadline deadline;
  private @Nullable Statement statement;
  private int traits;

  // Guarded by this. A token is a period's id, or negative.
  private final Map<Long, Watched> watched = new HashMap<>(2);
  private long lastId;

  WatchdogTimer(SessionHealth health, Dialect dialect, SessionOwner owner) {
    this.health = health;
    this.dialect = dialect;
    this.owner = owner;
  }

  public void setStatementTimeout(long millis) {
    statementTimeoutMillis = millis;
  }

  /** Returns the deadline of a call that is made now, on this thread. */
  public @Nullable Deadline deadline() {
    Deadline current = Deadlines.current();
    long timeout = statementTimeoutMillis;
    return current != null || timeout == 0 ? current : owner.after(MILLISECONDS.toNanos(timeout));
  }

  @SuppressWarnings("EnumOrdinal") // Storing a number takes no barrier of the garbage collector.
  static int traits(CallKind kind, boolean commits, boolean durable) {
    return kind.ordinal() | (commits ? COMMITS : 0) | (durable ? DURABLE : 0);
  }

  /** Returns a token for {@link #end}, or {@link #REFUSED}. */
  long begin(Deadline deadline, int traits, @Nullable Statement statement) {
    Period now = period;
    if (now != null
        && Deadlines.remaining(deadline, now.safeUntil) > 0
        && tryEnter(now, deadline, traits, statement)) {
      return now.id;
    }
    return beginSlowly(deadline, traits, statement);
  }

  @SuppressWarnings("ReferenceEquality")
  private boolean tryEnter(
      Period now, Deadline deadline, int traits, @Nullable Statement statement) {
    if (active != 0) {
      return false;
    }
    if (this.deadline != deadline) {
      this.deadline = deadline;
    }
    if (this.statement != statement) {
      this.statement = statement;
    }
    this.traits = traits;
    ACTIVE.setRelease(this, now.id);
    if (period == now) {
      return true;
    }
    // The thread may have been off its processor for any time since it looked.
    active = 0;
    return takeAdopted(now.id);
  }

  /** Keeps the token of a call that was adopted before it had begun. */
  private synchronized boolean takeAdopted(long token) {
    return watched.containsKey(token);
  }

  private synchronized long beginSlowly(
      Deadline deadline, int traits, @Nullable Statement statement) {
    long left = Deadlines.remaining(deadline);
    if (left == 0 && KINDS[traits & 0xFF].isWork) {
      return REFUSED;
    }
    if (left > 2 * MARGIN && active == 0) {
      long length = Math.min(left - 2 * MARGIN, LONGEST_PERIOD);
      Period next = new Period(++lastId, owner.scheduler().nanoTime() + length + MARGIN);
      // The timer first: if the heap is full, a period without one would cover all later calls.
      owner.scheduler().schedule(length, () -> withdraw(next));
      period = next;
      if (tryEnter(next, deadline, traits, statement)) {
        return next.id;
      }
    }
    long token = -1 * ++lastId;
    watch(token, deadline, traits, statement);
    return token;
  }

  private void watch(long token, Deadline deadline, int traits, @Nullable Statement statement) {
    CallWatchdog watchdog =
        new CallWatchdog(
            health,
            dialect,
            owner,
            deadline,
            KINDS[traits & 0xFF],
            (traits & COMMITS) != 0,
            (traits & DURABLE) != 0,
            statement);
    watched.put(token, new Watched(watchdog, deadline.onExpiry(watchdog::expire)));
  }

  @SuppressWarnings("ReferenceEquality")
  private synchronized void withdraw(Period ended) {
    if (period == ended) {
      period = null;
    }
    owner.scheduler().schedule(UNTIL_VISIBLE, () -> adopt(ended.id));
  }

  private synchronized void adopt(long id) {
    if (active == id && !watched.containsKey(id)) {
      watch(id, requireNonNull(deadline), traits, statement);
    }
  }

  /** Returns the call's watchdog, if it has got one. The caller must tell it how the call ended. */
  @Nullable CallWatchdog end(long token) {
    if (token > 0) {
      if (active == token) {
        ACTIVE.setRelease(this, 0L);
      }
      Period now = period;
      if (now != null && now.id == token) {
        return null;
      }
    }
    return token == UNTIMED ? null : endSlowly(token);
  }

  private synchronized @Nullable CallWatchdog endSlowly(long token) {
    Watched call = watched.remove(token);
    if (call == null) {
      return null;
    }
    call.timer.cancel();
    return call.watchdog;
  }

  /** Runs the pool's own calls within validationTimeout and the thread's deadline. */
  void bounded(Action<SQLException> calls) throws SQLException {
    long limit = Nanos.of(owner.settings().validationTimeout());
    Deadline current = Deadlines.current();
    Period now = period;
    long time = now == null ? owner.scheduler().nanoTime() : now.safeUntil;
    boolean earlier = current != null && Deadlines.remaining(current, time) < limit;
    long token =
        begin(
            earlier ? requireNonNull(current) : owner.after(limit),
            traits(CallKind.ROLLBACK, false, false),
            null);
    boolean interrupted = Thread.interrupted();
    try {
      calls.run();
    } finally {
      CallWatchdog watchdog = end(token);
      if (watchdog != null) {
        watchdog.end(true, null);
      }
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }
}
