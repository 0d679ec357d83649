package dev.cistern.testbed;

import dev.cistern.Registration;
import dev.cistern.internal.util.Scheduler;
import java.time.Duration;
import java.util.Comparator;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.NullMarked;
import org.jspecify.annotations.Nullable;

/**
 * A clock that moves only when told. Tasks run on real threads, and each step of the clock waits
 * until all of them have ended or are blocked here, so a test sees a pool at rest.
 */
@NullMarked
public final class FakeScheduler implements Scheduler {
  private record Task(long due, long order, Runnable action) {}

  // Starts just short of overflow, as System.nanoTime may.
  private static final long ORIGIN = Long.MAX_VALUE - 1_000_000_000L;

  private final AtomicLong elapsed = new AtomicLong();
  private final AtomicLong order = new AtomicLong();
  private final AtomicLong changes = new AtomicLong();
  private final ConcurrentSkipListSet<Task> tasks =
      new ConcurrentSkipListSet<>(
          Comparator.comparingLong(Task::due).thenComparingLong(Task::order));
  private final Set<Thread> threads = new CopyOnWriteArraySet<>();
  private final ConcurrentHashMap<Thread, BooleanSupplier> blocked = new ConcurrentHashMap<>();

  @Override
  public long nanoTime() {
    return ORIGIN + elapsed.get();
  }

  @Override
  public Registration schedule(long delay, Runnable action) {
    long due = elapsed.get() + Math.min(delay, Long.MAX_VALUE / 4);
    Task task = new Task(due, order.incrementAndGet(), action);
    tasks.add(task);
    return () -> tasks.remove(task);
  }

  @Override
  public void execute(Runnable task) {
    start("fake-worker", task);
  }

  /** Starts a thread that {@link #settle} waits for. */
  public Thread start(String name, Runnable task) {
    Thread thread =
        new Thread(
            () -> {
              try {
                task.run();
              } finally {
                changes.incrementAndGet();
                threads.remove(Thread.currentThread());
              }
            },
            name);
    thread.setDaemon(true);
    threads.add(thread);
    changes.incrementAndGet();
    thread.start();
    return thread;
  }

  @Override
  public void park(long nanos) {
    if (threads.contains(Thread.currentThread())) {
      parkOnce(() -> false);
    } else {
      // The test's own thread waits for a background call, which needs no time on this clock.
      LockSupport.parkNanos(1_000_000);
    }
  }

  /** Blocks, deaf to interrupts like a socket read, until the condition holds. */
  public void hangUntil(BooleanSupplier condition) {
    while (!condition.getAsBoolean()) {
      Thread.interrupted();
      parkOnce(condition);
    }
  }

  @Override
  public Registration retain() {
    return () -> true;
  }

  public int pendingTimers() {
    return tasks.size();
  }

  /** Moves the clock on, running each timer at its time. */
  public void advance(Duration duration) {
    long end = elapsed.get() + duration.toNanos();
    settle();
    for (Task task = dueBy(end); task != null; task = dueBy(end)) {
      elapsed.accumulateAndGet(task.due, Math::max);
      if (tasks.remove(task)) {
        task.action.run();
      }
      settle();
    }
    elapsed.set(end);
    settle();
  }

  /** Lets every thread look at the world again, and waits until none has more to do. */
  public void settle() {
    long giveUp = System.nanoTime() + Duration.ofSeconds(30).toNanos();
    long before;
    do {
      before = changes.get();
      for (Thread thread : threads) {
        blocked.remove(thread);
        LockSupport.unpark(thread);
        while (threads.contains(thread) && !isAtRest(thread)) {
          if (System.nanoTime() - giveUp > 0) {
            throw new AssertionError(thread + " neither ends nor blocks");
          }
          LockSupport.parkNanos(20_000);
        }
      }
    } while (changes.get() != before);
  }

  /** Tells {@link #settle} that a thread did something that others may react to. */
  public void noteChange() {
    changes.incrementAndGet();
  }

  private boolean isAtRest(Thread thread) {
    BooleanSupplier released = blocked.get(thread);
    if (released == null) {
      // Waiting on a pool's condition, as in close and awaitReady.
      return thread.getState() == Thread.State.TIMED_WAITING;
    }
    if (released.getAsBoolean()) {
      LockSupport.unpark(thread);
      return false;
    }
    return true;
  }

  private void parkOnce(BooleanSupplier released) {
    blocked.put(Thread.currentThread(), released);
    LockSupport.park();
    blocked.remove(Thread.currentThread());
  }

  private @Nullable Task dueBy(long end) {
    return tasks.stream().findFirst().filter(task -> task.due <= end).orElse(null);
  }
}
