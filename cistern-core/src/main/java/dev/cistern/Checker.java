package dev.cistern;

import dev.cistern.Call.Kind;
import org.jspecify.annotations.Nullable;

/**
 * Validates resources. What kills one usually kills all, so when one that nobody suspected fails or
 * stalls, every other is checked before it is lent again. Guarded by the pool's lock.
 */
final class Checker<T> {
  private final Engine<T> engine;

  Checker(Engine<T> engine) {
    this.engine = engine;
  }

  void suspectAll() {
    if (engine.validates) {
      engine.opener.suspicions++;
      engine.slots.flagAll(Slot.SUSPECT);
    }
  }

  /** Starts to validate a slot, unless someone has borrowed it. */
  boolean checkIdle(Slot<T> slot, long now) {
    return start(slot, slot.move(Slot.IDLE, Slot.CHECKING, Slot.SUSPECT), now);
  }

  /** Starts to validate a slot that a borrower claimed and distrusts. Takes the lock itself. */
  void checkClaimed(Slot<T> slot, long lease) {
    engine.change(
        () -> {
          if (slot.isLentAs(lease)) {
            long before = slot.move(Slot.LENT, Slot.CHECKING, Slot.SUSPECT);
            start(slot, before, engine.scheduler.nanoTime());
          }
        });
  }

  private boolean start(Slot<T> slot, long before, long now) {
    if (before < 0) {
      return false;
    }
    Call call = new Call(Kind.CHECK, engine.settings.validationTimeout(), engine.scheduler, now);
    call.telling = !Slot.has(before, Slot.SUSPECT);
    boolean first = call.telling;
    call.onCut =
        () -> {
          abandon(call, slot);
          if (first) {
            engine.outage.foundDead("it gave no answer");
          }
        };
    engine.calls.start(
        call,
        () -> engine.lifecycle.validate(slot.resource),
        (valid, thrown) -> engine.change(() -> checked(call, slot, valid, thrown)));
    return true;
  }

  private void checked(Call call, Slot<T> slot, @Nullable Boolean valid, @Nullable Throwable why) {
    engine.calls.end(call);
    if (call.cut) {
      // Only now, as destroying it under a running validate could be unsafe.
      engine.disposer.destroyUnpooled(slot.resource, slot.retireReason, /* abandoned= */ true);
    } else if (valid != null && valid) {
      engine.dispatcher.offer(slot, engine.scheduler.nanoTime());
    } else {
      engine.disposer.destroy(slot, Slot.CHECKING, DestroyReason.INVALID);
      if (call.telling) {
        suspectAll();
        engine.outage.foundDead(why == null ? "it failed its check" : why.toString());
      }
    }
  }

  private void abandon(Call call, Slot<T> slot) {
    slot.retire(DestroyReason.INVALID);
    slot.move(Slot.CHECKING, Slot.DEAD, 0);
    engine.slots.remove(slot);
    engine.disposer.abortSoon(slot.resource);
    if (call.telling) {
      call.telling = false;
      suspectAll();
    }
  }
}
