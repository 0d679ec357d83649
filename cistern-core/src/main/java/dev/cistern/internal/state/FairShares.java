package dev.cistern.internal.state;

import dev.cistern.Operation;
import dev.cistern.internal.util.Nanos;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * Orders a queue by operation: the next resource goes to the one that holds fewest, and within it
 * to the oldest waiter. Work without a name counts as one operation. Needs the pool's lock.
 *
 * <p>That alone would make a quick borrower wait for the end of a slow hold. So the last tenth of
 * the pool goes only to operations that hold less than that, or less than an even share. An
 * operation that is alone has the whole pool as its share.
 */
final class FairShares<T> {
  /** How long an operation keeps its share after it last waited or held. */
  private static final long ACTIVE_FOR = 10 * Nanos.SECOND;

  private static final class Share<T> {
    final TreeSet<Waiter<T>> waiters = new TreeSet<>(Comparator.comparingLong(Waiter::ticket));
    int held;
    long activeAt;
  }

  private final Map<@Nullable Operation, Share<T>> shares = new HashMap<>();

  void add(Waiter<T> waiter) {
    Share<T> share = shareOf(waiter.operation());
    share.activeAt = waiter.queuedAt();
    share.waiters.add(waiter);
  }

  void remove(Waiter<T> waiter) {
    Share<T> share = shares.get(waiter.operation());
    if (share != null) {
      share.waiters.remove(waiter);
    }
  }

  /** Returns how many of a newcomer's operation are waiting. */
  int ahead(Waiter<T> newcomer) {
    Share<T> share = shares.get(newcomer.operation());
    return share == null ? 0 : share.waiters.size();
  }

  /** Returns how many resources a newcomer's operation can count on. */
  int resources(Waiter<T> newcomer, int maxSize) {
    Share<T> own = shares.get(newcomer.operation());
    int rivals = 0;
    for (Share<T> share : shares.values()) {
      rivals += share == own || !share.waiters.isEmpty() ? 1 : 0;
    }
    return Math.max(own == null ? 1 : Math.max(1, own.held), maxSize / Math.max(1, rivals));
  }

  /** Returns whose turn it is, or null if the free resources are kept for others. */
  @Nullable Waiter<T> next(Slot<T>[] slots, int maxSize, long now) {
    int free = maxSize - countHeld(slots, now);
    Share<T> fewest = null;
    for (Share<T> share : shares.values()) {
      if (!share.waiters.isEmpty() && (fewest == null || goesBefore(share, fewest))) {
        fewest = share;
      }
    }
    int reserve = (maxSize - 1) / 10 + 1;
    return fewest != null
            && (free > reserve
                || fewest.held < reserve
                || (long) fewest.held * shares.size() < maxSize)
        ? fewest.waiters.first()
        : free > 0 ? nestedBorrower(slots) : null;
  }

  /**
   * Returns a waiter whose thread holds a resource, which it cannot return until it gets another.
   */
  private @Nullable Waiter<T> nestedBorrower(Slot<T>[] slots) {
    Set<@Nullable Thread> holders = new HashSet<>();
    for (Slot<T> slot : slots) {
      long word = slot.word();
      if (Slot.isHeld(word)) {
        holders.add(slot.user(word));
      }
    }
    return shares.values().stream()
        .flatMap(share -> share.waiters.stream().limit(slots.length))
        .filter(waiter -> !waiter.isAsync() && holders.contains(waiter.thread()))
        .findFirst()
        .orElse(null);
  }

  private boolean goesBefore(Share<T> one, Share<T> other) {
    return one.held == other.held
        ? one.waiters.first().ticket() < other.waiters.first().ticket()
        : one.held < other.held;
  }

  /** Counts afresh, since returns take no lock, and forgets the operations that have gone quiet. */
  private int countHeld(Slot<T>[] slots, long now) {
    shares.values().forEach(share -> share.held = 0);
    int held = 0;
    for (Slot<T> slot : slots) {
      if (Slot.isHeld(slot.word())) {
        shareOf(slot.operation()).held++;
        held++;
      }
    }
    for (Iterator<Share<T>> each = shares.values().iterator(); each.hasNext(); ) {
      Share<T> share = each.next();
      if (share.held > 0 || !share.waiters.isEmpty()) {
        share.activeAt = now;
      } else if (now - share.activeAt >= ACTIVE_FOR) {
        each.remove();
      }
    }
    return held;
  }

  private Share<T> shareOf(@Nullable Operation operation) {
    return shares.computeIfAbsent(operation, unused -> new Share<>());
  }
}
