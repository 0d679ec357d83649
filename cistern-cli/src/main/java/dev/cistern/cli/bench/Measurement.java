package dev.cistern.cli.bench;

import dev.cistern.cli.common.Durations;
import dev.cistern.cli.common.Text;
import java.time.Duration;
import java.util.List;
import org.HdrHistogram.Histogram;

/**
 * The figures of one step.
 *
 * @param size the pool's size; zero without a pool
 * @param throughput successful operations a second
 * @param noise twice the standard error of the throughput, from its swings within the step
 * @param p50Millis the latency of an operation, its wait for a connection included
 */
record Measurement(
    int size,
    double throughput,
    double noise,
    double p50Millis,
    double p99Millis,
    double waitP50Millis,
    double waitP99Millis,
    long operations,
    long errors) {

  static final List<String> HEADINGS =
      List.of("pool size", "ops/s", "p50", "p99", "wait p50", "wait p99", "errors");

  static Measurement of(
      int size,
      long operations,
      long errors,
      long nanos,
      double noise,
      Histogram latency,
      Histogram wait) {
    return new Measurement(
        size,
        operations * 1e9 / nanos,
        noise,
        latency.getValueAtPercentile(50) / 1e6,
        latency.getValueAtPercentile(99) / 1e6,
        wait.getValueAtPercentile(50) / 1e6,
        wait.getValueAtPercentile(99) / 1e6,
        operations,
        errors);
  }

  /** Returns the text under each of {@link #HEADINGS}. */
  List<String> cells() {
    return List.of(
        size == 0 ? "no pool" : Integer.toString(size),
        rate(throughput),
        time(p50Millis),
        time(p99Millis),
        time(waitP50Millis),
        time(waitP99Millis),
        Long.toString(errors));
  }

  static String rate(double perSecond) {
    return perSecond < 100 ? Durations.digits(perSecond) : Text.format("%,.0f", perSecond);
  }

  static String time(double millis) {
    return Durations.format(Duration.ofNanos(Math.round(millis * 1e3) * 1000));
  }
}
