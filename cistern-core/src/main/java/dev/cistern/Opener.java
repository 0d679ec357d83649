package dev.cistern;

import dev.cistern.Call.Kind;
import dev.cistern.PoolUnavailableException.Reason;
import dev.cistern.internal.util.Nanos;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * Opens resources, and backs off while that fails. A new resource belongs to the pool, not to the
 * borrower whose demand started it. Guarded by the pool's lock.
 */
final class Opener<T> {
  private static final long FIRST_PAUSE = 20 * Nanos.MILLI;
  private static final long LONGEST_PAUSE_IF_AWAITED = 500 * Nanos.MILLI;
  private static final long LONGEST_PAUSE = 5 * Nanos.SECOND;

  private final Engine<T> engine;

  /** Counts calls of retireAll and suspectAll, which also apply to what is being opened. */
  long retirements;

  long suspicions;

  private @Nullable Throwable failure;
  private long failedAt;
  private long pause;
  private double jitter;

  Opener(Engine<T> engine) {
    this.engine = engine;
  }

  /** Returns why the latest open failed, or null if it worked or no more are needed. */
  @Nullable Throwable failure() {
    return engine.slots.size() < engine.settings.maxSize() ? failure : null;
  }

  /** Returns whether the pool has nothing and cannot open anything. */
  boolean isDown() {
    return failure != null && engine.slots.size() == 0;
  }

  boolean shouldFailFast() {
    return engine.settings.failFast() && isDown();
  }

  /** Returns how many opens may be in flight now: one at a time, with pauses, while they fail. */
  int allowance(int healthy, boolean awaited, long now) {
    if (failure == null) {
      return healthy;
    }
    long longest = awaited || engine.settings.failFast() ? LONGEST_PAUSE_IF_AWAITED : LONGEST_PAUSE;
    long left = Nanos.left((long) (Math.min(pause, longest) * jitter), failedAt, now);
    if (left > 0) {
      engine.sweeper.within(left, now);
    }
    return left > 0 ? 0 : 1;
  }

  void open(boolean extra, long now) {
    Call call = new Call(Kind.OPEN, engine.settings.createTimeout(), engine.scheduler, now);
    call.extra = extra;
    call.onCut = () -> overran(call);
    long retirementsBefore = retirements;
    long suspicionsBefore = suspicions;
    engine.calls.start(
        call,
        () -> Objects.requireNonNull(engine.lifecycle.create(), "Lifecycle.create returned null"),
        (resource, thrown) -> {
          if (resource == null) {
            engine.change(() -> threw(call, Objects.requireNonNull(thrown)));
          } else {
            engine.group.created.incrementAndGet();
            engine.group.listeners.created(engine.scheduler.nanoTime() - call.startedAt);
            engine.change(() -> opened(call, resource, retirementsBefore, suspicionsBefore));
          }
        });
  }

  /**
   * At the cap, tries one open beyond it if places are tied up in stalled calls, and renews it when
   * it stalls too. The stalled calls go on, since some logins take seconds, until it succeeds.
   */
  void openBesideStalledCalls(long now) {
    Calls<T> calls = engine.calls;
    if (calls.slow(Kind.OPEN, now) + calls.slow(Kind.CHECK, now) > 0) {
      calls.cut(call -> call.extra);
      if (engine.places() <= engine.settings.maxSize() && engine.coverOneMore()) {
        open(/* extra= */ true, now);
      }
    }
  }

  private void opened(Call call, T resource, long retirementsBefore, long suspicionsBefore) {
    long now = engine.scheduler.nanoTime();
    engine.calls.end(call);
    failure = null;
    if (!call.extra
        && engine.calls.slow(Kind.OPEN, now) + engine.calls.slow(Kind.CHECK, now) == 0) {
      // What it was started beside has come through after all.
      engine.calls.cut(other -> other.extra);
    }
    if (engine.isClosed() || retirements != retirementsBefore) {
      DestroyReason reason = engine.isClosed() ? DestroyReason.POOL_CLOSED : DestroyReason.RETIRED;
      engine.disposer.destroyUnpooled(resource, reason, call.abandoned);
    } else if (findPlace(call, now)) {
      Slot<T> slot = new Slot<>(resource, engine.group.serials.incrementAndGet(), now);
      if (suspicions != suspicionsBefore) {
        slot.flag(Slot.SUSPECT);
      }
      engine.slots.add(List.of(slot));
      engine.dispatcher.offer(slot, now);
    } else {
      engine.disposer.destroyUnpooled(resource, DestroyReason.SURPLUS, call.abandoned);
    }
    engine.outage.end(now);
  }

  private boolean findPlace(Call call, long now) {
    int maxSize = engine.settings.maxSize();
    if (!call.abandoned && !call.extra) {
      return engine.slots.size() < maxSize;
    }
    if (!call.abandoned && engine.places() >= maxSize) {
      // A call that began later has finished, so the stalled ones are not just slow.
      engine.calls.cut(other -> other.isSlow(now) && other.startedAt - call.startedAt < 0);
    }
    return engine.places() < maxSize && engine.coverOneMore();
  }

  private void threw(Call call, Throwable thrown) {
    engine.calls.end(call);
    if (!call.cut) {
      failed(call, thrown);
    }
  }

  private void overran(Call call) {
    if (engine.scheduler.nanoTime() - call.startedAt >= call.limit) {
      failed(
          call,
          new TimeoutException(
              "Opening a %s got no answer in %s"
                  .formatted(engine.settings.terms().noun(), Nanos.format(call.limit))));
    }
  }

  private void failed(Call call, Throwable thrown) {
    long now = engine.scheduler.nanoTime();
    boolean first = failure == null;
    failure = thrown;
    failedAt = now;
    pause = first ? FIRST_PAUSE : Math.min(2 * pause, LONGEST_PAUSE);
    jitter = ThreadLocalRandom.current().nextDouble(0.75, 1);
    if (shouldFailFast()) {
      engine.waiters.refuseAll(Reason.CANNOT_OPEN);
    }
    if (first) {
      engine.outage.begin("cannot open a %s, and keeps trying", thrown.toString());
    }
    engine.report(() -> engine.group.listeners.createFailed(now - call.startedAt, thrown));
  }
}
