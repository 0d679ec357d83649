package dev.cistern.http.internal.apache;

import dev.cistern.http.internal.call.CallTimeouts;
import dev.cistern.http.internal.call.ClientConfig;
import dev.cistern.http.internal.call.HttpCall;
import dev.cistern.http.internal.call.OpenCalls;
import dev.cistern.http.internal.call.Request;
import dev.cistern.http.internal.call.Response;
import dev.cistern.http.internal.call.ResponseLeaks;
import dev.cistern.http.internal.call.ResponseOrigin;
import dev.cistern.http.internal.exec.RequestExecutor;
import java.io.IOException;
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
public final class ApacheAdapter extends CloseableHttpClient implements Configurable {
  private final ClientConfig config;
  private final CallTimeouts limits;
  private final RequestExecutor executor;
  private final OpenCalls calls;
  private final ResponseLeaks leaks;

  public ApacheAdapter(
      ClientConfig config,
      CallTimeouts limits,
      RequestExecutor executor,
      OpenCalls calls,
      ResponseLeaks leaks) {
    this.config = config;
    this.limits = limits;
    this.executor = executor;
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
    RequestConfig options = ApacheRequests.config(asked, context);
    Request request = ApacheRequests.convert(target, asked, options);
    HttpCall call = calls.begin(request, ApacheRequests.limits(options, limits));
    if (asked instanceof CancellableDependency cancellable) {
      cancellable.setDependency(call::cancel);
    }
    Response response;
    try {
      response = executor.execute(call, request, ApacheRequests.options(options, config));
    } catch (IOException e) {
      throw ApacheErrors.translate(e, call.progress().phase());
    }
    ClassicHttpResponse head = response.head();
    if (MessageSupport.canResponseHaveBody(response.request().method(), head)) {
      head.setEntity(
          new ApacheEntity(head, response.body(), options.isContentCompressionEnabled()));
    }
    response.body().handOver(leaks, canLeak);
    call.answered().complete(true);
    if (context != null) {
      context.setAttribute(ResponseOrigin.ATTRIBUTE, ResponseOrigin.of(response));
    }
    return head;
  }
}
