package dev.cistern.benchmarks.overload;

import dev.cistern.Deadline;
import dev.cistern.Operation;
import dev.cistern.testbed.Database;
import dev.cistern.testbed.Relay;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Map;
import java.util.Queue;
import java.util.Random;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.sql.DataSource;

/** A server's threads in front of one pool, which reaches the database through a counting relay. */
final class Service implements AutoCloseable {
  /** A kind of request: one transaction that takes a random number of milliseconds. */
  record Route(String name, long deadlineMillis, ToDoubleFunction<Random> millis) {}

  /** A request that was answered in time. Times are seconds, the first since the load began. */
  private record Answer(Route route, double at, double took) {}

  final Relay relay;
  private final DataSource pool;
  private final ExecutorService threads;
  private final Queue<Answer> answers = new ConcurrentLinkedQueue<>();
  private final Map<Route, AtomicInteger> sent = new ConcurrentHashMap<>();
  private final int socketsAtStart;
  private long start;

  /** With zero threads, each request has its own. */
  Service(Contender contender, Database database, int size, int threadCount) throws Exception {
    relay = Relay.to(database.port());
    pool =
        contender.open(
            database
                .at(relay.port())
                .url("user=" + database.user(), "password=" + database.password()),
            size);
    threads =
        threadCount == 0
            ? Executors.newCachedThreadPool()
            : Executors.newFixedThreadPool(threadCount);
    pool.getConnection().close();
    while (relay.accepted() < size) {
      Thread.sleep(10);
    }
    socketsAtStart = relay.accepted();
  }

  void begin() {
    start = System.nanoTime();
  }

  /** Sends requests at random times, whatever the answers. Every service gets the same ones. */
  void openLoop(Route route, double perSecond, int seconds) {
    Random random = new Random(1);
    for (double at = 0; at < seconds; at += random.nextExponential() / perSecond) {
      long arrival = start + (long) (at * 1e9);
      while (System.nanoTime() - arrival < 0) {
        LockSupport.parkNanos(arrival - System.nanoTime());
      }
      send(route, random);
    }
  }

  void burst(Route route, int requests) {
    Random random = new Random(1);
    IntStream.range(0, requests).forEach(i -> send(route, random));
  }

  /** Starts clients that each send a request once they have their last answer. */
  void closedLoop(Route route, int clients, int seconds) {
    for (int client = 0; client < clients; client++) {
      Random random = new Random(client);
      threads.execute(
          () -> {
            while (secondsSince(start) < seconds) {
              request(route, random).run();
            }
          });
    }
  }

  /** Lets the requests that can still be in time end, and drops the rest. */
  void finish(Route slowest) throws InterruptedException {
    threads.shutdown();
    threads.awaitTermination(slowest.deadlineMillis + 200, TimeUnit.MILLISECONDS);
    threads.shutdownNow();
    threads.awaitTermination(5, TimeUnit.SECONDS);
  }

  double answersPerSecond(Route route, double from, double to) {
    return (double) answers(route).filter(answer -> answer.at >= from && answer.at < to).count()
        / (to - from);
  }

  int sent(Route route) {
    return sent.getOrDefault(route, new AtomicInteger()).get();
  }

  long answered(Route route) {
    return answers(route).count();
  }

  /** Returns the 99th percentile of the answers that came in time. */
  double p99Millis(Route route) {
    double[] sorted = answers(route).mapToDouble(Answer::took).sorted().toArray();
    return sorted.length == 0 ? Double.NaN : 1000 * sorted[sorted.length * 99 / 100];
  }

  /** Counts logins and cancel requests since the pool was full. */
  int newSockets() {
    return relay.accepted() - socketsAtStart;
  }

  @Override
  public void close() {
    try (relay) {
      ((AutoCloseable) pool).close();
    } catch (Exception e) {
      throw new IllegalStateException(e);
    }
  }

  private void send(Route route, Random random) {
    threads.execute(request(route, random));
  }

  private Runnable request(Route route, Random random) {
    sent.computeIfAbsent(route, unused -> new AtomicInteger()).incrementAndGet();
    long arrival = System.nanoTime();
    double millis = route.millis.applyAsDouble(random);
    Deadline deadline = Deadline.after(Duration.ofMillis(route.deadlineMillis));
    return () -> {
      try {
        // For every pool, the server drops a request that has expired before a thread is free.
        if (!deadline.isExpired()) {
          Operation.named(route.name).run(() -> deadline.run(() -> transact(millis)));
        }
        if (!deadline.isExpired()) {
          answers.add(new Answer(route, secondsSince(start), secondsSince(arrival)));
        }
      } catch (SQLException refusedOrLate) {
        // It counts by its absence.
      }
    };
  }

  private void transact(double millis) throws SQLException {
    try (Connection connection = pool.getConnection();
        PreparedStatement statement = connection.prepareStatement("select pg_sleep(?)")) {
      connection.setAutoCommit(false);
      statement.setDouble(1, millis / 1000);
      statement.execute();
      connection.commit();
    }
  }

  private Stream<Answer> answers(Route route) {
    return answers.stream().filter(answer -> answer.route.equals(route));
  }

  private static double secondsSince(long nanoTime) {
    return (double) (System.nanoTime() - nanoTime) / 1e9;
  }
}
