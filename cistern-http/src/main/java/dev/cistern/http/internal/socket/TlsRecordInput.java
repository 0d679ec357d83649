package dev.cistern.http.internal.socket;

import java.io.IOException;
import java.io.InputStream;
import java.net.SocketException;

/**
 * The bytes under a TLS session. It follows the record boundaries and the end, because the JDK
 * takes any end of these bytes for a clean close, and so would pass off part of a body as all of
 * it.
 */
public final class TlsRecordInput extends BulkInputStream {
  private static final int HEADER = 5;

  private final InputStream in;
  private int firstByte = -1;
  private int headerBytes;
  private int payloadLeft;
  private boolean ended;

  public TlsRecordInput(InputStream in) {
    this.in = in;
  }

  /** Returns whether the peer answered in another protocol. Record types are 20 to 24. */
  public boolean isPlaintext() {
    return firstByte >= 0 && (firstByte < 20 || firstByte > 24);
  }

  /**
   * Returns whether the session has read to the end of these bytes. It reads nothing after the
   * peer's close_notify, so then there was none.
   */
  public boolean hasEnded() {
    return ended;
  }

  @Override
  public int read(byte[] bytes, int offset, int length) throws IOException {
    int count = in.read(bytes, offset, length);
    if (count > 0 && firstByte < 0) {
      firstByte = bytes[offset] & 0xff;
    }
    ended |= count < 0;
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
