package dev.cistern.internal.util;

import dev.cistern.Registration;
import java.lang.ref.WeakReference;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * Runs one task on the timer thread, no later than the earliest time asked for. The timer refers to
 * this object weakly, so a pool that nobody closed can still be collected.
 */
public final class CoalescingTimer {
  private final Scheduler scheduler;
  private final Runnable task;
  private final ReentrantLock lock = new ReentrantLock();

  // Written under lock.
  private volatile @Nullable Scheduled pending;
  private boolean stopped;

  public CoalescingTimer(Scheduler scheduler, Runnable task) {
    this.scheduler = scheduler;
    this.task = task;
  }

  /** Makes sure that the task starts after this call and within the delay. */
  public void within(long delay, long now) {
    if (delay == Nanos.FOREVER || isDueWithin(delay, now)) {
      return;
    }
    lock.lock();
    try {
      if (!stopped && !isDueWithin(delay, now)) {
        Scheduled scheduled = new Scheduled(new WeakReference<>(this), now + delay);
        scheduled.timer = scheduler.schedule(delay, scheduled);
        replace(scheduled);
      }
    } finally {
      lock.unlock();
    }
  }

  /** Cancels the task for good. */
  public void stop() {
    lock.lock();
    try {
      stopped = true;
      replace(null);
    } finally {
      lock.unlock();
    }
  }

  private boolean isDueWithin(long delay, long now) {
    Scheduled scheduled = pending;
    return scheduled != null && scheduled.due - now <= delay;
  }

  private void replace(@Nullable Scheduled next) {
    Scheduled old = pending;
    pending = next;
    if (old != null && old.timer != null) {
      old.timer.cancel();
    }
  }

  private void fire() {
    lock.lock();
    try {
      // Whichever timer fired, the task runs now and asks for the next one itself.
      replace(null);
    } finally {
      lock.unlock();
    }
    task.run();
  }

  private static final class Scheduled implements Runnable {
    final WeakReference<CoalescingTimer> target;
    final long due;
    @Nullable Registration timer;

    Scheduled(WeakReference<CoalescingTimer> target, long due) {
      this.target = target;
      this.due = due;
    }

    @Override
    public void run() {
      CoalescingTimer owner = target.get();
      if (owner != null) {
        owner.fire();
      }
    }
  }
}
