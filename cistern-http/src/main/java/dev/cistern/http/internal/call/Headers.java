package dev.cistern.http.internal.call;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.apache.hc.core5.http.Header;

/** Header names and conversions that several packages need. */
public final class Headers {
  public static final String USER_AGENT = "Cistern";
  public static final String PROXY_AUTHORIZATION = "Proxy-Authorization";

  private Headers() {}

  /** Groups the values by name, in lower case. */
  public static Map<String, List<String>> toMap(List<Header> headers) {
    Map<String, List<String>> map = new HashMap<>();
    for (Header header : headers) {
      map.computeIfAbsent(header.getName().toLowerCase(Locale.ROOT), name -> new ArrayList<>(1))
          .add(header.getValue());
    }
    return map;
  }

  /** Returns the value of an Authorization header for a Basic login. */
  public static String basic(String user, String password) {
    return "Basic " + Base64.getEncoder().encodeToString((user + ":" + password).getBytes(UTF_8));
  }
}
