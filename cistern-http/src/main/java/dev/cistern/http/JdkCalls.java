package dev.cistern.http;

import dev.cistern.CallSites;
import java.io.IOException;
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
import java.util.concurrent.Executor;
import java.util.concurrent.FutureTask;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.hc.core5.http.Header;
import org.apache.hc.core5.http.message.BasicHeader;
import org.jspecify.annotations.Nullable;

/** {@code send} and {@code sendAsync}. */
final class JdkCalls {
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

  /** Lets a thread that waits report the timeout first, since it knows more than the timer. */
  private static final long TIMER_DELAY = Times.millis(20);

  /** Threads of a lane beyond the host's connections, so that some calls queue in the pool. */
  private static final int SPARE_THREADS = 4;

  private final Settings settings;
  private final Transport transport;
  private final Calls calls;
  private final Leaks leaks;
  private final Lanes lanes;

  JdkCalls(Settings settings, Transport transport, Calls calls, Leaks leaks) {
    this.settings = settings;
    this.transport = transport;
    this.calls = calls;
    this.leaks = leaks;
    this.lanes = new Lanes(settings.maxPerHost() + SPARE_THREADS);
  }

  <T> HttpResponse<T> send(HttpRequest asked, BodyHandler<T> handler)
      throws IOException, InterruptedException {
    Objects.requireNonNull(handler, "handler");
    Request request = convert(asked);
    Call call = begin(asked, request);
    try {
      return run(call, asked, request, handler);
    } catch (IOException e) {
      if (Thread.interrupted()) {
        throw (InterruptedException) new InterruptedException(e.getMessage()).initCause(e);
      }
      throw e;
    }
  }

  <T> CompletableFuture<HttpResponse<T>> sendAsync(HttpRequest asked, BodyHandler<T> handler) {
    Objects.requireNonNull(handler, "handler");
    Request request = convert(asked);
    Call call;
    try {
      call = begin(asked, request);
    } catch (IOException closed) {
      return CompletableFuture.failedFuture(closed);
    }
    call.progress().callSite(CallSites.caller().orElse(null));
    Promise<HttpResponse<T>> promise = new Promise<>(null);
    calls.promise(promise);
    AtomicReference<@Nullable HttpResponse<T>> result = new AtomicReference<>();
    FutureTask<Boolean> work =
        new FutureTask<>(
            () -> {
              call.leaveQueue();
              result.set(run(call, asked, request, handler));
              return true;
            });
    call.onAbort(
        reason -> {
          // Only an interrupt ends a wait for the pool.
          work.cancel(call.progress().phase() == Phase.POOL_WAIT);
          deliver(promise, Workers.SHARED, () -> promise.completeExceptionally(reason));
        });
    var unused =
        promise.exceptionally(
            failure -> {
              call.stop("was cancelled");
              return null;
            });
    call.onExpiry(TIMER_DELAY, () -> call.abort(call.expired(null, "")));
    lanes.enter(
        request.origin(),
        () -> {
          work.run();
          Thread.interrupted();
          // Before the caller's stages run, since they may wait for another call to this host.
          lanes.leave(request.origin());
          HttpResponse<T> response = result.get();
          if (response != null) {
            deliver(promise, Runnable::run, () -> promise.complete(response));
          }
        });
    return promise;
  }

  private void deliver(CompletableFuture<?> promise, Executor otherwise, Runnable completion) {
    if (!promise.isDone()) {
      try {
        Objects.requireNonNullElse(settings.executor(), otherwise).execute(completion);
      } catch (RejectedExecutionException stopped) {
        otherwise.execute(completion);
      }
    }
  }

  private Call begin(HttpRequest asked, Request request) throws IOException {
    Limits limits = settings.limits();
    if (asked.timeout().isPresent()) {
      limits = limits.withDeadline(Times.nanos(asked.timeout().get()));
    }
    Call call = calls.begin(request, limits);
    if (request.entity() instanceof PublishedEntity entity) {
      entity.belongTo(call);
    }
    return call;
  }

  /** On any failure the call has been aborted. */
  private <T> HttpResponse<T> run(
      Call call, HttpRequest asked, Request request, BodyHandler<T> handler) throws IOException {
    Response response = transport.execute(call, request, settings.redirects());
    JdkResponse<T> result = new JdkResponse<>(asked, response);
    try {
      result.setBody(receive(call, response.body(), handler, result));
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

  private <T> T receive(Call call, ResponseBody body, BodyHandler<T> handler, JdkResponse<T> info)
      throws IOException {
    if (handler.getClass() == STREAM_HANDLER) {
      // Our own stream needs no second thread, and throws a timeout as it is.
      body.handOver(leaks, true);
      @SuppressWarnings("unchecked")
      T stream = (T) body;
      return stream;
    }
    BodySubscriber<T> subscriber = handler.apply(info);
    BodyPump pump = new BodyPump(call, body, subscriber);
    subscriber.onSubscribe(pump);
    if (EAGER.contains(subscriber.getClass())) {
      pump.drain();
      T value = call.await(subscriber.getBody().toCompletableFuture(), Times.FOREVER);
      call.end();
      return value;
    }
    body.handOver(leaks, true);
    call.onAbort(reason -> pump.wake());
    Workers.SHARED.execute(pump::drain);
    return call.await(subscriber.getBody().toCompletableFuture(), Times.FOREVER);
  }

  private static Request convert(HttpRequest asked) {
    List<Header> headers = new ArrayList<>();
    asked
        .headers()
        .map()
        .forEach((name, values) -> values.forEach(v -> headers.add(new BasicHeader(name, v))));
    PublishedEntity entity = asked.bodyPublisher().map(PublishedEntity::new).orElse(null);
    if (asked.expectContinue() && entity != null && entity.getContentLength() != 0) {
      headers.add(new BasicHeader("Expect", "100-continue"));
    }
    return Request.of(asked.method(), asked.uri(), headers, entity);
  }

  /** As with the JDK's client, cancelling a dependent stage cancels the call. */
  private static final class Promise<T> extends CompletableFuture<T> {
    private final @Nullable Promise<?> root;

    Promise(@Nullable Promise<?> root) {
      this.root = root;
    }

    @Override
    public <U> CompletableFuture<U> newIncompleteFuture() {
      return new Promise<>(root == null ? this : root);
    }

    @Override
    public boolean cancel(boolean mayInterrupt) {
      boolean cancelled = super.cancel(mayInterrupt);
      if (cancelled && mayInterrupt && root != null) {
        root.cancel(true);
      }
      return cancelled;
    }
  }
}
