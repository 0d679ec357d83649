package dev.cistern.http.internal.jdk;

import dev.cistern.http.internal.call.ClientConfig;
import dev.cistern.http.internal.connection.RouteConnector;
import java.net.http.HttpClient;
import java.net.http.WebSocket;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Leaves WebSockets to a client of the JDK's with the same settings, made when first needed. */
public final class WebSockets {
  private final ClientConfig config;
  private final RouteConnector connector;
  // Guarded by this.
  private @Nullable HttpClient jdk;

  public WebSockets(ClientConfig config, RouteConnector connector) {
    this.config = config;
    this.connector = connector;
  }

  public synchronized WebSocket.Builder newBuilder() {
    if (jdk == null) {
      HttpClient.Builder builder =
          HttpClient.newBuilder()
              .connectTimeout(Duration.ofNanos(config.limits().connect()))
              .proxy(config.proxies())
              .sslContext(config.sslContext())
              .sslParameters(connector.parameters());
      Optional.ofNullable(config.proxyAuthenticator()).ifPresent(builder::authenticator);
      Optional.ofNullable(config.authenticator()).ifPresent(builder::authenticator);
      Optional.ofNullable(config.cookies()).ifPresent(builder::cookieHandler);
      Optional.ofNullable(config.executor()).ifPresent(builder::executor);
      jdk = builder.build();
    }
    return jdk.newWebSocketBuilder();
  }
}
