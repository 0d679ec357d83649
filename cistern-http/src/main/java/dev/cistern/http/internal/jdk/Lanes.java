package dev.cistern.http.internal.jdk;

import dev.cistern.http.internal.call.Origin;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * Bounds the threads of asynchronous calls. Each origin has its own lane, so a slow host delays no
 * other. Calls beyond a lane's width, or beyond the threads of all lanes, wait in order without
 * one.
 */
final class Lanes {
  /** Admits so many tasks at a time. */
  private static final class Gate {
    final Queue<Runnable> queued = new ArrayDeque<>(0);
    long admitted;

    boolean admit(Runnable task, long width) {
      if (admitted == width) {
        queued.add(task);
        return false;
      }
      admitted++;
      return true;
    }

    /** Returns the task that takes the place, if any. */
    @Nullable Runnable leave() {
      Runnable next = queued.poll();
      if (next == null) {
        admitted--;
      }
      return next;
    }
  }

  /** Threads beyond the connections, so that some calls queue in the pool and get its diagnosis. */
  private static final long SPARE = 4;

  private final Executor workers;
  private final long width;
  private final long threads;
  // Guarded by this.
  private final Map<Origin, Gate> lanes = new HashMap<>();
  private final Gate all = new Gate();

  Lanes(int maxPerHost, int maxTotal, Executor workers) {
    this.workers = workers;
    this.width = maxPerHost + SPARE;
    // Enough that threads run out only when connections have.
    this.threads = maxTotal + SPARE * (maxTotal / maxPerHost + 1L);
  }

  /** Runs a task, which must call {@link #leave} once. */
  void enter(Origin origin, Runnable task) {
    synchronized (this) {
      if (!lanes.computeIfAbsent(origin, key -> new Gate()).admit(task, width)
          || !all.admit(task, threads)) {
        return;
      }
    }
    workers.execute(task);
  }

  void leave(Origin origin) {
    Runnable next;
    synchronized (this) {
      Gate lane = Objects.requireNonNull(lanes.get(origin));
      Runnable behind = lane.leave();
      if (behind != null) {
        all.queued.add(behind);
      } else if (lane.admitted == 0) {
        lanes.remove(origin);
      }
      next = all.leave();
    }
    if (next != null) {
      workers.execute(next);
    }
  }
}
