package dev.cistern.http;

import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.UnixOperatingSystemMXBean;
import dev.cistern.testbed.FakeScheduler;
import dev.cistern.testbed.http.ScriptedServer;
import java.lang.management.ManagementFactory;
import org.apache.hc.client5.http.classic.methods.HttpGet;
import org.apache.hc.client5.http.impl.classic.CloseableHttpClient;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Apart from {@link HttpTest}, whose leak check keeps every client reachable. */
class DroppedClientTest {
  @ParameterizedTest
  @EnumSource
  void clientsThatAreDroppedUnclosedKeepNoDescriptors(View view) throws Exception {
    var system = (UnixOperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
    try (ScriptedServer server =
        ScriptedServer.start(ScriptedServer.answering(any -> HttpTest.OK))) {
      long before = system.getOpenFileDescriptorCount();
      for (int i = 0; i < 200; i++) {
        view.get(HttpTest.builder().build(), server.uri("/"));
      }

      HttpTest.eventually(
          () -> {
            System.gc();
            // A few for the files that loading classes opens.
            return server.open() == 0 && system.getOpenFileDescriptorCount() < before + 10;
          });
    }
  }

  @Test
  void aViewKeepsItsClientsConnections() throws Exception {
    FakeScheduler clock = new FakeScheduler();
    try (ScriptedServer server =
        ScriptedServer.start(ScriptedServer.answering(any -> HttpTest.OK))) {
      CloseableHttpClient view = HttpTest.builder().scheduler(clock).build().apache(ofSeconds(20));

      for (int i = 0; i < 3; i++) {
        assertThat(view.<Integer>execute(new HttpGet(server.uri("/")), reply -> reply.getCode()))
            .isEqualTo(200);
        System.gc();
        clock.advance(ofSeconds(5));
      }

      assertThat(server.accepted()).isOne();
    }
  }
}
