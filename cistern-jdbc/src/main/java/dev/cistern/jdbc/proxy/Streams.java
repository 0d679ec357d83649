package dev.cistern.jdbc.proxy;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.cistern.jdbc.session.Phase;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.Reader;
import java.io.Writer;
import java.sql.SQLException;

/** Handles on a driver's streams, which may use the connection whenever they are touched. */
final class Streams {
  private Streams() {}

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
  private static long call(Loan loan, Phase phase, Io io) throws IOException {
    try {
      return loan.call(
          phase,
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

  private static void run(Loan loan, Phase phase, IoAction action) throws IOException {
    call(
        loan,
        phase,
        () -> {
          action.run();
          return 0;
        });
  }

  private static void close(Loan loan, Closeable stream) throws IOException {
    if (loan.isOpen()) {
      run(loan, Phase.STATE, stream::close);
    }
  }

  static final class Input extends InputStream {
    private final Loan loan;
    private final InputStream raw;

    Input(Loan loan, InputStream raw) {
      this.loan = loan;
      this.raw = raw;
    }

    @Override
    public int read() throws IOException {
      return (int) call(loan, Phase.READ, raw::read);
    }

    @Override
    public int read(byte[] bytes, int offset, int length) throws IOException {
      return (int) call(loan, Phase.READ, () -> raw.read(bytes, offset, length));
    }

    @Override
    public long skip(long count) throws IOException {
      return call(loan, Phase.READ, () -> raw.skip(count));
    }

    @Override
    public int available() throws IOException {
      return (int) call(loan, Phase.STATE, raw::available);
    }

    @Override
    public void close() throws IOException {
      Streams.close(loan, raw);
    }
  }

  static final class Output extends OutputStream {
    private final Loan loan;
    private final OutputStream raw;

    Output(Loan loan, OutputStream raw) {
      this.loan = loan;
      this.raw = raw;
    }

    @Override
    public void write(int value) throws IOException {
      run(loan, Phase.WRITE, () -> raw.write(value));
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
      run(loan, Phase.WRITE, () -> raw.write(bytes, offset, length));
    }

    @Override
    public void flush() throws IOException {
      run(loan, Phase.WRITE, raw::flush);
    }

    @Override
    public void close() throws IOException {
      Streams.close(loan, raw);
    }
  }

  static final class TextInput extends Reader {
    private final Loan loan;
    private final Reader raw;

    TextInput(Loan loan, Reader raw) {
      this.loan = loan;
      this.raw = raw;
    }

    @Override
    public int read(char[] text, int offset, int length) throws IOException {
      return (int) call(loan, Phase.READ, () -> raw.read(text, offset, length));
    }

    @Override
    public void close() throws IOException {
      Streams.close(loan, raw);
    }
  }

  static final class TextOutput extends Writer {
    private final Loan loan;
    private final Writer raw;

    TextOutput(Loan loan, Writer raw) {
      this.loan = loan;
      this.raw = raw;
    }

    @Override
    public void write(char[] text, int offset, int length) throws IOException {
      run(loan, Phase.WRITE, () -> raw.write(text, offset, length));
    }

    @Override
    public void flush() throws IOException {
      run(loan, Phase.WRITE, raw::flush);
    }

    @Override
    public void close() throws IOException {
      Streams.close(loan, raw);
    }
  }
}
