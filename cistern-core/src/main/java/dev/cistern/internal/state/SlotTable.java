package dev.cistern.internal.state;

import dev.cistern.DestroyReason;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A pool's living slots, the oldest first, and a hint for each thread of where it last found one.
 *
 * <p>Anyone may read; the pool's lock guards adding and removing. Searching from the front, and
 * forgetting the hints at each sweep, packs the load into few slots, so that spare ones go idle and
 * expire. Hints are racy on purpose: a wrong one costs a search. They are found by thread id, since
 * a virtual thread would never use a {@code ThreadLocal} twice.
 */
public final class SlotTable<T> {
  static final int HINTS = 64;

  public final @Nullable Slot<T>[] hints = newArray(HINTS);
  private volatile Slot<T>[] all = newArray(0);

  // Guarded by the pool's lock.
  private long borrowsOfRemoved;
  private long retirements;
  private long suspicions;

  public static int hintOf(Thread thread) {
    return (int) thread.getId() & (HINTS - 1);
  }

  /** Returns a snapshot, which callers must not change. */
  public Slot<T>[] all() {
    return all;
  }

  public int size() {
    return all.length;
  }

  public int held() {
    int held = 0;
    for (Slot<T> slot : all) {
      held += Slot.isHeld(slot.word()) ? 1 : 0;
    }
    return held;
  }

  /** Claims the first idle slot for the borrower, if there is one. Needs no lock. */
  public void claimFor(Waiter<T> waiter) {
    for (Slot<T> slot : all) {
      long lease = slot.claim(slot.word());
      if (lease != Slot.NONE) {
        waiter.take(slot, lease, Waiter.Source.CLAIMED);
        return;
      }
    }
  }

  public void hint(Thread thread, Slot<T> slot) {
    if (hints[hintOf(thread)] != slot) {
      hints[hintOf(thread)] = slot;
    }
  }

  public void forgetHints() {
    Arrays.fill(hints, null);
  }

  public void flagAll(int flags) {
    for (Slot<T> slot : all) {
      slot.flag(flags);
    }
  }

  /** Counts calls of {@link #retireAll}, which also apply to what is being created. */
  public long retirements() {
    return retirements;
  }

  /** Counts calls of {@link #suspectAll}, likewise. */
  public long suspicions() {
    return suspicions;
  }

  public void retireAll(DestroyReason reason) {
    retirements++;
    for (Slot<T> slot : all) {
      slot.retire(reason);
    }
  }

  public void suspectAll() {
    suspicions++;
    flagAll(Slot.SUSPECT);
  }

  public @Nullable Slot<T> leastRecentlyUsedIdle() {
    return Arrays.stream(all)
        .filter(slot -> Slot.state(slot.word()) == Slot.IDLE)
        .reduce((least, slot) -> slot.usedAt() - least.usedAt() < 0 ? slot : least)
        .orElse(null);
  }

  public void add(List<Slot<T>> added) {
    Slot<T>[] next = Arrays.copyOf(all, all.length + added.size());
    for (int i = 0; i < added.size(); i++) {
      next[all.length + i] = added.get(i);
    }
    all = next;
  }

  /** Removes every slot that is dead. */
  public void removeDead() {
    Slot<T>[] kept = null;
    int count = 0;
    for (Slot<T> slot : all) {
      if (Slot.state(slot.word()) == Slot.DEAD) {
        kept = kept == null ? all.clone() : kept;
      } else if (kept != null) {
        kept[count++] = slot;
      } else {
        count++;
      }
    }
    if (kept != null) {
      Slot<T>[] before = all;
      all = Arrays.copyOf(kept, count);
      for (Slot<T> slot : before) {
        borrowsOfRemoved += Slot.state(slot.word()) == Slot.DEAD ? slot.borrows() : 0;
      }
      forgetHints();
    }
  }

  public long borrows() {
    long borrows = borrowsOfRemoved;
    for (Slot<T> slot : all) {
      borrows += slot.borrows();
    }
    return borrows;
  }

  @SuppressWarnings("unchecked")
  private static <T> Slot<T>[] newArray(int length) {
    return (Slot<T>[]) new Slot<?>[length];
  }
}
