package dev.cistern.http.internal.apache;

import dev.cistern.http.internal.socket.BulkInputStream;
import java.io.EOFException;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.PushbackInputStream;
import java.util.Objects;
import java.util.zip.GZIPInputStream;
import org.jspecify.annotations.Nullable;

/** A gzip body, undone. It reads nothing until asked, since frameworks open a body to close it. */
final class LazyGzipStream extends BulkInputStream {
  private final InputStream body;
  private volatile @Nullable InputStream plain;
  private boolean ended;

  LazyGzipStream(InputStream body) {
    this.body = body;
  }

  @Override
  public int read(byte[] bytes, int offset, int length) throws IOException {
    int count;
    try {
      count = plain().read(bytes, offset, length);
    } catch (EOFException e) {
      throw new EOFException("The response's gzip data is cut short.");
    }
    if (count < 0) {
      // The gzip stream takes a failure between two members for its end. The body repeats it.
      if (!ended) {
        var unused = body.read();
        ended = true;
      }
      body.close();
    }
    return count;
  }

  private InputStream plain() throws IOException {
    InputStream source = plain;
    if (source == null) {
      // Servers label an empty body too.
      PushbackInputStream peeked = new PushbackInputStream(body);
      int first = peeked.read();
      if (first >= 0) {
        peeked.unread(first);
      }
      source = first < 0 ? body : new GZIPInputStream(new Members(peeked), 8192);
      plain = source;
    }
    return source;
  }

  @Override
  public void close() throws IOException {
    Objects.requireNonNullElse(plain, body).close();
  }

  /** The gzip stream of Java 17 looks for a further member only if bytes are available. */
  private static final class Members extends FilterInputStream {
    Members(InputStream body) {
      super(body);
    }

    @Override
    public int available() {
      return 1;
    }
  }
}
