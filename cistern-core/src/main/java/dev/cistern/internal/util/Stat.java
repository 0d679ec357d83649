package dev.cistern.internal.util;

/** The values of a {@code PoolStats}, which documents them. Times are nanoseconds. */
public enum Stat {
  IN_USE,
  IDLE,
  WAITING,
  MAX_SIZE,
  MIN_IDLE,
  OPENING,
  ABANDONED,
  FAILING,
  BORROWS,
  TIMEOUTS,
  LEAKS,
  CREATED,
  DESTROYED,
  RESETS,
  CALLS_CUT,
  UNKNOWN_COMMITS,
  WAIT_P50,
  WAIT_P99,
  WAIT_MAX
}
