package dev.cistern.http.internal.jdk;

import dev.cistern.http.internal.call.CallTimeouts;
import dev.cistern.http.internal.call.ClientConfig;
import dev.cistern.http.internal.call.HttpCall;
import dev.cistern.http.internal.call.OpenCalls;
import dev.cistern.http.internal.call.Request;
import dev.cistern.http.internal.call.Response;
import dev.cistern.http.internal.call.ResponseBody;
import dev.cistern.http.internal.call.ResponseLeaks;
import dev.cistern.http.internal.connection.RouteConnector;
import dev.cistern.http.internal.exec.CallOptions;
import dev.cistern.http.internal.exec.RequestExecutor;
import dev.cistern.internal.util.Nanos;
import java.io.IOException;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandler;
import java.net.http.HttpResponse.BodyHandlers;
import java.net.http.HttpResponse.BodySubscriber;
import java.net.http.HttpResponse.BodySubscribers;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.apache.hc.core5.http.Header;
import org.apache.hc.core5.http.message.BasicHeader;
import org.jspecify.annotations.Nullable;

/** {@code send} and {@code sendAsync}. */
public final class JdkAdapter {
  /**
   * The JDK's subscribers that take a whole body without waiting for anyone, and so can be fed on
   * the caller's thread. Any other may block, or need the caller to read before it asks for more.
   */
  private static final Set<Class<?>> EAGER =
      Set.copyOf(
          List.of(
              BodySubscribers.ofByteArray().getClass(),
              BodySubscribers.discarding().getClass(),
              BodySubscribers.ofFile(Path.of("unopened")).getClass()));

  private static final Class<?> STREAM_HANDLER = BodyHandlers.ofInputStream().getClass();

  private final ClientConfig config;
  private final RequestExecutor executor;
  private final OpenCalls calls;
  private final ResponseLeaks leaks;
  private final AsyncDispatcher async;

  public JdkAdapter(
      ClientConfig config, RequestExecutor executor, OpenCalls calls, ResponseLeaks leaks) {
    this.config = config;
    this.executor = executor;
    this.calls = calls;
    this.leaks = leaks;
    this.async = new AsyncDispatcher(config, calls);
  }

  public <T> HttpResponse<T> send(HttpRequest asked, BodyHandler<T> handler)
      throws IOException, InterruptedException {
    Objects.requireNonNull(handler, "handler");
    PublisherEntity entity = entity(asked);
    Request request = convert(asked, entity);
    HttpCall call = begin(asked, request, entity);
    try {
      return receive(call, asked, executor.execute(call, request, options(asked)), handler);
    } catch (IOException e) {
      if (Thread.interrupted()) {
        throw (InterruptedException) new InterruptedException(e.getMessage()).initCause(e);
      }
      throw e;
    }
  }

  public <T> CompletableFuture<HttpResponse<T>> sendAsync(
      HttpRequest asked, BodyHandler<T> handler) {
    Objects.requireNonNull(handler, "handler");
    PublisherEntity entity = entity(asked);
    Request request = convert(asked, entity);
    HttpCall call;
    try {
      call = begin(asked, request, entity);
    } catch (IOException closed) {
      return CompletableFuture.failedFuture(new CompletionException(closed));
    }
    return async.start(
        call,
        result ->
            executor.executeAsync(
                call,
                request,
                options(asked),
                response -> {
                  try {
                    result.accept(receive(call, asked, response, handler));
                  } catch (IOException reported) {
                    // The call was aborted, which fails its future.
                  }
                }));
  }

  private CallOptions options(HttpRequest asked) {
    boolean http2 =
        asked.version().isPresent()
            ? asked.version().get() == HttpClient.Version.HTTP_2 && RouteConnector.hasHttp2()
            : config.http2();
    return new CallOptions(config.redirects(), CallOptions.DEFAULT_MAX_REDIRECTS, http2);
  }

  private HttpCall begin(HttpRequest asked, Request request, @Nullable PublisherEntity entity)
      throws IOException {
    CallTimeouts limits = config.limits();
    if (asked.timeout().isPresent()) {
      limits = limits.withDeadline(Nanos.of(asked.timeout().get()));
    }
    HttpCall call = calls.begin(request, limits);
    if (entity != null) {
      entity.bindTo(call);
    }
    return call;
  }

  /** On any failure the call has been aborted. */
  private <T> HttpResponse<T> receive(
      HttpCall call, HttpRequest asked, Response response, BodyHandler<T> handler)
      throws IOException {
    JdkResponse<T> result = new JdkResponse<>(asked, response);
    try {
      result.setBody(readBody(call, response.body(), handler, result));
      call.answered().complete(true);
      return result;
    } catch (IOException e) {
      throw call.fail(e);
    } catch (RuntimeException e) {
      throw call.fail(new IOException("the body handler threw " + e, e));
    } catch (Error e) {
      call.abort(new IOException(e));
      throw e;
    }
  }

  private <T> T readBody(
      HttpCall call, ResponseBody body, BodyHandler<T> handler, JdkResponse<T> info)
      throws IOException {
    if (handler.getClass() == STREAM_HANDLER) {
      // Our own stream needs no second thread, and throws a timeout as it is.
      body.handOver(leaks, true);
      @SuppressWarnings("unchecked")
      T stream = (T) body;
      return stream;
    }
    BodySubscriber<T> subscriber = handler.apply(info);
    BodySubscription subscription = new BodySubscription(call, body, subscriber);
    subscriber.onSubscribe(subscription);
    if (EAGER.contains(subscriber.getClass())) {
      subscription.drain();
      T value = call.await(subscriber.getBody().toCompletableFuture(), Nanos.FOREVER);
      call.end();
      return value;
    }
    body.handOver(leaks, true);
    subscription.wakeOnAbort();
    call.scheduler().execute(subscription::drain);
    return call.await(subscriber.getBody().toCompletableFuture(), Nanos.FOREVER);
  }

  private static @Nullable PublisherEntity entity(HttpRequest asked) {
    return asked.bodyPublisher().map(PublisherEntity::new).orElse(null);
  }

  private static Request convert(HttpRequest asked, @Nullable PublisherEntity entity) {
    List<Header> headers = new ArrayList<>();
    asked
        .headers()
        .map()
        .forEach((name, values) -> values.forEach(v -> headers.add(new BasicHeader(name, v))));
    if (asked.expectContinue() && entity != null && entity.getContentLength() != 0) {
      headers.add(new BasicHeader("Expect", "100-continue"));
    }
    return Request.of(asked.method(), asked.uri(), headers, entity);
  }
}
