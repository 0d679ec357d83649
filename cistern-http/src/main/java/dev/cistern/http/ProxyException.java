package dev.cistern.http;

import java.io.IOException;

/** A proxy refused to open a tunnel. The request did not reach the server. */
public final class ProxyException extends IOException {
  private static final long serialVersionUID = 1L;

  private final String proxy;
  private final int statusCode;

  /** Takes the proxy's URL, and the status with which it answered CONNECT. */
  public ProxyException(String message, String proxy, int statusCode) {
    super(message);
    this.proxy = proxy;
    this.statusCode = statusCode;
  }

  /** Returns the proxy's URL, without any login. */
  public String proxy() {
    return proxy;
  }

  /** Returns the status with which the proxy answered CONNECT. */
  public int statusCode() {
    return statusCode;
  }
}
