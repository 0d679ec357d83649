package dev.cistern.http.internal.socket;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.nio.channels.CancelledKeyException;
import java.nio.channels.ClosedSelectorException;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.util.ArrayDeque;
import java.util.Queue;

/**
 * A socket's channel once it is shared: one thread reads without a time limit, and no write waits.
 *
 * <p>A writer that stopped inside a TLS record would ruin the connection for all, so what the
 * kernel does not take is kept as a backlog, which the reader sends. Writers bound it by waiting
 * for it to empty before they write more, where they can give up without harm.
 */
public final class DuplexChannel {
  private static final int BUFFER = 32 * 1024;

  private final SocketChannel channel;
  private final SelectionKey key;
  private final Runnable onDrained;
  private final ByteBuffer input = ByteBuffer.allocate(BUFFER).flip();
  private boolean expectMore = true;

  // Guarded by this.
  private final Queue<ByteBuffer> backlog = new ArrayDeque<>(0);
  private volatile int backlogBytes;

  DuplexChannel(SocketChannel channel, SelectionKey key, Runnable onDrained) {
    this.channel = channel;
    this.key = key;
    this.onDrained = onDrained;
  }

  /** Returns how many bytes were written that the kernel has not taken. */
  public int backlog() {
    return backlogBytes;
  }

  int read(byte[] bytes, int offset, int length) throws IOException {
    while (!input.hasRemaining()) {
      if (backlogBytes > 0 && sendBacklog()) {
        onDrained.run();
      }
      if (!expectMore) {
        select();
      }
      int count = channel.read(input.clear());
      input.flip();
      if (count < 0) {
        return -1;
      }
      expectMore = count == BUFFER;
    }
    int count = Math.min(length, input.remaining());
    input.get(bytes, offset, count);
    return count;
  }

  synchronized void write(byte[] bytes, int offset, int length) {
    ByteBuffer buffer = ByteBuffer.wrap(bytes, offset, length);
    if (backlog.isEmpty() && send(buffer)) {
      return;
    }
    backlog.add(ByteBuffer.allocate(buffer.remaining()).put(buffer.duplicate()).flip());
    backlogBytes = backlogBytes + buffer.remaining();
    key.selector().wakeup();
  }

  /** Returns whether it is all gone. */
  private synchronized boolean sendBacklog() {
    for (ByteBuffer next = backlog.peek(); next != null; next = backlog.peek()) {
      int before = next.remaining();
      boolean gone = send(next);
      backlogBytes = backlogBytes - (gone ? before : before - next.remaining());
      if (!gone) {
        return false;
      }
      backlog.remove();
    }
    return true;
  }

  /** A failure is left for the reader to find, after the peer's last words, such as a GOAWAY. */
  private boolean send(ByteBuffer buffer) {
    try {
      channel.write(buffer);
      return !buffer.hasRemaining();
    } catch (IOException broken) {
      return true;
    }
  }

  private void select() throws IOException {
    try {
      key.interestOps(SelectionKey.OP_READ | (backlogBytes > 0 ? SelectionKey.OP_WRITE : 0));
      key.selector().select(ready -> {});
    } catch (ClosedSelectorException | CancelledKeyException closed) {
      throw new SocketException("Socket closed");
    }
    if (Thread.currentThread().isInterrupted()) {
      throw new InterruptedIOException("Interrupted");
    }
  }
}
