package dev.cistern.cli.bench;

import static dev.cistern.cli.common.Text.count;
import static dev.cistern.cli.common.Text.format;

import dev.cistern.Scope;
import dev.cistern.cli.common.Durations;
import dev.cistern.cli.common.Failure;
import dev.cistern.cli.common.Text;
import dev.cistern.cli.database.DatabaseOptions;
import dev.cistern.cli.database.ServerLimits;
import dev.cistern.cli.database.Target;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeSet;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** {@code cistern bench}. */
@Command(
    name = "bench",
    description =
        "Runs a workload at several pool sizes, and recommends one; or, with --rate, draws the overload curve of one size.",
    footer = {
      "%nWithout --url it runs on an embedded H2 database. For example:",
      "  cistern bench --url jdbc:postgresql://localhost/orders --user app \\",
      "    --sql 'SELECT * FROM orders WHERE id = 7' --sizes 2,4,8,16 --report sizing.html"
    })
public final class BenchCommand implements Callable<Integer> {
  private static final int MOST = 2000;
  private static final String DEMO_URL = "jdbc:h2:mem:demo;OPTIMIZE_REUSE_RESULTS=0";
  private static final String DEMO_TABLE =
      "CREATE TABLE orders (id INT PRIMARY KEY, total INT)"
          + " AS SELECT x, mod(x * 37, 100) FROM system_range(1, 10000)";
  private static final String DEMO_QUERY =
      "SELECT sum(total) FROM orders WHERE id BETWEEN 1 AND 500";

  @Spec private @Nullable CommandSpec spec;
  @Mixin private DatabaseOptions database = new DatabaseOptions();

  @Option(
      names = "--sql",
      paramLabel = "SQL",
      description = "A statement that each operation runs. Repeat it for several.")
  private List<String> sql = new ArrayList<>();

  @Option(
      names = "--hold",
      paramLabel = "TIME",
      description = "How long the application keeps the connection after its statements.")
  private Duration hold = Duration.ZERO;

  @Option(names = "--threads", paramLabel = "N", description = "Concurrent callers (default: 16).")
  private int threads = 16;

  @Option(
      names = "--sizes",
      paramLabel = "N",
      split = "\\s*,\\s*",
      splitSynopsisLabel = ",",
      description = "The pool sizes to try (default: 1,2,4 and so on, up to --threads).")
  private List<Integer> sizes = new ArrayList<>();

  @Option(
      names = "--duration",
      paramLabel = "TIME",
      converter = Durations.Seconds.class,
      description = "How long to measure each size (default: 2s).")
  private Duration duration = Duration.ofSeconds(2);

  @Option(
      names = "--rate",
      paramLabel = "N",
      split = "\\s*,\\s*",
      splitSynopsisLabel = ",",
      description =
          "Offer these many requests a second, in turn, to a pool of one size (default: 10).")
  private List<Integer> rates = new ArrayList<>();

  @Option(
      names = "--deadline",
      paramLabel = "TIME",
      description = "The time for each request, with --rate (default: 1s).")
  private Duration deadline = Duration.ofSeconds(1);

  @Option(names = "--allow-writes", description = "Run any SQL, and commit it.")
  private boolean allowWrites;

  @Option(names = "--json", description = "Print JSON. The result is recommendedSize.")
  private boolean json;

  @Option(names = "--report", paramLabel = "FILE", description = "Also write an HTML page.")
  private @Nullable Path report;

  private record Facts(String product, Optional<ServerLimits> limits, boolean pooler) {}

  @Override
  public Integer call() throws InterruptedException {
    CommandLine command = Objects.requireNonNull(spec).commandLine();
    check();
    Target target = database.isGiven() ? database.target() : database.target(DEMO_URL);
    List<String> builtIn = List.of(database.isGiven() ? "SELECT 1" : DEMO_QUERY);
    Workload workload = new Workload(target, sql.isEmpty() ? builtIn : sql, hold, allowWrites);
    // The pool finds a driver from --driver-path through the thread's class loader.
    Thread.currentThread().setContextClassLoader(target.driver().getClass().getClassLoader());
    Report outcome;
    try {
      outcome = run(workload, command.getErr());
    } catch (SQLException e) {
      throw target.explain(e);
    }
    if (json) {
      command.getOut().println(Text.json(outcome));
    } else {
      command.getErr().println();
      outcome.print(command.getOut());
    }
    if (report != null) {
      try {
        Files.writeString(report, outcome.html());
      } catch (IOException e) {
        throw new Failure("cannot write --report %s: %s", report, e);
      }
    }
    return 0;
  }

  private void check() {
    Failure.checkRange("--threads", threads, 1, MOST);
    sizes.forEach(size -> Failure.checkRange("--sizes", size, 1, MOST));
    rates.forEach(rate -> Failure.checkRange("--rate", rate, 1, 100_000));
    if (rates.isEmpty() && isGiven("--deadline")) {
      throw new Failure("--deadline needs --rate. Add the rates to offer, such as --rate 100,200.");
    }
    if (!rates.isEmpty() && sizes.size() > 1) {
      throw new Failure("--sizes is %s, but --rate measures one size. Name one.", sizes);
    }
    if (report != null
        && (Files.isDirectory(report)
            || !Files.isDirectory(report.toAbsolutePath().resolveSibling(".")))) {
      throw new Failure("--report is %s. Name a file in a folder that exists.", report);
    }
  }

  private boolean isGiven(String option) {
    return Objects.requireNonNull(spec).commandLine().getParseResult().hasMatchedOption(option);
  }

  @SuppressWarnings("SystemConsoleNull") // Null without a terminal, except on Java 22 to 24.
  private Report run(Workload workload, PrintWriter progress)
      throws SQLException, InterruptedException {
    Target target = workload.target();
    Facts facts =
        target.read(
            server ->
                new Facts(server.product(), ServerLimits.of(server), server.isPostgresPooler()));
    int free = facts.limits().map(ServerLimits::free).orElse(Integer.MAX_VALUE);
    NavigableSet<Integer> steps = steps(free);
    // A closed connection counts on the server for a moment longer, beside its successor.
    int unpooledConnections = Math.max(1, Math.min(threads, free / 2));

    Sweep sweep =
        new Sweep(workload, facts.pooler(), threads, duration, progress, System.console() != null);
    try (Scope scope = new Scope()) {
      if (target.address().scheme().equals("h2")) {
        // An in-memory database lasts only while it has a connection.
        prepareDemo(scope.own(target.connect()));
      }
      sweep.warmUp(steps.last());
      if (!rates.isEmpty()) {
        return overload(sweep, steps.last(), describe(facts.product(), workload));
      }
      List<Measurement> results = new ArrayList<>();
      for (int size : steps) {
        results.add(sweep.pooled(size));
      }
      // Last, since a storm of logins disturbs the server for a while.
      Measurement unpooled = sweep.unpooled(unpooledConnections);
      return Outcome.of(
          describe(facts.product(), workload),
          threads,
          unpooled,
          results,
          notes(unpooledConnections));
    }
  }

  private OverloadCurve overload(Sweep sweep, int size, String setting)
      throws SQLException, InterruptedException {
    List<OverloadCurve.Point> points = new ArrayList<>();
    for (int rate : new TreeSet<>(rates)) {
      // Enough for every request that can be under way.
      long needed = Math.min(MOST, size + rate * deadline.toMillis() / 1000);
      points.add(
          sweep.offered(size, rate, isGiven("--threads") ? threads : (int) needed, deadline));
    }
    List<String> notes = new ArrayList<>(notes(threads));
    if (points.stream().anyMatch(point -> point.inTime() == 0)) {
      notes.add(
          "Where nothing was answered in time, the latencies mean nothing. Raise --deadline.");
    }
    return new OverloadCurve(setting, points, notes);
  }

  private NavigableSet<Integer> steps(int free) {
    TreeSet<Integer> steps =
        new TreeSet<>(sizes.isEmpty() && !rates.isEmpty() ? List.of(10) : sizes);
    if (steps.isEmpty()) {
      IntStream.iterate(1, size -> size < threads, size -> 2 * size).forEach(steps::add);
      steps.add(threads);
    }
    if (steps.last() > free) {
      throw new Failure(
          "a pool of %d needs more connections than the %d that the server has free for this user."
              + " Give --sizes up to that.",
          steps.last(), Math.max(0, free));
    }
    return steps;
  }

  private void prepareDemo(Connection connection) throws SQLException {
    if (!database.isGiven()) {
      try (Statement statement = connection.createStatement()) {
        statement.execute(DEMO_TABLE);
      }
    }
  }

  private String describe(String product, Workload workload) {
    return Text.line(
        format(
            "%s at %s; %s, %s, %s; %s a step",
            product,
            workload.target().address(),
            sql.isEmpty() ? "the built-in query" : count(sql.size(), "statement"),
            allowWrites ? "writes allowed" : "read-only",
            rates.isEmpty()
                ? count(threads, "thread")
                : format(
                    "a pool of %d, a deadline of %s",
                    steps(MOST).last(), Durations.format(deadline)),
            Durations.format(duration)));
  }

  private List<String> notes(int unpooledConnections) {
    List<String> notes = new ArrayList<>();
    if (unpooledConnections < threads) {
      notes.add(
          format(
              "Without a pool, only %d threads connected at once, to stay within the server's limit.",
              unpooledConnections));
    }
    if (sql.isEmpty()) {
      notes.add(
          database.isGiven()
              ? "The built-in query measures only round trips. Give a typical one with --sql."
              : "This was a demonstration. Measure your own database with --url and --sql.");
    }
    return notes;
  }
}
