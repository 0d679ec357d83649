package dev.cistern.jdbc.internal.watch;

import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cistern.internal.util.Scheduler;
import dev.cistern.jdbc.internal.session.SessionOwner;
import dev.cistern.testbed.FakeScheduler;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.sql.SQLException;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class AbandonedBackendsTest {
  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void theLooksGoOnAfterAFullHeap(boolean losesTheTask) {
    FakeScheduler clock = new FakeScheduler();
    Scheduler scheduler = losesTheTask ? LosingScheduler.of(clock) : clock;
    SessionOwner owner =
        (SessionOwner)
            Proxy.newProxyInstance(
                getClass().getClassLoader(),
                new Class<?>[] {SessionOwner.class},
                (self, method, arguments) ->
                    method.isDefault()
                        ? InvocationHandler.invokeDefault(self, method, arguments)
                        : scheduler);
    AtomicInteger logins = new AtomicInteger();
    ServerProbe probe =
        new ServerProbe(
            owner,
            socket -> {
              if (logins.incrementAndGet() == 1 && !losesTheTask) {
                throw new OutOfMemoryError();
              }
              throw new SQLException("refused");
            });
    new AbandonedBackends(owner, probe).addHidden();
    clock.advance(ofSeconds(60));
    assertThat(logins.get()).isBetween(2, 8);
  }
}
