package dev.cistern.cli.plan;

import dev.cistern.cli.common.Failure;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** What the user knows about the fleet and its database. */
final class Deployment {
  private static final int MOST = 1_000_000;

  @Option(
      names = "--max-connections",
      paramLabel = "N",
      description = "The server's limit. --url reads it from the server instead.")
  @Nullable Integer maxConnections;

  @Option(
      names = "--reserve",
      paramLabel = "N",
      description = "Connections kept for operators, migrations and monitoring (default: 15).")
  int reserve = 15;

  @Option(names = "--instances", paramLabel = "N", description = "How many instances usually run.")
  @Nullable Integer instances;

  @Option(
      names = "--max-instances",
      paramLabel = "N",
      description = "The most that the autoscaler may start.")
  @Nullable Integer maxInstances;

  @Option(
      names = "--surge",
      paramLabel = "N|P%",
      description = "Extra instances during a rolling deploy, such as 2 or 25%%.")
  String surge = "0";

  @Option(names = "--pool-size", paramLabel = "N", description = "Check this size.")
  @Nullable Integer poolSize;

  @Option(names = "--db-cores", paramLabel = "N", description = "The database's CPU cores.")
  @Nullable Integer dbCores;

  @Option(names = "--threads", paramLabel = "N", description = "Request threads in each instance.")
  @Nullable Integer threads;

  @Option(
      names = "--rate",
      paramLabel = "N",
      description = "Borrows a second at the peak, over the whole fleet.")
  @Nullable Double rate;

  @Option(
      names = "--hold",
      paramLabel = "TIME",
      description = "How long a borrower holds a connection on average, such as 20ms.")
  @Nullable Duration hold;

  @Option(
      names = "--idle-limit",
      paramLabel = "TIME",
      split = ",",
      description = "When a firewall, proxy or server on the path drops an idle connection.")
  List<Duration> idleLimits = new ArrayList<>();

  void check() {
    Failure.checkRange("--max-connections", maxConnections, 1, MOST);
    Failure.checkRange("--reserve", reserve, 0, MOST);
    Failure.checkRange("--instances", instances, 1, MOST);
    Failure.checkRange("--max-instances", maxInstances, instances == null ? 1 : instances, MOST);
    Failure.checkRange("--pool-size", poolSize, 1, MOST);
    Failure.checkRange("--db-cores", dbCores, 1, MOST);
    Failure.checkRange("--threads", threads, 1, MOST);
    if (!surge.matches("\\d{1,6}|\\d{1,3} ?%")) {
      throw new Failure("--surge is '%s'. Give a count like 2 or a share like 25%%.", surge);
    }
    if ((rate == null) != (hold == null)) {
      throw new Failure("--rate and --hold go together, as in --rate 500 --hold 20ms.");
    }
    if (rate != null && !(rate > 0 && rate <= 1e9)) {
      throw new Failure("--rate is %s. Give a number above zero and at most a billion.", rate);
    }
  }

  /** Returns the most instances that run outside a deploy. */
  int scaledOut() {
    Integer most = maxInstances != null ? maxInstances : instances;
    if (most == null) {
      throw new Failure("--instances is missing. Give the number of processes that have a pool.");
    }
    return most;
  }

  /** Rounds a share up, as Kubernetes does with {@code maxSurge}. */
  int surgeInstances() {
    int number = Integer.parseInt(surge.replace("%", "").strip());
    return surge.endsWith("%") ? (scaledOut() * number + 99) / 100 : number;
  }

  /** Returns whether a budget or a pooler could serve the fleet from this many connections. */
  boolean fitsIfShared(int available) {
    return available > 0 && busyConnections() <= available;
  }

  /** Returns how many connections the load keeps in use on average; zero if it is not known. */
  double busyConnections() {
    return rate == null || hold == null
        ? 0
        : BigDecimal.valueOf(rate).multiply(BigDecimal.valueOf(hold.toNanos(), 9)).doubleValue();
  }
}
