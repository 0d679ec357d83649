package dev.cistern.jdbc.internal.session;

import dev.cistern.Registration;
import dev.cistern.internal.util.Nanos;
import dev.cistern.internal.util.Scheduler;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Runs some work on a worker again and again, with a pause after each turn.
 *
 * <p>With the heap full a worker can die with its task, or fail to set the timer for the next. The
 * timer itself outlasts a full heap, so it stays set during a turn, and goes on if that is lost.
 */
public final class Turns {
  private static final long LOST_AFTER = 15 * Nanos.SECOND;

  private final Scheduler scheduler;
  private final LongSupplier pause;
  private final BooleanSupplier isDue;
  private final Runnable work;

  // Guarded by this.
  private @Nullable Registration timer;
  private boolean closed;

  /**
   * Neither {@code pause} nor {@code isDue} may block.
   *
   * @param pause the time to the next turn; {@link Nanos#FOREVER} waits for another {@link #start}
   * @param isDue false skips a turn, without waking a worker
   */
  public Turns(Scheduler scheduler, LongSupplier pause, BooleanSupplier isDue, Runnable work) {
    this.scheduler = scheduler;
    this.pause = pause;
    this.isDue = isDue;
    this.work = work;
  }

  /** Does nothing if the turns are going on. */
  public synchronized void start() {
    if (timer == null) {
      awaitNext();
    }
  }

  public synchronized void close() {
    closed = true;
    setTimer(Nanos.FOREVER);
  }

  private synchronized void awaitNext() {
    setTimer(pause.getAsLong());
  }

  private synchronized void setTimer(long delay) {
    Registration before = timer;
    timer = closed || delay == Nanos.FOREVER ? null : scheduler.schedule(delay, this::tick);
    if (before != null) {
      before.cancel();
    }
  }

  private void tick() {
    if (isDue.getAsBoolean()) {
      setTimer(LOST_AFTER);
      scheduler.execute(this::turn);
    } else {
      awaitNext();
    }
  }

  private void turn() {
    try {
      work.run();
    } finally {
      awaitNext();
    }
  }
}
