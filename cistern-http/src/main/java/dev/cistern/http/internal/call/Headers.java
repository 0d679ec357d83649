package dev.cistern.http.internal.call;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.ProtocolException;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.apache.hc.core5.http.ClassicHttpResponse;
import org.apache.hc.core5.http.Header;
import org.apache.hc.core5.http.HttpEntity;
import org.apache.hc.core5.http.message.BasicHeader;
import org.apache.hc.core5.http.message.HeaderGroup;
import org.jspecify.annotations.Nullable;

/** Header names and conversions that several packages need. */
public final class Headers {
  public static final String USER_AGENT = "Cistern";
  public static final String PROXY_AUTHORIZATION = "Proxy-Authorization";

  private static final Set<String> BODILESS = Set.of("GET", "HEAD", "OPTIONS", "TRACE", "CONNECT");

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

  /** Returns whether it is a precondition: HTTP's, WebDAV's, or an object store's own. */
  public static boolean isCondition(String name) {
    String lower = name.toLowerCase(Locale.ROOT);
    return lower.equals("if") || lower.startsWith("if-") || lower.contains("-if-");
  }

  /** Returns what a request is sent with in any protocol: the caller's headers, and our own. */
  public static HeaderGroup toSend(Request request) {
    HeaderGroup sent = new HeaderGroup();
    if (request.header("Host") == null) {
      sent.addHeader(new BasicHeader("Host", request.origin().authority()));
    }
    for (Header header : request.headers()) {
      String name = header.getName();
      if (!name.equalsIgnoreCase("Content-Length")
          && !name.equalsIgnoreCase("Transfer-Encoding")
          && !name.equalsIgnoreCase(PROXY_AUTHORIZATION)) {
        sent.addHeader(header);
      }
    }
    addIfAbsent(sent, "User-Agent", USER_AGENT);
    HttpEntity entity = request.entity();
    if (entity != null) {
      addIfAbsent(sent, "Content-Type", entity.getContentType());
      addIfAbsent(sent, "Content-Encoding", entity.getContentEncoding());
    }
    long length = request.bodyLength();
    // Gateways answer 411 to a write without a length, even if it has no body.
    if (length > 0 || (length == 0 && !BODILESS.contains(request.method()))) {
      sent.addHeader(new BasicHeader("Content-Length", Long.toString(length)));
    }
    return sent;
  }

  /** Returns a response's Content-Length, or -1. Gateways repeat it, which leaves no doubt. */
  public static long contentLength(ClassicHttpResponse head) throws ProtocolException {
    long length = -1;
    for (Header header : head.getHeaders("Content-Length")) {
      for (String value : header.getValue().split(",", -1)) {
        long next = digits(value.strip());
        if (next < 0 || (length >= 0 && next != length)) {
          throw new ProtocolException("the response's Content-Length is not one whole number");
        }
        length = next;
      }
    }
    return length;
  }

  private static long digits(String text) {
    try {
      return text.startsWith("+") || text.startsWith("-") ? -1 : Long.parseLong(text);
    } catch (NumberFormatException e) {
      return -1;
    }
  }

  private static void addIfAbsent(HeaderGroup headers, String name, @Nullable String value) {
    if (value != null && !headers.containsHeader(name)) {
      headers.addHeader(new BasicHeader(name, value));
    }
  }

  /** Returns the value of an Authorization header for a Basic login. */
  public static String basic(String user, String password) {
    return "Basic " + Base64.getEncoder().encodeToString((user + ":" + password).getBytes(UTF_8));
  }
}
