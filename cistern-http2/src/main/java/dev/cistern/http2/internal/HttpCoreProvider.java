package dev.cistern.http2.internal;

import dev.cistern.http.internal.socket.DeadlineSocket;
import dev.cistern.http.internal.spi.Http2Provider;
import dev.cistern.http.internal.spi.MultiplexedConnection;
import dev.cistern.internal.util.Scheduler;
import java.io.IOException;
import javax.net.ssl.SSLSocket;

/** The entry point, which the client finds as a service. */
public final class HttpCoreProvider implements Http2Provider {
  /** Fails here, and not amid a call, if the application has chosen too old a library. */
  public HttpCoreProvider() {
    var unused = HeaderBlocks.newEncoder();
  }

  @Override
  public MultiplexedConnection open(DeadlineSocket tcp, SSLSocket tls, Scheduler scheduler)
      throws IOException {
    Http2Connection connection = new Http2Connection(tcp, tls, scheduler);
    connection.start();
    return connection;
  }
}
