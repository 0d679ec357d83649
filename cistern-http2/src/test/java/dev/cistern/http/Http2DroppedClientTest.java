package dev.cistern.http;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cistern.testbed.http.ScriptedServer;
import org.junit.jupiter.api.Test;

/** Apart from {@link HttpTest}, whose leak check keeps every client reachable. */
class Http2DroppedClientTest {
  @Test
  void theReadingThreadDoesNotKeepADroppedClient() throws Exception {
    try (ScriptedServer server = ScriptedServer.start(Http2Peer.serving(Http2Peer::echo))) {
      assertThat(HttpTest.text(HttpTest.builder().build(), Http2Peer.uri(server, "/")))
          .isEqualTo("ok");

      HttpTest.eventually(
          () -> {
            System.gc();
            return server.open() == 0;
          });
    }
  }
}
