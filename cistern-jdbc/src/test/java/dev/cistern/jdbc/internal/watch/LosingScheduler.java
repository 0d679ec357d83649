package dev.cistern.jdbc.internal.watch;

import dev.cistern.internal.util.Scheduler;
import java.lang.reflect.Proxy;
import java.util.concurrent.atomic.AtomicBoolean;

/** Loses the first task that is given to a worker. */
final class LosingScheduler {
  private LosingScheduler() {}

  static Scheduler of(Scheduler real) {
    AtomicBoolean lost = new AtomicBoolean();
    return (Scheduler)
        Proxy.newProxyInstance(
            Scheduler.class.getClassLoader(),
            new Class<?>[] {Scheduler.class},
            (self, method, arguments) ->
                method.getName().startsWith("execute") && !lost.getAndSet(true)
                    ? null
                    : method.invoke(real, arguments));
  }
}
