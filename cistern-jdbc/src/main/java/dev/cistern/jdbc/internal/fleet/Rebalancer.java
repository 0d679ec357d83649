package dev.cistern.jdbc.internal.fleet;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.cistern.Action;
import dev.cistern.Pool;
import dev.cistern.PoolStats;
import dev.cistern.jdbc.internal.session.Session;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps one pool at its share of the budget, in the background.
 *
 * <p>A <i>round</i> takes a census on one of the pool's connections, between two borrowers, and
 * acts as the {@link FairSharePolicy} say. To grow it must win the fleet's growth lock and count
 * again, or all pools would see the same free permits and connect at once. If borrowers wait and no
 * connection comes back for a round, a <i>probe</i> opens one to count on.
 *
 * <p>The ticking thread does no I/O. Rounds, probes and opens each have a thread, so that one that
 * hangs holds up nothing else. The rules and the times are guarded by this object's monitor.
 */
final class Rebalancer {
  private static final Logger log = LoggerFactory.getLogger(Rebalancer.class);

  private static final long TICK = MILLISECONDS.toNanos(50);
  private static final long WHEN_SHORT = MILLISECONDS.toNanos(100);
  private static final long WHEN_BUSY = MILLISECONDS.toNanos(250);
  private static final long WHEN_IDLE = SECONDS.toNanos(1);
  private static final long LONGEST_PAUSE = SECONDS.toNanos(4);

  /** How long the growth lock is held for opens; half of what the server allows its holder. */
  private static final long OPENS_PATIENCE = SECONDS.toNanos(1);

  private final FleetMember member;
  private final HeldPermits holdings;
  private final Pool<Session> pool;
  private final ExecutorService threads;
  private final FairSharePolicy rules;

  /** When each open that has not ended began. */
  private final Queue<Long> opens = new ConcurrentLinkedQueue<>();

  private boolean inRound;
  private long roundAt = System.nanoTime();
  private long countedAt = roundAt;
  private long borrowsAtRound;
  private double jitter = 1;
  private long probedAt = roundAt - LONGEST_PAUSE;
  private long probePause = WHEN_BUSY;
  private long failedAt = roundAt;
  private long failurePause;

  Rebalancer(
      FleetMember member,
      HeldPermits holdings,
      Pool<Session> pool,
      int budget,
      ThreadFactory factory) {
    this.member = member;
    this.holdings = holdings;
    this.pool = pool;
    this.threads = Executors.newCachedThreadPool(factory);
    this.rules = new FairSharePolicy(budget, roundAt);
  }

  void start() {
    spawn(
        () -> {
          while (!threads.isShutdown()) {
            NANOSECONDS.sleep(TICK);
            holdings.unparkSurplus().ifPresent(surplus -> spawn(() -> member.drop(surplus)));
            if (holdings.count() > 0) {
              tick(pool.stats(), System.nanoTime());
            }
          }
        });
  }

  void stop() throws InterruptedException {
    threads.shutdownNow();
    if (!threads.awaitTermination(250, MILLISECONDS)) {
      log.debug("A thread of pool \"{}\" is still waiting for the database", pool.name());
    }
  }

  synchronized PermitCounts census() {
    return rules.census();
  }

  private synchronized void tick(PoolStats stats, long now) {
    if (!inRound && now - roundAt >= jitter * interval(stats, now)) {
      inRound = true;
      roundAt = now;
      borrowsAtRound = stats.borrows();
      jitter = ThreadLocalRandom.current().nextDouble(0.7, 1);
      spawn(this::round);
    } else if (inRound && needsProbe(stats, now)) {
      probedAt = now;
      probePause = Math.min(LONGEST_PAUSE, 2 * probePause);
      opens.add(now);
      spawn(() -> probe(now));
    }
  }

  private long interval(PoolStats stats, long now) {
    if (growth(stats, now) > 0) {
      return stats.waiting() > 0 ? 0 : WHEN_SHORT;
    }
    if (stats.borrows() == borrowsAtRound && stats.inUse() + stats.waiting() == 0) {
      return WHEN_IDLE;
    }
    return rules.isShort() && holdings.count() > 1 ? WHEN_SHORT : WHEN_BUSY;
  }

  private boolean needsProbe(PoolStats stats, long now) {
    long pause = rules.isTight() ? Math.max(probePause, WHEN_IDLE) : probePause;
    return stats.waiting() > 0
        && room(now) > 0
        && now - roundAt >= WHEN_BUSY
        && now - countedAt >= pause
        && now - probedAt >= pause;
  }

  private synchronized int growth(PoolStats stats, long now) {
    int missingIdle = holdings.settings().minimumIdle() - (holdings.count() - stats.inUse());
    return Math.min(room(now), rules.growth(stats.waiting(), missingIdle, now));
  }

  /**
   * Returns how many opens may start. A slow one stops holding back others, but keeps its place.
   */
  private int room(long now) {
    boolean held =
        now - failedAt < failurePause || opens.stream().anyMatch(at -> now - at < OPENS_PATIENCE);
    return held ? 0 : holdings.settings().maximumPoolSize() - holdings.count() - opens.size();
  }

  private void round() throws Exception {
    try {
      Optional<Boolean> unused =
          pool.inspect(
              Duration.ofMinutes(1),
              connection -> {
                AdvisoryPermit permit = member.permitOf(connection);
                return permit.betweenBorrowers(
                    () -> {
                      count(permit);
                      return grow(permit);
                    });
              });
    } finally {
      synchronized (this) {
        inRound = false;
      }
    }
  }

  private void count(AdvisoryPermit on) throws SQLException {
    // One that comes or goes during the census may be missing from it.
    Set<AdvisoryPermit> expected = holdings.permits();
    PermitCounts census = on.census();
    expected.retainAll(holdings.permits());
    boolean lost = false;
    for (AdvisoryPermit permit : expected) {
      lost |= !census.own().contains(permit.pid()) && permit.markLost();
    }
    if (lost) {
      pool.suspectAll();
    }
    obey(census, System.nanoTime());
  }

  private synchronized void obey(PermitCounts census, long now) {
    countedAt = now;
    rules.observe(census, now);
    holdings.obey(rules.cap(now), rules.isTight());
    if (rules.turnIsOver(now - holdings.heldSince(), now)) {
      member.gaveWay(now);
      pool.retireAll();
    }
  }

  private boolean grow(AdvisoryPermit on) throws SQLException {
    if (growth(pool.stats(), System.nanoTime()) <= 0) {
      return false;
    }
    boolean won = on.beginGrowth();
    if (won) {
      count(on);
      openTogether(Math.max(0, growth(pool.stats(), System.nanoTime())));
    }
    on.endGrowth();
    return won;
  }

  private void openTogether(int count) {
    long now = System.nanoTime();
    CountDownLatch ended = new CountDownLatch(count);
    for (int i = 0; i < count; i++) {
      opens.add(now);
      spawn(
          () -> {
            try {
              member.park(open());
            } finally {
              opens.remove(now);
              ended.countDown();
            }
          });
    }
    try {
      if (!ended.await(OPENS_PATIENCE, NANOSECONDS)) {
        log.debug("Pool \"{}\" lets others grow while its logins go on", pool.name());
      }
    } catch (InterruptedException closing) {
      Thread.currentThread().interrupt();
    }
  }

  private void probe(long startedAt) throws Exception {
    Session connection;
    try {
      connection = open();
    } finally {
      opens.remove(startedAt);
    }
    boolean keep = false;
    try {
      AdvisoryPermit permit = member.permitOf(connection);
      keep =
          permit.betweenBorrowers(
              () -> {
                count(permit);
                return keepsProbe();
              });
    } finally {
      if (keep) {
        member.park(connection);
      } else {
        member.drop(connection);
      }
    }
  }

  private synchronized boolean keepsProbe() {
    probePause = rules.affordsProbe() ? TICK : probePause;
    return rules.affordsProbe();
  }

  /** Opens a connection. While that fails, the pool serves from those that it has. */
  private Session open() throws Exception {
    try {
      Session connection = member.open();
      noteOpen(null);
      return connection;
    } catch (PermitIssuer.Refusal takenByANewcomer) {
      throw takenByANewcomer;
    } catch (Exception e) {
      noteOpen(e);
      throw e;
    }
  }

  private synchronized void noteOpen(@Nullable Exception failure) {
    if (failure != null && failurePause == 0 && !threads.isShutdown()) {
      log.warn("Pool \"{}\" cannot grow, and keeps trying: {}", pool.name(), failure.toString());
    }
    failedAt = System.nanoTime();
    failurePause = failure == null ? 0 : Math.min(WHEN_IDLE, 2 * failurePause + TICK);
  }

  private void spawn(Action<Exception> task) {
    try {
      threads.execute(
          () -> {
            try {
              task.run();
            } catch (Exception e) {
              // The engine destroys a connection on which a round fails, and reports an outage.
              log.debug("Fleet upkeep of pool \"{}\" failed", pool.name(), e);
            }
          });
    } catch (RejectedExecutionException closed) {
      // Nothing is left to balance.
    }
  }
}
