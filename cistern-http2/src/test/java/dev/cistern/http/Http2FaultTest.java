package dev.cistern.http;

import static dev.cistern.http.Http2Peer.FRAMES;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cistern.Deadline;
import dev.cistern.testbed.http.ScriptedServer;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.ByteBuffer;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.apache.hc.client5.http.classic.methods.HttpPost;
import org.apache.hc.client5.http.config.RequestConfig;
import org.apache.hc.core5.http.io.entity.EntityUtils;
import org.apache.hc.core5.http.io.entity.StringEntity;
import org.apache.hc.core5.http2.H2Error;
import org.apache.hc.core5.http2.config.H2Param;
import org.apache.hc.core5.http2.config.H2Setting;
import org.apache.hc.core5.http2.frame.FrameType;
import org.apache.hc.core5.http2.frame.RawFrame;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Servers that refuse, go away, fall silent or break the rules, through both views. */
@ParameterizedClass
@EnumSource
class Http2FaultTest extends HttpTest {
  @Parameter View view;

  private ScriptedServer server;

  private URI serve(Http2Peer.Script script, H2Setting... settings) {
    server = server(Http2Peer.serving(script, settings));
    return Http2Peer.uri(server, "/");
  }

  /** Misbehaves on the first request of all, and echoes from then on. */
  private URI once(Fault fault) {
    AtomicBoolean first = new AtomicBoolean(true);
    return serve(
        peer -> {
          if (first.getAndSet(false)) {
            fault.play(peer, peer.request().stream());
          }
          peer.echo();
        });
  }

  interface Fault {
    void play(Http2Peer peer, int stream) throws Exception;
  }

  static Stream<Named<Fault>> unprocessed() {
    return Stream.of(
        Named.of(
            "REFUSED_STREAM",
            (peer, id) -> peer.send(FRAMES.createResetStream(id, H2Error.REFUSED_STREAM))),
        Named.of(
            "above a GOAWAY",
            (peer, id) -> peer.send(FRAMES.createGoAway(0, H2Error.NO_ERROR, ""))));
  }

  @ParameterizedTest
  @MethodSource("unprocessed")
  void aPostThatWasNotProcessedIsSentAgainWhole(Fault fault) throws Exception {
    CisternHttpClient client = client(builder().retries(0));
    assertThat(view.send(client, "POST", once(fault), "order").body()).isEqualTo("order");
    assertThat(view.send(client, "POST", once(fault), slowStream()).body())
        .isEqualTo("x".repeat(40_000) + "y");
  }

  @ParameterizedTest
  @MethodSource("unprocessed")
  void aLargeStreamThatWasNotProcessedFailsAndIsNotInDoubt(Fault fault) {
    URI uri = once(fault);

    assertThatThrownBy(
            () -> view.send(client(), "PUT", uri, new ByteArrayInputStream(new byte[1 << 20])))
        .isInstanceOf(IOException.class)
        .hasMessageNotContaining("may have been processed");
  }

  @Test
  void aSmallStreamFollowsARedirectThatCameBeforeItsEnd() throws Exception {
    URI uri = once((peer, id) -> peer.headers(id, true, ":status: 307", "location: /to"));
    CisternHttpClient client = client(builder().followRedirects(HttpClient.Redirect.NORMAL));

    assertThat(view.send(client, "POST", uri, slowStream()).body()).hasSize(40_001);
  }

  /** Pauses after its first frames, so that the server's answer comes amid it. */
  private static InputStream slowStream() {
    return new SequenceInputStream(
        new ByteArrayInputStream("x".repeat(20_000).getBytes(UTF_8)),
        new ByteArrayInputStream(("x".repeat(20_000) + "y").getBytes(UTF_8)) {
          @Override
          public synchronized int read(byte[] bytes, int offset, int length) {
            LockSupport.parkNanos(50_000_000);
            return super.read(bytes, offset, length);
          }
        });
  }

  static Stream<Named<Fault>> inDoubt() {
    return Stream.of(
        Named.of(
            "a reset",
            (peer, id) -> peer.send(FRAMES.createResetStream(id, H2Error.INTERNAL_ERROR))),
        Named.of("a close", (peer, id) -> peer.tcp.socket().close()),
        Named.of(
            "a close, below a GOAWAY",
            (peer, id) -> {
              peer.send(FRAMES.createGoAway(id, H2Error.NO_ERROR, ""));
              peer.tcp.socket().close();
            }));
  }

  @ParameterizedTest
  @MethodSource("inDoubt")
  void whatMayHaveBeenProcessedIsRetriedOnlyIfIdempotent(Fault fault) throws Exception {
    assertThatThrownBy(() -> view.send(client(), "POST", once(fault), "order"))
        .hasMessageContaining("may have been processed");
    assertThat(view.send(client(), "PUT", once(fault), "order").body()).isEqualTo("order");
  }

  @Test
  void aServerThatRefusesForEverIsGivenUp() {
    AtomicInteger asked = new AtomicInteger();
    URI uri =
        serve(
            peer -> {
              while (true) {
                int stream = peer.request().stream();
                asked.incrementAndGet();
                peer.send(FRAMES.createResetStream(stream, H2Error.REFUSED_STREAM));
              }
            });

    assertThatThrownBy(() -> view.get(client(), uri)).hasMessageContaining("REFUSED_STREAM");
    assertThat(asked).hasValue(9);
  }

  @Test
  void aServerMayAskForHttp1() throws Exception {
    URI uri =
        once((peer, id) -> peer.send(FRAMES.createResetStream(id, H2Error.HTTP_1_1_REQUIRED)));

    assertThat(view.send(client(), "POST", uri, "order").body()).isEqualTo("1.1");
  }

  static Stream<Arguments> badResponses() {
    return Stream.of(
        bad("ended after 2 of the 5 bytes", (peer, id) -> withLength(peer, id, "5", true)),
        bad(
            "longer than its Content-Length",
            (peer, id) -> {
              withLength(peer, id, "2", false);
              Thread.sleep(100);
              peer.data(id, "more", true);
            }),
        bad("not one whole number", (peer, id) -> withLength(peer, id, "+2", true)),
        bad(
            "reset the stream with NO_ERROR",
            (peer, id) -> {
              peer.headers(id, false, ":status: 200");
              peer.data(id, "ok", false);
              peer.send(FRAMES.createResetStream(id, H2Error.NO_ERROR));
            }),
        bad("no valid status", (peer, id) -> peer.headers(id, true, "a: b")),
        bad("no final response", (peer, id) -> peer.headers(id, true, ":status: 103")),
        bad(
            "forbidden character",
            (peer, id) -> peer.headers(id, true, ":status: 200", "a: b\r\nc")),
        bad("data out of place", (peer, id) -> peer.data(id, "ok", true)),
        bad("384 KiB or 1000 fields", (peer, id) -> peer.headers(id, true, repeated("a: b", 1000))),
        bad(
            "384 KiB or 1000 fields",
            (peer, id) -> peer.headers(id, true, repeated("a: " + "b".repeat(3000), 200))),
        bad(
            "384 KiB or 1000 fields",
            (peer, id) -> {
              for (int i = 0; i < 10_000; i++) {
                peer.headers(id, false, ":status: 103");
              }
            }));
  }

  @ParameterizedTest
  @MethodSource
  void badResponses(String message, Fault fault) throws Exception {
    CisternHttpClient client = client();
    URI uri = once(fault);

    assertThatThrownBy(() -> view.get(client, uri)).hasMessageContaining(message);

    assertThat(view.get(client, uri).body()).isEqualTo("ok");
    assertThat(server.accepted()).as("only the stream is lost").isOne();
  }

  static Stream<Arguments> badConnections() {
    return Stream.of(
        bad("limit of 16 KiB", (peer, id) -> peer.data(id, "x".repeat(16_385), true)),
        bad("never opened", (peer, id) -> peer.answer(id + 2, "ok")),
        bad(
            "PUSH_PROMISE",
            (peer, id) -> peer.send(FRAMES.createPushPromise(id, ByteBuffer.allocate(4), true))),
        bad(
            "cannot be decoded",
            (peer, id) ->
                peer.send(FRAMES.createHeaders(id, ByteBuffer.wrap(new byte[] {-1}), true, true))),
        bad(
            "384 KiB or 1000 fields",
            (peer, id) -> {
              peer.send(FRAMES.createHeaders(id, ByteBuffer.allocate(0), false, false));
              while (true) {
                peer.send(FRAMES.createContinuation(id, ByteBuffer.allocate(0), false));
              }
            }),
        bad(
            "closed the connection",
            (peer, id) -> {
              peer.headers(id, false, ":status: 200");
              peer.data(id, "ok", false);
              peer.tcp.socket().shutdownOutput();
            }));
  }

  @ParameterizedTest
  @MethodSource
  void badConnections(String message, Fault fault) throws Exception {
    CisternHttpClient client = client();
    URI uri = once(fault);

    assertThatThrownBy(() -> view.get(client, uri)).hasMessageContaining(message);

    assertThat(view.get(client, uri).body()).isEqualTo("ok");
    assertThat(server.accepted()).isEqualTo(2);
  }

  @Test
  void aServerThatIgnoresTheWindowCannotFillTheHeap() throws Exception {
    CompletableFuture<RawFrame> reset = new CompletableFuture<>();
    URI uri =
        once(
            (peer, id) -> {
              peer.headers(id, false, ":status: 200");
              for (int i = 0; i < 17; i++) {
                peer.data(id, "x".repeat(16_384), false);
              }
              reset.complete(peer.next(FrameType.RST_STREAM));
            });

    InputStream body = open(client(), get(uri));

    reset.get(20, SECONDS);
    assertThatThrownBy(body::read).hasMessageContaining("flow-control window");
  }

  @Test
  void aSilentConnectionIsFoundAndReplaced() throws Exception {
    CisternHttpClient client = client(builder().retries(0).maxPerHost(1));
    URI uri =
        once(
            (peer, id) -> {
              peer.answer(id, "ok");
              peer.tcp.hang();
            });
    view.get(client, uri);

    assertThatThrownBy(() -> Deadline.after(ofMillis(300)).call(() -> view.get(client, uri)))
        .hasMessageContaining("timed out");

    assertThat(view.send(client, "POST", uri, "order").body()).isEqualTo("order");
    assertThat(server.accepted()).isEqualTo(2);
  }

  @Test
  void aRequestThatGaveUpWaitingForAStreamIsNeverSent() throws Exception {
    List<String> paths = new CopyOnWriteArrayList<>();
    URI uri =
        serve(
            peer -> {
              while (true) {
                Http2Peer.Asked asked = peer.request();
                paths.add(asked.path());
                peer.headers(asked.stream(), !asked.path().equals("/"), ":status: 200");
              }
            },
            new H2Setting(H2Param.MAX_CONCURRENT_STREAMS, 1));
    CisternHttpClient client = client(builder().maxPerHost(1));
    InputStream holder = open(client, get(uri));

    client.sendAsync(post(uri.resolve("/cancelled")), BodyHandlers.ofString()).cancel(true);
    assertThatThrownBy(
            () ->
                Deadline.after(ofMillis(100))
                    .call(() -> view.send(client, "POST", uri.resolve("/late"), "order")))
        .hasMessageContaining("pool wait")
        .hasMessageNotContaining("may have been");
    holder.close();
    view.get(client, uri.resolve("/last"));

    assertThat(paths).containsExactly("/", "/last");
  }

  @Test
  void norIsOneThatGaveUpBehindAFullSocket() throws Exception {
    CountDownLatch resume = new CountDownLatch(1);
    URI uri =
        serve(
            peer -> {
              peer.send(FRAMES.createWindowUpdate(0, 1 << 30));
              // It keeps talking, so that it does not count as silent.
              while (!resume.await(50, TimeUnit.MILLISECONDS)) {
                peer.send(FRAMES.createWindowUpdate(0, 1));
              }
              peer.request();
              Http2Peer.Asked second = peer.request();
              peer.answer(second.stream(), second.path());
            },
            new H2Setting(H2Param.INITIAL_WINDOW_SIZE, 1 << 30));
    CisternHttpClient client = client(builder().readTimeout(ofSeconds(1)));
    assertThatThrownBy(() -> view.send(client, "PUT", uri, "x".repeat(32 << 20)))
        .hasMessageContaining("readTimeout");

    assertThatThrownBy(
            () ->
                Deadline.after(ofMillis(200))
                    .call(() -> view.send(client, "POST", uri.resolve("/late"), "order")))
        .hasMessageNotContaining("may have been");
    resume.countDown();

    assertThat(view.get(client, uri.resolve("/last")).body()).isEqualTo("/last");
  }

  @Test
  void anEarlyRefusalEndsTheUploadEvenWithoutAReset() throws Exception {
    URI uri = once((peer, id) -> peer.headers(id, true, ":status: 413"));
    CisternHttpClient client = client();

    assertThat(view.send(client, "POST", uri, "x".repeat(1 << 20)).status()).isEqualTo(413);
  }

  @Test
  void aServerMayAnswerWhileItReadsTheUpload() throws Exception {
    URI uri = serve(Http2Peer::pipe);
    String text = "x".repeat(1 << 20);
    HttpRequest request = HttpRequest.newBuilder(uri).POST(BodyPublishers.ofString(text)).build();
    HttpClient jdk = HttpClient.newBuilder().sslContext(TRUST).build();
    assertThat(jdk.sendAsync(request, BodyHandlers.ofString()).get(20, SECONDS).body().length())
        .isEqualTo(text.length());

    CisternHttpClient client = client(builder().readTimeout(ofSeconds(5)));
    assertThat(view.send(client, "POST", uri, text).body().length()).isEqualTo(text.length());
  }

  @Test
  void interimResponsesAreNotSilence() throws Exception {
    CisternHttpClient client = client(builder().readTimeout(ofSeconds(1)));
    URI uri =
        once(
            (peer, id) -> {
              for (int i = 0; i < 13; i++) {
                peer.headers(id, false, ":status: 102");
                Thread.sleep(100);
              }
              peer.answer(id, "done");
            });

    assertThat(view.get(client, uri).body()).isEqualTo("done");
  }

  @Test
  void largeHeadersAndAServerWithoutAHeaderTableWork() throws Exception {
    URI uri =
        serve(
            peer -> {
              peer.decoder.setMaxTableSize(0);
              while (true) {
                Http2Peer.Asked asked = peer.request();
                peer.answer(
                    asked.stream(), asked.headers().get("a") + asked.headers().get("b").length());
              }
            },
            new H2Setting(H2Param.HEADER_TABLE_SIZE, 0));
    CisternHttpClient client = client();

    for (int i = 0; i < 2; i++) {
      assertThat(view.send(client, "GET", uri, null, "a: x", "b: " + "~".repeat(40_000)).body())
          .isEqualTo("x40000");
    }
  }

  @Test
  void expectContinueAndTrailersWork() throws Exception {
    URI uri =
        serve(
            peer -> {
              Http2Peer.Asked asked = peer.request();
              peer.headers(asked.stream(), false, ":status: 100");
              String body = peer.body(asked);
              peer.headers(asked.stream(), false, ":status: 200", "content-length: 5");
              peer.data(asked.stream(), body, false);
              peer.headers(asked.stream(), true, "sum: 1");
            });
    HttpPost post = new HttpPost(uri);
    post.setConfig(RequestConfig.custom().setExpectContinueEnabled(true).build());
    post.setEntity(new StringEntity("order"));

    String got =
        client()
            .apache()
            .execute(
                post,
                reply ->
                    EntityUtils.toString(reply.getEntity())
                        + reply.getEntity().getTrailers().get());

    assertThat(got).isEqualTo("order[sum: 1]");
  }

  private static Arguments bad(String message, Fault fault) {
    return Arguments.of(message, fault);
  }

  private static void withLength(Http2Peer peer, int id, String length, boolean end)
      throws IOException {
    peer.headers(id, false, ":status: 200", "content-length: " + length);
    peer.data(id, "ok", end);
  }

  private static String[] repeated(String field, int times) {
    return Stream.concat(Stream.of(":status: 200"), Collections.nCopies(times, field).stream())
        .toArray(String[]::new);
  }
}
