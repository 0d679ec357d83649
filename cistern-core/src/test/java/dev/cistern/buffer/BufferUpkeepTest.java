package dev.cistern.buffer;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.cistern.BorrowTraces;
import dev.cistern.Holder;
import dev.cistern.Lease;
import dev.cistern.PoolListener;
import dev.cistern.testbed.FakeScheduler;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.Test;

@SuppressWarnings("MustBeClosedChecker")
class BufferUpkeepTest {
  private final FakeScheduler time = new FakeScheduler();
  private final List<PoolListener.Leaked> leaks = new ArrayList<>();

  private BufferPool pool(BufferPool.Builder builder) {
    BufferPool pool = builder.build(time);
    pool.addListener(
        new PoolListener() {
          @Override
          public void onLeak(Leaked event) {
            leaks.add(event);
          }
        });
    return pool;
  }

  private void collectUntil(BooleanSupplier done) {
    await()
        .pollInSameThread()
        .until(
            () -> {
              System.gc();
              time.advance(ofSeconds(1));
              return done.getAsBoolean();
            });
  }

  @Test
  void shrinksToWhatIsUsedAndThenToNothing() {
    BufferPool pool = pool(BufferPool.builder());
    List.of(pool.borrow(1024), pool.borrow(1024), pool.borrow(1024)).forEach(Lease::close);

    time.advance(ofSeconds(59));
    assertThat(pool.retainedBytes()).isEqualTo(3072);
    pool.borrow(1024).close();
    time.advance(ofSeconds(3));
    assertThat(pool.retainedBytes()).isEqualTo(1024);
    time.advance(ofSeconds(60));
    assertThat(pool.retainedBytes()).isZero();

    pool.borrow(1024).close();
    time.advance(ofSeconds(62));
    assertThat(pool.retainedBytes()).isZero();
  }

  @Test
  void longHeldBufferIsReportedOnceWithItsSiteAndStaysUsable() {
    BufferPool pool = pool(BufferPool.builder());
    Lease<ByteBuffer> held = pool.borrow(1024);
    Lease<ByteBuffer> meant = pool.borrow(1024);
    meant.expectLongHold();

    time.advance(ofSeconds(59));
    assertThat(leaks).isEmpty();
    time.advance(ofSeconds(200));

    assertThat(leaks).singleElement().matches(leak -> !leak.unreachable());
    Holder holder = leaks.get(0).holder();
    assertThat(holder.callSite().orElseThrow().getMethodName()).startsWith("longHeldBuffer");
    assertThat(holder.heldFor()).isBetween(ofSeconds(60), ofSeconds(61));
    assertThat(pool.stats().leaks()).isEqualTo(1);
    assertThat(pool.retainedBytes()).as("neither takes a share of the cap").isZero();
    assertThat(held.get()).isNotSameAs(meant.get());

    held.close();
    meant.close();
    assertThat(pool.holders()).isEmpty();
  }

  @Test
  void bufferOfACollectedLeaseIsReportedAndNeverLentAgain() {
    BufferPool pool = pool(BufferPool.builder());
    ByteBuffer stillInUse = pool.borrow(1024).get();

    collectUntil(() -> !leaks.isEmpty());

    assertThat(leaks.get(0).unreachable()).isTrue();
    assertThat(pool.borrow(1024).get()).isNotSameAs(stillInUse);
  }

  @Test
  void untracedLeakNamesItsThreadAndPinsNothing() {
    BufferPool pool = pool(BufferPool.builder().borrowTraces(BorrowTraces.NEVER));
    pool.borrow(1024);

    time.advance(ofSeconds(61));
    collectUntil(() -> pool.holders().isEmpty());

    assertThat(leaks).hasSize(1);
    assertThat(leaks.get(0).holder().threadName()).isEqualTo(Thread.currentThread().getName());
  }

  @Test
  void borrowsThatSkipTheClockAreDatedWithinATenthOfASecond() {
    BufferPool pool = pool(BufferPool.builder().borrowTraces(BorrowTraces.NEVER));

    for (int i = 0; i < 100; i++) {
      try (Lease<ByteBuffer> lease = pool.borrow(1024)) {
        assertThat(pool.holders().get(0).heldFor()).isBetween(Duration.ZERO, ofMillis(100));
      }
      time.advance(ofMillis(30));
    }
  }

  @Test
  void listenersHearOfEachLeaseOnceUnderItsHoldersId() {
    BufferPool pool = pool(BufferPool.builder());
    List<Object> heard = new ArrayList<>();
    pool.addListener(
        new PoolListener() {
          @Override
          public void onBorrow(Borrowed event) {
            heard.add(event.id());
          }

          @Override
          public void onReturn(Returned event) {
            heard.addAll(List.of(event.id(), event.held()));
          }
        });
    Lease<ByteBuffer> lease = pool.borrow(1024);
    long id = pool.holders().get(0).id();
    time.advance(ofMillis(7));

    lease.close();
    lease.close();

    assertThat(heard).containsExactly(id, id, ofMillis(7));
  }
}
