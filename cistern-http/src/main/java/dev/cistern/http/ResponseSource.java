package dev.cistern.http;

import java.net.http.HttpResponse;
import java.util.Locale;
import org.apache.hc.core5.http.Header;
import org.apache.hc.core5.http.protocol.HttpContext;

/**
 * Who wrote a response. Without a proxy, or through a tunnel, it is the server. A proxy that relays
 * plain HTTP may answer by itself, and then the headers are the only evidence.
 */
public enum ResponseSource {
  /** The server that was asked, or something of its own in front of it. */
  ORIGIN,
  /** The client's proxy. */
  PROXY,
  /** It cannot be told. */
  UNKNOWN;

  static final String ATTRIBUTE = ResponseSource.class.getName();

  /** Judges a response of {@link CisternHttpClient}. One of another client is {@link #UNKNOWN}. */
  public static ResponseSource of(HttpResponse<?> response) {
    return response instanceof JdkResponse<?> ours ? of(ours.response()) : UNKNOWN;
  }

  /** Judges the last response that {@link CisternHttpClient#apache} got with this context. */
  public static ResponseSource of(HttpContext context) {
    return context.getAttribute(ATTRIBUTE) instanceof ResponseSource source ? source : UNKNOWN;
  }

  static ResponseSource of(Response response) {
    if (!response.route().isRelayed()) {
      return ORIGIN;
    }
    // The last member of Proxy-Status is the proxy nearest to us (RFC 9209).
    String members = lastValue(response, "Proxy-Status").replaceAll("\"[^\"]*\"", "");
    String nearest = members.substring(members.lastIndexOf(',') + 1).replace(" ", "");
    if (nearest.contains(";error=") && !nearest.contains(";received-status=")) {
      return PROXY;
    }
    if (members.contains("error=") && !nearest.contains(";error=")) {
      // Some proxy further on, which may be ours or the server's.
      return UNKNOWN;
    }
    String server = lastValue(response, "Server");
    if (response.status() == 407
        || response.head().containsHeader("X-Squid-Error")
        || server.startsWith("tinyproxy")
        || server.startsWith("squid")) {
      return PROXY;
    }
    boolean passedOn = !nearest.isEmpty() || response.head().containsHeader("Via");
    return passedOn || response.status() < 300 ? ORIGIN : UNKNOWN;
  }

  private static String lastValue(Response response, String name) {
    Header header = response.head().getLastHeader(name);
    return header == null ? "" : header.getValue().toLowerCase(Locale.ROOT);
  }
}
