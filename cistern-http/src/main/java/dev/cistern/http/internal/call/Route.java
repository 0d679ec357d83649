package dev.cistern.http.internal.call;

import dev.cistern.http.internal.proxy.ProxyUrl;
import org.jspecify.annotations.Nullable;

/**
 * What makes connections interchangeable. The proxy login is part of it, since a tunnel keeps the
 * rights of whoever opened it.
 */
public record Route(Origin origin, @Nullable ProxyUrl proxy, @Nullable String proxyLogin) {
  /** Returns whether a proxy reads and forwards each request, instead of carrying a tunnel. */
  public boolean isRelayed() {
    return proxy != null && !origin.secure();
  }

  @Override
  public String toString() {
    return proxy == null ? origin.toString() : origin + " through the proxy " + proxy;
  }
}
