package dev.cistern.jdbc.internal.driver;

import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import javax.net.SocketFactory;
import org.jspecify.annotations.Nullable;

/** Makes a driver's sockets, and shows each to the connection's {@link DriverSocket}. */
public final class CapturingSocketFactory extends SocketFactory {
  private final SocketFactory sockets = SocketFactory.getDefault();
  private final @Nullable DriverSocket owner;

  /** For MariaDB's driver, which passes no argument and connects on its caller's thread. */
  public CapturingSocketFactory() {
    DriverSocket connecting = DriverSocket.connectingOnThisThread();
    owner = connecting != null ? connecting : FailoverSocket.reconnectingOnThisThread();
  }

  /** For PostgreSQL's driver, which connects on a thread of its own if it has a login timeout. */
  public CapturingSocketFactory(@Nullable String key) {
    owner = key == null ? DriverSocket.connectingOnThisThread() : DriverSocket.connectingWith(key);
  }

  @Override
  public Socket createSocket() throws IOException {
    return owner == null ? sockets.createSocket() : owner.newSocket();
  }

  @Override
  public Socket createSocket(String host, int port) throws IOException {
    return shown(sockets.createSocket(host, port));
  }

  @Override
  public Socket createSocket(InetAddress host, int port) throws IOException {
    return shown(sockets.createSocket(host, port));
  }

  @Override
  public Socket createSocket(String host, int port, InetAddress localHost, int localPort)
      throws IOException {
    return shown(sockets.createSocket(host, port, localHost, localPort));
  }

  @Override
  public Socket createSocket(InetAddress host, int port, InetAddress localHost, int localPort)
      throws IOException {
    return shown(sockets.createSocket(host, port, localHost, localPort));
  }

  private Socket shown(Socket socket) {
    if (owner != null) {
      owner.made(socket);
    }
    return socket;
  }
}
