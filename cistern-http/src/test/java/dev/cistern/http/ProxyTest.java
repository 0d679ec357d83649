package dev.cistern.http;

import static dev.cistern.testbed.http.ScriptedServer.response;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cistern.testbed.Authority;
import dev.cistern.testbed.ServerProcess;
import dev.cistern.testbed.http.Nginx;
import dev.cistern.testbed.http.Received;
import dev.cistern.testbed.http.ScriptedServer;
import dev.cistern.testbed.http.Tinyproxy;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ProxySelector;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.BodyHandlers;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.hc.client5.http.classic.methods.HttpGet;
import org.apache.hc.client5.http.protocol.HttpClientContext;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Calls through tinyproxy, and through scripted proxies. */
class ProxyTest extends HttpTest {
  @AutoClose private static final Tinyproxy PROXY = Tinyproxy.start("BasicAuth al hunter2");

  private CisternHttpClient.Builder loggedIn(String login) {
    return builder().proxy(through("http://" + login + PROXY.address()));
  }

  private static ResponseSource source(HttpClient client, URI uri) throws Exception {
    return ResponseSource.of(client.send(get(uri), BodyHandlers.discarding()));
  }

  @ParameterizedTest
  @EnumSource
  void theLoginOpensATunnelThatIsKeptAndGoesToTheProxyOnly(Api api) throws Exception {
    CisternHttpClient client = client(loggedIn("al:hunter2@"));
    URI connection = Nginx.shared().https("/connection");

    assertThat(api.call(client, Nginx.shared().https("/proxy-login"), null)).isEqualTo("[]");
    assertThat(api.call(client, connection, null)).isEqualTo(api.call(client, connection, null));
    assertThat(api.call(client, Nginx.shared().http("/proxy-login"), null)).isEqualTo("[]");
  }

  @Test
  void postsInARowSurviveAProxyThatClosesUnannounced() throws Exception {
    ScriptedServer lingering =
        server(
            peer -> {
              peer.read();
              peer.write(OK);
              Thread.sleep(100);
            });
    for (String proxy : List.of("al:hunter2@" + PROXY.address(), "127.0.0.1:" + lingering.port())) {
      CisternHttpClient client = client(builder().proxy(through(proxy)));
      for (int i = 0; i < 30; i++) {
        assertThat(status(client, post(Nginx.shared().http("/hello")))).isEqualTo(200);
      }
    }
  }

  @Test
  void aProxyThatKeepsConnectionsGetsTheWholeUrlOnOne() throws Exception {
    ScriptedServer proxy = answering(request -> OK);
    CisternHttpClient client = client(builder().proxy(through("127.0.0.1:" + proxy.port())));
    URI uri = URI.create("http://origin.test/a?b");
    for (HttpRequest request : List.of(get(uri), get(uri), post(uri))) {
      text(client, request);
    }

    assertThat(proxy.requests()).extracting(Received::target).containsOnly(uri.toString());
    assertThat(proxy.accepted()).isEqualTo(1);
  }

  @ParameterizedTest
  @CsvSource({"'', It wants a login", "al:wrong2@, did not accept the login"})
  void aRefusedLoginIsATypedExceptionThatNamesTheProxy(String login, String advice) {
    assertThatThrownBy(() -> text(client(loggedIn(login)), Nginx.shared().https("/hello")))
        .isInstanceOfSatisfying(
            ProxyException.class, e -> assertThat(e.proxy()).isEqualTo("http://" + PROXY.address()))
        .hasMessageContainingAll(PROXY.address(), advice)
        .hasMessageNotContaining("wrong2");
  }

  @Test
  void anUnreachableOriginIsAnExceptionThroughATunnelAndTheProxysErrorWithout() throws Exception {
    CisternHttpClient client = client(loggedIn("al:hunter2@"));
    String closed = "://127.0.0.1:" + ServerProcess.freePort();
    HttpClientContext context = HttpClientContext.create();

    assertThatThrownBy(() -> Api.APACHE.call(client, URI.create("https" + closed), null))
        .isInstanceOfSatisfying(
            ProxyException.class, e -> assertThat(e.statusCode()).isEqualTo(500));
    assertThat(source(client, URI.create("http" + closed))).isEqualTo(ResponseSource.PROXY);
    assertThat(source(client, Nginx.shared().http("/missing"))).isEqualTo(ResponseSource.ORIGIN);
    assertThat(source(client, Nginx.shared().https("/missing"))).isEqualTo(ResponseSource.ORIGIN);
    client.apache().execute(new HttpGet("http" + closed), context, reply -> "");
    assertThat(ResponseSource.of(context)).isEqualTo(ResponseSource.PROXY);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          502 | X: y                                      | UNKNOWN
          502 | Proxy-Status: edge; error=dns_timeout     | PROXY
          502 | Proxy-Status: edge; received-status=502   | ORIGIN
          502 | Proxy-Status: cdn; error=dns_error, edge  | UNKNOWN
          502 | Via: 1.1 edge                             | ORIGIN
          403 | X-Squid-Error: ERR_ACCESS_DENIED 0        | PROXY
          407 | X: y                                      | PROXY
          """)
  void headersAreTheEvidenceOfWhoAnswered(int status, String header, ResponseSource expected)
      throws Exception {
    ScriptedServer proxy = answering(request -> response(status, "", header));

    assertThat(
            source(
                client(builder().proxy(through("127.0.0.1:" + proxy.port()))),
                URI.create("http://origin.test/")))
        .isEqualTo(expected);
  }

  @Test
  void anOrdinarySelectorAndAuthenticatorWorkToo() throws Exception {
    ProxySelector selector = ProxySelector.of(new InetSocketAddress(LOOPBACK[0], PROXY.port()));
    for (URI uri : List.of(Nginx.shared().https("/hello"), Nginx.shared().http("/hello"))) {
      assertThat(
              text(
                  client(builder().proxy(selector).authenticator(loggingIn("al", "hunter2"))), uri))
          .isEqualTo("hello");
    }
  }

  @Test
  void theJdksClientCanUseOurSelectorAndAuthenticator() throws Exception {
    Proxies proxies = through("al:hunter2@" + PROXY.address());
    HttpClient jdk =
        HttpClient.newBuilder().proxy(proxies).authenticator(proxies.authenticator()).build();

    assertThat(
            jdk.send(get(Nginx.shared().http("/hello")), BodyHandlers.ofString())
                .headers()
                .firstValue("via")
                .orElseThrow())
        .contains("tinyproxy");
  }

  @Test
  void aTunnelRunsInsideTlsToTheProxyAndGetsNoneOfTheRequestsHeaders() throws Exception {
    CompletableFuture<Received> connect = new CompletableFuture<>();
    ScriptedServer proxy =
        tlsServer(
            peer -> {
              connect.complete(peer.readHead());
              peer.write("HTTP/1.1 200 OK\r\n\r\n");
              Socket inner =
                  Authority.shared()
                      .issue("origin.test")
                      .serverContext()
                      .getSocketFactory()
                      .createSocket(peer.socket(), null, true);
              inner.getInputStream().read();
              inner.getOutputStream().write(OK.getBytes(UTF_8));
              peer.hang();
            });
    CisternHttpClient client =
        client(builder().proxy(through("https://al:p%40ss@127.0.0.1:" + proxy.port() + "/")));

    assertThat(
            text(
                client,
                HttpRequest.newBuilder(URI.create("https://origin.test/"))
                    .header("Authorization", "mine")
                    .build()))
        .isEqualTo("ok");
    assertThat(connect.get().target()).isEqualTo("origin.test:443");
    assertThat(connect.get().headers())
        .containsEntry("proxy-authorization", basic("al:p@ss"))
        .doesNotContainKey("authorization");
  }

  @Test
  void aProxyThatIsDownOrUnsupportedFailsTheCallWhichNeverGoesDirect() {
    ScriptedServer origin = answering(request -> OK);
    String down = "http://127.0.0.1:" + ServerProcess.freePort();

    assertThatThrownBy(
            () -> text(client(builder().retries(0).proxy(through(down))), origin.uri("/")))
        .hasMessageContaining("through the proxy " + down);
    assertThatThrownBy(
            () -> text(client(builder().proxy(through("socks5://127.0.0.1:1"))), origin.uri("/")))
        .isInstanceOf(IOException.class)
        .hasMessageContaining("SOCKS");
    assertThat(origin.accepted()).isZero();
  }
}
