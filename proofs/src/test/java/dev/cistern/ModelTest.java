package dev.cistern;

import dev.cistern.World.Thing;
import dev.cistern.internal.access.PoolAccess;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import kotlin.Unit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.pastalab.fray.core.observers.TimelineCoverageType;
import org.pastalab.fray.core.randomness.ControlledRandom;
import org.pastalab.fray.core.randomness.RandomnessProvider;
import org.pastalab.fray.core.scheduler.POSScheduler;
import org.pastalab.fray.junit.plain.FrayInTestLauncher;

/**
 * Fray runs the real engine through many interleavings of each scenario, the same ones every time.
 * {@code -Dinterleavings=N} runs more.
 */
@SuppressWarnings("MustBeClosedChecker")
@Timeout(3600)
class ModelTest {
  private static final int INTERLEAVINGS = Integer.getInteger("interleavings", 500);

  private interface Scenario {
    void run(World world) throws Exception;
  }

  private static void check(int cap, Scenario scenario) {
    Runnable model =
        () -> {
          World world = new World(cap);
          try {
            scenario.run(world);
          } catch (Exception e) {
            throw new AssertionError(e);
          }
          world.finish();
        };
    loadClasses(model);
    Random seeds = new Random(Long.getLong("seed", 1));
    RandomnessProvider choices =
        () ->
            new ControlledRandom(
                new ArrayList<>(), new ArrayList<>(), new Random(seeds.nextLong()));
    FrayInTestLauncher.INSTANCE.launchFray(
        model,
        new POSScheduler(choices.getRandomness()),
        choices,
        INTERLEAVINGS,
        3600,
        false,
        TimelineCoverageType.NONE,
        config -> Unit.INSTANCE);
  }

  /**
   * Loading under Fray would add steps to the first interleaving. This run's outcome is ignored.
   */
  private static void loadClasses(Runnable model) {
    Thread loader = new Thread(model);
    loader.setDaemon(true);
    loader.setUncaughtExceptionHandler((thread, failure) -> {});
    loader.start();
    try {
      loader.join(3000);
    } catch (InterruptedException e) {
      throw new AssertionError(e);
    }
  }

  @Test
  void eachResourceHasOneOwner() {
    check(
        2,
        world -> {
          Pool<Thing> pool = world.pool(2).build();
          World.holdHot(pool, 2).forEach(Lease::close);
          for (int i = 0; i < 3; i++) {
            world.start(() -> world.useOnce(pool));
          }
          world.join();
          world.expectCapacity(pool, 2);
        });
  }

  @Test
  void racingOpensStayWithinTheCap() {
    check(
        2,
        world -> {
          Pool<Thing> pool = world.pool(2).build();
          for (int i = 0; i < 3; i++) {
            world.start(() -> pool.borrow().discard());
          }
          world.join();
          world.expectCapacity(pool, 2);
        });
  }

  @Test
  void twoReturnsWakeTwoWaitersWhoKeepWhatTheyGet() {
    check(
        2,
        world -> {
          Pool<Thing> pool = world.pool(2).build();
          List<Lease<Thing>> held = World.holdHot(pool, 2);
          world.start(() -> world.own(pool.borrow()));
          world.start(() -> world.own(pool.borrow()));
          world.start(() -> held.forEach(Lease::close));
          world.join();
        });
  }

  @Test
  void exhaustedPoolHandsEveryReturnOn() {
    check(
        2,
        world -> {
          Pool<Thing> pool = world.pool(2).build();
          List<Lease<Thing>> held = World.holdHot(pool, 2);
          world.start(() -> world.useOnce(pool));
          world.start(() -> world.own(pool.borrow()));
          world.start(
              () -> {
                world.clock.advance(Duration.ofMillis(5));
                held.forEach(Lease::close);
                world.useOnce(pool);
              });
          world.join();
        });
  }

  @Test
  void waiterWhoIsOvertakenIsWokenAgain() {
    check(
        2,
        world -> {
          Pool<Thing> pool = world.pool(2).build();
          Lease<Thing> held = World.holdHot(pool, 2).get(1);
          world.start(() -> world.useOnce(pool));
          world.start(
              () -> {
                held.close();
                world.useOnce(pool);
              });
          world.join();
        });
  }

  @Test
  void waiterWhoTimesOutLosesNoGrantAndNoWakeUp() {
    check(
        2,
        world -> {
          Pool<Thing> pool = world.pool(2).build();
          List<Lease<Thing>> held = World.holdHot(pool, 2);
          world.start(() -> pool.tryBorrow(Duration.ofMillis(5)).ifPresent(Lease::close));
          world.start(() -> world.useOnce(pool));
          world.start(held.get(0)::close);
          world.join();
          held.get(1).close();
          world.expectCapacity(pool, 2);
        });
  }

  @Test
  void interruptedWaiterLosesNoGrant() {
    check(
        2,
        world -> {
          Pool<Thing> pool = world.pool(2).build();
          List<Lease<Thing>> held = World.holdHot(pool, 2);
          Thread waiter =
              world.start(
                  () -> {
                    try {
                      world.useOnce(pool);
                    } catch (InterruptedException expected) {
                      // One of the two right outcomes.
                    }
                  });
          world.start(
              () -> {
                waiter.interrupt();
                world.clock.advance(Duration.ofMillis(5));
                held.get(0).close();
              });
          world.join();
          held.get(1).close();
          world.expectCapacity(pool, 2);
        });
  }

  @Test
  void staleLeaseCannotEndTheNextOne() {
    check(
        2,
        world -> {
          Pool<Thing> pool = world.pool(2).build();
          List<Lease<Thing>> held = World.holdHot(pool, 2);
          world.start(held.get(0)::close);
          world.start(held.get(0)::discard);
          world.start(() -> world.useOnce(pool));
          world.join();
          held.get(1).close();
          world.expectCapacity(pool, 2);
        });
  }

  @Test
  void shrinkingAndGrowingLoseNoPlace() {
    check(
        3,
        world -> {
          Pool<Thing> pool = world.pool(2).build();
          List<Lease<Thing>> held = World.holdHot(pool, 2);
          world.start(() -> world.useOnce(pool));
          world.start(() -> held.forEach(Lease::close));
          world.start(
              () -> {
                pool.resize(3);
                pool.resize(1);
              });
          world.join();
          world.expect(world.alive.get() <= 1, "above the new size");
          world.expectCapacity(pool, 1);
        });
  }

  @Test
  void retiredResourcesAreAllReplaced() {
    check(
        2,
        world -> {
          Pool<Thing> pool = world.pool(2).build();
          List<Lease<Thing>> held = World.holdHot(pool, 2);
          List<Thing> old = held.stream().map(Lease::get).toList();
          world.start(() -> world.useOnce(pool));
          world.start(() -> held.forEach(Lease::close));
          world.start(pool::retireAll);
          world.join();
          world.expect(
              old.stream().allMatch(thing -> thing.destroyed.get()), "a retired one lives");
          world.expectCapacity(pool, 2);
        });
  }

  @Test
  void poolsPassTheirBudgetOnAndStayWithinIt() {
    check(
        2,
        world -> {
          Budget budget = Budget.of(2);
          Pool<Thing> first = world.pool(2).budget(budget).build();
          Pool<Thing> second = world.pool(2).budget(budget).build();
          List<Lease<Thing>> held = World.holdHot(first, 2);
          world.start(() -> second.borrow().discard());
          world.start(() -> first.borrow().discard());
          world.start(() -> held.forEach(Lease::discard));
          world.join();
          world.expect(budget.used() == world.alive.get(), "the budget has lost count");
        });
  }

  @Test
  void closingAnswersEveryWaiterAndDestroysEverything() {
    check(
        2,
        world -> {
          Pool<Thing> pool = world.pool(2).build();
          List<Lease<Thing>> held = World.holdHot(pool, 2);
          world.start(
              () -> {
                try {
                  pool.borrow().close();
                } catch (PoolUnavailableException e) {
                  world.expect(
                      e.reason() == PoolUnavailableException.Reason.CLOSED, "the wrong reason");
                }
              });
          world.start(held.get(0)::discard);
          world.start(pool::close);
          world.join();
          world.expect(world.alive.get() == 0, "a resource outlives its pool");
        });
  }

  @Test
  void futuresAndThreadsShareOneQueue() {
    check(
        2,
        world -> {
          Pool<Thing> pool = world.pool(2).build();
          List<Lease<Thing>> held = World.holdHot(pool, 2);
          world.start(() -> world.useOnce(pool));
          world.start(
              () -> {
                Lease<Thing> lease = pool.borrowAsync().exceptionally(e -> null).get();
                if (lease == null) {
                  throw new IllegalStateException("a future was answered with nothing");
                }
                world.useAndClose(lease);
              });
          world.start(held.get(0)::close);
          world.join();
          held.get(1).close();
          world.expectCapacity(pool, 2);
        });
  }

  @Test
  void cancelledFutureLosesNoGrant() {
    check(
        2,
        world -> {
          Pool<Thing> pool = world.pool(2).build();
          List<Lease<Thing>> held = World.holdHot(pool, 2);
          CompletableFuture<Lease<Thing>> future = pool.borrowAsync();
          world.start(held.get(0)::close);
          world.start(
              () -> {
                world.dawdle();
                if (!future.cancel(false)) {
                  world.useAndClose(future.get());
                }
              });
          world.join();
          held.get(1).close();
          world.expectCapacity(pool, 2);
        });
  }

  @Test
  void futureThatTimesOutIsAnsweredAndLosesNoGrant() {
    for (boolean returned : new boolean[] {false, true}) {
      check(
          2,
          world -> {
            Pool<Thing> pool = world.pool(2).build();
            List<Lease<Thing>> held = World.holdHot(pool, 2);
            world.start(
                () -> {
                  Lease<Thing> lease =
                      pool.borrowAsync(StillClock.KEPT).exceptionally(e -> null).get();
                  world.clock.keptTimer.complete(() -> {}); // It may have needed none.
                  if (lease != null) {
                    world.useAndClose(lease);
                  }
                });
            world.start(() -> world.clock.keptTimer.get().run());
            if (returned) {
              world.start(held.get(0)::close);
            }
            world.join();
            held.forEach(Lease::close);
            world.expectCapacity(pool, 2);
          });
    }
  }

  @Test
  void recycledResourceServesTheWaiter() {
    check(
        2,
        world -> {
          Pool<Thing> pool = world.pool(2).build();
          List<Lease<Thing>> held = World.holdHot(pool, 2);
          Thing thing = held.get(0).get();
          world.start(() -> world.useOnce(pool));
          world.start(held.get(0)::close);
          world.start(() -> PoolAccess.recycle(held.get(0), () -> world.own(thing)));
          world.join();
          held.get(1).close();
          world.expectCapacity(pool, 2);
        });
  }

  @Test
  void waiterWhoIsPassedOverLosesNoResourceAndNoWakeUp() {
    check(
        2,
        world -> {
          Pool<Thing> pool = world.pool(2).borrowTraces(BorrowTraces.ALWAYS).build();
          List<Lease<Thing>> held = world.holdAfterHoldsOf(Duration.ofMillis(50), pool);
          var doomed =
              Deadline.after(Duration.ofMillis(60).toNanos(), world.clock).call(pool::borrowAsync);
          var patient = pool.borrowAsync();
          world.clock.advance(Duration.ofMillis(20));
          world.start(() -> world.useOnce(pool));
          world.start(() -> world.useAndClose(patient.get()));
          world.start(held.get(0)::close);
          world.join();
          world.expect(doomed.isCompletedExceptionally(), "served too late");
          held.get(1).close();
          world.expectCapacity(pool, 2);
        });
  }

  @Test
  void borrowerAtTheDoorIsServedOrRefusedAndNeverForgotten() {
    check(
        2,
        world -> {
          Pool<Thing> pool = world.pool(2).borrowTraces(BorrowTraces.ALWAYS).build();
          List<Lease<Thing>> held = world.holdAfterHoldsOf(Duration.ofMillis(50), pool);
          Deadline deadline = Deadline.after(Duration.ofMillis(30).toNanos(), world.clock);
          AtomicInteger served = new AtomicInteger();
          for (int i = 0; i < 2; i++) {
            world.start(
                () -> {
                  Lease<Thing> lease =
                      deadline.call(pool::borrowAsync).exceptionally(e -> null).get();
                  if (lease != null) {
                    served.incrementAndGet();
                    world.useAndClose(lease);
                  }
                });
          }
          world.start(held.get(0)::close);
          world.join();
          world.expect(served.get() > 0, "refused with nobody ahead");
          held.get(1).close();
          world.expectCapacity(pool, 2);
        });
  }

  @Test
  void fairSharesKeepTheReserveAndWakeEveryOperation() {
    Operation slow = Operation.named("slow");
    Operation fast = Operation.named("fast");
    check(
        2,
        world -> {
          Pool<Thing> pool = world.pool(2).fairShares(true).build();
          fast.run(() -> world.useOnce(pool));
          Lease<Thing> held = slow.call(pool::borrow);
          AtomicBoolean returned = new AtomicBoolean();
          world.start(
              () -> {
                Lease<Thing> second = slow.call(pool::borrow);
                world.expect(returned.get(), "the reserve went to an operation that had its share");
                world.useAndClose(second);
              });
          Thread first = world.start(() -> fast.run(() -> world.useOnce(pool)));
          world.start(() -> fast.run(() -> world.useOnce(pool)));
          first.join();
          returned.set(true);
          held.close();
          world.join();
          world.expect(pool.stats().inUse() == 0, "a resource is lost");
        });
  }

  @Test
  void switchingFairSharesLosesNoWaiter() {
    check(
        2,
        world -> {
          Pool<Thing> pool = world.pool(2).build();
          List<Lease<Thing>> held = World.holdHot(pool, 2);
          world.start(() -> world.useOnce(pool));
          world.start(() -> pool.reconfigure(builder -> builder.fairShares(true)));
          world.start(held.get(0)::close);
          world.join();
          held.get(1).close();
          world.expectCapacity(pool, 2);
        });
  }

  @Test
  void growingBulkheadRefusesNobodyBelowItsLimit() {
    check(
        0,
        world -> {
          Pool<Thing> pool =
              world.pool(3).token(new Thing()).maxWaiters(0).maxWait(Duration.ZERO).build();
          for (int i = 0; i < 3; i++) {
            world.start(
                () -> world.expect(pool.tryBorrow().isPresent(), "refused below the limit"));
          }
          world.join();
          world.expect(pool.tryBorrow().isEmpty(), "above the limit");
        });
  }
}
