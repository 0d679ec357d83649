package dev.cistern;

import dev.cistern.internal.monitor.BorrowTrace;
import dev.cistern.internal.monitor.HolderSnapshot;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Reads who holds what while the pool runs. It asks the lifecycle, so it never runs under the lock;
 * a lease that ends while it is being read is left out.
 */
final class Holders<T> {
  static final Comparator<Holder> LONGEST_FIRST = Comparator.comparing(Holder::heldFor).reversed();

  /** A holder, and what a diagnosis needs to know besides. */
  record Sighting(HolderSnapshot holder, @Nullable Thread thread, boolean busy, boolean leaked) {}

  private final Engine<T> engine;

  Holders(Engine<T> engine) {
    this.engine = engine;
  }

  /** Returns all, the longest-held first. */
  List<Sighting> all(long now) {
    List<Sighting> sightings = new ArrayList<>();
    for (Slot<T> slot : engine.slots.all()) {
      long word = slot.word;
      if (Slot.isHeld(word)) {
        HolderSnapshot holder = snapshot(slot, word, now);
        BorrowTrace trace = holder.trace();
        boolean leaked =
            slot.reportedLease == Slot.leaseOf(word) || (trace != null && trace.isUnreachable());
        Sighting sighting = new Sighting(holder, slot.borrower, isBusy(slot), leaked);
        long after = slot.word;
        if (Slot.isHeld(after) && Slot.leaseOf(after) == Slot.leaseOf(word)) {
          sightings.add(sighting);
        }
      }
    }
    sightings.sort(Comparator.comparing(Sighting::holder, LONGEST_FIRST));
    return sightings;
  }

  HolderSnapshot snapshot(Slot<T> slot, long word, long now) {
    boolean timed = Slot.has(word, Slot.TIMED);
    BorrowTrace trace = timed ? slot.trace : null;
    Thread thread = slot.borrower;
    String threadName = thread == null ? "" : BorrowTrace.nameOf(thread);
    long held = now - slot.borrowedAt;
    if (!timed) {
      // The stamp is an earlier borrow's. This one began at most a tick before a sweep saw it.
      held = Math.min(held, leastAge(slot, word, now) + Sweeper.TICK);
    }
    return new HolderSnapshot(
        slot.idOf(word),
        trace == null ? threadName : trace.threadName(),
        Duration.ofNanos(Math.max(0, held)),
        trace,
        describe(slot),
        Slot.has(word, Slot.LONG_HOLD));
  }

  /** Returns an age that the lease has for certain. */
  static long leastAge(Slot<?> slot, long word, long now) {
    if (Slot.has(word, Slot.TIMED)) {
      return now - slot.borrowedAt;
    }
    return slot.seenLease == Slot.leaseOf(word) ? now - slot.seenAt : 0;
  }

  boolean isBusy(Slot<T> slot) {
    try {
      return engine.lifecycle.isBusy(slot.resource);
    } catch (Throwable e) {
      engine.warnRarely("could not ask whether a %s is busy", e);
      return false;
    }
  }

  private String describe(Slot<T> slot) {
    try {
      return Objects.requireNonNullElse(engine.lifecycle.describe(slot.resource), "");
    } catch (Throwable e) {
      engine.warnRarely("could not describe a %s", e);
      return "";
    }
  }
}
