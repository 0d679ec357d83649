package dev.cistern.http.internal.call;

import dev.cistern.http.internal.socket.HostNames;
import java.net.IDN;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.Locale;
import org.apache.hc.core5.net.URIAuthority;

/** A scheme, a host in lower-case ASCII without brackets, and a port. */
public record Origin(boolean secure, String host, int port) {
  /** Throws {@link IllegalArgumentException} unless the URI is an absolute http or https one. */
  public static Origin of(URI uri) {
    boolean secure = "https".equalsIgnoreCase(uri.getScheme());
    if (!secure && !"http".equalsIgnoreCase(uri.getScheme())) {
      throw new IllegalArgumentException(
          "The URL's scheme is " + uri.getScheme() + ". Start it with http:// or https://.");
    }
    return of(secure, uri);
  }

  public static Origin of(boolean secure, URI uri) {
    String host = uri.getHost();
    int port = uri.getPort();
    if (host == null) {
      // URI finds no host in a name with an underscore, as containers often have, nor in an
      // international one.
      try {
        URIAuthority authority = URIAuthority.create(uri.getRawAuthority());
        host = authority == null ? "" : IDN.toASCII(authority.getHostName());
        port = authority == null ? -1 : authority.getPort();
      } catch (URISyntaxException | IllegalArgumentException malformed) {
        host = "";
      }
    }
    if (host.isEmpty() || port > 65_535) {
      throw new IllegalArgumentException(
          "The URL has no valid host and port. Write it as https://host[:port]/path.");
    }
    return new Origin(
        secure,
        HostNames.unbracketed(host).toLowerCase(Locale.ROOT),
        port < 0 ? defaultPort(secure) : port);
  }

  public String scheme() {
    return secure ? "https" : "http";
  }

  public String hostAndPort() {
    return HostNames.bracketed(host) + ":" + port;
  }

  /** Returns the value of the Host header. */
  public String authority() {
    return port == defaultPort(secure) ? HostNames.bracketed(host) : hostAndPort();
  }

  @Override
  public String toString() {
    return scheme() + "://" + authority();
  }

  private static int defaultPort(boolean secure) {
    return secure ? 443 : 80;
  }
}
