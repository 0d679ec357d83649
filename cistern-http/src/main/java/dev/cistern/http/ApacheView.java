package dev.cistern.http;

import java.io.IOException;
import java.net.http.HttpClient.Redirect;
import java.util.Objects;
import org.apache.hc.client5.http.ClientProtocolException;
import org.apache.hc.client5.http.config.Configurable;
import org.apache.hc.client5.http.config.RequestConfig;
import org.apache.hc.client5.http.impl.classic.CloseableHttpClient;
import org.apache.hc.client5.http.impl.classic.CloseableHttpResponse;
import org.apache.hc.core5.concurrent.CancellableDependency;
import org.apache.hc.core5.http.ClassicHttpRequest;
import org.apache.hc.core5.http.ClassicHttpResponse;
import org.apache.hc.core5.http.HttpException;
import org.apache.hc.core5.http.HttpHost;
import org.apache.hc.core5.http.io.HttpClientResponseHandler;
import org.apache.hc.core5.http.message.MessageSupport;
import org.apache.hc.core5.http.protocol.HttpContext;
import org.apache.hc.core5.io.CloseMode;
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
    RequestConfig config = ApacheRequests.config(asked, context);
    Request request = ApacheRequests.convert(target, asked, config);
    Call call = calls.begin(request, ApacheRequests.limits(config, limits));
    if (asked instanceof CancellableDependency cancellable) {
      cancellable.setDependency(call::cancel);
    }
    Redirect policy = config.isRedirectsEnabled() ? settings.redirects() : Redirect.NEVER;
    Response response = transport.execute(call, request, policy);
    ClassicHttpResponse head = response.head();
    if (MessageSupport.canResponseHaveBody(response.request().method(), head)) {
      head.setEntity(new ApacheEntity(head, response.body(), config.isContentCompressionEnabled()));
    }
    response.body().handOver(leaks, canLeak);
    call.answered().complete(true);
    if (context != null) {
      context.setAttribute(ResponseSource.ATTRIBUTE, ResponseSource.of(response));
    }
    return head;
  }
}
