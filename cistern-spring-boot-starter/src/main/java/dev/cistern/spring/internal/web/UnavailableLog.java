package dev.cistern.spring.internal.web;

import dev.cistern.Deadline;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import org.slf4j.LoggerFactory;

/**
 * Logs each route's 503s with a count and the first one's stack, at most once a minute. The first
 * entry waits, so that a pool's own diagnosis, if there is one, comes before it.
 */
final class UnavailableLog {
  private static final Duration FIRST_AFTER = Duration.ofSeconds(3);
  private static final Duration QUIET = Duration.ofMinutes(1);

  private record Tally(int count, Throwable first) {}

  // Guarded by this. A route is here while its timer runs.
  private final Map<String, Tally> routes = new HashMap<>();

  synchronized void record(String route, Throwable failure) {
    Tally before = routes.get(route);
    routes.put(
        route,
        before == null || before.count == 0
            ? new Tally(1, failure)
            : new Tally(before.count + 1, before.first));
    if (before == null) {
      Deadline.after(FIRST_AFTER).onExpiry(() -> log(route));
    }
  }

  private void log(String route) {
    Tally tally;
    synchronized (this) {
      tally = routes.remove(route);
      if (tally == null || tally.count == 0) {
        return;
      }
      routes.put(route, new Tally(0, tally.first));
      Deadline.after(QUIET).onExpiry(() -> log(route));
    }
    LoggerFactory.getLogger(UnavailableLog.class)
        .warn(
            "Answering 503 to requests for {} that ran out of time and changed nothing: {} since the last entry",
            route,
            tally.count,
            tally.first);
  }
}
