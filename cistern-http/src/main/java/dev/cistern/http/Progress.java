package dev.cistern.http;

import dev.cistern.internal.monitor.CallSites;
import java.net.URI;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * How far a call has come, for messages and listeners. It is apart from {@link Call} because a
 * connection refers to it, and must not keep its own lease reachable.
 */
final class Progress {
  private static final AtomicLong NUMBERS = new AtomicLong();

  private final long number = NUMBERS.incrementAndGet();
  private final String method;
  private final URI uri;
  private final Origin origin;
  private final @Nullable PhaseListener listener;
  private volatile Phase phase = Phase.POOL_WAIT;
  private volatile @Nullable Throwable callerStack;
  private volatile @Nullable StackTraceElement callSite;
  private volatile boolean unread;
  // Guarded by this, and kept for a listener only.
  private long phaseStart;
  private boolean ended;

  Progress(Request request, long start, @Nullable PhaseListener listener) {
    this.method = request.method();
    this.uri = request.uri();
    this.origin = request.origin();
    this.phaseStart = start;
    this.listener = listener;
  }

  Phase phase() {
    return phase;
  }

  void enter(Phase next) {
    if (next != phase) {
      report(false);
      phase = next;
    }
  }

  void end() {
    report(true);
  }

  @Nullable StackTraceElement callSite() {
    Throwable stack = callerStack;
    if (stack != null && callSite == null) {
      // Kept, since every timeout of a full pool asks every holder.
      callSite = CallSites.callerIn(stack).orElse(null);
    }
    return callSite;
  }

  /** Keeps this thread's stack, unless one is kept. Only a report pays for decoding it. */
  void noteCaller() {
    if (callerStack == null) {
      callerStack = new Throwable();
    }
  }

  /** Returns whether the response is open and nobody is reading it at this moment. */
  boolean isUnread() {
    return unread;
  }

  void unread(boolean value) {
    unread = value;
  }

  /** Returns whether an activity is one that {@link #activity} gave. */
  boolean wrote(String activity) {
    return activity.startsWith(label());
  }

  String activity() {
    StackTraceElement site = callSite();
    return label()
        + (unread ? "response not closed" : phase)
        + (site == null ? "" : ", sent by " + site);
  }

  private String label() {
    return method + " " + origin + " (call " + number + "): ";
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
      took = System.nanoTime() - phaseStart;
      phaseStart += took;
    }
    try {
      listener.onPhase(uri, phase, Duration.ofNanos(took));
    } catch (RuntimeException e) {
      LoggerFactory.getLogger(CisternHttpClient.class).warn("A phase listener threw", e);
    }
  }
}
