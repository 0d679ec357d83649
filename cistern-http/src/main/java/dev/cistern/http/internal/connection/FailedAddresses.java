package dev.cistern.http.internal.connection;

import dev.cistern.internal.util.Nanos;
import dev.cistern.internal.util.Scheduler;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Remembers the addresses on which a new connection has failed, so that others are tried first. */
final class FailedAddresses {
  private static final long MEMORY = 60 * Nanos.SECOND;
  private static final int MAX_SIZE = 1000;

  private final Scheduler clock;
  // Guarded by this. The oldest failure comes first.
  private final Map<InetSocketAddress, Long> failedAt = new LinkedHashMap<>();

  FailedAddresses(Scheduler clock) {
    this.clock = clock;
  }

  synchronized void add(InetSocketAddress address) {
    failedAt.remove(address);
    failedAt.put(address, clock.nanoTime());
    if (failedAt.size() > MAX_SIZE) {
      failedAt.remove(failedAt.keySet().iterator().next());
    }
  }

  /** Keeps the resolver's order, except that those that failed come last, the latest at the end. */
  synchronized List<InetSocketAddress> order(List<InetAddress> addresses, int port) {
    long now = clock.nanoTime();
    return addresses.stream()
        .map(address -> new InetSocketAddress(address, port))
        .sorted(Comparator.comparingLong(address -> penalty(address, now)))
        .toList();
  }

  private long penalty(InetSocketAddress address, long now) {
    Long since = failedAt.get(address);
    return since == null ? 0 : Math.max(0, Nanos.left(MEMORY, since, now));
  }
}
