package dev.cistern.http;

import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;

/**
 * Bounds the threads of asynchronous calls. Each origin has its own lane, so a slow host delays no
 * other, and calls beyond a lane's width wait in order without a thread.
 */
final class Lanes {
  private static final class Lane {
    final Queue<Runnable> queued = new ArrayDeque<>(0);
    int running;
  }

  private final int width;
  // Guarded by this.
  private final Map<Origin, Lane> lanes = new HashMap<>();

  Lanes(int width) {
    this.width = width;
  }

  /** Runs a task, which must call {@link #leave} once. */
  void enter(Origin origin, Runnable task) {
    synchronized (this) {
      Lane lane = lanes.computeIfAbsent(origin, key -> new Lane());
      if (lane.running == width) {
        lane.queued.add(task);
        return;
      }
      lane.running++;
    }
    Workers.SHARED.execute(task);
  }

  void leave(Origin origin) {
    Runnable next;
    synchronized (this) {
      Lane lane = Objects.requireNonNull(lanes.get(origin));
      next = lane.queued.poll();
      if (next == null && --lane.running == 0) {
        lanes.remove(origin);
      }
    }
    if (next != null) {
      Workers.SHARED.execute(next);
    }
  }
}
