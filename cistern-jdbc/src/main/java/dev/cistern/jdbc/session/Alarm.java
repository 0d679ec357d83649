package dev.cistern.jdbc.session;

import dev.cistern.Deadline;
import dev.cistern.Registration;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Wakes the {@link Watch} of whichever call is running when a deadline expires. The calls of a
 * borrow nearly always share one deadline, so they share one timer: setting it costs more than
 * fetching a row.
 */
final class Alarm {
  private final AtomicReference<@Nullable Watch> watched = new AtomicReference<>();

  // Written by the call that holds "watched", and when no call can run.
  private @Nullable Deadline setFor;
  private @Nullable Registration timer;

  /** Starts a watch, and returns whether there is time left. If not, nothing wakes it. */
  boolean start(Watch watch) {
    Deadline deadline = watch.deadline;
    if (!watched.compareAndSet(null, watch)) {
      watch.ownTimer = deadline.onExpiry(watch::expire);
    } else if (!deadline.equals(setFor)) {
      clear();
      setFor = deadline;
      timer = deadline.onExpiry(() -> ring(deadline));
    }
    // Read after the watch is in place: an alarm that rang without seeing it means an expired one.
    return !deadline.isExpired();
  }

  void stop(Watch watch) {
    if (watch.ownTimer == null) {
      watched.setRelease(null);
    } else {
      watch.ownTimer.cancel();
    }
  }

  void clear() {
    Registration running = timer;
    if (running != null) {
      running.cancel();
      timer = null;
      setFor = null;
    }
  }

  private void ring(Deadline deadline) {
    Watch watch = watched.get();
    if (watch != null && watch.deadline.equals(deadline)) {
      watch.expire();
    }
  }
}
