package dev.cistern;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;

/** One run of a model: resources that notice misuse, and the threads that use them. */
final class World implements Lifecycle<World.Thing> {
  static final class Thing {
    final AtomicBoolean owned = new AtomicBoolean();
    final AtomicBoolean destroyed = new AtomicBoolean();
  }

  final StillClock clock = new StillClock();
  final AtomicInteger alive = new AtomicInteger();

  private final int cap;
  private final List<Thread> threads = new ArrayList<>();
  // The engine catches what a lifecycle throws, so faults are kept for the end.
  private final AtomicReference<Throwable> fault = new AtomicReference<>();

  World(int cap) {
    this.cap = cap;
  }

  @Override
  public Thing create() {
    expect(alive.incrementAndGet() <= cap, "above the cap");
    return new Thing();
  }

  @Override
  public void destroy(Thing thing) {
    expect(!thing.destroyed.getAndSet(true), "destroyed twice");
    expect(!thing.owned.get(), "destroyed under its owner");
    alive.decrementAndGet();
  }

  /** The pool has taken it back, as it may on closing. */
  @Override
  public void abort(Thing thing) {
    thing.owned.set(false);
  }

  Pool.Builder<Thing> pool(int size) {
    return clock.pool(this, size);
  }

  /** Borrows as a busy pool does, where borrows and returns take the fast paths. */
  @SuppressWarnings("MustBeClosedChecker")
  static List<Lease<Thing>> holdHot(Pool<Thing> pool, int count) throws InterruptedException {
    List<Lease<Thing>> leases = new ArrayList<>();
    for (int round = 0; round < 2; round++) {
      leases.forEach(Lease::close);
      leases.clear();
      while (leases.size() < count) {
        leases.add(pool.borrow());
      }
    }
    return leases;
  }

  /**
   * Teaches a pool that times every borrow how long holds take, and then holds both of its
   * resources.
   */
  @SuppressWarnings("MustBeClosedChecker")
  List<Lease<Thing>> holdAfterHoldsOf(Duration hold, Pool<Thing> pool) throws InterruptedException {
    for (int round = 0; round < 4; round++) {
      List<Lease<Thing>> leases = List.of(pool.borrow(), pool.borrow());
      clock.advance(hold);
      leases.forEach(Lease::close);
    }
    List<Lease<Thing>> held = List.of(pool.borrow(), pool.borrow());
    clock.advance(hold);
    return held;
  }

  /** Works on the resource, which must be alive and nobody else's. */
  void own(Lease<Thing> lease) {
    own(lease.get());
  }

  @CanIgnoreReturnValue
  boolean own(Thing thing) {
    expect(!thing.owned.getAndSet(true), "two owners");
    expect(!thing.destroyed.get(), "lent after it was destroyed");
    thing.owned.set(false);
    return true;
  }

  void useAndClose(Lease<Thing> lease) {
    own(lease);
    lease.close();
  }

  /** Takes some steps, so that a short action can fall late in another thread's long one. */
  void dawdle() {
    for (int i = 0; i < 20; i++) {
      alive.getAndAdd(0);
    }
  }

  void useOnce(Pool<Thing> pool) throws InterruptedException {
    try (Lease<Thing> lease = pool.borrow()) {
      own(lease);
    }
  }

  @CanIgnoreReturnValue
  Thread start(Action<Exception> action) {
    Thread thread =
        new Thread(
            () -> {
              try {
                action.run();
              } catch (Exception e) {
                fault.compareAndSet(null, e);
              }
            });
    threads.add(thread);
    thread.start();
    return thread;
  }

  /** A lost wake-up ends here, as a deadlock. */
  void join() throws InterruptedException {
    for (Thread thread : threads) {
      thread.join();
    }
  }

  /** Checks that nothing is lent, and that exactly that many can be. */
  void expectCapacity(Pool<Thing> pool, int size) throws InterruptedException {
    List<Lease<Thing>> leases = new ArrayList<>();
    for (int i = 0; i <= size; i++) {
      pool.tryBorrow(Duration.ofNanos(1)).ifPresent(leases::add);
    }
    expect(leases.size() == size, "the capacity has changed");
    expect(leases.stream().map(Lease::get).distinct().count() == size, "two owners");
    leases.forEach(Lease::close);
  }

  void expect(boolean holds, String otherwise) {
    if (!holds) {
      fault.compareAndSet(null, new IllegalStateException(otherwise));
    }
  }

  void finish() {
    if (fault.get() != null) {
      throw new AssertionError(fault.get());
    }
  }
}
