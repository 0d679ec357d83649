package dev.cistern.jdbc.internal.session;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cistern.Deadline;
import dev.cistern.internal.util.Scheduler;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class WatchdogTimerTest {
  @Test
  void aFullHeapDoesNotLeaveTheSessionsLaterCallsWithoutATimer() {
    AtomicInteger timers = new AtomicInteger();
    Scheduler scheduler =
        fake(
            Scheduler.class,
            (proxy, method, arguments) -> {
              if (method.getName().equals("nanoTime")) {
                return System.nanoTime();
              } else if (timers.incrementAndGet() == 1) {
                throw new OutOfMemoryError();
              }
              return null;
            });
    SessionOwner owner = fake(SessionOwner.class, (proxy, method, arguments) -> scheduler);
    WatchdogTimer timer = new WatchdogTimer(null, null, owner);
    Deadline deadline = Deadline.after(Duration.ofHours(1));
    int traits = WatchdogTimer.traits(CallKind.STATEMENT, false, false);

    assertThatThrownBy(() -> timer.begin(deadline, traits, null))
        .isInstanceOf(OutOfMemoryError.class);
    timer.begin(deadline, traits, null);

    assertThat(timers).hasValue(2);
  }

  private static <T> T fake(Class<T> type, InvocationHandler answers) {
    return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, answers));
  }
}
