package dev.cistern.jdbc.internal.fleet;

import static dev.cistern.internal.util.Nanos.MILLI;
import static dev.cistern.internal.util.Nanos.SECOND;

import dev.cistern.internal.util.Backoff;
import java.util.random.RandomGenerator;

/**
 * Times one pool's reads of {@code pg_locks}, which stall the server's lock manager, so that a
 * fleet of any size makes about 150 a second at most.
 *
 * <p>A hundred routine reads a second are divided among the permits, so a pool's part follows from
 * what it holds, and those with most to give back look most often. All other reads are made under
 * the growth lock, whose holder keeps it for {@link #LEAST_HOLD}. Not thread-safe.
 */
final class CensusSchedule {
  static final long LEAST_HOLD = 20 * MILLI;

  private static final long FLEET_INTERVAL = 10 * MILLI;
  private static final long WHEN_SHORT = 100 * MILLI;
  private static final long WHEN_BUSY = 250 * MILLI;
  private static final long WHEN_IDLE = SECOND;
  private static final Backoff LOCK_RETRY = new Backoff(50 * MILLI, SECOND, 0.5);

  private static final Backoff PROBES = new Backoff(WHEN_BUSY / 4, 8 * SECOND, 0);

  private final int budget;
  private final RandomGenerator random;
  private long countedAt;
  private boolean waitedInVain;
  private double chance;
  private int lockLosses;
  private long retryAt;
  private int probes = 3;
  private long probedAt;

  CensusSchedule(int budget, RandomGenerator random, long now) {
    this.budget = budget;
    this.random = random;
    this.chance = random.nextDouble();
    this.countedAt = now;
    this.retryAt = now;
    this.probedAt = now - PROBES.longest();
  }

  /** Returns the least mean time between the routine reads of a pool that holds this many. */
  static long interval(int budget, int held) {
    return FLEET_INTERVAL * budget / Math.max(1, held);
  }

  boolean isRoutineDue(int held, boolean busy, boolean fleetIsShort, long now) {
    long wish = !busy ? WHEN_IDLE : fleetIsShort && held > 1 ? WHEN_SHORT : WHEN_BUSY;
    double wait = Math.max(wish * (0.7 + 0.3 * chance), interval(budget, held) * (0.5 + chance));
    return (double) (now - countedAt) >= wait;
  }

  /** A pool whose borrowers wait, and may be owed permits, does not go by an old census. */
  boolean shouldTryLock(boolean mayGrow, boolean waiters, long now) {
    boolean stale = waiters && !waitedInVain && now - countedAt >= WHEN_IDLE;
    return (mayGrow || stale) && now - retryAt >= 0;
  }

  void triedLock(boolean won, long now) {
    lockLosses = won ? 0 : lockLosses + 1;
    retryAt = now + LOCK_RETRY.after(lockLosses);
  }

  /** Borrowers wait in vain if the pool has its fair share. */
  void counted(boolean inVain, long now) {
    countedAt = now;
    waitedInVain = inVain;
    chance = random.nextDouble();
  }

  /** Returns whether to open a connection to count on, since none has come back for that long. */
  boolean tryProbe(long waited, boolean fleetIsTight, long now) {
    long pause = Math.max(PROBES.after(probes), fleetIsTight ? WHEN_IDLE : 0);
    if (waited < WHEN_BUSY || now - countedAt < pause || now - probedAt < pause) {
      return false;
    }
    probedAt = now;
    probes++;
    return true;
  }

  void keptProbe() {
    probes = 1;
  }
}
