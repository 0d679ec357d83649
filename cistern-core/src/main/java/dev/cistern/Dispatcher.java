package dev.cistern;

import dev.cistern.Call.Kind;
import dev.cistern.internal.util.Nanos;

/**
 * Matches supply to demand. It runs under the pool's lock after every change, looks at the whole
 * pool afresh and keeps no counts of its own, so no order of events can leave it out of step.
 *
 * <p>Running threads may take a slot ahead of the queue, which keeps throughput high when holds are
 * shorter than a context switch. Once the oldest waiter has waited a millisecond, slots are handed
 * to it directly, which bounds every wait.
 *
 * <p>A look at the whole pool is skipped in one state, so that a long queue costs the same in a
 * pool of any size: see {@link #isExhausted}.
 */
final class Dispatcher<T> {
  private static final long HAND_OFF_AFTER = Nanos.MILLI;

  /** The most opens, and the most checks, that start together. Each needs a thread. */
  private static final int MOST_AT_ONCE = 32;

  private final Engine<T> engine;

  /** How many threads are in awaitReady. */
  int awaitingReady;

  /** The last dispatch found the pool full, and nothing in it idle or under way. */
  private boolean allLent;

  Dispatcher(Engine<T> engine) {
    this.engine = engine;
  }

  void dispatch(long now) {
    engine.settleBudget();
    int hunger = 0;
    if (engine.isLending()) {
      engine.inspections.serve();
      serve(now);
    }
    allLent = engine.isLending() && engine.share == null && !engine.inspections.isPending();
    int fresh = tidy(now);
    if (engine.isLending()) {
      hunger = provision(fresh, now);
    }
    if (engine.share != null) {
      engine.share.setHunger(hunger, engine.places() + engine.calls.extras());
    }
    allLent &= engine.slots.size() == engine.settings.maxSize() && engine.calls.isEmpty();
  }

  /**
   * Returns whether only a return can serve anyone. The head has slept since a dispatch found all
   * slots lent, so whoever has made one idle since then is on the way here. A newcomer need only
   * queue, and a returner need only see to its own slot.
   */
  boolean isExhausted() {
    return allLent && engine.waiters.isAsleep();
  }

  /** Does what follows from the return of this slot. */
  void returned(Slot<T> slot, long now) {
    Borrower<T> head = engine.waiters.head();
    boolean handedOn =
        isExhausted()
            && head != null
            && now - head.queuedAt >= HAND_OFF_AFTER
            && engine.isFresh(slot, now)
            && grant(head, slot, slot.word, /* proven= */ false);
    if (!handedOn) {
      dispatch(now);
    }
  }

  /** Puts a slot that was just opened or validated into service, for the oldest waiter if any. */
  void offer(Slot<T> slot, long now) {
    slot.checkedAt = now;
    slot.untimedUntil = 0;
    slot.move(Slot.CHECKING, Slot.IDLE, 0);
    Borrower<T> head = engine.waiters.head();
    if (head != null && engine.isLending()) {
      grant(head, slot, slot.word, /* proven= */ true);
    }
  }

  int missingForReady() {
    return Math.max(1, engine.settings.idleTarget()) - engine.slots.size();
  }

  private void serve(long now) {
    for (Borrower<T> head = engine.waiters.head(); head != null; head = engine.waiters.head()) {
      if (!serve(head, now)) {
        return;
      }
    }
  }

  private boolean serve(Borrower<T> head, long now) {
    for (Slot<T> slot : engine.slots.all()) {
      // A claim also fails when only a flag changed, and then nobody would come back for the slot.
      for (long word = slot.word;
          Slot.isClaimable(word) && engine.isFresh(slot, now);
          word = slot.word) {
        if (head.thread != Thread.currentThread() && now - head.queuedAt < HAND_OFF_AFTER) {
          engine.waiters.wakeHead();
          return false;
        } else if (grant(head, slot, word, /* proven= */ false)) {
          return true;
        }
      }
    }
    return false;
  }

  private boolean grant(Borrower<T> head, Slot<T> slot, long word, boolean proven) {
    long lease = slot.claim(word);
    if (lease != Slot.NONE) {
      engine.waiters.grant(head, slot, lease, proven);
    }
    return lease != Slot.NONE;
  }

  /** Destroys and validates the idle slots that need it, and returns how many are fit to lend. */
  private int tidy(long now) {
    Settings settings = engine.settings;
    Slot<T>[] all = engine.slots.all();
    int fresh = 0;
    // From the back, where the least used are.
    for (int i = all.length - 1; i >= 0; i--) {
      Slot<T> slot = all[i];
      long word = slot.word;
      if (Slot.state(word) != Slot.IDLE) {
        continue;
      }
      allLent = false;
      if (Slot.has(word, Slot.RETIRE)) {
        engine.disposer.destroy(slot, Slot.IDLE, slot.retireReason);
      } else if (slot.lifeLeft(settings, now) <= 0) {
        engine.disposer.destroy(slot, Slot.IDLE, DestroyReason.LIFETIME);
      } else if (engine.slots.size() > settings.maxSize()) {
        engine.disposer.destroy(slot, Slot.IDLE, DestroyReason.SURPLUS);
      } else if (Slot.has(word, Slot.SUSPECT)) {
        check(slot, now);
      } else if (engine.isFresh(slot, now)) {
        fresh++;
      }
    }
    return fresh;
  }

  /** Validates an idle slot now, unless too many checks are running; a later dispatch then will. */
  boolean check(Slot<T> slot, long now) {
    return engine.isLending()
        && engine.calls.prompt(Kind.CHECK, now) < MOST_AT_ONCE
        && engine.checker.checkIdle(slot, now);
  }

  /** Starts checks and opens. Returns how many more it would open if the budget allowed. */
  private int provision(int fresh, long now) {
    Calls<T> calls = engine.calls;
    int waiting = engine.waiters.size();
    int opening = calls.prompt(Kind.OPEN, now);
    if (!allLent) {
      checkStale(waiting - fresh - opening - calls.prompt(Kind.CHECK, now), now);
    }

    // When one check stalls the others probably will, so none of them counts as supply.
    int checking = calls.slow(Kind.CHECK, now) > 0 ? 0 : calls.prompt(Kind.CHECK, now);
    int urgent = Math.max(waiting - fresh - checking, awaitingReady > 0 ? missingForReady() : 0);
    int wanted = Math.max(urgent, spareWanted(waiting, now)) - opening;
    int allowed = engine.opener.allowance(MOST_AT_ONCE, urgent > 0, now) - opening;

    int room = engine.settings.maxSize() - engine.places();
    for (int started = 0; started < Math.min(room, Math.min(wanted, allowed)); started++) {
      if (!engine.coverOneMore()) {
        return Math.max(0, Math.min(room, urgent - opening) - started);
      }
      engine.opener.open(/* extra= */ false, now);
    }
    if (room <= 0 && urgent > 0 && opening == 0 && allowed > 0) {
      engine.opener.openBesideStalledCalls(now);
    }
    return 0;
  }

  private void checkStale(int wanted, long now) {
    Slot<T>[] all = engine.slots.all();
    for (int i = 0, started = 0; i < all.length && started < wanted; i++) {
      if (Slot.isClaimable(all[i].word) && !engine.isFresh(all[i], now) && check(all[i], now)) {
        started++;
      }
    }
  }

  /** Returns how many opens would keep minIdle, or find out when an outage is over. */
  private int spareWanted(int waiting, long now) {
    int target = Math.max(engine.settings.idleTarget(), engine.opener.isDown() ? 1 : 0);
    if (target == 0) {
      return 0;
    }
    int idle = engine.slots.size() - engine.slots.held();
    // Slow logins are not doubled for spares' sake, but one open may start beside them.
    int slow = Math.max(0, engine.calls.slow(Kind.OPEN, now) - 1);
    return (int) Math.min(Integer.MAX_VALUE, (long) target + waiting - idle - slow);
  }
}
