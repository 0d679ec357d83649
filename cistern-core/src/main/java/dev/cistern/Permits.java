package dev.cistern;

import dev.cistern.internal.util.CoalescingTimer;
import dev.cistern.internal.util.Nanos;
import dev.cistern.internal.util.Scheduler;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The books of a {@link Budget}. Free permits and those held add up to the cap at all times.
 *
 * <p>A freed permit goes to the hungry pool that holds the fewest, the longest-waiting first. While
 * any is hungry, others yield: a quiet resource always; a busy one if its pool holds at least two
 * more than a hungry pool, or if a hungry pool holds none and the resource has had its turn.
 *
 * <p>This object's monitor is taken inside a pool's lock, never around one.
 */
@SuppressWarnings("NonAtomicVolatileUpdate") // Shares are written only under this monitor.
final class Permits {
  private static final long REBALANCE_EVERY = 10 * Nanos.MILLI;

  private final Set<Share> holding = new HashSet<>();
  private final Set<Share> hungry = new LinkedHashSet<>();
  private int free;
  private int yielding;
  private @Nullable CoalescingTimer alarm;
  private volatile boolean contended;

  Permits(int cap) {
    this.free = cap;
  }

  boolean isContended() {
    return contended;
  }

  synchronized int free() {
    return free;
  }

  synchronized boolean cover(Share share, int needed) {
    if (share.held < needed && free > 0) {
      move(share, 1);
    }
    if (share.held < needed) {
      return false;
    }
    share.gifts = Math.min(share.gifts, share.held - needed);
    return true;
  }

  synchronized void settle(Share share, int needed) {
    move(share, -Math.max(0, share.held - share.gifts - needed));
    if (hungry.remove(share)) {
      hungry.add(share); // It has had its turn.
    }
    distribute(share.engine.lock);
  }

  synchronized void setHunger(Share share, int wanted, int needed) {
    // A gift may have arrived since the pool counted; it is woken for that one, and keeps it.
    int kept = Math.min(share.gifts, wanted);
    move(share, -Math.max(0, share.held - needed - kept));
    share.gifts = kept;
    boolean hungrier = wanted - kept > share.hunger;
    share.hunger = wanted - kept;
    if (share.hunger > 0) {
      hungry.add(share);
    } else {
      hungry.remove(share);
    }
    distribute(share.engine.lock);
    if (hungrier && contended) {
      rebalanceWithin(0, share.engine.scheduler);
    }
  }

  synchronized boolean shouldYield(Share donor, boolean quiet, boolean hadTurn) {
    int keeps = donor.held - donor.yielding;
    long deserved = 0;
    for (Share share : hungry) {
      if (share == donor) {
        continue;
      } else if (quiet) {
        deserved += share.hunger;
      } else if (keeps > share.held + 1 || (share.held == 0 && hadTurn)) {
        deserved++;
      }
      if (deserved > yielding) {
        yielding++;
        donor.yielding++;
        return true;
      }
    }
    return false;
  }

  synchronized void endYield(Share donor) {
    yielding--;
    donor.yielding--;
  }

  private void distribute(PoolLock held) {
    while (free > 0 && !hungry.isEmpty()) {
      Share neediest = neediest();
      move(neediest, 1);
      neediest.gifts = neediest.gifts + 1;
      neediest.hunger = neediest.hunger - 1;
      if (neediest.hunger == 0) {
        hungry.remove(neediest);
      }
      held.afterwards(neediest.engine::dispatch);
    }
    contended = !hungry.isEmpty();
  }

  private Share neediest() {
    Share neediest = hungry.iterator().next();
    for (Share share : hungry) {
      if (neediest.held == 0) {
        break;
      }
      neediest = share.held < neediest.held ? share : neediest;
    }
    return neediest;
  }

  private void move(Share share, int count) {
    free -= count;
    share.held = share.held + count;
    if (share.held > 0) {
      holding.add(share);
    } else {
      holding.remove(share);
    }
  }

  private synchronized void rebalanceWithin(long delay, Scheduler scheduler) {
    if (alarm == null) {
      alarm = new CoalescingTimer(scheduler, () -> rebalance(scheduler));
    }
    alarm.within(delay, scheduler.nanoTime());
  }

  private synchronized boolean isShort() {
    long hunger = 0;
    for (Share share : hungry) {
      hunger += share.hunger;
    }
    return hunger > yielding;
  }

  private synchronized List<Share> holding() {
    return new ArrayList<>(holding);
  }

  /** Asks for idle resources, the longest idle first, and failing that for the next returns. */
  private void rebalance(Scheduler scheduler) {
    record Donor(Share share, long idle) {}
    long now = scheduler.nanoTime();
    List<Donor> donors =
        holding().stream()
            .map(share -> new Donor(share, share.longestIdle(now)))
            .sorted(Comparator.comparingLong(Donor::idle).reversed())
            .toList();
    for (int i = 0; i < donors.size() && isShort(); i++) {
      Donor donor = donors.get(i);
      if (donor.idle >= 0) {
        donor.share.giveWay(now);
      }
      donor.share.engine.slots.flagAll(Slot.ATTEND);
    }
    if (contended) {
      rebalanceWithin(REBALANCE_EVERY, scheduler);
    }
  }
}
