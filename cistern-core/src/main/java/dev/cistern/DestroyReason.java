package dev.cistern;

/** Why a pool destroyed a resource. Later releases may add reasons. */
public enum DestroyReason {
  /** It was unused for the idle timeout. */
  IDLE,
  /** It reached its maximum lifetime. */
  LIFETIME,
  /** Its validation failed or overran. */
  INVALID,
  /** Its reset failed. */
  RESET_FAILED,
  /** Its borrower discarded it. */
  DISCARDED,
  /** {@link Pool#retireAll} was called. */
  RETIRED,
  /** The pool had no place for it, as after shrinking. */
  SURPLUS,
  /** Another pool of the same {@link Budget} needed its place. */
  BUDGET,
  /** It was taken back from a borrower who leaked it. */
  RECLAIMED,
  /** The pool closed. */
  POOL_CLOSED
}
