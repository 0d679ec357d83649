package dev.cistern.benchmarks.buffer;

import dev.cistern.Lease;
import dev.cistern.buffer.BufferPool;
import io.netty.buffer.AdaptiveByteBufAllocator;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.PooledByteBufAllocator;
import io.netty.util.concurrent.DefaultEventExecutor;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.AuxCounters;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Warmup;
import org.openjdk.jmh.infra.Blackhole;

/**
 * Gets a buffer, writes eight bytes to it and gives it back, in two lanes of tasks. A lane is one
 * of Netty's event loops, where its allocators have their thread caches, or a new virtual thread
 * for each task. One JVM goes through all sizes, as an application does.
 */
@State(Scope.Benchmark)
@BenchmarkMode(Mode.SingleShotTime)
@Warmup(iterations = 3)
@Measurement(iterations = 1)
@SuppressWarnings("NullAway.Init")
public class BufferCycle {
  static final String CISTERN = "Cistern";
  static final String UNZEROED = "Cistern, not zeroing";
  static final String PLAIN = "Allocation";
  static final String POOLED = "Netty pooled";
  static final String ADAPTIVE = "Netty adaptive";

  private static final int LANES = 2;
  private static final int CYCLES_A_TASK = 200;
  private static final long RUN = TimeUnit.MILLISECONDS.toNanos(80);

  private interface Cycle {
    void run(int size, Blackhole sink);
  }

  @Param(CISTERN)
  public String contender;

  @Param("heap")
  public String memory;

  @Param("platform")
  public String threads;

  private final List<Executor> lanes = new ArrayList<>();
  private Cycle cycle;

  @Setup
  public void open() throws ReflectiveOperationException {
    boolean direct = memory.equals("direct");
    cycle =
        switch (contender) {
          case CISTERN -> cistern(BufferPool.builder().direct(direct).build());
          case UNZEROED -> cistern(BufferPool.builder().direct(direct).zeroOnReturn(false).build());
          case PLAIN -> plain(direct);
          case POOLED -> netty(new PooledByteBufAllocator(direct), direct);
          case ADAPTIVE -> netty(new AdaptiveByteBufAllocator(direct), direct);
          default -> throw new IllegalArgumentException(contender);
        };
    for (int i = 0; i < LANES; i++) {
      lanes.add(
          threads.equals("virtual")
              ? (Executor) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null)
              : new DefaultEventExecutor(new DefaultThreadFactory("lane", true)));
    }
  }

  @Benchmark
  public void sizes(Results results, Blackhole sink) {
    results.bytes64 = cyclesPerMicro(64, sink);
    results.bytes256 = cyclesPerMicro(256, sink);
    results.bytes1024 = cyclesPerMicro(1024, sink);
    results.bytes4096 = cyclesPerMicro(4096, sink);
    results.bytes65536 = cyclesPerMicro(65536, sink);
    results.bytes1048576 = cyclesPerMicro(1048576, sink);
  }

  private double cyclesPerMicro(int size, Blackhole sink) {
    long start = System.nanoTime();
    List<Task> tasks = lanes.stream().map(lane -> new Task(lane, size, start, sink)).toList();
    tasks.forEach(task -> task.lane.execute(task));
    long cycles = tasks.stream().mapToLong(task -> task.done.join()).sum();
    return cycles * 1e3 / (System.nanoTime() - start);
  }

  private static Cycle cistern(BufferPool pool) {
    return (size, sink) -> {
      try (Lease<ByteBuffer> lease = pool.borrow(size)) {
        sink.consume(lease.get().putLong(size));
      }
    };
  }

  private static Cycle plain(boolean direct) {
    return (size, sink) -> {
      ByteBuffer buffer = direct ? ByteBuffer.allocateDirect(size) : ByteBuffer.allocate(size);
      sink.consume(buffer.putLong(size));
    };
  }

  private static Cycle netty(ByteBufAllocator allocator, boolean direct) {
    return (size, sink) -> {
      ByteBuf buffer = direct ? allocator.directBuffer(size) : allocator.heapBuffer(size);
      try {
        sink.consume(buffer.writeLong(size));
      } finally {
        buffer.release();
      }
    };
  }

  /** Submits itself again until the time is up. */
  private final class Task implements Runnable {
    final Executor lane;
    final CompletableFuture<Long> done = new CompletableFuture<>();
    private final int size;
    private final long start;
    private final Blackhole sink;
    private long cycles;

    Task(Executor lane, int size, long start, Blackhole sink) {
      this.lane = lane;
      this.size = size;
      this.start = start;
      this.sink = sink;
    }

    @Override
    public void run() {
      try {
        for (int i = 0; i < CYCLES_A_TASK; i++) {
          cycle.run(size, sink);
        }
        cycles += CYCLES_A_TASK;
        if (System.nanoTime() - start < RUN) {
          lane.execute(this);
        } else {
          done.complete(cycles);
        }
      } catch (Throwable e) {
        done.completeExceptionally(e);
      }
    }
  }

  /** Cycles a microsecond, for each size. */
  @State(Scope.Thread)
  @AuxCounters(AuxCounters.Type.EVENTS)
  public static class Results {
    public double bytes64;
    public double bytes256;
    public double bytes1024;
    public double bytes4096;
    public double bytes65536;
    public double bytes1048576;
  }
}
