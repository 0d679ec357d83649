package dev.cistern;

import dev.cistern.internal.monitor.BorrowTrace;
import dev.cistern.internal.util.Nanos;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/** One resource and its history. A slot is never reused for another resource. */
final class Slot<T> extends SlotWord {
  private static final double JITTER = 0.2;

  final T resource;
  final long createdAt;
  private final long serial;
  // Shortens this resource's lifetime and keep-alive, so that a pool never acts on all at once.
  private final double jitter = 1 - JITTER * ThreadLocalRandom.current().nextDouble();

  // Written by the owner, and published by its next change of the word. Untimed borrows skip them,
  // which leaves them at most one sweep behind.
  long borrowedAt;
  long usedAt;
  long checkedAt;
  @Nullable BorrowTrace trace;

  // The sweeper's notes on the lease it last saw here, and the leak watch's.
  volatile long seenLease;
  volatile long seenAt;
  volatile long busyAt;
  volatile long reportedLease;
  volatile long collectedLease;

  volatile DestroyReason retireReason = DestroyReason.RETIRED;

  Slot(T resource, long serial, long now) {
    this.resource = resource;
    this.serial = serial;
    this.createdAt = now;
    this.borrowedAt = now;
    this.usedAt = now;
    this.checkedAt = now;
  }

  /** Returns the {@link Holder#id} of a lease. */
  long idOf(long lease) {
    return (serial << 36) + generation(lease);
  }

  void retire(DestroyReason reason) {
    if (!has(word, RETIRE)) {
      retireReason = reason;
      flag(RETIRE);
    }
  }

  /** Returns since when nothing has shown that the resource works. */
  long unprovenSince() {
    return checkedAt - usedAt > 0 ? checkedAt : usedAt;
  }

  long lifeLeft(Settings settings, long now) {
    return Nanos.left(jittered(settings.maxLifetime()), createdAt, now);
  }

  long untilKeepAlive(Settings settings, long now) {
    return Nanos.left(jittered(settings.keepAlive()), unprovenSince(), now);
  }

  private long jittered(long limit) {
    return limit == Nanos.FOREVER ? limit : (long) (limit * jitter);
  }
}
