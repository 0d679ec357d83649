package dev.cistern.micrometer.internal;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofNanos;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import io.micrometer.core.instrument.MockClock;
import java.util.Arrays;
import java.util.Random;
import org.junit.jupiter.api.Test;

class DurationHistogramTest {
  private final MockClock clock = new MockClock();
  private final DurationHistogram durations = new DurationHistogram(clock);

  @Test
  void percentilesAreWithinSevenPercentAtEveryScale() {
    Random random = new Random(1);
    long[] samples = new long[1024];
    Arrays.setAll(samples, i -> random.nextLong() >>> (1 + random.nextInt(63)));
    samples[0] = Long.MAX_VALUE;
    Arrays.stream(samples).forEach(nanos -> durations.record(ofNanos(nanos)));
    Arrays.sort(samples);

    for (int rank = 1; rank <= samples.length; rank++) {
      assertThat(durations.percentile(rank / 1024.0))
          .isCloseTo((double) samples[rank - 1], withinPercentage(7));
    }
    assertThat(durations.count()).isEqualTo(1024);
    assertThat(durations.totalNanos())
        .isCloseTo(Arrays.stream(samples).asDoubleStream().sum(), withinPercentage(0.001));
  }

  @Test
  void sampleLeavesThePercentilesAfterTwoMinutesAndStaysInTheCount() {
    durations.record(ofMillis(100));

    clock.add(ofSeconds(60));
    assertThat(durations.percentile(0.99)).isCloseTo(1e8, withinPercentage(7));
    clock.add(ofSeconds(59));
    assertThat(durations.percentile(0.99)).isCloseTo(1e8, withinPercentage(7));
    clock.add(ofSeconds(1));
    assertThat(durations.percentile(0.99)).isZero();
    assertThat(durations.count()).isEqualTo(1);
  }
}
