package dev.cistern;

import dev.cistern.PoolUnavailableException.Reason;
import dev.cistern.internal.monitor.PoolGroup;
import dev.cistern.internal.state.PoolConfig.Terms;
import dev.cistern.internal.util.Nanos;
import dev.cistern.internal.util.Scheduler;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.TreeSet;
import java.util.function.DoubleSupplier;

/** Plays minutes of load on a real pool in milliseconds: one thread, and a clock of events. */
final class Simulation implements Scheduler {
  private record Event(long due, long order, Runnable action) {}

  /** One kind of request, and what became of those that were made. Times are milliseconds. */
  final class Requests {
    final List<Long> answeredAt = new ArrayList<>();
    final List<Long> latencies = new ArrayList<>();
    int refusedAtOnce;
    int refused;
    int timedOut;
    int cut;
    private final Pool<?> pool;
    private final String name;
    private final long deadline;
    private final DoubleSupplier work;

    /** With an empty name, they are inside no operation. */
    Requests(Pool<?> pool, String name, long deadline, DoubleSupplier work) {
      this.pool = pool;
      this.name = name;
      this.deadline = deadline * Nanos.MILLI;
      this.work = work;
    }

    /** Arrives at random for that long, whatever the answers. */
    void openLoop(double perSecond, int seconds) {
      for (double at = 0; at < seconds; at += random.nextExponential() / perSecond) {
        schedule((long) (at * 1e9), () -> send(() -> {}));
      }
    }

    /** Sends the next a millisecond after each answer. */
    void closedLoop() {
      send(() -> schedule(Nanos.MILLI, this::closedLoop));
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    void send(Runnable then) {
      long start = now;
      Deadline limit = Deadline.after(deadline, Simulation.this);
      Runnable borrow =
          limit.wrapRunnable(
              () ->
                  pool.borrowAsync()
                      .whenComplete(
                          (lease, failure) -> {
                            if (failure == null) {
                              use(lease, start, then);
                              return;
                            }
                            var reason = ((PoolUnavailableException) failure.getCause()).reason();
                            refused += reason == Reason.OVERLOADED ? 1 : 0;
                            refusedAtOnce += now == start ? 1 : 0;
                            timedOut += reason == Reason.OVERLOADED ? 0 : 1;
                            then.run();
                          }));
      if (name.isEmpty()) {
        borrow.run();
      } else {
        Operation.named(name).run(borrow::run);
      }
    }

    double perSecond(int from, int to) {
      return (double)
              answeredAt.stream().filter(at -> at >= from * 1000L && at < to * 1000L).count()
          / (to - from);
    }

    long p99() {
      return latencies.stream().sorted().toList().get(latencies.size() * 99 / 100);
    }

    private void use(Lease<?> lease, long start, Runnable then) {
      long needed = (long) (work.getAsDouble() * 1e6);
      long left = start + deadline - now;
      schedule(
          Math.min(needed, left),
          () -> {
            if (needed < left) {
              answeredAt.add(millis());
              latencies.add((now - start) / Nanos.MILLI);
            } else {
              cut++;
            }
            lease.close();
            then.run();
          });
    }
  }

  final Random random = new Random(1);
  private final TreeSet<Event> events =
      new TreeSet<>(Comparator.comparingLong(Event::due).thenComparingLong(Event::order));
  private long now;
  private long order;

  Pool.Builder<Object> pool(int size) {
    return Pool.builder(Object::new)
        .layer(new PoolGroup(this), Terms.POOL)
        .maxSize(size)
        .borrowTraces(BorrowTraces.NEVER);
  }

  long millis() {
    return now / Nanos.MILLI;
  }

  void run(long millis) {
    long end = now + millis * Nanos.MILLI;
    while (!events.isEmpty() && events.first().due <= end) {
      Event event = events.pollFirst();
      now = event.due;
      event.action.run();
    }
    now = end;
  }

  @Override
  public long nanoTime() {
    return now;
  }

  @Override
  public Registration schedule(long delay, Runnable task) {
    Event event = new Event(now + delay, order++, task);
    events.add(event);
    return () -> events.remove(event);
  }

  @Override
  public void execute(Runnable task) {
    schedule(0, task);
  }

  @Override
  public void park(long nanos) {
    throw new AssertionError("A simulation has no thread to block");
  }

  @Override
  public Registration retain() {
    return () -> true;
  }
}
