package dev.cistern.buffer;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.errorprone.annotations.MustBeClosed;
import dev.cistern.BorrowTraces;
import dev.cistern.Holder;
import dev.cistern.Lease;
import dev.cistern.Monitored;
import dev.cistern.PoolListener;
import dev.cistern.PoolStats;
import dev.cistern.Registration;
import dev.cistern.internal.access.PoolAccess;
import dev.cistern.internal.monitor.Listeners;
import dev.cistern.internal.util.Nanos;
import dev.cistern.internal.util.Scheduler;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * Lends heap or direct buffers, in sizes that are powers of two. It never blocks: if no buffer is
 * idle it allocates one. The bytes it keeps have a hard cap, whatever the number of threads.
 *
 * <pre>{@code
 * try (Lease<ByteBuffer> lease = buffers.borrow(64 * 1024)) {
 *   channel.read(lease.get());
 * }
 * }</pre>
 *
 * <p>The pool never frees memory itself, but leaves that to the garbage collector. So a buffer that
 * is wrongly used after its lease can corrupt the next borrower's data, but cannot crash the JVM.
 */
public final class BufferPool implements Monitored, AutoCloseable {
  private static final AtomicInteger UNNAMED = new AtomicInteger();

  private final BufferConfig config;
  private final Listeners listeners = new Listeners();
  private final BufferAllocator allocator;
  private final Registration threads;
  private final Registration listing;

  private BufferPool(BufferConfig config, Scheduler scheduler) {
    this.config = config;
    allocator = new BufferAllocator(config, scheduler, listeners);
    threads = scheduler.retain();
    listing = PoolAccess.register(this);
  }

  /** Returns a builder of a pool of heap buffers that keeps at most 32 MiB. */
  public static Builder builder() {
    return new Builder();
  }

  /**
   * Lends a cleared, big-endian buffer: its position is zero, and its limit is its capacity, which
   * is at least {@code size}. It holds zeros, unless {@link Builder#zeroOnReturn} is off.
   *
   * @throws IllegalArgumentException if the size is negative
   * @throws IllegalStateException if the pool is closed
   */
  @MustBeClosed
  public Lease<ByteBuffer> borrow(int size) {
    if (size < 0) {
      throw new IllegalArgumentException(
          "Buffer pool \"%s\" was asked for %d bytes. Ask for 0 or more.".formatted(name(), size));
    }
    return allocator.borrow(size);
  }

  /** Returns an empty stream that grows by borrowing from this pool. */
  @MustBeClosed
  public PooledOutputStream newOutputStream() {
    return new PooledOutputStream(allocator, config.maxBufferSize());
  }

  /** Returns the capacity of the buffers that the pool keeps for reuse, whether idle or lent. */
  public long retainedBytes() {
    return allocator.retainedBytes();
  }

  /** Drops every idle buffer now. */
  public void trim() {
    allocator.trim();
  }

  @Override
  public String name() {
    return config.name();
  }

  /** Counts buffers. Since there is no cap on lending, {@code maxSize} is the largest int. */
  @Override
  public PoolStats stats() {
    return allocator.stats();
  }

  @Override
  public List<Holder> holders() {
    return allocator.holders();
  }

  @Override
  public Registration addListener(PoolListener listener) {
    return listeners.add(listener);
  }

  /** Drops the idle buffers. Lent ones stay usable, and are dropped when they come back. */
  @Override
  public void close() {
    allocator.close();
    listing.cancel();
    threads.cancel();
  }

  @Override
  public String toString() {
    return "Buffer pool \"%s\" (%d of %d bytes retained)"
        .formatted(name(), retainedBytes(), config.maxRetainedBytes());
  }

  /** Builds a {@link BufferPool}. */
  public static final class Builder {
    private @Nullable String name;
    private boolean direct;
    private boolean zeroReused = true;
    private boolean zeroDropped;
    private int maxBufferSize = 1 << 20;
    private long maxRetainedBytes = 32 << 20;
    private Duration idleTimeout = Duration.ofMinutes(1);
    private Duration leakThreshold = Duration.ofMinutes(1);
    private BorrowTraces borrowTraces = BorrowTraces.SAMPLED;

    private Builder() {}

    /** Sets the name used in messages and metrics. */
    @CanIgnoreReturnValue
    public Builder name(String value) {
      name = Objects.requireNonNull(value, "name");
      return this;
    }

    /** Lends direct buffers, which channels use without a copy. Off by default. */
    @CanIgnoreReturnValue
    public Builder direct(boolean value) {
      direct = value;
      return this;
    }

    /**
     * By default a buffer is zeroed before it is lent again. True also zeroes those that are
     * dropped when their lease ends, for secrets. False zeroes none, so a borrower sees the last
     * one's bytes.
     */
    @CanIgnoreReturnValue
    public Builder zeroOnReturn(boolean value) {
      zeroReused = value;
      zeroDropped = value;
      return this;
    }

    /** Sets the largest buffer that is reused; larger ones are dropped on return. Default 1 MiB. */
    @CanIgnoreReturnValue
    public Builder maxBufferSize(int bytes) {
      maxBufferSize = bytes;
      return this;
    }

    /**
     * Caps {@link BufferPool#retainedBytes}. At the cap idle buffers of other sizes give way, and
     * if there are none a new buffer is lent once and dropped. Default 32 MiB.
     */
    @CanIgnoreReturnValue
    public Builder maxRetainedBytes(long bytes) {
      maxRetainedBytes = bytes;
      return this;
    }

    /** Sets how long an unused buffer is kept. Default one minute. */
    @CanIgnoreReturnValue
    public Builder idleTimeout(Duration value) {
      idleTimeout = Objects.requireNonNull(value, "idleTimeout");
      return this;
    }

    /** Sets how long a lease may last before it is reported as a leak. Default one minute. */
    @CanIgnoreReturnValue
    public Builder leakThreshold(Duration value) {
      leakThreshold = Objects.requireNonNull(value, "leakThreshold");
      return this;
    }

    /** Sets which borrows record their stack. Default {@link BorrowTraces#SAMPLED}. */
    @CanIgnoreReturnValue
    public Builder borrowTraces(BorrowTraces value) {
      borrowTraces = Objects.requireNonNull(value, "borrowTraces");
      return this;
    }

    /**
     * Returns the pool, which starts empty.
     *
     * @throws IllegalArgumentException if a setting is out of range
     */
    public BufferPool build() {
      return build(Scheduler.system());
    }

    BufferPool build(Scheduler scheduler) {
      BufferConfig config =
          new BufferConfig(
              name == null ? "buffers-" + UNNAMED.incrementAndGet() : name,
              direct,
              zeroReused,
              zeroDropped,
              maxBufferSize,
              maxRetainedBytes,
              Nanos.of(idleTimeout),
              Nanos.of(leakThreshold),
              borrowTraces);
      if (maxBufferSize < BufferInventory.SMALLEST) {
        throw tooLow(config, "maxBufferSize", maxBufferSize, BufferInventory.SMALLEST + " bytes");
      } else if (maxRetainedBytes < 0) {
        throw tooLow(config, "maxRetainedBytes", maxRetainedBytes, "0 bytes");
      } else if (idleTimeout.isNegative()) {
        throw tooLow(config, "idleTimeout", idleTimeout, "zero");
      } else if (leakThreshold.isNegative()) {
        throw tooLow(config, "leakThreshold", leakThreshold, "zero");
      }
      return new BufferPool(config, scheduler);
    }

    private static IllegalArgumentException tooLow(
        BufferConfig config, String setting, Object value, String least) {
      return new IllegalArgumentException(
          "Buffer pool \"%s\": %s is %s. Raise it to %s or more."
              .formatted(config.name(), setting, value, least));
    }
  }
}
