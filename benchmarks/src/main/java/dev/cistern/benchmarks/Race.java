package dev.cistern.benchmarks;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Pattern;
import org.openjdk.jmh.results.RunResult;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.ChainedOptionsBuilder;
import org.openjdk.jmh.runner.options.Options;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.VerboseMode;

/**
 * Runs one JMH benchmark for several contenders. Each round forks one JVM for each of them in turn,
 * so that a machine that slows down slows all alike, and no call site sees two implementations. The
 * benchmark has a {@code @Param} named {@code contender}, and its annotations set its times.
 */
public final class Race {
  /** The environment's ROUNDS shortens a run while tuning. */
  private static final int ROUNDS = Integer.parseInt(System.getenv().getOrDefault("ROUNDS", "5"));

  private static final String SCORE = "score";

  private final Map<String, Map<String, List<Double>>> values = new LinkedHashMap<>();

  private Race() {}

  /** Returns the options that select a benchmark method; add threads, parameters or profilers. */
  public static ChainedOptionsBuilder of(Class<?> benchmark, String method) {
    List<String> options =
        new ArrayList<>(List.of("-Xms1g", "-Xmx1g", "-XX:+AlwaysPreTouch", "-XX:+UseG1GC"));
    if (Runtime.version().feature() >= 24) {
      // Or each fork prints a warning about JMH into the table.
      options.add("--sun-misc-unsafe-memory-access=allow");
    }
    return new OptionsBuilder()
        .include(Pattern.quote(benchmark.getName() + "." + method) + "$")
        .forks(1)
        .jvmArgsPrepend(options.toArray(String[]::new))
        .shouldFailOnError(true)
        .verbosity(VerboseMode.SILENT);
  }

  /** Runs all rounds, with progress on standard error. */
  public static Race run(ChainedOptionsBuilder benchmark, List<String> contenders)
      throws RunnerException {
    Race race = new Race();
    Options shared = benchmark.build();
    for (int round = 0; round < ROUNDS; round++) {
      for (String contender : contenders) {
        Options options = new OptionsBuilder().parent(shared).param("contender", contender).build();
        RunResult result = new Runner(options).runSingle();
        race.add(contender, SCORE, result.getPrimaryResult().getScore());
        result.getSecondaryResults().forEach((name, r) -> race.add(contender, name, r.getScore()));
        System.err.print('.');
      }
    }
    System.err.println();
    return race;
  }

  /** Returns the JDK, the processors and the number of forks, for the head of a table. */
  public static String conditions() {
    return "JDK %s, %d cores; median (range) of %d interleaved forks."
        .formatted(
            System.getProperty("java.version"), Runtime.getRuntime().availableProcessors(), ROUNDS);
  }

  /** Returns the benchmark's own score. */
  public Figure score(String contender) {
    return figure(contender, SCORE);
  }

  /** Returns a secondary result: an {@code @AuxCounters} field, or a profiler's. */
  public Figure figure(String contender, String name) {
    List<Double> forks = values.getOrDefault(contender, Map.of()).get(name);
    return Figure.of(Objects.requireNonNull(forks, contender + " has no " + name));
  }

  private void add(String contender, String name, double value) {
    values
        .computeIfAbsent(contender, key -> new HashMap<>())
        .computeIfAbsent(name, key -> new ArrayList<>())
        .add(value);
  }
}
