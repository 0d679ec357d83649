package dev.cistern;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cistern.PoolUnavailableException.Reason;
import dev.cistern.Things.Thing;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;

class LendingTest extends FakeClockTest {
  @Test
  void reusesTheResourceAndResetsItOnEachReturn() throws Exception {
    Pool<Thing> pool = start(builder());
    Thing first = pool.use(thing -> thing);
    assertThat(pool.<Thing, RuntimeException>use(thing -> thing)).isSameAs(first);
    assertThat(first.resets).hasValue(2);
    assertThat(first.validations).hasValue(0);
    assertThat(pool.stats().borrows()).isEqualTo(2);
    assertThat(pool.stats().created()).isEqualTo(1);
  }

  @Test
  void useReturnsTheResourceWhenTheWorkThrows() {
    Pool<Thing> pool = start(builder().maxSize(1));
    assertThatThrownBy(
            () ->
                pool.use(
                    thing -> {
                      throw new IOException("parse");
                    }))
        .isInstanceOf(IOException.class);
    assertCapacity(pool, 1);
  }

  @Test
  void staleLeaseCannotReleaseTheNextBorrowersResource() throws Exception {
    Pool<Thing> pool = start(builder().maxSize(1));
    Lease<Thing> stale = hold(pool);
    stale.close();
    Lease<Thing> current = hold(pool);

    stale.close();
    stale.discard();
    stale.expectLongHold();

    assertThatThrownBy(stale::get).isInstanceOf(IllegalStateException.class);
    assertThat(pool.tryBorrow()).isEmpty();
    assertThat(current.get().resets).hasValue(1);
    assertThat(current.get().destructions).hasValue(0);
    assertThat(pool.holders().get(0).isLongHoldExpected()).isFalse();
  }

  @Test
  void waitersAreServedInOrder() throws Exception {
    Pool<Thing> pool = start(builder().maxSize(1));
    Lease<Thing> lease = hold(pool);
    var waiters = List.of(borrowLater(pool), borrowLater(pool), borrowLater(pool));
    assertThat(pool.stats().waiting()).isEqualTo(3);
    for (var waiter : waiters) {
      assertThat(waiter).isNotDone();
      lease.close();
      lease = resultOf(waiter);
    }
  }

  @Test
  void aWaiterOfAMillisecondCannotBeOvertaken() throws Exception {
    Pool<Thing> pool = start(builder().maxSize(1));
    Lease<Thing> lease = hold(pool);
    var waiter = borrowLater(pool);
    advanceMillis(1);
    lease.close();
    // The return itself did the handing over, whether or not the waiter has run since.
    assertThat(pool.stats().waiting()).isZero();
    assertThat(pool.tryBorrow()).isEmpty();
    assertThat(resultOf(waiter).get().id).isEqualTo(1);
  }

  @Test
  void waitersBeyondTheCapAreRefusedAtOnce() throws Exception {
    Pool<Thing> pool = start(builder().maxSize(1).maxWaiters(2));
    hold(pool);
    var queued = List.of(borrowLater(pool), borrowLater(pool));
    var refusal = failureOf(borrowLater(pool), PoolUnavailableException.class);
    assertThat(refusal.reason()).isEqualTo(Reason.QUEUE_FULL);
    assertThat(refusal.holders()).hasSize(1);
    assertThat(queued).noneMatch(CompletableFuture::isDone);
  }

  @Test
  void aPoolWithoutAQueueStillFillsItsPlaces() throws Exception {
    Pool<Thing> pool = start(builder().maxSize(2).maxWaiters(0));
    hold(pool, 2);
    assertThat(failureOf(borrowLater(pool), PoolUnavailableException.class).reason())
        .isEqualTo(Reason.QUEUE_FULL);
  }

  @Test
  void aMissedTryStartsAnOpenAndIsNoTimeout() {
    things.onCreate = attempt -> hang();
    Pool<Thing> pool = start(builder());
    assertThat(pool.tryBorrow()).isEmpty();
    assertThat(pool.tryBorrow()).isEmpty();
    releaseHangs();
    assertThat(pool.tryBorrow()).isPresent();
    assertThat(things.attempts).hasValue(1);
    assertThat(pool.stats().timeouts()).isZero();
  }

  @Test
  void aTimedTryReturnsEmpty() throws Exception {
    Pool<Thing> pool = start(builder().maxSize(1));
    hold(pool);
    var attempt = later("try", () -> pool.tryBorrow(ofMillis(50)));
    advanceMillis(50);
    assertThat(resultOf(attempt)).isEmpty();
    assertThat(pool.stats().timeouts()).isEqualTo(1);
  }

  @Test
  void theCurrentDeadlineEndsTheWaitAndNamesTheHolders() throws Exception {
    Pool<Thing> pool = start(builder().maxSize(1));
    hold(pool);
    Deadline deadline = Deadline.cuttable(ofMillis(200).toNanos(), clock);
    var waiter = later("waiter", () -> deadline.call(() -> pool.use(thing -> thing)));
    advanceMillis(199);
    assertThat(waiter).isNotDone();
    advanceMillis(1);
    assertThat(failureOf(waiter, DeadlineExceededException.class))
        .hasMessageContaining("pool wait")
        .hasMessageContaining("FakeClockTest.hold")
        .hasCauseInstanceOf(PoolUnavailableException.class);
  }

  @Test
  void anInterruptEndsTheWaitAndLosesNothing() throws Exception {
    Pool<Thing> pool = start(builder().maxSize(1));
    Lease<Thing> lease = hold(pool);
    AtomicReference<Thread> thread = new AtomicReference<>();
    var waiter =
        later(
            "waiter",
            () -> {
              thread.set(Thread.currentThread());
              return pool.use(thing -> thing);
            });
    thread.get().interrupt();
    failureOf(waiter, InterruptedException.class);
    lease.close();
    assertCapacity(pool, 1);

    Thread.currentThread().interrupt();
    assertThatThrownBy(() -> pool.use(thing -> thing)).isInstanceOf(InterruptedException.class);
  }

  @Test
  void aWaiterTakesAReturnedResourceBeforeASlowNewOne() throws Exception {
    Pool<Thing> pool = start(builder().maxSize(2));
    Lease<Thing> lease = hold(pool);
    things.onCreate = attempt -> hang();
    var waiter = borrowLater(pool);
    lease.close();
    assertThat(resultOf(waiter).get().id).isEqualTo(1);
  }

  @Test
  void suspendingHoldsBorrowersUntilResume() throws Exception {
    Pool<Thing> pool = start(builder().borrowTraces(BorrowTraces.NEVER));
    hold(pool).close();
    pool.suspend();
    assertThat(timeOut(pool, 10)).hasMessageContaining("suspended");
    var waiter = borrowLater(pool);
    assertThat(waiter).isNotDone();
    pool.resume();
    assertThat(resultOf(waiter).get().id).isEqualTo(1);
  }

  @Test
  void growingServesWaitersAndShrinkingWaitsForReturns() throws Exception {
    Pool<Thing> pool = start(builder().maxSize(2).minIdle(2).borrowTraces(BorrowTraces.NEVER));
    List<Lease<Thing>> leases = hold(pool, 2);
    var waiter = borrowLater(pool);
    pool.resize(3);
    leases.add(resultOf(waiter));

    pool.resize(1);
    clock.settle();
    assertThat(things.alive()).isEqualTo(3);
    leases.forEach(Lease::close);
    clock.settle();
    assertThat(things.alive()).isEqualTo(1);
    assertCapacity(pool, 1);
  }

  @Test
  void anInspectionGoesAheadOfTheQueueAndIsNoBorrow() throws Exception {
    Pool<Thing> pool = start(builder().maxSize(1));
    Lease<Thing> lease = hold(pool);
    var waiter = borrowLater(pool);
    advanceMillis(10);
    var inspection = later("upkeep", () -> pool.inspect(FOREVER, thing -> pool.stats().waiting()));
    lease.close();
    assertThat(inspection.get()).contains(1);
    resultOf(waiter).close();
    assertThat(pool.stats().borrows()).isEqualTo(2);

    assertThatThrownBy(
            () ->
                pool.inspect(
                    FOREVER,
                    thing -> {
                      throw new IOException("dead");
                    }))
        .isInstanceOf(IOException.class);
    clock.settle();
    assertThat(things.alive()).isZero();
    assertThat(pool.inspect(Duration.ZERO, thing -> thing)).isEmpty();
  }

  @Test
  void closingRefusesWaitersAndWaitsForReturns() throws Exception {
    Pool<Thing> pool = start(builder().maxSize(1));
    Lease<Thing> lease = hold(pool);
    var waiter = borrowLater(pool);
    var closing =
        later(
            "closer",
            () -> {
              pool.close(ofSeconds(60));
              return things.alive();
            });
    assertThat(failureOf(waiter, PoolUnavailableException.class).reason()).isEqualTo(Reason.CLOSED);
    assertThat(closing).isNotDone();
    Thing thing = lease.get();

    lease.close();

    assertThat(closing.get()).isZero();
    assertThat(thing.aborted).isFalse();
    assertThatThrownBy(pool::tryBorrow).isInstanceOf(PoolUnavailableException.class);
    assertThat(Pools.all()).doesNotContain(pool);
  }

  @Test
  void closingTakesBackWhatIsStillLent() throws Exception {
    List<Holder> takenFrom = new CopyOnWriteArrayList<>();
    Pool<Thing> pool =
        start(
            builder()
                .listener(
                    new PoolListener() {
                      @Override
                      public void onReturn(Returned event) {
                        event.takenFrom().ifPresent(takenFrom::add);
                      }
                    }));
    Lease<Thing> lease = hold(pool);
    Thing thing = lease.get();
    pool.close();
    lease.close();
    clock.settle();
    assertThat(thing.aborted).isTrue();
    assertThat(thing.destructions).hasValue(1);
    assertThat(takenFrom).hasSize(1);
    assertThatThrownBy(lease::get).isInstanceOf(IllegalStateException.class);
    assertThat(pool.stats().borrows()).isEqualTo(1);
    assertThat(clock.pendingTimers()).isZero();
  }

  @Test
  void percentilesCountTheBorrowsThatDidNotWait() throws Exception {
    Pool<Thing> pool = start(builder().maxSize(1).minIdle(1));
    for (int i = 0; i < 8; i++) {
      hold(pool).close();
    }
    Lease<Thing> lease = hold(pool);
    var waiter = borrowLater(pool);
    advanceMillis(300);
    lease.close();
    resultOf(waiter).close();
    assertThat(pool.stats().waitP50()).isZero();
    assertThat(pool.stats().waitP99()).isBetween(ofMillis(297), ofMillis(303));
    assertThat(pool.stats().waitMax()).isEqualTo(pool.stats().waitP99());
  }

  @Test
  void aListenerAddedToAHotPoolHearsEveryLeaseAndCannotBreakIt() throws Exception {
    Pool<Thing> pool = start(builder().borrowTraces(BorrowTraces.NEVER));
    hold(pool).close();
    List<Long> ids = new ArrayList<>();
    Registration registration =
        pool.addListener(
            new PoolListener() {
              @Override
              public void onBorrow(Borrowed event) {
                ids.add(event.id());
                throw new AssertionError("a faulty listener");
              }

              @Override
              public void onReturn(Returned event) {
                ids.add(event.id());
              }
            });
    hold(pool).close();
    hold(pool).close();
    assertThat(registration.cancel()).isTrue();
    hold(pool).close();
    assertThat(ids).hasSize(4);
    assertThat(ids.get(0)).isEqualTo(ids.get(1)).isNotEqualTo(ids.get(2));
  }

  @Test
  void behindBriefHoldsAWaiterIsOvertakenForTenMillisecondsAtMost() throws Exception {
    Pool<Thing> pool = start(builder().maxSize(1).borrowTraces(BorrowTraces.ALWAYS));
    for (int i = 0; i < 30; i++) {
      Lease<Thing> brief = hold(pool);
      clock.advance(Duration.ofNanos(100_000));
      brief.close();
    }
    Lease<Thing> lease = hold(pool);
    var waiter = borrowLater(pool);
    advanceMillis(10);
    lease.close();

    assertThat(pool.tryBorrow()).isEmpty();
    assertThat(resultOf(waiter).get().id).isOne();
  }
}
