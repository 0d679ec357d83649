package dev.cistern;

import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cistern.Things.Thing;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class SettingsTest {
  static Stream<Arguments> badSettings() {
    return Stream.of(
        bad(
            b -> b.minIdle(20),
            "minIdle is 20 but maxSize is 10. Lower minIdle to 10 or less, or raise maxSize."),
        bad(b -> b.maxSize(0), "maxSize is 0. Set it to 1 or more."),
        bad(b -> b.minIdle(-1), "minIdle is -1. Set it to 0 or more."),
        bad(b -> b.maxWaiters(-1), "maxWaiters is -1. Set it to 0 or more."),
        bad(b -> b.maxWait(ofMillis(-5)), "maxWait is -5 ms. Set it to zero or more"),
        bad(b -> b.createTimeout(Duration.ZERO), "createTimeout is 0 ms. Set it above zero"),
        bad(b -> b.maxLifetime(Duration.ZERO), "maxLifetime is 0 ms. Set it above zero"),
        bad(b -> b.keepAlive(Duration.ZERO), "keepAlive is 0 ms. Set it above zero"));
  }

  private static Arguments bad(Consumer<Pool.Builder<Object>> setting, String message) {
    return Arguments.of(setting, message);
  }

  @ParameterizedTest
  @MethodSource("badSettings")
  void aBadSettingIsRefusedWithNameValueAndFix(
      Consumer<Pool.Builder<Object>> setting, String message) {
    Pool.Builder<Object> builder = Pool.builder(Object::new).name("orders");
    try (Pool<Object> running = builder.build()) {
      setting.accept(builder);
      assertThatThrownBy(builder::build)
          .isInstanceOf(IllegalArgumentException.class)
          .hasMessageStartingWith("Pool \"orders\": " + message);
      assertThatThrownBy(() -> running.reconfigure(setting)).hasMessageContaining(message);
      assertThat(running.stats().maxSize()).isEqualTo(10);
    }
  }

  @Test
  void whatIsFixedAtBuildCannotBeReconfigured() {
    try (Pool<Object> pool = Pool.builder(Object::new).build()) {
      assertThatThrownBy(() -> pool.reconfigure(b -> b.budget(Budget.of(1))))
          .hasMessageContaining("cannot be reconfigured");
    }
  }

  @Test
  void everyLimitCanBeLifted() throws Exception {
    Duration forever = ChronoUnit.FOREVER.getDuration();
    Things things = new Things();
    try (Pool<Thing> pool =
        Pool.builder(things)
            .maxSize(Integer.MAX_VALUE)
            .maxWait(forever)
            .createTimeout(forever)
            .validationTimeout(forever)
            .validateAfterIdle(forever)
            .idleTimeout(forever)
            .leakThreshold(forever)
            .maxLifetime(Duration.ofDays(100_000))
            .build()) {
      pool.awaitReady(forever);
      assertThat(
              Deadline.after(forever)
                  .<Integer, InterruptedException>call(() -> pool.use(thing -> thing.id)))
          .isEqualTo(1);
    }
    assertThat(things.alive()).isZero();
  }
}
