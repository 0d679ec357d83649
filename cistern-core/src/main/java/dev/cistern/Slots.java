package dev.cistern;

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
final class Slots<T> {
  static final int HINTS = 64;

  final @Nullable Slot<T>[] hints = newArray(HINTS);
  private volatile Slot<T>[] all = newArray(0);

  // Guarded by the pool's lock.
  private long borrowsOfRemoved;

  static int hintOf(Thread thread) {
    return (int) thread.getId() & (HINTS - 1);
  }

  /** Returns a snapshot, which callers must not change. */
  Slot<T>[] all() {
    return all;
  }

  int size() {
    return all.length;
  }

  int held() {
    int held = 0;
    for (Slot<T> slot : all) {
      held += Slot.isHeld(slot.word) ? 1 : 0;
    }
    return held;
  }

  /** Claims the first idle slot for the borrower, if there is one. Needs no lock. */
  void claimFor(Borrower<T> borrower) {
    for (Slot<T> slot : all) {
      long lease = slot.claim(slot.word);
      if (lease != Slot.NONE) {
        borrower.take(slot, lease);
        return;
      }
    }
  }

  void hint(Thread thread, Slot<T> slot) {
    if (hints[hintOf(thread)] != slot) {
      hints[hintOf(thread)] = slot;
    }
  }

  void forgetHints() {
    Arrays.fill(hints, null);
  }

  void flagAll(int flags) {
    for (Slot<T> slot : all) {
      slot.flag(flags);
    }
  }

  void add(List<Slot<T>> added) {
    Slot<T>[] next = Arrays.copyOf(all, all.length + added.size());
    for (int i = 0; i < added.size(); i++) {
      next[all.length + i] = added.get(i);
    }
    all = next;
  }

  void remove(Slot<T> slot) {
    int at = Arrays.asList(all).indexOf(slot);
    Slot<T>[] next = Arrays.copyOf(all, all.length - 1);
    System.arraycopy(all, at + 1, next, at, next.length - at);
    all = next;
    borrowsOfRemoved += slot.borrows;
    forgetHints();
  }

  long borrows() {
    long borrows = borrowsOfRemoved;
    for (Slot<T> slot : all) {
      borrows += slot.borrows;
    }
    return borrows;
  }

  @SuppressWarnings("unchecked")
  private static <T> Slot<T>[] newArray(int length) {
    return (Slot<T>[]) new Slot<?>[length];
  }
}
