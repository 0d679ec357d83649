package dev.cistern.examples;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cistern.Lease;
import dev.cistern.Pool;
import dev.cistern.junit.FailOnLeak;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

@FailOnLeak
class ReportTest {
  @AutoClose final Pool<StringBuilder> pool = Pool.builder(StringBuilder::new).name("text").build();

  @Test
  void rendersTheTitle() throws Exception {
    try (Lease<StringBuilder> lease = pool.borrow()) {
      assertThat(lease.get().append("Orders")).hasToString("Orders");
    }
  }
}
