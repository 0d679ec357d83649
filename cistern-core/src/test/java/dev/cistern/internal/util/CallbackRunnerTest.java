package dev.cistern.internal.util;

import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cistern.testbed.FakeScheduler;
import java.lang.reflect.Proxy;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;

class CallbackRunnerTest {
  @Test
  void aCallbackRunsAlthoughItsWorkerDiesBeforeItBegins() {
    FakeScheduler clock = new FakeScheduler();
    AtomicBoolean died = new AtomicBoolean();
    Scheduler losingOne =
        (Scheduler)
            Proxy.newProxyInstance(
                getClass().getClassLoader(),
                new Class<?>[] {Scheduler.class},
                (self, method, arguments) ->
                    method.getName().equals("execute") && !died.getAndSet(true)
                        ? null
                        : method.invoke(clock, arguments));
    CompletableFuture<Void> ran = new CompletableFuture<>();

    new CallbackRunner(losingOne).execute(() -> ran.complete(null));
    clock.advance(ofMillis(50));
    assertThat(ran).isNotDone();
    clock.advance(ofMillis(100));
    assertThat(ran).isDone();
  }
}
