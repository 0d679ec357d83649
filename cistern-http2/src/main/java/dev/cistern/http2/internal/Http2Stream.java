package dev.cistern.http2.internal;

import static dev.cistern.http2.internal.FrameWriter.FRAMES;

import dev.cistern.http.internal.call.HttpCall;
import dev.cistern.http.internal.call.NotProcessedException;
import dev.cistern.internal.util.Nanos;
import dev.cistern.internal.util.Scheduler;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;
import org.apache.hc.core5.http.ClassicHttpResponse;
import org.apache.hc.core5.http.Header;
import org.apache.hc.core5.http2.H2Error;

/**
 * A caller's side of a stream: blocking operations, each of which waits within the call's limits
 * and can give up without harm to the connection. One thread at a time uses it, and any may abort
 * it.
 */
final class Http2Stream {
  private final ReentrantLock lock;
  private final StreamTable streams;
  private final FrameWriter writer;
  private final Liveness liveness;
  private final Scheduler clock;
  private final StreamState state;
  private volatile long expiry;
  private volatile long silence;

  Http2Stream(
      ReentrantLock lock,
      StreamTable streams,
      FrameWriter writer,
      Liveness liveness,
      Scheduler clock) {
    this.lock = lock;
    this.streams = streams;
    this.writer = writer;
    this.liveness = liveness;
    this.clock = clock;
    this.state = new StreamState(lock.newCondition());
  }

  void limit(long newExpiry, long newSilence) {
    expiry = newExpiry;
    silence = newSilence;
  }

  /** Adds the request's headers only when they can leave, so that none is sent after a cancel. */
  void open(HttpCall call, String method, List<Header> fields, boolean endStream)
      throws IOException {
    lock.lock();
    try {
      if (liveness.askBeforeStream(streams.size())) {
        ping();
      }
      awaitRoom(
          () ->
              streams.isDraining()
                  || liveness.isSilent()
                  || (writer.hasRoom() && !liveness.isAsking()));
      if (liveness.isAsking()) {
        throw new NotProcessedException("the connection did not answer a PING", false);
      } else if (streams.isDraining() || streams.size() >= streams.maxStreams()) {
        throw new NotProcessedException(
            "the server takes no more streams on the connection", false);
      }
      call.markSent();
      streams.open(state, method, fields, endStream);
    } finally {
      lock.unlock();
    }
  }

  /** Returns whether the server has given its final answer, within the time, instead of a 100. */
  boolean isAnsweredWithin(long wait) throws IOException {
    lock.lock();
    try {
      long until = clock.nanoTime() + wait;
      await(
          () -> state.hasHeardFromServer() || until - clock.nanoTime() <= 0,
          () -> until - clock.nanoTime());
      return state.head() != null;
    } finally {
      lock.unlock();
    }
  }

  /** Sends all of the data, unless the server wants no more. Returns whether it did. */
  boolean write(ByteBuffer data, boolean endStream) throws IOException {
    lock.lock();
    try {
      do {
        awaitRoom(() -> state.isUploadUnwanted() || mayWrite(data));
        if (state.isUploadUnwanted()) {
          return false;
        }
        int count = (int) Math.min(data.remaining(), Math.max(0, streams.window(state)));
        ByteBuffer part = data.slice(data.position(), count);
        data.position(data.position() + count);
        streams.addData(state, part, endStream && !data.hasRemaining());
      } while (data.hasRemaining());
      writer.flush();
      return true;
    } finally {
      lock.unlock();
    }
  }

  void writeTrailers(List<Header> fields) throws IOException {
    lock.lock();
    try {
      awaitRoom(() -> state.isUploadUnwanted() || writer.hasRoom());
      if (!state.isUploadUnwanted()) {
        streams.addHeaders(state, fields, true);
      }
    } finally {
      lock.unlock();
    }
  }

  void flush() {
    lock.lock();
    try {
      writer.flush();
    } finally {
      lock.unlock();
    }
  }

  ClassicHttpResponse awaitHead() throws IOException {
    lock.lock();
    try {
      writer.flush();
      while (state.head() == null) {
        // Each interim response ends a silence.
        int heard = state.headerBytes();
        await(() -> state.headerBytes() != heard, () -> Nanos.FOREVER);
      }
    } catch (IOException e) {
      // A failure after the headers belongs to the body, and is never retried.
      if (state.head() == null || state.failure() == null) {
        throw e;
      }
    } finally {
      lock.unlock();
    }
    return Objects.requireNonNull(state.head());
  }

  /** Returns the body's length once the head is there, or -1 if that is not known. */
  long length() {
    return state.length();
  }

  List<Header> trailers() {
    return state.trailers();
  }

  int available() {
    lock.lock();
    try {
      return state.readable();
    } finally {
      lock.unlock();
    }
  }

  int read(byte[] bytes, int offset, int length) throws IOException {
    lock.lock();
    try {
      await(this::isReadable, () -> Nanos.FOREVER);
      int count = state.body().read(bytes, offset, Math.min(length, state.readable()));
      if (streams.addCredit(state)) {
        writer.flush();
      }
      return count == 0 ? -1 : count;
    } finally {
      lock.unlock();
    }
  }

  /** Resets the stream unless it is closed, and frees its memory and any thread that waits. */
  void abort() {
    lock.lock();
    try {
      state.abort(new StreamClosed());
      if (streams.reset(state, H2Error.CANCEL)) {
        if (!state.isResponseEnded() && liveness.askAfterReset()) {
          ping();
        }
        writer.flush();
      }
    } finally {
      lock.unlock();
    }
  }

  private boolean mayWrite(ByteBuffer data) {
    if (writer.hasRoom() && (streams.window(state) > 0 || !data.hasRemaining())) {
      return true;
    }
    if (state.head() != null) {
      // A server that answers as it reads takes no more until it can send.
      state.body().widenForUpload();
      var unused = streams.addCredit(state);
    }
    return false;
  }

  private boolean isReadable() {
    if (state.readable() > 0 || state.isResponseEnded()) {
      return true;
    }
    // Padding uses up the window, and gives nothing to read.
    var unused = streams.addCredit(state);
    return false;
  }

  private void ping() {
    writer.add(FRAMES.createPing(ByteBuffer.allocate(8)));
  }

  private void awaitRoom(BooleanSupplier ready) throws IOException {
    streams.waitsToWrite(state, true);
    try {
      await(ready, () -> state.id() == 0 ? liveness.timeLeft() : Nanos.FOREVER);
    } finally {
      streams.waitsToWrite(state, false);
    }
  }

  /** {@code lookAgainIn} tells when the condition comes true by time alone. */
  private void await(BooleanSupplier ready, LongSupplier lookAgainIn) throws IOException {
    long since = clock.nanoTime();
    for (long now = since; ; now = clock.nanoTime()) {
      IOException failure = state.failure();
      long left = Math.min(expiry - now, silence - (now - since));
      if (failure != null) {
        throw failure;
      } else if (Thread.currentThread().isInterrupted()) {
        throw new InterruptedIOException("Interrupted");
      } else if (expiry - now > 0 && ready.getAsBoolean()) {
        return;
      } else if (left <= 0) {
        throw new SocketTimeoutException("Timed out");
      } else if (writer.needsFlush()) {
        writer.flush();
        continue;
      }
      try {
        var unused = state.changed().awaitNanos(Math.min(left, lookAgainIn.getAsLong()));
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
      }
    }
  }

  /** Every stream ends with one, so it has no stack trace. */
  private static final class StreamClosed extends IOException {
    private static final long serialVersionUID = 1L;

    StreamClosed() {
      super("The stream is closed");
    }

    @Override
    public synchronized Throwable fillInStackTrace() {
      return this;
    }
  }
}
