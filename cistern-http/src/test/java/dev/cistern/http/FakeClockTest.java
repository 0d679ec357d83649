package dev.cistern.http;

import static dev.cistern.testbed.http.ScriptedServer.response;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cistern.testbed.FakeScheduler;
import dev.cistern.testbed.http.Received;
import dev.cistern.testbed.http.ScriptedServer;
import java.io.InputStream;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.BodyHandlers;
import java.net.http.HttpTimeoutException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Timing logic, with real sockets and a clock that moves only when told. */
class FakeClockTest extends HttpTest {
  private final FakeScheduler clock = new FakeScheduler();
  private final CisternHttpClient.Builder builder = builder().scheduler(clock);

  @Test
  void retryAfterIsWaitedOut() throws Exception {
    AtomicInteger count = new AtomicInteger();
    ScriptedServer server =
        answering(
            request -> count.incrementAndGet() == 1 ? response(429, "", "Retry-After: 20") : OK);
    var call = client(builder).sendAsync(get(server.uri("/")), BodyHandlers.ofString());
    eventually(() -> count.get() == 1);

    clock.advance(ofSeconds(20));
    assertThat(count).hasValue(1);
    clock.advance(ofMillis(100));

    assertThat(call.get().body()).isEqualTo("ok");
  }

  @Test
  void callsThatPauseHoldNothing() throws Exception {
    ScriptedServer server =
        answering(
            request -> request.target().equals("/ok") ? OK : response(429, "", "Retry-After: 5"));
    CisternHttpClient client = client(builder);
    for (int i = 0; i < 48; i++) {
      var unused = client.sendAsync(get(server.uri("/")), BodyHandlers.ofString());
    }

    var healthy = client.sendAsync(get(server.uri("/ok")), BodyHandlers.ofString());

    assertThat(healthy.get(10, SECONDS).body()).isEqualTo("ok");
    eventually(() -> server.requests().size() == 49 && client.stats().inUse() == 0);
  }

  @Test
  void anIdleConnectionIsClosedAndItsPoolDisappears() throws Exception {
    ScriptedServer server = answering(request -> OK);
    CisternHttpClient client = client(builder);
    text(client, server.uri("/"));

    clock.advance(ofSeconds(49));
    assertThat(client.stats().idle()).isOne();
    clock.advance(ofSeconds(3));

    eventually(() -> server.open() == 0 && client.hostPools() == 0);
    assertThat(text(client, server.uri("/"))).isEqualTo("ok");
    assertThat(client.stats().borrows()).isEqualTo(2);
  }

  @Test
  void aConnectionIsNotUsedPastTheServersKeepAliveHint() throws Exception {
    ScriptedServer server =
        answering(request -> response(200, "ok", "Keep-Alive: max=5, timeout=10"));
    CisternHttpClient client = client(builder);

    text(client, server.uri("/"));
    clock.advance(ofMillis(8_999));
    text(client, server.uri("/"));
    clock.advance(ofSeconds(9));
    text(client, server.uri("/"));

    assertThat(server.requests()).extracting(Received::connection).containsExactly(1, 1, 2);
  }

  @Test
  void anUnreadResponseIsALeakAtItsDeadlineAndNotBefore() throws Exception {
    CisternHttpClient client = client(builder);
    InputStream body = open(client, get(unfinishing().uri("/")));

    clock.advance(ofMillis(29_999));
    assertThat(client.stats().leaks()).isZero();
    clock.advance(ofMillis(1));

    assertThat(client.stats().leaks()).isOne();
    assertThat(client.stats().callsCut()).isOne();
    assertThatThrownBy(body::read).isInstanceOf(HttpTimeoutException.class);
  }

  @Test
  void aQueuedCallFailsAtMaxWaitAndNotBefore() throws Exception {
    CisternHttpClient client = client(builder.maxPerHost(1));
    HttpRequest request = get(unfinishing().uri("/"));
    open(client, request);
    var queued =
        Stream.generate(() -> client.sendAsync(request, BodyHandlers.ofString()))
            .limit(50)
            .toList();
    clock.advance(ofMillis(9_999));
    assertThat(queued).noneMatch(CompletableFuture::isDone);
    assertThat(client.stats().waiting()).isEqualTo(50);
    clock.advance(ofMillis(1));

    assertThat(queued)
        .allSatisfy(call -> assertThatThrownBy(call::get).hasMessageContaining("maxWait of 10 s"));
    assertThat(client.stats().callsCut()).isZero();
  }
}
