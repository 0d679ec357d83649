package dev.cistern.http.internal.connection;

import dev.cistern.http.Phase;
import dev.cistern.http.ProxyException;
import dev.cistern.http.internal.call.ClientConfig;
import dev.cistern.http.internal.call.Headers;
import dev.cistern.http.internal.call.HttpCall;
import dev.cistern.http.internal.call.IoFailures;
import dev.cistern.http.internal.call.Origin;
import dev.cistern.http.internal.call.Route;
import dev.cistern.http.internal.http1.Http1Codec;
import dev.cistern.http.internal.http1.Http1Connection;
import dev.cistern.http.internal.proxy.ProxyUrl;
import dev.cistern.http.internal.socket.DeadlineSocket;
import dev.cistern.http.internal.socket.HostNames;
import dev.cistern.http.internal.socket.StreamSocket;
import dev.cistern.http.internal.socket.TlsRecordInput;
import dev.cistern.http.internal.spi.Http2Provider;
import dev.cistern.http.internal.tls.ExplainingTrustManager;
import dev.cistern.internal.util.Nanos;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.net.Socket;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.ServiceConfigurationError;
import java.util.ServiceLoader;
import java.util.function.Consumer;
import javax.net.ssl.SNIHostName;
import javax.net.ssl.SNIServerName;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLHandshakeException;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;
import org.apache.hc.client5.http.ssl.DefaultHostnameVerifier;
import org.apache.hc.core5.http.ClassicHttpRequest;
import org.apache.hc.core5.http.ClassicHttpResponse;
import org.apache.hc.core5.http.HttpResponse;
import org.apache.hc.core5.http.message.BasicClassicHttpRequest;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** Connects along a route: DNS, TCP, the proxy's tunnel and TLS. */
public final class RouteConnector {
  /** An address gets at least this long, however many others there are. */
  private static final long MIN_SHARE = 250 * Nanos.MILLI;

  private static final @Nullable Http2Provider HTTP2 = findHttp2();

  private final ClientConfig config;
  private final DnsLookups lookups;
  private final FailedAddresses failed;

  public RouteConnector(ClientConfig config) {
    this.config = config;
    this.failed = new FailedAddresses(config.scheduler());
    this.lookups = new DnsLookups(config);
  }

  /** Returns whether cistern-http2 is there. */
  public static boolean hasHttp2() {
    return HTTP2 != null;
  }

  private static @Nullable Http2Provider findHttp2() {
    try {
      return ServiceLoader.load(Http2Provider.class, Http2Provider.class.getClassLoader())
          .findFirst()
          .orElse(null);
    } catch (ServiceConfigurationError | LinkageError e) {
      LoggerFactory.getLogger("dev.cistern.http.CisternHttpClient")
          .warn(
              "HTTP/2 is off: cistern-http2 needs cistern-http of its own version, and httpcore5-h2 5.3 or later",
              e);
      return null;
    }
  }

  /** If the proxy refuses the tunnel, its answer goes to {@code onRefusal} before the throw. */
  public void connect(
      HttpCall call, PooledConnection connection, Route route, Consumer<HttpResponse> onRefusal)
      throws IOException {
    Origin origin = route.origin();
    ProxyUrl proxy = route.proxy();
    DeadlineSocket tcp =
        proxy == null
            ? connectTcp(call, connection, origin.host(), origin.port())
            : connectTcp(call, connection, proxy.host(), proxy.port());
    // Each silence is limited rather than the whole, since a cold JVM's own part can take seconds.
    tcp.limit(call.expiry(), Math.min(call.limits().connect(), call.limits().silence()));
    Socket socket = tcp.asSocket();
    TlsRecordInput records = null;
    if (proxy != null && proxy.tls()) {
      records = new TlsRecordInput(socket.getInputStream());
      socket = secure(call, socket, records, proxy.host(), proxy.port(), proxyParameters(proxy));
    }
    if (origin.secure()) {
      if (proxy != null) {
        tunnel(call, socket, route, proxy, onRefusal);
      }
      SSLParameters parameters = parameters();
      if (route.offersHttp2()) {
        parameters.setApplicationProtocols(new String[] {"h2", "http/1.1"});
      }
      records = new TlsRecordInput(socket.getInputStream());
      SSLSocket secured = secure(call, socket, records, origin.host(), origin.port(), parameters);
      if (HTTP2 != null && "h2".equals(secured.getApplicationProtocol())) {
        connection.connected(HTTP2.open(tcp, secured, call.scheduler()));
        return;
      }
      connection.connected(
          new Http1Connection(
              tcp, new Http1Codec(secured, records), secured.getSession(), call.scheduler()));
    } else {
      connection.connected(
          new Http1Connection(tcp, new Http1Codec(socket, records), null, call.scheduler()));
    }
    tcp.limit(call.expiry(), call.limits().silence());
  }

  /** Notes that a new connection gave no response, so that the next goes to another address. */
  public void noteFailure(PooledConnection connection) {
    InetSocketAddress address = connection.chosenAddress();
    if (address != null) {
      failed.add(address);
    }
  }

  /** Returns the parameters for a new connection: the caller's, with names always verified. */
  public SSLParameters parameters() {
    SSLParameters given = config.sslParameters();
    SSLParameters parameters =
        given == null ? config.sslContext().getDefaultSSLParameters() : copy(given);
    parameters.setEndpointIdentificationAlgorithm("HTTPS");
    parameters.setApplicationProtocols(new String[] {"http/1.1"});
    return parameters;
  }

  /** The caller's server names are for the origin. */
  private SSLParameters proxyParameters(ProxyUrl proxy) {
    SSLParameters parameters = parameters();
    SNIHostName name = serverName(HostNames.undotted(proxy.host()));
    parameters.setServerNames(name == null ? List.of() : List.of(name));
    return parameters;
  }

  public static SSLParameters copy(SSLParameters from) {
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
  private DeadlineSocket connectTcp(
      HttpCall call, PooledConnection connection, String host, int port) throws IOException {
    List<InetSocketAddress> addresses = failed.order(lookups.resolve(call, host), port);
    call.progress().enter(Phase.CONNECT);
    long end = call.scheduler().nanoTime() + Math.min(call.limits().connect(), call.remaining());
    for (int i = 0; ; i++) {
      long now = call.scheduler().nanoTime();
      long left = end - now;
      long share = Math.min(left, Math.max(MIN_SHARE, left / (addresses.size() - i)));
      DeadlineSocket tcp = connection.newSocket(call.scheduler());
      tcp.limit(now + share, share);
      connection.chose(addresses.size() > 1 ? addresses.get(i) : null);
      try {
        tcp.connect(addresses.get(i), config.localAddress());
        return tcp;
      } catch (IOException e) {
        if (i + 1 == addresses.size()
            || end - call.scheduler().nanoTime() <= 0
            || Thread.currentThread().isInterrupted()) {
          throw e;
        }
        noteFailure(connection);
      }
    }
  }

  private static void tunnel(
      HttpCall call, Socket socket, Route route, ProxyUrl proxy, Consumer<HttpResponse> onRefusal)
      throws IOException {
    call.progress().enter(Phase.TUNNEL);
    String target = route.origin().hostAndPort();
    ClassicHttpRequest connect = new BasicClassicHttpRequest("CONNECT", null, null, target);
    connect.addHeader("Host", target);
    connect.addHeader("User-Agent", Headers.USER_AGENT);
    if (route.proxyLogin() != null) {
      connect.addHeader(Headers.PROXY_AUTHORIZATION, route.proxyLogin());
    }
    Http1Codec codec = new Http1Codec(socket, null);
    codec.writeHead(connect);
    codec.flush();
    ClassicHttpResponse answer = codec.readHead(false);
    int status = answer.getCode();
    if (status >= 300) {
      onRefusal.accept(answer);
      throw new ProxyException(
          "The proxy %s refused a tunnel to %s with %d %s. %s"
              .formatted(proxy, target, status, answer.getReasonPhrase(), advice(status, route)),
          proxy.toString(),
          status);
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

  private SSLSocket secure(
      HttpCall call,
      Socket socket,
      TlsRecordInput records,
      String host,
      int port,
      SSLParameters parameters)
      throws IOException {
    call.progress().enter(Phase.TLS);
    String name = HostNames.undotted(host);
    Socket under = new StreamSocket(socket, records, socket.getOutputStream(), socket);
    SSLSocket secured =
        (SSLSocket) config.sslContext().getSocketFactory().createSocket(under, name, port, true);
    SNIHostName serverName = serverName(name);
    List<SNIServerName> ownNames = parameters.getServerNames();
    if (ownNames == null && serverName != null) {
      parameters.setServerNames(List.of(serverName));
    }
    secured.setSSLParameters(parameters);
    try {
      secured.startHandshake();
    } catch (SSLHandshakeException e) {
      if (ExplainingTrustManager.isUntrusted(e)
          && !IoFailures.has(e, ExplainingTrustManager.UntrustedIssuer.class)) {
        // Only a trust manager sees a chain that it refuses, so the issuer is not known here.
        throw IoFailures.reworded(
            e,
            ("%s. The application's own SSLContext does not trust the chain's issuer, which"
                    + " `cistern probe %s` names. If you trust it, add its certificate to that"
                    + " context's roots, or use TrustedRoots.systemPlus(path).")
                .formatted(e.getMessage(), new Origin(true, host, port)));
      }
      throw e;
    } catch (SSLException e) {
      if (records.isPlaintext()) {
        throw IoFailures.reworded(
            e, "port " + port + " does not speak TLS. Check the port, or use http:// for it");
      }
      throw e;
    }
    verify((X509Certificate) secured.getSession().getPeerCertificates()[0], ownNames, name);
    return secured;
  }

  /**
   * The JDK leaves the name to the trust manager, and a caller's own may not look at it. As there,
   * the certificate may be for the server name that the caller set, or for the host.
   */
  private static void verify(
      X509Certificate certificate, @Nullable List<SNIServerName> ownNames, String host)
      throws SSLException {
    DefaultHostnameVerifier verifier = new DefaultHostnameVerifier();
    if (ownNames != null && !ownNames.isEmpty() && ownNames.get(0) instanceof SNIHostName own) {
      try {
        verifier.verify(own.getAsciiName(), certificate);
        return;
      } catch (SSLException notForThatName) {
        // The host may match.
      }
    }
    verifier.verify(host, certificate);
  }

  /** The JDK by itself sends no name that lacks a dot. */
  private static @Nullable SNIHostName serverName(String host) {
    try {
      return HostNames.parse(host) == null ? new SNIHostName(host) : null;
    } catch (IllegalArgumentException notAllowedInTls) {
      return null;
    }
  }
}
