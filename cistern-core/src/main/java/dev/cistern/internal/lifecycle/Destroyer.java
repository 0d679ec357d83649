package dev.cistern.internal.lifecycle;

import dev.cistern.DestroyReason;
import dev.cistern.Lifecycle;
import dev.cistern.internal.lifecycle.LifecycleTask.Kind;
import dev.cistern.internal.lifecycle.LifecycleTask.Mark;
import dev.cistern.internal.state.PoolState;
import dev.cistern.internal.state.Slot;

/** Destroys resources, each once. A resource keeps its place until that ends. Needs the lock. */
public record Destroyer<T>(
    PoolState<T> state, Lifecycle<T> lifecycle, LifecycleTasks tasks, Capacity capacity) {

  /** Destroys a slot if it is still in the state {@code from}, and returns whether it was. */
  public boolean destroy(Slot<T> slot, int from, DestroyReason reason) {
    boolean owned = slot.move(from, Slot.DEAD, 0) >= 0;
    if (owned) {
      state.slots.removeDead();
      destroyUnpooled(slot.resource, reason, /* abandoned= */ false);
    } else {
      capacity.endDestroy(reason);
    }
    return owned;
  }

  /** Destroys a slot that was taken from its borrower, who may be in the middle of using it. */
  public void abortAndDestroy(Slot<T> slot, DestroyReason reason) {
    state.slots.removeDead();
    start(slot.resource, reason, /* abandoned= */ false, /* abortFirst= */ true);
  }

  /** Destroys a resource that has no slot. That of an abandoned task takes no place either. */
  void destroyUnpooled(T resource, DestroyReason reason, boolean abandoned) {
    start(resource, reason, abandoned, /* abortFirst= */ false);
  }

  void abortSoon(T resource) {
    state.runLater(() -> abort(resource));
  }

  private void start(T resource, DestroyReason reason, boolean abandoned, boolean abortFirst) {
    LifecycleTask task =
        new LifecycleTask(
            Kind.DESTROY,
            null,
            state.config().validationTimeout(),
            state.scheduler,
            cut -> {
              abortSoon(resource);
              capacity.endDestroy(reason);
            });
    task.mark(Mark.ABANDONED, abandoned);
    tasks.start(
        task,
        () -> {
          if (abortFirst) {
            abort(resource);
          }
          lifecycle.destroy(resource);
          return true;
        },
        (done, thrown) -> {
          if (thrown != null) {
            abort(resource);
            state.warnRarely("could not destroy a %s cleanly", thrown);
          }
          state.monitor.destroyed(reason);
          state.change(() -> destroyed(task, reason));
        });
  }

  private void destroyed(LifecycleTask task, DestroyReason reason) {
    tasks.end(task);
    if (!task.is(Mark.CUT)) {
      capacity.endDestroy(reason);
    }
  }

  private void abort(T resource) {
    try {
      lifecycle.abort(resource);
    } catch (Throwable e) {
      state.warnRarely("could not abort a %s", e);
    }
  }
}
