package dev.cistern.internal.util;

import dev.cistern.Registration;
import java.lang.ref.WeakReference;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * Runs one task on the timer thread, no later than the earliest time asked for. The timer refers to
 * the alarm weakly, so a pool that nobody closed can still be collected.
 */
public final class CoalescingTimer {
  private final Scheduler scheduler;
  private final Runnable task;
  private final ReentrantLock lock = new ReentrantLock();

  // Written under lock.
  private volatile @Nullable Ring pending;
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
        Ring ring = new Ring(new WeakReference<>(this), now + delay);
        ring.timer = scheduler.schedule(delay, ring);
        replace(ring);
      }
    } finally {
      lock.unlock();
    }
  }

  /** Cancels the alarm for good. */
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
    Ring ring = pending;
    return ring != null && ring.due - now <= delay;
  }

  private void replace(@Nullable Ring next) {
    Ring old = pending;
    pending = next;
    if (old != null && old.timer != null) {
      old.timer.cancel();
    }
  }

  private void ring() {
    lock.lock();
    try {
      // Whichever ring this is, the task runs now and asks for the next one itself.
      replace(null);
    } finally {
      lock.unlock();
    }
    task.run();
  }

  private static final class Ring implements Runnable {
    final WeakReference<CoalescingTimer> alarm;
    final long due;
    @Nullable Registration timer;

    Ring(WeakReference<CoalescingTimer> alarm, long due) {
      this.alarm = alarm;
      this.due = due;
    }

    @Override
    public void run() {
      CoalescingTimer owner = alarm.get();
      if (owner != null) {
        owner.ring();
      }
    }
  }
}
