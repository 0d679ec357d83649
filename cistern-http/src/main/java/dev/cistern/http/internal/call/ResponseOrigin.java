package dev.cistern.http.internal.call;

import java.util.Locale;
import org.apache.hc.core5.http.Header;

/** Who wrote a response: the internal form of {@code ResponseSource}, with the same constants. */
public enum ResponseOrigin {
  ORIGIN,
  PROXY,
  UNKNOWN;

  public static final String ATTRIBUTE = ResponseOrigin.class.getName();

  public static ResponseOrigin of(Response response) {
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
