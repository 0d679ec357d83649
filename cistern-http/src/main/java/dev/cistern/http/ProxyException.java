package dev.cistern.http;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** A proxy refused to open a tunnel. The request did not reach the server. */
public final class ProxyException extends IOException {
  private static final long serialVersionUID = 1L;

  private final String proxy;
  private final int statusCode;
  private final @Nullable String realm;

  ProxyException(String message, String proxy, int statusCode, @Nullable String realm) {
    super(message);
    this.proxy = proxy;
    this.statusCode = statusCode;
    this.realm = realm;
  }

  /** Returns the proxy's URL, without any login. */
  public String proxy() {
    return proxy;
  }

  /** Returns the status with which the proxy answered CONNECT. */
  public int statusCode() {
    return statusCode;
  }

  /** Returns the realm if the proxy asked for a Basic login. */
  @Nullable String realm() {
    return realm;
  }
}
