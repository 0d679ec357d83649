package dev.cistern.internal.state;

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
  private final ReentrantLock lock = new ReentrantLock();
  private final Condition changed = lock.newCondition();
  private @Nullable List<Runnable> putOff;

  /** Runs an action under the lock, and then what it put off. */
  public void run(Runnable action) {
    lock.lock();
    try {
      action.run();
    } finally {
      List<Runnable> actions = putOff;
      putOff = null;
      changed.signalAll();
      lock.unlock();
      if (actions != null) {
        actions.forEach(Runnable::run);
      }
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

  /** Puts off an action, which must not throw, until this thread lets go of the lock. */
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
