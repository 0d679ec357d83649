package dev.cistern.cli.probe;

import java.net.URI;
import java.net.URISyntaxException;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Shows only what is known to be harmless, since a secret can go by any name. */
final class Masks {
  private static final String MASK = "***";
  private static final Pattern LOGIN = Pattern.compile("(?s)^(\\w+://|//)?.*@");
  private static final Pattern PATH_PARAMETER = Pattern.compile(";[^/]*");
  private static final Set<String> HARMLESS_HEADERS =
      Set.of(
          "age",
          "cache-control",
          "connection",
          "content-encoding",
          "content-length",
          "content-type",
          "date",
          "keep-alive",
          "last-modified",
          "proxy-connection",
          "proxy-status",
          "retry-after",
          "server",
          "transfer-encoding",
          "via",
          "x-cache",
          "x-squid-error");

  private Masks() {}

  /** Masks the login, path parameters, the query's values and the fragment. Any text will do. */
  static String url(String url) {
    // A password may hold a slash or a question mark, so all before the last @ is suspect. If that
    // @ is in the query instead, so is all after it.
    int at = url.lastIndexOf('@');
    if (at >= 0 && url.substring(0, at).matches("(?s).*[?#;].*")) {
      return maskedIfWellFormed(url);
    }
    return afterLogin(LOGIN.matcher(url).replaceFirst("$1" + MASK + "@"));
  }

  static String header(String name, String value) {
    if (name.equals("location")) {
      return url(value);
    }
    if (name.endsWith("-authenticate")) {
      return value.split(" ", 2)[0];
    }
    return HARMLESS_HEADERS.contains(name) ? value : MASK;
  }

  private static String maskedIfWellFormed(String url) {
    try {
      URI uri = new URI(url);
      if (uri.isAbsolute() && uri.getHost() != null && uri.getRawUserInfo() == null) {
        return uri.getScheme() + "://" + uri.getRawAuthority() + "/" + MASK;
      }
    } catch (URISyntaxException ambiguous) {
      // Nothing tells the host from a secret.
    }
    return MASK;
  }

  private static String afterLogin(String url) {
    String[] fragment = url.split("#", 2);
    String[] query = fragment[0].split("\\?", 2);
    String masked = PATH_PARAMETER.matcher(query[0]).replaceAll(";" + MASK);
    if (query.length > 1) {
      masked +=
          Stream.of(query[1].split("&", -1))
              .map(Masks::parameter)
              .collect(Collectors.joining("&", "?", ""));
    }
    return fragment.length > 1 ? masked + "#" + MASK : masked;
  }

  /** A bare word may be a token, also one that ends in Base64's padding. */
  private static String parameter(String pair) {
    return pair.matches("(?s)[\\w.-]+=[^=].*")
        ? pair.substring(0, pair.indexOf('=') + 1) + MASK
        : MASK;
  }
}
