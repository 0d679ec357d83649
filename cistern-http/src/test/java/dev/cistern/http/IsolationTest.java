package dev.cistern.http;

import static dev.cistern.testbed.http.ScriptedServer.response;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cistern.testbed.http.ScriptedServer;
import dev.cistern.testbed.http.ScriptedServer.Script;
import java.io.InputStream;
import java.net.CookieManager;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Nothing of one caller reaches another, or another origin. */
class IsolationTest extends HttpTest {
  @ParameterizedTest
  @EnumSource
  void noHeaderOrCookieCarriesOverOnASharedConnection(Api api) throws Exception {
    ScriptedServer server = answering(request -> response(200, "ok", "Set-Cookie: session=alice"));
    CisternHttpClient client = client();
    text(client, withSecrets(server.uri("/")).build());
    api.call(client, server.uri("/"), null);
    api.call(client, server.uri("/"), null);

    assertThat(server.accepted()).isEqualTo(1);
    assertThat(server.requests().get(0).toString()).contains("alice");
    assertThat(server.requests().subList(1, 3).toString()).doesNotContain("alice");
  }

  @Test
  void aRedirectKeepsHeadersWithinTheOriginAndDropsThemBeyondItForGood() throws Exception {
    AtomicReference<URI> home = new AtomicReference<>();
    ScriptedServer other = answering(request -> response(302, "", "Location: " + home.get()));
    ScriptedServer first =
        answering(
            request ->
                switch (request.target()) {
                  case "/" -> response(302, "", "Location: /same");
                  case "/same" -> response(302, "", "Location: " + other.uri("/"));
                  default -> OK;
                });
    home.set(first.uri("/back"));

    text(
        client(builder().followRedirects(HttpClient.Redirect.NORMAL)),
        withSecrets(first.uri("/")).header("Accept", "text/csv").build());

    assertThat(first.requests().get(1).headers())
        .containsKeys("authorization", "cookie", "x-api-key");
    assertThat(other.requests().get(0).headers()).containsOnlyKeys("host", "user-agent", "accept");
    assertThat(first.requests().get(2).headers()).containsOnlyKeys("host", "user-agent", "accept");
  }

  @Test
  void anAuthenticatorAnswersOnlyTheOriginThatTheCallerChose() throws Exception {
    ScriptedServer guarded =
        answering(
            request ->
                request.header("authorization") == null
                    ? response(401, "", "WWW-Authenticate: Basic realm=\"r\"")
                    : OK);
    ScriptedServer redirecting =
        answering(request -> response(302, "", "Location: " + guarded.uri("/")));
    CisternHttpClient client =
        client(
            builder()
                .followRedirects(HttpClient.Redirect.NORMAL)
                .authenticator(loggingIn("al", "pw")));

    assertThat(status(client, get(guarded.uri("/")))).isEqualTo(200);
    assertThat(status(client, get(redirecting.uri("/")))).isEqualTo(401);
    assertThat(guarded.requests())
        .extracting(request -> request.header("authorization"))
        .containsExactly(null, basic("al:pw"), null);
  }

  @Test
  void aCookieHandlerIsObeyedAndItsCookiesStayWithTheirHost() throws Exception {
    ScriptedServer server = answering(request -> response(200, "ok", "Set-Cookie: id=7"));
    CisternHttpClient client = client(builder().cookieHandler(new CookieManager()));
    for (String host : List.of("a.test", "a.test", "b.test")) {
      text(client, named(host, server.uri("/")));
    }

    assertThat(server.requests())
        .extracting(request -> request.header("cookie"))
        .containsExactly(null, "id=7", null);
  }

  @Test
  void aConnectionThatWasLoggedInIsNotLentAgain() throws Exception {
    ScriptedServer server = answering(request -> OK);
    CisternHttpClient client = client();
    text(
        client,
        HttpRequest.newBuilder(server.uri("/")).header("Authorization", "NTLM abc").build());
    text(client, server.uri("/"));

    assertThat(server.accepted()).isEqualTo(2);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aResponseThatNobodyAskedForNeverReachesTheNextCaller(boolean tls) throws Exception {
    Script script = ScriptedServer.answering(request -> OK + response(200, "surplus"));
    ScriptedServer server = tls ? tlsServer(script) : server(script);
    CisternHttpClient client = client();

    assertThat(List.of(text(client, server.uri("/")), text(client, server.uri("/"))))
        .containsOnly("ok");
  }

  @Test
  void aStaleStreamCannotReadOrEndTheNextCallersResponse() throws Exception {
    ScriptedServer server = answering(request -> response(200, request.target()));
    CisternHttpClient client = client();
    InputStream closed = open(client, get(server.uri("/a")));
    closed.close();
    InputStream ended = open(client, get(server.uri("/b")));
    ended.readAllBytes();
    InputStream current = open(client, get(server.uri("/c")));

    assertThatThrownBy(closed::read).hasMessageContaining("closed");
    assertThat(ended.read()).isEqualTo(-1);
    closed.close();
    ended.close();

    assertThat(current.readAllBytes()).asString(UTF_8).isEqualTo("/c");
    assertThat(server.accepted()).isEqualTo(1);
  }

  @Test
  void underRandomTimeoutsAndCancellationsEveryAnswerIsTheCallersOwn() throws Exception {
    ScriptedServer server = answering(request -> response(200, request.target().repeat(500)));
    CisternHttpClient client = client(builder().maxPerHost(3));
    Random random = new Random(5);
    for (int round = 0; round < 60; round++) {
      Map<String, CompletableFuture<HttpResponse<String>>> patient = new HashMap<>();
      for (int i = 0; i < 12; i++) {
        String path = "/" + round + "-" + i;
        HttpRequest.Builder request =
            HttpRequest.newBuilder(server.uri(path)).POST(BodyPublishers.noBody());
        int fate = random.nextInt(3);
        if (fate == 0) {
          request.timeout(Duration.ofNanos(1 + random.nextInt(3_000_000)));
        }
        var call = client.sendAsync(request.build(), BodyHandlers.ofString());
        if (fate == 1) {
          CompletableFuture.delayedExecutor(random.nextInt(3_000_000), NANOSECONDS)
              .execute(() -> call.cancel(true));
        } else if (fate == 2) {
          patient.put(path, call);
        }
      }
      patient.forEach((path, call) -> assertThat(call.join().body()).isEqualTo(path.repeat(500)));
    }

    eventually(() -> client.stats().inUse() == 0 && client.stats().waiting() == 0);
  }

  private static HttpRequest.Builder withSecrets(URI uri) {
    return HttpRequest.newBuilder(uri)
        .header("Authorization", "Bearer alice")
        .header("Cookie", "who=alice")
        .header("X-Api-Key", "alice");
  }
}
