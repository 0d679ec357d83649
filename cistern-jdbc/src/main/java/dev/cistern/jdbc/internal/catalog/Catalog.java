package dev.cistern.jdbc.internal.catalog;

import static java.util.concurrent.TimeUnit.SECONDS;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.cistern.internal.util.Backoff;
import dev.cistern.internal.util.Scheduler;
import dev.cistern.jdbc.internal.sql.RoutineSummary;
import dev.cistern.jdbc.internal.sql.Routines;
import dev.cistern.jdbc.internal.sql.SqlEffects;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One pool's knowledge of its database's routines. Thread-safe.
 *
 * <p>It is checked on connections that have just been returned, so an idle pool asks nothing. A
 * session that has run SQL is lent again only while the last check is {@link #isTrusted trusted},
 * or after a check of its own. When a check finds that SQL is to be judged otherwise, the {@link
 * #epoch} moves on, and every session that ran SQL in an earlier one is reset.
 */
public final class Catalog {
  private static final Logger LOG = LoggerFactory.getLogger(Catalog.class);

  /** From this age one returned connection checks, while the others are lent at once. */
  private static final long DUE = SECONDS.toNanos(3);

  private static final long TRUSTED = SECONDS.toNanos(5);
  private static final Backoff AFTER_FAILURE =
      new Backoff(SECONDS.toNanos(5), SECONDS.toNanos(600), 0);

  /** Up to this many entries are read before the first borrow. */
  private static final int SMALL = 500;

  private static final int MAX_ABSENT = 10_000;

  /** The latest check that succeeded: when it began, and how much DDL had been counted by then. */
  private record Check(long startedAt, long definitions) {}

  /** The routines of one version, as far as they have been read. */
  private static final class Reading {
    final String version;
    final List<RoutineSummary> routines = new ArrayList<>();
    long position = CatalogReader.EDGE;

    Reading(String version) {
      this.version = version;
    }
  }

  private final String subject;
  private final Scheduler clock;

  private final AtomicLong claimedAt;
  private final AtomicInteger defining = new AtomicInteger();
  private final AtomicLong definitions = new AtomicLong();
  private final AtomicInteger failures = new AtomicInteger();

  /** Called names that a check has shown to be no routine, and so to be built in. */
  private final Set<Long> absent = ConcurrentHashMap.newKeySet();

  private final ReentrantLock lock = new ReentrantLock();
  private @Nullable Reading reading; // Guarded by the lock.

  private volatile Routines routines = Routines.UNREAD;
  private volatile int epoch;
  private volatile CatalogReader.@Nullable Version version;
  private volatile @Nullable Check check;
  private volatile long retryAt;
  private volatile String finding = "";
  private volatile boolean reported;
  private volatile boolean begun;

  public Catalog(String subject, Scheduler clock) {
    this.subject = subject;
    this.clock = clock;
    this.claimedAt = new AtomicLong(clock.nanoTime());
  }

  /** Read it after {@link #epoch}, which is written last. */
  public Routines routines() {
    return routines;
  }

  public int epoch() {
    return epoch;
  }

  /** Returns whether the SQL calls only what the catalogue has, or is known not to have. */
  public boolean knowsCalls(SqlEffects sql) {
    return !sql.hasUnknownCalls()
        || sql.unknownCalls().allMatch(call -> routines.knows(call) || absent.contains(call));
  }

  /** Notes that a borrower is about to run DDL. Nothing is trusted until {@link #endDefining}. */
  public void beginDefining() {
    defining.incrementAndGet();
  }

  public void endDefining() {
    definitions.incrementAndGet();
    defining.decrementAndGet();
  }

  /** Returns whether {@link #routines} errs, at worst, by what others have made in five seconds. */
  public boolean isTrusted() {
    return isYoungerThan(TRUSTED, clock.nanoTime());
  }

  /** Returns whether the caller, which has a connection to spare, is to {@link #check}. */
  public boolean wantsCheck() {
    long now = clock.nanoTime();
    if (isYoungerThan(DUE, now) || isPaused(now)) {
      return false;
    }
    long claimed = claimedAt.get();
    return !isYoungerThan(TRUSTED, now)
        || (now - claimed >= DUE && claimedAt.compareAndSet(claimed, now));
  }

  private boolean isYoungerThan(long age, long now) {
    Check last = check;
    return last != null
        && now - last.startedAt < age
        && defining.get() == 0
        && definitions.get() == last.definitions;
  }

  private boolean isPaused(long now) {
    return failures.get() > 1 && now - retryAt < 0;
  }

  /** Reads a small catalogue on the pool's first connection, and leaves a large one for later. */
  public void begin(CatalogReader reader) throws SQLException {
    try {
      // A connection that is opened beside the first waits for it, unless that has stalled.
      if (!begun && lock.tryLock(1, SECONDS)) {
        try {
          if (!begun) {
            check(reader, SMALL, SqlEffects.READ);
            begun = true;
          }
        } finally {
          lock.unlock();
        }
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  /**
   * Looks whether the catalogue has changed, and if so reads it, or a page of a large one.
   *
   * @param calling SQL whose unknown calls this check is to settle
   * @return whether {@link #routines} is now up to date
   * @throws SQLException only if the connection has failed
   */
  @CanIgnoreReturnValue
  public boolean check(CatalogReader reader, SqlEffects calling) throws SQLException {
    return check(reader, Long.MAX_VALUE, calling);
  }

  @CanIgnoreReturnValue
  private boolean check(CatalogReader reader, long largest, SqlEffects calling)
      throws SQLException {
    Check started = new Check(clock.nanoTime(), definitions.get());
    if (isPaused(started.startedAt)) {
      return false;
    }
    try {
      CatalogReader.Version now = reader.version();
      boolean current = now.equals(version) || (now.size() <= largest && read(reader, now));
      failures.set(0);
      if (current) {
        check = started;
        if (absent.size() > MAX_ABSENT) {
          absent.clear();
        }
        calling.unknownCalls().forEach(absent::add);
      }
      return current;
    } catch (SQLException e) {
      boolean lost = reader.connection.isClosed();
      failed(e, lost);
      if (lost) {
        throw e;
      }
      return false;
    }
  }

  private boolean read(CatalogReader reader, CatalogReader.Version now) throws SQLException {
    if (!lock.tryLock()) {
      return false;
    }
    try {
      Reading known = reading;
      if (known == null
          || known.position != CatalogReader.EDGE
          || !known.version.equals(now.routines())) {
        // A reading that has begun is finished, so that steady DDL cannot starve it.
        known =
            known != null && known.position != CatalogReader.EDGE
                ? known
                : new Reading(now.routines());
        reading = null;
        known.position = reader.readRoutines(known.position, known.routines);
        reading = known;
      }
      if (known.position != CatalogReader.EDGE) {
        publish(Routines.UNREAD, null);
        return false;
      }
      List<RoutineSummary> all = new ArrayList<>(known.routines);
      reader.readDependents(all);
      Routines found = Routines.of(all, reader.listsEveryRoutine());
      publish(found, new CatalogReader.Version(known.version, now.dependents(), now.size()));
      report(found.cost());
      return now.equals(version);
    } finally {
      lock.unlock();
    }
  }

  private synchronized void publish(Routines found, CatalogReader.@Nullable Version of) {
    boolean alike = found.judgesLike(routines);
    if (of == null) {
      check = null;
    }
    routines = found;
    epoch += alike ? 0 : 1;
    version = of;
  }

  /** One lost connection says nothing about the catalogue; a second may be due to its size. */
  private void failed(SQLException failure, boolean lost) {
    int count = failures.addAndGet(lost ? 1 : 2);
    if (count > 1) {
      retryAt = clock.nanoTime() + AFTER_FAILURE.after(count / 2);
      publish(Routines.UNREAD, null);
    }
    String problem =
        "Every borrower who runs SQL is followed by a reset, because the catalogue of routines cannot be read.";
    if ((!lost || count > 3) && !finding.equals(problem)) {
      finding = problem;
      if (reported) {
        LOG.warn("{}: {} (SQLState {})", subject, problem, failure.getSQLState());
      }
    }
  }

  private void report(String cost) {
    if (!cost.equals(finding)) {
      finding = cost;
      if (reported && !cost.isEmpty()) {
        LOG.info("{}: {}", subject, cost);
      }
    }
  }

  public boolean isRead() {
    return version != null;
  }

  /** Returns whether the last attempt to read it was refused. */
  public boolean isHidden() {
    return failures.get() > 1;
  }

  /** Says what costs more than usual, for the line at the start. Later findings are logged. */
  public String takeFinding() {
    reported = true;
    return finding.isEmpty() && version == null
        ? "Its many routines are read in the background; until then, every borrower who runs SQL is followed by a reset."
        : finding;
  }
}
