package dev.cistern.http;

import static dev.cistern.testbed.http.ScriptedServer.response;
import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cistern.testbed.http.FullBacklog;
import dev.cistern.testbed.http.Peer;
import dev.cistern.testbed.http.ScriptedServer;
import dev.cistern.testbed.http.ScriptedServer.Script;
import java.io.IOException;
import java.net.InetAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpConnectTimeoutException;
import java.net.http.HttpRequest;
import java.net.http.HttpTimeoutException;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Every way for a peer to stall, through every API: the deadline holds and names the phase. */
class StallTest extends HttpTest {
  private static final Duration DEADLINE = ofMillis(400);
  private static final byte[] MORE_THAN_SOCKETS_HOLD = new byte[8 << 20];
  private static final String TUNNEL_OPEN = "HTTP/1.1 200 Connection established\r\n\r\n";

  /** The header of a 16 KiB handshake record. */
  private static final String TLS_RECORD = "\u0016\u0003\u0003@\u0000";

  enum Stall {
    DNS_SLEEPS(Phase.DNS),
    CONNECT_STALLS(Phase.CONNECT),
    PROXY_SILENT(Phase.TUNNEL),
    TUNNEL_ANSWER_DRIPPED(Phase.TUNNEL),
    TUNNEL_OPENS_THEN_SILENCE(Phase.TLS),
    HANDSHAKE_SILENT(Phase.TLS),
    HANDSHAKE_DRIPPED(Phase.TLS),
    UPLOAD_NEVER_READ(Phase.UPLOAD),
    TLS_UPLOAD_NEVER_READ(Phase.UPLOAD),
    SERVER_SILENT(Phase.RESPONSE_HEADERS),
    HEADERS_DRIPPED(Phase.RESPONSE_HEADERS),
    SLOW_REDIRECTS(Phase.RESPONSE_HEADERS),
    BODY_STOPS(Phase.RESPONSE_BODY),
    BODY_DRIPPED(Phase.RESPONSE_BODY),
    TLS_CHUNKS_DRIPPED(Phase.RESPONSE_BODY),
    POOL_EXHAUSTED(Phase.POOL_WAIT);

    final Phase phase;

    Stall(Phase phase) {
      this.phase = phase;
    }
  }

  private final CisternHttpClient.Builder builder = builder().deadline(DEADLINE);

  /** Loads each API's classes, so that no stall is blamed for the time that takes. */
  @BeforeAll
  static void everyApiGetsAndPostsOverTls() throws Exception {
    try (CisternHttpClient client = builder().build();
        ScriptedServer server =
            ScriptedServer.startTls(
                ScriptedServer.answering(
                    request -> response(200, request.method() + request.body())))) {
      for (Api api : Api.values()) {
        assertThat(api.call(client, server.uri("/"), null)).as(api.name()).isEqualTo("GET");
        assertThat(api.call(client, server.uri("/"), new byte[] {'!'}))
            .as(api.name())
            .isEqualTo("POST!");
      }
      assertThat(server.accepted()).isEqualTo(1);
    }
  }

  static Stream<Arguments> everyStallThroughEveryApi() {
    return Stream.of(Api.values())
        .flatMap(api -> Stream.of(Stall.values()).map(stall -> Arguments.of(stall, api)));
  }

  @ParameterizedTest
  @MethodSource("everyStallThroughEveryApi")
  @Execution(ExecutionMode.CONCURRENT)
  void theDeadlineHolds(Stall stall, Api api) throws Exception {
    URI uri = arrange(stall);
    CisternHttpClient client = client(builder);
    int held = stall == Stall.POOL_EXHAUSTED ? 1 : 0;
    if (held == 1) {
      open(client, HttpRequest.newBuilder(uri).timeout(FOREVER).build());
    }
    byte[] upload = stall.phase == Phase.UPLOAD ? MORE_THAN_SOCKETS_HOLD : null;

    HttpTimeoutException timeout =
        Punctuality.timesOut(DEADLINE, stall.phase, () -> api.call(client, uri, upload));

    assertThat(timeout).hasMessageContaining("deadline of 400 ms");
    assertThat(timeout instanceof HttpConnectTimeoutException)
        .isEqualTo(Set.of(Phase.DNS, Phase.CONNECT, Phase.TUNNEL, Phase.TLS).contains(stall.phase));
    assertThat(timeout.getMessage().contains("may have been processed")).isEqualTo(upload != null);
    eventually(() -> client.stats().inUse() == held);
  }

  private URI arrange(Stall stall) throws IOException {
    return switch (stall) {
      case DNS_SLEEPS -> {
        CompletableFuture<InetAddress[]> answer = new CompletableFuture<>();
        own(() -> answer.cancel(true));
        builder.resolver(host -> answer.get());
        yield URI.create("http://slow.test/");
      }
      case CONNECT_STALLS -> URI.create("http://127.0.0.1:" + own(new FullBacklog()).port());
      case PROXY_SILENT -> behind(Peer::hang);
      case TUNNEL_ANSWER_DRIPPED -> behind(drips("HTTP/1.1 200 OK\r\nX: ", "x"));
      case TUNNEL_OPENS_THEN_SILENCE -> behind(stopsAfter(TUNNEL_OPEN));
      case HANDSHAKE_SILENT -> URI.create("https://127.0.0.1:" + server(Peer::hang).port());
      case HANDSHAKE_DRIPPED -> {
        Script script =
            peer -> {
              peer.write(TLS_RECORD);
              peer.drip("x");
            };
        yield URI.create("https://127.0.0.1:" + server(script).port());
      }
      case UPLOAD_NEVER_READ, SERVER_SILENT -> server(Peer::hang).uri("/");
      case TLS_UPLOAD_NEVER_READ -> tlsServer(stopsAfter("")).uri("/");
      case HEADERS_DRIPPED -> server(drips("HTTP/1.1 200 OK\r\n", "X: y\r\n")).uri("/");
      case SLOW_REDIRECTS -> {
        builder.followRedirects(HttpClient.Redirect.NORMAL);
        yield answering(
                request -> {
                  Thread.sleep(240);
                  return response(302, "", "Location: /next");
                })
            .uri("/");
      }
      case BODY_STOPS -> unfinishing().uri("/");
      case BODY_DRIPPED -> server(drips(UNFINISHED, "x")).uri("/");
      case TLS_CHUNKS_DRIPPED -> tlsServer(drips(CHUNKED, "1\r\nx\r\n")).uri("/");
      case POOL_EXHAUSTED -> {
        builder.maxPerHost(1);
        yield unfinishing().uri("/");
      }
    };
  }

  private URI behind(Script proxy) {
    builder.proxy(through("127.0.0.1:" + server(proxy).port()));
    return URI.create("https://origin.test/");
  }
}
