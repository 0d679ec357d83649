package dev.cistern;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.cistern.internal.monitor.PoolGroup;
import dev.cistern.internal.monitor.StatsBuilder;
import dev.cistern.internal.state.PoolConfig.Terms;
import dev.cistern.internal.util.Scheduler;
import dev.cistern.internal.util.SettingChecks;
import dev.cistern.internal.util.Stat;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * Caps concurrent calls to one dependency, so that when it stalls it ties up a bounded number of
 * threads and the rest of the service goes on.
 *
 * <pre>{@code
 * Bulkhead reports = Bulkhead.builder().name("reports").maxConcurrent(4).maxWaiters(8).build();
 * Report report = reports.call(() -> loadReport(id));
 * }</pre>
 *
 * <p>Work runs on the caller's thread. A nested call takes a second place. A bulkhead owns no
 * thread and need not be closed.
 */
public final class Bulkhead implements Monitored, AutoCloseable {
  private final Pool<Object> places;
  private final PoolGroup group;
  private final Registration listing;

  private Bulkhead(Pool<Object> places, PoolGroup group) {
    this.group = group;
    this.places = places;
    this.listing = Pools.register(this);
  }

  /** Returns a builder. */
  public static Builder builder() {
    return new Builder();
  }

  /**
   * Does the work once there is a place for it.
   *
   * @throws PoolUnavailableException if the queue is full or the wait runs out
   * @throws DeadlineExceededException if the current deadline expires before the work can start
   */
  @CanIgnoreReturnValue
  public <T extends @Nullable Object, E extends Exception> T call(Work<T, E> work)
      throws E, InterruptedException {
    if (Deadline.current().filter(Deadline::isExpired).isPresent()) {
      throw new DeadlineExceededException(
          "The deadline had expired before the call to bulkhead \"%s\".".formatted(name()), null);
    }
    return places.use(place -> work.run());
  }

  @Override
  public String name() {
    return places.name();
  }

  @Override
  public PoolStats stats() {
    StatsBuilder stats = group.counts();
    return stats
        .set(Stat.IDLE, stats.get(Stat.MAX_SIZE) - stats.get(Stat.IN_USE))
        .set(Stat.DESTROYED, 0)
        .build();
  }

  @Override
  public List<Holder> holders() {
    return places.holders();
  }

  @Override
  public Registration addListener(PoolListener listener) {
    return places.addListener(listener);
  }

  /** Refuses waiting and later calls, and leaves {@link Pools}. Running calls go on. */
  @Override
  public void close() {
    places.close();
    listing.cancel();
  }

  @Override
  public String toString() {
    return Builder.TERMS.subject(name()) + ": " + stats();
  }

  /** The settings of a {@link Bulkhead}. They are checked in {@link #build}. */
  public static final class Builder {
    private static final int MOST_CONCURRENT = 100_000;
    private static final AtomicInteger UNNAMED = new AtomicInteger();
    private static final Terms TERMS =
        new Terms(
            "Bulkhead", "place", "maxConcurrent", "Give the call a Deadline, so that it must end.");

    private @Nullable String name;
    private int maxConcurrent = 10;
    private @Nullable Integer maxWaiters;
    private Duration maxWait = Duration.ofSeconds(1);

    private Builder() {}

    /** The name in messages and metrics. Default: "bulkhead-" and a number. */
    @CanIgnoreReturnValue
    public Builder name(String name) {
      this.name = Objects.requireNonNull(name, "name");
      return this;
    }

    /** The most calls that run at once, up to 100,000. Default: 10. */
    @CanIgnoreReturnValue
    public Builder maxConcurrent(int maxConcurrent) {
      this.maxConcurrent = maxConcurrent;
      return this;
    }

    /** How many calls may queue; more are refused at once. Default: as many as may run. */
    @CanIgnoreReturnValue
    public Builder maxWaiters(int maxWaiters) {
      this.maxWaiters = maxWaiters;
      return this;
    }

    /** How long a call waits for a place. Default: 1 s, since a waiter ties up a thread too. */
    @CanIgnoreReturnValue
    public Builder maxWait(Duration maxWait) {
      this.maxWait = Objects.requireNonNull(maxWait, "maxWait");
      return this;
    }

    /**
     * Returns the bulkhead.
     *
     * @throws IllegalArgumentException for a bad setting, with its name, value and fix
     */
    public Bulkhead build() {
      String named = name == null ? "bulkhead-" + UNNAMED.incrementAndGet() : name;
      if (maxConcurrent > MOST_CONCURRENT) {
        throw new SettingChecks(TERMS.subject(named))
            .bad(
                "maxConcurrent is %d. Set it to %d or less."
                    .formatted(maxConcurrent, MOST_CONCURRENT));
      }
      PoolGroup group = new PoolGroup(Scheduler.system());
      Pool<Object> places =
          Pool.builder(new Places())
              .layer(group, TERMS)
              .name(named)
              .maxSize(maxConcurrent)
              .maxWaiters(maxWaiters == null ? maxConcurrent : maxWaiters)
              .maxWait(maxWait)
              .idleTimeout(ChronoUnit.FOREVER.getDuration())
              .token(new Object())
              .build();
      return new Bulkhead(places, group);
    }
  }

  /** A place is held only while its work runs, so it is always busy and never a leak. */
  private static final class Places implements Lifecycle<Object> {
    @Override
    public Object create() {
      return new Object();
    }

    @Override
    public String describe(Object place) {
      return "running";
    }

    @Override
    public boolean isBusy(Object place) {
      return true;
    }
  }
}
