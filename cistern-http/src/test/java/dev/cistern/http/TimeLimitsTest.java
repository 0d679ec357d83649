package dev.cistern.http;

import static dev.cistern.http.Punctuality.timesOut;
import static dev.cistern.testbed.http.ScriptedServer.response;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.cistern.Deadline;
import dev.cistern.PoolListener;
import dev.cistern.http.internal.call.CallTimeouts;
import dev.cistern.internal.util.Nanos;
import dev.cistern.testbed.http.FullBacklog;
import dev.cistern.testbed.http.Peer;
import dev.cistern.testbed.http.Received;
import dev.cistern.testbed.http.ScriptedServer;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.net.InetAddress;
import java.net.URI;
import java.net.http.HttpConnectTimeoutException;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.net.http.HttpTimeoutException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.apache.hc.client5.http.classic.methods.HttpGet;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Which limit applies to a call, and how a caller ends one. */
class TimeLimitsTest extends HttpTest {
  private static final Duration SHORT = ofMillis(200);

  @Test
  void everyLimitIsFiniteByDefault() {
    CallTimeouts limits = client(CisternHttpClient.newBuilder()).config().limits();

    assertThat(
            Stream.of(limits.deadline(), limits.connect(), limits.silence(), limits.maxWait())
                .map(Duration::ofNanos))
        .containsExactly(ofSeconds(30), ofSeconds(2), ofSeconds(30), ofSeconds(10));
    assertThat(limits.withDeadline(Nanos.FOREVER).silence()).isEqualTo(ofSeconds(30).toNanos());
    assertThat(limits.withDeadline(ofMinutes(5).toNanos()).silence())
        .isEqualTo(ofMinutes(5).toNanos());
  }

  @Test
  void theReadTimeoutCoversHeadersBodyAndUpload() {
    CisternHttpClient client = client(builder().readTimeout(SHORT));
    URI silent = server(Peer::hang).uri("/");
    URI unfinished = unfinishing().uri("/");
    byte[] upload = new byte[8 << 20];

    assertThat(timesOut(SHORT, Phase.RESPONSE_HEADERS, () -> text(client, silent)))
        .hasMessageContaining("readTimeout of 200 ms");
    assertThat(timesOut(SHORT, Phase.RESPONSE_BODY, () -> text(client, unfinished)))
        .hasMessageContaining("readTimeout of 200 ms");
    assertThatThrownBy(() -> Api.SEND.call(client, silent, upload))
        .isInstanceOf(HttpTimeoutException.class)
        .hasMessageContainingAll("request upload", "readTimeout of 200 ms");
  }

  @Test
  void theConnectTimeoutCoversTcpAndASilentHandshake() throws Exception {
    CisternHttpClient client = client(builder().connectTimeout(SHORT));
    URI full = URI.create("http://127.0.0.1:" + own(new FullBacklog()).port());
    URI mute = URI.create("https://127.0.0.1:" + server(Peer::hang).port());

    assertThat(
            List.of(
                timesOut(SHORT, Phase.CONNECT, () -> text(client, full)),
                timesOut(SHORT, Phase.TLS, () -> text(client, mute))))
        .allSatisfy(
            timeout ->
                assertThat(timeout)
                    .isInstanceOf(HttpConnectTimeoutException.class)
                    .hasMessageContaining("connectTimeout of 200 ms"));
  }

  @Test
  void aDeadAddressLeavesTimeForTheNext() throws Exception {
    ScriptedServer server = answering(request -> OK);
    InetAddress dead = InetAddress.getByAddress(new byte[] {127, 0, 0, 2});
    own(new FullBacklog(dead, server.port()));
    CisternHttpClient client =
        client(
            builder()
                .connectTimeout(ofSeconds(2))
                .resolver(host -> new InetAddress[] {dead, LOOPBACK[0]}));

    assertThat(text(client, named("two.test", server.uri("/")))).isEqualTo("ok");
  }

  @Test
  void aRequestsTimeoutReplacesTheClientsDeadlineEitherWay() throws Exception {
    ScriptedServer slow =
        answering(
            request -> {
              Thread.sleep(400);
              return OK;
            });
    HttpRequest.Builder request = HttpRequest.newBuilder(slow.uri("/"));
    CisternHttpClient patient = client();

    assertThat(text(client(builder().deadline(SHORT)), request.timeout(ofSeconds(20)).build()))
        .isEqualTo("ok");
    timesOut(SHORT, Phase.RESPONSE_HEADERS, () -> text(patient, request.timeout(SHORT).build()));
  }

  @ParameterizedTest
  @EnumSource
  @Execution(ExecutionMode.CONCURRENT)
  void noCallOutlastsTheCurrentDeadline(Api api) {
    CisternHttpClient client = client();
    URI uri = server(drips(UNFINISHED, "x")).uri("/");

    assertThat(
            timesOut(
                SHORT,
                Phase.RESPONSE_BODY,
                () -> Deadline.after(SHORT).call(() -> api.call(client, uri, null))))
        .hasMessageContaining("enclosing Deadline");
  }

  @Test
  void nothingIsSentUnderAnExpiredDeadline() {
    ScriptedServer server = answering(request -> OK);

    assertThatThrownBy(
            () -> Deadline.after(Duration.ZERO).call(() -> text(client(), post(server.uri("/")))))
        .isInstanceOf(HttpTimeoutException.class)
        .hasMessageNotContaining("may have been processed");
    assertThat(server.accepted()).isZero();
  }

  @Test
  void aStreamCanOptOutOfTheDeadlineButNotOfTheCurrentOne() throws Exception {
    CisternHttpClient client = client(builder().deadline(ofMillis(50)));
    URI uri = server(drips(CHUNKED, "1\r\nx\r\n")).uri("/");
    HttpRequest endless = HttpRequest.newBuilder(uri).timeout(FOREVER).build();

    byte[] viaApache =
        client
            .apache(FOREVER)
            .execute(new HttpGet(uri), reply -> reply.getEntity().getContent().readNBytes(6));

    assertThat(viaApache).asString(UTF_8).isEqualTo("xxxxxx");
    assertThat(open(client, endless).readNBytes(6)).asString(UTF_8).isEqualTo("xxxxxx");
    assertThat(client.stats().leaks()).isZero();
    timesOut(
        SHORT, Phase.RESPONSE_BODY, () -> Deadline.after(SHORT).call(() -> text(client, endless)));
  }

  @Test
  void aBodyThatNeverPausesEndsAtTheDeadlineToo() {
    CisternHttpClient client = client(builder().deadline(SHORT));
    HttpRequest request = get(server(floods(CHUNKED, "1\r\nx\r\n")).uri("/"));

    timesOut(SHORT, Phase.RESPONSE_BODY, () -> status(client, request));
  }

  @Test
  void anInputStreamThrowsTheTimeoutItselfAndNeverEndsQuietly() throws Exception {
    CisternHttpClient client = client(builder().deadline(ofSeconds(1)));
    InputStream body = open(client, get(server(drips("HTTP/1.1 200 OK\r\n\r\n", "x")).uri("/")));

    assertThatThrownBy(body::readAllBytes).isInstanceOf(HttpTimeoutException.class);
    assertThatThrownBy(body::read).isInstanceOf(HttpTimeoutException.class);
    assertThat(client.stats().leaks()).isZero();
  }

  @Test
  void whoeverSeesATimeoutFindsItsLeaseReturned() throws Exception {
    CisternHttpClient client = client(builder().deadline(ofSeconds(1)));
    CountDownLatch returning = new CountDownLatch(1);
    CountDownLatch returned = new CountDownLatch(1);
    Thread reader = Thread.currentThread();
    InputStream body = open(client, get(unfinishing().uri("/")));
    client.addListener(
        new PoolListener() {
          @Override
          public void onReturn(Returned event) {
            returning.countDown();
            // Keeps the timer in mid-return until the reader has come to wait for something.
            eventually(() -> reader.getState() == Thread.State.WAITING);
            returned.countDown();
          }
        });

    assertThat(returning.await(20, SECONDS)).isTrue();

    assertThatThrownBy(body::read).isInstanceOf(HttpTimeoutException.class);
    assertThat(returned.getCount()).isZero();
  }

  @Test
  void aPublisherThatBlocksDoesNotHoldTheCaller() {
    CompletableFuture<InputStream> source = new CompletableFuture<>();
    own(() -> source.complete(InputStream.nullInputStream()));
    CisternHttpClient client = client(builder().deadline(SHORT));
    HttpRequest request =
        HttpRequest.newBuilder(answering(any -> OK).uri("/"))
            .POST(BodyPublishers.ofInputStream(source::join))
            .build();

    timesOut(SHORT, Phase.UPLOAD, () -> text(client, request));
  }

  @Test
  void aSubscriberThatBlocksDoesNotHoldTheCallerAndIsNoLeak() {
    CompletableFuture<Boolean> release = new CompletableFuture<>();
    own(() -> release.complete(true));
    CisternHttpClient client = client(builder().deadline(SHORT));
    HttpRequest request = get(server(drips(UNFINISHED, "x")).uri("/"));

    for (int i = 0; i < 3; i++) {
      timesOut(
          SHORT,
          Phase.RESPONSE_BODY,
          () ->
              client
                  .sendAsync(request, BodyHandlers.ofByteArrayConsumer(bytes -> release.join()))
                  .get());
    }
    assertThat(client.stats().leaks()).isZero();
  }

  @Test
  void stuckTlsUploadsDelayNoOtherCallsTimer() {
    CisternHttpClient client = client();
    URI stuck = tlsServer(stopsAfter("")).uri("/");
    HttpRequest.Builder upload =
        HttpRequest.newBuilder(stuck).POST(BodyPublishers.ofByteArray(new byte[8 << 20]));
    var lasting = client.sendAsync(upload.build(), BodyHandlers.discarding());
    var expiring =
        client.sendAsync(upload.timeout(ofSeconds(1)).build(), BodyHandlers.discarding());
    HttpRequest other = HttpRequest.newBuilder(server(Peer::hang).uri("/")).timeout(SHORT).build();

    assertThatThrownBy(expiring::get).hasCauseInstanceOf(HttpTimeoutException.class);
    timesOut(
        SHORT,
        Phase.RESPONSE_HEADERS,
        () -> client.sendAsync(other, BodyHandlers.ofString()).get());
    assertThat(lasting).isNotDone();
  }

  @Test
  void aStuckNameTakesOneLookupAndDelaysNoOtherName() throws Exception {
    CompletableFuture<InetAddress[]> answer = new CompletableFuture<>();
    own(() -> answer.cancel(true));
    AtomicInteger lookups = new AtomicInteger();
    Resolver resolver =
        host ->
            host.equals("stuck.test") && lookups.incrementAndGet() > 0 ? answer.get() : LOOPBACK;
    CisternHttpClient client = client(builder().resolver(resolver));
    URI uri = answering(request -> OK).uri("/");
    HttpRequest stuck = HttpRequest.newBuilder(named("stuck.test", uri)).timeout(SHORT).build();

    timesOut(SHORT, Phase.DNS, () -> text(client, stuck));
    timesOut(SHORT, Phase.DNS, () -> text(client, stuck));
    assertThat(text(client, named("fine.test", uri))).isEqualTo("ok");
    assertThat(lookups).hasValue(1);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void anInterruptFreesTheConnection(boolean flooding) throws Exception {
    CountDownLatch asked = new CountDownLatch(1);
    ScriptedServer server =
        server(
            peer -> {
              peer.read();
              peer.write(CHUNKED);
              asked.countDown();
              if (flooding) {
                peer.flood("1\r\nx\r\n");
              }
              peer.awaitClose();
            });
    CisternHttpClient client = client();
    CompletableFuture<Throwable> outcome = new CompletableFuture<>();
    Thread caller =
        new Thread(
            () -> outcome.complete(catchThrowable(() -> status(client, get(server.uri("/"))))));
    caller.start();
    asked.await();
    caller.interrupt();

    assertThat(outcome.get(20, SECONDS)).isInstanceOf(InterruptedException.class);
    eventually(() -> server.open() == 0 && client.stats().inUse() == 0);
  }

  @Test
  void anInterruptIsNoticedEvenIfNoReadHasToWait() throws Exception {
    CisternHttpClient client = client();
    InputStream body =
        open(client, get(answering(request -> response(200, "x".repeat(20_000))).uri("/")));
    Thread.currentThread().interrupt();
    Throwable thrown = catchThrowable(body::readAllBytes);

    assertThat(Thread.interrupted()).isTrue();
    assertThat(thrown).isInstanceOf(InterruptedIOException.class);
    assertThat(client.stats().inUse()).isZero();
  }

  @Test
  void cancellingAFutureOrAStageOfItFreesTheConnectionOrThePlaceInTheQueue() throws Exception {
    ScriptedServer server = unfinishing();
    CisternHttpClient client = client(builder().maxPerHost(1));
    var running =
        client
            .sendAsync(get(server.uri("/")), BodyHandlers.ofString())
            .thenApply(HttpResponse::body);
    eventually(() -> server.requests().size() == 1);
    var queued = client.sendAsync(post(server.uri("/never")), BodyHandlers.ofString());
    eventually(() -> client.stats().waiting() == 1);

    queued.cancel(true);
    eventually(() -> client.stats().waiting() == 0);
    running.cancel(true);

    assertThat(text(client, server.uri("/ok"))).isEqualTo("ok");
    eventually(() -> server.open() == 1);
    assertThat(server.requests()).extracting(Received::target).containsExactly("/", "/ok");
  }

  @Test
  void aDeadlineThatPassesLaterLeavesTheNextBorrowerAlone() throws Exception {
    ScriptedServer server =
        answering(
            request -> {
              Thread.sleep(request.target().equals("/slow") ? 1200 : 0);
              return OK;
            });
    CisternHttpClient client = client();
    HttpRequest brief = HttpRequest.newBuilder(server.uri("/")).timeout(ofSeconds(1)).build();

    assertThat(open(client, brief).readAllBytes()).hasSize(2);
    assertThat(text(client, post(server.uri("/slow")))).isEqualTo("ok");
    assertThat(server.accepted()).isEqualTo(1);
  }
}
