package dev.cistern.http.internal.jdk;

import dev.cistern.http.internal.call.Headers;
import dev.cistern.http.internal.call.Request;
import dev.cistern.http.internal.call.Response;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpHeaders;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublisher;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import javax.net.ssl.SSLSession;
import org.jspecify.annotations.Nullable;

/** A response as {@code java.net.http} presents it. */
public final class JdkResponse<T> implements HttpResponse<T>, HttpResponse.ResponseInfo {
  private final HttpRequest asked;
  private final Response response;
  // Built when first wanted. Threads that race build equal, immutable values.
  private @Nullable HttpHeaders headers;
  private volatile @Nullable T body;

  JdkResponse(HttpRequest asked, Response response) {
    this.asked = asked;
    this.response = response;
  }

  public Response response() {
    return response;
  }

  void setBody(@Nullable T value) {
    body = value;
  }

  @Override
  public @Nullable T body() {
    return body;
  }

  @Override
  public int statusCode() {
    return response.status();
  }

  @Override
  public HttpRequest request() {
    return response.previous() == null ? asked : new FollowUp(asked, response.request());
  }

  @Override
  public Optional<HttpResponse<T>> previousResponse() {
    return Optional.ofNullable(response.previous())
        .map(earlier -> new JdkResponse<>(asked, earlier));
  }

  @Override
  public HttpHeaders headers() {
    HttpHeaders built = headers;
    if (built == null) {
      built =
          HttpHeaders.of(
              Headers.toMap(List.of(response.head().getHeaders())), (name, value) -> true);
      headers = built;
    }
    return built;
  }

  @Override
  public Optional<SSLSession> sslSession() {
    return Optional.ofNullable(response.session());
  }

  @Override
  public URI uri() {
    return response.request().uri();
  }

  @Override
  public HttpClient.Version version() {
    return response.head().getVersion().getMajor() == 2
        ? HttpClient.Version.HTTP_2
        : HttpClient.Version.HTTP_1_1;
  }

  @Override
  public String toString() {
    return response.toString();
  }

  /** A request that the client made of its own accord, after a redirect or a challenge. */
  private static final class FollowUp extends HttpRequest {
    private final HttpRequest asked;
    private final Request sent;

    FollowUp(HttpRequest asked, Request sent) {
      this.asked = asked;
      this.sent = sent;
    }

    @Override
    public Optional<BodyPublisher> bodyPublisher() {
      return sent.entity() == null ? Optional.empty() : asked.bodyPublisher();
    }

    @Override
    public String method() {
      return sent.method();
    }

    @Override
    public Optional<Duration> timeout() {
      return asked.timeout();
    }

    @Override
    public boolean expectContinue() {
      return asked.expectContinue();
    }

    @Override
    public URI uri() {
      return sent.uri();
    }

    @Override
    public Optional<HttpClient.Version> version() {
      return asked.version();
    }

    @Override
    public HttpHeaders headers() {
      return HttpHeaders.of(Headers.toMap(sent.headers()), (name, value) -> true);
    }

    @Override
    public String toString() {
      return sent.toString();
    }
  }
}
