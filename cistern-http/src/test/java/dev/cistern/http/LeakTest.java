package dev.cistern.http;

import static dev.cistern.testbed.http.ScriptedServer.response;
import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cistern.Holder;
import dev.cistern.PoolListener;
import dev.cistern.testbed.FakeScheduler;
import dev.cistern.testbed.http.ScriptedServer;
import java.io.InputStream;
import java.net.URI;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.BodyHandlers;
import java.net.http.HttpTimeoutException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordingFile;
import org.apache.hc.client5.http.classic.methods.HttpGet;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Responses that nobody closes. */
class LeakTest extends HttpTest {
  private final List<PoolListener.Leaked> leaks = new CopyOnWriteArrayList<>();

  private CisternHttpClient watched(CisternHttpClient.Builder builder) {
    CisternHttpClient client = client(builder);
    client.addListener(
        new PoolListener() {
          @Override
          public void onLeak(Leaked leak) {
            leaks.add(leak);
          }
        });
    return client;
  }

  @ParameterizedTest
  @ValueSource(strings = {"send", "sendAsync", "lines", "apache"})
  void anUnclosedResponseIsReportedWithItsCallSiteAndFreedAtTheDeadline(String api)
      throws Exception {
    ScriptedServer server = answering(request -> UNFINISHED + "x".repeat(100_000));
    CisternHttpClient client = watched(builder().deadline(ofMillis(700)));

    String log =
        logOf(
            () -> {
              forget(client, api, server.uri("/path?token=hunter2"));
              eventually(() -> server.open() == 0 && client.stats().inUse() == 0);
            });

    assertThat(log)
        .contains("dev.cistern.Leaks", "has a likely leak", "LeakTest.forget(LeakTest.java:")
        .doesNotContain("hunter2");
    assertThat(leaks).hasSize(1);
    assertThat(leaks.get(0).holder().callSite().orElseThrow().getMethodName()).isEqualTo("forget");
    assertThat(client.stats().leaks()).isEqualTo(1);
  }

  @Test
  void asManyUnclosedErrorsAsTheCapGiveABoundedWaitThatNamesThem() throws Exception {
    ScriptedServer server = answering(request -> response(500, "sorry"));
    CisternHttpClient client = client(builder().maxPerHost(2).maxWait(ofMillis(300)));
    own(forget(client, "apache", server.uri("/")));
    own(forget(client, "sendAsync", server.uri("/")));

    assertThatThrownBy(() -> text(client, server.uri("/")))
        .isInstanceOf(HttpTimeoutException.class)
        .hasMessageContainingAll(
            "leak", "1 x LeakTest.forget(", "sent by dev.cistern.http.LeakTest.forget(");
  }

  @ParameterizedTest
  @ValueSource(strings = {"send", "sendAsync", "lines", "apache"})
  void aDroppedResponseWithoutADeadlineIsFreedWhenItIsCollected(String api) throws Exception {
    ScriptedServer server = answering(request -> UNFINISHED + "x".repeat(100_000));
    CisternHttpClient client = watched(builder().deadline(FOREVER));
    forget(client, api, server.uri("/"));

    eventually(
        () -> {
          System.gc();
          return server.open() == 0;
        });
    assertThat(leaks).singleElement().matches(PoolListener.Leaked::unreachable);
  }

  @Test
  void closingTheClientTakesAnUnclosedResponseByForceSoThatTestsCanTell() throws Exception {
    CisternHttpClient client = client();
    List<Holder> takenFrom = new CopyOnWriteArrayList<>();
    client.addListener(
        new PoolListener() {
          @Override
          public void onReturn(Returned event) {
            event.takenFrom().ifPresent(takenFrom::add);
          }
        });
    HttpRequest request = get(unfinishing().uri("/"));
    // From another thread, or this test would fail for the leak.
    InputStream body = client.sendAsync(request, BodyHandlers.ofInputStream()).get().body();

    client.close();

    assertThat(takenFrom).hasSize(1);
    assertThat(client.isTerminated()).isTrue();
    assertThatThrownBy(body::read).hasMessageContaining("client was closed");
  }

  private static AutoCloseable forget(CisternHttpClient client, String api, URI uri)
      throws Exception {
    return switch (api) {
      case "send" -> client.send(get(uri), BodyHandlers.ofInputStream()).body();
      case "sendAsync" -> client.sendAsync(get(uri), BodyHandlers.ofInputStream()).get().body();
      case "lines" -> client.send(get(uri), BodyHandlers.ofLines()).body();
      default -> client.apache().executeOpen(null, new HttpGet(uri), null);
    };
  }

  @ParameterizedTest
  @ValueSource(strings = {"send", "apache"})
  void leaksFromOnePlaceGiveOneWarningAndAnEventEach(String api, @TempDir Path folder)
      throws Exception {
    FakeScheduler clock = new FakeScheduler();
    CisternHttpClient client = client(builder().scheduler(clock));
    URI uri = unfinishing().uri("/");
    String log;
    try (Recording recording = new Recording()) {
      recording.enable("dev.cistern.Leak");
      recording.start();
      for (int i = 0; i < 15; i++) {
        own(forget(client, api, uri));
      }
      log = logOf(() -> clock.advance(Duration.ofSeconds(30)));
      recording.dump(folder.resolve("leaks.jfr"));
    }

    assertThat(log).containsOnlyOnce("WARN").contains("dev.cistern.Leaks");
    assertThat(RecordingFile.readAllEvents(folder.resolve("leaks.jfr"))).hasSize(15);
    assertThat(client.stats().leaks()).isEqualTo(15);
  }
}
