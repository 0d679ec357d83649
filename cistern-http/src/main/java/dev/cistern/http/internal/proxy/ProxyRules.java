package dev.cistern.http.internal.proxy;

import dev.cistern.http.internal.socket.HostNames;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Properties;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The proxy settings of a process, read once. A setting that cannot be used is logged at the start,
 * and fails exactly the requests that it governs: they never go direct instead.
 */
public final class ProxyRules {
  private static final Logger LOG = LoggerFactory.getLogger("dev.cistern.http.Proxies");
  private static final String NON_PROXY_HOSTS = "http.nonProxyHosts";

  /** The proxy, or null for a direct connection, and the rule that said so. */
  public record Choice(@Nullable ProxyUrl proxy, String reason) {}

  private record Variable(String name, String value) {}

  /** The setting that governs a scheme, with either its proxy or what is wrong with it. */
  private record Source(
      String name, boolean property, @Nullable ProxyUrl proxy, @Nullable String fault) {}

  private static final Choice UNSET = new Choice(null, "no proxy is set for this scheme");

  private final @Nullable Source http;
  private final @Nullable Source https;
  private final String noProxyName;
  private final NoProxyList noProxy;
  private final NoProxyList nonProxyHosts;
  private final boolean proxyLoopback;

  /** Reads the settings. */
  public ProxyRules(Function<String, @Nullable String> env, Properties system) {
    http = source("http", env, system);
    https = source("https", env, system);
    Variable list = variable(env, "no_proxy");
    noProxyName = list == null ? "no_proxy" : list.name;
    noProxy = NoProxyList.ofVariable(list == null ? "" : list.value);
    String hosts = system.getProperty(NON_PROXY_HOSTS);
    nonProxyHosts = NoProxyList.ofProperty(hosts == null ? "" : hosts);
    // An empty property is how the JDK is told to proxy loopback.
    proxyLoopback = noProxy.proxiesLoopback() || "".equals(hosts);
  }

  /**
   * Chooses for a host, given without brackets.
   *
   * @throws IllegalArgumentException if the setting that applies cannot be used
   */
  public Choice choose(boolean secure, String host, int port) {
    Source source = secure ? https : http;
    if (source == null) {
      return UNSET;
    }
    NoProxyList.Target target = NoProxyList.Target.of(host, port);
    if (!proxyLoopback && target.isLoopback()) {
      return new Choice(null, "loopback is direct unless no_proxy has <-loopback>");
    }
    String entry = nonProxyHosts.match(target);
    if (entry != null) {
      return new Choice(null, "-D" + NON_PROXY_HOSTS + " has the entry " + entry);
    }
    entry = source.property ? null : noProxy.match(target);
    if (entry != null) {
      return new Choice(null, noProxyName + " has the entry " + entry);
    }
    if (source.fault != null) {
      throw new IllegalArgumentException(source.fault);
    }
    return new Choice(source.proxy, source.name + " is set, and nothing exempts this host");
  }

  /** Returns the usable proxies, the one for https first if {@code secure}. */
  public List<ProxyUrl> proxies(boolean secure) {
    return (secure ? Stream.of(https, http) : Stream.of(http, https))
        .filter(Objects::nonNull)
        .map(Source::proxy)
        .filter(Objects::nonNull)
        .toList();
  }

  private static @Nullable Source source(
      String scheme, Function<String, @Nullable String> env, Properties system) {
    for (String prefix : List.of(scheme + ".proxy", "proxy")) {
      if (!system.getProperty(prefix + "Host", "").isBlank()) {
        int defaultPort = scheme.equals("https") ? 443 : 80;
        return read(
            "-D" + prefix + "Host", true, () -> fromProperties(prefix, system, defaultPort));
      }
    }
    if (!system.getProperty("socksProxyHost", "").isBlank()) {
      String name = "-DsocksProxyHost";
      return read(
          name,
          true,
          () -> {
            throw ProxyUrl.unsupported(name, "SOCKS");
          });
    }
    Variable own = variable(env, scheme + "_proxy");
    Variable found = own != null ? own : variable(env, "all_proxy");
    return found == null
        ? null
        : read(found.name, false, () -> ProxyUrl.parse(found.name, found.value));
  }

  private static Source read(String name, boolean property, Supplier<ProxyUrl> parser) {
    try {
      return new Source(name, property, parser.get(), null);
    } catch (IllegalArgumentException bad) {
      LOG.warn("{} Requests that need this proxy will fail.", bad.getMessage());
      return new Source(name, property, null, bad.getMessage());
    }
  }

  private static ProxyUrl fromProperties(String prefix, Properties system, int defaultPort) {
    String host = HostNames.unbracketed(system.getProperty(prefix + "Host").strip());
    if (!host.matches("[\\w.-]+") && HostNames.parse(host) == null) {
      throw new IllegalArgumentException(
          "-D%1$sHost is not a host name. Give the name alone, and the port as -D%1$sPort."
              .formatted(prefix));
    }
    String digits = system.getProperty(prefix + "Port", "").strip();
    return new ProxyUrl(
        false,
        host,
        digits.isEmpty() ? defaultPort : ProxyUrl.port("-D" + prefix + "Port", digits),
        system.getProperty(prefix + "User"),
        system.getProperty(prefix + "Password", ""));
  }

  private static @Nullable Variable variable(Function<String, @Nullable String> env, String name) {
    String upperName = name.toUpperCase(Locale.ROOT);
    // Under CGI, a request's "Proxy" header arrives as HTTP_PROXY.
    boolean forgeable = name.equals("http_proxy") && env.apply("REQUEST_METHOD") != null;
    String lower = clean(env.apply(name));
    String upper = forgeable ? "" : clean(env.apply(upperName));
    if (lower.isEmpty()) {
      return upper.isEmpty() ? null : new Variable(upperName, upper);
    }
    if (!upper.isEmpty() && !upper.equals(lower)) {
      LOG.warn("{} and {} differ, and {} is used. Unset one of them.", name, upperName, name);
    }
    return new Variable(name, lower);
  }

  /** Env files and Windows' "set" keep the quotes and line ends that a shell would remove. */
  private static String clean(@Nullable String value) {
    return value == null ? "" : value.strip().replaceAll("^([\"'])(.*)\\1$", "$2").strip();
  }
}
