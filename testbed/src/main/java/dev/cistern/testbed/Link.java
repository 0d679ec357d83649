package dev.cistern.testbed;

import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;

/** One connection through a {@link Relay}, with a thread for each direction. */
final class Link {
  static final long UNLIMITED = Long.MAX_VALUE;

  private final Relay relay;
  private final Socket client;
  private final Socket server = new Socket();
  private final AtomicBoolean asked = new AtomicBoolean();

  // Guarded by this.
  private boolean frozen;
  private boolean closed;
  private long replyAllowance = UNLIMITED;
  private int directionsOpen = 2;

  Link(Relay relay, Socket client) {
    this.relay = relay;
    this.client = client;
  }

  void run() {
    try {
      awaitThaw();
      server.connect(
          new InetSocketAddress(InetAddress.getAllByName(ServerProcess.HOST)[0], relay.target()));
      client.setTcpNoDelay(true);
      server.setTcpNoDelay(true);
    } catch (IOException | InterruptedException refused) {
      reset();
      return;
    }
    spawn(() -> pump(server, client, true));
    pump(client, server, false);
  }

  synchronized void freeze() {
    frozen = true;
  }

  synchronized void allowReplies(long bytes) {
    replyAllowance = bytes;
  }

  synchronized void thaw() {
    frozen = false;
    replyAllowance = UNLIMITED;
    notifyAll();
  }

  synchronized boolean isClosed() {
    return closed;
  }

  synchronized void reset() {
    for (Socket socket : new Socket[] {client, server}) {
      closeQuietly(() -> socket.setSoLinger(true, 0));
    }
    close();
  }

  private synchronized void close() {
    closeQuietly(client);
    closeQuietly(server);
    closed = true;
    notifyAll();
  }

  private void pump(Socket from, Socket to, boolean replies) {
    byte[] buffer = new byte[16 * 1024];
    try {
      try {
        InputStream in = from.getInputStream();
        for (int length; (length = in.read(buffer)) >= 0; ) {
          if (replies) {
            reply(buffer, length);
          } else {
            awaitThaw();
            asked.set(true);
            to.getOutputStream().write(buffer, 0, length);
          }
        }
      } finally {
        awaitThaw();
      }
      to.shutdownOutput();
      endDirection();
    } catch (IOException | InterruptedException broken) {
      reset();
    }
  }

  private void reply(byte[] buffer, int length) throws IOException, InterruptedException {
    if (asked.getAndSet(false)) {
      TimeUnit.NANOSECONDS.sleep(relay.answerBegins().toNanos());
    }
    for (int sent = 0; sent < length; ) {
      int allowed = spendAllowance(length - sent);
      client.getOutputStream().write(buffer, sent, allowed);
      sent += allowed;
    }
  }

  private synchronized int spendAllowance(int wanted) throws InterruptedException {
    frozen |= replyAllowance == 0;
    awaitThaw();
    int allowed = closed ? wanted : (int) Math.min(wanted, replyAllowance);
    replyAllowance -= allowed;
    return allowed;
  }

  private synchronized void awaitThaw() throws InterruptedException {
    while (frozen && !closed) {
      wait();
    }
  }

  private synchronized void endDirection() {
    if (--directionsOpen == 0) {
      close();
    }
  }

  static void spawn(Runnable work) {
    Thread thread = new Thread(work, "testbed-relay");
    thread.setDaemon(true);
    thread.start();
  }

  static void closeQuietly(Closeable socket) {
    try {
      socket.close();
    } catch (IOException alreadyBroken) {
      // Broken is what the caller wants.
    }
  }
}
