package dev.cistern.http;

import static dev.cistern.testbed.http.ScriptedServer.response;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cistern.Deadline;
import dev.cistern.testbed.http.FullBacklog;
import dev.cistern.testbed.http.Nginx;
import dev.cistern.testbed.http.Peer;
import dev.cistern.testbed.http.ScriptedServer;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.net.CookieManager;
import java.net.InetAddress;
import java.net.SocketTimeoutException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpTimeoutException;
import java.time.Duration;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.zip.GZIPOutputStream;
import org.apache.hc.client5.http.ClientProtocolException;
import org.apache.hc.client5.http.ConnectTimeoutException;
import org.apache.hc.client5.http.RedirectException;
import org.apache.hc.client5.http.classic.methods.HttpGet;
import org.apache.hc.client5.http.classic.methods.HttpPost;
import org.apache.hc.client5.http.config.RequestConfig;
import org.apache.hc.client5.http.cookie.BasicCookieStore;
import org.apache.hc.client5.http.impl.classic.BasicHttpClientResponseHandler;
import org.apache.hc.client5.http.impl.classic.CloseableHttpClient;
import org.apache.hc.client5.http.protocol.HttpClientContext;
import org.apache.hc.core5.http.ClassicHttpRequest;
import org.apache.hc.core5.http.ClassicHttpResponse;
import org.apache.hc.core5.http.ConnectionRequestTimeoutException;
import org.apache.hc.core5.http.HttpHost;
import org.apache.hc.core5.http.io.HttpClientResponseHandler;
import org.apache.hc.core5.http.io.entity.EntityUtils;
import org.apache.hc.core5.http.io.entity.StringEntity;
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
  void cancellingARequestEndsItsPoolWaitAndLeavesTheThreadUninterrupted() throws Exception {
    URI uri = unfinishing().uri("/");
    CisternHttpClient client = client(builder().maxPerHost(1).maxWait(FOREVER).deadline(FOREVER));
    open(client, get(uri));
    HttpGet get = new HttpGet(uri);
    FutureTask<Boolean> interrupted =
        new FutureTask<>(
            () -> {
              assertThatThrownBy(() -> text(client.apache(), get))
                  .isInstanceOf(InterruptedIOException.class)
                  .hasMessageContaining("was cancelled");
              return Thread.interrupted();
            });
    new Thread(interrupted).start();
    eventually(() -> client.stats().waiting() == 1);

    get.cancel();

    assertThat(interrupted.get(20, TimeUnit.SECONDS)).isFalse();
    assertThat(client.stats().waiting()).isZero();
  }

  @ParameterizedTest
  @ValueSource(strings = {"xn--bcher-kva.test", "b\u00fccher.test"})
  void anInternationalNameIsResolvedAndSentInAscii(String host) throws Exception {
    ScriptedServer server = answering(request -> response(200, request.header("host")));
    String ascii = "xn--bcher-kva.test";
    CloseableHttpClient apache =
        client(
                builder()
                    .cookieHandler(new CookieManager())
                    .resolver(name -> name.equals(ascii) ? LOOPBACK : new InetAddress[0]))
            .apache();
    HttpGet get = new HttpGet(named(host, server.uri("/")));

    assertThat(text(apache, get)).isEqualTo(ascii + ":" + server.port());
    assertThat(EntityUtils.toString(own(apache.executeOpen(null, get, null)).getEntity()))
        .isEqualTo(ascii + ":" + server.port());
  }

  @Test
  void gzipInSeveralMembersIsReadWholeOrFails() throws Exception {
    String first = gzip("first,");
    String second = gzip("second");
    BlockingQueue<String> rest = new LinkedBlockingQueue<>();
    ScriptedServer server =
        server(
            peer -> {
              peer.read();
              peer.write(
                  response(200, first + second, "Content-Encoding: gzip").replace(second, ""));
              peer.write(rest.take());
            });
    CloseableHttpClient apache = client().apache();
    Function<String, HttpClientResponseHandler<String>> followedBy =
        late ->
            reply -> {
              InputStream body = reply.getEntity().getContent();
              String start = new String(body.readNBytes(6), UTF_8);
              CompletableFuture.delayedExecutor(100, TimeUnit.MILLISECONDS)
                  .execute(() -> rest.add(late));
              return start + new String(body.readAllBytes(), UTF_8);
            };

    assertThat(apache.execute(new HttpGet(server.uri("/")), followedBy.apply(second)))
        .isEqualTo("first,second");
    eventually(() -> server.open() == 0);
    assertThatThrownBy(() -> apache.execute(new HttpGet(server.uri("/")), followedBy.apply("")))
        .hasMessageContaining("failed in the response body");
  }

  private static String gzip(String text) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (GZIPOutputStream out = new GZIPOutputStream(bytes)) {
      out.write(text.getBytes(UTF_8));
    }
    return bytes.toString(ISO_8859_1);
  }

  @Test
  void aRequestConfigCanAskTheServerBeforeAnUpload() throws Exception {
    ScriptedServer server =
        server(peer -> peer.write(response(200, "" + peer.readHead().header("expect"))));
    HttpPost post = new HttpPost(server.uri("/"));
    post.setEntity(new StringEntity("order"));
    post.setConfig(RequestConfig.custom().setExpectContinueEnabled(true).build());

    assertThat(text(client().apache(), post)).isEqualTo("100-continue");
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

  @Test
  void maxRedirectsIsObeyedWithApachesException() {
    ScriptedServer server = answering(request -> response(302, "", "Location: /again"));
    HttpGet get = new HttpGet(server.uri("/"));
    get.setConfig(RequestConfig.custom().setMaxRedirects(1).build());

    assertThatThrownBy(
            () -> text(client(builder().followRedirects(HttpClient.Redirect.NORMAL)).apache(), get))
        .isInstanceOf(ClientProtocolException.class)
        .hasCauseInstanceOf(RedirectException.class);
    assertThat(server.requests()).hasSize(2);
  }

  @Test
  void timeoutsHaveApachesTypes() throws Exception {
    Duration brief = Duration.ofMillis(100);
    CisternHttpClient client =
        client(builder().readTimeout(brief).connectTimeout(brief).maxWait(brief).maxPerHost(1));
    URI unfinished = unfinishing().uri("/");
    URI full = URI.create("http://127.0.0.1:" + own(new FullBacklog()).port());

    assertThatThrownBy(() -> View.APACHE.get(client, server(Peer::hang).uri("/")))
        .isExactlyInstanceOf(SocketTimeoutException.class)
        .hasCauseInstanceOf(HttpTimeoutException.class);
    assertThatThrownBy(() -> View.APACHE.get(client, unfinished))
        .isExactlyInstanceOf(SocketTimeoutException.class);
    assertThatThrownBy(() -> View.APACHE.get(client, full))
        .isInstanceOf(ConnectTimeoutException.class);
    open(client, HttpRequest.newBuilder(unfinished).build());
    assertThatThrownBy(() -> View.APACHE.get(client, unfinished))
        .isInstanceOf(ConnectionRequestTimeoutException.class);
  }
}
