package dev.cistern.http.internal.call;

import org.jspecify.annotations.Nullable;

/**
 * Lets another thread end a call's wait for the pool, which only an interrupt can do. The thread is
 * interrupted only between {@link #enter} and {@link #leave}, which takes the interrupt back.
 */
public final class PoolWait {
  // Guarded by this.
  private @Nullable Thread waiter;
  private boolean woken;

  public synchronized void enter() {
    waiter = Thread.currentThread();
  }

  public synchronized void leave() {
    waiter = null;
    if (woken) {
      woken = false;
      Thread.interrupted();
    }
  }

  synchronized void wake() {
    // An interrupt that is already there is someone else's, and must stay.
    if (waiter != null && !waiter.isInterrupted()) {
      woken = true;
      waiter.interrupt();
    }
  }
}
