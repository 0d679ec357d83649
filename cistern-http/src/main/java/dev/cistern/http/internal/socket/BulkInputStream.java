package dev.cistern.http.internal.socket;

import java.io.IOException;
import java.io.InputStream;

/** A stream whose one way to read is into an array. */
public abstract class BulkInputStream extends InputStream {
  /** For subclasses. */
  protected BulkInputStream() {}

  @Override
  public final int read() throws IOException {
    byte[] one = new byte[1];
    return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
  }

  @Override
  public abstract int read(byte[] bytes, int offset, int length) throws IOException;
}
