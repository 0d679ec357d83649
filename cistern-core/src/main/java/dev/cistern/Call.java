package dev.cistern;

import dev.cistern.internal.util.Nanos;
import dev.cistern.internal.util.Scheduler;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;

/** One call to a lifecycle on a background thread, with its own time limit. */
final class Call {
  enum Kind {
    OPEN(500 * Nanos.MILLI),
    CHECK(300 * Nanos.MILLI),
    DESTROY(Nanos.FOREVER);

    /** After this long the pool stops counting on the call, though it lets it go on. */
    final long slowAfter;

    Kind(long slowAfter) {
      this.slowAfter = slowAfter;
    }
  }

  final Kind kind;
  final long startedAt;
  final long limit;

  /** What to do, under the pool's lock, when the pool gives up on the call. */
  Runnable onCut = () -> {};

  // Guarded by the pool's lock.
  /** An open beyond the cap, beside stalled calls. */
  boolean extra;

  /** No longer holds a place. */
  boolean abandoned;

  /** Was told to stop. */
  boolean cut;

  /** A check of a resource that nobody suspected: if it stalls, the others are suspect. */
  boolean telling;

  private final Deadline deadline;
  // Guarded by this, so that an interrupt cannot reach the thread's next task.
  private @Nullable Thread thread;

  Call(Kind kind, long limit, Scheduler scheduler, long now) {
    this.kind = kind;
    this.startedAt = now;
    this.limit = limit;
    this.deadline = Deadline.cuttable(limit, scheduler);
  }

  boolean isSlow(long now) {
    return now - startedAt >= kind.slowAfter;
  }

  /** Runs the body on this thread, inside the call's deadline and no other. */
  <R> R run(Callable<R> body) throws Exception {
    synchronized (this) {
      thread = Thread.currentThread();
    }
    try {
      return Deadline.detached(() -> deadline.call(body::call));
    } finally {
      synchronized (this) {
        thread = null;
        Thread.interrupted();
      }
    }
  }

  /** Tells the body to stop, by its deadline and by an interrupt. */
  void stop() {
    deadline.cutShort();
    synchronized (this) {
      if (thread != null) {
        thread.interrupt();
      }
    }
  }
}
