package dev.cistern;

import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cistern.Things.Thing;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** How fast a pool opens resources when borrowers queue. */
class GrowthTest extends FakeClockTest {
  private Pool<Thing> twoWarm(int loginMillis) throws InterruptedException {
    Pool<Thing> pool = start(builder().maxSize(50));
    hold(pool, 2).forEach(Lease::close);
    things.onCreate = attempt -> sleep(loginMillis);
    return pool;
  }

  private void sleep(int millis) {
    Deadline end = Deadline.after(ofMillis(millis).toNanos(), clock);
    clock.schedule(ofMillis(millis).toNanos(), () -> {});
    clock.hangUntil(end::isExpired);
  }

  private List<CompletableFuture<?>> burst(Pool<Thing> pool, int holdMillis) {
    return IntStream.range(0, 50)
        .<CompletableFuture<?>>mapToObj(
            i ->
                pool.borrowAsync()
                    .thenAccept(
                        lease -> clock.schedule(ofMillis(holdMillis).toNanos(), lease::close)))
        .toList();
  }

  @ParameterizedTest
  @CsvSource({"2, 1", "5, 5", "10, 10", "30, 5", "200, 5"})
  void aBurstOfShortBorrowsCausesFewLogins(int loginMillis, int holdMillis) throws Exception {
    var burst = burst(twoWarm(loginMillis), holdMillis);
    advanceMillis(150);

    assertThat(burst).allMatch(CompletableFuture::isDone);
    assertThat(things.attempts.get() - 2).isBetween(1, 8);
    advanceMillis(200);
  }

  @Test
  void longBorrowsSoonHaveTheWholePool() throws Exception {
    Pool<Thing> pool = twoWarm(10);
    var burst = burst(pool, 1000);
    advanceMillis(70);

    assertThat(burst).allMatch(CompletableFuture::isDone);
  }

  @Test
  void aLastingLoadOfShortBorrowsGetsTheWholePool() {
    Simulation world = new Simulation();
    Pool<Object> pool = world.pool(50).minIdle(2).build();
    var requests = world.new Requests(pool, "", 1000, () -> 5);
    world.run(100);
    IntStream.range(0, 100).forEach(i -> requests.closedLoop());
    world.run(300);

    assertThat(pool.stats().created()).isEqualTo(50);
  }

  @Test
  void aLoginThatOutlastsEveryWaitStillFillsThePool() {
    things.onCreate = attempt -> sleep(1700);
    Pool<Thing> pool = start(builder().maxSize(3).maxWait(ofMillis(250)));
    List<CompletableFuture<Lease<Thing>>> borrows = new ArrayList<>();
    for (int i = 0; i < 12; i++) {
      borrows.add(pool.borrowAsync());
      advanceMillis(250);
    }

    assertThat(borrows.get(0)).isCompletedExceptionally();
    assertThat(pool.stats().inUse()).isEqualTo(3);
    advanceMillis(2000);
  }
}
