package dev.cistern.http;

import static dev.cistern.testbed.http.ScriptedServer.response;
import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cistern.testbed.http.Nginx;
import dev.cistern.testbed.http.Peer;
import dev.cistern.testbed.http.ScriptedServer;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpTimeoutException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.stream.Stream;
import org.apache.hc.core5.http2.config.H2Param;
import org.apache.hc.core5.http2.config.H2Setting;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Every way for a stream to stall, through every API. nginx plays those that it can. */
class Http2StallTest extends HttpTest {
  private static final Duration DEADLINE = ofMillis(400);
  private static final byte[] MORE_THAN_SOCKETS_HOLD = new byte[16 << 20];

  @AutoClose
  private static final ScriptedServer UPSTREAM = ScriptedServer.start(Http2StallTest::play);

  @AutoClose private static final Nginx NGINX = Nginx.inFrontOf(UPSTREAM);

  @AutoClose
  private static final Nginx ONE_STREAM =
      Nginx.inFrontOf(UPSTREAM, "http2_max_concurrent_streams 1;");

  enum Stall {
    SETTINGS_NEVER_COME(Phase.TLS),
    WINDOW_NEVER_OPENS(Phase.UPLOAD),
    SOCKET_NEVER_READ(Phase.UPLOAD),
    SERVER_SILENT(Phase.RESPONSE_HEADERS),
    HEADERS_DRIPPED(Phase.RESPONSE_HEADERS),
    SLOW_REDIRECTS(Phase.RESPONSE_HEADERS),
    BODY_STOPS(Phase.RESPONSE_BODY),
    BODY_DRIPPED(Phase.RESPONSE_BODY),
    CHUNKS_DRIPPED(Phase.RESPONSE_BODY),
    STREAMS_EXHAUSTED(Phase.POOL_WAIT);

    final Phase phase;

    Stall(Phase phase) {
      this.phase = phase;
    }
  }

  private static void play(Peer peer) throws Exception {
    switch (Stall.valueOf(peer.readHead().target().substring(1))) {
      case SLOW_REDIRECTS -> {
        Thread.sleep(240);
        peer.write(response(302, "", "Location: /up/SLOW_REDIRECTS"));
      }
      case BODY_STOPS, STREAMS_EXHAUSTED -> {
        peer.write(UNFINISHED + "x");
        peer.awaitClose();
      }
      case BODY_DRIPPED -> {
        peer.write(UNFINISHED);
        peer.drip("x");
      }
      case CHUNKS_DRIPPED -> {
        peer.write(CHUNKED);
        peer.drip("1\r\nx\r\n");
      }
      default -> peer.hang();
    }
  }

  /** Loads each API's classes, so that no stall is blamed for the time that takes. */
  @BeforeAll
  static void everyApiGetsAndPostsOnOneConnection() throws Exception {
    try (CisternHttpClient client = builder().build();
        ScriptedServer server = ScriptedServer.start(Http2Peer.serving(Http2Peer::echo))) {
      for (Api api : Api.values()) {
        assertThat(api.call(client, Http2Peer.uri(server, "/"), null)).isEqualTo("ok");
        assertThat(api.call(client, Http2Peer.uri(server, "/"), new byte[] {'!'})).isEqualTo("!");
      }
      assertThat(server.accepted()).isOne();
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
    int held = stall == Stall.STREAMS_EXHAUSTED ? 1 : 0;
    CisternHttpClient client =
        client(
            builder()
                .deadline(DEADLINE)
                .followRedirects(HttpClient.Redirect.NORMAL)
                .maxPerHost(held == 1 ? 1 : 20));
    if (held == 1) {
      open(client, HttpRequest.newBuilder(uri).timeout(FOREVER).build());
    }
    byte[] upload = stall.phase == Phase.UPLOAD ? MORE_THAN_SOCKETS_HOLD : null;

    HttpTimeoutException timeout =
        Punctuality.timesOut(DEADLINE, stall.phase, () -> api.call(client, uri, upload));

    assertThat(timeout).hasMessageContaining("deadline of 400 ms");
    assertThat(timeout.getMessage().contains("may have been processed")).isEqualTo(upload != null);
    eventually(() -> client.stats().inUse() == held);
  }

  private URI arrange(Stall stall) {
    return switch (stall) {
      case SETTINGS_NEVER_COME -> scripted(Http2Peer.withoutSettings(peer -> peer.tcp.hang()));
      case SOCKET_NEVER_READ ->
          scripted(
              Http2Peer.serving(
                  peer -> {
                    peer.send(Http2Peer.FRAMES.createWindowUpdate(0, 1 << 30));
                    peer.tcp.hang();
                  },
                  new H2Setting(H2Param.INITIAL_WINDOW_SIZE, 1 << 30)));
      case HEADERS_DRIPPED ->
          scripted(
              Http2Peer.serving(
                  peer -> {
                    int stream = peer.request().stream();
                    peer.send(
                        Http2Peer.FRAMES.createHeaders(
                            stream, ByteBuffer.allocate(1), false, false));
                    while (true) {
                      peer.send(
                          Http2Peer.FRAMES.createContinuation(
                              stream, ByteBuffer.allocate(1), false));
                      Thread.sleep(40);
                    }
                  }));
      case STREAMS_EXHAUSTED -> ONE_STREAM.http2("/up/" + stall);
      default -> NGINX.http2("/up/" + stall);
    };
  }

  private URI scripted(ScriptedServer.Script script) {
    return Http2Peer.uri(server(script), "/");
  }
}
