package dev.cistern.http;

import static dev.cistern.testbed.http.ScriptedServer.response;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.cistern.Deadline;
import dev.cistern.testbed.Authority;
import dev.cistern.testbed.FakeScheduler;
import dev.cistern.testbed.http.Peer;
import dev.cistern.testbed.http.Received;
import dev.cistern.testbed.http.ScriptedServer;
import dev.cistern.testbed.http.ScriptedServer.Script;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.Authenticator;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.PasswordAuthentication;
import java.net.ProtocolException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.stream.Stream;
import javax.net.ssl.SNIHostName;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLParameters;
import org.apache.hc.client5.http.classic.methods.HttpGet;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Servers and networks that other clients cope with, through both views. */
@ParameterizedClass
@EnumSource
class InteroperabilityTest extends HttpTest {
  @Parameter View view;

  @Test
  void silentHostsCannotLockOutAHealthyOne() throws Exception {
    ScriptedServer silent = server(Peer::hang);
    CisternHttpClient client = client(builder().maxPerHost(2).maxTotal(20).maxWait(ofSeconds(3)));
    for (int i = 0; i < 20; i++) {
      var unused =
          client.sendAsync(
              get(named("silent" + i % 10 + ".test", silent.uri("/"))), BodyHandlers.discarding());
    }
    eventually(() -> silent.open() >= 18 && silent.open() + client.stats().waiting() == 20);

    assertThat(view.get(client, answering(request -> OK).uri("/")).body()).isEqualTo("ok");
  }

  @Test
  void aRetryGoesToAnotherAddressAndSoDoLaterCalls() throws Exception {
    ScriptedServer healthy = answering(request -> response(200, "ok", "Connection: close"));
    InetAddress first = InetAddress.getByAddress(new byte[] {127, 0, 0, 2});
    ScriptedServer resetting =
        own(
            ScriptedServer.start(
                new InetSocketAddress(first, healthy.port()),
                peer -> {
                  peer.readHead();
                  peer.socket().setSoLinger(true, 0);
                }));
    CisternHttpClient client =
        client(builder().resolver(host -> new InetAddress[] {first, LOOPBACK[0]}));
    URI uri = named("two.test", healthy.uri("/"));

    for (int i = 0; i < 10; i++) {
      assertThat(view.get(client, uri).body()).isEqualTo("ok");
    }
    assertThat(view.send(client, "POST", uri, "order").body()).isEqualTo("ok");
    assertThat(resetting.accepted()).isOne();
  }

  @ParameterizedTest
  @ValueSource(strings = {"chunked\r\nTransfer-Encoding: chunked", "chunked, Chunked"})
  void aRepeatedTransferEncodingIsReadAndEndsTheConnection(String value) throws Exception {
    ScriptedServer server =
        answering(request -> CHUNKED.replace("chunked", value) + "2\r\nok\r\n0\r\n\r\n");
    CisternHttpClient client = client();

    assertThat(view.get(client, server.uri("/")).body()).isEqualTo("ok");
    assertThat(view.get(client, server.uri("/")).body()).isEqualTo("ok");
    assertThat(server.accepted()).isEqualTo(2);
  }

  @ParameterizedTest
  @CsvSource({"DELETE, 0", "PURGE, 0", "POST, 0", "GET, null", "HEAD, null"})
  void anEmptyBodyHasALengthUnlessTheRequestOnlyReads(String method, String length)
      throws Exception {
    ScriptedServer server = answering(request -> response(200, ""));

    view.send(client(), method, server.uri("/"), "");
    view.send(client(), method, server.uri("/"), null);

    assertThat(server.requests())
        .extracting(request -> String.valueOf(request.header("content-length")))
        .containsOnly(length);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void anEarlyRefusalOnASocketThatStaysOpenIsTheAnswer(boolean tls) throws Exception {
    Script script = stopsAfter("HTTP/1.1 103 Early Hints\r\n\r\n" + response(413, "too large"));
    URI uri = (tls ? tlsServer(script) : server(script)).uri("/");

    assertThat(
            view.send(client(builder().deadline(ofSeconds(5))), "POST", uri, "x".repeat(16 << 20)))
        .isEqualTo(new View.Reply(413, "too large"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"HTTP/1.1 100 Continue\r\n\r\n", ""})
  void anEarlyAnswerThatIsNoRefusalLetsTheUploadFinish(String interim) throws Exception {
    CompletableFuture<Long> stored = new CompletableFuture<>();
    ScriptedServer server =
        tlsServer(
            peer -> {
              Received head = peer.readHead();
              peer.write(interim.isEmpty() ? OK : interim);
              Thread.sleep(200);
              stored.complete(peer.readBody(head, OutputStream.nullOutputStream()));
              peer.write(interim.isEmpty() ? "" : OK);
            });

    assertThat(view.send(client(), "POST", server.uri("/"), "x".repeat(16 << 20)).body())
        .isEqualTo("ok");
    assertThat(stored.get()).isEqualTo(16 << 20);
  }

  @Test
  void anEmptyChunkedBodyLabelledGzipIsEmptyAndHalfOfOneIsAnError() throws Exception {
    String head = CHUNKED.replace("\r\n\r\n", "\r\nContent-Encoding: gzip\r\n\r\n");
    URI half = answering(request -> head + "1\r\n\u001f\r\n0\r\n\r\n").uri("/");

    assertThat(view.get(client(), answering(request -> head + "0\r\n\r\n").uri("/")).body())
        .isEmpty();
    assertThatThrownBy(() -> View.APACHE.get(client(), half)).hasMessageContaining("gzip");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        CHUNKED + "-0\r\n\r\n",
        CHUNKED + "+5\r\nhello\r\n0\r\n\r\n",
        "HTTP/1.1 200 OK\r\nContent-Length: +5\r\n\r\nhello",
        "HTTP/1.1 200 OK\r\nContent-Length: -0\r\n\r\n"
      })
  void aSignedLengthIsRefused(String bytes) {
    URI uri = answering(request -> bytes).uri("/");

    assertThatThrownBy(() -> view.get(client(), uri)).isInstanceOf(ProtocolException.class);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "Basic charset=\"UTF-8\", realm=\"shop\"",
        "Bearer realm=\"a, Basic realm=b\", basic REALM=shop"
      })
  void theRealmIsFoundAmongOtherParameters(String challenge) throws Exception {
    ScriptedServer server =
        answering(
            request ->
                request.header("authorization") == null
                    ? response(401, "", "WWW-Authenticate: " + challenge)
                    : response(200, request.header("authorization")));
    Authenticator byRealm =
        new Authenticator() {
          @Override
          protected PasswordAuthentication getPasswordAuthentication() {
            return new PasswordAuthentication(getRequestingPrompt(), new char[0]);
          }
        };

    assertThat(view.get(client(builder().authenticator(byRealm)), server.uri("/")).body())
        .isEqualTo(basic("shop:"));
  }

  @Test
  void aServerNameOfOnesOwnIsWhatIsVerified() throws Exception {
    URI byAddress =
        own(ScriptedServer.startTls(Authority.shared().issue("shop.test"), closesAfter(OK)))
            .uri("/");
    Function<String, CisternHttpClient> naming =
        name -> {
          SSLParameters parameters = new SSLParameters();
          parameters.setServerNames(List.of(new SNIHostName(name)));
          return client(builder().sslParameters(parameters));
        };

    assertThat(view.get(naming.apply("shop.test"), byAddress).body()).isEqualTo("ok");
    assertThatThrownBy(() -> view.get(naming.apply("other.test"), byAddress))
        .isInstanceOf(SSLException.class);
  }

  @Test
  void timeoutsCanEndAtTheHeaders() throws Exception {
    FakeScheduler clock = new FakeScheduler();
    CisternHttpClient client = client(builder().scheduler(clock).timeoutsEndAtHeaders(true));
    URI uri = server(drips(CHUNKED, "1\r\nx\r\n")).uri("/");
    InputStream body =
        view == View.JDK
            ? open(client, HttpRequest.newBuilder(uri).timeout(ofSeconds(8)).build())
            : own(client.apache().executeOpen(null, new HttpGet(uri), null))
                .getEntity()
                .getContent();

    clock.advance(ofSeconds(40));

    assertThat(body.readNBytes(3)).asString(ISO_8859_1).isEqualTo("xxx");
    client.shutdownNow(); // Closing the body would drain it for a time that never passes.
  }

  @Test
  void theOtherLimitsStillApplyAfterTheHeaders() {
    CisternHttpClient client = client(builder().timeoutsEndAtHeaders(true).deadline(ofSeconds(1)));
    CisternHttpClient impatient =
        client(builder().timeoutsEndAtHeaders(true).readTimeout(ofMillis(200)));
    URI dripping = server(drips(CHUNKED, "1\r\nx\r\n")).uri("/");

    assertThatThrownBy(() -> view.get(client, server(Peer::hang).uri("/")))
        .hasMessageContaining("deadline of 1.0 s");
    assertThatThrownBy(() -> view.get(impatient, unfinishing().uri("/")))
        .hasMessageContaining("readTimeout of 200 ms");
    assertThatThrownBy(() -> Deadline.after(ofMillis(1500)).call(() -> view.get(client, dripping)))
        .hasMessageContaining("enclosing Deadline");
  }

  @Test
  void onlyRequestsThatWereWrittenMayHaveBeenProcessed() throws Exception {
    AtomicInteger heard = new AtomicInteger();
    ScriptedServer server =
        server(
            peer -> {
              peer.readHead();
              heard.incrementAndGet();
              peer.awaitClose();
            });
    CisternHttpClient client = client();
    Deadline deadline = Deadline.after(ofMillis(1500));
    ExecutorService threads = Executors.newCachedThreadPool();
    own(threads::shutdown);
    Callable<Throwable> post =
        deadline.wrapCallable(
            () -> catchThrowable(() -> view.send(client, "POST", server.uri("/"), "order")));
    List<Future<Throwable>> failures =
        view == View.APACHE
            ? threads.invokeAll(Collections.nCopies(198, post))
            : Stream.<Future<Throwable>>generate(
                    () ->
                        client
                            .sendAsync(
                                HttpRequest.newBuilder(server.uri("/"))
                                    .timeout(ofMillis(1500))
                                    .POST(BodyPublishers.ofString("order"))
                                    .build(),
                                BodyHandlers.ofString())
                            .handle((none, failure) -> failure))
                .limit(198)
                .toList();

    int inDoubt = 0;
    for (Future<Throwable> failure : failures) {
      inDoubt += failure.get().getMessage().contains("may have been processed") ? 1 : 0;
    }

    int expected = inDoubt;
    eventually(() -> server.open() == 0 && heard.get() == expected);
    assertThat(inDoubt).isGreaterThanOrEqualTo(20);
  }

  @Test
  void aRequestThatTheServerTurnedAwayIsNotInDoubt() {
    ScriptedServer gone = answering(request -> OK);
    gone.close();
    URI uri = answering(request -> response(307, "", "Location: " + gone.uri("/"))).uri("/");

    assertThatThrownBy(
            () ->
                view.send(
                    client(builder().retries(0).followRedirects(HttpClient.Redirect.NORMAL)),
                    "POST",
                    uri,
                    "order"))
        .isInstanceOf(ConnectException.class)
        .hasMessageNotContaining("may have been processed");
  }

  @Test
  void aServerThatClosesAnIdleConnectionIsNoNews() throws Exception {
    FakeScheduler clock = new FakeScheduler();
    ScriptedServer server = server(closesAfter(OK));
    CisternHttpClient client = client(builder().scheduler(clock));

    String log =
        logOf(
            () -> {
              for (Duration idle : List.of(ofSeconds(3), Duration.ZERO, ofSeconds(3))) {
                view.get(client, server.uri("/"));
                eventually(() -> server.open() == 0);
                clock.advance(idle);
              }
            });

    assertThat(log).isEmpty();
    assertThat(client.stats().idle()).isZero();
  }
}
