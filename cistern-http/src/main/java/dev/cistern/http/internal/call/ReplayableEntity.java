package dev.cistern.http.internal.call;

import dev.cistern.Action;
import java.io.ByteArrayOutputStream;
import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.zip.CRC32C;
import org.apache.hc.core5.http.HttpEntity;
import org.apache.hc.core5.http.io.entity.ByteArrayEntity;
import org.apache.hc.core5.http.io.entity.HttpEntityWrapper;
import org.apache.hc.core5.http.io.entity.StringEntity;
import org.jspecify.annotations.Nullable;

/**
 * A request body that is the same on every attempt, or is not sent again.
 *
 * <p>A source that can start afresh, such as a file, is compared with what earlier attempts sent,
 * before the body is completed. Any other source is read once, and can be replayed only if all of
 * it fitted in a small copy.
 */
final class ReplayableEntity extends HttpEntityWrapper {
  static final int MAX_COPY = 64 * 1024;

  private final HttpEntity source;
  private final long length;
  private final boolean restarts;
  private boolean started;
  private @Nullable ByteArrayOutputStream wholeCopy;
  // The most that an earlier attempt has sent, and its checksum.
  private long sentBefore;
  private long checksumBefore;

  private ReplayableEntity(HttpEntity source) {
    super(source);
    this.source = source;
    this.length = source.getContentLength();
    this.restarts = source.isRepeatable();
  }

  /** Wraps the entity, unless it only hands over memory. */
  static HttpEntity of(HttpEntity entity) {
    boolean fixed =
        entity instanceof ReplayableEntity
            || entity.getClass() == ByteArrayEntity.class
            || entity.getClass() == StringEntity.class
            || (entity instanceof Request.Fixed own && own.isFixed());
    return fixed ? entity : new ReplayableEntity(entity);
  }

  @Override
  public long getContentLength() {
    return length;
  }

  /** Returns whether it can be written again however the next attempt ends. */
  @Override
  public boolean isRepeatable() {
    return restarts || wholeCopy != null;
  }

  boolean isUnread() {
    return !started;
  }

  @Override
  public void writeTo(OutputStream out) throws IOException {
    started = true;
    if (wholeCopy != null) {
      wholeCopy.writeTo(out);
    } else if (restarts) {
      Comparing comparing = new Comparing(out);
      source.writeTo(comparing);
      if (comparing.sent < sentBefore) {
        throw changed();
      }
    } else {
      Copying copying = new Copying(out);
      source.writeTo(copying);
      wholeCopy = copying.copy;
      copying.throwIfRefused();
    }
  }

  private static IOException changed() {
    return new IOException(
        "the request body's source gave other bytes for this attempt than for the one before");
  }

  private abstract static class Observing extends FilterOutputStream {
    Observing(OutputStream out) {
      super(out);
    }

    @Override
    public void write(int value) throws IOException {
      write(new byte[] {(byte) value}, 0, 1);
    }

    @Override
    public abstract void write(byte[] bytes, int offset, int count) throws IOException;

    @Override
    public void close() throws IOException {
      out.close();
    }
  }

  private final class Comparing extends Observing {
    private final CRC32C checksum = new CRC32C();
    private long sent;

    Comparing(OutputStream out) {
      super(out);
    }

    @Override
    public void write(byte[] bytes, int offset, int count) throws IOException {
      int again = (int) Math.min(count, sentBefore - sent);
      checksum.update(bytes, offset, again);
      if (again > 0 && sent + again == sentBefore && checksum.getValue() != checksumBefore) {
        throw changed();
      }
      checksum.update(bytes, offset + again, count - again);
      sent += count;
      if (sent > sentBefore) {
        sentBefore = sent;
        checksumBefore = checksum.getValue();
      }
      out.write(bytes, offset, count);
    }
  }

  /** If the server turns the request away unprocessed, goes on copying for the next attempt. */
  private static final class Copying extends Observing {
    private @Nullable ByteArrayOutputStream copy = new ByteArrayOutputStream();
    private @Nullable NotProcessedException refusal;

    Copying(OutputStream out) {
      super(out);
    }

    @Override
    public void write(byte[] bytes, int offset, int count) throws IOException {
      if (copy != null && count <= MAX_COPY - copy.size()) {
        copy.write(bytes, offset, count);
      } else {
        copy = null;
      }
      pass(() -> out.write(bytes, offset, count));
    }

    @Override
    public void flush() throws IOException {
      pass(out::flush);
    }

    private void pass(Action<IOException> output) throws IOException {
      try {
        if (refusal == null) {
          output.run();
        }
      } catch (NotProcessedException e) {
        refusal = e;
      } catch (IOException e) {
        // The source may swallow this, and end early.
        copy = null;
        throw e;
      }
      if (copy == null) {
        throwIfRefused();
      }
    }

    void throwIfRefused() throws NotProcessedException {
      if (refusal != null) {
        throw refusal;
      }
    }
  }
}
