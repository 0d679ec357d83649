package dev.cistern;

import dev.cistern.internal.util.Stat;
import java.time.Duration;
import java.util.Map;

/**
 * An immutable snapshot of a pool's counts. Totals and percentiles run from the pool's start. The
 * counts are read while the pool runs, so they may be a borrow or two apart from each other.
 */
public final class PoolStats {
  private final Map<Enum<?>, Long> values;

  private PoolStats(Map<Enum<?>, Long> values) {
    this.values = values;
  }

  static PoolStats of(Map<Enum<?>, Long> values) {
    return new PoolStats(values);
  }

  /** Returns how many resources are lent. */
  public int inUse() {
    return (int) get(Stat.IN_USE);
  }

  /** Returns how many resources are open and not lent. */
  public int idle() {
    return (int) get(Stat.IDLE);
  }

  /** Returns how many borrowers are waiting. */
  public int waiting() {
    return (int) get(Stat.WAITING);
  }

  /** Returns the cap on resources. */
  public int maxSize() {
    return (int) Math.min(Integer.MAX_VALUE, get(Stat.MAX_SIZE));
  }

  /** Returns how many resources are kept ready. */
  public int minIdle() {
    return (int) get(Stat.MIN_IDLE);
  }

  /** Returns how many resources are being opened. */
  public int opening() {
    return (int) get(Stat.OPENING);
  }

  /** Returns how many calls overran, were given up on and have not ended. */
  public int abandoned() {
    return (int) get(Stat.ABANDONED);
  }

  /**
   * Returns whether the latest attempt to open a resource failed or overran, or a data source has
   * found its server unreachable.
   */
  public boolean failing() {
    return get(Stat.FAILING) > 0;
  }

  /** Returns how many leases were given. */
  public long borrows() {
    return get(Stat.BORROWS);
  }

  /** Returns how many borrowers timed out or were refused. */
  public long timeouts() {
    return get(Stat.TIMEOUTS);
  }

  /** Returns how many of the {@link #timeouts()} had that reason. */
  public long timeouts(PoolUnavailableException.Reason reason) {
    return get(reason);
  }

  /** Returns how many leases were reported as leaks. */
  public long leaks() {
    return get(Stat.LEAKS);
  }

  /** Returns how many resources were opened. */
  public long created() {
    return get(Stat.CREATED);
  }

  /** Returns how many resources were destroyed. */
  public long destroyed() {
    return get(Stat.DESTROYED);
  }

  /** Returns how many resources were destroyed for that reason. */
  public long destroyed(DestroyReason reason) {
    return get(reason);
  }

  /** Returns how many sessions were reset; zero for a pool without sessions. */
  public long resets() {
    return get(Stat.RESETS);
  }

  /** Returns how many statements or requests were ended by their deadline while they ran. */
  public long callsCut() {
    return get(Stat.CALLS_CUT);
  }

  /** Returns how many commits ended with an unknown outcome. */
  public long unknownCommits() {
    return get(Stat.UNKNOWN_COMMITS);
  }

  /** Returns the median wait of all borrows. */
  public Duration waitP50() {
    return Duration.ofNanos(get(Stat.WAIT_P50));
  }

  /** Returns the 99th percentile of the wait of all borrows. */
  public Duration waitP99() {
    return Duration.ofNanos(get(Stat.WAIT_P99));
  }

  /** Returns the longest wait of any borrow. */
  public Duration waitMax() {
    return Duration.ofNanos(get(Stat.WAIT_MAX));
  }

  @Override
  public String toString() {
    return "%d of %d in use, %d idle, %d waiting; %d borrows, %d timeouts, %d leaks"
        .formatted(inUse(), maxSize(), idle(), waiting(), borrows(), timeouts(), leaks());
  }

  private long get(Enum<?> stat) {
    return values.getOrDefault(stat, 0L);
  }
}
