package dev.cistern.benchmarks.soak;

import static dev.cistern.testbed.ServerProcess.HOST;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cistern.Scope;
import dev.cistern.http.CisternHttpClient;
import dev.cistern.testbed.Authority;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProxySelector;
import java.net.URI;
import java.net.http.HttpClient.Version;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublisher;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.time.Duration;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;

/** The HTTP side of the load: calls to nginx, on HTTP/1.1 and 2, direct and through tinyproxy. */
final class Web {
  private static final int PER_HOST = 3;
  private static final String ECHO = "/echo/";
  private static final String UPLOAD = "/upload/";
  private static final String FORWARDED = "forwarded by the proxy";

  record Route(String name, CisternHttpClient client, String origin, Version version) {
    String answered() {
      return "HTTP calls answered, " + name;
    }

    HttpRequest.Builder to(String path) {
      return HttpRequest.newBuilder(URI.create(origin + path));
    }
  }

  final List<Route> routes;
  private final Servers servers;
  private final Stopwatch stopwatch;
  private final Findings findings;
  private final AtomicInteger ids = new AtomicInteger();

  Web(Scope owner, Servers servers, Stopwatch stopwatch, Findings findings) {
    this.servers = servers;
    this.stopwatch = stopwatch;
    this.findings = findings;
    var proxy = new InetSocketAddress(InetAddress.getLoopbackAddress(), servers.toTinyproxy.port());
    CisternHttpClient direct = client(owner, CisternHttpClient.Builder.NO_PROXY);
    CisternHttpClient proxied = client(owner, ProxySelector.of(proxy));
    String plain = "http://" + HOST + ":" + servers.toNginx.port();
    String tls = "https://" + HOST + ":" + servers.toNginxTls.port();
    String http2 = "https://" + HOST + ":" + servers.toNginxHttp2.port();
    routes =
        List.of(
            new Route("plain", direct, plain, Version.HTTP_1_1),
            new Route("TLS", direct, tls, Version.HTTP_1_1),
            new Route("HTTP/2", direct, http2, Version.HTTP_2),
            new Route(FORWARDED, proxied, plain, Version.HTTP_1_1),
            new Route("TLS in a tunnel", proxied, tls, Version.HTTP_1_1),
            new Route("HTTP/2 in a tunnel", proxied, http2, Version.HTTP_2));
  }

  private static CisternHttpClient client(Scope owner, ProxySelector proxy) {
    SSLContext tls = Authority.shared().clientContext();
    // By default the JDK keeps 20,480 sessions, which would pass for a leak.
    tls.getClientSessionContext().setSessionCacheSize(32);
    CisternHttpClient client =
        CisternHttpClient.newBuilder()
            .proxy(proxy)
            .sslContext(tls)
            .maxPerHost(PER_HOST)
            .maxTotal(2 * PER_HOST) // So that the routes of a client compete.
            .idleTimeout(Duration.ofSeconds(1))
            .build();
    owner.defer(client::shutdownNow);
    return client;
  }

  void work(Random random) {
    Route route = routes.get(random.nextInt(routes.size()));
    // Tinyproxy cannot forward a chunked request.
    if (random.nextInt(6) == 0 && !route.name().equals(FORWARDED)) {
      upload(route, random);
      return;
    }
    String path = ECHO + ids.incrementAndGet();
    HttpRequest.Builder request = route.to(path);
    if (random.nextBoolean()) {
      request.POST(BodyPublishers.ofByteArray(new byte[random.nextInt(2000)]));
    }
    call(route, request.build(), path, Stopwatch.someLimit(random), random.nextInt(3));
  }

  /** The lengths lie on both sides of the 64 KiB that the client keeps for a second attempt. */
  private void upload(Route route, Random random) {
    int length = random.nextInt(1, random.nextBoolean() ? 2000 : 130_000);
    String method = random.nextInt(4) == 0 ? "POST" : "PUT";
    upload(route, method, oneShot(length), length, Stopwatch.someLimit(random), random.nextInt(3));
    findings.count("one-shot uploads");
  }

  void upload(
      Route route, String method, BodyPublisher body, int length, Duration limit, int style) {
    String name = ids.incrementAndGet() + "/" + length;
    HttpRequest request = route.to(UPLOAD + name).method(method, body).build();
    call(route, request, ECHO + name + "/" + length, limit, style);
  }

  /** A second reader gets only what the first has left. */
  static BodyPublisher oneShot(int length) {
    InputStream once = new ByteArrayInputStream(new byte[length]);
    return BodyPublishers.ofInputStream(() -> once);
  }

  /** Sends in one of three styles: blocking, streaming or asynchronous. */
  void call(Route route, HttpRequest request, String expected, Duration limit, int style) {
    try {
      Answer answer =
          stopwatch.within(
              limit,
              request + ", " + route.name() + ", style " + style,
              () -> send(route.client(), request, style));
      // Uploads pass through nginx twice, so it is a proxy to them.
      if ((answer.status() >= 500 && answer.body().contains("tinyproxy"))
          || (answer.status() == 502 && request.uri().getPath().startsWith(UPLOAD))) {
        findings.count("HTTP calls that a proxy could not forward");
      } else if (answer.equals(new Answer(200, expected, route.version()))) {
        findings.count("HTTP calls answered");
        findings.count(route.answered());
      } else {
        findings.breach(Check.OWN_RESPONSE, request + ", " + route.name() + ", got " + answer);
      }
    } catch (IOException e) {
      findings.count("HTTP calls that failed or were interrupted");
    }
  }

  private record Answer(int status, String body, Version version) {}

  private static Answer send(CisternHttpClient client, HttpRequest request, int style)
      throws IOException {
    try {
      if (style == 0) {
        HttpResponse<InputStream> response = client.send(request, BodyHandlers.ofInputStream());
        try (InputStream body = response.body()) {
          return new Answer(
              response.statusCode(), new String(body.readAllBytes(), UTF_8), response.version());
        }
      }
      HttpResponse<String> response =
          style == 1
              ? client.send(request, BodyHandlers.ofString())
              : client.sendAsync(request, BodyHandlers.ofString()).get();
      return new Answer(response.statusCode(), response.body(), response.version());
    } catch (InterruptedException e) {
      throw new IOException(e);
    } catch (ExecutionException e) {
      if (e.getCause() instanceof IOException failure) {
        throw failure;
      }
      throw new IllegalStateException(e);
    }
  }

  /** Forgets a response whose body is unread. */
  void leak(Random random) {
    try {
      open(routes.get(random.nextInt(routes.size())));
      findings.count("responses leaked");
    } catch (IOException e) {
      findings.count("HTTP calls that failed or were interrupted");
    }
  }

  private InputStream open(Route route) throws IOException {
    return stopwatch.within(
        Duration.ofSeconds(2),
        "opening a stream",
        () -> {
          try {
            return route
                .client()
                .send(route.to("/1k").build(), BodyHandlers.ofInputStream())
                .body();
          } catch (InterruptedException e) {
            throw new IOException(e);
          }
        });
  }

  /** Takes every connection of each route at once, and returns what is amiss. */
  Optional<String> lostCapacity() {
    for (Route route : routes) {
      if (route.client().stats().inUse() != 0) {
        return Optional.of(route.name() + ": still held by " + route.client().holders());
      }
      try (Scope held = new Scope()) {
        for (int i = 0; i < PER_HOST; i++) {
          held.own(open(route));
        }
      } catch (IOException e) {
        return Optional.of(route.name() + ": " + e);
      }
    }
    return Optional.empty();
  }

  void audit() throws IOException {
    BitSet seen = new BitSet();
    try (Stream<String> echoed = servers.nginx.echoed()) {
      // Each line is "METHOD /echo/ID", and for an upload also "/LENGTH MEANT/LENGTH RECEIVED".
      echoed.forEach(
          line -> {
            String[] parts = line.split("/", -1);
            if (parts.length > 3 && !parts[3].equals(parts[4])) {
              findings.breach(Check.WHOLE_UPLOADS, "nginx got " + line);
            }
            if (line.startsWith("POST ")) {
              int id = Integer.parseInt(parts[2]);
              if (seen.get(id)) {
                findings.breach(Check.NO_DOUBLE_POST, "nginx got a second " + line);
              }
              seen.set(id);
            }
          });
    }
    findings.note("POSTs that nginx got", seen.cardinality());
  }
}
