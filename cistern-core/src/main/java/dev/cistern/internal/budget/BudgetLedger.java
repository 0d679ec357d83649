package dev.cistern.internal.budget;

import dev.cistern.internal.util.CoalescingTimer;
import dev.cistern.internal.util.Nanos;
import dev.cistern.internal.util.Scheduler;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Tracks how many permits of a budget each pool holds. Free and held permits add up to the cap.
 *
 * <p>A freed permit goes to the waiting pool that holds the fewest, the longest-waiting first.
 * While any pool waits, the others destroy resources for it: a long-idle one always; a busy one if
 * its pool holds at least two more than a waiting pool, or if a waiting pool holds none and the
 * resource has had its {@link #TURN}.
 *
 * <p>This object's monitor is taken inside a pool's lock, never around one.
 */
@SuppressWarnings("NonAtomicVolatileUpdate") // Accounts are written only under this monitor.
public final class BudgetLedger {
  /** A resource idle this long is not missed, and one that has lived this long had its turn. */
  public static final long TURN = 50 * Nanos.MILLI;

  private static final long REBALANCE_EVERY = 10 * Nanos.MILLI;

  private final Set<Account> holding = new HashSet<>();
  private final Set<Account> waiting = new LinkedHashSet<>();
  private final int reserve;
  private int free;
  private int yielding;
  private @Nullable CoalescingTimer timer;
  private volatile boolean contended;

  /** The last {@code reserve} free permits go only to pools that hold few. */
  public BudgetLedger(int cap, int reserve) {
    this.reserve = reserve;
    this.free = cap;
  }

  public synchronized int free() {
    return free;
  }

  /** One pool's permits: one for each of its places. Methods need that pool's lock. */
  public final class Account {
    private final BudgetMember member;
    private final Scheduler scheduler;
    private volatile int held;
    private volatile int wanted;
    private volatile int grantedUnused;
    private int beingYielded;

    public Account(BudgetMember member, Scheduler scheduler) {
      this.member = member;
      this.scheduler = scheduler;
    }

    /** Returns whether some pool is waiting for a permit. Needs no lock. */
    public boolean isContended() {
      return contended;
    }

    /** Returns whether the pool has that many permits, taking a free one if need be. */
    public boolean tryReserve(int needed) {
      synchronized (BudgetLedger.this) {
        if (held < needed && mayTake()) {
          take(1);
        }
        if (held >= needed) {
          grantedUnused = Math.min(grantedUnused, held - needed);
        }
        return held >= needed;
      }
    }

    /** Gives back the permits beyond those needed, except those granted and not yet seen. */
    public void settle(int needed) {
      if (held - grantedUnused > needed) {
        synchronized (BudgetLedger.this) {
          take(-Math.max(0, held - grantedUnused - needed));
          if (waiting.remove(this)) {
            waiting.add(this); // It has had its turn.
          }
          distribute();
        }
      }
    }

    /** Says how many more permits borrowers are waiting for, and gives back unused grants. */
    public void want(int more, int needed) {
      if (more == wanted && grantedUnused == 0) {
        return;
      }
      synchronized (BudgetLedger.this) {
        // A grant may have arrived since the pool counted. It is woken for that one, and keeps it.
        grantedUnused = Math.min(grantedUnused, more);
        take(-Math.max(0, held - needed - grantedUnused));
        boolean grew = more - grantedUnused > wanted;
        setWanted(more - grantedUnused);
        distribute();
        if (grew && contended) {
          rebalanceWithin(0, scheduler);
        }
      }
    }

    /** Returns whether to destroy a resource for others. If so, {@link #endYield} must follow. */
    public boolean shouldYield(boolean longIdle, boolean hadTurn) {
      synchronized (BudgetLedger.this) {
        long deserved = 0;
        for (Account other : waiting) {
          if (other == this) {
            continue;
          } else if (longIdle) {
            deserved += other.wanted;
          } else if (held - beingYielded > other.held + 1 || (other.held == 0 && hadTurn)) {
            deserved++;
          }
          if (deserved > yielding) {
            yielding++;
            beingYielded++;
            return true;
          }
        }
        return false;
      }
    }

    public void endYield() {
      synchronized (BudgetLedger.this) {
        yielding--;
        beingYielded--;
      }
    }

    private void distribute() {
      while (free > 0 && !waiting.isEmpty()) {
        Account neediest = neediest();
        if (!neediest.mayTake()) {
          break;
        }
        neediest.take(1);
        neediest.grantedUnused++;
        neediest.setWanted(neediest.wanted - 1);
        member.afterUnlock(neediest.member::wake);
      }
      contended = !waiting.isEmpty();
    }

    private boolean mayTake() {
      return free > reserve || (free > 0 && held < Math.max(1, free / 4));
    }

    private void setWanted(int count) {
      wanted = count;
      include(waiting, count > 0);
    }

    private void take(int count) {
      free -= count;
      held += count;
      include(holding, held > 0);
    }

    private void include(Set<Account> accounts, boolean included) {
      if (included) {
        accounts.add(this);
      } else {
        accounts.remove(this);
      }
    }
  }

  private Account neediest() {
    Account neediest = waiting.iterator().next();
    for (Account account : waiting) {
      if (neediest.held == 0) {
        break;
      }
      neediest = account.held < neediest.held ? account : neediest;
    }
    return neediest;
  }

  private synchronized void rebalanceWithin(long delay, Scheduler scheduler) {
    if (timer == null) {
      timer = new CoalescingTimer(scheduler, () -> rebalance(scheduler));
    }
    timer.within(delay, scheduler.nanoTime());
  }

  private synchronized boolean isShort() {
    return waiting.stream().mapToLong(account -> account.wanted).sum() > yielding;
  }

  private synchronized List<BudgetMember> holders() {
    return holding.stream().map(account -> account.member).toList();
  }

  /** Asks for idle resources, the longest idle first, and failing that for the next returns. */
  private void rebalance(Scheduler scheduler) {
    record Donor(BudgetMember member, long idle) {}
    long now = scheduler.nanoTime();
    List<Donor> donors =
        holders().stream()
            .map(member -> new Donor(member, member.longestIdle(now)))
            .sorted(Comparator.comparingLong(Donor::idle).reversed())
            .toList();
    for (int i = 0; i < donors.size() && isShort(); i++) {
      Donor donor = donors.get(i);
      if (donor.idle >= 0) {
        donor.member.giveWay(now);
      }
      donor.member.forceSlowPath();
    }
    if (contended) {
      rebalanceWithin(REBALANCE_EVERY, scheduler);
    }
  }
}
