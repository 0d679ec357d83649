package dev.cistern.internal.util;

import dev.cistern.Registration;
import java.security.PrivilegedAction;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

/**
 * The real clock, one timer thread, and as many workers as there are calls in flight. All are
 * daemons that end when idle, and inherit nothing from the thread that happened to start them, so
 * they pin no application's class loader.
 *
 * <p>Starting a thread can take hundreds of milliseconds on a busy machine, and no deadline ends
 * that wait. So a user's thread that finds no idle worker leaves it to the starter to start one. It
 * waits only for the starter's or the timer's own start, after these have been idle.
 */
final class SystemScheduler implements Scheduler {
  static final SystemScheduler INSTANCE = new SystemScheduler();

  private static final Failures FAILURES = new Failures("A background task failed");
  private static final long KEEP_ALIVE = Nanos.SECOND;
  private static final long STARTER_KEEP_ALIVE = 60 * Nanos.SECOND;
  private static final long JOIN_LIMIT = 200 * Nanos.MILLI;

  private final AtomicInteger openPools = new AtomicInteger();
  private final AtomicInteger workerNumber = new AtomicInteger();
  private final Set<Thread> liveWorkers = ConcurrentHashMap.newKeySet();
  private final TimerThread timer =
      new TimerThread(task -> newThread("cistern-timer", task), () -> KEEP_ALIVE);
  private final TimerThread starter =
      new TimerThread(
          task -> newThread("cistern-starter", task),
          () -> openPools.get() > 0 ? STARTER_KEEP_ALIVE : KEEP_ALIVE);
  private final ThreadPoolExecutor workers =
      new ThreadPoolExecutor(
          0,
          Integer.MAX_VALUE,
          KEEP_ALIVE,
          TimeUnit.NANOSECONDS,
          new SynchronousQueue<>(),
          this::newWorker);

  private final CallbackRunner callbacks = new CallbackRunner(this);
  private volatile boolean outOfThreads;

  private SystemScheduler() {}

  @Override
  public long nanoTime() {
    return System.nanoTime();
  }

  @Override
  public Registration schedule(long delay, Runnable task) {
    return timer.schedule(delay, task);
  }

  @Override
  public void execute(Runnable task) {
    // Where threads cannot be had, the caller must hear of it: most can do without one.
    if (Thread.currentThread() instanceof OwnThread || outOfThreads) {
      giveToWorker(task);
    } else if (!workers.getQueue().offer(task)) {
      starter.schedule(0, () -> giveToWorker(task));
    }
  }

  private void giveToWorker(Runnable task) {
    try {
      workers.execute(task);
    } catch (OutOfMemoryError noThread) {
      outOfThreads = true;
      throw noThread;
    }
    if (outOfThreads) {
      outOfThreads = false;
    }
  }

  @Override
  public void executeCallback(Runnable task) {
    callbacks.execute(task);
  }

  @Override
  public void park(long nanos) {
    if (nanos == Nanos.FOREVER) {
      LockSupport.park(this);
    } else {
      LockSupport.parkNanos(this, nanos);
    }
  }

  @Override
  public Registration retain() {
    if (openPools.getAndIncrement() == 0) {
      workers.setKeepAliveTime(KEEP_ALIVE, TimeUnit.NANOSECONDS);
    }
    AtomicBoolean held = new AtomicBoolean(true);
    return () -> {
      boolean first = held.getAndSet(false);
      if (first && openPools.decrementAndGet() == 0) {
        endIdleThreads();
      }
      return first;
    };
  }

  private void endIdleThreads() {
    List<Thread> ending = new ArrayList<>(liveWorkers);
    ending.remove(Thread.currentThread());
    workers.setKeepAliveTime(1, TimeUnit.NANOSECONDS);
    Stream.of(timer, starter)
        .map(TimerThread::stopIfIdle)
        .filter(Objects::nonNull)
        .forEach(ending::add);
    long start = nanoTime();
    try {
      for (Thread thread : ending) {
        TimeUnit.NANOSECONDS.timedJoin(thread, Nanos.left(JOIN_LIMIT, start, nanoTime()));
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    } finally {
      workers.setKeepAliveTime(KEEP_ALIVE, TimeUnit.NANOSECONDS);
    }
  }

  private Thread newWorker(Runnable task) {
    return newThread(
        "cistern-worker-" + workerNumber.incrementAndGet(),
        () -> {
          try {
            liveWorkers.add(Thread.currentThread());
          } catch (OutOfMemoryError e) {
            // Its task matters more than that a closing pool can wait for it.
          }
          try {
            task.run();
          } finally {
            liveWorkers.remove(Thread.currentThread());
          }
        });
  }

  // On JDK 17 a new thread keeps the protection domains, and so the class loaders, of every caller
  // on the stack. Only doPrivileged prevents that.
  @SuppressWarnings("removal")
  private static Thread newThread(String name, Runnable task) {
    PrivilegedAction<Thread> create =
        () -> {
          ThreadGroup root = Thread.currentThread().getThreadGroup();
          while (root.getParent() != null) {
            root = root.getParent();
          }
          Thread thread = new OwnThread(root, task, name);
          thread.setDaemon(true);
          thread.setUncaughtExceptionHandler((ended, e) -> FAILURES.log(e));
          thread.setContextClassLoader(SystemScheduler.class.getClassLoader());
          return thread;
        };
    return java.security.AccessController.doPrivileged(create);
  }

  private static final class OwnThread extends Thread {
    OwnThread(ThreadGroup group, Runnable task, String name) {
      super(group, task, name, 0, false);
    }
  }
}
