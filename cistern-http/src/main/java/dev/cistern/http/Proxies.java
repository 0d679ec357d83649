package dev.cistern.http;

import dev.cistern.http.internal.call.Origin;
import dev.cistern.http.internal.proxy.ProxyRules;
import dev.cistern.http.internal.proxy.ProxyUrl;
import java.io.IOException;
import java.net.Authenticator;
import java.net.Authenticator.RequestorType;
import java.net.InetSocketAddress;
import java.net.PasswordAuthentication;
import java.net.Proxy;
import java.net.ProxySelector;
import java.net.SocketAddress;
import java.net.URI;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Properties;
import org.jspecify.annotations.Nullable;

/**
 * Chooses proxies by {@code http_proxy}, {@code https_proxy}, {@code all_proxy} and {@code
 * no_proxy}, in either case, and by the JVM's proxy properties, which win. It is {@link
 * CisternHttpClient}'s default, and serves any client that takes a {@link ProxySelector}.
 *
 * <p>Loopback hosts are direct, unless {@code no_proxy} has the entry {@code <-loopback>}. Settings
 * are read once, and choosing never resolves a name.
 */
public final class Proxies extends ProxySelector {
  private final ProxyRules rules;

  private Proxies(ProxyRules rules) {
    this.rules = rules;
  }

  /** Reads this process's environment and system properties. */
  public static Proxies fromEnvironment() {
    return new Proxies(new ProxyRules(System::getenv, System.getProperties()));
  }

  /** Reads the given environment and system properties. */
  public static Proxies from(Map<String, String> env, Properties system) {
    return new Proxies(new ProxyRules(env::get, system));
  }

  /**
   * Returns the one proxy for the URI, or {@link Proxy#NO_PROXY}.
   *
   * @throws IllegalArgumentException if the setting that applies is malformed or names a SOCKS
   *     proxy; or an {@code https://} proxy, which {@link Proxy} cannot express and only {@link
   *     CisternHttpClient} can use
   */
  @Override
  public List<Proxy> select(URI uri) {
    ProxyUrl proxy = choose(uri).proxy();
    if (proxy == null) {
      return List.of(Proxy.NO_PROXY);
    }
    if (proxy.tls()) {
      throw new IllegalArgumentException(
          "The proxy %s needs TLS, which is unsupported through a ProxySelector. Use"
                  .formatted(proxy)
              + " CisternHttpClient, or an http:// proxy URL.");
    }
    return List.of(
        new Proxy(Proxy.Type.HTTP, InetSocketAddress.createUnresolved(proxy.host(), proxy.port())));
  }

  /**
   * Says in a line, for people, which proxy the URI gets and by which rule. It holds no login.
   *
   * @throws IllegalArgumentException if the setting that applies is malformed or names a SOCKS
   *     proxy
   */
  public String explain(URI uri) {
    ProxyRules.Choice choice = choose(uri);
    return (choice.proxy() == null ? "direct" : choice.proxy()) + ", because " + choice.reason();
  }

  /**
   * Returns an authenticator that gives each proxy the login from its setting, and gives servers
   * nothing. {@link CisternHttpClient} does not need it.
   */
  public Authenticator authenticator() {
    return new Authenticator() {
      @Override
      protected @Nullable PasswordAuthentication getPasswordAuthentication() {
        if (getRequestorType() != RequestorType.PROXY) {
          return null;
        }
        boolean secure =
            getRequestingURL() != null && getRequestingURL().getProtocol().equals("https");
        for (ProxyUrl proxy : rules.proxies(secure)) {
          if (proxy.user() != null
              && proxy.host().equalsIgnoreCase(getRequestingHost())
              && proxy.port() == getRequestingPort()) {
            return new PasswordAuthentication(proxy.user(), proxy.password().toCharArray());
          }
        }
        return null;
      }
    };
  }

  /** Does nothing: there is no other proxy to turn to. */
  @Override
  public void connectFailed(URI uri, SocketAddress address, IOException failure) {}

  ProxyRules rules() {
    return rules;
  }

  private ProxyRules.Choice choose(URI uri) {
    String scheme = String.valueOf(uri.getScheme()).toLowerCase(Locale.ROOT);
    if (!List.of("http", "https", "ws", "wss").contains(scheme)) {
      // As the JVM's default selector, this one is also asked about every plain socket.
      return new ProxyRules.Choice(null, "only HTTP is proxied");
    }
    Origin origin = Origin.of(scheme.equals("https") || scheme.equals("wss"), uri);
    return rules.choose(origin.secure(), origin.host(), origin.port());
  }
}
