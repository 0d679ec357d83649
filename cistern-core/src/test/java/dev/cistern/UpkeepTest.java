package dev.cistern;

import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cistern.Things.Thing;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class UpkeepTest extends FakeClockTest {
  @ParameterizedTest
  @EnumSource(BorrowTraces.class)
  void aResourceIsValidatedOnlyAfterIdleness(BorrowTraces traces) throws Exception {
    Pool<Thing> pool = start(builder().borrowTraces(traces));
    Thing thing = pool.use(it -> it);
    Lease<Thing> longHold = hold(pool);
    advanceMillis(2000);
    longHold.close();
    advanceMillis(300);
    hold(pool).close();
    hold(pool).close();
    assertThat(thing.validations).hasValue(0);

    advanceMillis(500);
    hold(pool).close();
    assertThat(thing.validations).hasValue(1);
  }

  @Test
  void zeroIdlenessValidatesEveryBorrow() throws Exception {
    Pool<Thing> pool =
        start(
            builder()
                .minIdle(1)
                .maxSize(1)
                .validateAfterIdle(Duration.ZERO)
                .borrowTraces(BorrowTraces.NEVER));
    for (int i = 0; i < 5; i++) {
      hold(pool).close();
    }
    assertThat(things.made.get(0).validations).hasValue(5);
  }

  @Test
  void aLifecyclesOwnSuspicionAppliesToEveryBorrow() throws Exception {
    Pool<Thing> pool = start(builder().borrowTraces(BorrowTraces.NEVER));
    Thing thing = pool.use(it -> it);
    hold(pool).close();
    assertThat(thing.validations).hasValue(0);
    thing.suspect = true;
    hold(pool).close();
    // A check that ends before its borrower has queued leaves the resource idle and suspect.
    assertThat(thing.validations).hasPositiveValue();
    thing.dead = true;
    assertThat(hold(pool).get()).isNotSameAs(thing);
  }

  @Test
  void oneDeadResourceHasAllOthersCheckedLentOnesIncluded() throws Exception {
    Pool<Thing> pool = start(builder().maxSize(3));
    List<Lease<Thing>> leases = hold(pool, 3);
    things.made.forEach(thing -> thing.dead = true);
    things.made.get(0).suspect = true;
    leases.get(0).close();
    assertThat(hold(pool).get().dead).isFalse();

    leases.forEach(Lease::close);
    assertThat(hold(pool, 2)).noneMatch(lease -> lease.get().dead);
  }

  @Test
  void retiringReplacesIdleOnesNowAndLentOnesOnReturn() throws Exception {
    Pool<Thing> pool = start(builder());
    List<Lease<Thing>> leases = hold(pool, 2);
    leases.get(0).close();
    pool.retireAll();
    clock.settle();
    assertThat(things.alive()).isEqualTo(1);
    assertThat(leases.get(1).get().destructions).hasValue(0);
    leases.get(1).close();
    clock.settle();
    assertThat(things.alive()).isZero();
  }

  @Test
  void retiringAlsoAppliesToWhatIsBeingOpened() {
    things.onCreate = attempt -> hang();
    Pool<Thing> pool = start(builder());
    var waiter = borrowLater(pool);
    pool.retireAll();
    releaseHangs();
    assertThat(resultOf(waiter).get().id).isEqualTo(2);
  }

  @Test
  void sparesExpireUnderSteadyLoadFromManyThreads() throws Exception {
    Pool<Thing> pool = start(builder().maxSize(8).idleTimeout(ofSeconds(2)));
    hold(pool, 8).forEach(Lease::close);
    for (int i = 0; i < 60; i++) {
      resultOf(borrowLater(pool)).close();
      advanceMillis(50);
    }
    assertThat(things.alive()).isEqualTo(1);
    assertThat(things.made).hasSize(8);
  }

  @Test
  void minIdleIsFilledKeptAndReturnedTo() throws Exception {
    Pool<Thing> pool = start(builder().maxSize(5).minIdle(2).idleTimeout(ofSeconds(10)));
    assertThat(pool.stats().idle()).isEqualTo(2);
    List<Lease<Thing>> leases = hold(pool, 2);
    advanceMillis(100);
    assertThat(pool.stats().idle()).isEqualTo(2);
    leases.forEach(Lease::close);
    clock.advance(ofMinutes(60));
    assertThat(things.alive()).isEqualTo(2);
    assertThat(things.made).hasSize(4);
  }

  @Test
  void lifetimesAreSpreadAndNeverExceeded() {
    start(builder().maxSize(30).minIdle(30).maxLifetime(ofSeconds(100)));
    List<Thing> first = List.copyOf(things.made);
    List<Long> survivors = new ArrayList<>();
    for (int second : new int[] {79, 11, 11}) {
      clock.advance(ofSeconds(second));
      survivors.add(first.stream().filter(thing -> thing.destructions.get() == 0).count());
    }
    assertThat(survivors.get(0)).isEqualTo(30);
    assertThat(survivors.get(1)).isBetween(1L, 29L);
    assertThat(survivors.get(2)).isZero();
    assertThat(things.alive()).isEqualTo(30);
  }

  @Test
  void aLentResourceOutlivesItsLifetimeUntilItReturns() throws Exception {
    Pool<Thing> pool = start(builder().maxLifetime(ofSeconds(1)).borrowTraces(BorrowTraces.NEVER));
    hold(pool).close();
    Lease<Thing> lease = hold(pool);
    advanceMillis(2000);
    assertThat(lease.get().destructions).hasValue(0);
    lease.close();
    assertThat(hold(pool).get().id).isEqualTo(2);
  }

  @Test
  void keepAliveChecksIdleResourcesWithoutKeepingSparesForEver() throws Exception {
    Pool<Thing> pool = start(builder().keepAlive(ofSeconds(10)).idleTimeout(ofSeconds(35)));
    Thing thing = pool.use(it -> it);
    clock.advance(ofSeconds(31));
    assertThat(thing.validations).hasValue(3);
    clock.advance(ofSeconds(5));
    assertThat(thing.destructions).hasValue(1);
    advanceMillis(200);
    assertThat(clock.pendingTimers()).isZero();
  }

  @Test
  void aShorterIdleTimeoutAppliesAtOnce() throws Exception {
    Pool<Thing> pool = start(builder());
    hold(pool).close();
    advanceMillis(5000);
    pool.reconfigure(settings -> settings.idleTimeout(ofSeconds(1)));
    advanceMillis(0);
    assertThat(things.alive()).isZero();
  }
}
