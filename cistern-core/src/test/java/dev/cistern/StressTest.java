package dev.cistern;

import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledForJreRange;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Real threads on the real clock, checked for what must hold under any interleaving. */
class StressTest {
  private static final class Cell {
    final AtomicBoolean owned = new AtomicBoolean();
    final AtomicLong atomicUses = new AtomicLong();
    long plainUses;
    volatile boolean destroyed;
  }

  private final AtomicInteger alive = new AtomicInteger();
  private final List<Throwable> faults = new CopyOnWriteArrayList<>();

  private class Cells implements Lifecycle<Cell> {
    @Override
    public Cell create() throws IOException {
      alive.incrementAndGet();
      return new Cell();
    }

    @Override
    public void destroy(Cell cell) {
      if (cell.destroyed || cell.owned.get()) {
        faults.add(new AssertionError("destroyed twice, or in use"));
      }
      cell.destroyed = true;
      alive.decrementAndGet();
    }
  }

  private final class FlakyCells extends Cells {
    volatile boolean flaky = true;

    @Override
    public Cell create() throws IOException {
      failOneIn(20);
      return super.create();
    }

    @Override
    public boolean validate(Cell cell) throws IOException {
      failOneIn(5);
      return true;
    }

    @Override
    public void reset(Cell cell) throws IOException {
      failOneIn(200);
    }

    private void failOneIn(int odds) throws IOException {
      if (flaky && ThreadLocalRandom.current().nextInt(odds) == 0) {
        throw new IOException("injected");
      }
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 4})
  void noWakeUpIsLost(int size) throws Exception {
    try (Pool<Cell> pool = Pool.builder(new Cells()).maxSize(size).build()) {
      runThreads(
          8,
          random -> {
            for (int i = 0; i < 20_000; i++) {
              pool.use(cell -> own(cell, random));
            }
          },
          threads -> {});
      assertThat(pool.stats().borrows()).isEqualTo(160_000);
    }
  }

  @Test
  void anyMixOfFaultsKeepsOneOwnerAndLosesNoCapacity() throws Exception {
    FlakyCells cells = new FlakyCells();
    Budget budget = Budget.of(5);
    List<Pool<Cell>> pools =
        Stream.generate(() -> Pool.builder(cells).maxSize(5).budget(budget).build())
            .limit(2)
            .toList();
    AtomicReference<Lease<Cell>> stale = new AtomicReference<>();
    runThreads(
        16,
        random -> {
          for (int i = 0; i < 1500; i++) {
            Pool<Cell> pool = pools.get(random.nextInt(2));
            try {
              pool.tryBorrow(Duration.ofNanos(random.nextInt(2_000_000)))
                  .ifPresent(
                      lease -> {
                        own(lease.get(), random);
                        assertThat(alive).hasValueLessThanOrEqualTo(5);
                        Optional.ofNullable(stale.getAndSet(null)).ifPresent(Lease::close);
                        stale.set(lease); // Another thread races this one to close it.
                        if (random.nextInt(100) == 0) {
                          lease.discard();
                        }
                        lease.close();
                      });
            } catch (InterruptedException e) {
              // One of the faults.
            }
            switch (random.nextInt(400)) {
              case 0 -> pool.resize(1 + random.nextInt(5));
              case 1 -> pool.retireAll();
              case 2 -> pool.suspectAll();
              default -> {}
            }
          }
        },
        threads -> threads.get(ThreadLocalRandom.current().nextInt(16)).interrupt());

    cells.flaky = false;
    for (Pool<Cell> pool : pools) {
      pool.resize(5);
      List<Lease<Cell>> all = new ArrayList<>();
      while (all.size() < 5) {
        all.add(pool.tryBorrow(ofSeconds(20)).orElseThrow());
      }
      all.forEach(Lease::close);
    }
    pools.forEach(Pool::close);
    assertThat(alive).hasValue(0);
    assertThat(budget.used()).isZero();
    assertThat(faults).isEmpty();
  }

  @Test
  @EnabledForJreRange(minVersion = 21)
  void fiveThousandVirtualThreadsAreAllServed() throws Exception {
    ExecutorService virtual =
        (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
    try (Pool<Cell> pool = Pool.builder(new Cells()).build()) {
      Callable<Cell> task =
          () ->
              pool.use(
                  cell -> {
                    Thread.sleep(1);
                    return own(cell, ThreadLocalRandom.current());
                  });
      for (Future<Cell> result : virtual.invokeAll(Collections.nCopies(5000, task))) {
        assertThat(result.get()).isNotNull();
      }
      assertThat(pool.stats().created()).isLessThanOrEqualTo(11);
    } finally {
      virtual.shutdown();
    }
  }

  @SuppressWarnings("ThreadPriorityCheck") // Yielding while holding widens the races.
  private static Cell own(Cell cell, Random random) {
    if (!cell.owned.compareAndSet(false, true)
        || cell.destroyed
        || ++cell.plainUses != cell.atomicUses.incrementAndGet()) {
      throw new AssertionError("two owners, a destroyed resource or a lost write");
    }
    if (random.nextInt(50) == 0) {
      Thread.yield();
    }
    cell.owned.set(false);
    return cell;
  }

  private void runThreads(int count, Things.Step<Random> work, Consumer<List<Thread>> meanwhile)
      throws InterruptedException {
    List<Thread> threads = new ArrayList<>();
    for (int seed = 0; seed < count; seed++) {
      Random random = new Random(seed);
      threads.add(
          new Thread(
              () -> {
                try {
                  work.run(random);
                } catch (Throwable e) {
                  faults.add(e);
                }
              }));
    }
    threads.forEach(Thread::start);
    for (Thread thread : threads) {
      while (thread.isAlive()) {
        meanwhile.accept(threads);
        thread.join(1);
      }
    }
    assertThat(faults).isEmpty();
  }
}
