package dev.cistern.http.internal.call;

import dev.cistern.http.internal.socket.BulkInputStream;
import dev.cistern.internal.util.Nanos;
import java.io.IOException;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.hc.core5.http.ContentLengthStrategy;
import org.apache.hc.core5.http.Header;

/**
 * A response's body, which gives the connection back with its last byte.
 *
 * <p>The connection is touched only by the thread that has moved the state away from {@code OPEN},
 * and {@code OPEN} never comes back once the connection has gone. So a stream that is kept, or is
 * closed twice or from another thread, cannot reach the next borrower's response.
 */
public final class ResponseBody extends BulkInputStream {
  /** Closing reads this much and waits this long to save the connection, and then gives it up. */
  private static final int DRAIN_BYTES = 64 * 1024;

  private static final long DRAIN_TIME = 20 * Nanos.MILLI;

  private enum State {
    OPEN,
    READING,
    ENDED,
    CLOSED
  }

  private final HttpCall call;
  private final Carrier carrier;
  private final BodySource source;
  private final long length;
  private final AtomicReference<State> state = new AtomicReference<>(State.OPEN);
  private long position;
  private volatile boolean handedOver;
  private volatile long lastRead;

  private ResponseBody(HttpCall call, Carrier carrier, BodySource source) {
    this.call = call;
    this.carrier = carrier;
    this.source = source;
    this.length = source.length();
  }

  /** Returns the body. An empty one has given the connection back already. */
  public static ResponseBody open(HttpCall call, Carrier carrier, BodySource source) {
    ResponseBody body = new ResponseBody(call, carrier, source);
    if (body.length == 0) {
      body.state.set(State.ENDED);
      body.finish(true);
    }
    return body;
  }

  /** Returns the length, or a negative number if it is not known. */
  public long length() {
    return length;
  }

  public boolean isChunked() {
    return length == ContentLengthStrategy.CHUNKED;
  }

  public boolean isEnded() {
    return state.get() == State.ENDED;
  }

  public List<Header> trailers() {
    return source.trailers().get();
  }

  /**
   * Leaves the body to the caller. The call now ends with the body or at its deadline.
   *
   * @param canLeak false if our own code is sure to close it
   */
  public void handOver(ResponseLeaks leaks, boolean canLeak) {
    if (isEnded()) {
      call.end();
      return;
    }
    CallProgress progress = call.progress();
    if (canLeak) {
      progress.noteCaller();
    }
    long since = call.scheduler().nanoTime();
    lastRead = since;
    handedOver = true;
    progress.unread(true);
    if (!call.hasDeadline()) {
      leaks.watch(this, call);
    }
    call.onExpiry(
        0,
        () -> {
          // A reader that is merely slow has not forgotten the response.
          boolean forgotten =
              progress.isUnread() && lastRead - since < call.scheduler().nanoTime() - lastRead;
          if (forgotten && canLeak && call.answered().isDone()) {
            leaks.report(call, /* unreachable= */ false);
          }
          call.expire();
        });
  }

  @Override
  public int read(byte[] bytes, int offset, int wanted) throws IOException {
    Objects.checkFromIndexSize(offset, wanted, bytes.length);
    if (wanted == 0) {
      return 0;
    }
    if (!state.compareAndSet(State.OPEN, State.READING)) {
      if (isEnded()) {
        return -1;
      }
      throw new IOException("The response body is closed, or another thread is reading it.");
    }
    int count;
    try {
      markUnread(false);
      call.check();
      count = source.content().read(bytes, offset, wanted);
    } catch (IOException e) {
      IOException failure = call.fail(e);
      // Open again, so that each later read fails the check and reports the same.
      state.compareAndSet(State.READING, State.OPEN);
      throw failure;
    }
    position += Math.max(0, count);
    if (count >= 0 && position != length) {
      markUnread(true);
      state.compareAndSet(State.READING, State.OPEN);
    } else if (state.compareAndSet(State.READING, State.ENDED)) {
      finish(true);
    }
    return count;
  }

  @Override
  public int available() throws IOException {
    return state.get() == State.OPEN ? Math.max(0, source.content().available()) : 0;
  }

  @Override
  public void close() {
    State before = state.getAndUpdate(now -> now == State.ENDED ? now : State.CLOSED);
    if (before == State.OPEN) {
      finish(source.reusable() && drain());
    } else if (before == State.READING) {
      call.abort(new IOException("The response body was closed."));
    }
  }

  private void markUnread(boolean unread) {
    if (handedOver) {
      if (unread) {
        lastRead = call.scheduler().nanoTime();
      }
      call.progress().unread(unread);
    }
  }

  private boolean drain() {
    if (length - position > DRAIN_BYTES) {
      return false;
    }
    try {
      call.check();
      carrier.limit(
          call.scheduler().nanoTime() + Math.min(DRAIN_TIME, call.remaining()), DRAIN_TIME);
      byte[] scrap = new byte[2048];
      for (int drained = 0; drained <= DRAIN_BYTES; ) {
        int count = source.content().read(scrap);
        if (count < 0) {
          return true;
        }
        drained += count;
      }
      return false;
    } catch (IOException notSaved) {
      return false;
    }
  }

  private void finish(boolean whole) {
    if (whole && source.reusable()) {
      call.release();
    } else {
      call.discard();
    }
    if (handedOver) {
      call.end();
    }
  }
}
