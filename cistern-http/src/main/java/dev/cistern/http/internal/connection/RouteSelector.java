package dev.cistern.http.internal.connection;

import dev.cistern.http.internal.call.ClientConfig;
import dev.cistern.http.internal.call.Headers;
import dev.cistern.http.internal.call.Origin;
import dev.cistern.http.internal.call.Request;
import dev.cistern.http.internal.call.Route;
import dev.cistern.http.internal.proxy.ProxyRules;
import dev.cistern.http.internal.proxy.ProxyUrl;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Chooses each request's proxy, and remembers the logins that proxies have asked for. */
public final class RouteSelector {
  private final ClientConfig config;
  private final Map<ProxyUrl, String> learned = new ConcurrentHashMap<>();

  public RouteSelector(ClientConfig config) {
    this.config = config;
  }

  public Route route(Request request, boolean http2) throws IOException {
    boolean offersHttp2 = http2 && request.origin().secure() && !needsOwnConnection(request);
    ProxyUrl proxy = proxy(request);
    if (proxy == null) {
      return new Route(request.origin(), null, null, offersHttp2);
    }
    String login = request.header(Headers.PROXY_AUTHORIZATION);
    if (login == null) {
      login = learned.get(proxy);
    }
    if (login == null && proxy.user() != null) {
      login = Headers.basic(proxy.user(), proxy.password());
    }
    return new Route(request.origin(), proxy, login, offersHttp2);
  }

  /** Returns the route with this proxy login, which later requests use too. */
  public Route learn(Route route, ProxyUrl proxy, String login) {
    learned.put(proxy, login);
    return new Route(route.origin(), proxy, login, route.offersHttp2());
  }

  private static boolean needsOwnConnection(Request request) {
    return request.logsInConnection() || request.method().equals("CONNECT");
  }

  private @Nullable ProxyUrl proxy(Request request) throws IOException {
    List<Proxy> choices;
    try {
      ProxyRules rules = config.proxyRules();
      if (rules != null) {
        Origin origin = request.origin();
        return rules.choose(origin.secure(), origin.host(), origin.port()).proxy();
      }
      choices = config.proxies().select(request.uri());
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
}
