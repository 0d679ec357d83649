package dev.cistern.http.internal.apache;

import dev.cistern.http.internal.socket.BulkInputStream;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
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
    InputStream source = plain;
    if (source == null) {
      source = new GZIPInputStream(new Members(body), 8192);
      plain = source;
    }
    int count = source.read(bytes, offset, length);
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
