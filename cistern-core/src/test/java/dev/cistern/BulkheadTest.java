package dev.cistern;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.cistern.PoolUnavailableException.Reason;
import java.time.Duration;
import org.junit.jupiter.api.Test;

class BulkheadTest {
  @Test
  void callsBeyondTheCapAreRefusedAndTheRunningOnesNamed() throws Exception {
    try (Bulkhead bulkhead =
        Bulkhead.builder()
            .name("reports")
            .maxConcurrent(2)
            .maxWaiters(0)
            .maxWait(Duration.ZERO)
            .build()) {
      PoolUnavailableException refusal =
          bulkhead.call(
              () ->
                  bulkhead.call(
                      () ->
                          catchThrowableOfType(
                              PoolUnavailableException.class, () -> bulkhead.call(() -> "third"))));
      assertThat(refusal.reason()).isEqualTo(Reason.QUEUE_FULL);
      assertThat(refusal)
          .hasMessageStartingWith("Bulkhead \"reports\" has no place free")
          .hasMessageContaining("BulkheadTest.")
          .hasMessageNotContaining("pool");
      assertThat(bulkhead.stats())
          .extracting(PoolStats::inUse, PoolStats::borrows, PoolStats::timeouts)
          .containsExactly(0, 2L, 1L);
      assertThat(Pools.all())
          .filteredOn(listed -> listed.name().equals("reports"))
          .containsExactly(bulkhead);
    }
  }

  @Test
  void theDeadlineEndsTheWaitAndAnExpiredOneStartsNothing() throws Exception {
    try (Bulkhead bulkhead = Bulkhead.builder().maxConcurrent(1).maxWait(ofMinutes(10)).build()) {
      assertThatThrownBy(
              () -> Deadline.after(Duration.ZERO).call(() -> bulkhead.call(() -> "late")))
          .isInstanceOf(DeadlineExceededException.class);
      assertThat(bulkhead.stats().borrows()).isZero();
      assertThatThrownBy(
              () ->
                  bulkhead.call(
                      () -> Deadline.after(ofMillis(20)).call(() -> bulkhead.call(() -> "queued"))))
          .isInstanceOf(DeadlineExceededException.class);
      assertThat(bulkhead.call(() -> "free again")).isEqualTo("free again");
    }
  }

  @Test
  void badSettingsUseTheBulkheadsOwnNames() {
    assertThatThrownBy(() -> Bulkhead.builder().name("x").maxConcurrent(0).build())
        .hasMessage("Bulkhead \"x\": maxConcurrent is 0. Set it to 1 or more.");
    assertThatThrownBy(() -> Bulkhead.builder().maxConcurrent(100_001).build())
        .hasMessageContaining("100000 or less");
  }
}
