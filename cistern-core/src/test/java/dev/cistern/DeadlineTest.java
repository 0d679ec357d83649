package dev.cistern;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cistern.internal.util.Scheduler;
import dev.cistern.testbed.FakeScheduler;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.junit.jupiter.api.Test;

class DeadlineTest {
  private final FakeScheduler clock = new FakeScheduler();

  private Deadline after(long millis) {
    return Deadline.cuttable(ofMillis(millis).toNanos(), clock);
  }

  @Test
  void countsDownToZero() {
    Deadline deadline = after(100);
    clock.advance(ofMillis(99));
    assertThat(deadline.remaining()).isEqualTo(ofMillis(1));
    assertThat(deadline.isExpired()).isFalse();
    clock.advance(ofMillis(5));
    assertThat(deadline.remaining()).isZero();
    assertThat(deadline.isExpired()).isTrue();
    assertThat(Deadline.after(ofSeconds(Long.MIN_VALUE)).isExpired()).isTrue();
  }

  @Test
  void anActionRunsAlthoughItsTimerCannotBeCancelledForWantOfMemory() {
    Scheduler starved =
        (Scheduler)
            Proxy.newProxyInstance(
                getClass().getClassLoader(),
                new Class<?>[] {Scheduler.class},
                (self, method, arguments) -> {
                  Object result = method.invoke(clock, arguments);
                  Registration uncancellable =
                      () -> {
                        throw new OutOfMemoryError("in cancel");
                      };
                  return method.getName().equals("schedule") ? uncancellable : result;
                });
    CompletableFuture<Void> ran = new CompletableFuture<>();
    Deadline.after(1, starved).onExpiry(() -> ran.complete(null));
    clock.advance(ofMillis(1));
    assertThat(ran).isDone();
  }

  @Test
  void theEarlierOfNestedDeadlinesHolds() {
    Deadline early = after(100);
    Deadline late = after(200);
    assertThat(early.call(() -> late.call(Deadline::current))).containsSame(early);
    assertThat(late.call(() -> early.call(Deadline::current))).containsSame(early);
    late.run(
        () -> {
          assertThatThrownBy(
                  () ->
                      early.run(
                          () -> {
                            throw new IOException();
                          }))
              .isInstanceOf(IOException.class);
          assertThat(Deadline.current()).containsSame(late);
        });
    assertThat(Deadline.current()).isEmpty();
  }

  @Test
  void detachedWorkIsOutsideAndMayHaveALongerDeadline() {
    Deadline grace = after(200);
    after(0)
        .run(
            () -> {
              assertThat(Deadline.detached(Deadline::current)).isEmpty();
              assertThat(Deadline.detached(() -> grace.call(Deadline::current)))
                  .containsSame(grace);
              assertThat(Deadline.current().orElseThrow().isExpired()).isTrue();
            });
  }

  @Test
  @SuppressWarnings("MustBeClosedChecker")
  void aForgottenInnerDeadlineDoesNotOutliveTheOuter() {
    Deadline.Entered inner = after(200).call(() -> after(100).enter());
    assertThat(Deadline.current()).isEmpty();
    inner.close();
    assertThat(Deadline.current()).isEmpty();
    assertThatThrownBy(() -> CompletableFuture.runAsync(inner::close).join())
        .hasMessageContaining("wrapRunnable");
  }

  @Test
  void onlyWrappedTasksCarryItToAnotherThread() throws Exception {
    Deadline deadline = after(100);
    ExecutorService executor = Executors.newSingleThreadExecutor();
    try {
      assertThat(deadline.call(() -> executor.submit(Deadline::current).get())).isEmpty();
      assertThat(executor.submit(deadline.wrapCallable(Deadline::current)).get())
          .containsSame(deadline);
      assertThat(
              CompletableFuture.supplyAsync(Deadline::current, deadline.wrapExecutor(executor))
                  .get())
          .containsSame(deadline);
      assertThat(executor.submit(Deadline::current).get()).isEmpty();
    } finally {
      executor.shutdown();
    }
  }

  @Test
  void anActionRunsOnceUnlessCancelledFirst() {
    Deadline deadline = after(100);
    List<String> ran = new CopyOnWriteArrayList<>();
    Registration kept = deadline.onExpiry(() -> ran.add("kept"));
    assertThat(deadline.onExpiry(() -> ran.add("cancelled")).cancel()).isTrue();
    assertThat(clock.pendingTimers()).isEqualTo(1);
    clock.advance(ofMillis(99));
    assertThat(ran).isEmpty();
    clock.advance(ofMillis(1));
    deadline.cutShort();
    clock.settle();
    assertThat(ran).containsExactly("kept");
    assertThat(kept.cancel()).isFalse();
  }

  @Test
  void aBlockedActionDelaysNoOtherOnTheRealTimer() throws Exception {
    CompletableFuture<Void> other = new CompletableFuture<>();
    Registration distant = Deadline.after(ofMinutes(10)).onExpiry(() -> {});
    Deadline.after(Duration.ZERO).onExpiry(other::join);
    Deadline.after(ofMillis(20)).onExpiry(() -> other.complete(null));
    assertThat(other).succeedsWithin(ofSeconds(4));
    assertThat(distant.cancel()).isTrue();
  }
}
