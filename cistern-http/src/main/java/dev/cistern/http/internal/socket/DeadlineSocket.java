package dev.cistern.http.internal.socket;

import dev.cistern.internal.util.Nanos;
import dev.cistern.internal.util.Scheduler;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketException;
import java.net.SocketTimeoutException;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.CancelledKeyException;
import java.nio.channels.ClosedSelectorException;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import org.jspecify.annotations.Nullable;

/**
 * A TCP connection on which no operation outlasts its limits.
 *
 * <p>The channel never blocks: a thread that must wait does so in the socket's own selector, for no
 * longer than the limits allow. So a deadline needs no other thread to hold, covers writes as well
 * as reads, and is not renewed by a peer that drips bytes; an interrupt ends any wait; and asking
 * whether an idle connection is still open costs one system call. TLS is layered over {@link
 * #asSocket}, and inherits all of this.
 *
 * <p>Until it is {@linkplain #share shared}, one thread at a time uses a socket. Any thread may
 * {@link #close} it, which never blocks on the network and frees a thread that waits.
 */
public final class DeadlineSocket implements AutoCloseable {
  /** Follows the writing of one request, on the thread that writes. */
  public interface WriteObserver {
    /** Runs before each write that the limits allow. */
    void beforeWrite() throws IOException;

    /** Runs when a write cannot go on and there is input, which it may read. */
    Verdict onInput() throws IOException;
  }

  /** What to do about a write that is stuck while there is input. */
  public enum Verdict {
    KEEP_WATCHING,
    FINISH,
    /** Drop the rest without an error, on which TLS would close the input too. */
    DROP
  }

  /** The JDK copies each transfer through a native buffer of the same size, and keeps it. */
  private static final int MAX_TRANSFER = 64 * 1024;

  private final Scheduler clock;
  private final SocketChannel channel;
  private final Selector selector;
  private final SelectionKey key;
  private final ByteBuffer oneByte = ByteBuffer.allocate(1);
  private long expiry;
  private long silence;
  private int readyOperations;
  private boolean justWrote;
  private @Nullable WriteObserver observer;
  private Verdict verdict = Verdict.FINISH;
  private boolean readingInWrite;
  private volatile @Nullable DuplexChannel shared;

  /** Opens an unconnected socket. */
  public DeadlineSocket(Scheduler clock) throws IOException {
    this.clock = clock;
    channel = SocketChannel.open();
    Selector opened = null;
    try {
      channel.configureBlocking(false);
      channel.setOption(StandardSocketOptions.TCP_NODELAY, true);
      channel.setOption(StandardSocketOptions.SO_KEEPALIVE, true);
      opened = Selector.open();
      key = channel.register(opened, SelectionKey.OP_READ);
    } catch (IOException e) {
      closeQuietly(channel);
      closeQuietly(opened);
      throw e;
    }
    selector = opened;
  }

  /**
   * Sets the limits past which operations throw {@link SocketTimeoutException}.
   *
   * @param expiry the time on the clock at which everything ends
   * @param silence the longest single wait, in nanoseconds
   */
  public void limit(long expiry, long silence) {
    this.expiry = expiry;
    this.silence = silence;
  }

  /** Sets the observer of the writes from now on, or with null removes it. */
  public void observe(@Nullable WriteObserver next) {
    observer = next;
    verdict = next == null ? Verdict.FINISH : Verdict.KEEP_WATCHING;
  }

  /** Connects, from {@code local} if given. */
  public void connect(InetSocketAddress remote, @Nullable InetAddress local) throws IOException {
    if (local != null) {
      channel.bind(new InetSocketAddress(local, 0));
    }
    boolean connected = channel.connect(remote);
    while (!connected && !channel.finishConnect()) {
      await(SelectionKey.OP_CONNECT);
    }
  }

  /** Returns whether the peer has neither closed the connection nor sent anything. Never waits. */
  public boolean isQuiet() {
    try {
      return channel.read(oneByte.clear()) == 0;
    } catch (IOException broken) {
      return false;
    }
  }

  /**
   * Lifts the limits, and makes the socket and its layers fit for one reader beside a writer.
   *
   * @param onDrained runs on the reader when the backlog has gone
   */
  public DuplexChannel share(Runnable onDrained) {
    DuplexChannel duplex = new DuplexChannel(channel, key, onDrained);
    shared = duplex;
    return duplex;
  }

  /** Returns a blocking view of the connected socket. */
  public Socket asSocket() {
    return new StreamSocket(channel.socket(), new In(), new Out(), this::close);
  }

  @Override
  public void close() {
    closeQuietly(channel);
    // A registered channel keeps its descriptor until the selector lets go of it.
    closeQuietly(selector);
  }

  private void awaitWritable() throws IOException {
    WriteObserver watching = verdict == Verdict.KEEP_WATCHING ? observer : null;
    await(SelectionKey.OP_WRITE | (watching == null ? 0 : SelectionKey.OP_READ));
    if (watching != null && (readyOperations & SelectionKey.OP_READ) != 0) {
      readingInWrite = true;
      justWrote = false;
      try {
        verdict = watching.onInput();
      } finally {
        readingInWrite = false;
      }
    }
  }

  private void await(int operation) throws IOException {
    long now = clock.nanoTime();
    long end = now + Math.min(expiry - now, silence);
    try {
      key.interestOps(operation);
      for (long left = end - now; left > 0; left = end - clock.nanoTime()) {
        if (selector.select(
                ready -> readyOperations = ready.readyOps(), (left - 1) / Nanos.MILLI + 1)
            > 0) {
          return;
        }
        if (Thread.currentThread().isInterrupted()) {
          throw new InterruptedIOException("Interrupted");
        }
      }
    } catch (ClosedSelectorException | CancelledKeyException closed) {
      throw new SocketException("Socket closed");
    }
    throw new SocketTimeoutException("Timed out");
  }

  /** A peer that is always ready never makes us wait, so waits alone cannot end a call. */
  private void checkLimits() throws InterruptedIOException {
    if (Thread.currentThread().isInterrupted()) {
      throw new InterruptedIOException("Interrupted");
    }
    if (expiry - clock.nanoTime() <= 0) {
      throw new SocketTimeoutException("Timed out");
    }
  }

  private static void closeQuietly(@Nullable AutoCloseable closeable) {
    try {
      if (closeable != null) {
        closeable.close();
      }
    } catch (Exception ignored) {
      // Nothing more can be done with it.
    }
  }

  /** Channels report a broken connection as a bare IOException, which says nothing to callers. */
  private static IOException typed(IOException failure) {
    if (failure instanceof SocketException || failure instanceof InterruptedIOException) {
      return failure;
    }
    String message = failure.getMessage();
    SocketException broken = new SocketException(message == null ? "Socket closed" : message);
    broken.initCause(failure);
    return broken;
  }

  private final class In extends BulkInputStream {

    @Override
    public int read(byte[] bytes, int offset, int length) throws IOException {
      if (length == 0) {
        return 0;
      }
      ByteBuffer buffer = ByteBuffer.wrap(bytes, offset, Math.min(length, MAX_TRANSFER));
      try {
        DuplexChannel duplex = shared;
        if (duplex != null) {
          return duplex.read(bytes, offset, length);
        } else if (justWrote) {
          // The answer can hardly be here yet, so trying to read it would waste a system call.
          justWrote = false;
          await(SelectionKey.OP_READ);
        } else {
          checkLimits();
        }
        int count;
        while ((count = channel.read(buffer)) == 0) {
          await(SelectionKey.OP_READ);
        }
        return count;
      } catch (IOException e) {
        throw typed(e);
      }
    }
  }

  private final class Out extends OutputStream {
    @Override
    public void write(int value) throws IOException {
      write(new byte[] {(byte) value}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
      DuplexChannel duplex = shared;
      if (duplex != null) {
        duplex.write(bytes, offset, length);
        return;
      }
      try {
        if (readingInWrite) {
          throw new SocketException("TLS answered its input inside an unfinished record");
        }
        for (int done = 0; done < length && verdict != Verdict.DROP; ) {
          checkLimits();
          if (observer != null) {
            observer.beforeWrite();
          }
          int size = Math.min(length - done, MAX_TRANSFER);
          int count = channel.write(ByteBuffer.wrap(bytes, offset + done, size));
          if (count == 0) {
            awaitWritable();
          }
          done += count;
        }
        justWrote = verdict == Verdict.KEEP_WATCHING || observer == null;
      } catch (InterruptedIOException stuck) {
        // TLS answers a failed write with an alert, which would wait all over again.
        DeadlineSocket.this.close();
        throw stuck;
      } catch (IOException e) {
        throw typed(e);
      }
    }
  }
}
