package dev.cistern.micrometer.internal;

import dev.cistern.DestroyReason;
import dev.cistern.PoolListener;
import dev.cistern.PoolStats;
import dev.cistern.PoolUnavailableException.Reason;
import dev.cistern.buffer.BufferPool;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Timer;
import java.time.Duration;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;

/** The {@code cistern.pool.*} meters of one pool. */
final class PoolMeters implements PoolListener {
  private static final String EXPIRED = "cistern.pool.deadlines.expired";
  private static final String EXPIRED_HELP = "Deadlines that ended a wait or a call";
  private static final List<String> CAUSES =
      List.of(
          "unreachable",
          "leak",
          "deadlock",
          "blocked",
          "held_unused",
          "slow_work",
          "too_small",
          "other");

  private final Consumer<Duration> waits;
  private final Consumer<Duration> holds;
  private final Counter expiredWaits;
  private final Map<String, Counter> diagnoses = new HashMap<>();
  private final Timer opens;
  private final Counter openFailures;
  private final Map<Reason, Counter> timeouts;
  private final Map<DestroyReason, Counter> closes;

  private PoolMeters(MeterFactory meters, boolean histograms) {
    waits = meters.durations("cistern.pool.wait", "Time that borrowers waited", histograms);
    holds = meters.durations("cistern.pool.hold", "Time that leases were held", histograms);
    expiredWaits = meters.counter(EXPIRED, EXPIRED_HELP, "phase", "wait");
    for (String cause : CAUSES) {
      diagnoses.put(
          cause,
          meters.counter("cistern.pool.diagnoses", "Why borrowers went without", "cause", cause));
    }
    opens = meters.timer("cistern.pool.opened", "Resources opened, and the time it took");
    openFailures = meters.counter("cistern.pool.open.failures", "Failed attempts to open");
    timeouts = byReason(meters, "cistern.pool.timeouts", "Borrowers turned away", Reason.class);
    closes = byReason(meters, "cistern.pool.closed", "Resources closed", DestroyReason.class);
  }

  static void register(MeterFactory meters, boolean histograms) {
    meters.gauge("cistern.pool.in.use", "Resources lent", PoolStats::inUse);
    meters.gauge("cistern.pool.idle", "Resources open and not lent", PoolStats::idle);
    meters.gauge("cistern.pool.waiting", "Borrowers waiting", PoolStats::waiting);
    meters.gauge("cistern.pool.max", "Cap on resources", PoolStats::maxSize);
    meters.gauge("cistern.pool.opening", "Resources being opened", PoolStats::opening);
    meters.gauge("cistern.pool.abandoned", "Hung calls given up on", PoolStats::abandoned);
    meters.gauge(
        "cistern.pool.failing", "1 if the server is unreachable", s -> s.failing() ? 1 : 0);
    meters.total("cistern.pool.leaks", "Leases reported as leaks", PoolStats::leaks);
    meters.total("cistern.pool.resets", "Sessions reset", PoolStats::resets);
    meters.total(EXPIRED, EXPIRED_HELP, PoolStats::callsCut, "phase", "call");
    meters.total(
        "cistern.pool.unknown.commits", "Commits of unknown outcome", PoolStats::unknownCommits);
    if (meters.pool() instanceof BufferPool buffers) {
      meters.bytes("cistern.pool.retained", "Pooled buffers", buffers, BufferPool::retainedBytes);
    }
    meters.listen(new PoolMeters(meters, histograms));
  }

  /** Every reason starts at zero: a counter that first appears at 1 shows no increase. */
  private static <R extends Enum<R>> Map<R, Counter> byReason(
      MeterFactory meters, String name, String description, Class<R> reasons) {
    Map<R, Counter> counters = new EnumMap<>(reasons);
    for (R reason : reasons.getEnumConstants()) {
      String tag = reason.name().toLowerCase(Locale.ROOT);
      counters.put(reason, meters.counter(name, description, "reason", tag));
    }
    return counters;
  }

  @Override
  public void onBorrow(Borrowed event) {
    waits.accept(event.waited());
  }

  @Override
  public void onReturn(Returned event) {
    holds.accept(event.held());
  }

  @Override
  public void onTimeout(TimedOut event) {
    waits.accept(event.waited());
    Objects.requireNonNull(timeouts.get(event.reason())).increment();
    if (event.reason() != Reason.CLOSED) {
      String cause = CAUSES.contains(event.likelyCause()) ? event.likelyCause() : "other";
      Objects.requireNonNull(diagnoses.get(cause)).increment();
    }
    if (event.deadlineExpired()) {
      expiredWaits.increment();
    }
  }

  @Override
  public void onCreate(Created event) {
    opens.record(event.took());
  }

  @Override
  public void onCreateFailure(CreateFailed event) {
    openFailures.increment();
  }

  @Override
  public void onDestroy(Destroyed event) {
    Objects.requireNonNull(closes.get(event.reason())).increment();
  }
}
