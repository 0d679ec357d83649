package dev.cistern.benchmarks.http;

import dev.cistern.http.CisternHttpClient;
import dev.cistern.http.TrustedRoots;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import okhttp3.ConnectionPool;
import okhttp3.OkHttpClient;
import okhttp3.Protocol;
import okhttp3.Request;
import okhttp3.Response;
import org.apache.hc.client5.http.classic.methods.HttpGet;
import org.apache.hc.client5.http.config.ConnectionConfig;
import org.apache.hc.client5.http.impl.classic.CloseableHttpClient;
import org.apache.hc.client5.http.impl.classic.HttpClients;
import org.apache.hc.client5.http.impl.io.PoolingHttpClientConnectionManagerBuilder;
import org.apache.hc.core5.http.ClassicHttpResponse;
import org.apache.hc.core5.http.io.entity.EntityUtils;
import org.apache.hc.core5.util.Timeout;

/**
 * Each contender, with HTTP/2 for an https URI and else HTTP/1.1, room for every thread, and the
 * time limits that it offers.
 */
final class Clients {
  static final String SEND = "Cistern `send`";
  static final String VIEW = "Cistern `apache()`, `execute` with a handler";
  static final String VIEW_OPEN = "Cistern `apache()`, `executeOpen` as Spring calls it";
  static final String JDK = "JDK";
  static final String OKHTTP = "OkHttp";
  static final String APACHE = "Apache, `execute` with a handler";
  static final String RAW = "Raw socket loop";

  private static final Duration LIMIT = Duration.ofSeconds(30);
  private static final int CONNECTIONS = 20;

  private Clients() {}

  /** Returns what GETs the URI and gives the body. Clients last as long as their fork. */
  static Callable<byte[]> open(String contender, URI uri) {
    HttpRequest request = HttpRequest.newBuilder(uri).timeout(LIMIT).build();
    return switch (contender) {
      case SEND -> sending(CisternHttpClient.newHttpClient(), request);
      case JDK ->
          sending(
              HttpClient.newBuilder()
                  .version(versionOf(uri))
                  .sslContext(TrustedRoots.systemPlus())
                  .build(),
              request);
      case VIEW -> executing(CisternHttpClient.newHttpClient().apache(), uri);
      case VIEW_OPEN -> opening(CisternHttpClient.newHttpClient().apache(), uri);
      case APACHE -> executing(stockApache(), uri);
      case OKHTTP -> okHttp(uri);
      case RAW -> {
        ThreadLocal<RawSocket> sockets = ThreadLocal.withInitial(() -> new RawSocket(uri));
        yield () -> sockets.get().get();
      }
      default -> throw new IllegalArgumentException(contender);
    };
  }

  private static Callable<byte[]> sending(HttpClient client, HttpRequest request) {
    HttpClient.Version wanted = versionOf(request.uri());
    return () -> {
      HttpResponse<byte[]> response = client.send(request, BodyHandlers.ofByteArray());
      expect(response.version() == wanted);
      return response.body();
    };
  }

  private static HttpClient.Version versionOf(URI uri) {
    return uri.getScheme().equals("https")
        ? HttpClient.Version.HTTP_2
        : HttpClient.Version.HTTP_1_1;
  }

  private static void expect(boolean rightProtocol) {
    if (!rightProtocol) {
      throw new IllegalStateException("Another protocol was negotiated");
    }
  }

  private static Callable<byte[]> executing(CloseableHttpClient client, URI uri) {
    return () ->
        client.execute(new HttpGet(uri), reply -> EntityUtils.toByteArray(reply.getEntity()));
  }

  /** As Spring calls it. The caller could forget to close, so the client notes the call site. */
  private static Callable<byte[]> opening(CloseableHttpClient client, URI uri) {
    return () -> {
      try (ClassicHttpResponse reply = client.executeOpen(null, new HttpGet(uri), null)) {
        return EntityUtils.toByteArray(reply.getEntity());
      }
    };
  }

  private static CloseableHttpClient stockApache() {
    return HttpClients.custom()
        .setConnectionManager(
            PoolingHttpClientConnectionManagerBuilder.create()
                .setMaxConnPerRoute(CONNECTIONS)
                .setDefaultConnectionConfig(
                    ConnectionConfig.custom().setSocketTimeout(Timeout.of(LIMIT)).build())
                .build())
        .disableCookieManagement()
        .disableContentCompression()
        .build();
  }

  private static Callable<byte[]> okHttp(URI uri) {
    OkHttpClient client =
        new OkHttpClient.Builder()
            .callTimeout(LIMIT)
            .sslSocketFactory(
                TrustedRoots.systemPlus().getSocketFactory(), TrustedRoots.trustManager())
            .connectionPool(new ConnectionPool(CONNECTIONS, 5, TimeUnit.MINUTES))
            .build();
    Request request = new Request.Builder().url(uri.toString()).build();
    return () -> {
      try (Response response = client.newCall(request).execute()) {
        expect((response.protocol() == Protocol.HTTP_2) == request.isHttps());
        return response.body().bytes();
      }
    };
  }
}
