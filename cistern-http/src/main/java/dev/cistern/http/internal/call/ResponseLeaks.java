package dev.cistern.http.internal.call;

import dev.cistern.Holder;
import dev.cistern.internal.monitor.HolderSnapshot;
import dev.cistern.internal.monitor.PoolMonitor;
import java.lang.ref.Cleaner;
import java.util.List;

/**
 * Reports responses that were still open and unread at their deadline. A pool judges leaks by one
 * age for all, whereas each call has a deadline of its own.
 */
public final class ResponseLeaks {
  private static final String ADVICE =
      "Read the body to its end, or close it with try-with-resources.";

  private final ClientConfig config;
  private final PoolMonitor monitor;

  public ResponseLeaks(ClientConfig config, PoolMonitor monitor) {
    this.config = config;
    this.monitor = monitor;
  }

  /** Frees the connection of a call without a deadline if its body is dropped unclosed. */
  void watch(ResponseBody body, HttpCall call) {
    Cleaners.SHARED.register(
        body,
        () -> {
          if (call.held() != null) {
            config
                .scheduler()
                .execute(
                    () -> {
                      report(call, /* unreachable= */ true);
                      call.stop("was dropped");
                    });
          }
        });
  }

  void report(HttpCall call, boolean unreachable) {
    HttpCall.Held held = call.held();
    Holder known = held == null ? null : held.carrier().holder(held.lease());
    if (known == null) {
      return;
    }
    // The pool has no stack for a borrow that was asynchronous or not sampled.
    Holder holder = HolderSnapshot.withTrace(known, call.progress().caller());
    monitor
        .leakReporter()
        .leaked(
            "HTTP client \"" + config.name() + "\"",
            "response",
            List.of(holder),
            (unreachable ? "was dropped without being closed" : "was not closed by its deadline")
                + ", so its connection was taken back",
            ADVICE,
            config.scheduler().nanoTime());
    monitor.leaked(config.name(), holder, unreachable);
  }

  /** A class of its own, so that its thread starts only if it is needed. */
  private static final class Cleaners {
    static final Cleaner SHARED = Cleaner.create();
  }
}
