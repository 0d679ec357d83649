package dev.cistern.http;

import static dev.cistern.testbed.http.ScriptedServer.response;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cistern.Pools;
import dev.cistern.testbed.http.Nginx;
import dev.cistern.testbed.http.ScriptedServer;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.URI;
import java.net.UnknownHostException;
import java.net.http.HttpClient;
import java.net.http.HttpResponse.BodyHandlers;
import java.net.http.WebSocket;
import java.net.http.WebSocketHandshakeException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.Test;

/** Building, watching and closing a client. */
class ClientTest extends HttpTest {
  @Test
  void theDefaultsAreTheJdksWhereTheyCanBe() {
    CisternHttpClient client = own(CisternHttpClient.newHttpClient());

    assertThat(client.followRedirects()).isEqualTo(HttpClient.Redirect.NEVER);
    assertThat(client.cookieHandler()).isEmpty();
    assertThat(client.version()).isEqualTo(HttpClient.Version.HTTP_1_1);
    assertThat(client.proxy()).containsInstanceOf(Proxies.class);
    assertThat(client.config().maxPerHost()).isEqualTo(20);
    assertThat(client.stats().maxSize()).isEqualTo(200);
  }

  @Test
  void aBadSettingIsRefusedWithItsNameValueAndFix() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> builder().deadline(Duration.ZERO))
        .withMessageStartingWith("HTTP client: deadline is 0 ms. Set it above zero");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> builder().maxWait(ofSeconds(-1)))
        .withMessageStartingWith("HTTP client: maxWait is -1.0 s. Set it to zero or more");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> builder().retries(-1))
        .withMessage("HTTP client: retries is -1. Set it to 0 or more.");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> builder().name(" "))
        .withMessageStartingWith("HTTP client: name is blank");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> builder().maxPerHost(5).maxTotal(4).build())
        .withMessage(
            "maxPerHost is 5 but maxTotal is 4. Lower maxPerHost to 4 or less, or raise maxTotal.");
  }

  @Test
  void everyLimitCanBeLifted() throws Exception {
    CisternHttpClient client =
        client(
            builder()
                .deadline(FOREVER)
                .connectTimeout(FOREVER)
                .readTimeout(FOREVER)
                .maxWait(FOREVER)
                .idleTimeout(FOREVER)
                .maxLifetime(FOREVER)
                .maxPerHost(Integer.MAX_VALUE));

    for (Api api : Api.values()) {
      assertThat(api.call(client, named("localhost", Nginx.shared().https("/hello")), null))
          .isEqualTo("hello");
    }
  }

  @Test
  void anUnknownHostIsNamed() {
    CisternHttpClient client = client(builder().resolver(host -> new InetAddress[0]));

    assertThatThrownBy(() -> text(client, URI.create("http://nowhere.test/")))
        .isInstanceOf(UnknownHostException.class)
        .hasMessageContainingAll("DNS lookup", "nowhere.test has no address");
  }

  @Test
  void aListenerHearsEachPhaseInOrder() throws Exception {
    List<Phase> phases = new CopyOnWriteArrayList<>();
    CisternHttpClient client =
        client(builder().phaseListener((uri, phase, took) -> phases.add(phase)));
    text(client, named("localhost", Nginx.shared().https("/hello")));

    assertThat(phases)
        .containsExactly(
            Phase.POOL_WAIT,
            Phase.DNS,
            Phase.CONNECT,
            Phase.TLS,
            Phase.UPLOAD,
            Phase.RESPONSE_HEADERS,
            Phase.RESPONSE_BODY);
  }

  @Test
  void futuresCompleteOnTheGivenExecutor() throws Exception {
    BlockingQueue<Runnable> tasks = new LinkedBlockingQueue<>();
    var call =
        client(builder().executor(tasks::add))
            .sendAsync(get(Nginx.shared().http("/hello")), BodyHandlers.ofString());
    Runnable completion = tasks.take();

    assertThat(call).isNotDone();
    completion.run();
    assertThat(call.getNow(null).body()).isEqualTo("hello");
  }

  @Test
  void closeWaitsForAnswersThenClosesEveryConnectionAndRefusesCalls() throws Exception {
    ScriptedServer server =
        answering(
            request -> {
              Thread.sleep(100);
              return OK;
            });
    CisternHttpClient client = client(builder().name("closing"));
    var call = client.sendAsync(get(server.uri("/")), BodyHandlers.ofString());
    assertThat(Pools.all()).contains(client);

    client.close();

    assertThat(call.getNow(null).body()).isEqualTo("ok");
    assertThat(Pools.all()).doesNotContain(client);
    eventually(() -> server.open() == 0);
    assertThatThrownBy(() -> text(client, server.uri("/")))
        .hasMessage("The HTTP client \"closing\" is closed.");
    assertThat(client.sendAsync(get(server.uri("/")), BodyHandlers.ofString()))
        .isCompletedExceptionally();
  }

  @Test
  void shutdownLetsAnOpenResponseBeReadAndShutdownNowFailsCalls() throws Exception {
    ScriptedServer server = unfinishing();
    CisternHttpClient client = client();
    InputStream body = open(client, get(server.uri("/ok")));
    var stuck = client.sendAsync(get(server.uri("/")), BodyHandlers.ofString());

    client.shutdown();
    assertThat(body.readAllBytes()).hasSize(2);
    assertThat(client.awaitTermination(Duration.ZERO)).isFalse();
    client.shutdownNow();

    assertThat(client.awaitTermination(ofSeconds(20))).isTrue();
    assertThatThrownBy(stuck::get).hasMessageContaining("client was closed");
  }

  @Test
  void webSocketsAreHandedToTheJdk() {
    ScriptedServer server = answering(request -> response(403, ""));

    assertThatThrownBy(
            () ->
                client()
                    .newWebSocketBuilder()
                    .buildAsync(
                        URI.create("ws://127.0.0.1:" + server.port()), new WebSocket.Listener() {})
                    .get())
        .hasCauseInstanceOf(WebSocketHandshakeException.class);
    assertThat(server.requests().get(0).header("upgrade")).isEqualTo("websocket");
  }
}
