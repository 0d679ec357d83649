package dev.cistern.http.internal.exec;

import dev.cistern.http.internal.call.Headers;
import dev.cistern.http.internal.call.HttpCall;
import dev.cistern.http.internal.call.NotProcessedException;
import dev.cistern.http.internal.call.Origin;
import dev.cistern.http.internal.call.Request;
import dev.cistern.http.internal.call.Response;
import dev.cistern.http.internal.call.Route;
import dev.cistern.http.internal.connection.RouteConnector;
import dev.cistern.http.internal.connection.RouteSelector;
import dev.cistern.http.internal.connection.Transport;
import java.io.IOException;
import java.net.CookieHandler;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.hc.core5.http.HttpResponse;
import org.jspecify.annotations.Nullable;

/**
 * The attempts of one call, through redirects, logins and retries. It never waits between two of
 * them: its driver borrows the connection and pauses, with or without a thread.
 */
final class Attempts {
  /** The parts that a client's calls share. */
  record Policies(
      @Nullable CookieHandler cookies,
      RouteSelector routes,
      RouteConnector connector,
      BasicAuth logins,
      RetryPolicy retries) {}

  /** Statuses that say that the server has not acted on the request. */
  private static final Set<Integer> TURNED_AWAY = Set.of(307, 308, 401, 407, 429);

  /** Statuses that a repeated write gets if the first one took effect. */
  private static final Set<Integer> ALREADY_DONE = Set.of(404, 409, 410, 412);

  private final Policies policies;
  private final HttpCall call;
  private final CallOptions options;
  private final Origin firstOrigin;

  private Request asked;
  private Request request;
  private Route route;
  private @Nullable Response previous;
  private boolean askedForLogin;
  private boolean mayHaveRun;
  private int unprocessed;
  private long pause;
  private boolean isRetry;

  Attempts(Policies policies, HttpCall call, Request first, CallOptions options)
      throws IOException {
    this.policies = policies;
    this.call = call;
    this.options = options;
    this.firstOrigin = first.origin();
    moveOnTo(first);
  }

  /** Begins the next attempt, and returns the route on which it needs a connection. */
  Route begin() {
    if (isRetry) {
      call.countRetry();
    }
    isRetry = false;
    pause = 0;
    call.beginAttempt(request, route);
    return route;
  }

  /** Returns how long to pause before the next attempt, in nanoseconds. */
  long pause() {
    return pause;
  }

  /** Returns the final response, or null if the connection is given up and an attempt follows. */
  @Nullable Response run(Transport transport) throws IOException {
    call.check();
    boolean reused =
        transport.isConnected()
            && (!transport.connection().mayBeClosing()
                || policies.retries.canRepeat(call, request));
    AtomicReference<@Nullable HttpResponse> refusal = new AtomicReference<>();
    Response response;
    try {
      if (!reused) {
        policies.connector.connect(call, transport.connection(), route, refusal::set);
      }
      response = transport.exchange(call, request, route);
    } catch (IOException failure) {
      if (!reused && !call.isAborted()) {
        policies.connector.noteFailure(transport.connection());
      }
      call.discard();
      if (!recover(failure, refusal.get(), reused)) {
        throw failure;
      }
      return null;
    }
    response = response.after(previous);
    if (leadsOn(response)) {
      response.body().close();
      return null;
    }
    call.headersReceived();
    return response;
  }

  /** Returns whether another attempt follows the response. */
  private boolean leadsOn(Response response) throws IOException {
    try {
      return repeat(response) || follow(response);
    } catch (IOException failure) {
      throw call.failOn(response.status(), failure);
    }
  }

  private boolean recover(IOException failure, @Nullable HttpResponse refusal, boolean reused)
      throws IOException {
    if (failure instanceof NotProcessedException refused) {
      route = refused.needsHttp1() ? route.withoutHttp2() : route;
      call.markTurnedAway();
      pause = RetryPolicy.afterUnprocessed(call, request, unprocessed++);
      return pause != RetryPolicy.NO;
    }
    return logInToProxy(refusal) || retry(policies.retries.after(call, request, failure, reused));
  }

  /** Returns whether the same request is to be sent again. */
  private boolean repeat(Response response) throws IOException {
    int status = response.status();
    if (mayHaveRun && ALREADY_DONE.contains(status)) {
      throw new IOException("an earlier attempt of its own may have caused that status");
    }
    if (TURNED_AWAY.contains(status)) {
      call.markTurnedAway();
    }
    return (route.isRelayed() && request.canSendAgain() && logInToProxy(response.head()))
        || retry(policies.retries.after(call, response));
  }

  private boolean retry(long after) {
    pause = after;
    isRetry = after != RetryPolicy.NO;
    mayHaveRun |= isRetry && call.isAttemptSent() && !request.isSafe() && !hasIdempotencyKey();
    return isRetry;
  }

  /** With a key, the server gives a repeat the first attempt's answer. */
  private boolean hasIdempotencyKey() {
    return request.header("Idempotency-Key") != null;
  }

  private boolean logInToProxy(@Nullable HttpResponse answer) throws IOException {
    Route withLogin = askedForLogin ? null : policies.logins.answerProxy(request, route, answer);
    if (withLogin != null) {
      askedForLogin = true;
      route = withLogin;
    }
    return withLogin != null;
  }

  /** Returns whether the response leads to another request. */
  private boolean follow(Response response) throws IOException {
    if (policies.cookies != null) {
      policies.cookies.put(asked.uri(), Headers.toMap(List.of(response.head().getHeaders())));
    }
    Request next = RedirectPolicy.next(call, asked, response, options);
    if (next != null) {
      call.countRedirect();
    } else if (asked.origin().equals(firstOrigin)) {
      // Only for the origin that the caller chose: many authenticators answer whoever asks.
      next = policies.logins.answerServer(asked, response);
    }
    if (next != null) {
      previous = response;
      mayHaveRun &= !next.isSafe();
      moveOnTo(next);
    }
    return next != null;
  }

  private void moveOnTo(Request next) throws IOException {
    asked = next;
    request = withCookies(next);
    route = policies.routes.route(request, options.http2());
    askedForLogin = false;
    pause = 0;
  }

  private Request withCookies(Request request) throws IOException {
    CookieHandler cookies = policies.cookies;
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
