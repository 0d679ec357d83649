package dev.cistern;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import dev.cistern.Things.Thing;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class DiagnosisTest extends FakeClockTest {
  @Test
  void theTimeoutNamesEachHolderWithNoSetting() throws Exception {
    Pool<Thing> pool = start(builder().maxSize(2));
    holdOnThread(pool, "report-job");
    advanceMillis(1000);
    holdOnThread(pool, "order-dao").busy = true;

    PoolUnavailableException timeout = timeOut(pool, 2000);

    assertThat(timeout.getMessage())
        .startsWith("Pool \"things\" had no resource free after 2.0 s (2 of 2 in use, 1 waiting).")
        .containsPattern(
            "2 x DiagnosisTest.*\\(DiagnosisTest.java:\\d+\\) +held up to 3.0 s, idle or working, by report-job, order-dao");
    assertThat(timeout.holders())
        .extracting(Holder::threadName, Holder::heldFor, Holder::activity)
        .containsExactly(
            tuple("report-job", ofSeconds(3), "idle"), tuple("order-dao", ofSeconds(2), "working"));
    assertThat(timeout.holders().get(0).borrowStack().get(0).getClassName())
        .isEqualTo(getClass().getName());
  }

  @Test
  void longIdleHoldsAreALeak() throws Exception {
    Pool<Thing> pool = start(builder().maxSize(2).leakThreshold(ofSeconds(1)));
    hold(pool, 2);
    advanceMillis(1000);
    assertThat(timeOut(pool, 100)).hasMessageContaining("Likely a leak: 2 of them");
  }

  @Test
  void aHolderWhoseThreadEndedIsALeak() throws Exception {
    Pool<Thing> pool = start(builder().maxSize(1));
    AtomicReference<Thread> thread = new AtomicReference<>();
    resultOf(
        later(
            "request",
            () -> {
              thread.set(Thread.currentThread());
              return hold(pool);
            }));
    thread.get().join();
    assertThat(timeOut(pool, 100)).hasMessageContaining("Likely a leak: 1 of them");
  }

  @Test
  void longBusyHoldsAreSlowWork() throws Exception {
    Pool<Thing> pool = start(builder().maxSize(2).leakThreshold(ofSeconds(1)));
    hold(pool, 2).forEach(lease -> lease.get().busy = true);
    assertThat(timeOut(pool, 2000))
        .hasMessageContaining("Likely slow work")
        .hasMessageNotContaining("leak");
  }

  @Test
  void aSharedLookDoesNotMakeLongHoldsSeemBrief() throws Exception {
    Pool<Thing> pool = start(builder().maxSize(1).maxWait(ofMillis(150)));
    hold(pool).get().busy = true;
    var patient = borrowLater(pool);
    timeOut(pool, 100);
    advanceMillis(50);

    assertThat(failureOf(patient, PoolUnavailableException.class))
        .hasMessageContaining("Likely slow work");
  }

  @Test
  void briefHoldsAreTooSmallAPool() throws Exception {
    Pool<Thing> pool = start(builder().maxSize(1));
    Lease<Thing> lease = hold(pool);
    var ahead =
        later(
            "ahead",
            () ->
                pool.use(
                    thing -> {
                      hang();
                      return thing;
                    }));
    var behind =
        later("behind", () -> Deadline.cuttable(100_000_000, clock).call(() -> hold(pool)));
    advanceMillis(90);
    lease.close();
    advanceMillis(10);
    assertThat(ahead).isNotDone();
    assertThat(failureOf(behind, DeadlineExceededException.class))
        .hasMessageContaining("too small")
        .hasMessageContaining("raise maxSize");
  }

  @Test
  void holdersThatAllWaitForASecondLeaseAreADeadlock() {
    Pool<Thing> pool = start(builder().maxSize(4).maxWait(ofSeconds(1)));
    List<CompletableFuture<Thing>> nesters = new ArrayList<>();
    for (int i = 0; i < 4; i++) {
      nesters.add(
          later(
              "nester-" + i,
              () ->
                  pool.use(
                      first -> {
                        hang();
                        return pool.use(second -> second);
                      })));
    }
    releaseHangs();
    advanceMillis(1000);
    assertThat(nesters.stream().filter(CompletableFuture::isCompletedExceptionally))
        .isNotEmpty()
        .anySatisfy(
            nester ->
                assertThat(failureOf(nester, PoolUnavailableException.class))
                    .hasMessageContaining("deadlock")
                    .hasMessageContaining("4 x "));
  }

  @Test
  void aLoopThatForgetsToCloseIsToldToCloseFirst() {
    Pool<Thing> pool = start(builder().maxSize(2).maxWait(ofSeconds(1)));
    var loop = later("loop", () -> hold(pool, 3));
    advanceMillis(1000);
    assertThat(failureOf(loop, PoolUnavailableException.class))
        .hasMessageContaining("Likely a leak, or a deadlock")
        .hasMessageFindingMatch("Close the lease .* Only if .* raise maxSize");
  }

  @Test
  void aThreadThatLeakedLongAgoAndWaitsNowIsNoDeadlock() {
    Pool<Thing> pool =
        start(builder().maxSize(1).maxWait(ofSeconds(1)).leakThreshold(ofSeconds(5)));
    var worker =
        later(
            "worker",
            () -> {
              hold(pool);
              hang();
              return hold(pool);
            });
    advanceMillis(5000);
    releaseHangs();
    advanceMillis(1000);
    assertThat(failureOf(worker, PoolUnavailableException.class))
        .hasMessageContaining("Likely a leak: 1 of them");
  }

  @Test
  void aDeadlockThatOutlastsTheLeakThresholdIsStillOne() {
    Pool<Thing> pool =
        start(builder().maxSize(1).maxWait(ofSeconds(5)).leakThreshold(ofSeconds(1)));
    var nester = later("nester", () -> hold(pool, 2));
    advanceMillis(5000);
    assertThat(failureOf(nester, PoolUnavailableException.class))
        .hasMessageContaining("Likely a deadlock");
  }

  @Test
  void aPoolThatCannotFillSaysHowFarItGot() {
    things.onCreate =
        attempt -> {
          if (attempt > 2) {
            throw new IllegalStateException("too many clients");
          }
        };
    Pool<Thing> pool = start(builder().minIdle(5));
    assertThatThrownBy(() -> pool.awaitReady(ofMillis(1)))
        .hasMessageContaining("had only 2 open after")
        .hasMessageContaining("or one that refuses")
        .hasMessageContaining("too many clients");
  }

  @Test
  void borrowersThatTimeOutTogetherShareOneLookAtThePool() throws Exception {
    Pool<Thing> pool = start(builder().maxSize(5).maxWait(ofMillis(50)));
    hold(pool, 5);
    var waiters = Stream.generate(() -> borrowLater(pool)).limit(60).toList();
    advanceMillis(50);
    waiters.forEach(
        waiter ->
            assertThat(failureOf(waiter, PoolUnavailableException.class).holders()).hasSize(5));
    assertThat(things.descriptions).hasValue(5);
  }

  @Test
  void aLaterTimeoutNamesTheLaterHolder() throws Exception {
    Pool<Thing> pool = start(builder().maxSize(1));
    Lease<Thing> lease = hold(pool);
    assertThat(timeOut(pool, 1)).hasMessageNotContaining("second-holder");
    lease.close();
    holdOnThread(pool, "second-holder");
    assertThat(timeOut(pool, 1)).hasMessageContaining("second-holder");
  }

  @Test
  void anUntimedLeaseHasItsAgeToWithinATick() throws Exception {
    Pool<Thing> pool = start(builder().borrowTraces(BorrowTraces.NEVER));
    hold(pool).close();
    advanceMillis(60);
    hold(pool);
    advanceMillis(5000);
    Holder holder = pool.holders().get(0);
    assertThat(holder.heldFor()).isBetween(ofMillis(5000), ofMillis(5100));
    assertThat(holder.threadName()).isEqualTo(Thread.currentThread().getName());
    assertThat(holder.borrowStack()).isEmpty();
  }

  private Thing holdOnThread(Pool<Thing> pool, String name) {
    CompletableFuture<Thing> held = new CompletableFuture<>();
    var holding =
        later(
            name,
            () ->
                pool.use(
                    thing -> {
                      held.complete(thing);
                      hang();
                      return thing;
                    }));
    assertThat(holding).isNotDone();
    return resultOf(held);
  }

  @Test
  void holdsShorterThanTheWaitAreStillBlamedIfTheyDoNothing() throws Exception {
    Pool<Thing> pool = start(builder().maxSize(4).maxWait(ofMillis(500)));
    List<Lease<Thing>> first = hold(pool, 4);
    var second =
        List.of(pool.borrowAsync(), pool.borrowAsync(), pool.borrowAsync(), pool.borrowAsync());
    var last = pool.borrowAsync();
    advanceMillis(300);
    first.forEach(Lease::close);
    advanceMillis(200);

    assertThat(second).allMatch(CompletableFuture::isDone);
    assertThat(failureOf(last, PoolUnavailableException.class))
        .hasMessageContaining("such as a remote call: 4 of 4 are not in use");
  }
}
