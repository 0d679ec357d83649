package dev.cistern.benchmarks.service;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cistern.testbed.Relay;
import java.io.InputStream;
import java.net.Proxy;
import java.net.URI;
import java.net.URL;
import java.util.Collections;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.LongAdder;
import org.HdrHistogram.ConcurrentHistogram;
import org.HdrHistogram.Histogram;

/** Clients that each send a request when their last is answered, and the sum of their turns. */
final class Load {
  private final URL url;
  private final Relay relay;
  private final Histogram micros = new ConcurrentHistogram(60_000_000, 3);
  private long nanos;
  private long roundTrips;

  Load(int port, Work work, Relay relay) throws Exception {
    this.url = URI.create("http://127.0.0.1:" + port + "/" + work).toURL();
    this.relay = relay;
  }

  /**
   * Sends requests for a while and waits for every answer. A failed request ends the benchmark.
   *
   * @return how many rows the service says it wrote
   */
  long turn(ExecutorService threads, int clients, double seconds) throws Exception {
    LongAdder written = new LongAdder();
    long tripsBefore = relay.roundTrips();
    long start = System.nanoTime();
    Callable<Boolean> client =
        () -> {
          do {
            long sent = System.nanoTime();
            try (InputStream body = url.openConnection(Proxy.NO_PROXY).getInputStream()) {
              written.add(Integer.parseInt(new String(body.readAllBytes(), UTF_8)));
            }
            micros.recordValue((System.nanoTime() - sent) / 1000);
          } while ((System.nanoTime() - start) / 1e9 < seconds);
          return true;
        };
    for (Future<Boolean> done : threads.invokeAll(Collections.nCopies(clients, client))) {
      done.get();
    }
    nanos += System.nanoTime() - start;
    roundTrips += relay.roundTrips() - tripsBefore;
    return written.sum();
  }

  double perSecond() {
    return micros.getTotalCount() * 1e9 / nanos;
  }

  @Override
  public String toString() {
    return "%.0f; %s/%s; %.1f"
        .formatted(
            perSecond(), millis(50), millis(99), (double) roundTrips / micros.getTotalCount());
  }

  private String millis(double percentile) {
    double millis = micros.getValueAtPercentile(percentile) / 1e3;
    return millis < 10 ? "%.1f".formatted(millis) : Long.toString(Math.round(millis));
  }
}
