package dev.cistern.testbed.http;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.util.ArrayList;
import java.util.List;

/** A loopback port on which a TCP connect stalls, because its queue is full and never served. */
public final class FullBacklog implements AutoCloseable {
  private final ServerSocket listener;
  private final List<Socket> fillers = new ArrayList<>();

  /** Takes any free port of 127.0.0.1. */
  public FullBacklog() throws IOException {
    this(InetAddress.getLoopbackAddress(), 0);
  }

  public FullBacklog(InetAddress loopback, int port) throws IOException {
    listener = new ServerSocket(port, 1, loopback);
    try {
      while (true) {
        Socket filler = new Socket();
        fillers.add(filler);
        filler.connect(listener.getLocalSocketAddress(), 100);
      }
    } catch (SocketTimeoutException full) {
      // From here on the kernel drops each attempt.
    }
  }

  public int port() {
    return listener.getLocalPort();
  }

  @Override
  public void close() throws IOException {
    try (listener) {
      for (Socket filler : fillers) {
        filler.close();
      }
    }
  }
}
