package dev.cistern;

import java.util.List;

/**
 * What every pool, bulkhead, buffer pool, data source and HTTP client tells about itself. Asking
 * never starts it and never waits for a resource.
 */
public interface Monitored {
  /** Returns the name used in messages and metrics. */
  String name();

  /** Returns a snapshot of the counts. */
  PoolStats stats();

  /** Returns who holds a lease now, the longest-held first. */
  List<Holder> holders();

  /** Sends events to the listener until the registration is cancelled. */
  Registration addListener(PoolListener listener);

  /**
   * Cancels the statement that a holder is running. Its call fails, and it keeps its lease. Unlike
   * the other methods, this one may wait for the server.
   *
   * @return false if no holder has that {@link Holder#id}, or it runs nothing that can be cancelled
   */
  default boolean cancel(long holderId) {
    return false;
  }
}
