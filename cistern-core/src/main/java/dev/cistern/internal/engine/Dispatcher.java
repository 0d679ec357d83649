package dev.cistern.internal.engine;

import dev.cistern.DestroyReason;
import dev.cistern.internal.lifecycle.Capacity;
import dev.cistern.internal.lifecycle.Creator;
import dev.cistern.internal.lifecycle.Destroyer;
import dev.cistern.internal.lifecycle.GrowthLimit;
import dev.cistern.internal.lifecycle.LifecycleTask.Kind;
import dev.cistern.internal.lifecycle.LifecycleTasks;
import dev.cistern.internal.lifecycle.TokenSupply;
import dev.cistern.internal.lifecycle.Validator;
import dev.cistern.internal.state.PoolConfig;
import dev.cistern.internal.state.PoolState;
import dev.cistern.internal.state.Slot;
import dev.cistern.internal.state.Waiter;
import dev.cistern.internal.util.Nanos;
import org.jspecify.annotations.Nullable;

/**
 * Matches supply to demand. It runs under the pool's lock after every change, looks at the whole
 * pool afresh and keeps no counts of its own, so no order of events can leave it out of step.
 *
 * <p>Running threads may take a slot ahead of the queue, which keeps throughput high when holds are
 * shorter than a context switch. Once the oldest waiter has waited a millisecond, or ten while
 * holds are shorter than one, slots are handed to it directly, which bounds every wait. An
 * asynchronous waiter always gets them directly, and so does everyone under fair shares.
 *
 * <p>A look at the whole pool is skipped in one state, so that a long queue costs the same in a
 * pool of any size: see {@link #isExhausted}.
 */
final class Dispatcher<T> {
  private static final long HAND_OFF_AFTER = Nanos.MILLI;
  private static final long BRIEF_HAND_OFF_AFTER = 10 * Nanos.MILLI;

  /** The most creates, and the most validations, that start together. Each needs a thread. */
  private static final int MOST_AT_ONCE = 32;

  private final PoolState<T> state;
  private final LifecycleTasks tasks;
  private final Capacity capacity;
  private final Creator<T> creator;
  private final Validator<T> validator;
  private final Destroyer<T> destroyer;
  private final Inspections<T> inspections;
  private final GrowthLimit growth;
  private final @Nullable TokenSupply<T> tokens;

  /** How many threads are in awaitReady. */
  private int awaitingReady;

  /** The last dispatch found the pool full, and nothing in it idle or under way. */
  private boolean allLent;

  Dispatcher(
      PoolState<T> state,
      LifecycleTasks tasks,
      Capacity capacity,
      Creator<T> creator,
      Validator<T> validator,
      Destroyer<T> destroyer,
      Inspections<T> inspections,
      @Nullable T token) {
    this.growth = new GrowthLimit(state);
    this.tokens = token == null ? null : new TokenSupply<>(state, token);
    this.state = state;
    this.tasks = tasks;
    this.capacity = capacity;
    this.creator = creator;
    this.validator = validator;
    this.destroyer = destroyer;
    this.inspections = inspections;
  }

  void dispatch(long now) {
    capacity.settleBudget();
    if (tokens != null) {
      tokens.adjust(now);
    }
    if (state.isLending()) {
      inspections.serve();
      serve(now);
    }
    allLent = state.isLending() && !capacity.hasBudget() && !inspections.isPending();
    int fresh = evictAndValidateIdle(now);
    capacity.want(state.isLending() && tokens == null ? provision(fresh, now) : 0);
    allLent &= state.slots.size() == state.config().maxSize() && tasks.isEmpty();
  }

  /**
   * Returns whether only a return can serve anyone. The head has been parked since a dispatch found
   * all slots lent, so whoever has made one idle since then is on the way here. A newcomer need
   * only queue, and a returner need only see to its own slot.
   */
  boolean isExhausted() {
    return allLent && state.queue.isHeadParked();
  }

  /** Does what follows from the return of this slot. */
  void returned(Slot<T> slot, long now) {
    Waiter<T> head = isExhausted() ? state.nextToServe(now) : null;
    boolean handedOn =
        head != null
            && isOwedHandOff(head, now)
            && state.isFresh(slot, now)
            && state.queue.grant(head, slot, slot.word(), Waiter.Source.GRANTED);
    if (!handedOn) {
      dispatch(now);
    }
    state.sweepWithin(PoolState.TICK, now);
  }

  /** Returns whether a smaller size, an inspection or the budget may want a returned resource. */
  boolean wantsReturns() {
    return capacity.isPlaceWanted() || inspections.isPending();
  }

  /**
   * Adds slots to a pool of tokens that is below its size, and returns whether it is one. Takes the
   * lock.
   */
  boolean growTokens() {
    int size = state.slots.size();
    if (tokens == null || size >= state.config().maxSize() || !state.isLending()) {
      return false;
    }
    state.change(() -> tokens.grow(size));
    return true;
  }

  void addAwaitingReady(int threads) {
    awaitingReady += threads;
  }

  boolean hasDemand() {
    return state.queue.size() > 0 || awaitingReady > 0;
  }

  int missingForReady() {
    return Math.max(1, state.config().idleTarget()) - state.slots.size();
  }

  private boolean isOwedHandOff(Waiter<?> head, long now) {
    long waited = head.waited(now);
    return head.isAsync()
        || state.config().fairShares()
        || waited >= BRIEF_HAND_OFF_AFTER
        || (waited >= HAND_OFF_AFTER && !mayWaitBehindBriefHolds(head, now));
  }

  /** A slot stands idle while its receiver wakes, which is a large part of a brief hold. */
  private boolean mayWaitBehindBriefHolds(Waiter<?> head, long now) {
    long hold = state.admission.meanHold();
    return hold > 0 && hold < HAND_OFF_AFTER && head.patience(now) > 10 * BRIEF_HAND_OFF_AFTER;
  }

  private void serve(long now) {
    for (Waiter<T> head = state.nextToServe(now); head != null; head = state.nextToServe(now)) {
      if (!serve(head, now)) {
        return;
      }
    }
  }

  private boolean serve(Waiter<T> head, long now) {
    for (Slot<T> slot : state.slots.all()) {
      // A claim also fails when only a flag changed, and then nobody would come back for the slot.
      for (long word = slot.word();
          Slot.isClaimable(word) && state.isFresh(slot, now);
          word = slot.word()) {
        if (head.thread() != Thread.currentThread() && !isOwedHandOff(head, now)) {
          state.queue.wakeHead();
          return false;
        } else if (state.queue.grant(head, slot, word, Waiter.Source.GRANTED)) {
          return true;
        }
      }
    }
    return false;
  }

  /** Destroys and validates the idle slots that need it, and returns how many are fit to lend. */
  private int evictAndValidateIdle(long now) {
    PoolConfig config = state.config();
    Slot<T>[] all = state.slots.all();
    int fresh = 0;
    // From the back, where the least used are.
    for (int i = all.length - 1; i >= 0; i--) {
      Slot<T> slot = all[i];
      long word = slot.word();
      if (Slot.state(word) != Slot.IDLE) {
        continue;
      }
      allLent = false;
      if (Slot.has(word, Slot.RETIRE)) {
        destroyer.destroy(slot, Slot.IDLE, slot.retireReason());
      } else if (slot.lifeLeft(config, now) <= 0) {
        destroyer.destroy(slot, Slot.IDLE, DestroyReason.LIFETIME);
      } else if (state.slots.size() > config.maxSize()) {
        destroyer.destroy(slot, Slot.IDLE, DestroyReason.SURPLUS);
      } else if (Slot.has(word, Slot.SUSPECT)) {
        validate(slot, now);
      } else if (state.isFresh(slot, now)) {
        fresh++;
      }
    }
    return fresh;
  }

  /**
   * Validates an idle slot now, unless too many validations are running; a later dispatch then
   * will.
   */
  boolean validate(Slot<T> slot, long now) {
    return state.isLending()
        && tasks.prompt(Kind.VALIDATE, now) < MOST_AT_ONCE
        && validator.validateIdle(slot);
  }

  /**
   * Starts validations and creates. Returns how many more it would create if the budget allowed.
   */
  private int provision(int fresh, long now) {
    int queued = state.nextInTurn(now) == null ? 0 : state.queue.size();
    // A resource that is being recycled is about to serve a waiter, so none is created for it.
    int waiting = Math.max(0, queued - tasks.prompt(Kind.RECYCLE, now));
    int opening = tasks.prompt(Kind.CREATE, now);
    if (!allLent) {
      validateStale(queued - fresh - opening - tasks.prompt(Kind.VALIDATE, now), now);
    }

    // When one validation stalls the others probably will, so none of them counts as supply.
    int checking = tasks.slow(Kind.VALIDATE, now) > 0 ? 0 : tasks.prompt(Kind.VALIDATE, now);
    int urgent = Math.max(waiting - fresh - checking, awaitingReady > 0 ? missingForReady() : 0);
    int wanted =
        growth.allow(
            Math.max(urgent, spareWanted(state.queue.size(), now)) - opening, opening, now);
    int allowed = creator.allowance(MOST_AT_ONCE, urgent > 0, now) - opening;

    int room = state.config().maxSize() - capacity.places();
    for (int started = 0; started < Math.min(room, Math.min(wanted, allowed)); started++) {
      if (!capacity.tryReserveOneMore()) {
        return Math.max(0, Math.min(room, urgent - opening) - started);
      }
      creator.create(/* extra= */ false);
    }
    if (room <= 0 && urgent > 0 && opening == 0 && allowed > 0) {
      creator.createBesideStalledTasks(now);
    }
    return 0;
  }

  private void validateStale(int wanted, long now) {
    Slot<T>[] all = state.slots.all();
    for (int i = 0, started = 0; i < all.length && started < wanted; i++) {
      if (Slot.isClaimable(all[i].word()) && !state.isFresh(all[i], now) && validate(all[i], now)) {
        started++;
      }
    }
  }

  /** Returns how many creates would keep minIdle, or find out when an outage is over. */
  private int spareWanted(int waiting, long now) {
    int target = Math.max(state.config().idleTarget(), creator.isDown() ? 1 : 0);
    if (target == 0) {
      return 0;
    }
    int idle = state.slots.size() - state.slots.held();
    // Slow creates count as spares, except that one more may start beside them.
    int slow = Math.max(0, tasks.slow(Kind.CREATE, now) - 1);
    return (int) Math.min(Integer.MAX_VALUE, (long) target + waiting - idle - slow);
  }
}
