package dev.cistern.http.internal.socket;

import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.Socket;
import java.net.SocketAddress;

/** A pair of streams in the shape of a socket, which is what TLS can be layered over. */
@SuppressWarnings("UnsynchronizedOverridesSynchronized") // None of Socket's own state is used.
public final class StreamSocket extends Socket {
  private final Socket addresses;
  private final InputStream in;
  private final OutputStream out;
  private final Closeable closer;

  public StreamSocket(Socket addresses, InputStream in, OutputStream out, Closeable closer) {
    this.addresses = addresses;
    this.in = in;
    this.out = out;
    this.closer = closer;
  }

  @Override
  public InputStream getInputStream() {
    return in;
  }

  @Override
  public OutputStream getOutputStream() {
    return out;
  }

  @Override
  public InetAddress getInetAddress() {
    return addresses.getInetAddress();
  }

  @Override
  public int getPort() {
    return addresses.getPort();
  }

  @Override
  public InetAddress getLocalAddress() {
    return addresses.getLocalAddress();
  }

  @Override
  public int getLocalPort() {
    return addresses.getLocalPort();
  }

  @Override
  public SocketAddress getRemoteSocketAddress() {
    return addresses.getRemoteSocketAddress();
  }

  @Override
  public boolean isBound() {
    return true;
  }

  @Override
  public boolean isConnected() {
    return true;
  }

  @Override
  public boolean isClosed() {
    return addresses.isClosed();
  }

  // Socket's own versions of the rest would open a descriptor that nothing uses.

  @Override
  public int getSoTimeout() {
    return 0;
  }

  @Override
  public void setSoTimeout(int timeout) {}

  @Override
  public int getSoLinger() {
    return -1;
  }

  @Override
  public void shutdownInput() {}

  @Override
  public void shutdownOutput() {}

  @Override
  public void close() throws IOException {
    closer.close();
  }
}
