package dev.cistern.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cistern.http.proxy.ProxyUrl;
import java.io.IOException;
import java.net.Authenticator;
import java.net.Authenticator.RequestorType;
import java.net.InetSocketAddress;
import java.net.PasswordAuthentication;
import java.net.Proxy;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.hc.core5.http.Header;
import org.apache.hc.core5.http.HttpResponse;
import org.jspecify.annotations.Nullable;

/**
 * Chooses each request's route, and answers Basic challenges. A proxy's login is the client's own
 * and is remembered; a server's is asked for each time, so it never serves another caller.
 */
final class Logins {
  static final String PROXY_AUTHORIZATION = "Proxy-Authorization";

  private static final Pattern BASIC =
      Pattern.compile("(?i)(?:^|,) ?basic(?: +realm=\"?([^\"]*)| |,|$)");

  private final Settings settings;
  private final Map<ProxyUrl, String> learned = new ConcurrentHashMap<>();

  Logins(Settings settings) {
    this.settings = settings;
  }

  Route route(Request request) throws IOException {
    ProxyUrl proxy = proxy(request);
    if (proxy == null) {
      return new Route(request.origin(), null, null);
    }
    String login = request.header(PROXY_AUTHORIZATION);
    if (login == null) {
      login = learned.get(proxy);
    }
    if (login == null && proxy.user() != null) {
      login = basic(proxy.user(), proxy.password());
    }
    return new Route(request.origin(), proxy, login);
  }

  /** Returns the route with a login that has not been refused yet, or null. */
  @Nullable Route answerProxy(Request request, Route route, @Nullable String realm)
      throws IOException {
    ProxyUrl proxy = route.proxy();
    if (proxy == null || realm == null || request.header(PROXY_AUTHORIZATION) != null) {
      return null;
    }
    String login = ask(request, proxy.host(), proxy.port(), realm, RequestorType.PROXY);
    if (login == null || login.equals(route.proxyLogin())) {
      return null;
    }
    learned.put(proxy, login);
    return new Route(route.origin(), proxy, login);
  }

  /** Returns the request with a login, or null if there is nothing new to try. */
  @Nullable Request answerServer(Request request, Response response) throws IOException {
    if (response.status() != 401
        || request.header("Authorization") != null
        || !request.isRepeatable()
        || ResponseSource.of(response) == ResponseSource.PROXY) {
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

  /** Returns the realm if the response is a proxy's demand for a Basic login. */
  static @Nullable String proxyRealm(HttpResponse head) {
    return head.getCode() == 407 ? realm(head, "Proxy-Authenticate") : null;
  }

  private @Nullable ProxyUrl proxy(Request request) throws IOException {
    List<Proxy> choices;
    try {
      if (settings.proxies() instanceof Proxies proxies) {
        return proxies.proxyFor(request.origin());
      }
      choices = settings.proxies().select(request.uri());
    } catch (IllegalArgumentException badSetting) {
      throw new IOException(badSetting.getMessage(), badSetting);
    }
    if (choices.isEmpty() || choices.get(0).type() == Proxy.Type.DIRECT) {
      return null;
    }
    if (choices.get(0).type() != Proxy.Type.HTTP) {
      throw new IOException("The ProxySelector chose a SOCKS proxy. Only HTTP ones are supported.");
    }
    InetSocketAddress address = (InetSocketAddress) choices.get(0).address();
    return new ProxyUrl(false, address.getHostString(), address.getPort(), null, "");
  }

  private @Nullable String ask(
      Request request, String host, int port, String realm, RequestorType type) throws IOException {
    Authenticator authenticator = settings.authenticator();
    if (authenticator == null) {
      return null;
    }
    String scheme = request.origin().scheme();
    PasswordAuthentication login =
        Authenticator.requestPasswordAuthentication(
            authenticator, host, null, port, scheme, realm, "Basic", request.uri().toURL(), type);
    return login == null ? null : basic(login.getUserName(), new String(login.getPassword()));
  }

  private static @Nullable String realm(HttpResponse head, String name) {
    for (Header challenge : head.getHeaders(name)) {
      Matcher basic = BASIC.matcher(challenge.getValue());
      if (basic.find()) {
        return basic.group(1) == null ? "" : basic.group(1);
      }
    }
    return null;
  }

  private static String basic(String user, String password) {
    return "Basic " + Base64.getEncoder().encodeToString((user + ":" + password).getBytes(UTF_8));
  }
}
