package com.shop;

import com.google.errorprone.annotations.MustBeClosed;
import dev.cistern.Lease;
import dev.cistern.Pool;
import java.time.Duration;
import java.util.concurrent.Callable;

/** An application that starves its own pool, and returns what the timeout says. */
public final class Checkout implements Callable<String> {
  @Override
  public String call() throws InterruptedException {
    try (Pool<Object> pool =
            Pool.builder(Object::new).maxSize(1).maxWait(Duration.ofMillis(300)).build();
        Lease<Object> held = reserveStock(pool)) {
      try (Lease<Object> second = pool.borrow()) {
        return "lent " + held.get() + " and " + second.get();
      } catch (RuntimeException timeout) {
        return timeout.toString();
      }
    }
  }

  @MustBeClosed
  private static Lease<Object> reserveStock(Pool<Object> pool) throws InterruptedException {
    pool.awaitReady(Duration.ofSeconds(30));
    return pool.borrow();
  }
}
