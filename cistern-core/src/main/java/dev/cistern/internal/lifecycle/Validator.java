package dev.cistern.internal.lifecycle;

import dev.cistern.DestroyReason;
import dev.cistern.Lifecycle;
import dev.cistern.internal.lifecycle.LifecycleTask.Kind;
import dev.cistern.internal.lifecycle.LifecycleTask.Mark;
import dev.cistern.internal.state.PoolState;
import dev.cistern.internal.state.Slot;
import org.jspecify.annotations.Nullable;

/**
 * Validates resources. What kills one usually kills all, so when one that nobody suspected fails or
 * stalls, every other is validated before it is lent again. Needs the lock.
 */
public record Validator<T>(
    PoolState<T> state,
    Lifecycle<T> lifecycle,
    LifecycleTasks tasks,
    Destroyer<T> destroyer,
    OutageLog outage) {

  public void suspectAll() {
    if (state.validates) {
      state.slots.suspectAll();
    }
  }

  /** Starts to validate a slot, unless someone has borrowed it. */
  public boolean validateIdle(Slot<T> slot) {
    return start(slot, slot.move(Slot.IDLE, Slot.CHECKING, Slot.SUSPECT));
  }

  /** Starts to validate a slot that a borrower claimed and distrusts. Takes the lock itself. */
  public void validateClaimed(Slot<T> slot, long lease) {
    state.change(
        () -> {
          if (slot.isLentAs(lease)) {
            start(slot, slot.move(Slot.LENT, Slot.CHECKING, Slot.SUSPECT));
          }
        });
  }

  private boolean start(Slot<T> slot, long before) {
    if (before < 0) {
      return false;
    }
    boolean routine = !Slot.has(before, Slot.SUSPECT);
    long limit = state.config().validationTimeout();
    LifecycleTask task =
        new LifecycleTask(
            Kind.VALIDATE, limit, state.scheduler, cut -> abandon(cut, slot, routine));
    task.mark(Mark.SUSPECT_ALL_ON_FAILURE, routine);
    tasks.start(
        task,
        () -> lifecycle.validate(slot.resource),
        (valid, thrown) -> state.change(() -> finish(task, slot, valid != null && valid, thrown)));
    return true;
  }

  private void finish(LifecycleTask task, Slot<T> slot, boolean valid, @Nullable Throwable why) {
    tasks.end(task);
    if (task.is(Mark.CUT)) {
      // Only now, as destroying it under a running validate could be unsafe.
      destroyer.destroyUnpooled(slot.resource, slot.retireReason(), /* abandoned= */ true);
    } else if (valid) {
      state.offer(slot, state.now());
    } else {
      destroyer.destroy(slot, Slot.CHECKING, DestroyReason.INVALID);
      if (task.is(Mark.SUSPECT_ALL_ON_FAILURE)) {
        suspectAll();
        outage.foundDead(why == null ? "it failed its check" : why.toString());
      }
    }
  }

  private void abandon(LifecycleTask task, Slot<T> slot, boolean routine) {
    slot.retire(DestroyReason.INVALID);
    slot.move(Slot.CHECKING, Slot.DEAD, 0);
    state.slots.remove(slot);
    destroyer.abortSoon(slot.resource);
    if (task.is(Mark.SUSPECT_ALL_ON_FAILURE)) {
      task.mark(Mark.SUSPECT_ALL_ON_FAILURE, false);
      suspectAll();
    }
    if (routine) {
      outage.foundDead("it gave no answer");
    }
  }
}
