package dev.cistern.internal.lifecycle;

import dev.cistern.DestroyReason;
import dev.cistern.internal.budget.BudgetLedger.Account;
import dev.cistern.internal.state.PoolState;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a pool within its size and its budget. A <i>place</i> is held by a slot, or by a task that
 * creates or destroys. A create starts only while places are below maxSize; the one exception is
 * {@link Creator#createBesideStalledTasks}. Needs the lock, unless stated.
 */
public record Capacity(PoolState<?> state, LifecycleTasks tasks, @Nullable Account account) {
  public int places() {
    return state.slots.size() + tasks.places();
  }

  public boolean hasBudget() {
    return account != null;
  }

  /** Returns whether the pool is above its size, or another waits for its budget. Needs no lock. */
  public boolean isPlaceWanted() {
    return state.slots.size() > state.config().maxSize()
        || (account != null && account.isContended());
  }

  /** Returns whether the budget, if there is one, covers one more resource. */
  public boolean tryReserveOneMore() {
    return account == null || account.tryReserve(places() + tasks.extras() + 1);
  }

  /** Gives back the part of the budget that nothing here needs. */
  public void settleBudget() {
    if (account != null) {
      account.settle(places() + tasks.extras());
    }
  }

  /** Tells the budget how many more resources borrowers are waiting for. */
  public void want(int more) {
    if (account != null) {
      account.want(more, places() + tasks.extras());
    }
  }

  /** Returns whether a resource must now be destroyed, with the reason {@code BUDGET}. */
  public boolean shouldYield(boolean longIdle, boolean hadTurn) {
    return account != null && account.shouldYield(longIdle, hadTurn);
  }

  /** Notes that a destroy is over or will not happen, which may be one that the budget awaits. */
  void endDestroy(DestroyReason reason) {
    if (account != null && reason == DestroyReason.BUDGET) {
      settleBudget();
      account.endYield();
    }
  }
}
