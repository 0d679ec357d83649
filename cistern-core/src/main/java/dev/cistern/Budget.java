package dev.cistern;

import dev.cistern.internal.budget.BudgetLedger;

/**
 * A cap on open resources that several pools share, such as one pool for each tenant or host. Give
 * it to each with {@link Pool.Builder#budget}.
 *
 * <p>When it is used up, idle resources of quiet pools give way to busy ones, busy pools tend to
 * equal shares, and more pools than places take turns. A lent resource is never taken back. The
 * budget overrides {@code minIdle}.
 */
public final class Budget {
  final BudgetLedger ledger;
  private final int maxSize;

  private Budget(int maxSize, int reserve) {
    this.maxSize = maxSize;
    this.ledger = new BudgetLedger(maxSize, reserve);
  }

  /**
   * Returns a budget of that many resources.
   *
   * @throws IllegalArgumentException if it is less than 1
   */
  public static Budget of(int maxSize) {
    return withReserve(maxSize, 0);
  }

  static Budget withReserve(int maxSize, int reserve) {
    if (maxSize < 1) {
      throw new IllegalArgumentException(
          "A budget of %d resources could lend nothing. Give it 1 or more.".formatted(maxSize));
    }
    return new Budget(maxSize, reserve);
  }

  /** Returns the cap. */
  public int maxSize() {
    return maxSize;
  }

  /** Returns how many resources the pools have now: idle, lent, opening or closing. */
  public int used() {
    return maxSize - ledger.free();
  }

  @Override
  public String toString() {
    return "Budget[" + used() + " of " + maxSize + " used]";
  }
}
