package dev.cistern.http.internal.exec;

import dev.cistern.http.internal.call.ClientConfig;
import dev.cistern.http.internal.call.Headers;
import dev.cistern.http.internal.call.Origin;
import dev.cistern.http.internal.call.Request;
import dev.cistern.http.internal.call.Response;
import dev.cistern.http.internal.call.ResponseOrigin;
import dev.cistern.http.internal.call.Route;
import dev.cistern.http.internal.connection.RouteSelector;
import dev.cistern.http.internal.proxy.ProxyUrl;
import java.io.IOException;
import java.net.Authenticator;
import java.net.Authenticator.RequestorType;
import java.net.PasswordAuthentication;
import java.util.List;
import java.util.Objects;
import org.apache.hc.client5.http.auth.AuthChallenge;
import org.apache.hc.client5.http.auth.ChallengeType;
import org.apache.hc.client5.http.impl.auth.AuthChallengeParser;
import org.apache.hc.core5.http.Header;
import org.apache.hc.core5.http.HttpResponse;
import org.apache.hc.core5.http.NameValuePair;
import org.apache.hc.core5.http.ParseException;
import org.apache.hc.core5.http.message.ParserCursor;
import org.jspecify.annotations.Nullable;

/**
 * Answers Basic challenges. A proxy's login is the client's own and is remembered; a server's is
 * asked for each time, so it never serves another caller.
 */
final class BasicAuth {

  private final ClientConfig config;
  private final RouteSelector routes;

  BasicAuth(ClientConfig config, RouteSelector routes) {
    this.routes = routes;
    this.config = config;
  }

  /** Returns the route with a login that has not been refused yet, or null. */
  @Nullable Route answerProxy(Request request, Route route, @Nullable HttpResponse answer)
      throws IOException {
    String realm =
        answer == null || answer.getCode() != 407 ? null : realm(answer, "Proxy-Authenticate");
    ProxyUrl proxy = route.proxy();
    if (proxy == null || realm == null || request.header(Headers.PROXY_AUTHORIZATION) != null) {
      return null;
    }
    String login = ask(request, proxy.host(), proxy.port(), realm, RequestorType.PROXY);
    if (login == null || login.equals(route.proxyLogin())) {
      return null;
    }
    return routes.learn(route, proxy, login);
  }

  /** Returns the request with a login, or null if there is nothing new to try. */
  @Nullable Request answerServer(Request request, Response response) throws IOException {
    if (response.status() != 401
        || request.header("Authorization") != null
        || !request.canSendAgain()
        || ResponseOrigin.of(response) == ResponseOrigin.PROXY) {
      return null;
    }
    String realm = realm(response.head(), "WWW-Authenticate");
    Origin origin = request.origin();
    String login =
        realm == null
            ? null
            : ask(request, origin.host(), origin.port(), realm, RequestorType.SERVER);
    return login == null ? null : request.with("Authorization", login);
  }

  private @Nullable String ask(
      Request request, String host, int port, String realm, RequestorType type) throws IOException {
    Authenticator authenticator = config.authenticator();
    if (authenticator == null) {
      return null;
    }
    String scheme = request.origin().scheme();
    PasswordAuthentication login =
        Authenticator.requestPasswordAuthentication(
            authenticator, host, null, port, scheme, realm, "Basic", request.uri().toURL(), type);
    return login == null
        ? null
        : Headers.basic(login.getUserName(), new String(login.getPassword()));
  }

  private static @Nullable String realm(HttpResponse head, String name) {
    for (Header challenge : head.getHeaders(name)) {
      String text = challenge.getValue();
      try {
        for (AuthChallenge parsed :
            AuthChallengeParser.INSTANCE.parse(
                ChallengeType.TARGET, text, new ParserCursor(0, text.length()))) {
          if (parsed.getSchemeName().equalsIgnoreCase("Basic")) {
            return realm(parsed);
          }
        }
      } catch (ParseException malformed) {
        if (text.regionMatches(true, 0, "Basic ", 0, 6)) {
          return "";
        }
      }
    }
    return null;
  }

  private static String realm(AuthChallenge challenge) {
    List<NameValuePair> parameters = Objects.requireNonNullElse(challenge.getParams(), List.of());
    return parameters.stream()
        .filter(pair -> pair.getName().equalsIgnoreCase("realm") && pair.getValue() != null)
        .map(NameValuePair::getValue)
        .findFirst()
        .orElse("");
  }
}
