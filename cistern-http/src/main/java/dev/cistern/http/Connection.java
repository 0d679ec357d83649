package dev.cistern.http;

import dev.cistern.http.socket.Wire;
import java.io.IOException;
import java.net.SocketException;
import java.util.Objects;
import javax.net.ssl.SSLSession;
import org.jspecify.annotations.Nullable;

/**
 * What a host's pool lends: a place for one connection. It starts unconnected, and its first
 * borrower connects it, under that caller's own deadline and with that caller's own error.
 */
final class Connection implements AutoCloseable {
  private volatile @Nullable Wire wire;
  private volatile @Nullable Progress progress;
  private volatile boolean closed;
  // The rest belongs to the borrower.
  private @Nullable Codec codec;
  private @Nullable SSLSession session;
  private long keepAlive = Times.FOREVER;
  private long restingSince;
  private boolean answeredBefore;
  private boolean doubtful;

  /** Returns a new wire in place of any before it. */
  Wire rewire() throws IOException {
    closeWire();
    Wire next = new Wire();
    wire = next;
    if (closed) {
      next.close();
      throw new SocketException("Socket closed");
    }
    return next;
  }

  void connected(Codec ready, @Nullable SSLSession tls) {
    codec = ready;
    session = tls;
    answeredBefore = false;
  }

  boolean isConnected() {
    return codec != null;
  }

  Codec codec() {
    return Objects.requireNonNull(codec);
  }

  @Nullable SSLSession session() {
    return session;
  }

  /** Starts work for a call. */
  void serve(Progress call, long expiry, long silence) {
    progress = call;
    limit(expiry, silence);
  }

  /** See {@link Wire#limit}. */
  void limit(long expiry, long silence) {
    Wire current = wire;
    if (current != null) {
      current.limit(expiry, silence);
    }
  }

  /** Notes a response: how long the connection may rest, and whether the peer means to keep it. */
  void answered(long restNanos, boolean kept) {
    keepAlive = restNanos;
    doubtful = !kept && !answeredBefore;
    answeredBefore = true;
  }

  /**
   * Returns whether the peer may be closing at this moment. Some proxies close after each response
   * and do not say so, and only a second response shows that this one does not.
   */
  boolean isDoubtful() {
    return doubtful;
  }

  /** Ends work for a call. */
  void rest() {
    progress = null;
    if (keepAlive != Times.FOREVER) {
      restingSince = System.nanoTime();
    }
  }

  @Nullable Progress progress() {
    return progress;
  }

  /**
   * Returns whether a request may be written. Bytes that nobody asked for rule that out as much as
   * a close does, since the next caller would take them for a response.
   */
  boolean isUsable() {
    Wire current = wire;
    if (!closed && current != null && codec != null) {
      boolean lapsed = keepAlive != Times.FOREVER && System.nanoTime() - restingSince >= keepAlive;
      if (lapsed || codec.hasUnreadInput() || !current.isQuiet()) {
        close();
      }
    }
    return !closed;
  }

  /** Never blocks, and so skips TLS's farewell, which can wait behind a stuck write. */
  @Override
  public void close() {
    closed = true;
    closeWire();
  }

  private void closeWire() {
    Wire current = wire;
    if (current != null) {
      current.close();
    }
  }
}
