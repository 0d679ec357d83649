package dev.cistern.http.internal.socket;

import java.net.InetAddress;
import java.net.UnknownHostException;
import org.apache.hc.core5.net.InetAddressUtils;
import org.jspecify.annotations.Nullable;

/** Tells IP addresses from host names, without ever asking DNS. */
public final class HostNames {
  private HostNames() {}

  /** Returns the address that {@code host}, which has no brackets, spells; null for a name. */
  public static @Nullable InetAddress parse(String host) {
    try {
      if (host.indexOf(':') >= 0) {
        // Brackets make a malformed address an error instead of a lookup.
        return InetAddress.getAllByName("[" + host + "]")[0];
      }
      return InetAddressUtils.isIPv4(host) ? InetAddress.getAllByName(host)[0] : null;
    } catch (UnknownHostException malformed) {
      return null;
    }
  }

  /** Returns the host as it stands in a URL. */
  public static String bracketed(String host) {
    return host.indexOf(':') >= 0 ? "[" + host + "]" : host;
  }

  /** Returns the host of a URL without the brackets of an IPv6 address. */
  public static String unbracketed(String host) {
    return host.startsWith("[") && host.endsWith("]") ? host.substring(1, host.length() - 1) : host;
  }

  /** Returns the name without the dot that may end a fully qualified one. */
  public static String undotted(String host) {
    return host.endsWith(".") ? host.substring(0, host.length() - 1) : host;
  }
}
