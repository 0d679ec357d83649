package dev.cistern.http.internal.call;

import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.apache.hc.core5.http.Header;
import org.apache.hc.core5.http.HttpEntity;
import org.apache.hc.core5.http.message.BasicHeader;
import org.jspecify.annotations.Nullable;

/** One request, whichever API it came through. Its text is safe to log: it has no path or query. */
public record Request(
    String method, URI uri, Origin origin, List<Header> headers, @Nullable HttpEntity entity) {
  /** An entity that knows whether it only hands over bytes in memory. */
  public interface Fixed {
    boolean isFixed();
  }

  private static final Set<String> SAFE = Set.of("GET", "HEAD", "OPTIONS", "TRACE", "QUERY");

  /** Throws {@link IllegalArgumentException} for what cannot be sent as it is. */
  public static Request of(
      String method, URI uri, List<Header> headers, @Nullable HttpEntity entity) {
    checkToken("method", method);
    for (Header header : headers) {
      checkToken("header name", header.getName());
    }
    Origin origin = Origin.of(uri);
    // Apache's types spell an international name in Unicode, in which URI finds no host.
    boolean international = uri.getHost() == null && !isAscii(uri.getRawAuthority());
    return new Request(
        method,
        international ? URI.create(origin + target(uri)) : uri,
        origin,
        headers,
        entity == null ? null : ReplayableEntity.of(entity));
  }

  /** Returns the path and query, as they are sent. */
  public String target() {
    return target(uri);
  }

  private static String target(URI uri) {
    URI ascii = isAscii(uri.toString()) ? uri : URI.create(uri.toASCIIString());
    String path = ascii.getRawPath().isEmpty() ? "/" : ascii.getRawPath();
    return ascii.getRawQuery() == null ? path : path + "?" + ascii.getRawQuery();
  }

  public @Nullable String header(String name) {
    for (Header header : headers) {
      if (header.getName().equalsIgnoreCase(name)) {
        return header.getValue();
      }
    }
    return null;
  }

  /** Returns a copy in which the header has this value alone. */
  public Request with(String name, String value) {
    List<Header> changed = new ArrayList<>(headers);
    changed.removeIf(header -> header.getName().equalsIgnoreCase(name));
    changed.add(new BasicHeader(name, value));
    return new Request(method, uri, origin, changed, entity);
  }

  /** Returns whether the request changes nothing on the server. */
  public boolean isSafe() {
    return SAFE.contains(method);
  }

  /**
   * Returns whether the server may get it twice without harm. A conditional write would fail its
   * own condition.
   */
  public boolean isIdempotent() {
    if (isSafe() || header("Idempotency-Key") != null) {
      return true;
    }
    return (method.equals("PUT") || method.equals("DELETE"))
        && headers.stream().noneMatch(header -> Headers.isCondition(header.getName()));
  }

  /** Returns the number of bytes in the body, or a negative one if that is not announced. */
  public long bodyLength() {
    return entity == null ? 0 : entity.isChunked() ? -1 : entity.getContentLength();
  }

  public boolean expectsContinue() {
    return "100-continue".equalsIgnoreCase(header("Expect"));
  }

  /** Returns whether its login is for the connection, so that the next caller would be this one. */
  public boolean logsInConnection() {
    String login = header("Authorization");
    return login != null
        && (login.regionMatches(true, 0, "NTLM ", 0, 5)
            || login.regionMatches(true, 0, "Negotiate ", 0, 10));
  }

  public boolean hasBody() {
    return entity != null && entity.getContentLength() != 0;
  }

  /** Returns whether its body can be produced whole after the next attempt too. */
  public boolean isRepeatable() {
    return entity == null || entity.isRepeatable();
  }

  /** Returns whether its body can be produced whole now. */
  public boolean canSendAgain() {
    return isRepeatable() || (entity instanceof ReplayableEntity body && body.isUnread());
  }

  @Override
  public String toString() {
    return method + " " + origin;
  }

  private static boolean isAscii(String text) {
    for (int i = 0; i < text.length(); i++) {
      if (text.charAt(i) > 127) {
        return false;
      }
    }
    return true;
  }

  private static void checkToken(String what, String text) {
    boolean valid = !text.isEmpty();
    for (int i = 0; valid && i < text.length(); i++) {
      char c = text.charAt(i);
      valid = c > ' ' && c < 127 && c != ':';
    }
    if (!valid) {
      throw new IllegalArgumentException(
          "A " + what + " is empty, or has a blank, a colon or a character that is not ASCII.");
    }
  }
}
