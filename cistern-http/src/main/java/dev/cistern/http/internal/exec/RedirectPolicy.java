package dev.cistern.http.internal.exec;

import dev.cistern.http.internal.call.Headers;
import dev.cistern.http.internal.call.HttpCall;
import dev.cistern.http.internal.call.Origin;
import dev.cistern.http.internal.call.Request;
import dev.cistern.http.internal.call.Response;
import dev.cistern.http.internal.call.TooManyRedirectsException;
import java.net.ProtocolException;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.http.HttpClient.Redirect;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Pattern;
import org.apache.hc.core5.http.Header;
import org.jspecify.annotations.Nullable;

/** Turns a redirect into the next request. */
final class RedirectPolicy {

  private static final Set<Integer> STATUSES = Set.of(301, 302, 303, 307, 308);

  /**
   * With the preconditions, all that another origin gets of the caller's headers: those that say
   * what is sent and wanted. Any other could be a credential, whatever its name.
   */
  private static final Pattern MEANING =
      Pattern.compile(
          "accept(-(charset|encoding|language))?"
              + "|content-(digest|disposition|encoding|language|location|md5|range|type)"
              + "|(want-)?(repr-)?digest|want-content-digest|cache-control|pragma|prefer|expect"
              + "|range|last-event-id|user-agent|idempotency-key|x-http-method-override"
              + "|depth|destination|overwrite|tus-resumable|upload-(offset|length|complete)"
              + "|x-(amz|goog|ms)-(meta-.*|checksum-.*|hash|acl|storage-class|range|blob-type)");

  /**
   * What a write can lose and still do the same: who sends it, how it travels and its trace. Any
   * other header may change its effect, as a copy's source or a key for encryption does.
   */
  private static final Pattern DISPENSABLE =
      Pattern.compile(
          "(proxy-)?authorization|cookie|dpop|(x-(goog-)?)?api-?key|(content-)?signature(-input)?"
              + "|(x-)?(access|amz-security|auth|csrf|private|vault|xsrf)-token"
              + "|(x-(amz|goog|ms)-)?date|host|connection|keep-alive|te|content-length"
              + "|transfer-encoding|origin|referer|via|forwarded|x-forwarded-.*"
              + "|traceparent|tracestate|baggage|b3|x-b3-.*|x-datadog-.*|x-amzn-trace-id"
              + "|x-cloud-trace-context|sentry-trace|uber-trace-id|x-(request|correlation)-id");

  /** What belongs to a request's method and body, and so not to the GET of its result. */
  private static final Pattern OF_THE_WRITE =
      Pattern.compile("content-.*|(repr-)?digest|expect|idempotency-key|x-http-method-override");

  private static final Pattern ILLEGAL =
      Pattern.compile("[^!-~]|[\"<>\\\\^`{|}]|%(?!\\p{XDigit}{2})");
  private static final Pattern ABOVE_ROOT = Pattern.compile("^(\\w+://[^/?#]*)(?:/\\.\\.(?=/))++");

  private RedirectPolicy() {}

  /** Returns the request to send next, or null if the response is the caller's. */
  static @Nullable Request next(
      HttpCall call, Request request, Response response, CallOptions options)
      throws ProtocolException {
    int status = response.status();
    Redirect policy = options.redirects();
    if (policy == Redirect.NEVER || !STATUSES.contains(status)) {
      return null;
    }
    Header location = response.head().getFirstHeader("Location");
    if (location == null) {
      return null;
    }
    URI uri;
    Origin origin;
    try {
      uri = resolve(request.uri(), location.getValue());
      origin = Origin.of(uri);
    } catch (URISyntaxException | IllegalArgumentException e) {
      // Without the cause, which would show a URL that may hold a token.
      throw new ProtocolException("its Location is not an http or https URL");
    }
    String method = request.method();
    boolean becomesGet =
        status == 303 ? !method.equals("HEAD") : status < 303 && method.equals("POST");
    boolean downgrade = request.origin().secure() && !origin.secure();
    if ((downgrade && policy == Redirect.NORMAL) || (!becomesGet && !request.canSendAgain())) {
      return null;
    }
    boolean sameOrigin = origin.equals(request.origin());
    List<Header> headers = new ArrayList<>();
    for (Header header : request.headers()) {
      String name = header.getName().toLowerCase(Locale.ROOT);
      boolean condition = Headers.isCondition(name);
      boolean follows = sameOrigin || condition || MEANING.matcher(name).matches();
      boolean spent =
          becomesGet && (OF_THE_WRITE.matcher(name).matches() || (condition && !request.isSafe()));
      if (follows && !spent) {
        headers.add(header);
      } else if (!becomesGet && !request.isSafe() && !DISPENSABLE.matcher(name).matches()) {
        return null;
      }
    }
    if (call.redirects() >= options.maxRedirects()) {
      throw new TooManyRedirectsException(options.maxRedirects());
    }
    return becomesGet
        ? new Request("GET", uri, origin, headers, null)
        : new Request(method, uri, origin, headers, request.entity());
  }

  /** Keeps the server's spelling, which Apache's own resolver does not, and a signature covers. */
  private static URI resolve(URI base, String location) throws URISyntaxException {
    // The parser gives a character for each byte.
    String escaped =
        ILLEGAL
            .matcher(location)
            .replaceAll(found -> "%%%02X".formatted((int) found.group().charAt(0)));
    String root = base.getScheme() + "://" + base.getRawAuthority();
    String path = base.getRawPath().isEmpty() ? "/" : base.getRawPath();
    // URI follows an older standard on a lone query, and on ".." above the root.
    URI resolved =
        new URI(root + path)
            .resolve(new URI(escaped.startsWith("?") ? root + path + escaped : escaped));
    return new URI(ABOVE_ROOT.matcher(resolved.toString()).replaceFirst("$1"));
  }
}
