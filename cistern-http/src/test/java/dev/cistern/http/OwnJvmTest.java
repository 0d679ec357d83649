package dev.cistern.http;

import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import dev.cistern.testbed.Authority;
import dev.cistern.testbed.http.Nginx;
import dev.cistern.testbed.http.ScriptedServer;
import dev.cistern.testbed.http.ScriptedServer.Script;
import dev.cistern.testbed.http.Tinyproxy;
import java.io.OutputStream;
import java.lang.management.ManagementFactory;
import java.net.URI;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** What takes a JVM of its own: a small heap, and the process's environment. */
class OwnJvmTest extends HttpTest {

  @TempDir Path folder;

  @Test
  void aGigabyteStreamsEachWayInASmallHeap() throws Exception {
    ScriptedServer echoingLength = server(SmallHeap::echoLength);

    assertThat(run(SmallHeap.Gigabyte.class, Map.of(), echoingLength.uri("/").toString()))
        .isEqualTo(SmallHeap.ECHOED);
  }

  /** Each host takes a real connection, so the full run, with -Dhosts=100000, takes a minute. */
  @Test
  @Timeout(600)
  @Tag("wide")
  void memoryStaysFlatOverManyHosts() throws Exception {
    List<String> heaps = run(ManyHosts.class, Map.of(), System.getProperty("hosts", "15000"));

    // Less than the name of each host would take.
    assertThat(Long.parseLong(heaps.get(1)) - Long.parseLong(heaps.get(0)))
        .as("growth of %s", heaps)
        .isLessThan(500_000);
  }

  @Test
  void aDefaultClientHonoursTheEnvironmentAndTheJvmsTrustStore() throws Exception {
    Authority other = new Authority("Other Root");
    KeyStore store = KeyStore.getInstance("JKS");
    store.load(null, null);
    store.setCertificateEntry("root", other.certificate());
    try (OutputStream out = Files.newOutputStream(folder.resolve("trust.jks"))) {
      store.store(out, new char[0]);
    }
    Path roots =
        Files.writeString(folder.resolve("roots.pem"), Authority.shared().certificatePem());
    URI exempt = own(ScriptedServer.startTls(other.issue("127.0.0.1"), closesAfter(OK))).uri("/");
    Map<String, String> env =
        Map.of(
            "HTTPS_PROXY",
                "http://al:hunter2@" + own(Tinyproxy.start("BasicAuth al hunter2")).address(),
            "NO_PROXY", "<-loopback>," + exempt.getAuthority(),
            "SSL_CERT_FILE", roots.toString(),
            "JDK_JAVA_OPTIONS", "-Djavax.net.ssl.trustStore=" + folder.resolve("trust.jks"));

    assertThat(
            run(Defaults.class, env, Nginx.shared().https("/hello").toString(), exempt.toString()))
        .containsExactly("hello, tunnels: 1", "ok, tunnels: 1");
  }

  private List<String> run(Class<?> main, Map<String, String> env, String... arguments)
      throws Exception {
    return SmallHeap.run(folder, main, env, arguments);
  }

  static final class ManyHosts {
    public static void main(String[] arguments) throws Exception {
      Script resetting =
          peer -> {
            // A reset leaves no port in TIME_WAIT, of which there are too few.
            peer.socket().setSoLinger(true, 0);
            peer.readHead();
            peer.write(OK);
            peer.awaitClose();
          };
      try (ScriptedServer server = ScriptedServer.start(resetting);
          CisternHttpClient client = builder().maxTotal(16).build()) {
        for (int[] hosts : new int[][] {{0, 3000}, {3000, Integer.parseInt(arguments[0])}}) {
          IntStream.range(hosts[0], hosts[1])
              .parallel()
              .forEach(
                  i ->
                      assertThatCode(
                              () -> text(client, named("host" + i + ".test", server.uri("/"))))
                          .doesNotThrowAnyException());
          System.gc();
          System.out.println(
              ManagementFactory.getMemoryPoolMXBeans().stream()
                  .filter(pool -> pool.getCollectionUsage() != null)
                  .mapToLong(pool -> pool.getCollectionUsage().getUsed())
                  .sum());
        }
      }
    }
  }

  static final class Defaults {
    public static void main(String[] urls) throws Exception {
      List<Phase> phases = new CopyOnWriteArrayList<>();
      try (CisternHttpClient client =
          CisternHttpClient.newBuilder()
              .connectTimeout(ofSeconds(20))
              .phaseListener((uri, phase, took) -> phases.add(phase))
              .build()) {
        for (String url : urls) {
          String body =
              client
                  .send(HttpRequest.newBuilder(URI.create(url)).build(), BodyHandlers.ofString())
                  .body();
          System.out.println(body + ", tunnels: " + Collections.frequency(phases, Phase.TUNNEL));
        }
      }
    }
  }
}
