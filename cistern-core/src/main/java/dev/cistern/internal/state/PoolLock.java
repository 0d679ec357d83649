package dev.cistern.internal.state;

import dev.cistern.internal.util.Failures;
import dev.cistern.internal.util.Nanos;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The lock behind a pool's slow paths. No user code, I/O, logging or waking runs under it: those
 * are put off with {@link #afterwards}. Only a budget's lock and a timer's are taken inside it.
 */
public final class PoolLock {
  private static final Failures FAILURES = new Failures("A pool could not finish a change");

  private final ReentrantLock lock = new ReentrantLock();
  private final Condition changed = lock.newCondition();
  private @Nullable List<Runnable> putOff;

  /** Runs an action under the lock, and then what it put off. */
  public void run(Runnable action) {
    acquire();
    try {
      action.run();
    } finally {
      release();
    }
  }

  /** Takes the lock, even with the heap full. */
  public void acquire() {
    try {
      lock.lock();
    } catch (OutOfMemoryError cannotQueue) {
      while (!lock.tryLock()) {
        Thread.onSpinWait();
      }
    }
  }

  /** Lets go of the lock, and runs what was put off. */
  public void release() {
    List<Runnable> actions = putOff;
    putOff = null;
    changed.signalAll();
    lock.unlock();
    for (int i = 0; actions != null && i < actions.size(); i++) {
      FAILURES.run(actions.get(i));
    }
  }

  /** Reads something under the lock, changing nothing. */
  public <R> R read(Supplier<R> reader) {
    lock.lock();
    try {
      return reader.get();
    } finally {
      lock.unlock();
    }
  }

  /** Puts off an action until this thread lets go of the lock. */
  public void afterwards(Runnable action) {
    if (putOff == null) {
      putOff = new ArrayList<>(2);
    }
    putOff.add(action);
  }

  /** Waits until something that changes under the lock is true, and returns whether it is. */
  public boolean await(BooleanSupplier condition, long nanos) throws InterruptedException {
    lock.lock();
    try {
      for (long left = nanos; !condition.getAsBoolean(); ) {
        if (left <= 0) {
          return false;
        }
        left = changed.awaitNanos(Math.min(left, Nanos.FOREVER / 2));
      }
      return true;
    } finally {
      lock.unlock();
    }
  }
}
