package dev.cistern.testbed.http;

import static dev.cistern.testbed.ServerProcess.HOST;

import dev.cistern.testbed.Programs;
import dev.cistern.testbed.ServerProcess;
import java.nio.file.Path;
import java.util.List;

/** A tinyproxy, which forwards plain HTTP and opens tunnels, to loopback alone. */
public final class Tinyproxy implements AutoCloseable {
  private final ServerProcess process;

  private Tinyproxy(String... settings) {
    Path program = Programs.find("tinyproxy", "tinyproxy-bin");
    process = new ServerProcess("tinyproxy", "KILL");
    Path allowed = process.write("allowed", "^127\\.0\\.0\\.1$\n^localhost$\n");
    Path config =
        process.write(
            "tinyproxy.conf",
            """
            Listen %s
            Port %d
            LogLevel Warning
            Filter "%s"
            FilterDefaultDeny Yes
            %s
            """
                .formatted(HOST, process.port(), allowed, String.join("\n", settings)));
    process.start(List.of(program.toString(), "-d", "-c", config.toString()));
  }

  /** Starts one with further lines of configuration, such as {@code BasicAuth user password}. */
  public static Tinyproxy start(String... settings) {
    return new Tinyproxy(settings);
  }

  public int port() {
    return process.port();
  }

  /** Returns {@code host:port}. */
  public String address() {
    return HOST + ":" + port();
  }

  public void stop() {
    process.stop();
  }

  /** Starts a stopped server again on the same port. */
  public void startAgain() {
    process.start();
  }

  @Override
  public void close() {
    process.close();
  }
}
