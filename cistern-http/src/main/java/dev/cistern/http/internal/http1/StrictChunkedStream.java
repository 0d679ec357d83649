package dev.cistern.http.internal.http1;

import dev.cistern.http.internal.socket.BulkInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.regex.Pattern;
import org.apache.hc.core5.http.ConnectionClosedException;
import org.apache.hc.core5.http.MalformedChunkCodingException;
import org.apache.hc.core5.http.config.Http1Config;
import org.apache.hc.core5.http.impl.io.ChunkedInputStream;
import org.apache.hc.core5.http.impl.io.SessionInputBufferImpl;
import org.apache.hc.core5.http.io.SessionInputBuffer;
import org.apache.hc.core5.util.CharArrayBuffer;

/**
 * A chunked body that must be whole. The library alone takes a padded size that was cut short, such
 * as the "00" of "00ff", for the last chunk.
 */
final class StrictChunkedStream extends ChunkedInputStream {
  private static final Pattern SIGNED = Pattern.compile("(?s)\\s*+[+-][^:;]*+(;.*)?");

  StrictChunkedStream(SessionInputBuffer buffer, InputStream socket, Http1Config limits) {
    super(buffer, new EofRejecting(socket), limits);
  }

  @Override
  public int read(byte[] bytes, int offset, int length) throws IOException {
    try {
      return super.read(bytes, offset, length);
    } catch (MalformedChunkCodingException e) {
      throw Http1Codec.unparsable(e);
    }
  }

  /** A buffer that can refuse a signed chunk size, which the library reads as a number. */
  static final class LineBuffer extends SessionInputBufferImpl {
    private boolean inChunks;

    LineBuffer(int size, int maxLine) {
      super(size, maxLine);
    }

    void expectChunks(boolean value) {
      inChunks = value;
    }

    @Override
    public int readLine(CharArrayBuffer line, InputStream socket) throws IOException {
      int length = super.readLine(line, socket);
      if (inChunks && SIGNED.matcher(line).matches()) {
        throw new MalformedChunkCodingException("Bad chunk header");
      }
      return length;
    }
  }

  private static final class EofRejecting extends BulkInputStream {
    private final InputStream socket;

    EofRejecting(InputStream socket) {
      this.socket = socket;
    }

    @Override
    public int read(byte[] bytes, int offset, int length) throws IOException {
      int count = socket.read(bytes, offset, length);
      if (count < 0) {
        throw new ConnectionClosedException("the connection was closed before the last chunk");
      }
      return count;
    }
  }
}
