package dev.cistern.internal.engine;

import dev.cistern.DestroyReason;
import dev.cistern.Use;
import dev.cistern.internal.lifecycle.Destroyer;
import dev.cistern.internal.lifecycle.Validator;
import dev.cistern.internal.state.PoolState;
import dev.cistern.internal.state.Slot;
import java.util.ArrayDeque;
import java.util.Optional;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/** Gives upkeep an open resource ahead of the waiters. See {@code Pool.inspect}. */
public final class Inspections<T> {
  private final PoolState<T> state;
  private final Validator<T> validator;
  private final Destroyer<T> destroyer;

  // Written under the pool's lock.
  private final Queue<Request<T>> requests = new ArrayDeque<>(0);
  private volatile boolean pending;
  private int unfinished;

  Inspections(PoolState<T> state, Validator<T> validator, Destroyer<T> destroyer) {
    this.state = state;
    this.validator = validator;
    this.destroyer = destroyer;
  }

  /** Returns whether a slot may be in the hands of an inspection. Needs the lock. */
  boolean isActive() {
    return unfinished > 0;
  }

  boolean isPending() {
    return pending;
  }

  public <R extends @Nullable Object, E extends Exception> Optional<R> inspect(
      long maxWait, Use<T, R, E> work) throws E, InterruptedException {
    Request<T> request = new Request<>();
    state.change(() -> ask(request));
    boolean sound = true;
    try {
      state.lock.await(() -> request.slot != null || !state.isLending(), maxWait);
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
      state.change(() -> finish(request, keep));
    }
  }

  /** Hands idle slots to the requests. Needs the lock. */
  void serve() {
    for (int i = 0; pending && i < state.slots.size(); i++) {
      Slot<T> slot = state.slots.all()[i];
      if (Slot.isClaimable(slot.word()) && slot.move(Slot.IDLE, Slot.CHECKING, 0) >= 0) {
        requests.remove().slot = slot;
        pending = !requests.isEmpty();
      }
    }
  }

  private void ask(Request<T> request) {
    requests.add(request);
    unfinished++;
    pending = true;
    state.slots.flagAll(Slot.FORCE_SLOW_PATH);
  }

  private void finish(Request<T> request, boolean keep) {
    unfinished--;
    requests.remove(request);
    pending = !requests.isEmpty();
    if (request.slot != null && keep) {
      request.slot.move(Slot.CHECKING, Slot.IDLE, 0);
    } else if (request.slot != null) {
      destroyer.destroy(request.slot, Slot.CHECKING, DestroyReason.INVALID);
      validator.suspectAll();
    }
  }

  private static final class Request<T> {
    private volatile @Nullable Slot<T> slot;
  }
}
