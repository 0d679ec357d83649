package dev.cistern;

import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cistern.PoolUnavailableException.Reason;
import dev.cistern.Things.Thing;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

class AsyncBorrowTest extends FakeClockTest {
  @Test
  void anIdleResourceCompletesTheFutureAtOnce() throws Exception {
    Pool<Thing> pool = start(builder().maxSize(1));
    hold(pool).close();

    assertThat(pool.borrowAsync()).isCompleted();
    assertThat(pool.stats().inUse()).isEqualTo(1);
  }

  @Test
  void futuresAndThreadsAreServedInArrivalOrder() throws Exception {
    Pool<Thing> pool = start(builder().maxSize(1));
    Lease<Thing> lease = hold(pool);
    var waiters = List.of(pool.borrowAsync(), borrowLater(pool), pool.borrowAsync());

    for (int served = 0; served < 3; served++) {
      assertThat(pool.stats().waiting()).isEqualTo(3 - served);
      lease.close();
      lease = resultOf(waiters.get(served));
    }
  }

  @Test
  void aFutureObeysMaxWaitMaxWaitersAndTheDeadline() throws Exception {
    Pool<Thing> pool = start(builder().maxSize(1).maxWaiters(2).maxWait(ofMillis(300)));
    hold(pool);
    var byMaxWait = pool.borrowAsync();
    var byDeadline = Deadline.after(ofMillis(100).toNanos(), clock).call(pool::borrowAsync);

    assertThat(failureOf(pool.borrowAsync(), PoolUnavailableException.class).reason())
        .isEqualTo(Reason.QUEUE_FULL);
    advanceMillis(99);
    assertThat(byDeadline).isNotDone();
    advanceMillis(1);
    failureOf(byDeadline, DeadlineExceededException.class);
    advanceMillis(200);
    assertThat(failureOf(byMaxWait, PoolUnavailableException.class))
        .hasMessageContaining("no resource free after 300 ms")
        .hasMessageContaining("FakeClockTest.hold");
    failureOf(pool.borrowAsync(Duration.ZERO), PoolUnavailableException.class);
    assertThat(pool.stats().timeouts()).isEqualTo(4);
  }

  @Test
  void cancellingLeavesTheQueueAndIsNoTimeout() throws Exception {
    Pool<Thing> pool = start(builder().maxSize(1));
    Lease<Thing> lease = hold(pool);
    int timers = clock.pendingTimers();

    pool.borrowAsync().cancel(false);

    assertThat(pool.stats().waiting()).isZero();
    assertThat(clock.pendingTimers()).isEqualTo(timers);
    lease.close();
    advanceMillis(60_000);
    assertThat(pool.stats().timeouts()).isZero();
    assertCapacity(pool, 1);
  }

  @Test
  void continuationsRunOnWorkersAndOneThatBlocksHoldsUpNoOther() throws Exception {
    Pool<Thing> pool = start(builder().maxSize(1));
    Lease<Thing> lease = hold(pool);
    var granted = pool.borrowAsync().thenApply(unused -> Thread.currentThread().getName());
    lease.close();
    assertThat(resultOf(granted)).isEqualTo("fake-worker");

    var blocking = pool.borrowAsync(ofMillis(100)).whenComplete((unused, failure) -> hang());
    var behind =
        pool.borrowAsync(ofMillis(100)).handle((unused, e) -> Thread.currentThread().getName());
    advanceMillis(110);

    assertThat(blocking).isNotDone();
    assertThat(resultOf(behind)).isEqualTo("fake-worker");
  }

  @Test
  void aSuspectGrantIsReplacedBeforeTheFutureCompletes() throws Exception {
    Pool<Thing> pool = start(builder().maxSize(1));
    Lease<Thing> lease = hold(pool);
    var future = pool.borrowAsync();
    lease.get().suspect = true;
    lease.get().dead = true;

    lease.close();

    assertThat(resultOf(future).get().id).isEqualTo(2);
  }

  @Test
  void theHolderIsWhereItAskedAndItsEndedThreadIsNoLeak() throws Exception {
    Pool<Thing> pool = start(builder().maxSize(1).minIdle(1));
    resultOf(later("asker", () -> pool.borrowAsync().join()));

    assertThat(timeOut(pool, 100))
        .hasMessageContaining("AsyncBorrowTest.lambda")
        .hasMessageContaining("by asker")
        .hasMessageNotContaining("code that has ended");
  }

  @Test
  void closingFailsTheFutures() throws Exception {
    Pool<Thing> pool = start(builder().maxSize(1));
    hold(pool);
    var future = pool.borrowAsync();

    pool.close();

    assertThat(failureOf(future, PoolUnavailableException.class).reason()).isEqualTo(Reason.CLOSED);
    assertThat(pool.borrowAsync()).isCompletedExceptionally();
  }
}
