package dev.cistern.http;

import java.io.IOException;
import java.net.CookieHandler;
import java.net.http.HttpClient.Redirect;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Takes a call to its final response, through redirects, logins and retries. */
final class Transport {
  private final @Nullable CookieHandler cookies;
  private final HostPools pools;
  private final Dialer dialer;
  private final Logins logins;
  private final Retries retries;

  Transport(Settings settings, HostPools pools, Dialer dialer) {
    this.cookies = settings.cookies();
    this.pools = pools;
    this.dialer = dialer;
    this.logins = new Logins(settings);
    this.retries = new Retries(settings.retries());
  }

  /** Returns the response with its body unread. On any failure the call has been aborted. */
  Response execute(Call call, Request first, Redirect policy) throws IOException {
    try {
      return follow(call, first, policy);
    } catch (IOException e) {
      throw call.fail(e);
    } catch (RuntimeException | Error e) {
      call.abort(new IOException(e));
      throw e;
    }
  }

  private Response follow(Call call, Request first, Redirect policy) throws IOException {
    Request request = first;
    Response previous = null;
    while (true) {
      Response response = retrying(call, withCookies(request)).after(previous);
      if (cookies != null) {
        cookies.put(request.uri(), JdkResponse.headerMap(response.head()));
      }
      Request next = Redirects.next(call, request, response, policy);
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

  private Response retrying(Call call, Request request) throws IOException {
    Route route = logins.route(request);
    boolean askedForLogin = false;
    while (true) {
      call.aim(request, route);
      Connection connection = pools.borrow(call, route);
      boolean reused =
          connection.isConnected()
              && (!connection.isDoubtful() || retries.canRepeat(call, request));
      Route withLogin = null;
      long pause;
      try {
        if (!reused) {
          dialer.connect(call, connection, route);
        }
        Response response = new Exchange(call, connection, request, route).run();
        if (!askedForLogin && route.isRelayed() && request.isRepeatable()) {
          withLogin = logins.answerProxy(request, route, Logins.proxyRealm(response.head()));
        }
        pause = retries.after(call, response);
        if (withLogin == null && pause == Retries.NO) {
          return response;
        }
        response.body().close();
      } catch (IOException failure) {
        call.discard();
        if (!askedForLogin && failure instanceof ProxyException refusal) {
          withLogin = logins.answerProxy(request, route, refusal.realm());
        }
        pause = retries.after(call, request, failure, reused);
        if (withLogin == null && pause == Retries.NO) {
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
