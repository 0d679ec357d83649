package dev.cistern;

import java.util.concurrent.ThreadLocalRandom;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Expect;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.II_Result;
import org.openjdk.jcstress.infra.results.ZZ_Result;
import org.openjdk.jcstress.infra.results.Z_Result;

/** jcstress races on real processors, for what a model checker takes for granted: memory order. */
@SuppressWarnings("MustBeClosedChecker")
public final class Races {
  private Races() {}

  /** A resource with plain fields. */
  static final class Box {
    int written;
    int resets;
  }

  /** Returns one lease of a hot pool of two, whose other resource stays lent. */
  private static Lease<Box> exhaust(Pool<Box> pool) {
    try {
      pool.borrow();
      pool.borrow().close();
      return pool.borrow();
    } catch (InterruptedException e) {
      throw new AssertionError(e);
    }
  }

  @JCStressTest
  @Outcome(id = "1, 1", expect = Expect.ACCEPTABLE, desc = "It saw the write and the reset.")
  @Outcome(id = "-1, -1", expect = Expect.ACCEPTABLE, desc = "It came too early.")
  @Outcome(expect = Expect.FORBIDDEN)
  @State
  public static class NextBorrowerSeesWritesAndReset {
    private final Pool<Box> pool =
        new StillClock()
            .pool(
                new Lifecycle<Box>() {
                  @Override
                  public Box create() {
                    return new Box();
                  }

                  @Override
                  public void reset(Box box) {
                    box.resets = box.written;
                  }
                },
                2)
            .build();
    private final Lease<Box> lease = exhaust(pool);

    @Actor
    public void returner() {
      lease.get().written = 1;
      lease.close();
    }

    @Actor
    public void borrower(II_Result result) {
      Box box = pool.tryBorrow().map(Lease::get).orElse(null);
      result.r2 = box == null ? -1 : box.resets;
      result.r1 = box == null ? -1 : box.written;
    }
  }

  @JCStressTest
  @Outcome(
      id = {"true, false", "false, true"},
      expect = Expect.ACCEPTABLE)
  @Outcome(expect = Expect.FORBIDDEN, desc = "Two owners, or none.")
  @State
  public static class OneOfTwoBorrowersGetsTheLastResource {
    private final Pool<Box> pool = new StillClock().pool(Box::new, 2).build();

    OneOfTwoBorrowersGetsTheLastResource() {
      exhaust(pool).close();
    }

    @Actor
    public void first(ZZ_Result result) {
      result.r1 = pool.tryBorrow().isPresent();
    }

    @Actor
    public void second(ZZ_Result result) {
      result.r2 = pool.tryBorrow().isPresent();
    }
  }

  @JCStressTest
  @Outcome(id = "true", expect = Expect.ACCEPTABLE)
  @Outcome(id = "false", expect = Expect.FORBIDDEN, desc = "It slept beside an idle resource.")
  @State
  public static class WaiterIsServedOrWoken {
    private volatile boolean returned;
    private volatile boolean woken;
    private boolean forgotten;

    private final StillClock clock =
        new StillClock() {
          @Override
          @SuppressWarnings("UnsynchronizedOverridesSynchronized")
          public void park(long nanos) {
            while (!returned) {
              Thread.onSpinWait();
            }
            forgotten |= !woken;
          }

          @Override
          @SuppressWarnings("UnsynchronizedOverridesSynchronized")
          public void unpark(Thread thread) {
            woken = true;
          }
        };
    private final Pool<Box> pool = clock.pool(Box::new, 2).build();
    private final Lease<Box> lease = exhaust(pool);

    @Actor
    public void returner() {
      // Queueing takes longer than returning; this lands the return all along it.
      for (int spins = ThreadLocalRandom.current().nextInt(16); spins > 0; spins--) {
        Thread.onSpinWait();
      }
      lease.close();
      returned = true;
    }

    @Actor
    public void waiter(Z_Result result) {
      try {
        pool.borrow();
        result.r1 = !forgotten;
      } catch (InterruptedException e) {
        throw new AssertionError(e);
      }
    }
  }
}
