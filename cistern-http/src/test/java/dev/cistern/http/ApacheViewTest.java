package dev.cistern.http;

import static dev.cistern.testbed.http.ScriptedServer.response;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cistern.Deadline;
import dev.cistern.testbed.http.Nginx;
import dev.cistern.testbed.http.ScriptedServer;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.hc.client5.http.classic.methods.HttpGet;
import org.apache.hc.client5.http.config.RequestConfig;
import org.apache.hc.client5.http.cookie.BasicCookieStore;
import org.apache.hc.client5.http.impl.classic.BasicHttpClientResponseHandler;
import org.apache.hc.client5.http.impl.classic.CloseableHttpClient;
import org.apache.hc.client5.http.protocol.HttpClientContext;
import org.apache.hc.core5.http.ClassicHttpRequest;
import org.apache.hc.core5.http.ClassicHttpResponse;
import org.apache.hc.core5.http.HttpHost;
import org.apache.hc.core5.http.io.HttpClientResponseHandler;
import org.apache.hc.core5.util.Timeout;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.http.client.HttpComponentsClientHttpRequestFactory;
import org.springframework.web.client.RestClient;

/** What users of Apache HttpClient, Spring and Feign rely on. */
class ApacheViewTest extends HttpTest {
  private static String text(CloseableHttpClient apache, ClassicHttpRequest request)
      throws IOException {
    return apache.execute(request, new BasicHttpClientResponseHandler());
  }

  @ParameterizedTest
  @EnumSource
  void noUpgradeHeaderIsSentUnasked(Api api) throws Exception {
    ScriptedServer envoy =
        answering(request -> request.header("upgrade") == null ? OK : response(403, "no"));

    assertThat(api.call(client(), envoy.uri("/"), null)).isEqualTo("ok");
  }

  @Test
  void closingTheViewLeavesTheClientOpen() throws Exception {
    CisternHttpClient client = client();
    client.apache().close();

    assertThat(text(client.apache(), new HttpGet(Nginx.shared().https("/hello"))))
        .isEqualTo("hello");
  }

  @Test
  void theTargetAndHeadersGoOutAsGivenAndStayOnTheirLines() throws Exception {
    ScriptedServer server = answering(request -> OK);
    HttpGet get = new HttpGet(server.uri("/a//b,c%2Fd?x=a+b&y"));
    get.addHeader("X-Note", "one\r\nX-Injected: two");
    text(client().apache(), get);

    assertThat(server.requests().get(0).target()).isEqualTo("/a//b,c%2Fd?x=a+b&y");
    assertThat(server.requests().get(0).headers()).containsOnlyKeys("host", "user-agent", "x-note");
    get.addHeader("Bad\r\nName", "x");
    assertThatThrownBy(() -> text(client().apache(), get)).hasMessageContaining("header name");
  }

  @Test
  void aSeparateTargetSaysWhereToConnect() throws Exception {
    ScriptedServer server =
        answering(request -> response(200, request.header("host") + request.target()));
    CloseableHttpClient apache = client().apache();
    HttpHost target = new HttpHost("127.0.0.1", server.port());
    var handler = new BasicHttpClientResponseHandler();

    assertThat(apache.execute(target, new HttpGet("/a?b"), handler))
        .isEqualTo(target.toHostString() + "/a?b");
    assertThat(apache.execute(target, new HttpGet("http://virtual.test/c"), handler))
        .isEqualTo("virtual.test/c");
  }

  @Test
  void aRequestConfigSetsTheReadTimeoutAndTurnsRedirectsOff() throws Exception {
    CloseableHttpClient apache =
        client(builder().followRedirects(HttpClient.Redirect.NORMAL)).apache();
    HttpGet slow = new HttpGet(unfinishing().uri("/"));
    slow.setConfig(RequestConfig.custom().setResponseTimeout(Timeout.ofMilliseconds(100)).build());
    HttpGet moved = new HttpGet(answering(request -> response(302, "", "Location: /")).uri("/"));
    moved.setConfig(RequestConfig.custom().setRedirectsEnabled(false).build());

    assertThatThrownBy(() -> text(apache, slow)).hasMessageContaining("readTimeout of 100 ms");
    assertThat(apache.<Integer>execute(moved, reply -> reply.getCode())).isEqualTo(302);
  }

  @Test
  void whatWouldBeIgnoredIsRefused() {
    HttpClientContext context = HttpClientContext.create();
    context.setCookieStore(new BasicCookieStore());

    assertThatThrownBy(
            () ->
                client()
                    .apache()
                    .execute(new HttpGet(Nginx.shared().http("/hello")), context, reply -> ""))
        .hasMessageContaining("cookieHandler");
  }

  @Test
  void gzipThatWasAskedForIsUndoneAndItsEndFreesTheConnection() throws Exception {
    CisternHttpClient client = client();
    HttpGet get = new HttpGet(Nginx.shared().http("/gzip"));
    get.addHeader("Accept-Encoding", "gzip");
    ClassicHttpResponse reply = own(client.apache().executeOpen(null, get, null));

    assertThat(reply.getEntity().getContent().readAllBytes())
        .asString(UTF_8)
        .isEqualTo("x".repeat(1024));
    assertThat(client.stats().inUse()).isZero();
    assertThat(client.stats().idle()).isEqualTo(1);
  }

  @ParameterizedTest
  @ValueSource(strings = {"identity", "gzip"})
  void springClosesAStalledResponseWithoutWaitingForIt(String coding) {
    CisternHttpClient client = client(builder().deadline(ofSeconds(5)));
    URI uri =
        server(stopsAfter("HTTP/1.1 200 OK\r\nContent-Encoding: " + coding + "\r\n\r\n")).uri("/");
    RestClient rest =
        RestClient.builder()
            .requestFactory(new HttpComponentsClientHttpRequestFactory(client.apache()))
            .build();
    Deadline patience = Deadline.after(ofSeconds(5));

    assertThat(rest.get().uri(uri).retrieve().toBodilessEntity().getStatusCode().value())
        .isEqualTo(200);
    assertThat(patience.isExpired()).isFalse();
    assertThat(client.stats().inUse()).isZero();
  }

  @Test
  void cancellingARequestFreesItsConnection() {
    AtomicReference<HttpGet> get = new AtomicReference<>();
    ScriptedServer server =
        server(
            peer -> {
              peer.read();
              get.get().cancel();
              peer.awaitClose();
            });
    get.set(new HttpGet(server.uri("/")));
    CisternHttpClient client = client();

    assertThatThrownBy(() -> text(client.apache(), get.get()))
        .isInstanceOf(InterruptedIOException.class)
        .hasMessageContaining("cancelled");
    eventually(() -> server.open() == 0 && client.stats().inUse() == 0);
  }

  @Test
  void anErrorInAHandlerCostsOneConnectionAndNotTheClient() throws Exception {
    CisternHttpClient client = client(builder().maxPerHost(1));
    ScriptedServer server = unfinishing();
    HttpClientResponseHandler<String> failing =
        reply -> {
          throw new StackOverflowError();
        };

    assertThatThrownBy(() -> client.apache().execute(new HttpGet(server.uri("/")), failing))
        .isInstanceOf(StackOverflowError.class);
    assertThat(text(client, server.uri("/ok"))).isEqualTo("ok");
  }
}
