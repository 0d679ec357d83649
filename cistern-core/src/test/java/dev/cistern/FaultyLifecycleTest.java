package dev.cistern;

import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cistern.PoolUnavailableException.Reason;
import dev.cistern.Things.Thing;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class FaultyLifecycleTest extends FakeClockTest {
  @Test
  void failedOpensBackOffAndTheLastFailureIsTheCause() {
    things.onCreate =
        attempt -> {
          throw new IOException("refused " + attempt);
        };
    Pool<Thing> pool = start(builder());
    PoolUnavailableException timeout = timeOut(pool, 3000);
    assertThat(timeout.reason()).isEqualTo(Reason.CANNOT_OPEN);
    assertThat(timeout).hasMessageContaining("unreachable").cause().isInstanceOf(IOException.class);
    assertThat(things.attempts).hasValueBetween(8, 14);
    assertThat(pool.stats().failing()).isTrue();

    things.onCreate = attempt -> {};
    advanceMillis(5000);
    assertThat(pool.stats().failing()).as("recovery is noticed without a borrower").isFalse();
  }

  @Test
  void failFastRefusesAtOnceUntilAnOpenWorks() {
    things.onCreate =
        attempt -> {
          throw new IOException("refused");
        };
    Pool<Thing> pool = start(builder().failFast(true));
    for (int i = 0; i < 3; i++) {
      assertThat(failureOf(borrowLater(pool), PoolUnavailableException.class))
          .hasRootCauseMessage("refused");
    }
    assertThat(things.attempts).hasValue(1);
    things.onCreate = attempt -> {};
    advanceMillis(500);
    assertThat(borrowLater(pool)).isCompleted();
  }

  @Test
  void awaitReadyWaitsForMinIdleOrSaysWhyNot() throws Exception {
    start(builder().minIdle(3)).awaitReady(ofSeconds(30));
    assertThat(things.alive()).isEqualTo(3);

    Pool<Object> broken = start(builder(() -> null).failFast(true));
    assertThatThrownBy(() -> broken.awaitReady(ofSeconds(30)))
        .hasRootCauseMessage("Lifecycle.create returned null");
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 4})
  void oneHungOpenDoesNotStopTheNext(int maxSize) {
    things.onCreate =
        attempt -> {
          if (attempt == 1) {
            hang();
          }
        };
    Pool<Thing> pool = start(builder().maxSize(maxSize));
    var waiter = borrowLater(pool);
    advanceMillis(499);
    assertThat(things.attempts).hasValue(1);
    advanceMillis(10);
    resultOf(waiter).close();

    releaseHangs();
    assertThat(things.alive())
        .as("the late one is adopted only into a free place")
        .isEqualTo(Math.min(2, maxSize));
    assertCapacity(pool, maxSize);
  }

  @Test
  void aSlowLoginIsNotCutShort() {
    things.onCreate =
        attempt -> {
          long start = clock.nanoTime();
          Deadline deadline = Deadline.current().orElseThrow();
          clock.hangUntil(() -> deadline.isExpired() || clock.nanoTime() - start >= 3_000_000_000L);
          if (deadline.isExpired()) {
            throw new IOException("socket closed");
          }
        };
    Pool<Thing> pool = start(builder().maxSize(1));
    var waiter = borrowLater(pool);
    advanceMillis(3000);
    assertThat(resultOf(waiter).get().id).isEqualTo(1);
    assertThat(pool.stats().failing()).isFalse();
  }

  @Test
  void afterATotalFreezeThePoolServesWithinASecond() {
    AtomicBoolean frozen = new AtomicBoolean(true);
    things.onCreate =
        attempt -> {
          if (frozen.get()) {
            AtomicBoolean socketClosed = new AtomicBoolean();
            Deadline.current().orElseThrow().onExpiry(() -> socketClosed.set(true));
            clock.hangUntil(socketClosed::get);
            throw new IOException("socket closed");
          }
        };
    Pool<Thing> pool = start(builder().maxSize(2));
    var waiters = List.of(borrowLater(pool), borrowLater(pool));
    advanceMillis(10_000);
    frozen.set(false);
    advanceMillis(600);
    assertThat(waiters).allMatch(waiter -> resultOf(waiter).get() != null);
  }

  @Test
  void opensThatHangForEverTieUpABoundedNumberOfThreads() {
    things.onCreate = attempt -> hang();
    Pool<Thing> pool = start(builder().maxSize(3).createTimeout(ofSeconds(1)));
    assertThat(timeOut(pool, 20_000)).hasCauseInstanceOf(TimeoutException.class);
    assertThat(things.attempts).hasValueBetween(6, 7);
    assertThat(pool.stats().abandoned()).isEqualTo(things.attempts.get());

    releaseHangs();
    assertThat(things.alive()).isLessThanOrEqualTo(3);
    assertThat(pool.stats().abandoned()).isZero();
    assertCapacity(pool, 3);
  }

  @Test
  void silentlyDeadResourcesAreReplacedWithinHalfASecondHoweverMany() throws Exception {
    Pool<Thing> pool = start(builder().maxSize(50).minIdle(50));
    advanceMillis(1000);
    things.onValidate = thing -> clock.hangUntil(() -> thing.aborted || thing.id > 50);
    var waiter = borrowLater(pool);
    advanceMillis(400);
    assertThat(resultOf(waiter).get().id).isGreaterThan(50);

    advanceMillis(11_000);
    assertThat(things.made.subList(0, 50)).allMatch(thing -> thing.destructions.get() == 1);
    assertThat(things.alive()).isEqualTo(50);
  }

  @Test
  void hungCallsNeverKeepABorrowerPastItsWait() throws Exception {
    Pool<Thing> pool = start(builder().maxSize(1).minIdle(1));
    advanceMillis(1000);
    things.onValidate = thing -> hang();
    things.onDestroy = thing -> hang();
    things.onCreate = attempt -> hang();
    assertThat(timeOut(pool, 300)).hasMessageContaining("unreachable");
  }

  @Test
  void aClosingResourceKeepsItsPlaceUntilItsLimit() throws Exception {
    things.onDestroy = thing -> hang();
    Pool<Thing> pool = start(builder().maxSize(1).validationTimeout(ofSeconds(2)));
    hold(pool).discard();
    var waiter = borrowLater(pool);
    advanceMillis(1999);
    assertThat(things.attempts).hasValue(1);
    advanceMillis(10);
    assertThat(resultOf(waiter).get().id).isEqualTo(2);
    assertThat(things.made.get(0).aborted).isTrue();
    assertThat(pool.stats().abandoned()).isEqualTo(1);
  }

  @Test
  void aFailedResetDestroysTheResourceAndFreesItsPlace() throws Exception {
    Pool<Thing> pool = start(builder().maxSize(1));
    Lease<Thing> lease = hold(pool);
    var waiter = borrowLater(pool);
    things.onReset =
        thing -> {
          throw new OutOfMemoryError("in reset");
        };
    lease.close();
    assertThat(resultOf(waiter).get().id).isEqualTo(2);
    assertThat(things.made.get(0).destructions).hasValue(1);
  }

  @Test
  void errorsAtEveryStepLoseNoCapacity() throws Exception {
    things.onCreate =
        attempt -> {
          if (attempt % 2 == 1) {
            throw new LinkageError("in create");
          }
        };
    things.onValidate =
        thing -> {
          throw new StackOverflowError("in validate");
        };
    things.onDestroy =
        thing -> {
          throw new AssertionError("in destroy");
        };
    Pool<Thing> pool = start(builder().maxSize(3));
    for (int round = 0; round < 3; round++) {
      assertCapacity(pool, 3);
      advanceMillis(1000);
    }
    assertThat(things.made).hasSizeGreaterThan(6).allMatch(thing -> thing.destructions.get() <= 1);
  }

  @Test
  void anExecutorThatRefusesIsAFailedOpen() {
    AtomicInteger refusals = new AtomicInteger(2);
    Executor executor =
        task -> {
          if (refusals.getAndDecrement() > 0) {
            throw new OutOfMemoryError("unable to create native thread");
          }
          clock.execute(task);
        };
    assertCapacity(start(builder().maxSize(2).executor(executor)), 2);
  }

  /** As when the heap is full, and a worker dies between being given a task and running it. */
  @Test
  void aTaskThatItsExecutorLosesIsNotAbandonedForEver() {
    AtomicInteger losses = new AtomicInteger(2);
    Executor executor =
        task -> {
          if (losses.getAndDecrement() <= 0) {
            clock.execute(task);
          }
        };
    Pool<Thing> pool = start(builder().maxSize(1).minIdle(1).executor(executor));
    advanceMillis(120_000);
    assertCapacity(pool, 1);
    advanceMillis(1000);
    assertThat(pool.stats().abandoned()).isZero();
  }

  @Test
  void aDestroyThatWaitsInAFullExecutorStillRuns() throws Exception {
    List<Runnable> queued = new CopyOnWriteArrayList<>();
    AtomicInteger tasks = new AtomicInteger();
    Executor executor =
        task -> {
          switch (tasks.incrementAndGet()) {
            case 1 -> clock.execute(task);
            case 2 -> queued.add(task);
            default -> throw new RejectedExecutionException();
          }
        };
    hold(start(builder().maxSize(1).executor(executor))).discard();
    advanceMillis(120_000);
    assertThat(tasks).hasValueGreaterThan(2);

    queued.get(0).run();
    assertThat(things.made.get(0).destructions).hasValue(1);
  }

  @Test
  void whatFinishesOpeningAfterCloseIsDestroyed() {
    things.onCreate = attempt -> hang();
    start(builder().minIdle(1)).close();
    releaseHangs();
    assertThat(things.made).singleElement().matches(thing -> thing.destructions.get() == 1);
  }
}
