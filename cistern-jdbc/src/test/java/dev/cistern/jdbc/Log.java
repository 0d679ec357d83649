package dev.cistern.jdbc;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.util.List;

/** A copy of what is logged. Tests that run side by side tell their lines apart by pool name. */
final class Log {
  private static final ByteArrayOutputStream COPY = new ByteArrayOutputStream();

  private static final String START = "\" connected to ";

  private Log() {}

  static synchronized void listen() {
    if (!(System.err instanceof Tee)) {
      System.setErr(new Tee(System.err));
    }
  }

  static String text() {
    return COPY.toString(UTF_8);
  }

  static List<String> lines(CisternDataSource db, String level) {
    return text()
        .lines()
        .filter(line -> line.contains(" " + level + " ") && line.contains('"' + db.name() + '"'))
        .filter(line -> !line.contains(START))
        .toList();
  }

  /** Returns the line at the start, of which there must be one. */
  static String start(CisternDataSource db) {
    List<String> lines =
        text().lines().filter(line -> line.contains('"' + db.name() + START)).toList();
    assertThat(lines).hasSize(1);
    return lines.get(0);
  }

  private static final class Tee extends PrintStream {
    Tee(PrintStream out) {
      super(out, true, UTF_8);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) {
      super.write(bytes, offset, length);
      COPY.write(bytes, offset, length);
    }
  }
}
