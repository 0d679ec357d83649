package dev.cistern.jdbc.internal.watch;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.cistern.Deadline;
import dev.cistern.internal.util.Backoff;
import dev.cistern.internal.util.Nanos;
import dev.cistern.jdbc.internal.dialect.Backend;
import dev.cistern.jdbc.internal.session.Quietly;
import dev.cistern.jdbc.internal.session.SessionOwner;
import dev.cistern.jdbc.internal.session.SqlCall;
import dev.cistern.jdbc.internal.session.Turns;
import java.sql.SQLException;
import java.sql.SQLTransientConnectionException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The backends of connections that were closed in mid-call. They go on using the server, so they
 * count against twice the pool's size until they are gone.
 *
 * <p>Each is told to end, unless it is working on something that may commit: ending a commit that
 * waits for a standby would show its rows before the standby has them.
 *
 * <p>A pooler hides which backend it was. Such a one is never told to end, and counts for as long
 * as the server has a statement that is old enough to be its own.
 */
public final class AbandonedBackends {
  private static final Backoff PAUSE = new Backoff(SECONDS.toNanos(1), SECONDS.toNanos(30), 0);

  /** After this long a look or a login counts as stalled, and another may start beside it. */
  private static final long STALLED = MILLISECONDS.toNanos(500);

  private final SessionOwner owner;
  private final ServerProbe probe;

  /** Whether each may commit. */
  private final Map<Backend, Boolean> backends = new ConcurrentHashMap<>();

  /** When each of those behind a pooler was abandoned, oldest first. */
  private final Queue<Long> hidden = new ConcurrentLinkedQueue<>();

  private final AtomicInteger looks = new AtomicInteger();
  private final Turns turns;

  // Guarded by this, under which nothing blocks.
  private final List<Deadline> logins = new ArrayList<>();
  private CompletableFuture<Boolean> look = CompletableFuture.completedFuture(true);
  private long lookedAt;

  public AbandonedBackends(SessionOwner owner, ServerProbe probe) {
    this.owner = owner;
    this.probe = probe;
    this.turns = new Turns(owner.scheduler(), this::pause, () -> true, this::lookInTurn);
  }

  public int count() {
    return backends.size() + hidden.size();
  }

  public synchronized void add(Backend backend, boolean mayCommit) {
    backends.put(backend, mayCommit);
    looks.set(0);
    turns.start();
  }

  /** Adds one behind a pooler in front of PostgreSQL. */
  public synchronized void addHidden() {
    hidden.add(owner.scheduler().nanoTime());
    looks.set(0);
    turns.start();
  }

  private long pause() {
    return count() == 0 || probe.isClosed() ? Nanos.FOREVER : PAUSE.after(looks.incrementAndGet());
  }

  private void lookInTurn() {
    awaitLook(20 * STALLED);
  }

  /**
   * Logs in, if the server has room for it.
   *
   * @param open counts the pool's open connections
   */
  public <T> T admit(IntSupplier open, SqlCall<T> login) throws SQLException {
    turns.start(); // A full heap may have kept add from it.
    Deadline turn = tryEnter(open);
    if (turn == null) {
      awaitLook(STALLED / 2);
      turn = tryEnter(open);
    }
    if (turn == null) {
      throw new SQLTransientConnectionException(
          "The server still has %d backends of connections that were closed in mid-call, probably commits that wait for a lock or a standby. No more are opened until they end"
              .formatted(count()),
          "08004");
    }
    try {
      return login.call();
    } finally {
      synchronized (this) {
        logins.remove(turn);
      }
    }
  }

  private synchronized @Nullable Deadline tryEnter(IntSupplier open) {
    // The open ones first: a backend is added here before it leaves them.
    long used =
        open.getAsInt() + logins.stream().filter(login -> !login.isExpired()).count() + count();
    if (count() > 0 && used >= 2L * owner.settings().maximumPoolSize()) {
      return null;
    }
    Deadline turn = owner.after(4 * STALLED);
    logins.add(turn);
    return turn;
  }

  private void awaitLook(long nanos) {
    try {
      startLook().get(nanos, NANOSECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    } catch (ExecutionException | TimeoutException e) {
      // Another look follows.
    }
  }

  private synchronized CompletableFuture<Boolean> startLook() {
    long now = owner.scheduler().nanoTime();
    if (look.isDone() || now - lookedAt > STALLED) {
      lookedAt = now;
      look =
          CompletableFuture.supplyAsync(
              () -> Quietly.attempt("look for abandoned backends", this::prune), owner.scheduler());
    }
    return look;
  }

  private void prune() throws SQLException {
    pruneKnown();
    pruneHidden();
  }

  private void pruneHidden() throws SQLException {
    List<Long> times = List.copyOf(hidden);
    if (times.isEmpty() || probe.isClosed()) {
      return;
    }
    long now = owner.scheduler().nanoTime();
    Queue<Long> ages = probe.ask(BackendQueries::agesOfWaiting);
    for (Long time : times) {
      if (!ages.isEmpty() && ages.element() >= now - time) {
        ages.remove();
      } else {
        hidden.remove(time);
      }
    }
  }

  private void pruneKnown() throws SQLException {
    Map<Backend, Boolean> known = Map.copyOf(backends);
    if (known.isEmpty() || probe.isClosed()) {
      return;
    }
    probe.ask(
        connection -> {
          BackendQueries.find(connection, known.keySet())
              .forEach(
                  (backend, seen) -> {
                    boolean working = seen.state() == Sighting.State.WORKING;
                    if (seen.state() == Sighting.State.WAITING_FOR_CLIENT
                        || (working && Boolean.FALSE.equals(known.get(backend)))) {
                      Quietly.attempt(
                          "end an abandoned backend",
                          () -> BackendQueries.terminate(connection, backend));
                    }
                    if (!working) {
                      backends.remove(backend);
                    }
                  });
          return true;
        });
  }
}
