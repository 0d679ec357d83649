package dev.cistern.http;

import java.net.http.HttpClient;
import java.net.http.WebSocket;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Leaves WebSockets to a client of the JDK's with the same settings, made when first needed. */
final class WebSockets {
  private final Settings settings;
  private final Dialer dialer;
  // Guarded by this.
  private @Nullable HttpClient jdk;

  WebSockets(Settings settings, Dialer dialer) {
    this.settings = settings;
    this.dialer = dialer;
  }

  synchronized WebSocket.Builder newBuilder() {
    if (jdk == null) {
      HttpClient.Builder builder =
          HttpClient.newBuilder()
              .connectTimeout(Duration.ofNanos(settings.limits().connect()))
              .proxy(settings.proxies())
              .sslContext(settings.sslContext())
              .sslParameters(dialer.parameters());
      if (settings.proxies() instanceof Proxies proxies) {
        builder.authenticator(proxies.authenticator());
      }
      Optional.ofNullable(settings.authenticator()).ifPresent(builder::authenticator);
      Optional.ofNullable(settings.cookies()).ifPresent(builder::cookieHandler);
      Optional.ofNullable(settings.executor()).ifPresent(builder::executor);
      jdk = builder.build();
    }
    return jdk.newWebSocketBuilder();
  }
}
