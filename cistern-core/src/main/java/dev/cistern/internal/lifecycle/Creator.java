package dev.cistern.internal.lifecycle;

import dev.cistern.DestroyReason;
import dev.cistern.Lifecycle;
import dev.cistern.PoolUnavailableException.Reason;
import dev.cistern.internal.lifecycle.LifecycleTask.Kind;
import dev.cistern.internal.lifecycle.LifecycleTask.Mark;
import dev.cistern.internal.state.PoolState;
import dev.cistern.internal.state.Slot;
import dev.cistern.internal.util.Backoff;
import dev.cistern.internal.util.Nanos;
import dev.cistern.internal.util.Stat;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * Creates resources, and backs off while that fails. A new resource belongs to the pool, not to the
 * borrower whose demand started it. Guarded by the pool's lock.
 */
public final class Creator<T> {
  private static final Backoff WHILE_AWAITED = new Backoff(20 * Nanos.MILLI, 500 * Nanos.MILLI, 0);
  private static final Backoff OTHERWISE = new Backoff(20 * Nanos.MILLI, 5 * Nanos.SECOND, 0);

  private final PoolState<T> state;
  private final Lifecycle<T> lifecycle;
  private final LifecycleTasks tasks;
  private final Capacity capacity;
  private final Destroyer<T> destroyer;
  private final OutageLog outage;

  private @Nullable Throwable failure;
  private @Nullable Throwable unreachable;
  private long failedAt;
  private int failures;
  private double jitter;

  public Creator(
      PoolState<T> state,
      Lifecycle<T> lifecycle,
      LifecycleTasks tasks,
      Capacity capacity,
      Destroyer<T> destroyer,
      OutageLog outage) {
    this.state = state;
    this.lifecycle = lifecycle;
    this.tasks = tasks;
    this.capacity = capacity;
    this.destroyer = destroyer;
    this.outage = outage;
  }

  /** Returns why the server is unreachable, or why a create that is still needed has failed. */
  public @Nullable Throwable failure() {
    if (unreachable != null) {
      return unreachable;
    }
    return state.slots.size() < state.config().maxSize() ? failure : null;
  }

  public boolean isUnreachable() {
    return unreachable != null;
  }

  /** Takes a layer's word that the server is unreachable or, with null, that it answers again. */
  public void setUnreachable(@Nullable Throwable cause) {
    if (cause != null && unreachable == null) {
      outage.begin("cannot reach its server", cause.toString());
    } else if (cause == null && unreachable != null && failure == null) {
      outage.end("reaches its server again", state.now());
    }
    unreachable = cause;
  }

  /** Returns whether the pool has nothing and cannot open anything. */
  public boolean isDown() {
    return failure != null && state.slots.size() == 0;
  }

  public boolean shouldFailFast() {
    return state.config().failFast() && isDown();
  }

  /** Returns how many creates may be in flight now: one at a time, with pauses, while they fail. */
  public int allowance(int healthy, boolean awaited, long now) {
    if (failure == null) {
      return healthy;
    }
    Backoff backoff = awaited || state.config().failFast() ? WHILE_AWAITED : OTHERWISE;
    long left = Nanos.left((long) (backoff.after(failures) * jitter), failedAt, now);
    if (left > 0) {
      state.sweepWithin(left, now);
    }
    return left > 0 ? 0 : 1;
  }

  public void create(boolean extra) {
    LifecycleTask task =
        new LifecycleTask(
            Kind.CREATE, null, state.config().createTimeout(), state.scheduler, this::overran);
    task.mark(Mark.EXTRA, extra);
    long retirementsBefore = state.slots.retirements();
    long suspicionsBefore = state.slots.suspicions();
    tasks.start(
        task,
        () -> Objects.requireNonNull(lifecycle.create(), "Lifecycle.create returned null"),
        (resource, thrown) -> {
          if (resource == null) {
            state.change(() -> threw(task, Objects.requireNonNull(thrown)));
          } else {
            state.monitor.count(Stat.CREATED, 1);
            state.monitor.listeners().created(state.now() - task.startedAt);
            state.change(() -> created(task, resource, retirementsBefore, suspicionsBefore));
          }
        });
  }

  /**
   * At the cap, tries one create beyond it if places are tied up in stalled tasks, and renews it
   * when it stalls too. The stalled tasks go on, since some logins take seconds, until it succeeds.
   */
  public void createBesideStalledTasks(long now) {
    if (tasks.stalled(now) > 0) {
      tasks.cut(task -> task.is(Mark.EXTRA));
      if (capacity.places() <= state.config().maxSize() && capacity.tryReserveOneMore()) {
        create(/* extra= */ true);
      }
    }
  }

  private void created(
      LifecycleTask task, T resource, long retirementsBefore, long suspicionsBefore) {
    long now = state.now();
    tasks.end(task);
    failure = null;
    unreachable = null;
    if (!task.is(Mark.EXTRA) && tasks.stalled(now) == 0) {
      // Nothing is stalled any more, so the create beyond the cap is not needed.
      tasks.cut(other -> other.is(Mark.EXTRA));
    }
    if (state.isClosed() || state.slots.retirements() != retirementsBefore) {
      DestroyReason reason = state.isClosed() ? DestroyReason.POOL_CLOSED : DestroyReason.RETIRED;
      destroyer.destroyUnpooled(resource, reason, task.is(Mark.ABANDONED));
    } else if (findPlace(task, now)) {
      Slot<T> slot = new Slot<>(resource, state.monitor.nextSerial(), now);
      if (state.slots.suspicions() != suspicionsBefore) {
        slot.flag(Slot.SUSPECT);
      }
      state.slots.add(List.of(slot));
      state.offer(slot, now);
    } else {
      destroyer.destroyUnpooled(resource, DestroyReason.SURPLUS, task.is(Mark.ABANDONED));
    }
    outage.end("opened a %s again", now);
  }

  private boolean findPlace(LifecycleTask task, long now) {
    int maxSize = state.config().maxSize();
    if (!task.is(Mark.ABANDONED) && !task.is(Mark.EXTRA)) {
      return state.slots.size() < maxSize;
    }
    if (!task.is(Mark.ABANDONED) && capacity.places() >= maxSize) {
      // A task that began later has finished, so the stalled ones are not just slow.
      tasks.cut(other -> other.isSlow(now) && other.startedAt - task.startedAt < 0);
    }
    return capacity.places() < maxSize && capacity.tryReserveOneMore();
  }

  private void threw(LifecycleTask task, Throwable thrown) {
    tasks.end(task);
    if (!task.is(Mark.CUT)) {
      failed(task, thrown);
    }
  }

  private void overran(LifecycleTask task) {
    if (task.isOverdue(state.now())) {
      failed(
          task,
          new TimeoutException(
              "Opening a %s got no answer in %s"
                  .formatted(state.config().noun(), Nanos.format(task.limit))));
    }
  }

  private void failed(LifecycleTask task, Throwable thrown) {
    long now = state.now();
    boolean first = failure == null;
    failure = thrown;
    failedAt = now;
    failures = first ? 1 : failures + 1;
    jitter = ThreadLocalRandom.current().nextDouble(0.75, 1);
    if (shouldFailFast()) {
      state.queue.refuseAll(Reason.CANNOT_OPEN);
    }
    if (first) {
      outage.begin("cannot open a %s, and keeps trying", thrown.toString());
    }
    state.runLater(() -> state.monitor.listeners().createFailed(now - task.startedAt, thrown));
  }
}
