package dev.cistern.http.internal.call;

import dev.cistern.http.Phase;
import dev.cistern.http.PhaseListener;
import dev.cistern.internal.monitor.BorrowTrace;
import dev.cistern.internal.util.Scheduler;
import java.net.URI;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * How far a call has come, for messages and listeners. It is apart from {@link HttpCall} because a
 * connection refers to it, and must not keep its own lease reachable.
 */
public final class CallProgress {
  private final Scheduler clock;
  private final String method;
  private final URI uri;
  private final Origin origin;
  private final @Nullable PhaseListener listener;
  private volatile Phase phase = Phase.POOL_WAIT;
  private volatile @Nullable BorrowTrace caller;
  private volatile boolean unread;
  // Guarded by this, and kept for a listener only.
  private long phaseStart;
  private boolean ended;

  CallProgress(Request request, Scheduler clock, long start, @Nullable PhaseListener listener) {
    this.method = request.method();
    this.uri = request.uri();
    this.origin = request.origin();
    this.clock = clock;
    this.phaseStart = start;
    this.listener = listener;
  }

  public Phase phase() {
    return phase;
  }

  public void enter(Phase next) {
    if (next != phase) {
      report(false);
      phase = next;
    }
  }

  public void end() {
    report(true);
  }

  public @Nullable BorrowTrace caller() {
    return caller;
  }

  /** Keeps this thread's stack, unless one is kept. Only a report pays for decoding it. */
  public void noteCaller() {
    if (caller == null) {
      caller = new BorrowTrace(this);
    }
  }

  /** Returns whether the response is open and nobody is reading it at this moment. */
  public boolean isUnread() {
    return unread;
  }

  void unread(boolean value) {
    unread = value;
  }

  public String activity() {
    BorrowTrace trace = caller;
    StackTraceElement site = trace == null ? null : trace.callSite().orElse(null);
    return method
        + " "
        + origin
        + ": "
        + (unread ? "response not closed" : phase)
        + (site == null ? "" : ", sent by " + site);
  }

  private void report(boolean last) {
    if (listener == null) {
      return;
    }
    long took;
    synchronized (this) {
      if (ended) {
        return;
      }
      ended = last;
      took = clock.nanoTime() - phaseStart;
      phaseStart += took;
    }
    try {
      listener.onPhase(uri, phase, Duration.ofNanos(took));
    } catch (RuntimeException e) {
      LoggerFactory.getLogger("dev.cistern.http.CisternHttpClient")
          .warn("A phase listener threw", e);
    }
  }
}
