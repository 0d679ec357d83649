package dev.cistern.internal.util;

/** The diagnosis in the message of a failed borrow, for code that acts on it. */
public enum LikelyCause {
  UNKNOWN,
  SUSPENDED,
  UNREACHABLE,
  STILL_OPENING,
  BUDGET_IN_USE,
  DEADLOCK,
  LEAK,
  BLOCKED,
  TOO_SMALL,
  HELD_UNUSED,
  SLOW_WORK
}
