package dev.cistern;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.cistern.Things.Thing;
import dev.cistern.internal.access.PoolAccess;
import dev.cistern.internal.util.LikelyCause;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordingFile;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LeakTest extends FakeClockTest {
  private final List<PoolListener.Leaked> leaks = new CopyOnWriteArrayList<>();
  private final ByteArrayOutputStream log = new ByteArrayOutputStream();
  private final PrintStream err = System.err;

  @BeforeEach
  void captureLog() {
    System.setErr(new PrintStream(log, true, UTF_8));
  }

  @AfterEach
  void restoreLog() {
    System.setErr(err);
  }

  @Override
  Pool.Builder<Thing> builder() {
    return super.builder()
        .listener(
            new PoolListener() {
              @Override
              public void onLeak(Leaked event) {
                leaks.add(event);
              }
            });
  }

  @Test
  void aLeaseIsReportedOnceAfterAMinuteAndItsLateReturnLogged() throws Exception {
    Pool<Thing> pool = start(builder());
    Lease<Thing> lease = hold(pool);
    advanceMillis(59_900);
    assertThat(leaks).isEmpty();
    advanceMillis(5000);
    assertThat(leaks).hasSize(1);
    assertThat(pool.stats().leaks()).isEqualTo(1);
    assertThat(log.toString(UTF_8))
        .contains(
            "likely leak",
            "FakeClockTest.hold(",
            "held 60 s",
            ", idle",
            Thread.currentThread().getName())
        .contains("at dev.cistern.LeakTest.aLeaseIsReportedOnce");

    lease.close();
    assertThat(log.toString(UTF_8)).contains("got back a resource");
    assertThat(things.alive()).isEqualTo(1);
  }

  @Test
  void reportsFromOneSiteAreGroupedAndRateLimited() throws Exception {
    Pool<Thing> pool = start(builder().leakThreshold(ofSeconds(1)));
    hold(pool, 3);
    advanceMillis(2000);
    hold(pool, 2);
    advanceMillis(60_000);
    assertThat(log.toString(UTF_8))
        .containsOnlyOnce("likely leak")
        .contains("and 2 more from there");
    hold(pool, 2);
    advanceMillis(2000);
    assertThat(log.toString(UTF_8)).contains("and 3 more from there");
    assertThat(leaks).hasSize(7);
  }

  @Test
  void aBusyResourceIsNoLeakUntilItHasBeenLeftAlone() throws Exception {
    Thing thing = hold(start(builder().leakThreshold(ofSeconds(1)))).get();
    thing.busy = true;
    advanceMillis(5050);
    assertThat(leaks).isEmpty();
    thing.busy = false;
    advanceMillis(500);
    assertThat(leaks).isEmpty();
    advanceMillis(700);
    assertThat(leaks).hasSize(1);
  }

  @Test
  void anExpectedLongHoldIsNeitherReportedNorReclaimedButTheNextLeaseIs() throws Exception {
    Pool<Thing> pool = start(builder().leakThreshold(ofSeconds(1)).reclaimAfter(ofSeconds(2)));
    Lease<Thing> lease = hold(pool);
    lease.expectLongHold();
    advanceMillis(5000);
    assertThat(leaks).isEmpty();
    assertThat(lease.get().aborted).isFalse();
    lease.close();
    hold(pool);
    advanceMillis(1100);
    assertThat(leaks).hasSize(1);
  }

  @Test
  void reclaimingDestroysTheResourceAndFreesItsPlace() throws Exception {
    Pool<Thing> pool = start(builder().maxSize(1).reclaimAfter(ofSeconds(2)));
    Lease<Thing> lease = hold(pool);
    Thing thing = lease.get();
    var waiter = borrowLater(pool);
    advanceMillis(2100);
    assertThat(resultOf(waiter).get()).isNotSameAs(thing);
    assertThat(thing.aborted).isTrue();
    lease.close();
    assertThat(pool.tryBorrow()).isEmpty();
    assertThat(thing.destructions).hasValue(1);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aCollectedLeaseIsReportedAndDestroyedOnlyIfTheLifecycleAllows(boolean reclaimable) {
    Pool<Thing> pool = start(builder().minIdle(1).maxSize(1));
    Thing thing = pool.tryBorrow().orElseThrow().get();
    thing.reclaimable = reclaimable;
    await()
        .pollInSameThread()
        .until(
            () -> {
              System.gc();
              advanceMillis(200);
              return !leaks.isEmpty();
            });
    advanceMillis(61_000);
    assertThat(leaks).singleElement().matches(PoolListener.Leaked::unreachable);
    assertThat(leaks.get(0).holder().callSite().orElseThrow().getClassName())
        .isEqualTo(getClass().getName());
    assertThat(thing.destructions).hasValue(reclaimable ? 1 : 0);
    assertThat(pool.stats().inUse()).isEqualTo(reclaimable ? 0 : 1);
  }

  @Test
  void aReportWithoutAStackTurnsFullCaptureOn() throws Exception {
    Pool<Thing> pool =
        start(builder().leakThreshold(ofSeconds(1)).borrowTraces(BorrowTraces.NEVER));
    hold(pool);
    pool.reconfigure(settings -> settings.borrowTraces(BorrowTraces.SAMPLED));
    advanceMillis(1200);
    assertThat(leaks.get(0).holder().borrowStack()).isEmpty();
    assertThat(log.toString(UTF_8))
        .contains("borrow not traced", "the next report will have its stack");
  }

  @Test
  void slowWaitsTimeoutsAndLeaksReachTheFlightRecorder(@TempDir Path folder) throws Exception {
    Path file = folder.resolve("events.jfr");
    try (Recording recording = new Recording()) {
      recording.start();
      Pool<Thing> pool = start(builder().maxSize(1).leakThreshold(ofSeconds(1)));
      Lease<Thing> lease = hold(pool);
      var waiter = borrowLater(pool);
      timeOut(pool, 1500);
      lease.close();
      resultOf(waiter).close();
      recording.dump(file);
    }
    assertThat(RecordingFile.readAllEvents(file))
        .extracting(event -> event.getEventType().getName())
        .contains("dev.cistern.SlowWait", "dev.cistern.Timeout", "dev.cistern.Leak");
  }

  @Test
  void aBatchJobIsALongHoldAndALeakOnlyOnceItStopsWorking() throws Exception {
    Pool<OperationTest.Backend> pool =
        start(builder(OperationTest.Backend::new).maxSize(1).leakThreshold(ofSeconds(5)));
    OperationTest.Backend backend = hold(pool).get();
    for (int statements = 1; statements <= 10; statements++) {
      backend.work = statements;
      advanceMillis(2000);
    }
    assertThat(pool.stats().leaks()).isZero();
    assertThat(PoolAccess.likelyCause(timeOut(pool, 100))).isNotEqualTo(LikelyCause.LEAK);

    advanceMillis(3100);
    assertThat(pool.stats().leaks()).isOne();
    assertThat(log.toString(UTF_8)).contains("backend 4711", "SQL: update accounts");
  }

  @Test
  void timeoutsOfOneCauseAreOneLogEntryWithACount() throws Exception {
    Pool<OperationTest.Backend> pool =
        start(builder(OperationTest.Backend::new).maxSize(1).maxWait(ofMillis(100)));
    hold(pool).expectLongHold();
    Runnable storm =
        () -> {
          IntStream.range(0, 200).forEach(i -> assertThat(pool.borrowAsync()).isNotDone());
          advanceMillis(2000);
        };
    storm.run();
    storm.run();
    storm.run();
    assertThat(log.toString(UTF_8))
        .containsOnlyOnce("WARN")
        .contains("200 borrowers", "Likely slow work", "SQL: update accounts set balance = ?");

    advanceMillis(120_000);
    assertThat(log.toString(UTF_8).split("WARN", -1)).hasSize(3);
    assertThat(log.toString(UTF_8)).contains("400 borrowers");
  }

  @Test
  void aLockIsNamedInTheFirstEntryAndInLaterTimeouts() throws Exception {
    class Blocked extends OperationTest.Backend {
      volatile String blocker;

      @Override
      public String blockedBy() {
        return blocker;
      }

      @Override
      public void findBlocker() {
        blocker = "77";
      }
    }
    List<String> causes = new CopyOnWriteArrayList<>();
    Lifecycle<Blocked> busy =
        new Lifecycle<>() {
          @Override
          public Blocked create() {
            return new Blocked();
          }

          @Override
          public boolean isBusy(Blocked resource) {
            return true;
          }
        };
    Pool<Blocked> pool = start(builder(busy).maxSize(1));
    pool.addListener(
        new PoolListener() {
          @Override
          public void onTimeout(TimedOut event) {
            causes.add(event.likelyCause());
          }
        });
    hold(pool);
    timeOut(pool, 300);

    assertThat(timeOut(pool, 300))
        .hasMessageContaining("Likely a lock: the longest holders are blocked by backend 77");
    advanceMillis(2000);
    assertThat(causes).containsExactly("slow_work", "blocked");
    assertThat(log.toString(UTF_8))
        .containsOnlyOnce("WARN")
        .contains("Likely a lock", "2 borrowers", "backend 4711, blocked by backend 77");
  }
}
