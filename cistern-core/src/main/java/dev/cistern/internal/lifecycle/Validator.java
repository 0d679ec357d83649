package dev.cistern.internal.lifecycle;

import dev.cistern.DestroyReason;
import dev.cistern.Lifecycle;
import dev.cistern.internal.lifecycle.LifecycleTask.Kind;
import dev.cistern.internal.lifecycle.LifecycleTask.Mark;
import dev.cistern.internal.state.PoolState;
import dev.cistern.internal.state.Slot;
import java.util.concurrent.Callable;
import java.util.function.Consumer;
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

  /**
   * Runs a task on a slot that has just been returned. If the task says that the resource is fit,
   * {@code keep} runs under the lock. Otherwise this resource alone is destroyed.
   */
  public void recycle(Slot<T> slot, Callable<Boolean> body, Runnable keep) {
    if (slot.move(Slot.RETURNING, Slot.CHECKING, Slot.TIMED | Slot.LONG_HOLD) < 0) {
      return; // The pool closed and took it back.
    }
    LifecycleTask task =
        newTask(Kind.RECYCLE, slot, cut -> abandon(slot, DestroyReason.RESET_FAILED));
    tasks.start(
        task,
        body,
        (fit, thrown) -> {
          state.change(
              () -> {
                if (finish(task, slot, fit, DestroyReason.RESET_FAILED)) {
                  keep.run();
                }
              });
          if (thrown != null) {
            state.warnRarely("could not reset a %s, and destroys it", thrown);
          }
        });
  }

  private boolean start(Slot<T> slot, long before) {
    if (before < 0) {
      return false;
    }
    boolean routine = !Slot.has(before, Slot.SUSPECT);
    LifecycleTask task =
        newTask(
            Kind.VALIDATE,
            slot,
            cut -> {
              abandon(slot, DestroyReason.INVALID);
              foundDead(cut, routine, "it gave no answer");
            });
    task.mark(Mark.SUSPECT_ALL_ON_FAILURE, routine);
    tasks.start(
        task,
        () -> lifecycle.validate(slot.resource),
        (valid, thrown) -> state.change(() -> validated(task, slot, valid, thrown)));
    return true;
  }

  private LifecycleTask newTask(Kind kind, Slot<T> slot, Consumer<LifecycleTask> onCut) {
    return new LifecycleTask(
        kind, slot, state.config().validationTimeout(), state.scheduler, onCut);
  }

  private void validated(
      LifecycleTask task, Slot<T> slot, @Nullable Boolean valid, @Nullable Throwable why) {
    if (finish(task, slot, valid, DestroyReason.INVALID)) {
      state.offer(slot, state.now());
    } else if (task.is(Mark.SUSPECT_ALL_ON_FAILURE)) {
      foundDead(task, /* log= */ true, why == null ? "it failed its check" : why.toString());
    }
  }

  /** Ends a task, and returns whether its resource is fit. If not, it is destroyed. */
  private boolean finish(
      LifecycleTask task, Slot<T> slot, @Nullable Boolean fit, DestroyReason otherwise) {
    tasks.end(task);
    if (task.is(Mark.CUT)) {
      // Only now, as destroying it under the running task could be unsafe.
      destroyer.destroyUnpooled(slot.resource, slot.retireReason(), /* abandoned= */ true);
    } else if (fit != null && fit) {
      return true;
    } else {
      destroyer.destroy(slot, Slot.CHECKING, otherwise);
    }
    return false;
  }

  private void abandon(Slot<T> slot, DestroyReason reason) {
    slot.retire(reason);
    slot.move(Slot.CHECKING, Slot.DEAD, 0);
    state.slots.removeDead();
    destroyer.abortSoon(slot.resource);
  }

  private void foundDead(LifecycleTask task, boolean log, String why) {
    if (task.is(Mark.SUSPECT_ALL_ON_FAILURE)) {
      task.mark(Mark.SUSPECT_ALL_ON_FAILURE, false);
      suspectAll();
    }
    if (log) {
      outage.foundDead(why);
    }
  }
}
