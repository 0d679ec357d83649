package dev.cistern.testbed;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * A server program with a temporary folder and a loopback port of its own.
 *
 * <p>Cleaning up is the job of a small shell process that waits for the end of its input, a pipe
 * from this JVM. The pipe ends on {@link #close} and however the JVM dies, so even a killed test
 * run leaves no server or folder behind. Under root, which most servers refuse, programs run as
 * {@code nobody}.
 */
public final class ServerProcess implements AutoCloseable {
  /** The address that every server listens on. */
  public static final String HOST = "127.0.0.1";

  private static final String NOBODY = "65534";
  private static final int PATIENCE_SECONDS = 60;
  private static final String JANITOR =
      """
      trap '' INT TERM HUP
      while read -r line; do pid=$line; done
      if [ -n "$pid" ] && kill -s "$2" "$pid"; then
        n=0
        while [ $n -lt 100 ] && kill -0 "$pid"; do sleep 0.05; n=$((n + 1)); done
        [ $n -lt 100 ] || kill -s KILL "$pid"
      fi
      rm -rf "$1"
      """;
  private static final Set<Integer> PORTS_GIVEN = ConcurrentHashMap.newKeySet();

  private final String name;
  private final String stopSignal;
  private final Path folder;
  private final boolean root;
  private final int port = freePort();
  private final Process janitor;
  // The JVM does not wait for the folder to go, which takes long if it holds many databases.
  private final Thread exitHook = new Thread(this::stop);
  private List<String> command = List.of();
  private Callable<?> probe = () -> null;
  private @Nullable Process process;

  /**
   * Makes the folder and picks the port.
   *
   * @param stopSignal the signal, such as {@code TERM}, on which the server and its children exit
   */
  public ServerProcess(String name, String stopSignal) {
    this.name = name;
    this.stopSignal = stopSignal;
    this.folder = unchecked(() -> Files.createTempDirectory("cistern-" + name + "-"));
    this.root = unchecked(() -> Files.getAttribute(folder, "unix:uid")).equals(0);
    this.janitor =
        unchecked(
            new ProcessBuilder("sh", "-c", JANITOR, "janitor", folder.toString(), stopSignal)
                    .redirectError(ProcessBuilder.Redirect.DISCARD)
                ::start);
    Runtime.getRuntime().addShutdownHook(exitHook);
    handOver(folder);
  }

  /**
   * Returns a loopback port that nothing listens on. It is below the range that the kernel gives to
   * outgoing connections, so none of those takes it while its server is down.
   */
  public static int freePort() {
    for (int attempt = 0; ; attempt++) {
      int port = ThreadLocalRandom.current().nextInt(12_000, 32_000);
      try (ServerSocket socket = new ServerSocket(port, 1, InetAddress.getAllByName(HOST)[0])) {
        if (PORTS_GIVEN.add(socket.getLocalPort())) {
          return port;
        }
      } catch (IOException taken) {
        if (attempt > 1000) {
          throw new IllegalStateException("No loopback port is free", taken);
        }
      }
    }
  }

  public int port() {
    return port;
  }

  /** Returns the server's folder, which is also its working directory. */
  public Path folder() {
    return folder;
  }

  /** Writes a file in the folder that only the server's user can read, and returns its path. */
  public Path write(String fileName, String content) {
    Path file = folder.resolve(fileName);
    unchecked(() -> Files.writeString(file, content));
    unchecked(
        () -> Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rw-------")));
    handOver(file);
    return file;
  }

  /** Runs a set-up program to its end, as the server's user. */
  public void run(List<String> setUp) {
    Process running = launch(setUp);
    if (!unchecked(() -> running.waitFor(PATIENCE_SECONDS, SECONDS)) || running.exitValue() != 0) {
      running.destroyForcibly();
      throw failure(setUp.get(0) + " failed", null);
    }
  }

  /** Starts the server, which must stay in the foreground, and waits until its port is open. */
  public void start(List<String> command) {
    start(
        command,
        () -> {
          new Socket(InetAddress.getAllByName(HOST)[0], port).close();
          return null;
        });
  }

  /** Starts the server and waits until {@code probe} stops throwing. */
  public synchronized void start(List<String> command, Callable<?> probe) {
    this.command = List.copyOf(command);
    this.probe = probe;
    start();
  }

  /** Starts a stopped server again, on the same port and files. */
  public synchronized void start() {
    if (process != null) {
      throw new IllegalStateException(name + " is already running");
    }
    Process started = launch(command);
    process = started;
    tellJanitor(Long.toString(started.pid()));
    await(
        "start",
        () -> {
          probe.call();
          return true;
        });
  }

  /** Waits until {@code condition} returns true, and fails with the log if the server dies. */
  public synchronized void await(String what, Callable<Boolean> condition) {
    long start = System.nanoTime();
    Exception last = null;
    while (process != null
        && process.isAlive()
        && System.nanoTime() - start < SECONDS.toNanos(PATIENCE_SECONDS)) {
      try {
        if (condition.call()) {
          return;
        }
      } catch (Exception notYet) {
        last = notYet;
      }
      LockSupport.parkNanos(MILLISECONDS.toNanos(20));
    }
    throw failure(name + " did not " + what, last);
  }

  /** Stops the server and waits for its end. Its files stay. */
  public void stop() {
    stop(stopSignal);
  }

  /** Stops the server with the given signal and waits for its end. */
  public synchronized void stop(String signal) {
    Process running = process;
    if (running == null) {
      return;
    }
    if (running.isAlive()) {
      signal(running.pid(), signal);
    }
    if (!unchecked(() -> running.waitFor(10, SECONDS))) {
      running.descendants().forEach(ProcessHandle::destroyForcibly);
      running.destroyForcibly().onExit().join();
    }
    process = null;
    tellJanitor("");
  }

  /** Sends a signal, such as {@code STOP} or {@code CONT}, to a process that the test started. */
  public static void signal(long pid, String signal) {
    ProcessBuilder kill =
        new ProcessBuilder("sh", "-c", "kill -s \"$0\" \"$1\"", signal, Long.toString(pid));
    unchecked(kill::start).onExit().join();
  }

  /** Returns all that the server and its set-up programs have printed. */
  public String log() {
    return new String(unchecked(() -> Files.readAllBytes(logFile())), UTF_8);
  }

  /** Stops the server and deletes its folder. */
  @Override
  public void close() {
    // An interrupted test must still clean up.
    boolean interrupted = Thread.interrupted();
    cleanUp();
    try {
      Runtime.getRuntime().removeShutdownHook(exitHook);
    } catch (IllegalStateException exiting) {
      // The hook is running or has run, and stopping twice is harmless.
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  private synchronized void cleanUp() {
    stop();
    unchecked(
        () -> {
          janitor.getOutputStream().close();
          return janitor.waitFor();
        });
  }

  private Process launch(List<String> program) {
    List<String> line = new ArrayList<>();
    if (root) {
      line.add(Programs.find("setpriv", "util-linux").toString());
      line.addAll(List.of("--reuid", NOBODY, "--regid", NOBODY, "--clear-groups"));
    }
    line.addAll(program);
    ProcessBuilder builder =
        new ProcessBuilder(line)
            .directory(folder.toFile())
            .redirectErrorStream(true)
            .redirectOutput(ProcessBuilder.Redirect.appendTo(logFile().toFile()));
    // The developer's PGHOST, MYSQL_PWD and the like must not reach a test server.
    builder.environment().keySet().retainAll(Set.of("PATH", "LD_LIBRARY_PATH"));
    builder.environment().put("HOME", folder.toString());
    return unchecked(builder::start);
  }

  private Path logFile() {
    return folder.resolve("output.log");
  }

  private void handOver(Path path) {
    if (root) {
      unchecked(() -> Files.setAttribute(path, "unix:uid", Integer.valueOf(NOBODY)));
    }
  }

  private void tellJanitor(String pid) {
    unchecked(
        () -> {
          janitor.getOutputStream().write((pid + "\n").getBytes(UTF_8));
          janitor.getOutputStream().flush();
          return pid;
        });
  }

  private IllegalStateException failure(String what, @Nullable Exception cause) {
    return new IllegalStateException(what + ". Its output:\n" + log(), cause);
  }

  /** A fault in the test bed is no outcome that a test expects, so it need not be declared. */
  static <T> T unchecked(Callable<T> work) {
    try {
      return work.call();
    } catch (RuntimeException e) {
      throw e;
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IllegalStateException(e);
    } catch (Exception e) {
      throw new IllegalStateException(e);
    }
  }
}
