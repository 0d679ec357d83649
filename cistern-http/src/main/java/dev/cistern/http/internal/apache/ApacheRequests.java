package dev.cistern.http.internal.apache;

import dev.cistern.http.internal.call.CallTimeouts;
import dev.cistern.http.internal.call.ClientConfig;
import dev.cistern.http.internal.call.Origin;
import dev.cistern.http.internal.call.Request;
import dev.cistern.http.internal.exec.CallOptions;
import dev.cistern.internal.util.Nanos;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.http.HttpClient.Redirect;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.hc.client5.http.ClientProtocolException;
import org.apache.hc.client5.http.config.Configurable;
import org.apache.hc.client5.http.config.RequestConfig;
import org.apache.hc.client5.http.protocol.HttpClientContext;
import org.apache.hc.core5.http.ClassicHttpRequest;
import org.apache.hc.core5.http.Header;
import org.apache.hc.core5.http.HttpHost;
import org.apache.hc.core5.http.message.BasicHeader;
import org.apache.hc.core5.http.protocol.HttpContext;
import org.apache.hc.core5.util.Timeout;
import org.jspecify.annotations.Nullable;

/** Reads a request, and its settings, from the types of Apache HttpClient. */
final class ApacheRequests {
  private ApacheRequests() {}

  /** Refuses what would otherwise be ignored in silence. */
  @SuppressWarnings("deprecation") // Callers still set the proxy there.
  static RequestConfig config(ClassicHttpRequest request, @Nullable HttpContext context)
      throws ClientProtocolException {
    RequestConfig config = request instanceof Configurable own ? own.getConfig() : null;
    if (context != null) {
      HttpClientContext given = HttpClientContext.cast(context);
      if (given.getCredentialsProvider() != null || given.getCookieStore() != null) {
        throw new ClientProtocolException(
            "Credentials and cookies in an HttpClientContext are not supported. Set a header, or"
                + " the authenticator or cookieHandler of CisternHttpClient's builder.");
      }
      config = config != null ? config : given.getRequestConfig();
    }
    if (config != null && config.getProxy() != null) {
      throw new ClientProtocolException(
          "A proxy in a RequestConfig is not supported. Set it on CisternHttpClient's builder.");
    }
    return config != null ? config : RequestConfig.DEFAULT;
  }

  @SuppressWarnings("deprecation") // Feign and Spring set the connect timeout there.
  static CallTimeouts limits(RequestConfig config, CallTimeouts limits) {
    Timeout maxWait = config.getConnectionRequestTimeout();
    boolean maxWaitIsSet = !RequestConfig.DEFAULT.getConnectionRequestTimeout().equals(maxWait);
    return new CallTimeouts(
        limits.deadline(),
        nanos(maxWaitIsSet ? maxWait : null, limits.maxWait()),
        nanos(config.getConnectTimeout(), limits.connect()),
        nanos(config.getResponseTimeout(), limits.read()),
        limits.endsAtHeaders());
  }

  static CallOptions options(RequestConfig config, ClientConfig client) {
    boolean maxIsSet = config.getMaxRedirects() != RequestConfig.DEFAULT.getMaxRedirects();
    return new CallOptions(
        config.isRedirectsEnabled() ? client.redirects() : Redirect.NEVER,
        maxIsSet && config.getMaxRedirects() > 0
            ? config.getMaxRedirects()
            : CallOptions.DEFAULT_MAX_REDIRECTS,
        client.http2());
  }

  private static long nanos(@Nullable Timeout timeout, long otherwise) {
    if (timeout == null) {
      return otherwise;
    }
    return timeout.isDisabled() ? Nanos.FOREVER : Nanos.of(timeout.toDuration());
  }

  static Request convert(@Nullable HttpHost target, ClassicHttpRequest asked, RequestConfig config)
      throws ClientProtocolException {
    List<Header> headers = Arrays.asList(asked.getHeaders());
    try {
      URI uri = asked.getUri();
      Request request =
          Request.of(
              asked.getMethod(),
              uri.isAbsolute() || target == null ? uri : new URI(target.toURI() + uri),
              headers,
              asked.getEntity());
      if (config.isExpectContinueEnabled() && request.hasBody()) {
        request = request.with("Expect", "100-continue");
      }
      return target == null ? request : retarget(request, target);
    } catch (URISyntaxException e) {
      throw new ClientProtocolException("The request's URL is malformed: " + e.getReason());
    } catch (IllegalArgumentException e) {
      throw new ClientProtocolException(e.getMessage(), e);
    }
  }

  /** A target that differs from the URL says where to connect, and the URL what to ask for. */
  private static Request retarget(Request request, HttpHost target) throws URISyntaxException {
    Origin named = request.origin();
    if (target.getHostName().equalsIgnoreCase(named.host())
        && target.getPort() == request.uri().getPort()
        && target.getSchemeName().equals(named.scheme())) {
      return request;
    }
    List<Header> headers = new ArrayList<>(request.headers());
    URI uri = new URI(target.toURI() + request.target());
    if (request.header("Host") == null) {
      headers.add(0, new BasicHeader("Host", named.authority()));
    }
    return Request.of(request.method(), uri, headers, request.entity());
  }
}
