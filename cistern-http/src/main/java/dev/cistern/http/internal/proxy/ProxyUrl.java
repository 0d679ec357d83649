package dev.cistern.http.internal.proxy;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cistern.http.internal.socket.HostNames;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.hc.core5.net.PercentCodec;
import org.jspecify.annotations.Nullable;

/** A proxy's address and login. Neither its text nor its errors ever show the login. */
public record ProxyUrl(boolean tls, String host, int port, @Nullable String user, String password) {
  private static final Pattern SCHEME = Pattern.compile("([A-Za-z][A-Za-z0-9+.-]*)://");
  private static final Pattern ADDRESS =
      Pattern.compile("(\\[[0-9A-Fa-f:.]+]|[\\w.-]+)(?::([^/]*))?/*");

  /**
   * Reads the value of a variable such as {@code https_proxy}.
   *
   * @throws IllegalArgumentException that names the setting
   */
  public static ProxyUrl parse(String setting, String value) {
    Matcher scheme = SCHEME.matcher(value);
    boolean hasScheme = scheme.lookingAt();
    String protocol = hasScheme ? scheme.group(1).toLowerCase(Locale.ROOT) : "http";
    if (!protocol.equals("http") && !protocol.equals("https")) {
      throw unsupported(setting, protocol);
    }
    String rest = hasScheme ? value.substring(scheme.end()) : value;
    // People leave an @ in a password unescaped, and a host never has one.
    int at = rest.lastIndexOf('@');
    Matcher address = ADDRESS.matcher(rest.substring(at + 1));
    if (!address.matches()) {
      throw new IllegalArgumentException(
          setting + " is not a proxy URL. Write it as http://[user:password@]host:port.");
    }
    boolean tls = protocol.equals("https");
    String host = HostNames.unbracketed(address.group(1));
    String digits = address.group(2);
    int port = digits == null || digits.isEmpty() ? (tls ? 443 : 80) : port(setting, digits);
    if (at <= 0) {
      return new ProxyUrl(tls, host, port, null, "");
    }
    String[] login = rest.substring(0, at).split(":", 2);
    return new ProxyUrl(
        tls, host, port, decode(login[0]), login.length > 1 ? decode(login[1]) : "");
  }

  public static int port(String setting, String digits) {
    int port = digits.matches("\\d{1,5}") ? Integer.parseInt(digits) : 0;
    if (port < 1 || port > 65_535) {
      // The value is not shown: in "user:password" with the host forgotten, it is the password.
      throw new IllegalArgumentException(
          setting + " has a bad port. Use a number from 1 to 65535.");
    }
    return port;
  }

  static IllegalArgumentException unsupported(String setting, String protocol) {
    return new IllegalArgumentException(
        "%s names a %s proxy, and only HTTP proxies are supported, not SOCKS or others. Set"
                .formatted(setting, protocol)
            + " https_proxy and http_proxy to an HTTP proxy, or list the host in no_proxy.");
  }

  private static String decode(String text) {
    // The codec takes each character for a byte.
    return PercentCodec.decode(new String(text.getBytes(UTF_8), ISO_8859_1), UTF_8);
  }

  @Override
  public String toString() {
    return (tls ? "https://" : "http://") + HostNames.bracketed(host) + ":" + port;
  }
}
