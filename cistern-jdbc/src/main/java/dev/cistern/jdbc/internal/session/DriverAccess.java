package dev.cistern.jdbc.internal.session;

import dev.cistern.jdbc.SessionReset;
import dev.cistern.jdbc.internal.dialect.Dialect;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.regex.Pattern;

/**
 * Keeps the driver's own objects from a later borrower's session. A call that passes a facade ends
 * with its loan. An object that has no facade cannot be cut off, so it costs the connection.
 */
public final class DriverAccess {
  private static final Pattern ATTACHES_MEMORY = Pattern.compile("(?is)\\battach\\b.*(memory|'')");

  private final SessionOwner owner;
  private final Dialect dialect;
  private final SessionHealth health;

  /** These stay out of the {@link CallGate}, so that what they send counts as unseen. */
  private final AtomicInteger calls = new AtomicInteger();

  DriverAccess(SessionOwner owner, Dialect dialect, SessionHealth health) {
    this.owner = owner;
    this.dialect = dialect;
    this.health = health;
  }

  /** Returns whether the driver's objects are kept from the borrower where they can be. */
  public boolean isGuarded() {
    return owner.settings().sessionReset() != SessionReset.NEVER;
  }

  /** Notes that the borrower has been given one of the driver's objects itself. */
  public void escaped(Class<?> type) {
    if (isGuarded() && !health.isUnfit() && !holdsData()) {
      health.replaceOnReturn();
      owner.resets().escaped(owner.subject(), type);
    }
  }

  private boolean holdsData() {
    return dialect.storage() == Dialect.Storage.PRIVATE_MEMORY
        || ATTACHES_MEMORY.matcher(String.valueOf(owner.settings().connectionInitSql())).find();
  }

  /** Counts a call in. The caller then checks that its loan lasts, and must {@link #leave}. */
  public void enter() {
    calls.incrementAndGet();
  }

  public void leave() {
    calls.decrementAndGet();
  }

  /** Ends whatever a loan has left under way, and returns whether there was anything. */
  boolean cutOff() {
    boolean busy = calls.get() > 0 || dialect.isMidExchange();
    if (busy) {
      health.abandon(true);
    }
    return busy;
  }
}
