package dev.cistern.http.internal.spi;

import dev.cistern.http.internal.socket.DeadlineSocket;
import dev.cistern.internal.util.Scheduler;
import java.io.IOException;
import javax.net.ssl.SSLSocket;

/** Speaks HTTP/2. Found by {@link java.util.ServiceLoader}. */
public interface Http2Provider {
  /**
   * Exchanges the prefaces, within the socket's limits, and takes the socket over.
   *
   * @param tls the layer over {@code tcp} on which ALPN chose "h2"
   */
  MultiplexedConnection open(DeadlineSocket tcp, SSLSocket tls, Scheduler scheduler)
      throws IOException;
}
