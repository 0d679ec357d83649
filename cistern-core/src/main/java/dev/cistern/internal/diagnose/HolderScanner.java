package dev.cistern.internal.diagnose;

import dev.cistern.Holder;
import dev.cistern.Lifecycle;
import dev.cistern.internal.monitor.BorrowTrace;
import dev.cistern.internal.monitor.HolderSnapshot;
import dev.cistern.internal.monitor.Inspectable;
import dev.cistern.internal.state.PoolState;
import dev.cistern.internal.state.Slot;
import dev.cistern.internal.util.Nanos;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Reads who holds what while the pool runs. It asks the lifecycle, so it never runs under the lock;
 * a lease that ends while it is being read is left out.
 */
public record HolderScanner<T>(PoolState<T> state, Lifecycle<T> lifecycle) {

  /** A holder, and what a diagnosis needs to know besides. */
  public record Sighting(
      HolderSnapshot holder, @Nullable Thread thread, boolean busy, boolean leaked) {}

  /** Returns all, the longest-held first. */
  List<Sighting> all(long now) {
    List<Sighting> sightings = new ArrayList<>();
    for (Slot<T> slot : state.slots.all()) {
      long word = slot.word();
      if (Slot.isHeld(word)) {
        HolderSnapshot holder = snapshot(slot, word, now);
        boolean busy = isBusy(slot);
        Sighting sighting =
            new Sighting(holder, slot.user(word), busy, !busy && isLeak(slot, word, holder, now));
        long after = slot.word();
        if (Slot.isHeld(after) && Slot.leaseOf(after) == Slot.leaseOf(word)) {
          sightings.add(sighting);
        }
      }
    }
    sightings.sort(Comparator.comparing((Sighting seen) -> seen.holder.heldFor()).reversed());
    return sightings;
  }

  public List<Holder> holders() {
    return all(state.now()).stream().<Holder>map(Sighting::holder).toList();
  }

  public HolderSnapshot snapshot(Slot<T> slot, long word, long now) {
    BorrowTrace trace = slot.trace(word);
    Thread thread = slot.borrower();
    String threadName = thread == null ? "" : BorrowTrace.nameOf(thread);
    long held = slot.sinceBorrowed(now);
    if (!Slot.has(word, Slot.TIMED)) {
      // The stamp is an earlier borrow's. This one began at most a tick before a sweep saw it.
      held = Math.min(held, slot.leastAge(word, now) + PoolState.TICK);
    }
    return new HolderSnapshot(
        slot.idOf(word),
        trace == null ? threadName : trace.threadName(),
        Duration.ofNanos(Math.max(0, held)),
        trace,
        ask(() -> lifecycle.describe(slot.resource), "", "could not describe a %s"),
        Slot.has(word, Slot.LONG_HOLD),
        Optional.ofNullable(slot.operation()),
        Optional.ofNullable(slot.traceId(word)),
        inspect(slot, Inspectable::backendId),
        inspect(slot, Inspectable::blockedBy),
        inspect(slot, Inspectable::maskedSql));
  }

  /** See {@code Monitored.cancel}. */
  public boolean cancel(long holderId) {
    Slot<T> slot = lentAs(holderId);
    return slot != null
        && slot.resource instanceof Inspectable resource
        && resource.cancelWork(() -> isLentAs(slot, holderId));
  }

  /** Has the longest busy holders ask who blocks them, and returns those still there. May block. */
  List<Holder> findBlockers(int most) {
    List<Holder> asked = new ArrayList<>();
    for (Sighting sighting :
        all(state.now()).stream().filter(Sighting::busy).limit(most).toList()) {
      Slot<T> slot = lentAs(sighting.holder.id());
      if (slot != null && slot.resource instanceof Inspectable resource) {
        resource.findBlocker();
        Holder holder = snapshot(slot, slot.word(), state.now());
        if (isBusy(slot) && isLentAs(slot, sighting.holder.id())) {
          asked.add(holder);
        }
      }
    }
    return asked;
  }

  private @Nullable Slot<T> lentAs(long holderId) {
    return Arrays.stream(state.slots.all())
        .filter(slot -> isLentAs(slot, holderId))
        .findAny()
        .orElse(null);
  }

  private static boolean isLentAs(Slot<?> slot, long holderId) {
    long word = slot.word();
    return Slot.state(word) == Slot.LENT && slot.idOf(word) == holderId;
  }

  private boolean isLeak(Slot<T> slot, long word, HolderSnapshot holder, long now) {
    BorrowTrace trace = holder.trace();
    Thread thread = slot.user(word);
    long unused =
        Math.min(
            Nanos.of(holder.heldFor()), slot.wasSeen(word) ? slot.sinceBusy(now) : Nanos.FOREVER);
    return !holder.isLongHoldExpected()
        && (unused >= state.config().leakThreshold()
            || (trace != null && trace.isUnreachable())
            || (thread != null && !thread.isAlive()));
  }

  private Optional<String> inspect(Slot<T> slot, Function<Inspectable, @Nullable String> question) {
    return slot.resource instanceof Inspectable resource
        ? ask(
            () -> Optional.ofNullable(question.apply(resource)),
            Optional.empty(),
            "could not describe a %s")
        : Optional.empty();
  }

  boolean isBusy(Slot<T> slot) {
    return ask(() -> lifecycle.isBusy(slot.resource), false, "could not ask whether a %s is busy");
  }

  boolean isReclaimable(Slot<T> slot) {
    String failure = "could not ask whether a %s can be reclaimed";
    return ask(() -> lifecycle.isReclaimable(slot.resource), false, failure);
  }

  private <A> A ask(Supplier<A> question, A otherwise, String failure) {
    try {
      return Objects.requireNonNullElse(question.get(), otherwise);
    } catch (Throwable e) {
      state.warnRarely(failure, e);
      return otherwise;
    }
  }
}
