package dev.cistern.cli.probe;

import static dev.cistern.testbed.http.ScriptedServer.response;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import dev.cistern.cli.Run;
import dev.cistern.testbed.Authority;
import dev.cistern.testbed.ServerProcess;
import dev.cistern.testbed.http.Nginx;
import dev.cistern.testbed.http.Peer;
import dev.cistern.testbed.http.ScriptedServer;
import dev.cistern.testbed.http.Tinyproxy;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import javax.net.ssl.SSLSocket;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ProbeTest {
  @AutoClose private static final Tinyproxy PROXY = Tinyproxy.start("BasicAuth al hunter2");

  @TempDir Path folder;

  private static Map<String, String> proxied(String password) {
    return Map.of(
        "ALL_PROXY", "http://al:" + password + "@" + PROXY.address(), "no_proxy", "<-loopback>");
  }

  private static String at(JsonObject report, String path) {
    JsonElement value = report;
    for (String name : path.split("\\.", -1)) {
      value = value.getAsJsonObject().get(name);
    }
    return value.isJsonPrimitive() ? value.getAsString() : value.toString();
  }

  private String root() throws IOException {
    return Files.writeString(folder.resolve("root.pem"), Authority.shared().certificatePem())
        .toString();
  }

  @Test
  void showsTheRuleTheTimesTheChainAndWhatKeepAliveSaves() throws Exception {
    Run run =
        Run.of(
            proxied("hunter2"),
            "probe " + Nginx.shared().https("/hello?token=hunter2"),
            "--cacert",
            root());

    assertThat(run.exits(0).out())
        .containsSubsequence(
            "/hello?token=***",
            "http://" + PROXY.address() + ", because ALL_PROXY is set",
            "Plain JVM   direct",
            "Connect",
            "Tunnel",
            "TLSv1.3",
            "First byte",
            "trusted; a plain JVM would refuse it",
            "issued by CN=Cistern Test Root",
            "200, source: origin",
            "server: nginx",
            "reused the connection, which saves")
        .doesNotContain("hunter2");
  }

  @Test
  void showsTheProtocolsOfferedAndChosen() throws Exception {
    Nginx nginx = Nginx.shared();

    assertThat(Run.of("probe " + nginx.http2("/hello"), "--cacert", root()).exits(0).out())
        .contains("offered h2, http/1.1; chosen h2", "reused the connection");
    assertThat(Run.of("probe " + nginx.https("/hello"), "--cacert", root()).exits(0).out())
        .contains("offered h2, http/1.1; chosen http/1.1");
    assertThat(
            at(Run.of("probe --json " + nginx.http("/hello")).exits(0).json(), "protocols.offered"))
        .isEqualTo("[\"http/1.1\"]");
  }

  @Test
  void aHandshakeThatIsTooSlowForTheDefaultClientFails() {
    try (ScriptedServer server = ScriptedServer.start(Peer::hang)) {
      assertThat(Run.of("probe https://127.0.0.1:" + server.port()).exits(1).out())
          .contains("connectTimeout of 2.0 s");
    }
  }

  @Test
  void aFailureOfTheSecondRequestCounts() {
    AtomicInteger count = new AtomicInteger();
    try (ScriptedServer server =
        ScriptedServer.start(
            ScriptedServer.answering(
                request -> response(count.incrementAndGet() == 1 ? 200 : 500, "")))) {
      assertThat(Run.of("probe " + server.uri("/")).exits(1).out()).contains("The status is 500");
    }
  }

  @Test
  void aNameWithAnUnderscoreIsProbed() {
    try (ScriptedServer proxy =
        ScriptedServer.start(ScriptedServer.answering(request -> response(200, "")))) {
      Run.of(Map.of("http_proxy", "127.0.0.1:" + proxy.port()), "probe http://my_svc.test/")
          .exits(0);

      assertThat(proxy.requests().get(0).target()).isEqualTo("http://my_svc.test/");
    }
  }

  @Test
  void saysThatTheServerWantsAClientCertificate() throws Exception {
    try (ScriptedServer server =
        ScriptedServer.startTls(
            peer -> {
              ((SSLSocket) peer.socket()).setNeedClientAuth(true);
              peer.read();
            })) {
      assertThat(Run.of("probe " + server.uri("/"), "--cacert", root()).exits(1).out())
          .contains("the server asked for one");
    }
  }

  @Test
  void printsJson() throws Exception {
    String url = "localhost:" + Nginx.shared().https("/").getPort() + "/hello";
    JsonObject report = Run.of("probe --json " + url, "--cacert", root()).exits(0).json();

    assertThat(
            Stream.of(
                    "ok",
                    "route.proxy",
                    "tls.trusted",
                    "response.status",
                    "secondRequest.reused",
                    "millis.tunnel",
                    "error")
                .map(path -> at(report, path)))
        .containsExactly("true", "null", "true", "200", "true", "null", "null");
    assertThat(at(report, "addresses")).contains("127.0.0.1");
    assertThat(
            Stream.of(
                "millis.dns",
                "millis.connect",
                "millis.tls",
                "millis.firstByte",
                "secondRequest.savedMillis"))
        .allSatisfy(path -> assertThat(Double.parseDouble(at(report, path))).isPositive());
  }

  @Test
  void showsAnUntrustedChainAndHowToTrustIt() {
    assertThat(Run.of("probe " + Nginx.shared().https("/hello")).exits(1).out())
        .containsSubsequence(
            "NOT trusted",
            "[localhost, 127.0.0.1], issued by CN=Cistern Test Root",
            "source: origin",
            "SSL_CERT_FILE");
  }

  @Test
  void saysWhoProducedAnError() {
    String closed = "://127.0.0.1:" + ServerProcess.freePort();

    assertThat(blamed(proxied("hunter2"), "https" + closed)).isEqualTo("proxy");
    assertThat(blamed(proxied("hunter2"), "http" + closed)).isEqualTo("proxy");
    assertThat(blamed(proxied("hunter2x"), Nginx.shared().https("/hello").toString()))
        .isEqualTo("proxy");
    assertThat(blamed(proxied("hunter2"), Nginx.shared().http("/missing").toString()))
        .isEqualTo("origin");
    assertThat(blamed(Map.of(), "http" + closed)).isEqualTo("origin");
    assertThat(
            blamed(Map.of("http_proxy", "al:hunter2", "no_proxy", "<-loopback>"), "http" + closed))
        .isEqualTo("settings");
  }

  @Test
  void aStallEndsAtTheTimeoutAndNamesItsPhase() {
    try (ScriptedServer server = ScriptedServer.start(Peer::hang)) {
      assertThat(
              at(
                  Run.of("probe --json --timeout 1s " + server.uri("/")).exits(1).json(),
                  "error.phase"))
          .isEqualTo("wait for response headers");
    }
  }

  @Test
  void aSystemPropertyMovesThePlainJvmToo() {
    try {
      JsonObject report =
          Run.of(
                  "probe --json -Dhttp.nonProxyHosts= -Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort="
                      + PROXY.port()
                      + " "
                      + Nginx.shared().http("/hello"))
              .exits(1)
              .json();

      assertThat(at(report, "route.reason")).startsWith("-Dhttp.proxyHost");
      assertThat(at(report, "plainJvm.proxy")).isEqualTo("http://" + PROXY.address());
      assertThat(at(report, "response.status")).isEqualTo("407");
    } finally {
      Stream.of("http.nonProxyHosts", "http.proxyHost", "http.proxyPort")
          .forEach(System::clearProperty);
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "Set-Cookie: id=hunter2",
        "X-Odd: hunter2",
        "Location: /next?code=hunter2",
        "Set-Cookie id=hunter2",
        "Server: \u001b[2J"
      })
  void aServersSecretsAndControlCharactersAreNotShown(String header) {
    try (ScriptedServer server =
        ScriptedServer.start(
            ScriptedServer.answering(request -> response(302, "hunter2", header)))) {
      Run run = Run.of("probe http://al:hunter2@127.0.0.1:" + server.port());

      assertThat(run.out() + run.err())
          .contains("http://***@127.0.0.1")
          .doesNotContain("hunter2", "\u001b");
    }
  }

  @Test
  void aBadUrlOrRootIsOneLineWithoutSecrets() {
    for (String url :
        List.of(
            "ftp://al:hunter2@127.0.0.1/",
            "http://al:hunter2@/",
            "http://127.0.0.1:99999/",
            "http://al:hunter2@127.0.0.1/a b")) {
      assertThat(Run.of("probe", url).failure())
          .contains("the URL is not valid")
          .doesNotContain("hunter2");
    }
    assertThat(Run.of("probe https://127.0.0.1:1 --cacert missing.pem").failure())
        .contains("missing.pem does not exist");
  }

  @Test
  void aUrlKeepsWhatIsHarmless() {
    assertThat(Masks.url("https://al:pw@host.test:8/a;jsessionid=1/b?x=1&token#f"))
        .isEqualTo("https://***@host.test:8/a;***/b?x=***&***#***");
    assertThat(Masks.url("https://host.test/a/b")).isEqualTo("https://host.test/a/b");
  }

  @Test
  void noUrlShowsASecretWhateverSurroundsIt() {
    Random random = new Random(3);
    String[] noise = {"", "", "@", ":", "/", "#", "?", "%", "=", ";", " ", "\n", "://", "$1"};
    List<String> shapes =
        List.of(
            "https://al:x~@host.test/p",
            "//al:x~@host.test",
            "https://host.test/p?key=~&b=1",
            "/p?key=~",
            "https://host.test/#~");
    for (int i = 0; i < 20_000; i++) {
      String secret =
          random
              .ints(4, 0, noise.length)
              .mapToObj(n -> noise[n])
              .reduce("hunter2", (text, more) -> random.nextBoolean() ? text + more : more + text);
      String url = shapes.get(i % shapes.size()).replace("~", secret);

      assertThat(Masks.url(url)).as(url).doesNotContain("hunter2");
    }
  }

  private static String blamed(Map<String, String> environment, String url) {
    Run run = Run.of(environment, "probe --json " + url).exits(1);
    assertThat(run.out() + run.err()).doesNotContain("hunter2");
    return at(run.json(), "error.source");
  }
}
