package dev.cistern.http.internal.http1;

import dev.cistern.http.internal.socket.DeadlineSocket;
import dev.cistern.internal.util.Nanos;
import dev.cistern.internal.util.Scheduler;
import javax.net.ssl.SSLSession;
import org.jspecify.annotations.Nullable;

/** A connected socket, and what its responses have said about reusing it. One borrower uses it. */
public final class Http1Connection {
  private final DeadlineSocket socket;
  private final Http1Codec codec;
  private final @Nullable SSLSession session;
  private final Scheduler clock;
  private long keepAlive = Nanos.FOREVER;
  private long idleSince;
  private boolean answeredBefore;
  private boolean mayBeClosing;

  /** Takes the TCP socket, and a codec on the topmost of the layers over it. */
  public Http1Connection(
      DeadlineSocket socket, Http1Codec codec, @Nullable SSLSession session, Scheduler clock) {
    this.socket = socket;
    this.codec = codec;
    this.session = session;
    this.clock = clock;
  }

  DeadlineSocket socket() {
    return socket;
  }

  Http1Codec codec() {
    return codec;
  }

  public @Nullable SSLSession session() {
    return session;
  }

  /** Notes a response: how long the connection may be idle, and whether the peer will keep it. */
  public void answered(long maxIdle, boolean kept) {
    keepAlive = maxIdle;
    mayBeClosing = !kept && !answeredBefore;
    answeredBefore = true;
  }

  /**
   * Returns whether the peer may be closing at this moment. Some proxies close after each response
   * and do not say so, and only a second response shows that this one does not.
   */
  public boolean mayBeClosing() {
    return mayBeClosing;
  }

  public void markIdle() {
    idleSince = keepAlive == Nanos.FOREVER ? 0 : clock.nanoTime();
  }

  /** Unrequested bytes rule out reuse, since the next caller would take them for a response. */
  public boolean isReusable() {
    boolean lapsed = keepAlive != Nanos.FOREVER && clock.nanoTime() - idleSince >= keepAlive;
    return !lapsed && !codec.hasUnreadInput() && socket.isQuiet();
  }
}
