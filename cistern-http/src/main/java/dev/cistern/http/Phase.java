package dev.cistern.http;

/** What a call is doing. A timeout's message names it. More phases may be added. */
public enum Phase {
  /** Waiting for a connection from the host's pool. */
  POOL_WAIT("pool wait"),
  /** Resolving the name of the server, or of the proxy. */
  DNS("DNS lookup"),
  /** Making the TCP connection. */
  CONNECT("TCP connect"),
  /** Waiting for the proxy's answer to CONNECT. */
  TUNNEL("proxy tunnel"),
  /** The TLS handshake. */
  TLS("TLS handshake"),
  /** Sending the request and its body. */
  UPLOAD("request upload"),
  /** Waiting for the status line and headers. */
  RESPONSE_HEADERS("wait for response headers"),
  /** Reading the response's body. */
  RESPONSE_BODY("response body"),
  /** Pausing before another attempt. */
  RETRY_WAIT("retry wait");

  private final String label;

  Phase(String label) {
    this.label = label;
  }

  /** Returns the phase in words. */
  @Override
  public String toString() {
    return label;
  }
}
