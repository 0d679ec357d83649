package dev.cistern;

import dev.cistern.Call.Kind;

/** Destroys resources, each once. A resource keeps its place until that ends. Needs the lock. */
final class Disposer<T> {
  private final Engine<T> engine;

  Disposer(Engine<T> engine) {
    this.engine = engine;
  }

  /** Destroys a slot if it is still in that state, and returns whether it was. */
  boolean destroy(Slot<T> slot, int state, DestroyReason reason) {
    boolean owned = slot.move(state, Slot.DEAD, 0) >= 0;
    if (owned) {
      engine.slots.remove(slot);
      start(slot.resource, reason, /* abandoned= */ false, /* abortFirst= */ false);
    } else if (reason == DestroyReason.BUDGET) {
      endYield();
    }
    return owned;
  }

  /** Destroys a slot that was taken from its borrower, who may be in the middle of using it. */
  void abortAndDestroy(Slot<T> slot, DestroyReason reason) {
    engine.slots.remove(slot);
    start(slot.resource, reason, /* abandoned= */ false, /* abortFirst= */ true);
  }

  /** Destroys a resource that has no slot. What came of an abandoned call takes no place either. */
  void destroyUnpooled(T resource, DestroyReason reason, boolean abandoned) {
    start(resource, reason, abandoned, /* abortFirst= */ false);
  }

  void abortSoon(T resource) {
    engine.lock.afterwards(() -> engine.executeOrRun(() -> abort(resource)));
  }

  private void start(T resource, DestroyReason reason, boolean abandoned, boolean abortFirst) {
    long now = engine.scheduler.nanoTime();
    Call call = new Call(Kind.DESTROY, engine.settings.validationTimeout(), engine.scheduler, now);
    call.abandoned = abandoned;
    call.onCut =
        () -> {
          abortSoon(resource);
          placeFreed(reason);
        };
    engine.calls.start(
        call,
        () -> {
          if (abortFirst) {
            abort(resource);
          }
          engine.lifecycle.destroy(resource);
          return true;
        },
        (done, thrown) -> {
          if (thrown != null) {
            abort(resource);
            engine.warnRarely("could not destroy a %s cleanly", thrown);
          }
          engine.group.destroyed.incrementAndGet();
          engine.group.listeners.destroyed(reason);
          engine.change(() -> destroyed(call, reason));
        });
  }

  private void destroyed(Call call, DestroyReason reason) {
    engine.calls.end(call);
    if (!call.cut) {
      placeFreed(reason);
    }
  }

  private void placeFreed(DestroyReason reason) {
    if (reason == DestroyReason.BUDGET) {
      engine.settleBudget();
      endYield();
    }
  }

  private void endYield() {
    if (engine.share != null) {
      engine.share.endYield();
    }
  }

  private void abort(T resource) {
    try {
      engine.lifecycle.abort(resource);
    } catch (Throwable e) {
      engine.warnRarely("could not abort a %s", e);
    }
  }
}
