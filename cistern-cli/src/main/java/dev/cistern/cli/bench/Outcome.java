package dev.cistern.cli.bench;

import static dev.cistern.cli.common.Text.count;
import static dev.cistern.cli.common.Text.format;

import dev.cistern.cli.bench.Chart.Curve;
import dev.cistern.cli.common.Failure;
import dev.cistern.cli.common.Table;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What the benchmark found, as {@code --json} prints it. It holds no SQL.
 *
 * @param recommendedSize null if the sizes differ only by noise
 * @param setting the database and the workload, in words
 * @param results one for each size, the smallest first
 */
record Outcome(
    @Nullable Integer recommendedSize,
    String verdict,
    String setting,
    Measurement unpooled,
    List<Measurement> results,
    List<String> notes)
    implements Report {
  private static final double GOOD_ENOUGH = 0.95;

  /** Recommends the smallest size within 5% of the best throughput. */
  static Outcome of(
      String setting,
      int threads,
      Measurement unpooled,
      List<Measurement> results,
      List<String> notes) {
    // The threads cannot tell apart the sizes that have a connection for each of them.
    long smaller = results.stream().filter(result -> result.size() < threads).count();
    List<Measurement> distinct = results.stream().limit(smaller + 1).toList();
    Measurement best =
        distinct.stream().max(Comparator.comparing(Measurement::throughput)).orElseThrow();
    if (best.operations() == 0) {
      throw new Failure("no operation ended within a step. Raise --duration.");
    }
    Measurement chosen =
        distinct.stream()
            .filter(result -> result.throughput() >= GOOD_ENOUGH * best.throughput())
            .findFirst()
            .orElseThrow();
    String verdict =
        format(
            "Recommended pool size: %d, the smallest within 5%% of the best throughput",
            chosen.size());
    if (unpooled.operations() > 0) {
      verdict +=
          format(" (%.1fx that without a pool)", chosen.throughput() / unpooled.throughput());
    }
    List<String> all = new ArrayList<>(notes);
    Measurement worst = Collections.min(distinct, Comparator.comparing(Measurement::throughput));
    double margin = Math.max((1 - GOOD_ENOUGH) * best.throughput(), best.noise() + worst.noise());
    boolean noise = results.size() > 1 && best.throughput() - worst.throughput() <= margin;
    boolean threadsLimit =
        chosen.size() >= threads && results.get(results.size() - 1).size() > threads;
    if (noise && !threadsLimit) {
      all.add("The pool is not what limits this workload, or --duration is too short to tell.");
    } else if (threadsLimit) {
      all.add(
          format(
              "%s at most %s, so larger sizes differ only by chance. Raise --threads.",
              threads == 1 ? "1 thread uses" : threads + " threads use",
              count(threads, "connection")));
    } else if (chosen.equals(results.get(results.size() - 1))) {
      all.add(
          (results.size() > 1 ? "Throughput is still rising at" : "That is")
              + " the largest size tried, so a larger one may do better. Try more --sizes"
              + (chosen.size() >= threads ? " and --threads." : "."));
    }
    if (results.stream().anyMatch(result -> result.errors() > 0)) {
      all.add("Some operations failed. They count toward neither throughput nor latency.");
    }
    if (noise) {
      verdict = "No recommended pool size: the differences between the sizes are noise";
    }
    return new Outcome(
        noise ? null : chosen.size(), verdict + ".", setting, unpooled, results, all);
  }

  /** Returns the step without a pool, then the others. */
  List<Measurement> steps() {
    List<Measurement> steps = new ArrayList<>(results);
    steps.add(0, unpooled);
    return steps;
  }

  @Override
  public void print(PrintWriter out) {
    out.println(setting);
    out.println();
    Table table = new Table("rrrrrrrl");
    table.row(beside(Measurement.HEADINGS, ""));
    double best = steps().stream().mapToDouble(Measurement::throughput).max().orElseThrow();
    for (Measurement step : steps()) {
      String bar = "#".repeat((int) Math.round(20 * step.throughput() / best));
      table.row(
          beside(step.cells(), Objects.equals(step.size(), recommendedSize) ? bar + " <-" : bar));
    }
    table.print(out);
    out.println();
    out.println(verdict);
    notes.forEach(out::println);
  }

  @Override
  public String html() {
    List<Integer> sizes = results.stream().map(Measurement::size).toList();
    int chosen = recommendedSize == null ? -1 : sizes.indexOf(recommendedSize);
    Curve throughput = Curve.of("operations a second", "first", results, Measurement::throughput);
    Curve p50 = Curve.of("p50", "first", results, Measurement::p50Millis);
    Curve p99 = Curve.of("p99", "second", results, Measurement::p99Millis);
    return Page.of(
        chosen < 0 ? "No size stands out" : "Use a pool of " + recommendedSize,
        setting,
        verdict + " " + String.join(" ", notes),
        Chart.figure("Operations a second", "pool size", sizes, chosen, throughput)
            + Chart.figure("Latency, ms", "pool size", sizes, chosen, p50, p99),
        Measurement.HEADINGS,
        steps().stream().map(Measurement::cells).toList(),
        chosen < 0 ? -1 : chosen + 1);
  }

  private static Object[] beside(List<String> cells, String last) {
    List<String> row = new ArrayList<>(cells);
    row.add(last);
    return row.toArray();
  }
}
