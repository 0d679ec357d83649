package dev.cistern.examples;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cistern.Deadline;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.junit.jupiter.api.Test;

/** The examples of the page on deadlines. */
class DeadlinesTest {
  private final long id = 7;

  private static String load(long id) {
    return "order " + id + (Deadline.current().isPresent() ? " in time" : "");
  }

  private static String price(String order) {
    return "priced " + order;
  }

  @Test
  void everythingInsideSeesTheDeadline() {
    String order = Deadline.after(ofMillis(800)).call(() -> price(load(id)));

    assertThat(order).isEqualTo("priced order 7 in time");
  }

  @Test
  void wrappedExecutorCarriesItToAnotherThread() {
    Executor executor = task -> new Thread(task).start();

    Deadline deadline = Deadline.after(ofSeconds(2));
    CompletableFuture<String> order =
        CompletableFuture.supplyAsync(() -> load(id), deadline.wrapExecutor(executor));

    assertThat(order.join()).isEqualTo("order 7 in time");
  }
}
