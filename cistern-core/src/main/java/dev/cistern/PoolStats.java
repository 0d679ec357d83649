package dev.cistern;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.time.Duration;
import java.util.Objects;

/**
 * An immutable snapshot of a pool's counts. Totals and percentiles run from the pool's start. The
 * counts are read while the pool runs, so they may be a borrow or two apart from each other.
 */
public final class PoolStats {
  private final Builder values;

  private PoolStats(Builder values) {
    this.values = values;
  }

  /** Returns a builder with every count at zero, for implementations of {@link Monitored}. */
  public static Builder builder() {
    return new Builder();
  }

  /** Returns a builder that starts from these counts. */
  public Builder toBuilder() {
    return values.copy();
  }

  /** Returns how many resources are lent. */
  public int inUse() {
    return values.inUse;
  }

  /** Returns how many resources are open and not lent. */
  public int idle() {
    return values.idle;
  }

  /** Returns how many borrowers are waiting. */
  public int waiting() {
    return values.waiting;
  }

  /** Returns the cap on resources. */
  public int maxSize() {
    return values.maxSize;
  }

  /** Returns how many resources are kept ready. */
  public int minIdle() {
    return values.minIdle;
  }

  /** Returns how many resources are being opened. */
  public int opening() {
    return values.opening;
  }

  /** Returns how many calls overran, were given up on and have not ended. */
  public int abandoned() {
    return values.abandoned;
  }

  /** Returns whether the latest attempt to open a resource failed or overran. */
  public boolean failing() {
    return values.failing;
  }

  /** Returns how many leases were given. */
  public long borrows() {
    return values.borrows;
  }

  /** Returns how many borrowers timed out or were refused. */
  public long timeouts() {
    return values.timeouts;
  }

  /** Returns how many leases were reported as leaks. */
  public long leaks() {
    return values.leaks;
  }

  /** Returns how many resources were opened. */
  public long created() {
    return values.created;
  }

  /** Returns how many resources were destroyed. */
  public long destroyed() {
    return values.destroyed;
  }

  /** Returns how many sessions were reset; zero for a pool without sessions. */
  public long resets() {
    return values.resets;
  }

  /** Returns the median wait of all borrows. */
  public Duration waitP50() {
    return values.waitP50;
  }

  /** Returns the 99th percentile of the wait of all borrows. */
  public Duration waitP99() {
    return values.waitP99;
  }

  /** Returns the longest wait of any borrow. */
  public Duration waitMax() {
    return values.waitMax;
  }

  @Override
  public String toString() {
    return "%d of %d in use, %d idle, %d waiting; %d borrows, %d timeouts, %d leaks"
        .formatted(inUse(), maxSize(), idle(), waiting(), borrows(), timeouts(), leaks());
  }

  /** Builds a {@link PoolStats}. */
  public static final class Builder {
    private int inUse;
    private int idle;
    private int waiting;
    private int maxSize;
    private int minIdle;
    private int opening;
    private int abandoned;
    private boolean failing;
    private long borrows;
    private long timeouts;
    private long leaks;
    private long created;
    private long destroyed;
    private long resets;
    private Duration waitP50 = Duration.ZERO;
    private Duration waitP99 = Duration.ZERO;
    private Duration waitMax = Duration.ZERO;

    private Builder() {}

    /** Sets {@link PoolStats#inUse}. */
    @CanIgnoreReturnValue
    public Builder inUse(int value) {
      inUse = value;
      return this;
    }

    /** Sets {@link PoolStats#idle}. */
    @CanIgnoreReturnValue
    public Builder idle(int value) {
      idle = value;
      return this;
    }

    /** Sets {@link PoolStats#waiting}. */
    @CanIgnoreReturnValue
    public Builder waiting(int value) {
      waiting = value;
      return this;
    }

    /** Sets {@link PoolStats#maxSize}. */
    @CanIgnoreReturnValue
    public Builder maxSize(int value) {
      maxSize = value;
      return this;
    }

    /** Sets {@link PoolStats#minIdle}. */
    @CanIgnoreReturnValue
    public Builder minIdle(int value) {
      minIdle = value;
      return this;
    }

    /** Sets {@link PoolStats#opening}. */
    @CanIgnoreReturnValue
    public Builder opening(int value) {
      opening = value;
      return this;
    }

    /** Sets {@link PoolStats#abandoned}. */
    @CanIgnoreReturnValue
    public Builder abandoned(int value) {
      abandoned = value;
      return this;
    }

    /** Sets {@link PoolStats#failing}. */
    @CanIgnoreReturnValue
    public Builder failing(boolean value) {
      failing = value;
      return this;
    }

    /** Sets {@link PoolStats#borrows}. */
    @CanIgnoreReturnValue
    public Builder borrows(long value) {
      borrows = value;
      return this;
    }

    /** Sets {@link PoolStats#timeouts}. */
    @CanIgnoreReturnValue
    public Builder timeouts(long value) {
      timeouts = value;
      return this;
    }

    /** Sets {@link PoolStats#leaks}. */
    @CanIgnoreReturnValue
    public Builder leaks(long value) {
      leaks = value;
      return this;
    }

    /** Sets {@link PoolStats#created}. */
    @CanIgnoreReturnValue
    public Builder created(long value) {
      created = value;
      return this;
    }

    /** Sets {@link PoolStats#destroyed}. */
    @CanIgnoreReturnValue
    public Builder destroyed(long value) {
      destroyed = value;
      return this;
    }

    /** Sets {@link PoolStats#resets}. */
    @CanIgnoreReturnValue
    public Builder resets(long value) {
      resets = value;
      return this;
    }

    /** Sets {@link PoolStats#waitP50}. */
    @CanIgnoreReturnValue
    public Builder waitP50(Duration value) {
      waitP50 = Objects.requireNonNull(value);
      return this;
    }

    /** Sets {@link PoolStats#waitP99}. */
    @CanIgnoreReturnValue
    public Builder waitP99(Duration value) {
      waitP99 = Objects.requireNonNull(value);
      return this;
    }

    /** Sets {@link PoolStats#waitMax}. */
    @CanIgnoreReturnValue
    public Builder waitMax(Duration value) {
      waitMax = Objects.requireNonNull(value);
      return this;
    }

    /** Returns the snapshot. */
    public PoolStats build() {
      return new PoolStats(copy());
    }

    private Builder copy() {
      return new Builder()
          .inUse(inUse)
          .idle(idle)
          .waiting(waiting)
          .maxSize(maxSize)
          .minIdle(minIdle)
          .opening(opening)
          .abandoned(abandoned)
          .failing(failing)
          .borrows(borrows)
          .timeouts(timeouts)
          .leaks(leaks)
          .created(created)
          .destroyed(destroyed)
          .resets(resets)
          .waitP50(waitP50)
          .waitP99(waitP99)
          .waitMax(waitMax);
    }
  }
}
