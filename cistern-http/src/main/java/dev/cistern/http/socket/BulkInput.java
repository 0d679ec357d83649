package dev.cistern.http.socket;

import java.io.IOException;
import java.io.InputStream;

/** A stream whose one way to read is into an array. */
public abstract class BulkInput extends InputStream {
  /** For subclasses. */
  protected BulkInput() {}

  @Override
  public final int read() throws IOException {
    byte[] one = new byte[1];
    return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
  }

  @Override
  public abstract int read(byte[] bytes, int offset, int length) throws IOException;
}
