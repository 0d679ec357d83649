package dev.cistern.cli.bench;

import static dev.cistern.cli.common.Text.count;
import static dev.cistern.cli.common.Text.format;

import dev.cistern.cli.common.Failure;
import dev.cistern.cli.common.Table;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/**
 * What the benchmark found, as {@code --json} prints it. It holds no SQL.
 *
 * @param setting the database and the workload, in words
 * @param results one for each size, the smallest first
 */
record Outcome(
    int recommendedSize,
    String verdict,
    String setting,
    Measurement unpooled,
    List<Measurement> results,
    List<String> notes) {

  private static final double GOOD_ENOUGH = 0.95;

  /** Recommends the smallest size within 5% of the best throughput. */
  static Outcome of(
      String setting,
      int threads,
      Measurement unpooled,
      List<Measurement> results,
      List<String> notes) {
    Measurement best =
        results.stream().max(Comparator.comparing(Measurement::throughput)).orElseThrow();
    if (best.operations() == 0) {
      throw new Failure("no operation ended within a step. Raise --duration.");
    }
    Measurement chosen =
        results.stream()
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
    if (chosen.size() > threads) {
      all.add(
          format(
              "%s at most %s, so larger sizes differ only by chance. Raise --threads.",
              threads == 1 ? "1 thread uses" : threads + " threads use",
              count(threads, "connection")));
    } else if (chosen.equals(results.get(results.size() - 1))) {
      all.add(
          "That is the largest size tried, so a larger one may do better. Try more --sizes"
              + (chosen.size() >= threads ? " and --threads." : "."));
    }
    if (results.stream().anyMatch(result -> result.errors() > 0)) {
      all.add("Some operations failed. They count toward neither throughput nor latency.");
    }
    return new Outcome(chosen.size(), verdict + ".", setting, unpooled, results, all);
  }

  /** Returns the step without a pool, then the others. */
  List<Measurement> steps() {
    List<Measurement> steps = new ArrayList<>(results);
    steps.add(0, unpooled);
    return steps;
  }

  void print(PrintWriter out) {
    out.println(setting);
    out.println();
    Table table = new Table("rrrrrrrl");
    table.row(beside(Measurement.HEADINGS, ""));
    double best = steps().stream().mapToDouble(Measurement::throughput).max().orElseThrow();
    for (Measurement step : steps()) {
      String bar = "#".repeat((int) Math.round(20 * step.throughput() / best));
      table.row(beside(step.cells(), step.size() == recommendedSize ? bar + " <-" : bar));
    }
    table.print(out);
    out.println();
    out.println(verdict);
    notes.forEach(out::println);
  }

  private static Object[] beside(List<String> cells, String last) {
    List<String> row = new ArrayList<>(cells);
    row.add(last);
    return row.toArray();
  }
}
