package dev.cistern.buffer;

import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.cistern.Lease;
import dev.cistern.PoolListener;
import dev.cistern.Pools;
import dev.cistern.Scope;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Collections;
import java.util.List;
import java.util.Queue;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@SuppressWarnings("MustBeClosedChecker")
class BufferPoolTest {
  private static final int KB = 1024;

  @AutoClose private final Scope scope = new Scope();

  private BufferPool pool(BufferPool.Builder builder) {
    return scope.own(builder.name("io").build());
  }

  private static ByteBuffer cycle(BufferPool pool, int size) {
    try (Lease<ByteBuffer> lease = pool.borrow(size)) {
      return lease.get();
    }
  }

  @ParameterizedTest
  @CsvSource({"0,64", "64,64", "65,128", "4096,4096", "4097,8192", "70000,99999", "100000,100000"})
  void roundsUpToASizeClassThatNeverExceedsTheLargest(int size, int capacity) {
    assertThat(cycle(pool(BufferPool.builder().maxBufferSize(99_999)), size).capacity())
        .isEqualTo(capacity);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void bufferComesBackCleared(boolean direct) {
    BufferPool pool = pool(BufferPool.builder().direct(direct));
    Lease<ByteBuffer> first = pool.borrow(KB);
    ByteBuffer used = first.get().order(ByteOrder.LITTLE_ENDIAN).putInt(7).mark().limit(9);
    first.close();

    ByteBuffer again = cycle(pool, 1000);

    assertThat(again).isSameAs(used);
    assertThat(again.isDirect()).isEqualTo(direct);
    assertThat(again.position()).isZero();
    assertThat(again.limit()).isEqualTo(KB);
    assertThat(again.order()).isEqualTo(ByteOrder.BIG_ENDIAN);
    assertThatIllegalStateException().isThrownBy(again::reset);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void staleLeaseCannotReleaseTheNextBorrowersBuffer(boolean zeroing) {
    BufferPool pool = pool(BufferPool.builder().zeroOnReturn(zeroing));
    Lease<ByteBuffer> stale = pool.borrow(KB);
    stale.close();
    Lease<ByteBuffer> second = pool.borrow(KB);
    second.get().putInt(42);

    stale.close();
    stale.discard();
    stale.expectLongHold();

    assertThatIllegalStateException().isThrownBy(stale::get);
    assertThat(cycle(pool, KB)).isNotSameAs(second.get());
    assertThat(second.get().getInt(0)).isEqualTo(42);
    assertThat(pool.holders()).singleElement().matches(holder -> !holder.isLongHoldExpected());
  }

  @Test
  void discardedAndOversizedBuffersAreDropped() {
    BufferPool pool = pool(BufferPool.builder().maxBufferSize(KB));

    pool.borrow(KB).discard();
    cycle(pool, KB + 1);

    assertThat(pool.retainedBytes()).isZero();
    assertThat(pool.stats().destroyed()).isEqualTo(2);
    assertThat(pool.stats().borrows()).isEqualTo(2);
  }

  @ParameterizedTest
  @CsvSource({"false,false", "true,false", "false,true", "true,true"})
  void theNextBorrowerSeesZerosByDefault(boolean direct, boolean listened) {
    BufferPool pool = pool(BufferPool.builder().direct(direct));
    if (listened) {
      pool.addListener(
          new PoolListener() {
            @Override
            public void onReturn(Returned event) {}
          });
    }
    ByteBuffer first;
    try (Lease<ByteBuffer> lease = pool.borrow(32 * KB)) {
      first = lease.get().put(0, (byte) 1).put(32 * KB - 1, (byte) 1).limit(5);
    }

    try (Lease<ByteBuffer> lease = pool.borrow(32 * KB)) {
      assertThat(lease.get()).isSameAs(first).isEqualTo(ByteBuffer.allocate(32 * KB));
    }
  }

  @Test
  void zeroingCanBeTurnedOff() {
    BufferPool pool = pool(BufferPool.builder().zeroOnReturn(false));
    try (Lease<ByteBuffer> lease = pool.borrow(KB)) {
      lease.get().putInt(42);
    }
    assertThat(cycle(pool, KB).getInt(0)).isEqualTo(42);
  }

  @Test
  void aDiscardedBufferKeepsItsBytesForAWriteThatIsStillUnderWay() {
    Lease<ByteBuffer> lease = pool(BufferPool.builder()).borrow(KB);
    ByteBuffer beingSent = lease.get().putInt(42);
    lease.discard();
    assertThat(beingSent.getInt(0)).isEqualTo(42);
  }

  @ParameterizedTest
  @CsvSource({"false,20000,false", "true,20000,false", "true,99,true", "false,2000000,false"})
  void zeroingCoversTheWholeBufferHoweverTheLeaseEnds(boolean direct, int size, boolean discard) {
    Lease<ByteBuffer> lease =
        pool(BufferPool.builder().direct(direct).zeroOnReturn(true)).borrow(size);
    ByteBuffer secret = lease.get();
    secret.put(0, (byte) 1).put(secret.capacity() - 1, (byte) 1).limit(5).position(3);

    if (discard) {
      lease.discard();
    }
    lease.close();

    assertThat(secret.clear().mismatch(ByteBuffer.allocate(secret.capacity()))).isEqualTo(-1);
  }

  @Test
  void shortLivedThreadsShareBuffersUnderOneCap() throws Exception {
    BufferPool pool = pool(BufferPool.builder().direct(true).maxRetainedBytes(256 * KB));
    CyclicBarrier allHolding = new CyclicBarrier(100);

    inThreads(100, () -> Scope.call(s -> List.of(s.own(pool.borrow(64 * KB)), allHolding.await())));
    assertThat(pool.retainedBytes()).isEqualTo(256 * KB);
    assertThat(pool.stats().idle()).isEqualTo(4);

    for (int i = 0; i < 200; i++) {
      inThreads(1, () -> cycle(pool, 64 * KB));
    }
    assertThat(pool.stats().created()).isEqualTo(100);

    pool.trim();
    assertThat(pool.retainedBytes()).isZero();
  }

  @Test
  void idleBuffersOfOtherSizesGiveWayAtTheCap() {
    BufferPool pool = pool(BufferPool.builder().maxRetainedBytes(8 * KB));
    cycle(pool, 8 * KB);

    ByteBuffer small = cycle(pool, KB);
    cycle(pool, 16 * KB); // Can never fit, so it evicts nothing.

    assertThat(cycle(pool, KB)).isSameAs(small);
    assertThat(pool.retainedBytes()).isEqualTo(KB);
  }

  @Test
  void closeDropsIdleBuffersNowAndLentOnesOnReturn() {
    BufferPool pool = pool(BufferPool.builder());
    Lease<ByteBuffer> lent = pool.borrow(KB);
    cycle(pool, 4 * KB);
    assertThat(Pools.all()).contains(pool);

    pool.close();
    assertThat(lent.get().capacity()).isEqualTo(pool.retainedBytes());
    lent.close();

    assertThat(pool.retainedBytes()).isZero();
    assertThat(Pools.all()).doesNotContain(pool);
    assertThatIllegalStateException().isThrownBy(() -> pool.borrow(KB)).withMessageContaining("io");
  }

  @Test
  void badValuesAreNamed() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> pool(BufferPool.builder().maxBufferSize(8)))
        .withMessage("Buffer pool \"io\": maxBufferSize is 8. Raise it to 64 bytes or more.");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> pool(BufferPool.builder().maxRetainedBytes(-1)));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> pool(BufferPool.builder().idleTimeout(ofSeconds(-1))));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> pool(BufferPool.builder().leakThreshold(ofSeconds(-1))));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> pool(BufferPool.builder()).borrow(-1))
        .withMessageContaining("-1 bytes");
  }

  @Test
  @SuppressWarnings("ThreadPriorityCheck") // Yielding widens the race.
  void racingThreadsNeverShareABufferExceedTheCapOrLoseOne() throws Exception {
    BufferPool pool = pool(BufferPool.builder().maxRetainedBytes(4 * KB));
    Queue<Lease<ByteBuffer>> stale = new ConcurrentLinkedQueue<>();
    AtomicInteger seeds = new AtomicInteger();

    inThreads(
        4,
        () -> {
          Random random = new Random(seeds.incrementAndGet());
          for (int i = 0; i < 50_000; i++) {
            long mark = random.nextLong();
            Lease<ByteBuffer> lease = pool.borrow(64 << random.nextInt(5));
            lease.get().putLong(mark);
            switch (random.nextInt(200)) {
              case 0 -> pool.trim();
              case 1 -> lease.expectLongHold();
              case 2, 3, 4 -> Thread.yield();
              default -> stale.stream().findFirst().ifPresent(Lease::close);
            }
            if (lease.get().flip().getLong() != mark || pool.retainedBytes() > 4 * KB) {
              throw new AssertionError(pool);
            }
            stale.poll();
            lease.close();
            stale.add(lease);
          }
          return null;
        });

    assertThat(pool.stats().borrows()).isEqualTo(200_000);
    assertThat(pool.stats().inUse()).isZero();
    // Only if every idle buffer is still on its shelf can all of them give way to this one.
    cycle(pool, 4 * KB);
    assertThat(pool.stats().idle()).isEqualTo(1);
    assertThat(pool.retainedBytes()).isEqualTo(4 * KB);
  }

  private static void inThreads(int count, Callable<Object> task) throws Exception {
    ExecutorService threads = Executors.newFixedThreadPool(count);
    try {
      for (Future<Object> result : threads.invokeAll(Collections.nCopies(count, task))) {
        result.get();
      }
    } finally {
      threads.shutdown();
    }
  }
}
