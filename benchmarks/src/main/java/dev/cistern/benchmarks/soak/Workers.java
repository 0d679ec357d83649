package dev.cistern.benchmarks.soak;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

/** Threads that repeat their work until closed. Every second one can be virtual. */
final class Workers implements AutoCloseable {
  static final boolean VIRTUAL = Runtime.version().feature() >= 21;

  private final List<Thread> threads = new ArrayList<>();
  private final Findings findings;
  private final boolean virtual;
  private volatile boolean closed;

  Workers(Findings findings, boolean virtual) {
    this.virtual = virtual;
    this.findings = findings;
  }

  /** Half of the time a thread goes on at once, so that a light load still has races. */
  void start(int count, Random seeds, Duration longestPause, Consumer<Random> work)
      throws ReflectiveOperationException {
    for (int i = 0; i < count; i++) {
      Random random = new Random(seeds.nextLong());
      ThreadFactory kind = virtual && i % 2 == 1 ? virtual() : Executors.defaultThreadFactory();
      Thread thread = kind.newThread(() -> repeat(work, random, longestPause.toNanos()));
      thread.setDaemon(true);
      threads.add(thread);
      thread.start();
    }
  }

  private void repeat(Consumer<Random> work, Random random, long longestPause) {
    Runnable once = () -> work.accept(random); // The loop allocates nothing: the heap may be full.
    while (!closed) {
      findings.expectDeclared(once);
      Thread.interrupted();
      if (random.nextBoolean()) {
        LockSupport.parkNanos(random.nextLong(longestPause));
      }
    }
  }

  void interruptOne(Random random) {
    threads.get(random.nextInt(threads.size())).interrupt();
  }

  @Override
  public void close() {
    closed = true;
    Patience patience = Patience.ofSeconds(10);
    for (Thread thread : threads) {
      if (!patience.until(() -> !thread.isAlive())) {
        findings.breach(Check.DEADLINES, thread + " hangs at " + List.of(thread.getStackTrace()));
      }
    }
  }

  private static ThreadFactory virtual() throws ReflectiveOperationException {
    Object builder = Thread.class.getMethod("ofVirtual").invoke(null);
    return (ThreadFactory)
        Class.forName("java.lang.Thread$Builder").getMethod("factory").invoke(builder);
  }
}
