package dev.cistern.benchmarks.pool;

import dev.cistern.Lease;
import dev.cistern.Pool;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLongArray;
import org.apache.commons.pool2.BasePooledObjectFactory;
import org.apache.commons.pool2.PooledObject;
import org.apache.commons.pool2.impl.DefaultPooledObject;
import org.apache.commons.pool2.impl.GenericObjectPool;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Warmup;
import stormpot.Allocator;
import stormpot.Expiration;
import stormpot.PoolBuilder;
import stormpot.Pooled;
import stormpot.Slot;
import stormpot.Timeout;

/** Borrows an object from a pool of ten, looks at it and returns it. */
@State(Scope.Benchmark)
@BenchmarkMode(Mode.Throughput)
@OutputTimeUnit(TimeUnit.MICROSECONDS)
@Warmup(iterations = 6, time = 300, timeUnit = TimeUnit.MILLISECONDS)
@Measurement(iterations = 3, time = 300, timeUnit = TimeUnit.MILLISECONDS)
@SuppressWarnings("NullAway.Init")
public class GenericCycle {
  static final String CISTERN = "Cistern";
  static final String STORMPOT = "Stormpot";
  static final String STORMPOT_NO_EXPIRY = "Stormpot, expiry off";
  static final String COMMONS_POOL = "commons-pool2";
  static final String BARE = "two compare-and-sets";

  private static final int SIZE = 10;

  @Param(CISTERN)
  public String contender;

  private Callable<Object> cycle;

  @Setup
  public void open() {
    cycle =
        switch (contender) {
          case CISTERN -> cistern();
          case STORMPOT -> stormpot(stormpot.Pool.from(new Things()));
          case STORMPOT_NO_EXPIRY ->
              stormpot(stormpot.Pool.from(new Things()).setExpiration(Expiration.never()));
          case COMMONS_POOL -> commonsPool();
          case BARE -> bare();
          default -> throw new IllegalArgumentException(contender);
        };
  }

  @Benchmark
  public Object cycle() throws Exception {
    return cycle.call();
  }

  private static Callable<Object> cistern() {
    Pool<Object> pool = Pool.builder(Object::new).maxSize(SIZE).build();
    return () -> {
      try (Lease<Object> lease = pool.borrow()) {
        return lease.get();
      }
    };
  }

  private static Callable<Object> stormpot(PoolBuilder<Pooled<Object>> builder) {
    stormpot.Pool<Pooled<Object>> pool = builder.setSize(SIZE).build();
    Timeout timeout = new Timeout(30, TimeUnit.SECONDS);
    return () -> {
      try (Pooled<Object> pooled = pool.claim(timeout)) {
        return pooled.object;
      }
    };
  }

  private static Callable<Object> commonsPool() {
    GenericObjectPool<Object> pool =
        new GenericObjectPool<>(
            new BasePooledObjectFactory<>() {
              @Override
              public Object create() {
                return new Object();
              }

              @Override
              public PooledObject<Object> wrap(Object object) {
                return new DefaultPooledObject<>(object);
              }
            });
    pool.setMaxTotal(SIZE);
    pool.setMaxIdle(SIZE);
    return () -> {
      Object object = pool.borrowObject();
      pool.returnObject(object);
      return object;
    };
  }

  /** No pool, but the least that one does. Each thread has a word on a cache line of its own. */
  private static Callable<Object> bare() {
    AtomicLongArray words = new AtomicLongArray(65 * 16);
    return () -> {
      int at = (int) (1 + (Thread.currentThread().getId() & 63)) * 16;
      return words.compareAndSet(at, 0, 1) && words.compareAndSet(at, 1, 0);
    };
  }

  private static final class Things implements Allocator<Pooled<Object>> {
    @Override
    public Pooled<Object> allocate(Slot slot) {
      return new Pooled<>(slot, new Object());
    }

    @Override
    public void deallocate(Pooled<Object> thing) {}
  }
}
