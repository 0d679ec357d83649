package dev.cistern;

/** Which borrows record their stack, for leak reports and timeouts. */
public enum BorrowTraces {
  /**
   * As many as fit in under 0.5% of one core: all of them at an ordinary pace, few in a hot loop. A
   * report that lacks a stack turns full capture on for two minutes.
   */
  SAMPLED,
  /** All, at some microseconds each. */
  ALWAYS,
  /** None. Reports still name the thread. */
  NEVER
}
