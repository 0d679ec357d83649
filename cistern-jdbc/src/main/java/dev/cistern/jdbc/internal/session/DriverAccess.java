package dev.cistern.jdbc.internal.session;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.cistern.jdbc.SessionReset;
import dev.cistern.jdbc.internal.dialect.Dialect;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.regex.Pattern;

/**
 * Keeps the driver's own objects from a later borrower's session. A call that passes a facade ends
 * with its loan. An object that has no facade, or a change that nothing undoes, costs the
 * connection.
 */
public final class DriverAccess {
  private static final Pattern ATTACHES_MEMORY =
      Pattern.compile(
          "(?i)\\battach\\s+(database\\s+)?(''|['\"][^'\"]*(:memory:|mode=memory|vfs=memdb))");

  private final SessionOwner owner;
  private final Dialect dialect;
  private final SessionHealth health;

  /** Read-locked by each call. These stay out of the gate, so that what they send is unseen. */
  private final ReadWriteLock calls = new ReentrantReadWriteLock();

  private volatile boolean spent;

  DriverAccess(SessionOwner owner, Dialect dialect, SessionHealth health) {
    this.owner = owner;
    this.dialect = dialect;
    this.health = health;
  }

  /** Returns whether the driver's objects are kept from the borrower where they can be. */
  public boolean isGuarded() {
    return owner.settings().sessionReset() != SessionReset.NEVER;
  }

  /** Notes that the borrower has done what only the end of the connection undoes. */
  public void spend(String deed) {
    if (gaveOnlyFacades()) {
      spent = true;
      health.replaceOnReturn();
      owner.resets().spent(owner.subject(), deed);
    }
  }

  /** Returns whether a borrower who has unwrapped something can have had only facades. */
  boolean gaveOnlyFacades() {
    return !spent && isGuarded() && !holdsData();
  }

  private boolean holdsData() {
    return dialect.storage() == Dialect.Storage.PRIVATE_MEMORY
        || ATTACHES_MEMORY.matcher(String.valueOf(owner.settings().connectionInitSql())).find();
  }

  /** Counts a call in. The caller then checks that its loan lasts, and must {@link #leave}. */
  public void enter() {
    calls.readLock().lock();
  }

  public void leave() {
    calls.readLock().unlock();
  }

  /** Ends whatever a loan has left under way, and returns whether there was anything. */
  boolean cutOff() {
    boolean busy = !callsEnd() || dialect.isMidExchange();
    if (busy) {
      health.abandon(true);
    }
    return busy;
  }

  /** A cancel request outlasts the query that it stops, and PgBouncer 1.18 dies if it is cut. */
  private boolean callsEnd() {
    Lock alone = calls.writeLock();
    try {
      if (!alone.tryLock() && !alone.tryLock(CallWatchdog.GRACE.toNanos(), NANOSECONDS)) {
        return false;
      }
      alone.unlock();
      return true;
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return false;
    }
  }
}
