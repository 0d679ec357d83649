package dev.cistern.cli.probe;

import dev.cistern.http.CisternHttpClient;
import dev.cistern.http.Phase;
import dev.cistern.http.Proxies;
import dev.cistern.http.ResponseSource;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.ProxySelector;
import java.net.UnknownHostException;
import java.net.http.HttpClient;
import java.net.http.HttpClient.Version;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.util.Collections;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Sends a request twice through a real client, and writes down what it sees. */
final class Probe {

  private final HttpRequest request;
  private final Proxies proxies;
  private final RecordingTrustManager witness;
  private final ClientCertificates certificates = new ClientCertificates();
  private final Map<Phase, Duration> times =
      Collections.synchronizedMap(new EnumMap<>(Phase.class));
  private volatile Phase lastPhase = Phase.POOL_WAIT;
  private volatile List<String> addresses = List.of();
  private ProbeReport.@Nullable Response response;

  Probe(HttpRequest request, Proxies proxies, RecordingTrustManager witness) {
    this.request = request;
    this.proxies = proxies;
    this.witness = witness;
  }

  ProbeReport run() throws InterruptedException, GeneralSecurityException {
    try (CisternHttpClient client =
        CisternHttpClient.newBuilder()
            .name("probe")
            .proxy(proxies)
            .sslContext(witness.context(certificates))
            .retries(0)
            .resolver(this::resolve)
            .phaseListener(
                (uri, phase, took) -> {
                  times.merge(phase, took, Duration::plus);
                  lastPhase = phase;
                })
            .build()) {
      ProbeReport.Problem problem = fetch(client);
      ProbeReport.Response first = response;
      ProbeReport.Times firstTimes = times();
      ProbeReport.Tls tls = witness.seen();
      ProbeReport.Second second = problem == null ? again(client) : null;
      return new ProbeReport(
          Masks.url(request.uri().toString()),
          problem == null && second != null && second.error() == null,
          route(),
          plainJvm(),
          addresses,
          firstTimes,
          tls,
          protocols(client, first),
          certificates.wasRequested(),
          first,
          second,
          problem);
    }
  }

  private ProbeReport.Protocols protocols(HttpClient client, ProbeReport.@Nullable Response first) {
    boolean secure = "https".equalsIgnoreCase(request.uri().getScheme());
    List<String> offered =
        Stream.of(secure ? client.version() : Version.HTTP_1_1, Version.HTTP_1_1)
            .distinct()
            .map(Probe::name)
            .toList();
    return new ProbeReport.Protocols(offered, first == null ? null : first.protocol());
  }

  private static String name(Version version) {
    return version == Version.HTTP_2 ? "h2" : "http/1.1";
  }

  private ProbeReport.Second again(CisternHttpClient client) throws InterruptedException {
    double setUp = sum(Phase.DNS, Phase.CONNECT, Phase.TUNNEL, Phase.TLS);
    times.clear();
    ProbeReport.Problem problem = fetch(client);
    boolean reused = problem == null && !times.containsKey(Phase.CONNECT);
    return new ProbeReport.Second(reused, times().total(), reused ? setUp : 0, problem);
  }

  private ProbeReport.@Nullable Problem fetch(CisternHttpClient client)
      throws InterruptedException {
    try {
      HttpResponse<InputStream> answer = client.send(request, BodyHandlers.ofInputStream());
      String source = ResponseSource.of(answer).name().toLowerCase(Locale.ROOT);
      Map<String, String> headers = new TreeMap<>();
      answer
          .headers()
          .map()
          .forEach(
              (name, values) ->
                  headers.put(
                      name,
                      values.stream()
                          .map(value -> Masks.header(name, value))
                          .collect(Collectors.joining(", "))));
      response =
          new ProbeReport.Response(answer.statusCode(), name(answer.version()), source, headers);
      try (InputStream body = answer.body()) {
        body.transferTo(OutputStream.nullOutputStream());
      }
      return answer.statusCode() < 400
          ? null
          : new ProbeReport.Problem(source, null, "The status is " + answer.statusCode() + ".");
    } catch (IOException e) {
      return new ProbeReport.Problem(
          blame(),
          lastPhase == Phase.POOL_WAIT ? null : lastPhase.toString(),
          String.valueOf(e.getMessage()));
    }
  }

  /** Names whom the client was dealing with, when there is no response to judge by. */
  private String blame() {
    boolean proxied = route().proxy() != null;
    boolean tunnelled = times.containsKey(Phase.TUNNEL);
    return switch (lastPhase) {
      case POOL_WAIT -> "settings";
      case DNS -> "dns";
      case CONNECT -> proxied ? "proxy" : "origin";
      case TUNNEL -> "proxy";
      case TLS -> proxied && !tunnelled ? "proxy" : "origin";
      default -> proxied && !tunnelled ? "unknown" : "origin";
    };
  }

  private ProbeReport.Route route() {
    try {
      String[] choice = proxies.explain(request.uri()).split(", because ", 2);
      return new ProbeReport.Route(choice[0].equals("direct") ? null : choice[0], choice[1]);
    } catch (IllegalArgumentException unusable) {
      return new ProbeReport.Route(null, String.valueOf(unusable.getMessage()));
    }
  }

  private ProbeReport.Route plainJvm() {
    if (request.uri().getHost() == null) {
      return new ProbeReport.Route(null, "its own client refuses this host name");
    }
    Proxy proxy = ProxySelector.getDefault().select(request.uri()).get(0);
    if (proxy.address() instanceof InetSocketAddress address) {
      String scheme = proxy.type().name().toLowerCase(Locale.ROOT);
      // Someone may have put a whole URL in the host's property.
      return new ProbeReport.Route(
          Masks.url(scheme + "://" + address.getHostString() + ":" + address.getPort()),
          "its system properties say so");
    }
    return new ProbeReport.Route(
        null, "it ignores proxy variables, and no system property sends this host to a proxy");
  }

  private InetAddress[] resolve(String host) throws UnknownHostException {
    InetAddress[] found = InetAddress.getAllByName(host);
    addresses = Stream.of(found).map(InetAddress::getHostAddress).toList();
    return found;
  }

  private ProbeReport.Times times() {
    return new ProbeReport.Times(
        millis(Phase.DNS),
        millis(Phase.CONNECT),
        millis(Phase.TUNNEL),
        millis(Phase.TLS),
        times.containsKey(Phase.RESPONSE_BODY) ? sum(Phase.UPLOAD, Phase.RESPONSE_HEADERS) : null,
        millis(Phase.RESPONSE_BODY),
        sum(EnumSet.complementOf(EnumSet.of(Phase.POOL_WAIT)).toArray(Phase[]::new)));
  }

  private @Nullable Double millis(Phase phase) {
    return times.containsKey(phase) ? sum(phase) : null;
  }

  /** Returns milliseconds, to two places. */
  private double sum(Phase... phases) {
    long nanos =
        Stream.of(phases)
            .mapToLong(phase -> times.getOrDefault(phase, Duration.ZERO).toNanos())
            .sum();
    return Math.round(nanos / 1e4) / 100.0;
  }
}
