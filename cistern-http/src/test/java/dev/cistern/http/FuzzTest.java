package dev.cistern.http;

import static dev.cistern.testbed.http.ScriptedServer.response;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.cistern.http.internal.exec.RetryPolicy;
import dev.cistern.testbed.http.ScriptedServer;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Properties;
import java.util.Random;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import org.apache.hc.client5.http.classic.methods.HttpGet;
import org.assertj.core.util.Throwables;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Seeded mutations of what the client parses. Every request goes through a proxy of the test's own,
 * so a mutated Location leads nowhere else. {@code -Dfuzz.rounds} and {@code -Dfuzz.seed} dig
 * deeper.
 */
class FuzzTest extends HttpTest {
  private static final int ROUNDS = Integer.getInteger("fuzz.rounds", 2000);
  private static final String STATUS = "HTTP/1.1 200 OK\r\n";
  private static final URI TARGET = URI.create("http://origin.test/a/b?q");

  private static final List<String> FRAMED =
      List.of(
          response(200, "hello", "Set-Cookie: id=hunter2", "Keep-Alive: timeout=5, max=2"),
          CHUNKED + "2;a=b\r\nhe\r\n003\r\nllo\r\n0\r\nT: hunter2\r\n\r\n",
          "HTTP/1.1 103 Early\r\nLink: a\r\n\r\n" + response(200, "hello", "X: a\r\n b"));

  private static final List<String> ACTED_ON =
      List.of(
          response(302, "", "Location: //[::1]:80/../x?token=hunter2#f"),
          response(307, "", "Location: http://u:hunter2@my_host.test/%7e/./c"),
          response(401, "", "WWW-Authenticate: Bearer x==, Basic realm=\"a\\\"b\", c=d"),
          response(407, "", "Proxy-Authenticate: Basic realm=a", "Proxy-Status: p; error=\"x\""),
          response(503, "", "Retry-After: Tue, 01 Jan 2999 00:00:09 GMT"),
          response(
              200, "\u001f\u008b\b\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0\0\0", "Content-Encoding: gzip"));

  private static final List<String> PIECES =
      List.of(
          "\r",
          "\n",
          "\r\n",
          " ",
          "\t",
          "\0",
          "\u00ff",
          "\u0085",
          ":",
          ";",
          ",",
          "\"",
          "\\",
          "=",
          "%",
          "@",
          "/",
          "[",
          "]",
          "*",
          "?",
          "#",
          ".",
          "-",
          "+",
          "0",
          "99999999999999999999",
          "7fffffffffffffff",
          "../",
          "://",
          "Content-Length: 1\r\n",
          "Transfer-Encoding: chunked\r\n",
          "Transfer-Encoding:\r\n");

  private final Random random = new Random(Long.getLong("fuzz.seed", 1));
  private final AtomicReference<String> next = new AtomicReference<>();
  private final ScriptedServer proxy =
      server(
          peer -> {
            peer.readHead();
            peer.write(
                Objects.requireNonNullElse(
                    next.getAndSet(null), response(200, "later", "Connection: close")));
          });

  private CisternHttpClient client(int retries) {
    return client(
        builder()
            .proxy(through("127.0.0.1:" + proxy.port()))
            .retries(retries)
            .followRedirects(HttpClient.Redirect.ALWAYS)
            .authenticator(loggingIn("al", "pw")));
  }

  private String mutate(String seed) {
    StringBuilder text = new StringBuilder(seed);
    for (int edits = 1 + random.nextInt(3); edits > 0 && text.length() > 0; edits--) {
      int at = random.nextInt(text.length());
      int end = Math.min(text.length(), at + random.nextInt(4));
      switch (random.nextInt(3)) {
        case 0 -> text.replace(at, end, pick(PIECES));
        case 1 -> text.setCharAt(at, (char) random.nextInt(256));
        default -> text.delete(at, end);
      }
    }
    return text.toString();
  }

  private String pick(List<String> choices) {
    return choices.get(random.nextInt(choices.size()));
  }

  @ParameterizedTest
  @EnumSource
  void aMutatedResponseGivesAnAnswerOrAPlainErrorThatKeepsItsSecrets(View view) {
    CisternHttpClient client = client(0);
    int refused = 0;
    for (int round = 0; round < ROUNDS; round++) {
      String bytes = mutate(pick(random.nextBoolean() ? FRAMED : ACTED_ON));
      next.set(bytes);

      Throwable thrown = catchThrowable(() -> fetch(view, client));

      if (thrown != null) {
        refused++;
        assertThat(thrown).as(bytes).isInstanceOf(IOException.class);
        assertThat(Throwables.getStackTrace(thrown))
            .as(bytes)
            .doesNotContain("hunter2", "timed out", "RuntimeException", "the body handler threw");
      }
      assertThat(client.stats().inUse()).as(bytes).isZero();
    }
    assertThat(refused).isBetween(ROUNDS / 10, ROUNDS * 9 / 10);
  }

  private static void fetch(View view, CisternHttpClient client) throws Exception {
    if (view == View.APACHE) {
      client
          .apache()
          .execute(
              new HttpGet(TARGET),
              reply ->
                  reply.getEntity() == null ? null : reply.getEntity().getContent().readAllBytes());
    } else {
      HttpResponse<String> response = client.send(get(TARGET), BodyHandlers.ofString(ISO_8859_1));
      assertThat(response.headers().map()).doesNotContainKey("");
      assertThat(response.request().headers()).isNotNull();
      assertThat(ResponseSource.of(response)).isNotNull();
    }
  }

  @Test
  void noPrefixOfAResponsePassesForIt() throws Exception {
    CisternHttpClient client = client(0);
    for (String whole : FRAMED) {
      for (int length = 0; length < whole.length(); length++) {
        next.set(whole.substring(0, length));
        assertThatThrownBy(() -> text(client, post(TARGET)), whole.substring(0, length))
            .isInstanceOf(IOException.class);
      }
      next.set(whole);
      assertThat(text(client, post(TARGET))).isEqualTo("hello");
      eventually(() -> proxy.open() == 0);
    }
  }

  @Test
  void aMutatedRetryAfterIsAPauseOrNone() {
    for (int round = 0; round < 10 * ROUNDS; round++) {
      String value =
          mutate(
              pick(
                  List.of(
                      "120",
                      "Tue, 01 Jan 2030 00:00:09 GMT",
                      "Sun Nov  6 08:49:37 1994",
                      "Sunday, 06-Nov-94 08:49:37 GMT")));

      assertThat(RetryPolicy.retryAfter(value, Instant.EPOCH)).as(value).isNotNegative();
    }
  }

  /** Each is so large that time in the square of its size would pass the deadline. */
  static Stream<Named<String>> longResponses() {
    int line = 60_000;
    return Stream.of(
        Named.of("chunks", CHUNKED + "1\r\nx\r\n".repeat(1_000_000) + "0\r\n\r\n"),
        Named.of(
            "chunk extensions",
            CHUNKED + ("1" + " ".repeat(line) + ";x\r\nx\r\n").repeat(200) + "0\r\n\r\n"),
        Named.of(
            "codings",
            STATUS
                + ("Transfer-Encoding: " + "chunked,".repeat(line / 8) + "\r\n").repeat(6)
                + "\r\n0\r\n\r\n"),
        Named.of(
            "lengths",
            STATUS + ("Content-Length: " + "0,".repeat(line / 2) + "0\r\n").repeat(6) + "\r\n"),
        Named.of("Keep-Alive", response(200, "", "Keep-Alive: " + "timeout  ".repeat(line / 9))),
        Named.of("dots above the root", response(302, "", "Location: /" + "../".repeat(line / 3))),
        Named.of(
            "dots that cancel",
            response(302, "", "Location: /" + "a/".repeat(line / 5) + "../".repeat(line / 5))),
        Named.of("escapes", response(302, "", "Location: /" + "%".repeat(line))),
        Named.of(
            "challenges",
            response(401, "", "WWW-Authenticate: " + "a b=c, ".repeat(line / 7) + "Basic")),
        Named.of("quotes", response(502, "", "Proxy-Status: " + "\"".repeat(line + 1))));
  }

  @ParameterizedTest
  @MethodSource
  void longResponses(String bytes) {
    next.set(bytes);

    assertThatCode(() -> fetch(View.JDK, client(0))).doesNotThrowAnyException();
  }

  @Test
  void mutatedProxySettingsGiveARouteOrAnErrorThatNamesThem() throws Exception {
    List<String> urls =
        List.of("http://al:p%40w@proxy.test:3128/", "https://[2001:db8::1]:8443", "proxy.test");
    List<String> lists =
        List.of(
            "*.corp.test,10.0.0.0/8 [2001:db8::1]:80",
            "10.1.*;2001:db8::/32|<local>",
            "bücher.test,1.2.3.4-9:80");
    List<URI> targets =
        Stream.of("https://a.corp.test", "https://10.1.2.3", "https://[2001:db8::1]:80")
            .map(URI::create)
            .toList();

    logOf(
        () -> {
          for (int round = 0; round < 5 * ROUNDS; round++) {
            Map<String, String> env =
                Map.of("https_proxy", mutate(pick(urls)), "no_proxy", mutate(pick(lists)));
            Properties system = new Properties();
            system.setProperty("http.nonProxyHosts", mutate(pick(lists)));
            Proxies proxies = Proxies.from(env, system);
            for (URI target : targets) {
              Throwable thrown = catchThrowable(() -> proxies.explain(target));
              if (thrown != null) {
                assertThat(thrown)
                    .as("%s", env)
                    .isExactlyInstanceOf(IllegalArgumentException.class)
                    .hasMessageStartingWith("https_proxy ");
              }
            }
          }
        });
  }

  @ParameterizedTest
  @ValueSource(strings = {"a", "1", ":", "/", "[", "@", "%", "\"", "a.", "a:", "1.*,", "*|", " "})
  void aMegabyteOfProxySettingsIsRead(String unit) throws Exception {
    String text = unit.repeat(1_000_000 / unit.length());
    Properties system = new Properties();
    system.setProperty("http.nonProxyHosts", text + "x");

    logOf(
        () -> {
          Proxies proxies =
              Proxies.from(
                  Map.of(
                      "http_proxy",
                      "\"" + text + "!",
                      "https_proxy",
                      "u:" + text + "@proxy.test",
                      "no_proxy",
                      text + ",10.0.0.0/8"),
                  system);
          assertThat(proxies.explain(URI.create("https://10.1.2.3"))).startsWith("direct");
        });
  }
}
