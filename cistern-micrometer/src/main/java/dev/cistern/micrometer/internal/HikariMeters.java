package dev.cistern.micrometer.internal;

import dev.cistern.PoolListener;
import dev.cistern.PoolStats;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Timer;

/** HikariCP's meters, with its names, kinds and meanings, for dashboards and alerts built on it. */
final class HikariMeters implements PoolListener {
  private static final String PREFIX = "hikaricp.connections";

  private final Timer acquire;
  private final Timer usage;
  private final Timer creation;
  private final Counter timeouts;

  private HikariMeters(MeterFactory meters) {
    acquire = meters.timer(PREFIX + ".acquire", "Time that borrowers waited");
    usage = meters.timer(PREFIX + ".usage", "Time that connections were held");
    creation = meters.timer(PREFIX + ".creation", "Time that attempts to connect took");
    timeouts = meters.counter(PREFIX + ".timeout", "Borrowers turned away");
  }

  static void register(MeterFactory meters) {
    meters.gauge(PREFIX, "Connections open", stats -> stats.inUse() + stats.idle());
    meters.gauge(PREFIX + ".active", "Connections lent", PoolStats::inUse);
    meters.gauge(PREFIX + ".idle", "Connections open and not lent", PoolStats::idle);
    meters.gauge(PREFIX + ".pending", "Borrowers waiting", PoolStats::waiting);
    meters.gauge(PREFIX + ".max", "Cap on connections", PoolStats::maxSize);
    meters.gauge(PREFIX + ".min", "Connections kept ready", PoolStats::minIdle);
    meters.listen(new HikariMeters(meters));
  }

  @Override
  public void onBorrow(Borrowed event) {
    acquire.record(event.waited());
  }

  @Override
  public void onReturn(Returned event) {
    usage.record(event.held());
  }

  @Override
  public void onTimeout(TimedOut event) {
    acquire.record(event.waited());
    timeouts.increment();
  }

  @Override
  public void onCreate(Created event) {
    creation.record(event.took());
  }

  @Override
  public void onCreateFailure(CreateFailed event) {
    creation.record(event.took());
  }
}
