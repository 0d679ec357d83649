package dev.cistern.cli.bench;

import static dev.cistern.cli.bench.Measurement.rate;
import static dev.cistern.cli.bench.Measurement.time;

import dev.cistern.cli.bench.Chart.Curve;
import dev.cistern.cli.common.Table;
import java.io.PrintWriter;
import java.util.List;

/** Answers in time against offered load, as {@code --json} prints them. It holds no SQL. */
record OverloadCurve(String setting, List<Point> results, List<String> notes) implements Report {
  private static final List<String> HEADINGS =
      List.of("offered/s", "in time/s", "refused/s", "late/s", "p50", "p99", "errors");

  /** One offered rate. The latencies are those of the answers in time. */
  record Point(
      int size,
      int rate,
      double inTime,
      double refused,
      double late,
      double p50Millis,
      double p99Millis,
      long errors) {}

  private static List<String> cells(Point at) {
    return List.of(
        rate(at.rate),
        rate(at.inTime),
        rate(at.refused),
        rate(at.late),
        time(at.p50Millis),
        time(at.p99Millis),
        Long.toString(at.errors));
  }

  @Override
  public void print(PrintWriter out) {
    out.println(setting);
    out.println();
    Table table = new Table("rrrrrrr");
    table.row(HEADINGS.toArray());
    results.forEach(point -> table.row(cells(point).toArray()));
    table.print(out);
    out.println();
    notes.forEach(out::println);
  }

  @Override
  public String html() {
    List<Integer> rates = results.stream().map(Point::rate).toList();
    return Page.of(
        "Answers in time against offered load",
        setting,
        String.join(" ", notes),
        Chart.figure(
            "Requests a second",
            "offered rate",
            rates,
            -1,
            Curve.of("in time", "first", results, Point::inTime),
            Curve.of("late", "second", results, Point::late)),
        HEADINGS,
        results.stream().map(OverloadCurve::cells).toList(),
        -1);
  }
}
