package dev.cistern.http.internal.exec;

import dev.cistern.http.internal.call.ClientConfig;
import dev.cistern.http.internal.call.Headers;
import dev.cistern.http.internal.call.HttpCall;
import dev.cistern.http.internal.call.Request;
import dev.cistern.http.internal.call.Response;
import dev.cistern.http.internal.call.Route;
import dev.cistern.http.internal.connection.PooledConnection;
import dev.cistern.http.internal.connection.RouteConnector;
import dev.cistern.http.internal.connection.RoutePools;
import dev.cistern.http.internal.connection.RouteSelector;
import dev.cistern.http.internal.http1.Http1Exchange;
import java.io.IOException;
import java.net.CookieHandler;
import java.net.http.HttpClient.Redirect;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.hc.core5.http.HttpResponse;
import org.jspecify.annotations.Nullable;

/** Takes a call to its final response, through redirects, logins and retries. */
public final class RequestExecutor {
  private final @Nullable CookieHandler cookies;
  private final RoutePools pools;
  private final RouteConnector connector;
  private final RouteSelector routes;
  private final BasicAuth logins;
  private final RetryPolicy retries;

  public RequestExecutor(ClientConfig config, RoutePools pools, RouteConnector connector) {
    this.cookies = config.cookies();
    this.pools = pools;
    this.connector = connector;
    this.routes = new RouteSelector(config);
    this.logins = new BasicAuth(config, routes);
    this.retries = new RetryPolicy(config.retries());
  }

  /** Returns the response with its body unread. On any failure the call has been aborted. */
  public Response execute(HttpCall call, Request first, Redirect policy) throws IOException {
    try {
      return follow(call, first, policy);
    } catch (IOException e) {
      throw call.fail(e);
    } catch (RuntimeException | Error e) {
      call.abort(new IOException(e));
      throw e;
    }
  }

  private Response follow(HttpCall call, Request first, Redirect policy) throws IOException {
    Request request = first;
    Response previous = null;
    while (true) {
      Response response = retrying(call, withCookies(request)).after(previous);
      if (cookies != null) {
        cookies.put(request.uri(), Headers.toMap(List.of(response.head().getHeaders())));
      }
      Request next = RedirectPolicy.next(call, request, response, policy);
      if (next != null) {
        call.countRedirect();
      } else if (request.origin().equals(first.origin())) {
        // Only for the origin that the caller chose: many authenticators answer whoever asks.
        next = logins.answerServer(request, response);
      }
      if (next == null) {
        return response;
      }
      response.body().close();
      previous = response;
      request = next;
    }
  }

  private Response retrying(HttpCall call, Request request) throws IOException {
    Route route = routes.route(request);
    boolean askedForLogin = false;
    while (true) {
      call.beginAttempt(request, route);
      PooledConnection connection = pools.borrow(call, route);
      boolean reused =
          connection.isConnected()
              && (!connection.http1().mayBeClosing() || retries.canRepeat(call, request));
      Route withLogin = null;
      AtomicReference<@Nullable HttpResponse> refusal = new AtomicReference<>();
      long pause;
      try {
        if (!reused) {
          connector.connect(call, connection, route, refusal::set);
        }
        Response response =
            new Http1Exchange(call, connection, connection.http1(), request, route).run();
        if (!askedForLogin && route.isRelayed() && request.isRepeatable()) {
          withLogin = logins.answerProxy(request, route, response.head());
        }
        pause = retries.after(call, response);
        if (withLogin == null && pause == RetryPolicy.NO) {
          return response;
        }
        response.body().close();
      } catch (IOException failure) {
        call.discard();
        if (!askedForLogin) {
          withLogin = logins.answerProxy(request, route, refusal.get());
        }
        pause = retries.after(call, request, failure, reused);
        if (withLogin == null && pause == RetryPolicy.NO) {
          throw failure;
        }
      }
      if (withLogin != null) {
        askedForLogin = true;
        route = withLogin;
      } else {
        call.pause(pause);
        call.countRetry();
      }
    }
  }

  private Request withCookies(Request request) throws IOException {
    if (cookies == null) {
      return request;
    }
    List<String> values = new ArrayList<>();
    cookies
        .get(request.uri(), Map.of())
        .forEach(
            (name, found) -> {
              if (name.equalsIgnoreCase("Cookie")) {
                values.addAll(found);
              }
            });
    if (values.isEmpty()) {
      return request;
    }
    request.headers().stream()
        .filter(header -> header.getName().equalsIgnoreCase("Cookie"))
        .forEach(header -> values.add(header.getValue()));
    return request.with("Cookie", String.join("; ", values));
  }
}
