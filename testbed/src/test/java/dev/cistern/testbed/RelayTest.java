package dev.cistern.testbed;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketException;
import java.net.SocketTimeoutException;
import java.time.Duration;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class RelayTest {
  @AutoClose private final ServerSocket echo = echoServer();
  @AutoClose private final Relay relay = Relay.to(echo.getLocalPort());

  @Test
  void countsRoundTripsAndConnections() throws Exception {
    try (Socket socket = working()) {
      assertEchoes(socket);
      assertThat(relay.roundTrips()).isEqualTo(2);
      assertThat(relay.open()).isEqualTo(1);
    }
    await().until(() -> relay.open() == 0);
    assertThat(relay.accepted()).isEqualTo(1);
  }

  @Test
  void aFreezeLosesNothing() throws Exception {
    Socket existing = working();
    relay.freeze();
    Socket fresh = connect();
    assertFrozen(existing);
    assertFrozen(fresh);
    relay.thaw();
    assertThat(read(existing, 4) + read(fresh, 4)).isEqualTo("pingping");
  }

  @Test
  void freezesOnlyTheChosenConnections() throws Exception {
    Socket old = working();
    relay.freezeExisting();
    Socket newer = working();
    assertFrozen(old);

    relay.freezeNext();
    assertFrozen(connect());
    working().close();

    relay.freezeNew();
    assertFrozen(connect());
    assertEchoes(newer);
  }

  @Test
  void freezesPartWayThroughAnAnswer() throws Exception {
    Socket socket = working();
    relay.freezeAfter(2);
    socket.getOutputStream().write("abcd".getBytes(UTF_8));
    assertThat(read(socket, 2)).isEqualTo("ab");
    assertFrozen(socket);
    relay.thaw();
    assertThat(read(socket, 6)).isEqualTo("cdping");
  }

  @Test
  void resetBreaksConnections() throws Exception {
    Socket socket = working();
    relay.reset();
    assertThatThrownBy(() -> read(socket, 1)).isInstanceOf(SocketException.class);
  }

  @Test
  void delaysEachRoundTrip() throws Exception {
    relay.delay(Duration.ofMillis(80));
    long start = System.nanoTime();
    working().close();
    assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThan(Duration.ofMillis(79));
  }

  @Test
  void retargetingMovesOnlyNewConnections() throws Exception {
    Socket existing = working();
    relay.retarget(ServerProcess.freePort());
    assertThatThrownBy(() -> read(connect(), 1)).isInstanceOf(SocketException.class);
    assertEchoes(existing);
  }

  private Socket connect() throws IOException {
    return new Socket(InetAddress.getLoopbackAddress(), relay.port());
  }

  private Socket working() throws IOException {
    Socket socket = connect();
    assertEchoes(socket);
    return socket;
  }

  private static void assertEchoes(Socket socket) throws IOException {
    socket.getOutputStream().write("ping".getBytes(UTF_8));
    assertThat(read(socket, 4)).isEqualTo("ping");
  }

  private static void assertFrozen(Socket socket) throws IOException {
    socket.getOutputStream().write("ping".getBytes(UTF_8));
    socket.setSoTimeout(100);
    assertThatThrownBy(socket.getInputStream()::read).isInstanceOf(SocketTimeoutException.class);
  }

  private static String read(Socket socket, int length) throws IOException {
    socket.setSoTimeout(10_000);
    return new String(socket.getInputStream().readNBytes(length), UTF_8);
  }

  private static ServerSocket echoServer() {
    ServerSocket server =
        ServerProcess.unchecked(() -> new ServerSocket(0, 50, InetAddress.getLoopbackAddress()));
    Link.spawn(() -> echoNext(server));
    return server;
  }

  private static void echoNext(ServerSocket server) {
    try (Socket socket = server.accept()) {
      Link.spawn(() -> echoNext(server));
      socket.getInputStream().transferTo(socket.getOutputStream());
    } catch (IOException over) {
      // The test has closed the server or reset the connection.
    }
  }
}
