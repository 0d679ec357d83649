package dev.cistern.jdbc.internal.endpoint;

import dev.cistern.Holder;
import dev.cistern.Registration;
import dev.cistern.internal.monitor.PoolMonitor;
import dev.cistern.internal.util.Nanos;
import dev.cistern.jdbc.internal.handle.ReleasingConnection;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;

/** The pool's side of {@code earlyRelease}: lending again, and leaks that hold no connection. */
record EarlyRelease(EndpointPool pool, PoolMonitor monitor) implements ReleasingConnection.Lender {
  @Override
  public Connection borrow() throws SQLException {
    return pool.borrow();
  }

  @Override
  public boolean isOpen() {
    return !pool.isClosed();
  }

  @Override
  public Registration watchForLeak(Holder holder) {
    Duration threshold = pool.settings().leakDetectionThreshold();
    return pool.after(Nanos.of(threshold)).onExpiry(() -> report(holder, threshold));
  }

  private void report(Holder holder, Duration threshold) {
    if (!pool.isClosed()) {
      String finding =
          "has been open and unused for %s, though earlyRelease has given its session back"
              .formatted(Nanos.format(Nanos.of(threshold)));
      monitor
          .leakReporter()
          .leaked(
              pool.subject(),
              "connection",
              List.of(holder),
              finding,
              EndpointPool.LEAK_ADVICE,
              pool.scheduler().nanoTime());
      monitor.leaked(pool.settings().poolName(), holder, false);
    }
  }
}
