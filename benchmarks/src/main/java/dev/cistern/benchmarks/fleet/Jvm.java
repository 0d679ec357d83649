package dev.cistern.benchmarks.fleet;

import dev.cistern.benchmarks.fleet.Instance.Order;
import dev.cistern.benchmarks.fleet.Instance.Tally;
import dev.cistern.testbed.Database;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** A running {@link Instance}, seen from the scenario. */
final class Jvm implements AutoCloseable {
  final List<String> pools;
  private final Process process;
  private Tally tally = Tally.NONE;

  Jvm(Contender contender, Scale scale, Database database, List<String> pools) throws IOException {
    this.pools = pools;
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    // Many JVMs share the cores, so none gets an optimising compiler or collector threads.
    command.addAll(List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx128m"));
    command.addAll(List.of("-cp", System.getProperty("java.class.path"), Instance.class.getName()));
    command.addAll(List.of(contender.name(), scale.name(), "" + database.port(), database.name()));
    command.addAll(pools);
    process = new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.DISCARD).start();
    say(database.password());
  }

  /** Gives an order, and returns the tally; of a JVM that was killed, its last. */
  Tally order(Order order) {
    try {
      if (process.isAlive()) {
        say(order.name());
        String answer = process.inputReader().readLine();
        if (answer == null) {
          throw new IOException("The JVM of " + pools + " has died");
        }
        tally = Tally.parse(answer);
      }
      return tally;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private void say(String line) throws IOException {
    process.outputWriter().write(line + "\n");
    process.outputWriter().flush();
  }

  /** Kills it with SIGKILL. */
  @Override
  public void close() {
    process.destroyForcibly().onExit().join();
  }
}
