package dev.cistern.http.internal.exec;

import dev.cistern.Action;
import dev.cistern.Registration;
import dev.cistern.http.Phase;
import dev.cistern.http.internal.call.ClientConfig;
import dev.cistern.http.internal.call.HttpCall;
import dev.cistern.http.internal.call.IoFailures;
import dev.cistern.http.internal.call.Request;
import dev.cistern.http.internal.call.Response;
import dev.cistern.http.internal.connection.RouteConnector;
import dev.cistern.http.internal.connection.RoutePools;
import dev.cistern.http.internal.connection.RouteSelector;
import dev.cistern.http.internal.connection.Transport;
import dev.cistern.internal.access.Deadlines;
import java.io.IOException;
import java.lang.ref.Reference;
import java.util.function.Consumer;

/** Drives a call's {@link Attempts}, on the caller's thread or without one. */
public final class RequestExecutor {
  private final RoutePools pools;
  private final Attempts.Policies policies;

  public RequestExecutor(ClientConfig config, RoutePools pools, RouteConnector connector) {
    RouteSelector routes = new RouteSelector(config);
    this.pools = pools;
    this.policies =
        new Attempts.Policies(
            config.cookies(),
            routes,
            connector,
            new BasicAuth(config, routes),
            new RetryPolicy(config.retries()));
  }

  /** Returns the response with its body unread. On any failure the call has been aborted. */
  public Response execute(HttpCall call, Request first, CallOptions options) throws IOException {
    try {
      Attempts attempts = new Attempts(policies, call, first, options);
      while (true) {
        Response response = attempts.run(call.awaitPool(pools.borrow(call, attempts.begin())));
        if (response != null) {
          return response;
        }
        if (attempts.pause() > 0) {
          call.progress().enter(Phase.RETRY_WAIT);
          call.pause(attempts.pause());
        }
      }
    } catch (IOException e) {
      throw call.fail(e);
    } catch (RuntimeException | Error e) {
      call.abort(new IOException(e));
      throw e;
    } finally {
      Reference.reachabilityFence(this); // See RoutePools.closeIdleWhenDropped.
    }
  }

  /**
   * Gives the response to the receiver on a worker, or aborts the call. The call has a thread only
   * while it has a connection: it queues and pauses without one.
   */
  public void executeAsync(
      HttpCall call, Request first, CallOptions options, Consumer<Response> receiver) {
    abortOnFailure(
        call, () -> borrow(call, new Attempts(policies, call, first, options), receiver));
  }

  @SuppressWarnings("FutureReturnValueIgnored") // Failures abort the call.
  private void borrow(HttpCall call, Attempts attempts, Consumer<Response> receiver)
      throws IOException {
    pools
        .borrow(call, attempts.begin())
        .thenAcceptAsync(
            transport -> abortOnFailure(call, () -> attempt(call, attempts, transport, receiver)),
            call.scheduler())
        .whenComplete(
            (done, failure) -> {
              if (failure != null) {
                call.fail(IoFailures.unwrap(failure));
              }
            });
  }

  private void attempt(
      HttpCall call, Attempts attempts, Transport transport, Consumer<Response> receiver)
      throws IOException {
    Response response = attempts.run(transport);
    if (response != null) {
      receiver.accept(response);
    } else if (attempts.pause() == 0) {
      borrow(call, attempts, receiver);
    } else {
      call.progress().enter(Phase.RETRY_WAIT);
      Registration timer =
          Deadlines.after(attempts.pause(), call.scheduler())
              .onExpiry(() -> abortOnFailure(call, () -> borrow(call, attempts, receiver)));
      call.onAbort(reason -> timer.cancel());
    }
  }

  private static void abortOnFailure(HttpCall call, Action<IOException> step) {
    try {
      step.run();
    } catch (IOException e) {
      call.fail(e);
    } catch (RuntimeException | Error e) {
      call.abort(new IOException(e));
    }
  }
}
