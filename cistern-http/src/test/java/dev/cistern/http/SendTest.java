package dev.cistern.http;

import static dev.cistern.testbed.http.ScriptedServer.response;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cistern.testbed.http.Nginx;
import dev.cistern.testbed.http.Peer;
import dev.cistern.testbed.http.Received;
import dev.cistern.testbed.http.ScriptedServer;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.io.UncheckedIOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublisher;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandler;
import java.net.http.HttpResponse.BodyHandlers;
import java.net.http.HttpResponse.BodySubscriber;
import java.net.http.HttpResponse.BodySubscribers;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Flow;
import java.util.concurrent.SubmissionPublisher;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The {@code java.net.http} API: bodies in both directions. */
class SendTest extends HttpTest {
  private static final String LINES =
      IntStream.range(0, 30_000).mapToObj(i -> "line " + i + "\n").collect(Collectors.joining());

  @TempDir Path folder;

  @Test
  void getsFromNginxPlainAndOverTls() throws Exception {
    CisternHttpClient client = client();
    HttpResponse<String> plain =
        client.send(get(Nginx.shared().http("/hello")), BodyHandlers.ofString());
    HttpResponse<String> secure =
        client.send(get(Nginx.shared().https("/hello")), BodyHandlers.ofString());

    assertThat(plain.statusCode()).isEqualTo(200);
    assertThat(plain.body()).isEqualTo("hello");
    assertThat(plain.headers().firstValue("CONTENT-type")).hasValue("text/plain");
    assertThat(plain.version()).isEqualTo(HttpClient.Version.HTTP_1_1);
    assertThat(plain.sslSession()).isEmpty();
    assertThat(secure.body()).isEqualTo("hello");
    assertThat(secure.sslSession().orElseThrow().getProtocol()).isEqualTo("TLSv1.3");
  }

  @Test
  void sendsNoHeaderUnaskedButHostAndUserAgent() throws Exception {
    ScriptedServer server = answering(request -> OK);
    text(client(), URI.create(server.uri("") + "?q=é%20x#fragment"));

    Received request = server.requests().get(0);
    assertThat(request.target()).isEqualTo("/?q=%C3%A9%20x");
    assertThat(request.headers()).containsOnlyKeys("host", "user-agent");
    assertThat(request.header("host")).isEqualTo("127.0.0.1:" + server.port());
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void everyStandardHandlerGetsTheWholeBody(boolean async) throws Exception {
    ScriptedServer server =
        answering(request -> response(200, LINES, "Content-Disposition: attachment; filename=a"));
    CisternHttpClient client = client();
    record Fetch(CisternHttpClient client, HttpRequest request, boolean async) {
      <T> T with(BodyHandler<T> handler) throws Exception {
        return (async ? client.sendAsync(request, handler).get() : client.send(request, handler))
            .body();
      }
    }
    Fetch fetch = new Fetch(client, get(server.uri("/")), async);

    assertThat(fetch.with(BodyHandlers.ofString())).isEqualTo(LINES);
    assertThat(fetch.with(BodyHandlers.ofByteArray())).asString(UTF_8).isEqualTo(LINES);
    assertThat(fetch.with(BodyHandlers.ofInputStream()).readAllBytes())
        .asString(UTF_8)
        .isEqualTo(LINES);
    try (var lines = fetch.with(BodyHandlers.ofLines())) {
      assertThat(lines.toList()).isEqualTo(LINES.lines().toList());
    }
    assertThat(fetch.with(BodyHandlers.ofFile(folder.resolve("b")))).hasContent(LINES);
    assertThat(fetch.with(BodyHandlers.ofFileDownload(folder, CREATE, WRITE))).hasContent(LINES);
    assertThat(fetch.with(BodyHandlers.replacing("other"))).isEqualTo("other");
    assertThat(fetch.with(BodyHandlers.buffering(BodyHandlers.ofString(), 1000))).isEqualTo(LINES);
    ByteArrayOutputStream consumed = new ByteArrayOutputStream();
    fetch.with(BodyHandlers.ofByteArrayConsumer(bytes -> bytes.ifPresent(consumed::writeBytes)));
    assertThat(consumed.toString(UTF_8)).isEqualTo(LINES);
    BodySubscriber<String> late = BodySubscribers.ofString(UTF_8);
    fetch.with(BodyHandlers.ofPublisher()).subscribe(late);
    assertThat(late.getBody().toCompletableFuture().get()).isEqualTo(LINES);
    BodyHandler<String> blockingMapper =
        info -> BodySubscribers.mapping(BodySubscribers.ofInputStream(), SendTest::readAll);
    assertThat(fetch.with(blockingMapper)).isEqualTo(LINES);

    assertThat(server.accepted()).isEqualTo(1);
    assertThat(client.stats().inUse()).isZero();
  }

  @Test
  void everyStandardPublisherSendsTheWholeBody() throws Exception {
    ScriptedServer server = answering(request -> response(200, request.body()));
    CisternHttpClient client = client();
    byte[] bytes = LINES.getBytes(UTF_8);
    for (BodyPublisher publisher :
        List.of(
            BodyPublishers.ofString(LINES),
            BodyPublishers.ofByteArray(bytes),
            BodyPublishers.ofByteArrays(List.of(new byte[0], bytes)),
            BodyPublishers.ofFile(Files.write(folder.resolve("a"), bytes)),
            BodyPublishers.ofInputStream(() -> new ByteArrayInputStream(bytes)),
            BodyPublishers.fromPublisher(BodyPublishers.ofString(LINES)),
            BodyPublishers.concat(BodyPublishers.noBody(), BodyPublishers.ofString(LINES)))) {
      assertThat(text(client, put(server, publisher))).isEqualTo(LINES);
    }
    assertThat(text(client, put(server, BodyPublishers.noBody()))).isEmpty();
    assertThat(server.requests().get(7).header("content-length")).isEqualTo("0");
  }

  @Test
  void aSlowPublishersBytesAreSentAsTheyCome() throws Exception {
    ByteArrayOutputStream got = new ByteArrayOutputStream();
    ScriptedServer server =
        server(
            peer -> {
              peer.readBody(peer.readHead(), got);
              peer.write(OK);
            });
    CompletableFuture<HttpResponse<String>> response;
    try (SubmissionPublisher<ByteBuffer> source = new SubmissionPublisher<>()) {
      response =
          client()
              .sendAsync(
                  put(server, BodyPublishers.fromPublisher(source)), BodyHandlers.ofString());
      eventually(source::hasSubscribers);
      source.submit(ByteBuffer.allocateDirect(5).put("first".getBytes(UTF_8)).flip());
      eventually(() -> got.toString(UTF_8).equals("first"));
    }
    assertThat(response.get(20, SECONDS).body()).isEqualTo("ok");
  }

  @Test
  @SuppressWarnings("InputStreamSlowMultibyteRead")
  void anUploadWhoseSourceFailsNeverLooksComplete() {
    ScriptedServer server = answering(request -> OK);
    InputStream failing =
        new InputStream() {
          @Override
          public int read() {
            throw new UncheckedIOException(new IOException("disk gone"));
          }
        };
    BodyPublisher body =
        BodyPublishers.ofInputStream(
            () -> new SequenceInputStream(new ByteArrayInputStream(new byte[50_000]), failing));

    assertThatThrownBy(() -> text(client(), put(server, body))).hasMessageContaining("disk gone");
    eventually(() -> server.accepted() == 1 && server.open() == 0);
    assertThat(server.requests()).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(ints = {4, 6})
  void aBodyOfAnotherLengthThanAnnouncedFails(int announced) {
    ScriptedServer server = answering(request -> OK);
    BodyPublisher body = BodyPublishers.fromPublisher(BodyPublishers.ofString("12345"), announced);

    assertThatThrownBy(() -> text(client(), put(server, body)))
        .hasMessageContaining(announced + " bytes it announced");
    assertThat(server.requests()).isEmpty();
  }

  @Test
  void aServerThatRefusesAnUploadEarlyIsHeard() throws Exception {
    HttpRequest request =
        HttpRequest.newBuilder(Nginx.shared().http("/small"))
            .POST(BodyPublishers.ofByteArray(new byte[20 << 20]))
            .build();

    assertThat(status(client(), request)).isEqualTo(413);
  }

  @Test
  void expectContinueHoldsTheBodyBackUntilTheServerAgrees() throws Exception {
    ScriptedServer server =
        server(
            peer -> {
              Received head = peer.readHead();
              if (head.target().equals("/no")) {
                peer.write(response(417, ""));
                peer.awaitClose();
                return;
              }
              peer.write("HTTP/1.1 100 Continue\r\n\r\n");
              peer.write(response(200, "got " + peer.readBody(head, new ByteArrayOutputStream())));
            });
    CisternHttpClient client = client();
    HttpRequest.Builder request = HttpRequest.newBuilder().expectContinue(true);
    BodyPublisher neverRead = BodyPublishers.fromPublisher(subscriber -> {}, 5);

    assertThat(status(client, request.uri(server.uri("/no")).POST(neverRead).build()))
        .isEqualTo(417);
    assertThat(
            text(
                client,
                request.uri(server.uri("/yes")).POST(BodyPublishers.ofString("12345")).build()))
        .isEqualTo("got 5");
  }

  @Test
  void responsesWithoutABodyKeepTheConnection() throws Exception {
    ScriptedServer server =
        answering(
            request ->
                request.method().equals("HEAD")
                    ? UNFINISHED
                    : "HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 204 No Content\r\n\r\n");
    CisternHttpClient client = client();
    HttpRequest head =
        HttpRequest.newBuilder(server.uri("/")).method("HEAD", BodyPublishers.noBody()).build();

    assertThat(text(client, head)).isEmpty();
    assertThat(status(client, get(server.uri("/")))).isEqualTo(204);
    assertThat(text(client, head)).isEmpty();
    assertThat(server.accepted()).isEqualTo(1);
  }

  @Test
  void aHandlerThatThrowsFreesTheConnection() {
    CisternHttpClient client = client();
    BodyHandler<String> handler =
        info -> {
          throw new IllegalStateException("mine");
        };

    assertThatThrownBy(() -> client.send(get(unfinishing().uri("/")), handler))
        .isInstanceOf(IOException.class)
        .hasRootCauseMessage("mine");
    assertThat(client.stats().inUse()).isZero();
  }

  private static HttpRequest put(ScriptedServer server, BodyPublisher body) {
    return HttpRequest.newBuilder(server.uri("/")).PUT(body).build();
  }

  private static String readAll(InputStream in) {
    try (in) {
      return new String(in.readAllBytes(), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Test
  void aStageSeesAFailureInsideACompletionException() throws Exception {
    CisternHttpClient client = client(builder().retries(0));
    HttpRequest request = get(server(Peer::read).uri("/"));

    Throwable failed =
        client.sendAsync(request, BodyHandlers.ofString()).handle((none, e) -> e).get();
    client.close();
    Throwable refused =
        client.sendAsync(request, BodyHandlers.ofString()).handle((none, e) -> e).get();

    assertThat(List.of(failed, refused))
        .allSatisfy(
            e ->
                assertThat(e)
                    .isInstanceOf(CompletionException.class)
                    .hasCauseInstanceOf(IOException.class));
  }

  @ParameterizedTest
  @ValueSource(strings = {"onNext", "onComplete"})
  void aSubscriberThatThrowsFailsItsReaderAndGetsReadOnlyBuffers(String where) throws Exception {
    BodySubscriber<InputStream> stream = BodySubscribers.ofInputStream();
    List<ByteBuffer> seen = new CopyOnWriteArrayList<>();
    var throwing =
        new BodySubscriber<InputStream>() {
          @Override
          public CompletionStage<InputStream> getBody() {
            return stream.getBody();
          }

          @Override
          public void onSubscribe(Flow.Subscription subscription) {
            stream.onSubscribe(subscription);
          }

          @Override
          public void onNext(List<ByteBuffer> buffers) {
            seen.addAll(buffers);
            if (where.equals("onNext")) {
              throw new IllegalStateException("mine");
            }
            stream.onNext(buffers);
          }

          @Override
          public void onError(Throwable failure) {
            stream.onError(failure);
          }

          @Override
          public void onComplete() {
            throw new IllegalStateException("mine");
          }
        };
    HttpRequest request = get(answering(any -> OK).uri("/"));

    var read =
        client()
            .sendAsync(request, info -> throwing)
            .thenApplyAsync(response -> readAll(response.body()));

    assertThatThrownBy(() -> read.get(10, SECONDS)).hasRootCauseMessage("mine");
    assertThat(seen).isNotEmpty().allMatch(ByteBuffer::isReadOnly);
  }
}
