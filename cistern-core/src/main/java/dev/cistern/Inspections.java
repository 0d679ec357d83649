package dev.cistern;

import java.util.ArrayDeque;
import java.util.Optional;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/** Gives upkeep an open resource ahead of the waiters. See {@link Pool#inspect}. */
final class Inspections<T> {
  private final Engine<T> engine;

  // Written under the pool's lock.
  private final Queue<Request<T>> requests = new ArrayDeque<>(0);
  private volatile boolean pending;

  Inspections(Engine<T> engine) {
    this.engine = engine;
  }

  boolean isPending() {
    return pending;
  }

  <R extends @Nullable Object, E extends Exception> Optional<R> inspect(
      long maxWait, Use<T, R, E> work) throws E, InterruptedException {
    Request<T> request = new Request<>();
    engine.change(() -> ask(request));
    boolean sound = true;
    try {
      engine.lock.await(() -> request.slot != null || !engine.isLending(), maxWait);
      Slot<T> slot = request.slot;
      if (slot == null) {
        return Optional.empty();
      }
      sound = false;
      R result = work.apply(slot.resource);
      sound = true;
      return Optional.ofNullable(result);
    } finally {
      boolean keep = sound;
      engine.change(() -> finish(request, keep));
    }
  }

  /** Hands idle slots to the requests. Needs the lock. */
  void serve() {
    for (int i = 0; pending && i < engine.slots.size(); i++) {
      Slot<T> slot = engine.slots.all()[i];
      if (Slot.isClaimable(slot.word) && slot.move(Slot.IDLE, Slot.CHECKING, 0) >= 0) {
        requests.remove().slot = slot;
        pending = !requests.isEmpty();
      }
    }
  }

  private void ask(Request<T> request) {
    requests.add(request);
    pending = true;
    engine.slots.flagAll(Slot.ATTEND);
  }

  private void finish(Request<T> request, boolean keep) {
    requests.remove(request);
    pending = !requests.isEmpty();
    if (request.slot != null && keep) {
      request.slot.move(Slot.CHECKING, Slot.IDLE, 0);
    } else if (request.slot != null) {
      engine.disposer.destroy(request.slot, Slot.CHECKING, DestroyReason.INVALID);
      engine.checker.suspectAll();
    }
  }

  private static final class Request<T> {
    volatile @Nullable Slot<T> slot;
  }
}
