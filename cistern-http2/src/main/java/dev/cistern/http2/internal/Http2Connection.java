package dev.cistern.http2.internal;

import static dev.cistern.http2.internal.FrameWriter.FRAMES;

import dev.cistern.http.internal.socket.DeadlineSocket;
import dev.cistern.http.internal.spi.MultiplexedConnection;
import dev.cistern.http.internal.spi.MultiplexedStream;
import dev.cistern.internal.util.Scheduler;
import java.io.IOException;
import java.io.InputStream;
import java.net.ProtocolException;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.nio.channels.ReadableByteChannel;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Function;
import javax.net.ssl.SSLSession;
import javax.net.ssl.SSLSocket;
import org.apache.hc.core5.http2.H2ConnectionException;
import org.apache.hc.core5.http2.H2Error;
import org.jspecify.annotations.Nullable;

/**
 * One connection: its lock, its reading thread and its end.
 *
 * <p>The reader holds the lock except while it waits for input, so the callers whose frames came in
 * one read wake once, after all of them. It never waits for a caller.
 */
final class Http2Connection implements MultiplexedConnection {
  private final ReentrantLock lock = new ReentrantLock();
  private final DeadlineSocket tcp;
  private final SSLSession session;
  private final Scheduler scheduler;
  private final Liveness liveness;
  private final FrameWriter writer;
  private final StreamTable streams;
  private final FrameReader reader;
  private volatile Runnable onMoreRoom = () -> {};
  private @Nullable IOException writeFailure;
  private boolean started;

  Http2Connection(DeadlineSocket tcp, SSLSocket tls, Scheduler scheduler) throws IOException {
    this.tcp = tcp;
    this.session = tls.getSession();
    this.scheduler = scheduler;
    this.liveness = new Liveness(scheduler);
    this.writer =
        new FrameWriter(
            lock, tls.getOutputStream(), scheduler, this::wakeWriters, this::writeFailed);
    this.streams = new StreamTable(writer, this::announceRoom);
    this.reader = new FrameReader(new Input(tls.getInputStream()), streams);
  }

  /** Waits for the server's SETTINGS, since it may refuse streams beyond limits not yet known. */
  void start() throws IOException {
    lock.lock();
    try {
      long since = scheduler.nanoTime();
      streams.addPreface();
      reader.readSettings();
      liveness.measured(scheduler.nanoTime() - since);
      writer.countBacklogOf(tcp.share(() -> locked(this::wakeWriters)));
      started = true;
    } catch (H2ConnectionException e) {
      throw invalid(e);
    } finally {
      lock.unlock();
    }
    scheduler.execute(() -> locked(this::readToEnd));
  }

  @Override
  public int maxStreams() {
    return streams.maxStreams();
  }

  @Override
  public boolean isOpen() {
    return !streams.isDraining() && !liveness.isSilent();
  }

  @Override
  public void onMoreRoom(Runnable action) {
    onMoreRoom = action;
  }

  @Override
  public MultiplexedStream newStream() {
    return new Http2Exchange(new Http2Stream(lock, streams, writer, liveness, scheduler), session);
  }

  @Override
  public void close() {
    locked(() -> end(H2Error.NO_ERROR, goAway -> new SocketException("Socket closed")));
  }

  private void readToEnd() {
    try {
      while (!streams.isDraining() || streams.size() > 0) {
        reader.readFrame();
      }
      end(H2Error.NO_ERROR, SocketException::new);
    } catch (H2ConnectionException e) {
      end(H2Error.getByCode(e.getCode()), goAway -> invalid(e));
    } catch (IOException e) {
      end(H2Error.NO_ERROR, goAway -> broken(e, goAway));
    } catch (RuntimeException | Error e) {
      end(
          H2Error.INTERNAL_ERROR,
          goAway -> new IOException("reading the connection failed: " + e, e));
    }
  }

  private void end(H2Error error, Function<String, IOException> failure) {
    streams.failAll(failure);
    if (started) {
      started = false;
      writer.add(FRAMES.createGoAway(0, error, null));
      writer.flush();
    }
    tcp.close();
  }

  /** Once the socket is shared, only TLS fails a write, and the reader is told the same. */
  private void writeFailed(IOException failure) {
    writeFailure = failure;
  }

  private void wakeWriters() {
    streams.wakeWriters();
  }

  private void announceRoom() {
    scheduler.execute(onMoreRoom);
  }

  private void locked(Runnable action) {
    lock.lock();
    try {
      action.run();
    } finally {
      lock.unlock();
    }
  }

  private static ProtocolException invalid(H2ConnectionException fault) {
    return new ProtocolException(
        "the server broke HTTP/2's rules or our limits: " + fault.getMessage());
  }

  private static IOException broken(IOException cause, String goAway) {
    SocketException broken = new SocketException(cause.getMessage() + goAway);
    broken.initCause(cause);
    return broken;
  }

  /** Sends what the frames so far have called for, and waits for more without the lock. */
  private final class Input implements ReadableByteChannel {
    private final InputStream tls;

    Input(InputStream tls) {
      this.tls = tls;
    }

    @Override
    public int read(ByteBuffer into) throws IOException {
      writer.flush();
      if (writeFailure != null && !started) {
        throw writeFailure;
      }
      int count;
      lock.unlock();
      try {
        count = tls.read(into.array(), into.arrayOffset() + into.position(), into.remaining());
      } finally {
        lock.lock();
      }
      if (count < 0) {
        throw new SocketException("the server closed the connection");
      }
      into.position(into.position() + count);
      boolean wasAsking = liveness.isAsking();
      liveness.heard();
      if (wasAsking) {
        wakeWriters();
        announceRoom();
      }
      return count;
    }

    @Override
    public boolean isOpen() {
      return true;
    }

    @Override
    public void close() {}
  }
}
