package dev.cistern.jdbc.internal.handle;

import dev.cistern.Deadline;
import dev.cistern.Registration;
import dev.cistern.internal.access.Deadlines;
import dev.cistern.jdbc.internal.driver.Traffic;
import dev.cistern.jdbc.internal.session.Session;
import java.lang.ref.WeakReference;
import org.jspecify.annotations.Nullable;

/**
 * Sees, on the socket, what a borrower does through the driver's own objects: I/O while no handle
 * is in a call. What is sent that way costs a reset, and a deadline ends it with the connection.
 *
 * <p>It does not refer to the loan's handles, so that the pool notices when those are collected.
 */
final class UnguardedCalls implements Traffic {
  private final Session session;
  private final long generation;
  private final WeakReference<Thread> borrower = new WeakReference<>(Thread.currentThread());

  private UnguardedCalls(Session session) {
    this.session = session;
    this.generation = session.gate.generation();
  }

  /** Notes that the borrower is given one of the driver's objects. */
  static void expect(Session session) {
    if (session.cleaner.isUnwrapped()) {
      return;
    }
    if (session.dialect.tell(new UnguardedCalls(session)) && session.dialect.canRestoreDriver()) {
      session.cleaner.markExposed();
    } else {
      session.cleaner.markUnwrapped();
    }
  }

  @Override
  public @Nullable Registration before(boolean write) {
    if (session.gate.generation() != generation) {
      return null;
    }
    boolean guarded = session.gate.isBusy();
    // With two threads, the call that is in the gate need not be the one that writes.
    if (write && (!guarded || !borrower.refersTo(Thread.currentThread()))) {
      session.cleaner.sentUnseen(!guarded);
    }
    Deadline deadline = guarded ? null : Deadlines.current();
    if (deadline != null && deadline.isExpired()) {
      cut();
      return null;
    }
    return deadline == null ? null : deadline.onExpiry(this::cut);
  }

  private void cut() {
    if (session.gate.generation() == generation) {
      session.health.abandon(true);
    }
  }
}
