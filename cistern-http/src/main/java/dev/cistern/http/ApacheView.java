package dev.cistern.http;

import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.http.HttpClient.Redirect;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.zip.GZIPInputStream;
import org.apache.hc.client5.http.ClientProtocolException;
import org.apache.hc.client5.http.config.Configurable;
import org.apache.hc.client5.http.config.RequestConfig;
import org.apache.hc.client5.http.impl.classic.CloseableHttpClient;
import org.apache.hc.client5.http.impl.classic.CloseableHttpResponse;
import org.apache.hc.client5.http.protocol.HttpClientContext;
import org.apache.hc.core5.concurrent.CancellableDependency;
import org.apache.hc.core5.function.Supplier;
import org.apache.hc.core5.http.ClassicHttpRequest;
import org.apache.hc.core5.http.ClassicHttpResponse;
import org.apache.hc.core5.http.Header;
import org.apache.hc.core5.http.HttpException;
import org.apache.hc.core5.http.HttpHost;
import org.apache.hc.core5.http.io.HttpClientResponseHandler;
import org.apache.hc.core5.http.io.entity.AbstractHttpEntity;
import org.apache.hc.core5.http.message.BasicHeader;
import org.apache.hc.core5.http.message.MessageSupport;
import org.apache.hc.core5.http.protocol.HttpContext;
import org.apache.hc.core5.io.CloseMode;
import org.apache.hc.core5.util.Timeout;
import org.jspecify.annotations.Nullable;

/** A client in the shape of Apache HttpClient's classic API. */
final class ApacheView extends CloseableHttpClient implements Configurable {
  private final Settings settings;
  private final Limits limits;
  private final Transport transport;
  private final Calls calls;
  private final Leaks leaks;

  ApacheView(Settings settings, Limits limits, Transport transport, Calls calls, Leaks leaks) {
    this.settings = settings;
    this.limits = limits;
    this.transport = transport;
    this.calls = calls;
    this.leaks = leaks;
  }

  @Override
  protected CloseableHttpResponse doExecute(
      @Nullable HttpHost target, ClassicHttpRequest request, @Nullable HttpContext context)
      throws IOException {
    return CloseableHttpResponse.adapt(open(target, request, context, true));
  }

  /** Unlike the inherited method, does not read an endless body that the handler has left. */
  @Override
  public <T> T execute(
      @Nullable HttpHost target,
      ClassicHttpRequest request,
      @Nullable HttpContext context,
      HttpClientResponseHandler<? extends T> handler)
      throws IOException {
    Objects.requireNonNull(handler, "handler");
    ClassicHttpResponse response = open(target, request, context, false);
    // The entity is closed rather than the response, in which the handler may put another.
    var entity = response.getEntity();
    try (entity) {
      return handler.handleResponse(response);
    } catch (HttpException e) {
      throw new ClientProtocolException(e);
    }
  }

  @Override
  public RequestConfig getConfig() {
    return RequestConfig.DEFAULT;
  }

  /** Leaves the client open: frameworks close what they are given. */
  @Override
  public void close() {}

  @Override
  public void close(CloseMode mode) {}

  private ClassicHttpResponse open(
      @Nullable HttpHost target,
      ClassicHttpRequest asked,
      @Nullable HttpContext context,
      boolean canLeak)
      throws IOException {
    RequestConfig config = config(asked, context);
    Request request = convert(target, asked);
    Call call = calls.begin(request, limits(config));
    if (asked instanceof CancellableDependency cancellable) {
      cancellable.setDependency(() -> call.stop("was cancelled"));
    }
    Redirect policy = config.isRedirectsEnabled() ? settings.redirects() : Redirect.NEVER;
    Response response = transport.execute(call, request, policy);
    ClassicHttpResponse head = response.head();
    if (MessageSupport.canResponseHaveBody(response.request().method(), head)) {
      head.setEntity(new Entity(head, response.body(), config.isContentCompressionEnabled()));
    }
    response.body().handOver(leaks, canLeak);
    call.answered().complete(true);
    if (context != null) {
      context.setAttribute(ResponseSource.ATTRIBUTE, ResponseSource.of(response));
    }
    return head;
  }

  /** Refuses what would otherwise be ignored in silence. */
  @SuppressWarnings("deprecation") // Callers still set the proxy there.
  private static RequestConfig config(ClassicHttpRequest request, @Nullable HttpContext context)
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
  private Limits limits(RequestConfig config) {
    Timeout maxWait = config.getConnectionRequestTimeout();
    boolean maxWaitIsSet = !RequestConfig.DEFAULT.getConnectionRequestTimeout().equals(maxWait);
    return new Limits(
        limits.deadline(),
        nanos(maxWaitIsSet ? maxWait : null, limits.maxWait()),
        nanos(config.getConnectTimeout(), limits.connect()),
        nanos(config.getResponseTimeout(), limits.read()));
  }

  private static long nanos(@Nullable Timeout timeout, long otherwise) {
    if (timeout == null) {
      return otherwise;
    }
    return timeout.isDisabled() ? Times.FOREVER : Times.millis(timeout.toMilliseconds());
  }

  private static Request convert(@Nullable HttpHost target, ClassicHttpRequest asked)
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

  /** A response's body. As in Apache's client, gzip is undone unless the request turns that off. */
  private static final class Entity extends AbstractHttpEntity {
    private final ResponseBody body;
    private final boolean gzip;
    private @Nullable InputStream content;

    Entity(ClassicHttpResponse head, ResponseBody body, boolean decompress) {
      this(head, body, value(head, "Content-Encoding"), decompress);
    }

    private Entity(
        ClassicHttpResponse head, ResponseBody body, @Nullable String coding, boolean decompress) {
      super(
          value(head, "Content-Type"),
          isGzip(coding, decompress) ? null : coding,
          body.isChunked());
      this.body = body;
      this.gzip = isGzip(coding, decompress) && body.length() != 0;
      if (gzip) {
        head.removeHeaders("Content-Encoding");
        head.removeHeaders("Content-Length");
      }
    }

    @Override
    public InputStream getContent() throws IOException {
      if (content == null) {
        content = gzip ? new GZIPInputStream(body) : body;
      }
      return content;
    }

    @Override
    public long getContentLength() {
      return gzip ? -1 : Math.max(-1, body.length());
    }

    @Override
    public Supplier<List<? extends Header>> getTrailers() {
      return body::trailers;
    }

    @Override
    public boolean isStreaming() {
      return true;
    }

    @Override
    public void close() throws IOException {
      Objects.requireNonNullElse(content, body).close();
    }

    private static boolean isGzip(@Nullable String coding, boolean decompress) {
      return decompress && ("gzip".equalsIgnoreCase(coding) || "x-gzip".equalsIgnoreCase(coding));
    }

    private static @Nullable String value(ClassicHttpResponse head, String name) {
      Header header = head.getFirstHeader(name);
      return header == null ? null : header.getValue();
    }
  }
}
