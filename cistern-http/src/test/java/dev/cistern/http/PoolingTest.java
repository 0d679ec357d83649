package dev.cistern.http;

import static dev.cistern.testbed.http.ScriptedServer.response;
import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cistern.testbed.http.Nginx;
import dev.cistern.testbed.http.Peer;
import dev.cistern.testbed.http.ScriptedServer;
import java.io.InputStream;
import java.net.URI;
import java.net.http.HttpResponse.BodyHandlers;
import java.net.http.HttpTimeoutException;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Keep-alive, the caps, and the end of a connection's life. */
class PoolingTest extends HttpTest {
  @Test
  void keepsOneConnectionForEachOriginOfNginx() throws Exception {
    CisternHttpClient client = client();
    Set<String> plain = new HashSet<>();
    Set<String> secure = new HashSet<>();
    for (Api api : Api.values()) {
      plain.add(api.call(client, Nginx.shared().http("/connection"), null));
      secure.add(api.call(client, Nginx.shared().https("/connection"), null));
    }

    assertThat(plain).hasSize(1);
    assertThat(secure).hasSize(1).isNotEqualTo(plain);
    assertThat(client.stats().idle()).isEqualTo(2);
    assertThat(client.stats().borrows()).isEqualTo(2L * Api.values().length);
  }

  @Test
  void aCrowdStaysWithinMaxPerHostAndEachGetsItsOwnAnswer() throws Exception {
    ScriptedServer server = answering(request -> response(200, request.target()));
    CisternHttpClient client = client(builder().maxPerHost(3));

    var answers =
        IntStream.range(0, 1000)
            .mapToObj(i -> client.sendAsync(get(server.uri("/" + i)), BodyHandlers.ofString()))
            .toList();

    for (int i = 0; i < answers.size(); i++) {
      assertThat(answers.get(i).get().body()).isEqualTo("/" + i);
    }
    assertThat(server.accepted()).isBetween(1, 3);
  }

  @Test
  void aCallBeyondMaxPerHostIsToldTheHostTheCapTheHoldersAndTheSetting() throws Exception {
    ScriptedServer server = unfinishing();
    CisternHttpClient client = client(builder().maxPerHost(2).maxWait(ofMillis(300)));
    open(client, get(server.uri("/")));
    open(client, get(server.uri("/")));

    assertThat(
            Punctuality.timesOut(
                ofMillis(300), Phase.POOL_WAIT, () -> text(client, server.uri("/ok"))))
        .hasMessageContainingAll(
            "127.0.0.1:" + server.port(),
            "maxWait of 300 ms",
            "2 of 2 in use",
            "2 x HttpTest.open(HttpTest.java:",
            "response not closed",
            "maxPerHost");
    assertThat(text(client, named("other.test", server.uri("/ok")))).isEqualTo("ok");
  }

  @Test
  void aCallBeyondMaxTotalIsToldWhoHoldsTheConnectionsToOtherHosts() throws Exception {
    ScriptedServer server = unfinishing();
    CisternHttpClient client = client(builder().maxTotal(2).maxWait(ofMillis(300)));
    open(client, get(named("a.test", server.uri("/"))));
    InputStream second = open(client, get(named("b.test", server.uri("/"))));
    URI third = named("c.test", server.uri("/ok"));

    assertThatThrownBy(() -> text(client, third))
        .isInstanceOf(HttpTimeoutException.class)
        .hasMessageContainingAll(
            "All 2 connections of maxTotal", "a.test", "b.test", "HttpTest.open");
    assertThat(server.accepted()).isEqualTo(2);
    second.close();
    assertThat(text(client, third)).isEqualTo("ok");
  }

  @Test
  void aMaxWaitOfZeroRefusesOnlyAtACap() throws Exception {
    ScriptedServer server = unfinishing();
    CisternHttpClient client = client(builder().maxPerHost(1).maxWait(Duration.ZERO));
    open(client, get(server.uri("/")));

    Punctuality.timesOut(Duration.ZERO, Phase.POOL_WAIT, () -> text(client, server.uri("/ok")));
  }

  @Test
  void idleConnectionsGiveWayToNewHosts() throws Exception {
    ScriptedServer server = answering(request -> OK);
    CisternHttpClient client = client(builder().maxTotal(3));
    for (int i = 0; i < 30; i++) {
      assertThat(text(client, named("host" + i + ".test", server.uri("/")))).isEqualTo("ok");
    }

    eventually(() -> server.open() <= 3 && client.hostPools() <= 3);
  }

  @Test
  void asynchronousCallsWaitInThePoolsQueueWithoutAThread() {
    ScriptedServer server = server(Peer::hang);
    CisternHttpClient client = client(builder().maxWait(FOREVER));

    var calls =
        Stream.generate(() -> client.sendAsync(get(server.uri("/")), BodyHandlers.ofString()))
            .limit(200)
            .toList();

    eventually(() -> server.open() == 20);
    assertThat(client.stats().waiting()).isEqualTo(180);
    eventually(() -> threadsInCalls() == 20);
    assertThat(calls).noneMatch(CompletableFuture::isDone);
  }

  private static long threadsInCalls() {
    return Thread.getAllStackTraces().values().stream()
        .filter(stack -> Arrays.toString(stack).contains("RequestExecutor"))
        .count();
  }

  @Test
  void theNameIsResolvedAgainAfterMaxLifetimeEvenUnderLoad() throws Exception {
    ScriptedServer server = answering(request -> OK);
    AtomicInteger lookups = new AtomicInteger();
    Resolver counting =
        host -> {
          lookups.incrementAndGet();
          return LOOPBACK;
        };
    CisternHttpClient client = client(builder().maxLifetime(ofMillis(200)).resolver(counting));
    URI uri = named("moving.test", server.uri("/"));

    eventually(() -> text(client, post(uri)).equals("ok") && server.accepted() >= 3);
    assertThat(lookups).hasValue(server.accepted());
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aConnectionThatNginxClosedIsNoticedBeforeAPostIsWritten(boolean tls) throws Exception {
    CisternHttpClient client = client(builder().retries(0));
    URI uri = tls ? Nginx.shared().https("/brief") : Nginx.shared().http("/brief");
    String first = text(client, post(uri));
    Thread.sleep(400);

    assertThat(text(client, post(uri))).isNotEqualTo(first).containsOnlyDigits();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aConnectionClosedWithoutWarningIsNoticedBeforeAPostIsWritten(boolean tls) throws Exception {
    ScriptedServer server = tls ? tlsServer(closesAfter(OK)) : server(closesAfter(OK));
    CisternHttpClient client = client(builder().retries(0));
    for (int i = 0; i < 5; i++) {
      assertThat(text(client, post(server.uri("/")))).isEqualTo("ok");
      eventually(() -> server.open() == 0);
    }

    assertThat(server.requests()).hasSize(5);
  }

  @Test
  void closingDrainsALittleToSaveTheConnectionAndNeverAnEndlessBody() throws Exception {
    ScriptedServer small = answering(request -> OK);
    ScriptedServer endless = server(floods(CHUNKED, "1\r\nx\r\n"));
    CisternHttpClient client = client();
    for (int i = 0; i < 3; i++) {
      open(client, get(small.uri("/"))).close();
    }
    open(client, get(endless.uri("/"))).close();

    assertThat(small.accepted()).isEqualTo(1);
    eventually(() -> endless.open() == 0);
  }
}
