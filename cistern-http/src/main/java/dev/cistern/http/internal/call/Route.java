package dev.cistern.http.internal.call;

import dev.cistern.http.internal.proxy.ProxyUrl;
import org.jspecify.annotations.Nullable;

/**
 * What makes connections interchangeable. The proxy login is part of it, since a tunnel keeps the
 * rights of whoever opened it.
 *
 * @param offersHttp2 whether its connections offer HTTP/2 beside HTTP/1.1
 */
public record Route(
    Origin origin, @Nullable ProxyUrl proxy, @Nullable String proxyLogin, boolean offersHttp2) {
  public Route withoutHttp2() {
    return new Route(origin, proxy, proxyLogin, false);
  }

  /** Returns whether a proxy reads and forwards each request, instead of carrying a tunnel. */
  public boolean isRelayed() {
    return proxy != null && !origin.secure();
  }

  @Override
  public String toString() {
    return proxy == null ? origin.toString() : origin + " through the proxy " + proxy;
  }
}
