package dev.cistern.http;

import static dev.cistern.testbed.http.ScriptedServer.response;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cistern.testbed.Authority;
import dev.cistern.testbed.http.Received;
import dev.cistern.testbed.http.ScriptedServer;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.PipedInputStream;
import java.io.PrintStream;
import java.io.SequenceInputStream;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpClient;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocket;
import org.apache.hc.client5.http.classic.methods.HttpPut;
import org.apache.hc.core5.http.io.entity.HttpEntities;
import org.apache.hc.core5.http.io.entity.HttpEntityWrapper;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.core.io.InputStreamResource;
import org.springframework.http.client.HttpComponentsClientHttpRequestFactory;
import org.springframework.http.client.JdkClientHttpRequestFactory;
import org.springframework.web.client.RestClient;

/** A request means the same on every attempt, and a response is whole or an error. */
@ParameterizedClass
@EnumSource
class SameRequestTest extends HttpTest {
  private static final String UNTIL_CLOSE = "HTTP/1.1 200 OK\r\n\r\nstart";

  @Parameter View view;
  @TempDir Path folder;

  private static InputStream zeros(int length) {
    return new ByteArrayInputStream(new byte[length]);
  }

  private CisternHttpClient following() {
    return client(builder().followRedirects(HttpClient.Redirect.NORMAL));
  }

  private ScriptedServer resettingTheFirst() {
    return server(
        peer -> {
          if (peer.number() == 1) {
            peer.readHead();
            peer.socket().setSoLinger(true, 0);
          } else {
            closesAfter(OK).run(peer);
          }
        });
  }

  /** Reads the first request whole and closes, and gives later ones the status. */
  private ScriptedServer losingTheFirstAnswer(int status) {
    return server(
        peer -> {
          peer.read();
          peer.write(peer.number() == 1 ? "" : response(status, ""));
        });
  }

  @Test
  void aStreamWhoseConnectionIsResetIsNotSentAgain() {
    ScriptedServer server = resettingTheFirst();

    assertThatThrownBy(() -> view.send(client(), "PUT", server.uri("/"), zeros(32 << 20)))
        .hasMessageContaining("may have been processed");
    assertThat(server.accepted()).isOne();
  }

  @Test
  void norIsSpringsInputStreamResource() {
    ScriptedServer server = resettingTheFirst();
    RestClient rest =
        RestClient.builder()
            .requestFactory(
                view == View.JDK
                    ? new JdkClientHttpRequestFactory(client())
                    : new HttpComponentsClientHttpRequestFactory(client().apache()))
            .build();

    assertThatThrownBy(
            () ->
                rest.put()
                    .uri(server.uri("/"))
                    .body(new InputStreamResource(zeros(32 << 20)))
                    .retrieve()
                    .toBodilessEntity())
        .hasMessageContaining("may have been processed");
    assertThat(server.accepted()).isOne();
  }

  @Test
  void a503ToAStreamIsTheAnswer() throws Exception {
    ScriptedServer server = answering(request -> response(503, ""));

    assertThat(view.send(client(), "PUT", server.uri("/"), zeros(100_000)).status()).isEqualTo(503);
    assertThat(server.requests()).hasSize(1);
  }

  @Test
  void aSmallStreamThatWasReadToItsEndIsReplayedFromACopy() throws Exception {
    ScriptedServer server = losingTheFirstAnswer(204);

    assertThat(view.send(client(), "PUT", server.uri("/"), zeros(100)).status()).isEqualTo(204);

    assertThat(server.requests()).extracting(got -> got.body().length()).containsExactly(100, 100);
  }

  @Test
  void aRedirectedStreamIsSentWholeOrTheRedirectIsTheAnswer() throws Exception {
    ScriptedServer server =
        answering(
            request ->
                request.target().equals("/")
                    ? response(307, "", "Location: /to")
                    : response(200, "" + request.body().length()));

    assertThat(view.send(following(), "PUT", server.uri("/"), zeros(65_536)).body())
        .isEqualTo("65536");
    assertThat(view.send(following(), "PUT", server.uri("/"), zeros(65_537)).status())
        .isEqualTo(307);
  }

  @Test
  void aFileIsSentAgainUnlessItHasChanged() throws Exception {
    Path file = Files.writeString(folder.resolve("file"), "first");
    ScriptedServer changing =
        answering(
            request -> {
              Files.writeString(file, "other");
              return response(503, "");
            });

    assertThat(view.send(client(), "PUT", losingTheFirstAnswer(204).uri("/"), file).status())
        .isEqualTo(204);
    assertThatThrownBy(() -> view.send(client(), "PUT", changing.uri("/"), file))
        .hasMessageContaining("gave other bytes");
    assertThat(changing.requests()).extracting(Received::body).containsExactly("first");
  }

  @Test
  void whatGivesARequestItsMeaningFollowsARedirectAndCredentialsDoNot() throws Exception {
    ScriptedServer other = answering(request -> OK);
    URI uri = answering(request -> response(307, "", "Location: " + other.uri("/"))).uri("/");
    List<String> meaning =
        List.of(
            "if-match",
            "if-none-match",
            "if-modified-since",
            "if-unmodified-since",
            "if-range",
            "range",
            "idempotency-key",
            "content-range",
            "content-md5",
            "content-digest",
            "repr-digest",
            "cache-control",
            "prefer",
            "overwrite",
            "last-event-id",
            "x-http-method-override",
            "x-goog-if-generation-match");
    List<String> secrets =
        List.of(
            "authorization", "cookie", "x-api-key", "x-amz-security-token", "content-signature");

    view.send(
        following(),
        "PUT",
        uri,
        "new",
        Stream.concat(meaning.stream(), secrets.stream())
            .map(name -> name + ": 1")
            .toArray(String[]::new));

    assertThat(other.requests().get(0).headers().keySet())
        .containsAll(meaning)
        .doesNotContainAnyElementsOf(secrets);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "x-amz-copy-source",
        "x-amz-server-side-encryption",
        "x-amz-server-side-encryption-customer-key",
        "x-amz-tagging",
        "x-ms-version",
        "x-ms-copy-source",
        "Upload-Metadata",
        "Lock-Token",
        "X-Dry-Run"
      })
  void aWriteThatWouldLoseAHeaderIsNotSentToAnotherOrigin(String name) throws Exception {
    ScriptedServer other = answering(request -> OK);
    CisternHttpClient client = following();
    for (int status : List.of(301, 302, 307, 308)) {
      URI uri =
          answering(request -> response(status, "moved", "Location: " + other.uri("/"))).uri("/");

      assertThat(view.send(client, "PUT", uri, "", name + ": 1"))
          .isEqualTo(new View.Reply(status, "moved"));
    }
    assertThat(other.requests()).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({
    "GET, 307, X-Tenant",
    "POST, 303, X-Tenant",
    "POST, 307, traceparent",
    "POST, 307, X-Request-Id"
  })
  void aReadGoesOnWithoutAHeaderAndAWriteWithoutItsTrace(String method, int status, String name)
      throws Exception {
    ScriptedServer other = answering(request -> OK);
    URI uri = answering(request -> response(status, "", "Location: " + other.uri("/"))).uri("/");

    assertThat(view.send(following(), method, uri, null, name + ": secret").body()).isEqualTo("ok");
    assertThat(other.requests().get(0).headers()).doesNotContainValue("secret");
  }

  @Test
  void aWriteKeepsEveryHeaderWithinItsOrigin() throws Exception {
    ScriptedServer server =
        answering(
            request ->
                request.target().equals("/")
                    ? response(307, "", "Location: /to")
                    : response(200, "from " + request.header("x-amz-copy-source")));

    assertThat(view.send(following(), "PUT", server.uri("/"), "", "x-amz-copy-source: a").body())
        .isEqualTo("from a");
  }

  @Test
  void theConditionsOfAWriteDoNotApplyToTheGetOfItsResult() throws Exception {
    ScriptedServer server =
        answering(
            request ->
                request.method().equals("PUT") ? response(303, "", "Location: /result") : OK);

    view.send(following(), "PUT", server.uri("/"), "new", "If-Match: \"1\"", "Idempotency-Key: k");

    assertThat(server.requests().get(1).headers()).containsOnlyKeys("host", "user-agent");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "If-None-Match: *",
        "If-Match: \"1\"",
        "If-Unmodified-Since: x",
        "x-goog-if-generation-match: 0"
      })
  void aConditionalWriteWhoseAnswerIsLostIsNotRetried(String condition) {
    ScriptedServer server = losingTheFirstAnswer(412);

    assertThatThrownBy(() -> view.send(client(), "PUT", server.uri("/"), "new", condition))
        .hasMessageContaining("may have been processed");
    assertThat(server.requests()).hasSize(1);
  }

  @ParameterizedTest
  @CsvSource({"DELETE, 404", "DELETE, 410", "PUT, 409", "PUT, 412"})
  void aRefusalThatTheLostAttemptMayHaveCausedIsNotTheAnswer(String method, int status) {
    URI uri = losingTheFirstAnswer(status).uri("/?ifGenerationMatch=0");

    assertThatThrownBy(() -> view.send(client(), method, uri, ""))
        .hasMessageContainingAll("may have been processed", "a " + status + " response");
  }

  @Test
  void anErrorAboutAResponseNamesItsStatusAndNoPhase() {
    Iterator<Integer> statuses = List.of(503, 404).iterator();
    URI deleted = answering(request -> response(statuses.next(), "text")).uri("/");
    URI endless = answering(request -> response(302, "", "Location: /")).uri("/");
    URI ftp = answering(request -> response(301, "", "Location: ftp://files.test")).uri("/");

    assertThatThrownBy(() -> view.send(client(), "DELETE", deleted, null))
        .hasMessageEndingWith(
            " failed on a 404 response, after 1 retry: an earlier attempt of its own may have"
                + " caused that status. The request may have been processed.");
    assertThatThrownBy(() -> view.get(following(), endless))
        .hasMessageContaining("failed on a 302 response, after 20 redirects");
    assertThatThrownBy(() -> view.get(following(), ftp))
        .hasMessageContaining("failed on a 301 response");
  }

  @Test
  void aConditionalGetIsRetried() throws Exception {
    assertThat(
            view.send(
                    client(),
                    "GET",
                    losingTheFirstAnswer(304).uri("/"),
                    null,
                    "If-None-Match: \"1\"")
                .status())
        .isEqualTo(304);
  }

  @ParameterizedTest
  @ValueSource(ints = {2, 5, 20})
  void aBodyThatIsCutInsideATlsRecordIsAnError(int bytesOfTheRecord) {
    URI uri = endingWith(Arrays.copyOf(new byte[] {23, 3, 3, 0, 100}, bytesOfTheRecord));

    assertThatThrownBy(() -> view.get(client(), uri)).hasMessageContaining("inside a TLS record");
  }

  @ParameterizedTest
  @ValueSource(strings = {"TLSv1.2", "TLSv1.3"})
  void aBodyThatIsCutBetweenTlsRecordsIsAnError(String protocol) {
    URI uri = overTls(protocol, UNTIL_CLOSE, (secured, tcp) -> {});

    assertThatThrownBy(() -> view.get(client(), uri))
        .isInstanceOf(IOException.class)
        .hasMessageContaining("close_notify");
  }

  @ParameterizedTest
  @ValueSource(strings = {"TLSv1.2", "TLSv1.3"})
  void aBodyMayEndWithCloseNotify(String protocol) throws Exception {
    URI uri = overTls(protocol, UNTIL_CLOSE, (secured, tcp) -> secured.shutdownOutput());

    assertThat(view.get(client(), uri).body()).isEqualTo("start");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "Content-Length: 2\r\n\r\nok",
        "Transfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\n\r\n"
      })
  void aBodyThatMarksItsOwnEndNeedsNoCloseNotify(String rest) throws Exception {
    URI uri = overTls("TLSv1.3", "HTTP/1.1 200 OK\r\n" + rest, (secured, tcp) -> {});

    assertThat(view.get(client(), uri).body()).isEqualTo("ok");
  }

  @Test
  void aRedirectIsFollowedThoughItsBodyLacksCloseNotify() throws Exception {
    URI target = overTls("TLSv1.3", OK, (secured, tcp) -> {});
    String moved = "HTTP/1.0 302 Found\r\nLocation: " + target + "/\r\n\r\n";
    URI uri = overTls("TLSv1.3", moved, (secured, tcp) -> {});

    assertThat(view.get(following(), uri).body()).isEqualTo("ok");
  }

  /** Starts a body over TLS, writes raw bytes under the session, and closes. */
  private URI endingWith(byte[] raw) {
    return overTls("TLSv1.3", UNTIL_CLOSE, (secured, tcp) -> tcp.getOutputStream().write(raw));
  }

  private interface Ending {
    void write(SSLSocket secured, Socket tcp) throws IOException;
  }

  /** Answers over TLS, runs the ending, and closes the TCP connection under the session. */
  private URI overTls(String protocol, String response, Ending ending) {
    SSLContext tls = Authority.shared().issue("127.0.0.1").serverContext();
    ScriptedServer server =
        server(
            peer -> {
              SSLSocket secured =
                  (SSLSocket) tls.getSocketFactory().createSocket(peer.socket(), null, false);
              secured.setEnabledProtocols(new String[] {protocol});
              assertThat(secured.getInputStream().read(new byte[8192])).isPositive();
              secured.getOutputStream().write(response.getBytes(ISO_8859_1));
              ending.write(secured, peer.socket());
            });
    return URI.create("https://127.0.0.1:" + server.port());
  }

  @Test
  void anUploadWhoseStreamThrowsIsNotCompleted() {
    ScriptedServer server = answering(request -> OK);
    InputStream closed = new PipedInputStream();

    assertThatThrownBy(
            () ->
                view.send(
                    client(),
                    "PUT",
                    server.uri("/"),
                    new SequenceInputStream(zeros(50_000), closed)))
        .hasMessageContaining("Pipe not connected");
    eventually(() -> server.accepted() == 1 && server.open() == 0);
    assertThat(server.requests()).isEmpty();
  }

  @Test
  void anEntityThatSwallowsAFailedWriteIsNotReplayedInPart() {
    ScriptedServer server = resettingTheFirst();
    HttpPut put = new HttpPut(server.uri("/"));
    put.setEntity(
        new HttpEntityWrapper(
            HttpEntities.create(
                out -> {
                  PrintStream swallowing = new PrintStream(out);
                  for (int i = 0; i < 1000 && !swallowing.checkError(); i++) {
                    swallowing.print("x");
                    LockSupport.parkNanos(10_000_000);
                  }
                },
                null)) {
          @Override
          public boolean isRepeatable() {
            return false;
          }
        });

    assertThatThrownBy(() -> client().apache().execute(put, reply -> reply.getCode()))
        .isInstanceOf(IOException.class);

    assertThat(server.requests()).isEmpty();
  }
}
