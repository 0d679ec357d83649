package dev.cistern.jdbc.internal.driver;

import dev.cistern.Registration;
import java.io.FilterInputStream;
import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.ConnectException;
import java.net.Socket;
import java.net.SocketAddress;
import java.net.SocketTimeoutException;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** A socket that shows whether a thread is stuck on it. TLS is layered over its streams. */
sealed class WatchedSocket extends Socket permits FailoverSocket {
  /** Large writes go in pieces, so that a slow one shows its progress. */
  private static final int PIECE = 1 << 16;

  /** In milliseconds, for the connect and for the server's first byte; 0 for none. */
  private final int answerLimit;

  /** Counts the starts and ends of reads and writes, so it is odd during one. */
  private final AtomicLong steps = new AtomicLong();

  private final AtomicLong reads = new AtomicLong();
  private boolean answered;

  volatile @Nullable Traffic traffic;

  // Kept during the login only.
  private volatile boolean timing;
  private volatile long sentAt;
  private volatile long heardAt;
  private final List<Long> waits = new CopyOnWriteArrayList<>();

  WatchedSocket(int answerLimit, boolean timing) {
    this.timing = timing;
    this.answerLimit = answerLimit;
    this.answered = answerLimit == 0;
  }

  /** Returns a number that stays the same while one read or write lasts; 0 if there is none. */
  long blockedIn() {
    long now = steps.getOpaque();
    return (now & 1) == 0 ? 0 : now;
  }

  /** Stops timing. The server's work lengthens some waits, and TLS sends a few bytes unasked. */
  long roundTrip() {
    timing = false;
    return waits.stream().sorted().skip(waits.size() / 3).findFirst().orElse(0L);
  }

  boolean hasHeardWithin(long nanos) {
    return heardAt != 0 && System.nanoTime() - heardAt < nanos;
  }

  long answers() {
    return reads.getOpaque();
  }

  private int counted(int bytes) {
    reads.setOpaque(reads.getOpaque() + (bytes > 0 ? 1 : 0));
    return bytes;
  }

  private void heard() {
    heardAt = System.nanoTime();
    if (sentAt != 0 && waits.size() < 32) {
      waits.add(heardAt - sentAt);
      sentAt = 0;
    }
  }

  private void step(boolean starts) {
    steps.setOpaque(((steps.getOpaque() | 1) + (starts ? 2 : 1)));
  }

  private @Nullable Registration announce(boolean write) {
    Traffic listener = traffic;
    return listener == null ? null : listener.before(write);
  }

  @Override
  public void connect(SocketAddress address, int timeout) throws IOException {
    step(true);
    try {
      super.connect(address, limited(timeout));
    } finally {
      step(false);
    }
  }

  /** Runs on the thread whose read or write is about to throw. */
  void failed() {}

  private int limited(int timeout) {
    return answered || (timeout != 0 && timeout < answerLimit) ? timeout : answerLimit;
  }

  @Override
  public InputStream getInputStream() throws IOException {
    return new FilterInputStream(super.getInputStream()) {
      @Override
      public int read() throws IOException {
        byte[] one = new byte[1];
        return read(one, 0, 1) < 0 ? -1 : one[0] & 0xFF;
      }

      @Override
      public int read(byte[] bytes, int offset, int length) throws IOException {
        Registration limit = announce(false);
        step(true);
        try {
          if (!timing && answered) {
            return counted(in.read(bytes, offset, length));
          }
          int timeout = getSoTimeout();
          setSoTimeout(limited(timeout));
          int count;
          try {
            count = in.read(bytes, offset, length);
          } catch (SocketTimeoutException e) {
            // PostgreSQL's driver reads again after a timeout that it has not asked for.
            throw answered ? e : new ConnectException("The host does not answer");
          }
          setSoTimeout(timeout);
          answered = true;
          heard();
          return counted(count);
        } catch (IOException e) {
          failed();
          throw e;
        } finally {
          step(false);
          if (limit != null) {
            limit.cancel();
          }
        }
      }
    };
  }

  @Override
  public OutputStream getOutputStream() throws IOException {
    return new FilterOutputStream(super.getOutputStream()) {
      @Override
      public void write(byte[] bytes, int offset, int length) throws IOException {
        if (timing && sentAt == 0) {
          sentAt = System.nanoTime();
        }
        Registration limit = announce(true);
        try {
          for (int done = 0; done < length; done += PIECE) {
            step(true);
            out.write(bytes, offset + done, Math.min(PIECE, length - done));
          }
        } catch (IOException e) {
          failed();
          throw e;
        } finally {
          step(false);
          if (limit != null) {
            limit.cancel();
          }
        }
      }
    };
  }
}
