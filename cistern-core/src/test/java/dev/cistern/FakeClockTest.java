package dev.cistern;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cistern.Things.Thing;
import dev.cistern.testbed.FakeScheduler;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;

/** The base of tests that run a pool on a fake clock. */
abstract class FakeClockTest {
  static final Duration FOREVER = ChronoUnit.FOREVER.getDuration();

  final FakeScheduler clock = new FakeScheduler();
  final Things things = new Things();
  private final List<Pool<?>> pools = new ArrayList<>();
  // Leases that a test holds on purpose must not be collected as leaks.
  private final List<Object> kept = new ArrayList<>();
  private volatile boolean released;

  @AfterEach
  void closePools() {
    releaseHangs();
    pools.forEach(Pool::close);
    kept.clear();
    clock.settle();
  }

  Pool.Builder<Thing> builder() {
    return builder(things);
  }

  <T> Pool.Builder<T> builder(Lifecycle<T> lifecycle) {
    return Pool.builder(lifecycle).name("things").scheduler(clock);
  }

  <T> Pool<T> start(Pool.Builder<T> builder) {
    Pool<T> pool = builder.build();
    pools.add(pool);
    clock.settle();
    return pool;
  }

  /** Blocks a lifecycle call until {@link #releaseHangs}. */
  void hang() {
    clock.hangUntil(() -> released);
  }

  void releaseHangs() {
    released = true;
    clock.settle();
  }

  void advanceMillis(long millis) {
    clock.advance(Duration.ofMillis(millis));
  }

  /** Borrows on this thread, for a borrow that needs no time. */
  @SuppressWarnings("MustBeClosedChecker")
  <T> Lease<T> hold(Pool<T> pool) throws InterruptedException {
    Lease<T> lease = pool.borrow();
    kept.add(lease);
    return lease;
  }

  <T> List<Lease<T>> hold(Pool<T> pool, int count) throws InterruptedException {
    List<Lease<T>> leases = new ArrayList<>();
    while (leases.size() < count) {
      leases.add(hold(pool));
    }
    return leases;
  }

  /** Borrows on another thread, and returns once that has an answer or waits. */
  @SuppressWarnings("MustBeClosedChecker")
  <T> CompletableFuture<Lease<T>> borrowLater(Pool<T> pool) {
    return later("waiter", pool::borrow);
  }

  <R> CompletableFuture<R> later(String threadName, Callable<R> work) {
    CompletableFuture<R> result = new CompletableFuture<>();
    kept.add(result);
    clock.start(
        threadName,
        () -> {
          try {
            result.complete(work.call());
          } catch (Throwable e) {
            result.completeExceptionally(e);
          }
        });
    clock.settle();
    return result;
  }

  <R> R resultOf(CompletableFuture<R> future) {
    clock.settle();
    assertThat(future).isCompleted();
    return future.join();
  }

  <E extends Throwable> E failureOf(CompletableFuture<?> future, Class<E> type) {
    clock.settle();
    assertThat(future).isCompletedExceptionally();
    Throwable failure = future.handle((result, thrown) -> thrown).join();
    assertThat(failure).isInstanceOf(type);
    return type.cast(failure);
  }

  /** Queues a borrower, lets it time out, and returns what it was told. */
  PoolUnavailableException timeOut(Pool<?> pool, long maxWaitMillis) {
    CompletableFuture<?> waiter =
        later(
            "waiter",
            () -> {
              try (Lease<?> lease = pool.borrow(Duration.ofMillis(maxWaitMillis))) {
                return lease.get();
              }
            });
    advanceMillis(maxWaitMillis - 1);
    assertThat(waiter).isNotDone();
    advanceMillis(1);
    return failureOf(waiter, PoolUnavailableException.class);
  }

  /** Fails unless the pool can lend exactly this many at once. */
  void assertCapacity(Pool<?> pool, int size) {
    List<Lease<?>> leases = new ArrayList<>();
    while (leases.size() < size) {
      CompletableFuture<? extends Lease<?>> next = borrowLater(pool);
      advanceMillis(next.isDone() ? 0 : 1000);
      leases.add(resultOf(next));
    }
    assertThat(leases.stream().map(Lease::get).distinct()).hasSize(size);
    assertThat(timeOut(pool, 100).reason()).isEqualTo(PoolUnavailableException.Reason.TIMEOUT);
    leases.forEach(Lease::close);
  }
}
