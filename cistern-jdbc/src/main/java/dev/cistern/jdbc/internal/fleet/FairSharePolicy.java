package dev.cistern.jdbc.internal.fleet;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.cistern.internal.util.Nanos;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;

/**
 * Decides, from counts alone, when one pool may grow and when it must give way.
 *
 * <p>Pools cannot talk to each other, and one without a connection cannot even be seen. So a few
 * permits, the <i>reserve</i>, are left free, and taking from them is the only way to show need. A
 * newcomer may always do so, and so may a busy pool that holds less than others. The fleet is
 * <i>tight</i> when no more than the reserve is free: then idle connections are closed. It is
 * <i>short</i> when less is: then those who hold most give some back until it is whole again.
 *
 * <p>Logins are costly, so three more rules keep permits from changing hands twice. Each login
 * makes the pool keep idle connections for longer. During a <i>rush</i>, when pools arrive in
 * numbers, the reserve is larger and only newcomers take from it. And while poorer pools are
 * growing, none grows past an equal share.
 *
 * <p>These rules only make sharing fair. The cap is kept by the locks, whatever a pool decides. Not
 * thread-safe.
 */
final class FairSharePolicy {
  static final int NO_CAP = Integer.MAX_VALUE;

  private static final int MOST_AT_ONCE = 4;
  private static final int RESERVE = 5;

  /** How long a pool gets to give way before the others do so in its place. */
  private static final long PATIENCE = MILLISECONDS.toNanos(1500);

  /** How soon the reserve should be whole again. */
  private static final long RESPONSE = MILLISECONDS.toNanos(100);

  /** How long a pool keeps its only permit while others may have none. */
  private static final long TURN = SECONDS.toNanos(1);

  /** Spares that were given up are not opened again while their taker may still be growing. */
  private static final long FILL_PAUSE = SECONDS.toNanos(10);

  /** How long after the last arrival a rush is over. */
  private static final long RUSH = MILLISECONDS.toNanos(600);

  /** How long after they last grew the poorer pools are taken to have enough. */
  private static final long CATCH_UP = MILLISECONDS.toNanos(500);

  private static final long IDLE_WHEN_TIGHT = MILLISECONDS.toNanos(500);

  /** What a login adds to that, until time has worked it off. It bounds the rate of logins. */
  private static final long LOGIN_DEBT = SECONDS.toNanos(8);

  private static final long LARGEST_DEBT = SECONDS.toNanos(600);

  private final int budget;
  private final int usualReserve;
  private final int rushReserve;
  private int reserve;
  private int arrivals;
  private long arrivedAt;
  private long poorerGrewAt;
  private PermitCounts census;
  private long tightAt;
  private long shortSince;
  private boolean wasTight;
  private long debtPaidAt;

  FairSharePolicy(int budget, long now) {
    this.budget = budget;
    this.usualReserve = Math.max(budget / 100, Math.min(RESERVE, 1 + (budget - 1) / 8));
    this.rushReserve = Math.max(usualReserve, Math.min(3 * usualReserve, budget / 4));
    this.reserve = usualReserve;
    this.arrivedAt = now - RUSH;
    this.poorerGrewAt = now - LARGEST_DEBT;
    this.census = new PermitCounts(budget, Set.of(), List.of());
    this.tightAt = now - FILL_PAUSE;
    this.shortSince = now;
    this.debtPaidAt = now;
  }

  void observe(PermitCounts latest, long now) {
    shortSince = isShort() && census.held() > 0 ? shortSince : now;
    noteArrivals(latest, now);
    int share = share(latest);
    if (census.held() > 0 && latest.othersUpTo(share) > census.othersUpTo(share)) {
      poorerGrewAt = now;
    }
    census = latest;
    tightAt = isTight() ? now : tightAt;
    wasTight |= isTight();
  }

  /** The first filling of spares is free, so that a pool that never works gives them up at once. */
  void loggedIn(boolean forWaiters, long now) {
    if (forWaiters || wasTight) {
      debtPaidAt = now + Math.min(LARGEST_DEBT, debt(now) + LOGIN_DEBT);
    }
  }

  /** A pool that a tight fleet left too few a moment ago is likely to need again what it has. */
  void noteWaiters(int waiting, long now) {
    debtPaidAt = now + Math.max(debt(now), waiting > 0 && isTight() ? 2 * LOGIN_DEBT : 0);
  }

  /** Returns after how long an idle connection is left to the others: never, unless tight. */
  long idleLimit(long now) {
    return isTight() ? IDLE_WHEN_TIGHT + debt(now) : Nanos.FOREVER;
  }

  private long debt(long now) {
    return Math.max(0, debtPaidAt - now);
  }

  private void noteArrivals(PermitCounts latest, long now) {
    arrivals = now - arrivedAt < RUSH ? arrivals : 0;
    // A newcomer cannot tell whether it came alone, so it assumes not.
    int newcomers =
        census.held() == 0
            ? (latest.held() == 1 ? 2 : 0)
            : latest.others().size() - census.others().size();
    if (newcomers > 0) {
      arrivals += newcomers;
      arrivedAt = now;
    }
    reserve = isRush() ? rushReserve : usualReserve;
  }

  private boolean isRush() {
    return arrivals > 1;
  }

  private int share(PermitCounts of) {
    return (budget - usualReserve) / (of.others().size() + 1);
  }

  PermitCounts census() {
    return census;
  }

  boolean isTight() {
    return census.free() <= reserve;
  }

  boolean isPoor() {
    return census.held() < share(census) && census.richest() >= census.held() + 2;
  }

  boolean isShort() {
    return census.free() < reserve;
  }

  /** Returns how many connections to open, for waiting borrowers or else for missing spares. */
  int growth(int waiting, int missingIdle, long now) {
    if (waiting == 0) {
      int affordable = now - tightAt < FILL_PAUSE ? 0 : census.free() - 2 * reserve;
      return Math.max(0, Math.min(MOST_AT_ONCE, Math.min(missingIdle, affordable)));
    }
    long catchUp = Math.max(CATCH_UP, 2 * CensusSchedule.interval(budget, census.held()));
    int fair = now - poorerGrewAt < catchUp ? Math.max(0, share(census) - census.held()) : budget;
    if (!isTight()) {
      return Math.min(Math.min(MOST_AT_ONCE, fair), Math.min(waiting, census.free() - reserve));
    }
    // Half of the reserve stays for pools that have nothing.
    int spare = isRush() ? 0 : Math.max(0, census.free() - reserve / 2);
    int owed = Math.min(fair, Math.max(0, census.richest() - census.held()) / 2);
    int step = Math.min(MOST_AT_ONCE, Math.max(1, reserve / RESERVE));
    return Math.min(Math.min(spare, owed), Math.min(step, waiting));
  }

  /** Returns whether the pool should keep a connection that it opened only to count on. */
  boolean affordsProbe() {
    int freeBefore = census.free() + 1;
    return freeBefore > reserve || (freeBefore > reserve / 2 && census.richest() > census.held());
  }

  /**
   * Returns the most connections that this pool should keep. A pool above the cap that does not
   * come down to it is frozen, or has lent its connections for long, so the rest share what is
   * left.
   */
  int cap(long now) {
    if (!isShort()) {
      return NO_CAP;
    }
    List<Integer> movable = new ArrayList<>(census.others());
    int target = budget - reserve;
    int cap = level(movable, target);
    long interval = CensusSchedule.interval(budget, cap);
    long patience = Math.max(PATIENCE, 2 * interval);
    for (long waited = now - shortSince; waited >= patience && cap > 1; waited -= patience) {
      int above = cap;
      int stuck = movable.stream().filter(held -> held > above).reduce(0, Integer::sum);
      if (stuck == 0) {
        break;
      }
      movable.removeIf(held -> held > above);
      target -= stuck;
      cap = level(movable, target);
    }
    // Where pools count seldom, more are asked than must give way, so that some do it soon.
    int asked = (reserve - census.free()) * (int) (interval / RESPONSE);
    int early = level(census.others(), budget - census.free() - asked);
    return Math.min(cap, Math.max(early, share(census)));
  }

  /** Returns whether the pool should give up its last connection, so that another gets a turn. */
  boolean turnIsOver(long heldFor, long now) {
    return census.free() == 0 && census.held() == 1 && heldFor >= TURN && cap(now) == 1;
  }

  /** Returns the highest cap, and at least one, under which these pools and this one fit. */
  private int level(List<Integer> others, int target) {
    List<Integer> holdings = new ArrayList<>(others);
    holdings.add(census.held());
    holdings.sort(Comparator.naturalOrder());
    int left = target;
    for (int i = 0; i < holdings.size(); i++) {
      int share = left / (holdings.size() - i);
      if (holdings.get(i) > share) {
        return Math.max(1, share);
      }
      left -= holdings.get(i);
    }
    return NO_CAP;
  }
}
