package dev.cistern.http.internal.call;

import dev.cistern.Action;
import java.io.IOException;
import java.io.OutputStream;
import org.jspecify.annotations.Nullable;

/**
 * The stream that a request's body is written to. The server sees the body end only if its source
 * succeeded and gave the length that it announced. Once finished or closed, the stream no longer
 * reaches the connection.
 */
public final class RequestBodyStream extends OutputStream {
  private final OutputStream framed;
  private final long length;
  private long written;
  private boolean closed;
  private @Nullable IOException failure;

  /** A negative length means unknown. */
  public RequestBodyStream(OutputStream framed, long length) {
    this.framed = framed;
    this.length = length;
  }

  @Override
  public void write(int value) throws IOException {
    count(1);
    pass(() -> framed.write(value));
  }

  @Override
  public void write(byte[] bytes, int offset, int count) throws IOException {
    count(count);
    pass(() -> framed.write(bytes, offset, count));
  }

  @Override
  public void flush() throws IOException {
    if (!closed) {
      pass(framed::flush);
    }
  }

  /** Does not end the body: sources also close their stream when they fail. */
  @Override
  public void close() {
    closed = true;
  }

  public void finish() throws IOException {
    closed = true;
    if (failure == null && written < length) {
      throw new IOException(
          "the request body ended after %d of the %d bytes it announced"
              .formatted(written, length));
    }
    pass(framed::close);
  }

  /** A source that swallows a failure, as a PrintStream does, must not leave a hole in the body. */
  private void pass(Action<IOException> output) throws IOException {
    if (failure != null) {
      throw failure;
    }
    try {
      output.run();
    } catch (IOException e) {
      failure = e;
      throw e;
    }
  }

  private void count(int count) throws IOException {
    if (closed) {
      throw new IOException("The request body's stream is closed.");
    }
    written += count;
    if (length >= 0 && written > length) {
      failure =
          new IOException(
              "the request body is longer than the %d bytes it announced".formatted(length));
    }
  }
}
