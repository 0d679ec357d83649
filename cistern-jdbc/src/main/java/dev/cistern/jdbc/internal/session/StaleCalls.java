package dev.cistern.jdbc.internal.session;

import dev.cistern.Registration;
import dev.cistern.internal.monitor.CallSites;
import dev.cistern.jdbc.internal.driver.Traffic;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * Stops what is sent through one of the driver's own objects after the loan that unwrapped it. The
 * driver has begun its message by then, so that costs the connection.
 *
 * <p>Whatever the pool or a handle sends has one of their frames on its stack. A borrower's thread
 * shows that once for each loan.
 */
final class StaleCalls implements Traffic {
  private static final StackWalker STACK = StackWalker.getInstance();

  /** Leaves out the socket, and {@code inTransaction}, which runs the borrower's own code. */
  private static final Pattern POOLS_OWN =
      Pattern.compile(
          Pattern.quote(StaleCalls.class.getPackageName().replaceFirst("\\w+$", ""))
              + "(?!driver\\.|transaction\\.|.*\\.(Stale|Unguarded)Calls)");

  private record Caller(long generation, long thread) {}

  private final SessionOwner owner;
  private final CallGate gate;
  private final SessionHealth health;
  private volatile @Nullable Caller known;

  StaleCalls(SessionOwner owner, CallGate gate, SessionHealth health) {
    this.owner = owner;
    this.gate = gate;
    this.health = health;
  }

  @Override
  @SuppressWarnings("deprecation") // threadId needs Java 19.
  public @Nullable Registration before(boolean write) {
    if (!write || health.isLost()) {
      return null;
    }
    Caller caller = new Caller(gate.generation(), Thread.currentThread().getId());
    if (gate.isBusy() && caller.equals(known)) {
      return null;
    }
    if (STACK.walk(
        frames -> frames.anyMatch(frame -> POOLS_OWN.matcher(frame.getClassName()).lookingAt()))) {
      known = caller;
    } else {
      health.setSuspect(true);
      health.abandon(true);
      LoggerFactory.getLogger(StaleCalls.class)
          .warn(
              "{} closed a connection, because the code at {} used one of the driver's objects after the Connection that it came from was closed. Unwrap it anew on each borrow.",
              owner.subject(),
              CallSites.caller().map(String::valueOf).orElse("an unknown place"));
    }
    return null;
  }
}
