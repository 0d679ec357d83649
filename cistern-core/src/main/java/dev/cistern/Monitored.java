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
}
