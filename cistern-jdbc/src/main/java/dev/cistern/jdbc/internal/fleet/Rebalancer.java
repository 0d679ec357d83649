package dev.cistern.jdbc.internal.fleet;

import static dev.cistern.internal.util.Nanos.FOREVER;
import static dev.cistern.internal.util.Nanos.MILLI;
import static dev.cistern.internal.util.Nanos.SECOND;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.cistern.Action;
import dev.cistern.Pool;
import dev.cistern.PoolStats;
import dev.cistern.Use;
import dev.cistern.internal.util.Backoff;
import dev.cistern.internal.util.Scheduler;
import dev.cistern.jdbc.internal.session.Session;
import dev.cistern.jdbc.internal.session.Turns;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Queue;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ThreadFactory;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps one pool at its share of the budget, in the background.
 *
 * <p>A <i>round</i> takes a census on one of the pool's connections, between two borrowers, and
 * acts as the {@link FairSharePolicy} says. To grow it must first win the fleet's growth lock, or
 * all pools would see the same free permits and connect at once. If borrowers wait and no
 * connection comes back for a round, a <i>probe</i> opens one to count on.
 *
 * <p>A tick does no I/O. Rounds, probes and opens each have a thread, so that one that hangs holds
 * up nothing else. The policy and the schedule are guarded by this object's monitor.
 */
final class Rebalancer {
  private static final Logger log = LoggerFactory.getLogger(Rebalancer.class);
  private static final long TICK = 50 * MILLI;
  private static final Backoff AFTER_FAILURE = new Backoff(TICK, SECOND, 0);

  /** How long the growth lock is held for opens; half of what the server allows its holder. */
  private static final long OPENS_PATIENCE = SECOND;

  /** What the rebalancer needs of the pool's lifecycle. */
  interface Connections {
    Session open() throws Exception;

    void drop(Session connection);

    void gaveWay(long now);
  }

  private final Connections connections;
  private final HeldPermits held;
  private final Pool<Session> pool;
  private final Scheduler clock;
  private final FairSharePolicy policy;
  private final CensusSchedule schedule;

  /** When each open that has not ended began. */
  private final Queue<Long> opens = new ConcurrentLinkedQueue<>();

  private final Turns ticks;

  private boolean inRound;
  private long roundAt;
  private long borrowsAtRound;
  private int failures;
  private long failedAt;

  Rebalancer(
      Connections connections, HeldPermits held, Pool<Session> pool, int budget, Scheduler clock) {
    this.connections = connections;
    this.held = held;
    this.pool = pool;
    this.clock = clock;
    this.failedAt = clock.nanoTime();
    this.policy = new FairSharePolicy(budget, failedAt);
    this.schedule = new CensusSchedule(budget, new Random(), failedAt);
    this.ticks = new Turns(clock, () -> held.isClosed() ? FOREVER : TICK, () -> true, this::tick);
  }

  void start() {
    ticks.start();
  }

  void stop() {
    ticks.close();
  }

  synchronized PermitCounts census() {
    return policy.census();
  }

  private void tick() {
    held.unparkSurplus().ifPresent(surplus -> spawn(() -> connections.drop(surplus)));
    if (held.count() > 0) {
      startWhatIsDue(pool.stats(), clock.nanoTime());
    }
  }

  private synchronized void startWhatIsDue(PoolStats stats, long now) {
    boolean waiters = stats.waiting() > 0;
    policy.noteWaiters(stats.waiting(), now);
    if (inRound) {
      if (waiters && room(now) > 0 && schedule.tryProbe(now - roundAt, policy.isTight(), now)) {
        open(now, this::probe, () -> {});
      }
      return;
    }
    boolean busy = stats.borrows() != borrowsAtRound || stats.inUse() > 0 || waiters;
    boolean routine = schedule.isRoutineDue(held.count(), busy, policy.isShort(), now);
    boolean grow = room(now) > 0 && schedule.shouldTryLock(growth(now) > 0, waiters, now);
    if (routine || grow) {
      spawn(() -> round(routine, grow));
      inRound = true;
      roundAt = now;
      borrowsAtRound = stats.borrows();
    }
  }

  private synchronized int growth(long now) {
    PoolStats stats = pool.stats();
    int missingIdle = held.settings().minimumIdle() - (held.count() - stats.inUse());
    return Math.min(room(now), policy.growth(stats.waiting(), missingIdle, now));
  }

  /**
   * Returns how many opens may start. A slow one stops holding back others, but keeps its place.
   */
  private int room(long now) {
    boolean paused =
        now - failedAt < AFTER_FAILURE.after(failures)
            || opens.stream().anyMatch(at -> now - at < OPENS_PATIENCE);
    return paused
        ? 0
        : Math.max(0, held.settings().maximumPoolSize() - held.count() - opens.size());
  }

  private void round(boolean routine, boolean grow) throws Exception {
    try {
      var unused =
          pool.inspect(
              Duration.ofMinutes(1),
              connection -> {
                AdvisoryPermit on = AdvisoryPermit.of(connection);
                return on.betweenBorrowers(
                    () -> (grow && countUnderLock(on, this::grow)) || (routine && count(on)));
              });
    } finally {
      synchronized (this) {
        inRound = false;
      }
    }
  }

  /** Returns whether it won the growth lock, and so has counted and acted. */
  private boolean countUnderLock(AdvisoryPermit on, Action<InterruptedException> act)
      throws Exception {
    boolean won = on.beginGrowth();
    synchronized (this) {
      schedule.triedLock(won, clock.nanoTime());
    }
    long start = clock.nanoTime();
    if (won && count(on)) {
      act.run();
      NANOSECONDS.sleep(CensusSchedule.LEAST_HOLD - (clock.nanoTime() - start));
    }
    on.endGrowth();
    return won;
  }

  private boolean count(AdvisoryPermit on) throws SQLException {
    // One that comes or goes during the census may be missing from it.
    Set<AdvisoryPermit> expected = held.permits();
    PermitCounts census = on.census();
    expected.retainAll(held.permits());
    boolean lost = false;
    for (AdvisoryPermit permit : expected) {
      lost |= !census.own().contains(permit.pid()) && permit.markLost();
    }
    if (lost) {
      pool.suspectAll();
    }
    obey(census, clock.nanoTime());
    return true;
  }

  private synchronized void obey(PermitCounts census, long now) {
    policy.observe(census, now);
    schedule.counted(pool.stats().waiting() > 0 && !policy.isPoor(), now);
    held.obey(policy.cap(now), policy.idleLimit(now));
    if (policy.turnIsOver(now - held.since(), now)) {
      connections.gaveWay(now);
      pool.retireAll();
    }
  }

  private void grow() throws InterruptedException {
    long now = clock.nanoTime();
    CountDownLatch ended = new CountDownLatch(growth(now));
    for (long i = ended.getCount(); i > 0; i--) {
      open(now, permit -> true, ended::countDown);
    }
    if (!ended.await(OPENS_PATIENCE, NANOSECONDS)) {
      log.debug("Pool \"{}\" lets others grow while its logins go on", pool.name());
    }
  }

  /** Counts on a new connection, and returns whether the pool may keep it. */
  private boolean probe(AdvisoryPermit on) throws Exception {
    for (long waited = 0; waited < OPENS_PATIENCE; waited += TICK) {
      if (on.betweenBorrowers(() -> countUnderLock(on, () -> {}))) {
        return keepsProbe();
      }
      NANOSECONDS.sleep(TICK);
    }
    return false;
  }

  private synchronized boolean keepsProbe() {
    if (policy.affordsProbe()) {
      schedule.keptProbe();
    }
    return policy.affordsProbe();
  }

  /** Opens a connection in the background, and parks it for the engine if it is to be kept. */
  private void open(long now, Use<AdvisoryPermit, Boolean, Exception> keep, Runnable ended) {
    Action<Exception> task =
        () -> {
          Session connection = null;
          try {
            connection = logIn();
            if (keep.apply(AdvisoryPermit.of(connection)) && held.park(connection)) {
              connection = null;
            }
          } finally {
            opens.remove(now);
            ended.run();
            if (connection != null) {
              connections.drop(connection);
            }
          }
        };
    opens.add(now);
    try {
      spawn(task);
    } catch (RuntimeException | Error noThread) {
      opens.remove(now);
      throw noThread;
    }
  }

  /** While this fails, the pool serves from the connections that it has. */
  private Session logIn() throws Exception {
    try {
      Session connection = connections.open();
      noteLogin(null);
      return connection;
    } catch (Exception e) {
      noteLogin(e instanceof PermitIssuer.Refusal ? null : e); // A newcomer took the permit.
      throw e;
    }
  }

  private synchronized void noteLogin(@Nullable Exception failure) {
    if (failure != null && failures == 0 && !held.isClosed()) {
      log.warn("Pool \"{}\" cannot grow, and keeps trying: {}", pool.name(), failure.toString());
    }
    failedAt = clock.nanoTime();
    failures = failure == null ? 0 : failures + 1;
    if (failure == null) {
      policy.loggedIn(pool.stats().waiting() > 0, failedAt);
    }
  }

  private void spawn(Action<Exception> task) {
    Runnable quietly =
        () -> {
          try {
            task.run();
          } catch (Exception e) {
            // The engine destroys a connection on which a round fails, and reports an outage.
            log.debug("Fleet upkeep of pool \"{}\" failed", pool.name(), e);
          }
        };
    ThreadFactory threads = held.settings().threadFactory();
    if (threads == null) {
      clock.execute(quietly);
    } else {
      threads.newThread(quietly).start();
    }
  }
}
