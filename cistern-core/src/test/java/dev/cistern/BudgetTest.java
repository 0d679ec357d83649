package dev.cistern;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cistern.Things.Thing;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class BudgetTest extends FakeClockTest {
  private final Budget budget = Budget.of(4);

  private Pool<Thing> member() {
    return start(builder().budget(budget));
  }

  @Test
  void idleResourcesOfQuietPoolsGiveWayEvenBelowMinIdle() {
    Pool<Thing> quiet = start(builder().budget(budget).minIdle(4));
    advanceMillis(1000);
    Pool<Thing> busy = member();
    var waiters = Stream.generate(() -> borrowLater(busy)).limit(4).toList();
    advanceMillis(10);
    waiters.forEach(this::resultOf);
    assertThat(quiet.stats().idle()).isZero();
    assertThat(things.alive()).isEqualTo(4);

    busy.close();
    advanceMillis(1000);
    assertThat(quiet.stats().idle()).isEqualTo(4);
  }

  @Test
  void aLentResourceIsNeverTakenBackAndTheTimeoutNamesTheBudget() throws Exception {
    List<Lease<Thing>> leases = hold(member(), 4);
    assertThat(timeOut(member(), 1000)).hasMessageContaining("budget");
    assertThat(leases).allMatch(lease -> lease.get().destructions.get() == 0);
    assertThat(budget.used()).isEqualTo(4);
  }

  @Test
  void twoBusyPoolsEvenOutAndThenStopTrading() throws Exception {
    List<Pool<Thing>> pools = List.of(member(), member());
    keepBusy(pools, 6, 30);
    assertThat(pools).allMatch(pool -> pool.stats().inUse() + pool.stats().idle() == 2);
    int made = things.made.size();
    advanceMillis(200);
    assertThat(things.made).hasSize(made);
    stop.set(true);
  }

  @Test
  void morePoolsThanPlacesTakeTurns() {
    List<Pool<Thing>> pools = Stream.generate(this::member).limit(7).toList();
    keepBusy(pools, 2, 40);
    assertThat(pools).allMatch(pool -> pool.stats().borrows() >= 5);
    stop.set(true);
  }

  @Test
  void failedOpensAndClosedPoolsGiveTheirPartBack() throws Exception {
    things.onCreate =
        attempt -> {
          if (attempt <= 5) {
            throw new IOException("refused");
          }
        };
    Pool<Thing> pool = member();
    assertCapacity(pool, 4);
    pool.close();
    assertThat(budget.used()).isZero();
  }

  private final AtomicBoolean stop = new AtomicBoolean();

  /** Runs threads that each hold for 10 ms, over and over, and checks the cap at each step. */
  private void keepBusy(List<Pool<Thing>> pools, int threadsEach, int steps) {
    for (Pool<Thing> pool : pools) {
      for (int i = 0; i < threadsEach; i++) {
        assertThat(later("worker", () -> work(pool))).isNotDone();
      }
    }
    for (int step = 0; step < steps; step++) {
      advanceMillis(10);
      assertThat(things.alive()).isLessThanOrEqualTo(4);
    }
  }

  private boolean work(Pool<Thing> pool) throws InterruptedException {
    while (!stop.get()) {
      pool.use(
          thing -> {
            clock.noteChange();
            long start = clock.nanoTime();
            clock.hangUntil(() -> stop.get() || clock.nanoTime() - start >= 10_000_000);
            return thing;
          });
    }
    return true;
  }
}
