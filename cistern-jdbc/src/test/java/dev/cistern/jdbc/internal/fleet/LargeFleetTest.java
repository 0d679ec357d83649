package dev.cistern.jdbc.internal.fleet;

import static dev.cistern.internal.util.Nanos.MILLI;
import static dev.cistern.internal.util.Nanos.SECOND;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.IntBinaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Runs the policy and the schedule of up to 500 pools on a simulated clock, against a model of the
 * server's locks and of the engine. Logins take no time, which is the worst case for reads.
 */
class LargeFleetTest {
  private static final long STEP = 5 * MILLI;
  private static final int SIZE = 20;

  private final Random random = new Random(13);
  private final List<Instance> fleet = new ArrayList<>();
  private final List<Long> reads = new ArrayList<>();
  private int budget;
  private int free;
  private long now;
  private long lockFreeAt;
  private long logins;
  private long served;

  @ParameterizedTest
  @CsvSource({"500,1010", "500,2525", "40,85"})
  void evenLoadIsServedAsByFixedPoolsWithFewReads(int pools, int permits) {
    start(pools, permits);
    run(30, (pool, millis) -> SIZE);
    served = 0;
    run(20, (pool, millis) -> SIZE);

    assertThat(mostReadsInASecond()).isLessThanOrEqualTo(200);
    long fixed = (long) (permits / pools) * pools * 20 * SECOND / STEP;
    assertThat(served).isGreaterThanOrEqualTo(fixed * 95 / 100);
    assertThat(fleet.stream().mapToInt(pool -> pool.held).min().orElseThrow())
        .isGreaterThanOrEqualTo(permits / pools - 1);
  }

  @ParameterizedTest
  @CsvSource({"500,2000,4", "10,85,2", "10,85,7", "10,85,30", "3,24,3"})
  void burstsCostAPoolLessThanOneLoginInFiveSeconds(int pools, int permits, int period) {
    start(pools, permits);
    IntBinaryOperator bursts =
        (pool, millis) ->
            (millis + pool * period * 1000 / pools) % (period * 1000) < 900 ? SIZE : 0;
    run(30, bursts);
    logins = 0;
    int seconds = pools > 100 ? 60 : 600;
    run(seconds, bursts);

    assertThat(mostReadsInASecond()).isLessThanOrEqualTo(200);
    assertThat(logins).isLessThan(pools * seconds / 5);
  }

  @ParameterizedTest
  @CsvSource({"500,1500", "10,85"})
  void aBusyPoolStillGetsWhatQuietOnesDoNotNeed(int pools, int permits) {
    start(pools, permits);
    run(20, (pool, millis) -> SIZE);
    run(90, (pool, millis) -> pool == 0 ? SIZE : 0);

    assertThat(fleet.get(0).held).isEqualTo(SIZE);
  }

  private void start(int pools, int permits) {
    budget = permits;
    free = permits;
    IntStream.range(0, pools).forEach(pool -> fleet.add(new Instance()));
  }

  private void run(int seconds, IntBinaryOperator callers) {
    for (long end = now + seconds * SECOND; now < end; now += STEP) {
      int first = random.nextInt(fleet.size()); // So that no pool always wins the lock.
      for (int n = 0; n < fleet.size(); n++) {
        int i = (first + n) % fleet.size();
        fleet.get(i).step(callers.applyAsInt(i, (int) (now / MILLI)));
      }
    }
  }

  private int mostReadsInASecond() {
    int most = 0;
    for (int first = 0, last = 0; last < reads.size(); last++) {
      while (reads.get(last) - reads.get(first) >= SECOND) {
        first++;
      }
      most = Math.max(most, last - first + 1);
    }
    return most;
  }

  private final class Instance {
    private final FairSharePolicy policy = new FairSharePolicy(budget, 0);
    private final CensusSchedule schedule = new CensusSchedule(budget, random, 0);
    private final long[] usedAt = new long[SIZE];
    private long tickAt = random.nextLong(1500 * MILLI);
    private long idleLimit = Long.MAX_VALUE;
    private int cap = SIZE;
    private int held;

    void step(int callers) {
      served += Math.min(callers, held);
      if (now < tickAt) {
        return;
      }
      tickAt = now + 50 * MILLI;
      if (held == 0 && free > 0) {
        logIn();
      } else if (held > 0) {
        Arrays.fill(usedAt, 0, Math.min(callers, held), now);
        tick(callers);
        while (held > cap || (held > 1 && now - usedAt[held - 1] > idleLimit)) {
          held--;
          free++;
        }
      }
    }

    /** The decisions of a round, in the order in which {@link Rebalancer} takes them. */
    private void tick(int callers) {
      boolean waiters = callers > held;
      policy.noteWaiters(callers - held, now);
      boolean won = false;
      if (held < SIZE && schedule.shouldTryLock(growth(callers) > 0, waiters, now)) {
        won = now >= lockFreeAt;
        schedule.triedLock(won, now);
      }
      if (won || schedule.isRoutineDue(held, callers > 0, policy.isShort(), now)) {
        reads.add(now);
        policy.observe(census(), now);
        schedule.counted(waiters && !policy.isPoor(), now);
        cap = policy.cap(now);
        idleLimit = policy.idleLimit(now);
      }
      if (won) {
        lockFreeAt = now + CensusSchedule.LEAST_HOLD;
        for (int i = growth(callers); i > 0; i--) {
          logIn();
          policy.loggedIn(waiters, now);
        }
      }
    }

    private int growth(int callers) {
      return Math.min(SIZE - held, policy.growth(Math.max(0, callers - held), SIZE - held, now));
    }

    private void logIn() {
      usedAt[held++] = now;
      free--;
      logins++;
    }

    private PermitCounts census() {
      return new PermitCounts(
          free,
          IntStream.range(0, held).boxed().collect(toSet()),
          fleet.stream().filter(p -> !p.equals(this) && p.held > 0).map(p -> p.held).toList());
    }
  }
}
