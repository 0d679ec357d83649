package dev.cistern.http.internal.socket;

import java.io.IOException;
import java.io.InputStream;

/** The bytes under a TLS session, of which it notes whether the first can start a TLS record. */
public final class TlsRecordInput extends BulkInputStream {
  private final InputStream in;
  private int firstByte = -1;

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
    return count;
  }
}
