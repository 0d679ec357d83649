package dev.cistern.http;

import dev.cistern.http.proxy.ProxyUrl;
import dev.cistern.http.socket.Literals;
import dev.cistern.http.socket.Wire;
import dev.cistern.http.trust.ExplainingTrustManager;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.net.Socket;
import java.security.cert.X509Certificate;
import java.util.List;
import javax.net.ssl.SNIHostName;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLHandshakeException;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;
import org.apache.hc.client5.http.ssl.DefaultHostnameVerifier;
import org.apache.hc.core5.http.ClassicHttpRequest;
import org.apache.hc.core5.http.ClassicHttpResponse;
import org.apache.hc.core5.http.message.BasicClassicHttpRequest;
import org.jspecify.annotations.Nullable;

/** Connects along a route: DNS, TCP, the proxy's tunnel and TLS. */
final class Dialer {
  /** An address gets at least this long, however many others there are. */
  private static final long MIN_SHARE = Times.millis(250);

  private final Settings settings;
  private final Lookups lookups;

  Dialer(Settings settings) {
    this.settings = settings;
    this.lookups = new Lookups(settings.resolver());
  }

  void connect(Call call, Connection connection, Route route) throws IOException {
    Origin origin = route.origin();
    ProxyUrl proxy = route.proxy();
    Wire wire =
        proxy == null
            ? reach(call, connection, origin.host(), origin.port())
            : reach(call, connection, proxy.host(), proxy.port());
    // Each silence is limited rather than the whole, since a cold JVM's own part can take seconds.
    wire.limit(call.expiry(), Math.min(call.limits().connect(), call.limits().silence()));
    Socket socket = wire.asSocket();
    if (proxy != null && proxy.tls()) {
      socket = secure(call, socket, proxy.host(), proxy.port());
    }
    if (origin.secure()) {
      if (proxy != null) {
        tunnel(call, socket, route, proxy);
      }
      SSLSocket secured = secure(call, socket, origin.host(), origin.port());
      connection.connected(new Codec(secured), secured.getSession());
    } else {
      connection.connected(new Codec(socket), null);
    }
    wire.limit(call.expiry(), call.limits().silence());
  }

  void close() {
    lookups.close();
  }

  /** Returns the parameters for a new connection: the caller's, with names always verified. */
  SSLParameters parameters() {
    SSLParameters given = settings.sslParameters();
    SSLParameters parameters =
        given == null ? settings.sslContext().getDefaultSSLParameters() : copy(given);
    parameters.setEndpointIdentificationAlgorithm("HTTPS");
    parameters.setApplicationProtocols(new String[] {"http/1.1"});
    return parameters;
  }

  static SSLParameters copy(SSLParameters from) {
    SSLParameters copy = new SSLParameters(from.getCipherSuites(), from.getProtocols());
    copy.setAlgorithmConstraints(from.getAlgorithmConstraints());
    copy.setServerNames(from.getServerNames());
    copy.setUseCipherSuitesOrder(from.getUseCipherSuitesOrder());
    copy.setMaximumPacketSize(from.getMaximumPacketSize());
    return copy;
  }

  /**
   * Tries each address in turn, and splits the time so that a dead one leaves some for the rest.
   */
  private Wire reach(Call call, Connection connection, String host, int port) throws IOException {
    List<InetAddress> addresses = lookups.resolve(call, host);
    call.progress().enter(Phase.CONNECT);
    long end = System.nanoTime() + Math.min(call.limits().connect(), call.remaining());
    for (int i = 0; ; i++) {
      long now = System.nanoTime();
      long left = end - now;
      long share = Math.min(left, Math.max(MIN_SHARE, left / (addresses.size() - i)));
      Wire wire = connection.rewire();
      wire.limit(now + share, share);
      try {
        wire.connect(new InetSocketAddress(addresses.get(i), port), settings.localAddress());
        return wire;
      } catch (IOException e) {
        if (i + 1 == addresses.size()
            || end - System.nanoTime() <= 0
            || Thread.currentThread().isInterrupted()) {
          throw e;
        }
      }
    }
  }

  private static void tunnel(Call call, Socket socket, Route route, ProxyUrl proxy)
      throws IOException {
    call.progress().enter(Phase.TUNNEL);
    String target = route.origin().hostAndPort();
    ClassicHttpRequest connect = new BasicClassicHttpRequest("CONNECT", null, null, target);
    connect.addHeader("Host", target);
    connect.addHeader("User-Agent", Exchange.USER_AGENT);
    if (route.proxyLogin() != null) {
      connect.addHeader(Logins.PROXY_AUTHORIZATION, route.proxyLogin());
    }
    Codec codec = new Codec(socket);
    codec.writeHead(connect);
    codec.flush();
    ClassicHttpResponse answer = codec.readHead(false);
    int status = answer.getCode();
    if (status >= 300) {
      throw new ProxyException(
          "The proxy %s refused a tunnel to %s with %d %s. %s"
              .formatted(proxy, target, status, answer.getReasonPhrase(), advice(status, route)),
          proxy.toString(),
          status,
          Logins.proxyRealm(answer));
    }
    if (codec.hasUnreadInput()) {
      throw new ProtocolException("the proxy sent data of its own into the tunnel");
    }
  }

  private static String advice(int status, Route route) {
    if (status == 407 || status == 401) {
      return route.proxyLogin() == null
          ? "It wants a login: put user:password@ in the proxy's URL, or set an authenticator."
          : "It did not accept the login: check the user and password. Only Basic is supported.";
    }
    return status >= 500
        ? "It probably cannot reach the server."
        : "Have the proxy allow that host and port, or list the host in no_proxy.";
  }

  private SSLSocket secure(Call call, Socket socket, String host, int port) throws IOException {
    call.progress().enter(Phase.TLS);
    String name = Literals.undotted(host);
    SSLSocket secured =
        (SSLSocket) settings.sslContext().getSocketFactory().createSocket(socket, name, port, true);
    SSLParameters parameters = parameters();
    SNIHostName serverName = serverName(name);
    if (parameters.getServerNames() == null && serverName != null) {
      parameters.setServerNames(List.of(serverName));
    }
    secured.setSSLParameters(parameters);
    try {
      secured.startHandshake();
    } catch (SSLHandshakeException e) {
      String message = String.valueOf(e.getMessage());
      if (ExplainingTrustManager.isUntrusted(e)
          && !message.contains(ExplainingTrustManager.ADVICE)) {
        // Only a trust manager sees a chain that it refuses, so the issuer is not known here.
        throw Failures.reworded(
            e,
            ("%s. The application's own SSLContext does not trust the chain's issuer, which"
                    + " `cistern probe %s` names. If you trust it, add its certificate to that"
                    + " context's roots, or use TrustedRoots.systemPlus(path).")
                .formatted(message, new Origin(true, host, port)));
      }
      throw e;
    } catch (SSLException e) {
      // Only its words tell this failure from others.
      if (String.valueOf(e.getMessage()).contains("unrecognized SSL message")) {
        throw Failures.reworded(
            e, "port " + port + " does not speak TLS. Check the port, or use http:// for it");
      }
      throw e;
    }
    // The JDK leaves the name to the trust manager, and a caller's own may not look at it.
    new DefaultHostnameVerifier()
        .verify(name, (X509Certificate) secured.getSession().getPeerCertificates()[0]);
    return secured;
  }

  /** The JDK by itself sends no name that lacks a dot. */
  private static @Nullable SNIHostName serverName(String host) {
    try {
      return Literals.parse(host) == null ? new SNIHostName(host) : null;
    } catch (IllegalArgumentException notAllowedInTls) {
      return null;
    }
  }
}
