package dev.cistern.internal.monitor;

import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * A pooled resource that can tell more than a {@code Lifecycle} asks, as a database session can.
 * The engine calls it from any thread, while a borrower uses the resource. Unless stated, a method
 * must not block.
 */
public interface Inspectable {
  /** See {@code Holder.backendId}; null if unknown, as in the next two. */
  @Nullable String backendId();

  /** Returns what {@link #findBlocker} found, if the same call is still running. */
  @Nullable String blockedBy();

  /** See {@code Holder.sql}. */
  @Nullable String maskedSql();

  /**
   * Returns a number that changes with each statement or other work. A lease whose number keeps
   * changing is a long hold, not a leak. Read once a tick under the pool's lock.
   */
  long workCount();

  /**
   * Asks the server who blocks the running call. Runs on a worker, while borrowers go without: at
   * most every two seconds, for up to three busy resources in turn. May block briefly.
   */
  default void findBlocker() {}

  /**
   * Cancels the running call, and returns whether there was one. May block. So that the next
   * borrower's call is never hit, it picks the call first, and then asks {@code stillHeld}.
   */
  boolean cancelWork(BooleanSupplier stillHeld);
}
