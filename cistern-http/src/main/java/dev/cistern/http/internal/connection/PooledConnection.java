package dev.cistern.http.internal.connection;

import dev.cistern.http.internal.call.CallProgress;
import dev.cistern.http.internal.call.HttpCall;
import dev.cistern.http.internal.call.Request;
import dev.cistern.http.internal.call.Response;
import dev.cistern.http.internal.call.Route;
import dev.cistern.http.internal.http1.Http1Connection;
import dev.cistern.http.internal.http1.Http1Exchange;
import dev.cistern.http.internal.socket.DeadlineSocket;
import dev.cistern.http.internal.spi.MultiplexedConnection;
import dev.cistern.internal.util.Scheduler;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What a route's pool lends. It starts unconnected, and its first borrower connects it, under that
 * caller's own deadline and with that caller's own error.
 */
public final class PooledConnection implements Transport {
  private volatile @Nullable DeadlineSocket socket;
  private volatile @Nullable CallProgress progress;
  private volatile boolean closed;
  private volatile @Nullable MultiplexedConnection http2;
  private volatile long connectedAt;
  private volatile @Nullable Http1Connection http1;
  private @Nullable InetSocketAddress chosenAddress;

  /** Closes any earlier socket, and returns a new one. */
  DeadlineSocket newSocket(Scheduler clock) throws IOException {
    closeSocket();
    DeadlineSocket next = new DeadlineSocket(clock);
    socket = next;
    connectedAt = clock.nanoTime();
    if (closed) {
      next.close();
      throw new SocketException("Socket closed");
    }
    return next;
  }

  void connected(Http1Connection ready) {
    http1 = ready;
  }

  void connected(MultiplexedConnection ready) {
    http2 = ready;
  }

  /** Returns null unless HTTP/2 was negotiated. Calls then reach it through a stream's lease. */
  @Nullable MultiplexedConnection http2() {
    return http2;
  }

  long connectedAt() {
    return connectedAt;
  }

  @Override
  public PooledConnection connection() {
    return this;
  }

  @Override
  public boolean isConnected() {
    return http1 != null || http2 != null;
  }

  /** See {@link Http1Connection#mayBeClosing}. */
  public boolean mayBeClosing() {
    return http1 != null && http1.mayBeClosing();
  }

  @Override
  public Response exchange(HttpCall call, Request request, Route route) throws IOException {
    return new Http1Exchange(call, this, Objects.requireNonNull(http1), request, route).run();
  }

  /** Returns the address that was dialled last, if its name had others. */
  @Nullable InetSocketAddress chosenAddress() {
    return chosenAddress;
  }

  void chose(@Nullable InetSocketAddress address) {
    chosenAddress = address;
  }

  @Override
  public void assign(@Nullable CallProgress call) {
    progress = call;
    if (call == null && http1 != null) {
      http1.markIdle();
    }
  }

  @Override
  public void limit(long expiry, long silence) {
    DeadlineSocket current = socket;
    if (current != null) {
      current.limit(expiry, silence);
    }
  }

  public @Nullable CallProgress progress() {
    return progress;
  }

  /** Returns whether it is known to take no more requests, without asking the socket. */
  boolean isClosing() {
    MultiplexedConnection shared = http2;
    return closed || (shared != null && !shared.isOpen());
  }

  /** Returns whether a request may be written, and closes the socket if not. */
  boolean isUsable() {
    if (isClosing() || (http1 != null && !http1.isReusable())) {
      abort();
    }
    return !closed;
  }

  /** Sends no TLS close_notify, which could wait behind a stuck write. */
  @Override
  public void abort() {
    closed = true;
    MultiplexedConnection shared = http2;
    if (shared != null) {
      shared.close();
    }
    closeSocket();
  }

  private void closeSocket() {
    DeadlineSocket current = socket;
    if (current != null) {
      current.close();
    }
  }
}
