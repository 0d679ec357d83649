package dev.cistern;

import dev.cistern.Call.Kind;
import dev.cistern.internal.monitor.LeakReporter;
import dev.cistern.internal.monitor.Listeners;
import dev.cistern.internal.monitor.TraceSampler;
import dev.cistern.internal.util.Scheduler;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Lets several pools, or one that starts late, report as one: for a {@link Monitored} built on
 * pools, as an HTTP client is on one for each host.
 *
 * <p>Pools built with {@link Pool.Builder#group} share their totals, listeners, tracing allowance
 * and leak log, which outlive each of them. They are not listed in {@link Pools}; list their owner
 * with {@link Pools#register}.
 */
public final class PoolGroup {
  final Listeners listeners = new Listeners();
  final LeakReporter leakLog = new LeakReporter();
  final WaitTimes waits = new WaitTimes();
  final TraceSampler tracer;
  final Scheduler scheduler;
  final AtomicLong serials = new AtomicLong();
  final AtomicLong timeouts = new AtomicLong();
  final AtomicLong leaks = new AtomicLong();
  final AtomicLong created = new AtomicLong();
  final AtomicLong destroyed = new AtomicLong();

  // Guarded by this, which is taken around a pool's lock and never inside one.
  private final Set<Engine<?>> members = new HashSet<>(2);
  private long borrowsOfClosed;

  /** Makes an empty group. */
  public PoolGroup() {
    this(Scheduler.system());
  }

  PoolGroup(Scheduler scheduler) {
    this.scheduler = scheduler;
    this.tracer = new TraceSampler(scheduler);
  }

  static PoolGroup on(Scheduler scheduler) {
    return new PoolGroup(scheduler);
  }

  /** Returns the sums over the group's pools. */
  public synchronized PoolStats stats() {
    Sums sums = new Sums();
    for (Engine<?> member : members) {
      member.lock.read(() -> sums.add(member));
    }
    long borrows = borrowsOfClosed + sums.borrows;
    WaitTimes.Summary waited = waits.summary(borrows);
    return PoolStats.builder()
        .inUse(sums.inUse)
        .idle(sums.idle)
        .waiting(sums.waiting)
        .maxSize((int) Math.min(Integer.MAX_VALUE, sums.maxSize))
        .minIdle(sums.minIdle)
        .opening(sums.opening)
        .abandoned(sums.abandoned)
        .failing(sums.failing)
        .borrows(borrows)
        .timeouts(timeouts.get())
        .leaks(leaks.get())
        .created(created.get())
        .destroyed(destroyed.get())
        .waitP50(waited.p50())
        .waitP99(waited.p99())
        .waitMax(waited.max())
        .build();
  }

  /** Returns the holders of all its pools, the longest-held first. */
  public List<Holder> holders() {
    return holdersOf(members());
  }

  /** Sends the events of all its pools, present and future, to the listener. */
  public Registration addListener(PoolListener listener) {
    Registration registration = listeners.add(listener);
    members().forEach(member -> member.slots.flagAll(Slot.ATTEND));
    return registration;
  }

  static List<Holder> holdersOf(Collection<Engine<?>> pools) {
    return pools.stream()
        .flatMap(pool -> pool.holders.all(pool.scheduler.nanoTime()).stream())
        .<Holder>map(Holders.Sighting::holder)
        .sorted(Holders.LONGEST_FIRST)
        .toList();
  }

  synchronized void join(Engine<?> member) {
    members.add(member);
  }

  synchronized void leave(Engine<?> member) {
    if (members.remove(member)) {
      borrowsOfClosed += member.lock.read(member.slots::borrows);
    }
  }

  private synchronized List<Engine<?>> members() {
    return List.copyOf(members);
  }

  private static final class Sums {
    int inUse;
    int idle;
    int waiting;
    int minIdle;
    int opening;
    int abandoned;
    long maxSize;
    long borrows;
    boolean failing;

    Sums add(Engine<?> pool) {
      int held = pool.slots.held();
      inUse += held;
      idle += pool.slots.size() - held;
      waiting += pool.waiters.size();
      maxSize += pool.settings.maxSize();
      minIdle += pool.settings.idleTarget();
      opening += pool.calls.count(call -> call.kind == Kind.OPEN && !call.abandoned);
      abandoned += pool.calls.abandoned();
      borrows += pool.slots.borrows();
      failing |= pool.opener.failure() != null;
      return this;
    }
  }
}
