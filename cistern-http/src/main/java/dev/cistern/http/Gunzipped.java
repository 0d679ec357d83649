package dev.cistern.http;

import dev.cistern.http.socket.BulkInput;
import java.io.IOException;
import java.io.InputStream;
import java.util.Objects;
import java.util.zip.GZIPInputStream;
import org.jspecify.annotations.Nullable;

/** A gzip body, undone. It reads nothing until asked, since frameworks open a body to close it. */
final class Gunzipped extends BulkInput {
  private final InputStream body;
  private volatile @Nullable InputStream plain;

  Gunzipped(InputStream body) {
    this.body = body;
  }

  @Override
  public int read(byte[] bytes, int offset, int length) throws IOException {
    InputStream source = plain;
    if (source == null) {
      source = new GZIPInputStream(body, 8192);
      plain = source;
    }
    int count = source.read(bytes, offset, length);
    if (count < 0) {
      // The gzip stream stops at its own end, short of the last chunk.
      body.close();
    }
    return count;
  }

  @Override
  public void close() throws IOException {
    Objects.requireNonNullElse(plain, body).close();
  }
}
