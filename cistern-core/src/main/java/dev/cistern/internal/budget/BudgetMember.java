package dev.cistern.internal.budget;

/** What a budget asks of each of its pools. */
public interface BudgetMember {
  /** Runs an action once this thread, which holds the pool's lock, has released it. */
  void afterUnlock(Runnable action);

  /** Tells the pool that it has been granted a permit. */
  void wake();

  /** Returns how long the pool's least used resource has been idle, or -1 if none is. */
  long longestIdle(long now);

  /** Destroys as many idle resources as the budget needs. */
  void giveWay(long now);

  /** Makes the next return of each resource ask whether the budget needs its permit. */
  void forceSlowPath();
}
