package dev.cistern.benchmarks.soak;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

/** Threads that repeat their work until closed. From JDK 21 every second one is virtual. */
final class Workers implements AutoCloseable {
  static final boolean VIRTUAL = Runtime.version().feature() >= 21;

  private static final long LONGEST_PAUSE = TimeUnit.MILLISECONDS.toNanos(20);

  private final List<Thread> threads = new ArrayList<>();
  private final Findings findings;
  private volatile boolean closed;

  Workers(Findings findings) {
    this.findings = findings;
  }

  void start(int count, Random seeds, Consumer<Random> work) throws ReflectiveOperationException {
    for (int i = 0; i < count; i++) {
      Random random = new Random(seeds.nextLong());
      ThreadFactory kind = VIRTUAL && i % 2 == 1 ? virtual() : Executors.defaultThreadFactory();
      Thread thread = kind.newThread(() -> repeat(work, random));
      thread.setDaemon(true);
      threads.add(thread);
      thread.start();
    }
  }

  private void repeat(Consumer<Random> work, Random random) {
    while (!closed) {
      try {
        work.accept(random);
      } catch (Throwable e) {
        StringWriter trace = new StringWriter();
        e.printStackTrace(new PrintWriter(trace));
        findings.breach(Check.DECLARED_FAILURES, trace.toString());
      }
      Thread.interrupted();
      LockSupport.parkNanos(random.nextLong(LONGEST_PAUSE));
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
