package dev.cistern;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;

/** A lifecycle that records what is done to it, and misbehaves on request. */
class Things implements Lifecycle<Things.Thing> {
  static final class Thing {
    final int id;
    final AtomicInteger validations = new AtomicInteger();
    final AtomicInteger resets = new AtomicInteger();
    final AtomicInteger destructions = new AtomicInteger();
    volatile boolean dead;
    volatile boolean suspect;
    volatile boolean aborted;
    volatile boolean busy;
    volatile boolean reclaimable;

    Thing(int id) {
      this.id = id;
    }
  }

  interface Step<A> {
    void run(A argument) throws Exception;
  }

  final List<Thing> made = new CopyOnWriteArrayList<>();
  final AtomicInteger attempts = new AtomicInteger();
  final AtomicInteger descriptions = new AtomicInteger();

  /** Gets the attempt's number, from 1. */
  volatile Step<Integer> onCreate = attempt -> {};

  volatile Step<Thing> onValidate = thing -> {};
  volatile Step<Thing> onReset = thing -> {};
  volatile Step<Thing> onDestroy = thing -> {};

  long alive() {
    return made.stream().filter(thing -> thing.destructions.get() == 0).count();
  }

  @Override
  public Thing create() throws Exception {
    int attempt = attempts.incrementAndGet();
    onCreate.run(attempt);
    Thing thing = new Thing(attempt);
    made.add(thing);
    return thing;
  }

  @Override
  public boolean validate(Thing thing) throws Exception {
    thing.validations.incrementAndGet();
    onValidate.run(thing);
    return !thing.dead;
  }

  @Override
  public boolean isSuspect(Thing thing) {
    return thing.suspect;
  }

  @Override
  public void reset(Thing thing) throws Exception {
    thing.resets.incrementAndGet();
    onReset.run(thing);
  }

  @Override
  public void destroy(Thing thing) throws Exception {
    thing.destructions.incrementAndGet();
    onDestroy.run(thing);
  }

  @Override
  public void abort(Thing thing) {
    thing.aborted = true;
  }

  @Override
  public String describe(Thing thing) {
    descriptions.incrementAndGet();
    return thing.busy ? "working" : "idle";
  }

  @Override
  public boolean isBusy(Thing thing) {
    return thing.busy;
  }

  @Override
  public boolean isReclaimable(Thing thing) {
    return thing.reclaimable;
  }
}
