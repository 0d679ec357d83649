package dev.cistern.http2.internal;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cistern.testbed.FakeScheduler;
import org.junit.jupiter.api.Test;

class Http2LivenessTest {
  private final FakeScheduler clock = new FakeScheduler();
  private final Liveness liveness = new Liveness(clock);

  Http2LivenessTest() {
    liveness.measured(ofMillis(200).toNanos());
    liveness.heard();
  }

  @Test
  void anIdleConnectionIsAskedOnceAfterTenSeconds() {
    clock.advance(ofSeconds(10));
    assertThat(liveness.askBeforeStream(0)).isFalse();

    clock.advance(ofMillis(1));

    assertThat(liveness.askBeforeStream(0)).isTrue();
    assertThat(liveness.askBeforeStream(0)).isFalse();
  }

  @Test
  void aBusyOneIsAskedAfterASecondWithoutAnAnswer() {
    clock.advance(ofSeconds(5));
    assertThat(liveness.askBeforeStream(0)).isFalse();
    clock.advance(ofSeconds(1));
    assertThat(liveness.askBeforeStream(1)).isFalse();

    clock.advance(ofMillis(1));

    assertThat(liveness.askBeforeStream(2)).isTrue();
  }

  @Test
  void itIsSilentAfterFourRoundTripsUntilAnythingArrives() {
    assertThat(liveness.askAfterReset()).isFalse();
    clock.advance(ofMillis(101));
    assertThat(liveness.askAfterReset()).isTrue();

    clock.advance(ofMillis(799));
    assertThat(liveness.isSilent()).isFalse();
    clock.advance(ofMillis(1));
    assertThat(liveness.isSilent()).isTrue();
    liveness.heard();
    assertThat(liveness.isSilent()).isFalse();
  }
}
