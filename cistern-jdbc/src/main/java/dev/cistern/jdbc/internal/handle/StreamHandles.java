package dev.cistern.jdbc.internal.handle;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.cistern.jdbc.internal.session.CallKind;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.Reader;
import java.io.Writer;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** Handles on a driver's streams, which may use the connection whenever they are touched. */
final class StreamHandles {
  private StreamHandles() {}

  @FunctionalInterface
  private interface Io {
    long run() throws IOException;
  }

  @FunctionalInterface
  private interface IoAction {
    void run() throws IOException;
  }

  /** Carries an I/O error through the loan, which judges it by its cause. */
  private static final class Failure extends SQLException {
    private static final long serialVersionUID = 1L;

    Failure(IOException cause) {
      super(cause);
      if (cause.getCause() instanceof SQLException reason) {
        setNextException(reason);
      }
    }
  }

  @CanIgnoreReturnValue
  private static long call(SessionBinding binding, CallKind kind, Io io) throws IOException {
    try {
      return binding.call(
          kind,
          () -> {
            try {
              return io.run();
            } catch (IOException e) {
              throw new Failure(e);
            }
          });
    } catch (Failure e) {
      throw (IOException) requireNonNull(e.getCause());
    } catch (SQLException e) {
      throw new IOException(e.getMessage(), e);
    }
  }

  private static void run(SessionBinding binding, CallKind kind, IoAction action)
      throws IOException {
    call(
        binding,
        kind,
        () -> {
          action.run();
          return 0;
        });
  }

  private static void close(SessionBinding binding, Closeable stream) throws IOException {
    if (binding.isOpen()) {
      run(binding, CallKind.STATE, stream::close);
    }
  }

  static final class Input extends InputStream {
    private final SessionBinding binding;
    private final InputStream raw;
    private @Nullable IOException markFailure;

    Input(SessionBinding binding, InputStream raw) {
      this.binding = binding;
      this.raw = raw;
    }

    @Override
    public int read() throws IOException {
      return (int) call(binding, CallKind.READ, raw::read);
    }

    @Override
    public int read(byte[] bytes, int offset, int length) throws IOException {
      return (int) call(binding, CallKind.READ, () -> raw.read(bytes, offset, length));
    }

    @Override
    public long skip(long count) throws IOException {
      return call(binding, CallKind.READ, () -> raw.skip(count));
    }

    @Override
    public int available() throws IOException {
      return (int) call(binding, CallKind.STATE, raw::available);
    }

    @Override
    public boolean markSupported() {
      return raw.markSupported();
    }

    @Override
    public void mark(int limit) {
      try {
        run(binding, CallKind.STATE, () -> raw.mark(limit));
      } catch (IOException e) {
        markFailure = e;
      }
    }

    @Override
    public void reset() throws IOException {
      if (markFailure != null) {
        throw markFailure;
      }
      run(binding, CallKind.READ, raw::reset);
    }

    @Override
    public void close() throws IOException {
      StreamHandles.close(binding, raw);
    }
  }

  static final class Output extends OutputStream {
    private final SessionBinding binding;
    private final OutputStream raw;

    Output(SessionBinding binding, OutputStream raw) {
      this.binding = binding;
      this.raw = raw;
    }

    @Override
    public void write(int value) throws IOException {
      run(binding, CallKind.WRITE, () -> raw.write(value));
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
      run(binding, CallKind.WRITE, () -> raw.write(bytes, offset, length));
    }

    @Override
    public void flush() throws IOException {
      run(binding, CallKind.WRITE, raw::flush);
    }

    @Override
    public void close() throws IOException {
      StreamHandles.close(binding, raw);
    }
  }

  static final class TextInput extends Reader {
    private final SessionBinding binding;
    private final Reader raw;

    TextInput(SessionBinding binding, Reader raw) {
      this.binding = binding;
      this.raw = raw;
    }

    @Override
    public int read(char[] text, int offset, int length) throws IOException {
      return (int) call(binding, CallKind.READ, () -> raw.read(text, offset, length));
    }

    @Override
    public long skip(long count) throws IOException {
      return call(binding, CallKind.READ, () -> raw.skip(count));
    }

    @Override
    public boolean ready() throws IOException {
      return call(binding, CallKind.STATE, () -> raw.ready() ? 1 : 0) == 1;
    }

    @Override
    public boolean markSupported() {
      return raw.markSupported();
    }

    @Override
    public void mark(int limit) throws IOException {
      run(binding, CallKind.STATE, () -> raw.mark(limit));
    }

    @Override
    public void reset() throws IOException {
      run(binding, CallKind.READ, raw::reset);
    }

    @Override
    public void close() throws IOException {
      StreamHandles.close(binding, raw);
    }
  }

  static final class TextOutput extends Writer {
    private final SessionBinding binding;
    private final Writer raw;

    TextOutput(SessionBinding binding, Writer raw) {
      this.binding = binding;
      this.raw = raw;
    }

    @Override
    public void write(char[] text, int offset, int length) throws IOException {
      run(binding, CallKind.WRITE, () -> raw.write(text, offset, length));
    }

    @Override
    public void flush() throws IOException {
      run(binding, CallKind.WRITE, raw::flush);
    }

    @Override
    public void close() throws IOException {
      StreamHandles.close(binding, raw);
    }
  }
}
