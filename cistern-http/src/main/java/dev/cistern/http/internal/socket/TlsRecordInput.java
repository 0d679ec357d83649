package dev.cistern.http.internal.socket;

import java.io.IOException;
import java.io.InputStream;
import java.net.SocketException;

/**
 * The bytes under a TLS session. It follows the record boundaries, because the JDK takes an end
 * inside a record for a clean one, and so would pass off part of a body as all of it.
 */
public final class TlsRecordInput extends BulkInputStream {
  private static final int HEADER = 5;

  private final InputStream in;
  private int firstByte = -1;
  private int headerBytes;
  private int payloadLeft;

  public TlsRecordInput(InputStream in) {
    this.in = in;
  }

  /** Returns whether the peer answered in another protocol. Record types are 20 to 24. */
  public boolean isPlaintext() {
    return firstByte >= 0 && (firstByte < 20 || firstByte > 24);
  }

  @Override
  public int read(byte[] bytes, int offset, int length) throws IOException {
    int count = in.read(bytes, offset, length);
    if (count > 0 && firstByte < 0) {
      firstByte = bytes[offset] & 0xff;
    }
    if (count < 0 && headerBytes > 0 && !isPlaintext()) {
      throw new SocketException("the connection was closed inside a TLS record");
    }
    for (int at = offset; at < offset + count; ) {
      if (headerBytes < HEADER) {
        // The header ends with the payload's length, in two bytes.
        payloadLeft = (payloadLeft << 8 | (bytes[at++] & 0xff)) & 0xffff;
        headerBytes++;
      } else {
        int skipped = Math.min(payloadLeft, offset + count - at);
        at += skipped;
        payloadLeft -= skipped;
      }
      if (headerBytes == HEADER && payloadLeft == 0) {
        headerBytes = 0;
      }
    }
    return count;
  }
}
