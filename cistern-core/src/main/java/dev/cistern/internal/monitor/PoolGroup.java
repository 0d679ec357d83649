package dev.cistern.internal.monitor;

import dev.cistern.Holder;
import dev.cistern.PoolListener;
import dev.cistern.PoolStats;
import dev.cistern.Registration;
import dev.cistern.internal.util.Scheduler;
import dev.cistern.internal.util.Stat;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Reports several pools as one, as an HTTP client does with its pool for each host. They share one
 * {@link PoolMonitor}, which outlives them. A pool that stands alone is a group of one.
 */
public final class PoolGroup {
  /** What a group asks of each pool. */
  public interface Member {
    void addTo(StatsBuilder stats);

    List<Holder> holders();

    boolean cancel(long holderId);

    /** Sends the next borrow and return of every resource down the slow path. */
    void forceSlowPath();
  }

  private final Scheduler scheduler;
  private final PoolMonitor monitor;
  // Guarded by this, which is taken around a pool's lock and never inside one.
  private final Set<Member> members = new HashSet<>(2);

  public PoolGroup(Scheduler scheduler) {
    this.scheduler = scheduler;
    this.monitor = new PoolMonitor(scheduler);
  }

  public Scheduler scheduler() {
    return scheduler;
  }

  public PoolMonitor monitor() {
    return monitor;
  }

  /** Returns the sums over the pools, for the owner to amend. */
  public synchronized StatsBuilder counts() {
    StatsBuilder stats = new StatsBuilder();
    members.forEach(member -> member.addTo(stats));
    monitor.addTo(stats);
    return stats;
  }

  public PoolStats stats() {
    return counts().build();
  }

  /** Returns the holders of all pools, the longest-held first. */
  public List<Holder> holders() {
    return members().stream()
        .flatMap(member -> member.holders().stream())
        .sorted(Comparator.comparing(Holder::heldFor).reversed())
        .toList();
  }

  /** See {@code Monitored.cancel}. */
  public boolean cancel(long holderId) {
    return members().stream().anyMatch(member -> member.cancel(holderId));
  }

  /** Sends the events of all pools, present and future, to the listener. */
  public Registration addListener(PoolListener listener) {
    Registration registration = monitor.listeners().add(listener);
    members().forEach(Member::forceSlowPath);
    return registration;
  }

  public synchronized void join(Member member) {
    members.add(member);
  }

  public synchronized void leave(Member member) {
    if (members.remove(member)) {
      StatsBuilder last = new StatsBuilder();
      member.addTo(last);
      monitor.count(Stat.BORROWS, last.get(Stat.BORROWS));
    }
  }

  private synchronized List<Member> members() {
    return List.copyOf(members);
  }
}
