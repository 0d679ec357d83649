package dev.cistern.benchmarks.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.Writer;
import java.net.URI;
import java.nio.file.Path;

/** One contender in a JVM of its own, which rests between its {@link Turns}. */
final class Fork implements AutoCloseable {
  private final String contender;
  private final Process process;

  Fork(String contender, URI uri, Path root) throws IOException {
    this.contender = contender;
    ProcessBuilder command =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xms256m",
                "-Xmx256m",
                "-XX:+AlwaysPreTouch",
                "-XX:+UseG1GC",
                "-cp",
                System.getProperty("java.class.path"),
                Turns.class.getName(),
                contender,
                uri.toString())
            .redirectError(ProcessBuilder.Redirect.INHERIT);
    command.environment().put("SSL_CERT_FILE", root.toString());
    this.process = command.start();
  }

  /** Gives it a turn, and returns its GETs a second. */
  double run(int threads, int millis) throws IOException {
    Writer orders = process.outputWriter(UTF_8);
    orders.write(threads + " " + millis + "\n");
    orders.flush();
    String rate = process.inputReader(UTF_8).readLine();
    if (rate == null) {
      throw new IOException("The JVM of " + contender + " has ended");
    }
    return Double.parseDouble(rate);
  }

  @Override
  public void close() {
    process.destroyForcibly().onExit().join();
  }
}
