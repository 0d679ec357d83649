package dev.cistern.internal.monitor;

import dev.cistern.DestroyReason;
import dev.cistern.Holder;
import dev.cistern.PoolUnavailableException.Reason;
import dev.cistern.internal.util.LikelyCause;
import dev.cistern.internal.util.Scheduler;
import dev.cistern.internal.util.Stat;
import java.util.Locale;
import java.util.concurrent.atomic.AtomicLong;

/** Counts the events of a group's pools, and passes them to listeners and Flight Recorder. */
public final class PoolMonitor {
  private final Listeners listeners = new Listeners();
  private final LeakReporter leakReporter = new LeakReporter();
  private final WaitHistogram waits = new WaitHistogram();
  private final TraceSampler tracer;
  private final AtomicLong serials = new AtomicLong();
  private final StatsBuilder totals = new StatsBuilder(); // Guarded by this.

  PoolMonitor(Scheduler scheduler) {
    this.tracer = new TraceSampler(scheduler);
  }

  public Listeners listeners() {
    return listeners;
  }

  public LeakReporter leakReporter() {
    return leakReporter;
  }

  public TraceSampler tracer() {
    return tracer;
  }

  /** Returns a number for a new resource, unique in the group. */
  public long nextSerial() {
    return serials.incrementAndGet();
  }

  public void waited(String pool, long waited) {
    waits.record(waited);
    JfrEvents.waited(pool, waited);
  }

  public void timedOut(
      String pool, Reason reason, long waited, boolean deadlineExpired, LikelyCause cause) {
    count(Stat.TIMEOUTS, 1);
    count(reason, 1);
    listeners.timedOut(reason, waited, deadlineExpired, cause.name().toLowerCase(Locale.ROOT));
    JfrEvents.timedOut(pool, reason.name(), waited);
  }

  public void destroyed(DestroyReason reason) {
    count(Stat.DESTROYED, 1);
    count(reason, 1);
    listeners.destroyed(reason);
  }

  public void leaked(String pool, Holder holder, boolean unreachable) {
    count(Stat.LEAKS, 1);
    listeners.leaked(holder, unreachable);
    JfrEvents.leaked(pool, holder);
  }

  /** Adds to a total. */
  public synchronized void count(Enum<?> stat, long more) {
    totals.add(stat, more);
  }

  synchronized void addTo(StatsBuilder stats) {
    totals.addTo(stats);
    waits.addTo(stats);
  }
}
